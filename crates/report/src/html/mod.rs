//! HTML, for files and for the [dashboard](crate::dashboard). It has no script and no inline style, and loads nothing.
//!
//! `maud` escapes every value, so text from a cluster stays text.

pub(crate) mod blocks;
pub(crate) mod charts;
pub(crate) mod compare;
pub(crate) mod findings;
mod frame;
mod link;
pub(crate) mod overview;
pub(crate) mod parts;
pub(crate) mod plan;
pub(crate) mod spenders;
pub(crate) mod statement;
pub(crate) mod timeline;

pub use self::frame::{ICON, STYLE};
pub(crate) use self::frame::{bare_file, document, file};
pub use self::link::Link;
use crate::documents::{Audit, Explanation, Profile};

/// An audit as one file.
pub fn audit(audit: &Audit, profile: &Profile, rules: &[Explanation]) -> String {
    file("GPU audit", &audit.header, &overview::body(audit, profile, rules, None))
}
