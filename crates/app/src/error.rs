use std::fmt::Display;

use request::BadParameter;

/// Why a request has no document. Each front end turns this into an exit status or an HTTP status.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The user asked for something that can't be done, whatever the data.
    #[error("{0}")]
    Usage(String),
    /// Bad usage that one parameter is to blame for.
    #[error(transparent)]
    Parameter(#[from] BadParameter),
    /// A question in plain English was not understood.
    #[error("{0}")]
    Unclear(questions::Refusal),
    /// Nothing has that name.
    #[error("{0}")]
    NotFound(String),
    /// The caller may see only some teams, and the answer is about more.
    #[error("This is about more than your own teams, and you may see only those.")]
    Forbidden,
    /// The window is being read for the first time.
    #[error("The window is still being read. Ask again.")]
    Loading,
    /// Too many requests are waiting.
    #[error("Too much is being asked at once. Ask again.")]
    Busy,
    /// A source or a write failed.
    #[error("{0}")]
    Failed(String),
    /// Gates of `--fail-on` tripped, for these causes.
    #[error("--fail-on: {}", .0.join("; "))]
    GateTripped(Vec<String>),
}

/// The result of a use case.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Bad usage.
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// A failure.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// Bad usage of the parameter `name`.
    pub fn parameter(name: &str, problem: impl Display) -> Self {
        Self::Parameter(BadParameter::new(name, problem))
    }

    /// Blames bad usage on the parameter `name`.
    pub(crate) fn blaming(self, name: &str) -> Self {
        if let Self::Usage(problem) = self { Self::parameter(name, problem) } else { self }
    }
}

impl From<loader::Error> for Error {
    fn from(error: loader::Error) -> Self {
        match error {
            loader::Error::Usage(message) => Self::Usage(message),
            loader::Error::Failed(message) => Self::Failed(message),
        }
    }
}
