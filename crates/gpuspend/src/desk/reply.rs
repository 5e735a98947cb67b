//! What a request comes to, and how many are worked on at once.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use report::dashboard::Screen;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::BadUsage;
use crate::cli::BadParameter;

/// Each may take all cores and some memory, so more would only be slower.
const MOST_AT_WORK: usize = 4;
const LONGEST_QUEUE: Duration = Duration::from_secs(45);

#[derive(Clone)]
pub(super) enum Content {
    /// It is framed for each request, since its age moves on.
    Screen(Arc<Screen>),
    /// Its media type, and its bytes.
    Body(&'static str, Bytes),
    /// The same, with the name to save it under.
    Download(&'static str, Bytes, &'static str),
}

#[derive(Clone, Debug)]
pub(super) enum Refusal {
    Parameter(BadParameter),
    NotFound(String),
    /// The window is being read for the first time.
    Loading,
    Busy,
    /// The source failed.
    Source(String),
}

pub(super) struct Workers(Semaphore);

impl Content {
    pub fn json(document: &impl Serialize) -> Result<Self, Refusal> {
        let text = serde_json::to_string_pretty(document).map_err(|error| Refusal::Source(error.to_string()))?;
        Ok(Self::Body("application/json", (text + "\n").into()))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Screen(screen) => screen.size(),
            Self::Body(_, bytes) | Self::Download(_, bytes, _) => bytes.len(),
        }
    }
}

impl Refusal {
    pub fn parameter(name: &str, problem: impl ToString) -> Self {
        Self::Parameter(BadParameter::new(name, problem))
    }

    /// What would be bad usage of a command is the fault of the parameter `name`.
    pub fn of(error: &anyhow::Error, name: &str) -> Self {
        let words = format!("{error:#}");
        if error.is::<BadUsage>() { Self::parameter(name, words) } else { Self::Source(words) }
    }

    /// Its status, a title and a message.
    pub fn told(&self) -> (StatusCode, &'static str, String) {
        match self {
            Self::Parameter(BadParameter { name, problem }) => {
                (StatusCode::BAD_REQUEST, "That can't be shown", format!("`{name}`: {problem}"))
            }
            Self::NotFound(message) => (StatusCode::NOT_FOUND, "Not found", message.clone()),
            Self::Loading => {
                (StatusCode::SERVICE_UNAVAILABLE, "One moment", "The window is still being read. Ask again.".to_owned())
            }
            Self::Busy => {
                (StatusCode::TOO_MANY_REQUESTS, "Too busy", "Too much is being asked at once. Ask again.".to_owned())
            }
            Self::Source(message) => (StatusCode::BAD_GATEWAY, "The history could not be read", message.clone()),
        }
    }
}

impl From<BadParameter> for Refusal {
    fn from(parameter: BadParameter) -> Self {
        Self::Parameter(parameter)
    }
}

impl Default for Workers {
    fn default() -> Self {
        Self(Semaphore::new(MOST_AT_WORK))
    }
}

impl Workers {
    /// Does `work` on this thread, once it is its turn.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let turn = Handle::current().block_on(async { tokio::time::timeout(LONGEST_QUEUE, self.0.acquire()).await });
        let _turn = turn.map_err(|_| Refusal::Busy)?;
        work()
    }
}
