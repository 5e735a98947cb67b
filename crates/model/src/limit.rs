//! Limits on inputs, and the words in which one is refused. `docs/limits.md` lists them.

use std::fmt;

/// The most that an input may have of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is limited, as the subject of a sentence: "it", "a row".
    subject: &'static str,
    most: u64,
    /// What is counted, if not bytes.
    things: Option<&'static str>,
}

/// An input is past this limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exceeded(Limit);

impl Limit {
    /// A limit on size.
    pub const fn mebibytes(subject: &'static str, most: u64) -> Self {
        Self { subject, most: most << 20, things: None }
    }

    /// A limit on the number of `things`.
    pub const fn count(subject: &'static str, most: u64, things: &'static str) -> Self {
        Self { subject, most, things: Some(things) }
    }

    /// Whether `amount`, in bytes or things, is allowed.
    pub fn check(self, amount: impl TryInto<u64>) -> Result<(), Exceeded> {
        if amount.try_into().is_ok_and(|amount| amount <= self.most) { Ok(()) } else { Err(Exceeded(self)) }
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Limit { subject, most, things } = self.0;
        match things {
            Some(things) if most >= 1_000_000 => {
                write!(f, "{subject} has more than {} million {things}", most / 1_000_000)
            }
            Some(things) => write!(f, "{subject} has more than {most} {things}"),
            None if most >= 1 << 30 => write!(f, "{subject} is larger than {} GiB", most >> 30),
            None => write!(f, "{subject} is larger than {} MiB", most >> 20),
        }?;
        f.write_str(", which is gpuspend's limit")
    }
}

impl std::error::Error for Exceeded {}

impl From<Exceeded> for String {
    fn from(exceeded: Exceeded) -> Self {
        exceeded.to_string()
    }
}

impl From<Exceeded> for std::io::Error {
    fn from(exceeded: Exceeded) -> Self {
        Self::new(std::io::ErrorKind::FileTooLarge, exceeded)
    }
}
