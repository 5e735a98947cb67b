//! Decides what to do about a workload that wastes its GPUs now, and words each write as a patch. It does no I/O.
//!
//! ```text
//! Ledger ─ suspects ─ Suspect ─┬─ holds, marks ─ Verdict ─ patches and notices
//! objects ─ target ─ Target ───┘
//! ```
//!
//! Each write to a workload is one patch, which has the state with the change, and applies only to the version of the
//! object that was judged. So there is no moment at which a kill or a second instance can part the two.

mod consent;
mod hold;
mod marks;
mod monitoring;
mod notice;
mod pause;
mod suspects;
mod target;
mod verdict;

pub use hold::Hold;
pub use marks::{PAUSED_LABEL, Paused};
pub use monitoring::{Blackout, blackout};
pub use notice::Notice;
pub use pause::Pausable;
pub use suspects::{Fault, Suspect, suspects};
pub use target::{Objects, Target};
pub use verdict::{Step, Verdict, judge};
