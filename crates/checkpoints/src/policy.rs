//! Gives each checkpoint of a run its fate.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};

use model::{Millis, Time};
use settings::{Pattern, Retention};

use crate::inventory::Folder;
use crate::layout::{Marks, metrics_in, series_of, step_of};
use crate::{Checkpoint, Fate, Layout, Verdict};

/// A copy may bring its small files first, so the newest checkpoint must also be nearly as large as the one before.
const NEARLY_AS_LARGE: f64 = 0.9;

pub(crate) struct Policy<'a> {
    pub retention: &'a Retention,
    /// The path or URL of the listing, with a slash at its end.
    pub root: &'a str,
    pub now: Time,
    pub linked: &'a BTreeSet<String>,
    pub ambiguous: &'a BTreeSet<String>,
    /// The folders of all runs.
    pub runs: &'a BTreeSet<Box<str>>,
}

/// One of a series: the checkpoints of a run whose names differ only in their steps and metrics.
struct Member<'f> {
    name: &'f str,
    files: &'f Checkpoint,
    step: u64,
    layout: Layout,
    is_complete: bool,
}

/// Whether `pattern` matches the end of `path`, from the start of any of its parts.
pub(crate) fn matches(pattern: &Pattern, path: &str) -> bool {
    let ends = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1)).map(|start| &path[start..]);
    ends.filter(|end| !end.is_empty()).any(|end| pattern.matches(end) || pattern.matches(end.trim_end_matches('/')))
}

impl Policy<'_> {
    pub fn state_of(&self, run: &str, folder: &Folder) -> RunState {
        let last_written =
            folder.checkpoints.values().map(|checkpoint| checkpoint.modified).fold(folder.last_logged, Time::max);
        match folder.state.is_finished {
            _ if self.now - last_written < Millis::from_hours(self.retention.abandoned_days.0 * 24.0) => RunState::Live,
            _ if self.names(&self.retention.abandoned, run, "") => RunState::Abandoned,
            _ if folder.has_model => RunState::Finished,
            Some(true) => RunState::Finished,
            Some(false) => RunState::Abandoned,
            None => RunState::Dormant,
        }
    }

    /// The fates of a run's checkpoints, in the order of their names.
    pub fn fates(&self, run: &str, folder: &Folder, state: RunState) -> Vec<Fate> {
        let is_named_best = |name: &str| name.contains("best") || self.names(&self.retention.best, run, name);
        // A run that only looks abandoned may have no other copy of its weights.
        let is_given_up = state == RunState::Abandoned && self.names(&self.retention.abandoned, run, "");
        let knows_best = self.names(&self.retention.without_best, run, "")
            || folder.checkpoints.keys().any(|name| is_named_best(name));
        let mut all: BTreeMap<String, Vec<(usize, Member)>> = BTreeMap::new();
        let last_finished = folder.state.pointer.as_deref().and_then(step_of);
        for (index, (name, checkpoint)) in folder.checkpoints.iter().enumerate() {
            let Some((step, layout)) = step_of(name).zip(Layout::of(name, checkpoint.marks)) else { continue };
            let is_complete =
                layout.is_complete(name, checkpoint.marks) && last_finished.is_none_or(|last| step <= last);
            all.entry(series_of(name))
                .or_default()
                .push((index, Member { name, files: checkpoint, step, layout, is_complete }));
        }
        let mut fates = vec![Fate::NoStep; folder.checkpoints.len()];
        for mut series in all.into_values() {
            series.sort_by_key(|(_, member)| Reverse((member.step, member.files.modified)));
            if let [(_, newest), (_, before), ..] = &mut series[..] {
                newest.is_complete &= newest.files.bytes as f64 >= before.files.bytes as f64 * NEARLY_AS_LARGE;
            }
            let ranks = Ranks::of(&series, self.retention.keep_last.get());
            series.iter().for_each(|(index, member)| {
                fates[*index] = self.fate(run, member, &ranks, folder, is_given_up, knows_best)
            });
        }
        for (fate, (name, checkpoint)) in fates.iter_mut().zip(&folder.checkpoints) {
            *fate = self
                .protected(run, name, is_named_best(name), folder, is_given_up)
                .unwrap_or_else(|| self.listable(run, name, checkpoint.marks, *fate));
        }
        fates
    }

    fn protected(&self, run: &str, name: &str, is_best: bool, folder: &Folder, is_given_up: bool) -> Option<Fate> {
        let is_pointed_to = |candidate: &str| {
            candidate == name.trim_end_matches('/')
                || candidate.parse().ok().is_some_and(|step| step_of(name) == Some(step))
        };
        let is_last = name.starts_with("last") || folder.state.pointer.as_deref().is_some_and(is_pointed_to);
        match () {
            _ if self.names(&self.retention.promoted, run, name) || self.names(&self.retention.promoted, run, "") => {
                Some(Fate::Promoted)
            }
            _ if is_best || step_of(name).is_some_and(|step| folder.state.best.contains(&step)) => Some(Fate::Best),
            _ if self.linked.contains(&format!("{run}{name}")) => Some(Fate::Linked),
            _ => (is_last && !is_given_up).then_some(Fate::Latest),
        }
    }

    fn fate(
        &self,
        run: &str,
        member: &Member,
        ranks: &Ranks,
        folder: &Folder,
        is_given_up: bool,
        knows_best: bool,
    ) -> Fate {
        let Some(newest) = ranks.newest else { return Fate::NoneComplete };
        let is_evaluated =
            folder.state.evaluated.contains(&member.step) || self.names(&self.retention.evaluated, run, member.name);
        let has_metrics = member.layout == Layout::Lightning && metrics_in(member.name).next().is_some();
        match () {
            _ if !is_given_up && ranks.latest.contains(member.name) => Fate::Latest,
            _ if !is_given_up
                && !member.is_complete
                && (member.step >= newest.0 || member.files.modified >= newest.1) =>
            {
                Fate::Unfinished
            }
            _ if folder.state.is_unreadable => Fate::NoState,
            _ if ranks.extremes.contains(member.name) => Fate::Best,
            _ if !knows_best && member.layout == Layout::Lightning && !has_metrics => Fate::BestUnknown,
            _ if member.files.cold_bytes > 0 => Fate::Archived,
            _ if member.is_complete && (is_evaluated || has_metrics) => Fate::Evaluated,
            _ if is_given_up => Fate::Abandoned,
            _ => Fate::Superseded,
        }
    }

    /// Keeps what can't be listed without naming more than itself.
    fn listable(&self, run: &str, name: &str, marks: Marks, fate: Fate) -> Fate {
        let path = format!("{run}{name}");
        let inner = self.runs.range::<str, _>((Included(&*path), Unbounded)).next();
        match () {
            _ if fate.verdict() == Verdict::Keep => fate,
            _ if marks.has(Marks::EXPORT) || inner.is_some_and(|inner| inner.starts_with(&path)) => Fate::HoldsRun,
            _ if self.ambiguous.contains(&path)
                || path.contains(|letter: char| letter.is_control() || letter == '\u{fffd}') =>
            {
                Fate::Unlistable
            }
            _ => fate,
        }
    }

    fn names(&self, patterns: &[Pattern], run: &str, name: &str) -> bool {
        patterns.iter().any(|pattern| matches(pattern, &format!("{}{run}{name}", self.root)))
    }
}

