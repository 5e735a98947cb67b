//! HTML, for files and for the [dashboard](crate::dashboard). It has no inline script or style, and loads nothing from another host.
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
pub use self::parts::PAGE_LENGTH;
use crate::dashboard::Freshness;
use crate::documents::{Audit, Explanation, Profile};

/// An audit as one file. `age` is what a reader must know of when its data was read.
pub fn audit(audit: &Audit, profile: &Profile, rules: &[Explanation], age: &Freshness) -> String {
    let body = maud::html! {
        @for warning in age.warnings() { p.notice.bad role="alert" { (warning) } }
        @if let Some(time) = age.read_at { p.notice { "Its data was read at " (format!("{time:.0}")) "." } }
        (overview::body(audit, profile, rules, None))
    };
    file("GPU audit", &audit.header, &body)
}
