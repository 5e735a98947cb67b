//! Fills the store, day by day, with what it lacks. Each day is whole once it is written, so a run can end anywhere.

use std::collections::{BTreeMap, BTreeSet};

use ingest::{Recording, SeriesNames};
use ledger::{Bucket, Filter, Key, Ledger};
use loader::{HistoryStore, Recorded};
use model::{Gap, GapCode, Millis, Name, Span, Spans, Time, listed};
use settings::Settings;
use store::{DayFile, Stretch, Usage};

use crate::error::Result;

/// What is missing from less long ago may only be late, and is asked for again.
pub const LATEST_ARRIVAL: Millis = Millis(6 * Millis::HOUR.0);

/// One round of collecting.
pub struct Round<'a> {
    history_store: &'a HistoryStore,
    series_names: &'a SeriesNames,
    /// For each cluster: the time that is new, and the size of each day's file.
    pub added: BTreeMap<Name, (Millis, BTreeMap<Span, usize>)>,
    /// The time that was stored already.
    pub skipped: Millis,
    /// The time for which a source had nothing.
    pub empty: Millis,
    /// What went wrong.
    pub gaps: Vec<Gap>,
    /// Remarks.
    pub notes: Vec<String>,
    /// The days in which a damaged file was set aside.
    restarted: BTreeSet<Span>,
    /// The names under which the store has other clusters than the present source does.
    taken_names: BTreeSet<Name>,
}

impl<'a> Round<'a> {
    /// A round that has added nothing yet.
    pub fn new(history_store: &'a HistoryStore, series_names: &'a SeriesNames) -> Self {
        let (added, skipped, empty, gaps, notes, restarted, taken_names) = Default::default();
        Self { history_store, series_names, added, skipped, empty, gaps, notes, restarted, taken_names }
    }

    /// Adds the part of `window` that was not fetched from `source`, the oldest first, since that is forgotten first.
    /// With `looks_again`, its last step is read in any case, for the objects of the moment.
    pub fn fill(
        &mut self,
        source: u64,
        window: Span,
        looks_again: bool,
        mut read: impl FnMut(Span) -> Recorded,
    ) -> Result<()> {
        let last_step =
            Spans::from(Span::new(if looks_again { window.end - Millis::STEP } else { window.end }, window.end));
        self.taken_names.clear();
        let (mut known, lacking) = (Spans::default(), self.days_that_lack_a_cluster(source, window)?);
        for day in store::days_of(window) {
            let wanted = Spans::from(day.intersect(window));
            let stored = self.history_store.collected(source, day)?.minus(&last_step).minus(&lacking);
            self.skipped = self.skipped + wanted.intersect(&stored).length();
            let mut is_up = self.fetch(source, wanted.minus(&stored), &mut read)?;
            if is_up && self.restarted.remove(&day) {
                let so_far = Spans::from(Span::new(day.start, window.end).intersect(day));
                is_up = self.fetch(source, so_far.minus(&self.history_store.collected(source, day)?), &mut read)?;
            }
            if !is_up {
                return Ok(());
            }
            let is_whole = wanted.minus(&stored).is_empty();
            known = known.union(&if is_whole { stored } else { self.history_store.collected(source, day)? });
        }
        // What lies before the first data is past the source's retention, and the last hours may only be late.
        let between = known.hull().unwrap_or_default().intersect(window);
        let known = known.minus(&self.days_that_lack_a_cluster(source, window)?);
        self.gaps.extend(hole_gap(&Spans::from(between).minus(&known)));
        Ok(())
    }

    /// The days for which `source` had nothing of a cluster that it has both before and after them.
    fn days_that_lack_a_cluster(&self, source: u64, window: Span) -> Result<Spans> {
        let mut days_by_cluster: BTreeMap<Name, Vec<Span>> = BTreeMap::new();
        for day in store::days_of(window.widened(Millis::DAY)) {
            for cluster in self.history_store.receipt(source, day)?.clusters() {
                days_by_cluster.entry(cluster).or_default().push(day);
            }
        }
        let between = |days: Spans| Spans::from(days.hull().unwrap_or_default()).minus(&days);
        Ok(days_by_cluster.into_values().map(Spans::from_iter).flat_map(between).collect())
    }

    /// Returns whether the source is worth asking for more. A piece that was read in part is not kept, since it would
    /// pass for whole.
    fn fetch(&mut self, source: u64, pieces: Spans, read: &mut impl FnMut(Span) -> Recorded) -> Result<bool> {
        for piece in pieces {
            let Recorded { recordings, listed_at, gaps, notes, is_failed, is_down } = read(piece);
            self.gaps.extend(gaps);
            self.notes.extend(notes);
            if is_down {
                return Ok(false);
            } else if !is_failed {
                self.keep(source, piece, recordings, listed_at)?;
            }
        }
        Ok(true)
    }

