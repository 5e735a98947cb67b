use std::io;
use std::time::Duration;

use transport::{ConnectionError, root_cause};

/// Why a request to a backend gave no answer. Each reads on from "the backend at URL".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum BackendError {
    /// No connection could be made.
    #[error("can't be reached: {0}")]
    Unreachable(String),
    /// It took the connection and then said nothing.
    #[error("does not answer in time")]
    Silent,
    /// It wants credentials, or other ones.
    #[error("refused the request with {0}")]
    Denied(String),
    /// The API server does not let the user through to it.
    #[error("is closed to you: {0}")]
    Forbidden(String),
    /// The credential for it could not be had.
    #[error("needs a credential that could not be had: {0}")]
    NoCredential(String),
    /// It is not trusted, or it does not trust the client.
    #[error("can't be reached over TLS: {0}")]
    Tls(String),
    /// It answered with HTML.
    #[error("answered with a web page and not with metrics, which usually means a login page")]
    WebPage,
    /// It sent the request elsewhere.
    #[error("redirects to {0}, which usually means a login page")]
    Redirected(String),
    /// It has no such endpoint, or the endpoint speaks something else.
    #[error("does not answer as a Prometheus API: {0}")]
    NotPrometheus(String),
    /// It is throttling, or failing for the moment.
    #[error("keeps answering {status}")]
    Busy {
        /// The status, and what the body says.
        status: String,
        /// Whether it asked us to slow down.
        is_throttling: bool,
        /// How long it asked us to wait.
        retry_after: Option<Duration>,
    },
    /// The request is too large for it.
    #[error("refuses even the smallest request as too large: {0}")]
    Limit(String),
    /// It refused the request for another reason.
    #[error("rejected a request: {0}")]
    Rejected(String),
    /// The answer stopped before its end.
    #[error("cut off its answer: {0}")]
    CutOff(String),
    /// A frame of the stream does not match its checksum.
    #[error("sent a frame with a bad checksum")]
    Checksum,
    /// The answer can't be decoded.
    #[error("sent an answer that can't be decoded: {0}")]
    Corrupt(String),
    /// A chunk is not XOR-encoded.
    #[error("sent chunks in an unknown encoding ({0})")]
    UnknownEncoding(i32),
    /// The answer is past one of gpuspend's own limits.
    #[error("sent too much: {0}")]
    TooLarge(String),
    /// It answered, and warned that the answer may lack series.
    #[error("warned that its answer may be partial: {0}")]
    Partial(String),
}

impl From<ConnectionError> for BackendError {
    fn from(error: ConnectionError) -> Self {
        match error {
            ConnectionError::Unreachable(cause) => Self::Unreachable(cause),
            ConnectionError::Silent => Self::Silent,
            ConnectionError::Tls(cause) => Self::Tls(cause),
            ConnectionError::Rejected(cause) => Self::Rejected(cause),
            ConnectionError::CutOff(cause) => Self::CutOff(cause),
        }
    }
}

/// The failure to read on in a body.
impl From<io::Error> for BackendError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::FileTooLarge => Self::TooLarge(error.to_string()),
            _ => Self::CutOff(root_cause(&error)),
        }
    }
}

impl BackendError {
    /// The next thing to try.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => {
                "Check that the metrics backend is up, and its URL. For a backend in a cluster leave out --prometheus, or use \
                 `kubectl port-forward`."
            }
            Self::Denied(_) => {
                "The credential is missing, has expired or lacks the permission. Give --prometheus-token-file, \
                 --prometheus-token-command or https://USER:PASSWORD@HOST, and --tenant for Mimir."
            }
            Self::Forbidden(_) => "`gpuspend doctor` gives the RBAC rule that allows it.",
            Self::NoCredential(_) => "Log in again, or give --prometheus-token-file or --prometheus-token-command.",
            Self::Tls(_) => {
                "For a private authority give --prometheus-ca. If the metrics backend wants a client certificate, give \
                 --prometheus-cert and --prometheus-key."
            }
            Self::WebPage | Self::Redirected(_) => {
                "Give the URL of the metrics backend itself, not that of Grafana or a login proxy. `kubectl port-forward` goes around the proxy."
            }
            Self::NotPrometheus(_) => {
                "Check the URL's path: Mimir's ends in /prometheus, and a VictoriaMetrics cluster's in /select/0/prometheus."
            }
            Self::Silent | Self::Busy { .. } => {
                "Check the metrics backend's health, and try again when it is less busy."
            }
            Self::Limit(_) => "Raise that limit in the metrics backend.",
            Self::TooLarge(_) => "Choose a shorter window, or `gpuspend collect` it into a store.",
            Self::Rejected(_) | Self::Partial(_) => "Look in the metrics backend's log for the cause, and try again.",
            Self::CutOff(_) | Self::Checksum | Self::Corrupt(_) | Self::UnknownEncoding(_) => {
                "Try again. If it happens again, go around any proxy in between, or choose a shorter window."
            }
        }
    }

    /// Whether no other request can succeed either.
    pub fn is_of_connection(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::NoCredential(_) | Self::Tls(_))
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_passing(&self) -> bool {
        self.attempts() > 1 || *self == Self::Silent
    }

    /// How often in all a request that fails so is worth sending.
    pub(crate) fn attempts(&self) -> u32 {
        match self {
            Self::Busy { is_throttling: true, .. } => 8,
            Self::Busy { .. } => 5,
            Self::Unreachable(_) | Self::CutOff(_) | Self::Checksum | Self::Corrupt(_) => 3,
            _ => 1,
        }
    }
}
