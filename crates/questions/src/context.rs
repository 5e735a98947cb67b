//! What a question is read against, and what it is read as.

use jiff::civil::Date;
use request::Request;

use crate::fleet::Fleet;
use crate::focus::Focus;

/// What a question is read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The names that it may use.
    pub fleet: &'a Fleet,
    /// The day on which it is asked.
    pub today: Date,
    /// The ISO 4217 code of its amounts.
    pub currency: &'a str,
}

/// The request that a question stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The request.
    pub request: Request,
    /// The part of the answer that it asks for.
    pub focus: Focus,
    /// What was taken for granted.
    pub notes: Vec<String>,
}

impl Reading {
    /// Whether the two give the same answer.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.request, &self.focus) == (&other.request, &other.focus)
    }
}
