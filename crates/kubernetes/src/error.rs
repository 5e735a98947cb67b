use std::time::Duration;

use kube::client::AuthError;
use transport::{Response, causes, excerpt, root_cause};

/// Why a request to an API server gave no answer. Each reads on from "the API server".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// Its entry in the kubeconfig can't be used.
    #[error("is not set up rightly: {0}")]
    Config(String),
    /// The kubeconfig's credential could not be had.
    #[error("needs a credential that could not be had: {0}")]
    Credential(String),
    /// No connection could be made.
    #[error("can't be reached: {0}")]
    Unreachable(String),
    /// It took the connection and then said nothing.
    #[error("does not answer in time")]
    Silent,
    /// It does not know who asks.
    #[error("refused the credential, which has expired or is not valid (401 Unauthorized)")]
    Unauthorized,
    /// RBAC does not allow the request.
    #[error("denied it ({0})")]
    Forbidden(String),
    /// It has no such object or kind.
    #[error("does not have it ({0})")]
    NotFound(String),
    /// The object is not as a write expects it.
    #[error("has another version of it (409 Conflict)")]
    Conflict,
    /// It does not take a write.
    #[error("refused it ({0})")]
    Invalid(String),
    /// A list's continue token is too old. It may come with one that goes on in a newer state.
    #[error("let the list's continue token expire, again and again")]
    Expired(Option<String>),
    /// It asks to slow down, perhaps for this long.
    #[error("keeps throttling (429 Too Many Requests)")]
    Throttled(Option<Duration>),
    /// It is failing for the moment.
    #[error("keeps answering {0}")]
    Busy(String),
    /// The answer stopped before its end.
    #[error("cut off its answer: {0}")]
    CutOff(String),
    /// Anything else.
    #[error("gave an answer that can't be used: {0}")]
    Other(String),
}

impl ApiError {
    /// The next thing to try.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Config(_) => "Fix the kubeconfig, or choose another context with --context.",
            Self::Credential(_) | Self::Unauthorized => "Log in again, and check that `kubectl get nodes` works.",
            Self::Unreachable(_) | Self::Silent | Self::Other(_) | Self::NotFound(_) | Self::Invalid(_) => {
                "Check that `kubectl get nodes` works with this context. To read a metrics backend alone, give --prometheus URL."
            }
            Self::Forbidden(_) => "`gpuspend doctor` gives the RBAC rule that allows it.",
            Self::Conflict | Self::Expired(_) | Self::Throttled(_) | Self::Busy(_) | Self::CutOff(_) => {
                "Try again when the API server is less busy."
            }
        }
    }

    /// Whether no other request can succeed either.
    pub fn is_of_connection(&self) -> bool {
        matches!(self, Self::Config(_) | Self::Credential(_) | Self::Unreachable(_) | Self::Silent | Self::Unauthorized)
    }

    /// How often in all a request that fails so is worth sending.
    pub(crate) fn attempts(&self) -> u32 {
        match self {
            Self::Throttled(_) => 8,
            Self::Busy(_) | Self::CutOff(_) => 3,
            _ => 1,
        }
    }

    /// What a response that is no success means.
    pub fn of(response: Response) -> Self {
        let (code, retry_after) = (response.status(), response.retry_after());
        let status = serde_json::from_slice::<serde_json::Value>(&response.complaint()).unwrap_or_default();
        match code.as_u16() {
            410 => Self::Expired(status["metadata"]["continue"].as_str().map(str::to_owned)),
            429 => Self::Throttled(retry_after),
            _ => Self::of_status(code.as_u16(), status["message"].as_str().unwrap_or(&code.to_string())),
        }
    }

    fn of_status(code: u16, message: &str) -> Self {
        match code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden(excerpt(message)),
            404 => Self::NotFound(excerpt(message)),
            409 => Self::Conflict,
            400 | 422 => Self::Invalid(excerpt(message)),
            500.. => Self::Busy(format!("{code} ({})", excerpt(message))),
            _ => Self::Other(excerpt(message)),
        }
    }

    pub(crate) fn unreadable(error: &serde_json::Error) -> Self {
        Self::Other(excerpt(&error.to_string()))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let auth = match &error {
            kube::Error::Auth(auth) => Some(auth),
            error => causes(error).find_map(|cause| cause.downcast_ref()),
        };
        match (auth, &error) {
            (Some(auth), _) => Self::Credential(without_secrets(auth)),
            (_, kube::Error::Api(status)) => Self::of_status(status.code, &status.message),
            (_, kube::Error::RustlsTls(_) | kube::Error::InferKubeconfig(_)) => Self::Config(error.to_string()),
            (_, kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. }) => {
                Self::Config("its proxy must be http, https or socks5".to_owned())
            }
            (_, kube::Error::UpgradeConnection(_)) => Self::Other(error.to_string()),
            _ => Self::Unreachable(root_cause(&error)),
        }
    }
}

/// The library's own messages repeat what a plugin printed, and that is the credential.
fn without_secrets(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => format!("its plugin `{cmd}` failed ({})", out.status),
        AuthError::AuthExecStart(error) => format!("its plugin can't be run: {error}"),
        AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_) => "its plugin printed no credential".to_owned(),
        error => error.to_string(),
    }
}
