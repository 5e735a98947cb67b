use std::time::Duration;

/// Why a request to a store gave no answer. Each reads on from "the store at URL".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum StoreError {
    /// No connection could be made.
    #[error("can't be reached: {0}")]
    Unreachable(String),
    /// It took the connection and then said nothing.
    #[error("does not answer in time")]
    Silent,
    /// It wants credentials, or other ones.
    #[error("refused the request with {0}")]
    Denied(String),
    /// It answered with HTML.
    #[error("answered with a web page and not with metrics, which usually means a login page")]
    WebPage,
    /// It sent the request elsewhere.
    #[error("redirects to {0}, which usually means a login page")]
    Redirected(String),
    /// It has no such endpoint, or the endpoint speaks something else.
    #[error("does not answer as a Prometheus API: {0}")]
    NotAStore(String),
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
    /// It answered, and warned that the answer may lack series.
    #[error("warned that its answer may be partial: {0}")]
    Partial(String),
}

impl StoreError {
    /// The next thing to try.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => {
                "Check the URL. For a store in a cluster, run `kubectl -n NAMESPACE port-forward svc/prometheus-operated 9090` \
                 and use http://localhost:9090."
            }
            Self::Denied(_) => {
                "For basic authentication use https://USER:PASSWORD@HOST. Otherwise reach the store through `kubectl port-forward`."
            }
            Self::WebPage | Self::Redirected(_) => {
                "Give the URL of the store itself, not that of Grafana or a login proxy. `kubectl port-forward` goes around the proxy."
            }
            Self::NotAStore(_) => {
                "Check the URL's path: Mimir's ends in /prometheus, and a VictoriaMetrics cluster's in /select/0/prometheus."
            }
            Self::Silent | Self::Busy { .. } => "Check the store's health, and try again when it is less busy.",
            Self::Limit(_) => "Raise that limit in the store.",
            Self::Rejected(_) | Self::Partial(_) => "Look in the store's log for the cause, and try again.",
            Self::CutOff(_) | Self::Checksum | Self::Corrupt(_) | Self::UnknownEncoding(_) => {
                "Try again. If it happens again, go around any proxy in between, or choose a shorter window."
            }
        }
    }

    /// How often in all a request that fails so is worth sending.
    pub(super) fn attempts(&self) -> u32 {
        match self {
            Self::Busy { is_throttling: true, .. } => 8,
            Self::Busy { .. } => 5,
            Self::Unreachable(_) | Self::CutOff(_) | Self::Checksum | Self::Corrupt(_) => 3,
            _ => 1,
        }
    }
}

/// The innermost cause of `error`, which is the one that a person can act on.
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// The start of a text from the store, on one line.
pub(super) fn excerpt(text: &str) -> String {
    const MOST_LETTERS: usize = 200;
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MOST_LETTERS).collect()
}