    /// The end of a piece may be missing only because a remote write is behind, for all clusters or for one. So the
    /// receipt goes only as far as each of them does, until that time is long past.
    fn keep(&mut self, source: u64, piece: Span, recordings: Vec<Recording>, now: Time) -> Result<()> {
        let (day, until) =
            (store::day_of(piece.start), |end| Span::new(piece.start, end).whole_steps().intersect(piece));
        let ends: BTreeMap<Name, Time> =
            recordings.iter().map(|recording| (recording.cluster.clone(), end_within(recording, piece))).collect();
        let latest = ends.values().copied().max().unwrap_or(piece.start);
        self.empty = self.empty + piece.length() - until(latest).length();
        if until(latest).is_empty() {
            return Ok(());
        }
        let mut clusters = self.history_store.receipt(source, day)?.clusters();
        clusters.extend(ends.keys().cloned());
        let yesterdays = self.history_store.receipt(source, store::day_of(day.start - Millis::STEP))?.clusters();
        let end_of = |cluster: &Name| ends.get(cluster).copied().unwrap_or(piece.start);
        let settled =
            clusters.union(&yesterdays).map(end_of).fold(latest, Time::min).max(latest.min(now - LATEST_ARRIVAL));

        let silent = clusters.iter().filter(|cluster| !ends.contains_key(*cluster));
        let silent = silent.map(|name| Recording { cluster: name.clone(), series: Vec::new(), snapshot: None });
        for Recording { cluster, series, snapshot } in recordings.into_iter().chain(silent) {
            let covered = until(end_of(&cluster).max(settled));
            if !covered.is_empty() && !self.taken_names.contains(&cluster) {
                self.add(
                    &DayFile { cluster, day },
                    &Stretch::of(covered, series, snapshot.map(|snapshot| (now, snapshot))),
                )?;
            }
        }
        if until(settled).is_empty() || !clusters.is_disjoint(&self.taken_names) {
            return Ok(());
        }
        Ok(self.history_store.note(source, until(settled), &Vec::from_iter(clusters))?)
    }

    fn add(&mut self, file: &DayFile, new: &Stretch) -> Result<()> {
        let (mut written, mut is_other_cluster) = (None, false);
        let set_aside = self.history_store.update(file, |mut stored| {
            let series = |stretch: &Stretch| stretch.clone().into_parts().0;
            let old_series = series(&stored);
            let before = ingest::time_with_data(&old_series, &stored.covered);
            let shared = new.covered.intersect(&before).hull();
            is_other_cluster = shared.is_some_and(|time| ingest::are_other_clusters(&old_series, &series(new), time));
            drop(old_series);
            written = None;
            if is_other_cluster {
                return Ok(None);
            }
            stored.add(new.clone());
            let bytes = encoded(&stored, &file.cluster, self.series_names)?;
            written =
                Some((ingest::time_with_data(&series(&stored), &stored.covered).minus(&before).length(), bytes.len()));
            Ok(Some(bytes))
        })?;
        let name = self.history_store.name_of(&file.path());
        self.restarted.extend(set_aside.is_some().then_some(file.day));
        self.notes.extend(
            set_aside.map(|place| format!("{name} was damaged, and is written anew. The old file is now {place}.")),
        );
        if let Some((fresh, bytes)) = written {
            let added = self.added.entry(file.cluster.clone()).or_default();
            added.0 = added.0 + fresh;
            added.1.insert(file.day, bytes);
        }
        self.gaps.extend(is_other_cluster.then(|| {
            let message = format!(
                "The store has another cluster, with other GPUs, under the name {}. Nothing more was added to it.",
                file.cluster
            );
            Gap::new(GapCode::PartialRead, message, "Give this one a name of its own, in a [[cluster]].")
        }));
        self.taken_names.extend(is_other_cluster.then(|| file.cluster.clone()));
        Ok(())
    }
}

fn hole_gap(holes: &Spans) -> Option<Gap> {
    let message = format!(
        "The source has no data for {:.1} h ({}), of one cluster or of all. That time is a hole in the store.",
        holes.length().hours(),
        listed(holes.iter())
    );
    let remedy =
        "Nothing, if the data is lost. If it arrives late, the next `collect` whose window has that time adds it.";
    (!holes.is_empty()).then(|| Gap::new(GapCode::NoData, message, remedy))
}

fn end_within(recording: &Recording, piece: Span) -> Time {
    let extents = recording.series.iter().filter_map(|folded| folded.shape.extent());
    extents.filter(|span| span.overlaps(piece)).map(|span| span.end).max().unwrap_or(piece.start)
}

/// The file of a day, with the ledger of that day alone for the engines that read it.
fn encoded(day: &Stretch, cluster: &Name, series_names: &SeriesNames) -> Result<Vec<u8>, loader::Error> {
    let (series, snapshot) = day.clone().into_parts();
    let source = Recording { cluster: cluster.clone(), series, snapshot }.into_source(series_names);
    let history =
        ingest::combine(vec![source], series_names, day.covered.hull().unwrap_or_default(), Vec::new()).history;
    let (settings, all) = (Settings::default(), Filter::default());
    let ledger = Ledger::new(&history, &settings, &[Key::HourOfDay]);
    let usage = ledger.entries(&all).map(|entry| Usage {
        node: entry.node_ledger.node,
        pod: entry.pod,
        at: entry.at,
        hours: Bucket::ALL.map(|bucket| entry.totals[bucket].time.hours()),
    });
    day.encode(usage).map_err(|error| loader::Error::Failed(error.to_string()))
}
