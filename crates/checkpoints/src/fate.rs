/// What to do with a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Leave it.
    Keep,
    /// Move it to cheaper storage.
    Archive,
    /// Delete it.
    Delete,
}

/// A verdict, by its reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "`Fate::reason` says what each means")]
pub enum Fate {
    Latest,
    Best,
    Promoted,
    Linked,
    Unfinished,
    Archived,
    #[default]
    NoStep,
    NoneComplete,
    NoState,
    BestUnknown,
    HoldsRun,
    Unlistable,
    Evaluated,
    Superseded,
    Abandoned,
}

impl Verdict {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["keep", "archive", "delete"][self as usize]
    }
}

impl Fate {
    /// What follows from it.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Evaluated => Verdict::Archive,
            Self::Superseded | Self::Abandoned => Verdict::Delete,
            _ => Verdict::Keep,
        }
    }

    /// Whether it is kept only because something is not known.
    pub fn is_doubt(self) -> bool {
        (Self::NoStep..=Self::Unlistable).contains(&self)
    }

    /// The reason in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Latest => "one of the latest",
            Self::Best => "the best",
            Self::Promoted => "promoted",
            Self::Linked => "a link points to it",
            Self::Unfinished => "perhaps being written",
            Self::Archived => "archived already",
            Self::NoStep => "its name has no step",
            Self::NoneComplete => "none of its run looks complete",
            Self::NoState => "its run's state file can't be read",
            Self::BestUnknown => "its run's best is not known",
            Self::HoldsRun => "another run or a model lies within it",
            Self::Unlistable => "a list or a prefix can't name it alone",
            Self::Evaluated => "evaluated",
            Self::Superseded => "superseded",
            Self::Abandoned => "the settings give its run up",
        }
    }
}
