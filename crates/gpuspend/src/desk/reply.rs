//! What a request comes to, and how many are worked on at once.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use report::dashboard::Screen;
use serde::Serialize;
use sources::locked;

use crate::BadUsage;
use crate::cli::BadParameter;

/// Each may take all cores and some memory, so more would only be slower.
const MOST_AT_WORK: usize = 4;
const LONGEST_QUEUE: Duration = Duration::from_secs(45);

#[derive(Clone)]
pub(crate) enum Content {
    /// It is framed for each request, since its age moves on.
    Screen(Arc<Screen>),
    /// Its media type, and its bytes.
    Body(&'static str, Bytes),
    /// The same, with the name to save it under.
    Download(&'static str, Bytes, &'static str),
}

#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    Parameter(BadParameter),
    /// A question in plain English.
    Unclear(questions::Refusal),
    NotFound(String),
    /// The window is being read for the first time.
    Loading,
    Busy,
    /// The source failed.
    Source(String),
}

#[derive(Default)]
pub(super) struct Workers {
    at_work: Mutex<usize>,
    left: Condvar,
}

/// It ends even if the work panics.
struct Turn<'a>(&'a Workers);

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
            Self::Unclear(own) => (StatusCode::BAD_REQUEST, "No answer", own.to_string()),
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

impl Workers {
    /// Does `work` on this thread, once it is its turn.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let waited = self.left.wait_timeout_while(locked(&self.at_work), LONGEST_QUEUE, |own| *own >= MOST_AT_WORK);
        let (mut at_work, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(Refusal::Busy);
        }
        *at_work += 1;
        drop(at_work);
        let _turn = Turn(self);
        work()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *locked(&self.0.at_work) -= 1;
        self.0.left.notify_one();
    }
}