/// What stands out in a series.
struct Ranks<'f> {
    /// The step and the time of its newest complete checkpoint.
    newest: Option<(u64, Time)>,
    latest: BTreeSet<&'f str>,
    /// Those with the lowest value of a metric in their name, or the highest unless it is a loss.
    extremes: BTreeSet<&'f str>,
}

impl<'f> Ranks<'f> {
    /// `series` has the highest step first.
    fn of(series: &[(usize, Member<'f>)], keep_last: usize) -> Self {
        let complete = || series.iter().map(|(_, member)| member).filter(|member| member.is_complete);
        // A run that was started afresh in the same folder has newer checkpoints with lower steps.
        let mut last_written: Vec<_> = complete().collect();
        last_written.sort_by_key(|member| Reverse((member.files.modified, member.step)));
        let mut ranges: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
        for (key, value) in complete().flat_map(|member| metrics_in(member.name)) {
            let (least, most) = ranges.entry(key).or_insert((value, value));
            (*least, *most) = (least.min(value), most.max(value));
        }
        let is_extreme = |(key, value): (&str, f64)| {
            let ((least, most), is_loss) = (ranges[key], key.contains("loss"));
            value == least || (value == most && !is_loss)
        };
        Self {
            newest: complete().next().map(|member| (member.step, member.files.modified)),
            latest: complete()
                .take(keep_last)
                .chain(last_written.into_iter().take(keep_last))
                .map(|member| member.name)
                .collect(),
            extremes: complete().map(|member| member.name).filter(|name| metrics_in(name).any(is_extreme)).collect(),
        }
    }
}

/// Whether a run goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    /// It wrote a checkpoint lately.
    Live,
    /// It came to its end.
    Finished,
    /// It stopped short, or the settings say that it is given up.
    Abandoned,
    /// It is silent, and nothing says why.
    Dormant,
}

impl RunState {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["live", "finished", "abandoned", "dormant"][self as usize]
    }
}
