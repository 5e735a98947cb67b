//! The runs of a listing with their fates, and what they cost.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use model::{GIB, Millis, Money, Time};
use settings::{Medium, Pattern, Retention, Settings};

use crate::layout::step_of;
use crate::policy::{Policy, RunState, matches};
use crate::{Checkpoint, Fate, Inventory, Layout, Verdict};

/// Every run of a listing.
pub struct Survey {
    /// The path or URL that was listed, with a slash at its end.
    pub root: String,
    /// When it was judged.
    pub now: Time,
    /// The runs, by path.
    pub runs: Vec<Run>,
    /// How many files there were.
    pub files: u64,
    /// The size of those that are in no checkpoint.
    pub other_bytes: u64,
}

/// A folder of checkpoints.
pub struct Run {
    /// Its path below the root: empty, or with a slash at its end.
    pub path: Box<str>,
    /// The layout of its newest checkpoint.
    pub layout: Layout,
    /// Whether it goes on.
    pub state: RunState,
    /// When its newest checkpoint was written.
    pub last_written: Time,
    /// Its checkpoints, by name. That of a folder ends in a slash.
    pub checkpoints: BTreeMap<Box<str>, Checkpoint>,
}

/// Some checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct Portion {
    /// How many.
    pub count: u64,
    /// Their size.
    pub bytes: u64,
    cold_bytes: u64,
}

/// The size and cost of some runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    /// By [`Verdict`].
    portions: [Portion; 3],
    /// The size of those written in the last month.
    pub growth_bytes: u64,
}

impl Inventory {
    /// Judges each checkpoint under `root`, as of `now`.
    pub fn survey(mut self, root: String, retention: &Retention, now: Time) -> Survey {
        self.look_around();
        self.drop_look_alikes();
        let paths = self.runs.keys().cloned().collect();
        let policy =
            Policy { retention, root: &root, now, linked: &self.linked, ambiguous: &self.ambiguous, runs: &paths };
        let judged = self.runs.into_iter().filter_map(|(path, mut folder)| {
            let state = policy.state_of(&path, &folder);
            let fates = policy.fates(&path, &folder, state);
            folder.checkpoints.values_mut().zip(fates).for_each(|(checkpoint, fate)| checkpoint.fate = fate);
            let (name, newest) = folder.checkpoints.iter().max_by_key(|(_, checkpoint)| checkpoint.modified)?;
            let (layout, last_written) = (Layout::of(name, newest.marks)?, newest.modified);
            // A map that is built at once takes half the room of one that grew in order.
            Some(Run { path, layout, state, last_written, checkpoints: folder.checkpoints.into_iter().collect() })
        });
        let runs: Vec<Run> = judged.collect();
        let mut survey = Survey { root, now, runs, files: self.files, other_bytes: 0 };
        survey.other_bytes = self.bytes.saturating_sub(survey.figures().all().bytes);
        survey
    }
}

impl Survey {
    /// The figures of all runs.
    pub fn figures(&self) -> Figures {
        Figures::of(self.runs.iter().flat_map(|run| run.checkpoints.values()), self.now)
    }

    /// Each checkpoint, with its path below the root.
    pub fn checkpoints(&self) -> impl Iterator<Item = (String, &Checkpoint)> {
        self.runs.iter().flat_map(|run| {
            run.checkpoints.iter().map(|(name, checkpoint)| (format!("{}{name}", run.path), checkpoint))
        })
    }

    /// The runs in which each doubt keeps some checkpoint.
    pub fn doubts(&self) -> BTreeMap<Fate, BTreeSet<&str>> {
        let mut doubts: BTreeMap<Fate, BTreeSet<&str>> = BTreeMap::new();
        for run in &self.runs {
            let fates = run.checkpoints.values().map(|checkpoint| checkpoint.fate).filter(|fate| fate.is_doubt());
            fates.for_each(|fate| _ = doubts.entry(fate).or_default().insert(run.name()));
        }
        doubts
    }

    /// The patterns that are meant to protect a checkpoint and match none, so that they may be mistyped.
    pub fn idle_patterns<'r>(&self, retention: &'r Retention) -> Vec<&'r Pattern> {
        let names = |pattern, path: &str| matches(pattern, &format!("{}{path}", self.root));
        let promoted =
            retention.promoted.iter().filter(|pattern| !self.runs.iter().any(|run| names(pattern, &run.path)));
        let all = retention.best.iter().chain(promoted).chain(&retention.evaluated);
        all.filter(|pattern| !self.checkpoints().any(|(path, _)| names(pattern, &path))).collect()
    }
}

impl Run {
    /// Its path as people write it.
    pub fn name(&self) -> &str {
        if self.path.is_empty() { "." } else { self.path.trim_end_matches('/') }
    }

    /// Its checkpoints, by step.
    pub fn in_order(&self) -> Vec<(&str, &Checkpoint)> {
        let mut all: Vec<_> = self.checkpoints.iter().map(|(name, checkpoint)| (&**name, checkpoint)).collect();
        all.sort_by_key(|(name, _)| step_of(name).unwrap_or(u64::MAX));
        all
    }

    /// Its figures, as of `now`.
    pub fn figures(&self, now: Time) -> Figures {
        Figures::of(self.checkpoints.values(), now)
    }
}

impl Figures {
    fn of<'a>(checkpoints: impl Iterator<Item = &'a Checkpoint>, now: Time) -> Self {
        let mut figures = Self::default();
        for checkpoint in checkpoints {
            let portion = &mut figures.portions[checkpoint.fate.verdict() as usize];
            *portion = *portion + Portion { count: 1, bytes: checkpoint.bytes, cold_bytes: checkpoint.cold_bytes };
            let is_recent = now - checkpoint.modified <= Millis::MONTH;
            figures.growth_bytes = figures.growth_bytes.saturating_add(if is_recent { checkpoint.bytes } else { 0 });
        }
        figures
    }

    /// The checkpoints with one verdict.
    pub fn under(&self, verdict: Verdict) -> Portion {
        self.portions[verdict as usize]
    }

    /// All checkpoints.
    pub fn all(&self) -> Portion {
        self.portions.into_iter().fold(Portion::default(), Add::add)
    }

    /// What following the verdicts would save in a month.
    pub fn monthly_saving(&self, medium: Medium, settings: &Settings) -> Option<Money> {
        let (archived, deleted) = (self.under(Verdict::Archive), self.under(Verdict::Delete));
        Some((archived + deleted).monthly_cost(medium, settings)? - archived.monthly_cost(Medium::Archive, settings)?)
    }
}

impl Portion {
    /// What they cost in a month on `medium`, if that has a price.
    pub fn monthly_cost(self, medium: Medium, settings: &Settings) -> Option<Money> {
        let cost = |medium, bytes: u64| match bytes {
            0 => Some(Money::ZERO),
            _ => settings.storage_price(medium).map(|(price, _)| price.times(bytes as f64 / GIB)),
        };
        Some(cost(medium, self.bytes.saturating_sub(self.cold_bytes))? + cost(Medium::Archive, self.cold_bytes)?)
    }
}

impl Add for Portion {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            bytes: self.bytes.saturating_add(other.bytes),
            cold_bytes: self.cold_bytes.saturating_add(other.cold_bytes),
        }
    }
}
