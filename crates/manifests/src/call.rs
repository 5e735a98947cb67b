//! One thing that a step's scripts do, as lines of shell.

/// A line is empty where that script has nothing to do.
#[derive(Clone, Default)]
pub(crate) struct Call {
    /// What `apply` does, in Markdown.
    pub about: String,
    pub apply: String,
    pub verify: String,
    pub undo: String,
}

impl Call {
    pub fn new(about: impl Into<String>, apply: String) -> Self {
        Self { about: about.into(), apply, ..Self::default() }
    }

    /// A gate that only the undo passes.
    pub fn on_undo(undo: String) -> Self {
        Self { undo, ..Self::default() }
    }

    pub fn verified_by(self, verify: String) -> Self {
        Self { verify, ..self }
    }

    pub fn undone_by(self, undo: String) -> Self {
        Self { undo, ..self }
    }
}
