//! Fills the store, day by day, with what it lacks. Each day is whole once it is written, so a run can end anywhere.

use std::collections::BTreeMap;

use anyhow::Result;
use ingest::{Recording, Vocabulary};
use ledger::{Bucket, Filter, Key, Ledger};
use model::{Gap, GapCode, Millis, Name, Span, Spans, Time};
use settings::Settings;
use store::{DayFile, Stretch, Usage};

use crate::archive::Archive;
use crate::load::Recorded;

/// One round of collecting.
pub struct Round<'a> {
    archive: &'a Archive,
    vocabulary: &'a Vocabulary,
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
}

impl<'a> Round<'a> {
    /// A round that has added nothing yet.
    pub fn new(archive: &'a Archive, vocabulary: &'a Vocabulary) -> Self {
        let (added, skipped, empty, gaps, notes) = Default::default();
        Self { archive, vocabulary, added, skipped, empty, gaps, notes }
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
        for day in store::days_of(window) {
            let (wanted, stored) =
                (Spans::from(day.intersect(window)), self.archive.collected(source, day)?.minus(&last_step));
            self.skipped = self.skipped + wanted.intersect(&stored).length();
            for piece in wanted.minus(&stored) {
                let Recorded { recordings, listed_at, gaps, notes, is_failed, is_down } = read(piece);
                self.gaps.extend(gaps);
                self.notes.extend(notes);
                if is_down {
                    return Ok(());
                } else if !is_failed {
                    self.keep(source, piece, recordings, listed_at)?;
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, source: u64, piece: Span, recordings: Vec<Recording>, listed_at: Time) -> Result<()> {
        // The end of a piece may be missing only because a remote write is behind, so it is asked for again.
        let extents = recordings.iter().flat_map(|own| &own.series).filter_map(|own| own.shape.extent());
        let last = extents.filter(|own| own.overlaps(piece)).map(|own| own.end).max().unwrap_or(piece.start);
        let covered = Span::new(piece.start, last).whole_steps().intersect(piece);
        self.empty = self.empty + piece.length() - covered.length();
        if covered.is_empty() {
            return Ok(());
        }
        let (clusters, mut is_whole): (Vec<Name>, _) =
            (recordings.iter().map(|own| own.cluster.clone()).collect(), true);
        for Recording { cluster, series, snapshot } in recordings {
            let file = DayFile { cluster, day: store::day_of(piece.start) };
            is_whole &= self.add(&file, &Stretch::of(covered, series, snapshot.map(|own| (listed_at, own))))?;
        }
        if is_whole { self.archive.note(source, covered, &clusters) } else { Ok(()) }
    }

    /// Returns whether the file is that cluster's.
    fn add(&mut self, file: &DayFile, new: &Stretch) -> Result<bool> {
        let (mut written, mut is_strangers) = (None, false);
        let set_aside = self.archive.update(file, |mut stored| {
            let series = |own: &Stretch| own.clone().into_parts().0;
            let (shared, fresh) = (new.covered.intersect(&stored.covered).hull(), new.covered.minus(&stored.covered));
            is_strangers = shared.is_some_and(|time| ingest::are_strangers(&series(&stored), &series(new), time));
            written = None;
            if is_strangers {
                return Ok(None);
            }
            stored.add(new.clone());
            let bytes = encoded(&stored, &file.cluster, self.vocabulary)?;
            written = Some((fresh.length(), bytes.len()));
            Ok(Some(bytes))
        })?;
        let name = self.archive.name_of(&file.path());
        self.notes.extend(
            set_aside.map(|place| format!("{name} was damaged, and is written anew. The old file is now {place}.")),
        );
        if let Some((fresh, bytes)) = written {
            let own = self.added.entry(file.cluster.clone()).or_default();
            own.0 = own.0 + fresh;
            own.1.insert(file.day, bytes);
        }
        self.gaps.extend(is_strangers.then(|| {
            let message = format!(
                "The store has another cluster, with other GPUs, under the name {}. Nothing was added to it.",
                file.cluster
            );
            Gap::new(GapCode::PartialRead, message, "Give this one a name of its own, in a [[cluster]].")
        }));
        Ok(!is_strangers)
    }
}

/// The file of a day, with the books of that day alone for the engines that read it.
fn encoded(day: &Stretch, cluster: &Name, vocabulary: &Vocabulary) -> Result<Vec<u8>> {
    let (series, snapshot) = day.clone().into_parts();
    let source = Recording { cluster: cluster.clone(), series, snapshot }.into_source(vocabulary);
    let history = ingest::combine(vec![source], day.covered.hull().unwrap_or_default(), Vec::new()).history;
    let (settings, all) = (Settings::default(), Filter::default());
    let ledger = Ledger::new(&history, &settings, &[Key::HourOfDay]);
    let usage = ledger.entries(&all).map(|entry| Usage {
        node: entry.account.node,
        pod: entry.pod,
        at: entry.at,
        hours: Bucket::ALL.map(|bucket| entry.totals[bucket].time.hours()),
    });
    Ok(day.encode(usage)?)
}
