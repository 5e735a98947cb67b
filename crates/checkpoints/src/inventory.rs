//! Sums a listing into runs and checkpoints.

use std::collections::{BTreeMap, BTreeSet};

use model::Time;

use crate::layout::{LIGHTNING, Marks, TRAINER_STATE, locate, split_last, step_of};
use crate::state::State;
use crate::{Fate, Layout};

/// In it DeepSpeed names the checkpoint that it finished last.
const POINTER: &str = "latest";

/// A file or an object.
pub struct File<'a> {
    /// Its path below the root, with `/` between the parts.
    pub path: &'a str,
    /// Its size.
    pub bytes: u64,
    /// When it was last written.
    pub modified: Time,
    /// Whether it is in an archive class.
    pub is_cold: bool,
}

/// The files of one checkpoint.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpoint {
    /// Their size.
    pub bytes: u64,
    /// The part of that in an archive class.
    pub cold_bytes: u64,
    /// When the last of them was written.
    pub modified: Time,
    /// What to do with it.
    pub fate: Fate,
    pub(crate) marks: Marks,
}

/// What is known of a listing so far.
#[derive(Default)]
pub struct Inventory {
    pub(crate) runs: BTreeMap<Box<str>, Folder>,
    pub(crate) files: u64,
    pub(crate) bytes: u64,
    /// The checkpoints that a link points to or into.
    pub(crate) linked: BTreeSet<String>,
    /// The checkpoints whose path is the start of another file's.
    pub(crate) ambiguous: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Folder {
    pub checkpoints: BTreeMap<Box<str>, Checkpoint>,
    /// Whether the run saved a model beside its checkpoints, as it does at its end.
    pub has_model: bool,
    has_pointer: bool,
    pub state: State,
}

impl Inventory {
    /// Adds one file. They may come in any order.
    pub fn add(&mut self, File { path, bytes, modified, is_cold }: File) {
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(bytes));
        let (folders, file) = split_last(path);
        let marks = if bytes > 0 { Marks::of(file) } else { Marks::default() };
        let ends = path.match_indices(LIGHTNING).map(|(at, _)| at + LIGHTNING.len());
        self.ambiguous
            .extend(ends.filter(|end| path[*end..].starts_with(|next| next != '/')).map(|end| path[..end].to_owned()));
        if let Some(place) = locate(path) {
            let own = self.runs.entry(place.run.into()).or_default().checkpoints.entry(place.name.into()).or_default();
            own.bytes = own.bytes.saturating_add(bytes);
            own.cold_bytes = own.cold_bytes.saturating_add(if is_cold { bytes } else { 0 });
            (own.modified, own.marks) = (own.modified.max(modified), own.marks.with(marks));
        } else if file == POINTER || marks.has(Marks::WEIGHTS) {
            let folder = self.runs.entry(folders.into()).or_default();
            *if file == POINTER { &mut folder.has_pointer } else { &mut folder.has_model } = true;
        }
    }

    /// Notes that a link points to `target`, which ends in a slash if it is a folder.
    pub fn add_link(&mut self, target: &str) {
        let within = if target.ends_with('/') { format!("{target}-") } else { target.to_owned() };
        self.linked.extend(locate(&within).map(|place| format!("{}{}", place.run, place.name)));
    }

    /// Once all files are added: hands the path of each state file that matters to `read`.
    pub fn read_states(&mut self, mut read: impl FnMut(&str) -> Option<Vec<u8>>) {
        for (run, folder) in &mut self.runs {
            let is_trainers = |name: &str, own: &Checkpoint| {
                Layout::of(name, own.marks)
                    .is_some_and(|layout| layout == Layout::HuggingFace && layout.is_complete(name, own.marks))
            };
            let complete = || folder.checkpoints.iter().filter(|(name, own)| is_trainers(name, own));
            // A run that was started afresh in the same folder has newer checkpoints with lower steps.
            let newest = [
                complete().max_by_key(|(name, _)| step_of(name)),
                complete().max_by_key(|(name, own)| (own.modified, step_of(name))),
            ];
            for name in newest.into_iter().flatten().map(|(name, _)| name).collect::<BTreeSet<_>>() {
                folder.state.add_trainer_state(read(&format!("{run}{name}{TRAINER_STATE}")));
            }
            if folder.has_pointer && !folder.checkpoints.is_empty() {
                folder.state.add_pointer(read(&format!("{run}{POINTER}")));
            }
        }
    }
}
