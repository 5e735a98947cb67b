//! Finds the training checkpoints in a listing of files, and says of each whether to keep, archive or delete it.
//!
//! ```text
//! files ─ Inventory ─ state files ─ policy ─ Survey ─ lifecycle rules
//! ```
//!
//! A file is summed into its checkpoint and dropped, so memory follows the checkpoints. In doubt, one is kept.

mod fate;
mod inventory;
mod layout;
mod lifecycle;
mod policy;
mod state;
mod survey;

pub use self::fate::{Fate, Verdict};
pub use self::inventory::{Checkpoint, File, Inventory};
pub use self::layout::Layout;
pub use self::lifecycle::{Lifecycle, MOST_RULES};
pub use self::policy::RunState;
pub use self::survey::{Figures, Portion, Run, Survey};
