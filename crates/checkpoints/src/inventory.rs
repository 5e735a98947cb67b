//! Sums a listing into runs and checkpoints.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};

use model::Time;

use crate::layout::{LIGHTNING, Marks, TRAINER_STATE, locate, split_last, step_of};
use crate::state::State;
use crate::{Fate, Layout};

/// In these DeepSpeed and Megatron name the checkpoint that a run goes on from.
const POINTERS: [&str; 2] = ["latest", "latest_checkpointed_iteration.txt"];
const LOGS: [&str; 4] = [".tfevents.", ".log", ".wandb", "metrics."];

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
    /// When a log of it was last written.
    pub last_logged: Time,
    pointer: Option<&'static str>,
    pub state: State,
}

impl Checkpoint {
    fn take_in(&mut self, files: &Checkpoint) {
        self.bytes = self.bytes.saturating_add(files.bytes);
        self.cold_bytes = self.cold_bytes.saturating_add(files.cold_bytes);
        self.modified = self.modified.max(files.modified);
    }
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
            let checkpoint =
                self.runs.entry(place.run.into()).or_default().checkpoints.entry(place.name.into()).or_default();
            checkpoint.take_in(&Checkpoint {
                bytes,
                cold_bytes: if is_cold { bytes } else { 0 },
                modified,
                ..*checkpoint
            });
            checkpoint.marks =
                checkpoint.marks.with(marks).with(Marks::within(&path[place.run.len() + place.name.len()..]));
        } else if let Some(pointer) = POINTERS.into_iter().find(|pointer| *pointer == file) {
            self.runs.entry(folders.into()).or_default().pointer = Some(pointer);
        } else if marks.has(Marks::WEIGHTS) {
            self.runs.entry(folders.into()).or_default().has_model = true;
        } else if LOGS.iter().any(|word| file.contains(word)) {
            let folder = self.runs.entry(folders.into()).or_default();
            folder.last_logged = folder.last_logged.max(modified);
        }
    }

    /// Gives each run the models and logs in the folders below it, and those beside a folder such as `checkpoints`.
    pub(crate) fn look_around(&mut self) {
        let seen = |run: &str| {
            let (above, name) = split_last(run);
            let home = if ["checkpoint", "ckpt"].iter().any(|start| name.starts_with(start)) { above } else { run };
            let below =
                self.runs.range::<str, _>((Included(home), Unbounded)).take_while(|(path, _)| path.starts_with(home));
            below.fold((false, Time::default()), |all, (_, folder)| {
                (all.0 || folder.has_model, all.1.max(folder.last_logged))
            })
        };
        let all: Vec<_> =
            self.runs.iter().map(|(run, folder)| (!folder.checkpoints.is_empty()).then(|| seen(run))).collect();
        for (folder, seen) in self.runs.values_mut().zip(all) {
            (folder.has_model, folder.last_logged) = seen.unwrap_or_default();
        }
    }

    /// Forgets the folders that are only named like checkpoints. Within a checkpoint, their files are part of it.
    pub(crate) fn drop_look_alikes(&mut self) {
        let mut dropped = Vec::new();
        self.runs.retain(|run, folder| {
            let others =
                folder.checkpoints.extract_if(.., |name, checkpoint| Layout::of(name, checkpoint.marks).is_none());
            dropped.extend(others.map(|(_, checkpoint)| (run.clone(), checkpoint)));
            !folder.checkpoints.is_empty()
        });
        for (run, files) in dropped {
            let mut outward = std::iter::successors(Some(split_last(&run)), |(above, _)| Some(split_last(above)))
                .take_while(|(_, name)| !name.is_empty());
            let around = outward
                .find(|(run, name)| self.runs.get(*run).is_some_and(|folder| folder.checkpoints.contains_key(*name)));
            if let Some(checkpoint) = around.and_then(|(run, name)| self.runs.get_mut(run)?.checkpoints.get_mut(name)) {
                checkpoint.take_in(&files);
            }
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
            let is_trainers = |name: &str, checkpoint: &Checkpoint| {
                Layout::of(name, checkpoint.marks)
                    .is_some_and(|layout| layout == Layout::HuggingFace && layout.is_complete(name, checkpoint.marks))
            };
            let complete = || folder.checkpoints.iter().filter(|(name, checkpoint)| is_trainers(name, checkpoint));
            // A run that was started afresh in the same folder has newer checkpoints with lower steps.
            let newest = [
                complete().max_by_key(|(name, _)| step_of(name)),
                complete().max_by_key(|(name, checkpoint)| (checkpoint.modified, step_of(name))),
            ];
            for name in newest.into_iter().flatten().map(|(name, _)| name).collect::<BTreeSet<_>>() {
                folder.state.add_trainer_state(read(&format!("{run}{name}{TRAINER_STATE}")));
            }
            if let Some(pointer) = folder.pointer.filter(|_| !folder.checkpoints.is_empty()) {
                folder.state.add_pointer(read(&format!("{run}{pointer}")));
            }
        }
    }
}
