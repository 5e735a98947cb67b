//! Collected history.

use ingest::{QueryPlan, Restorer, Source};
use model::{Gap, GapCode, Millis, Span, Spans, Time};
use rayon::prelude::*;
use store::{DayFile, SeriesKey, Stretch};

use crate::error::Result;
use crate::history_store::HistoryStore;
use crate::request::{LoadRequest, Loaded};

/// A store that ends later than this before the present is being kept up.
const FRESH: Millis = Millis::HOUR;
/// A cluster of which nothing was collected for this long is gone, and not missing.
const LONGEST_SILENCE: Millis = Millis(31 * Millis::DAY.0);
/// Their objects are held until they are joined.
const FILES_AT_ONCE: usize = 8;

pub(crate) fn load(history_store: &HistoryStore, request: &LoadRequest) -> Result<Loaded> {
    let files = history_store.day_files()?;
    let end = data_end(history_store, &files)?.unwrap_or(request.now).min(request.now);
    let ends_with_data = request.window.is_rolling() || (request.now - end < FRESH && request.window_at(end).is_ok());
    let window = request.window_at(if ends_with_data { end } else { request.now })?;
    let is_stale = request.window.is_rolling() && request.now - end > Millis::DAY && !history_store.is_synthetic;
    let notes = is_stale.then(|| format!("the store ends at {end}, and so does the window."));

    let (mut sources, mut gaps) = (Vec::new(), Vec::new());
    for files in files.chunk_by(|a, b| a.cluster == b.cluster) {
        let restore =
            |window, read_range, gaps: &mut _| restored(history_store, files, request, window, read_range, gaps);
        let Restored { mut source, covered, damaged } = restore(window, window, &mut gaps)?;
        gaps.extend(not_collected(files, window, &covered.union(&damaged)));
        if !covered.overlaps(window) {
            continue;
        }
        for beyond in
            source.record_sets.first().map(|record_set| QueryPlan::beyond_holes(window, record_set)).unwrap_or_default()
        {
            let state = restore(Span::default(), beyond, &mut gaps)?.source.record_sets;
            source.record_sets.extend(state.into_iter().filter(|record_set| !record_set.is_empty()));
        }
        sources.push(source);
    }
    gaps.sort();
    gaps.dedup();
    let history = ingest::combine(sources, request.series_names, window, gaps).history;
    let failure = history.nodes.is_empty().then(|| {
        let damage =
            history.gaps.iter().filter(|gap| gap.code == GapCode::PartialRead).map(|gap| format!(" {}", gap.message));
        let days = files.iter().map(|file| file.day).reduce(Span::hull);
        let has =
            days.map_or("It is empty".to_owned(), |days| format!("Its data runs from {}", Span::new(days.start, end)));
        format!("the store has no GPU node from {window}. {has}.{}", damage.take(1).collect::<String>())
    });
    Ok(Loaded { history, failure, notes: notes.into_iter().collect(), attempts: Vec::new() })
}

fn data_end(history_store: &HistoryStore, files: &[DayFile]) -> Result<Option<Time>> {
    let (last_day, mut end) = (files.iter().map(|file| file.day).max(), None);
    for file in files.iter().filter(|file| Some(file.day) == last_day) {
        let covered = history_store.read(file, Stretch::covered_by)?.ok().and_then(|spans| spans.hull());
        end = end.max(Some(covered.unwrap_or(file.day).end));
    }
    Ok(end)
}

/// What the files of one cluster have.
struct Restored {
    source: Source,
    covered: Spans,
    /// The days whose files can't be read.
    damaged: Spans,
}

/// The steps of one cluster within `window`, and its state around `read_range`.
fn restored(
    history_store: &HistoryStore,
    files: &[DayFile],
    request: &LoadRequest,
    window: Span,
    read_range: Span,
    gaps: &mut Vec<Gap>,
) -> Result<Restored> {
    let restorer = Restorer::new(files[0].cluster.clone(), request.series_names);
    let scan = |bytes| Stretch::scan(bytes, window, read_range, &|pieces| restorer.add(pieces, SeriesKey::labels));
    let (mut all, mut damaged) = (Stretch::default(), Spans::default());
    let files: Vec<&DayFile> = files.iter().filter(|file| file.day.overlaps(read_range)).collect();
    for files in files.chunks(FILES_AT_ONCE) {
        let days = files.par_iter().with_max_len(1).map(|file| history_store.read(file, scan));
        for (file, day) in files.iter().zip(days.collect::<Result<Vec<_>>>()?) {
            match day {
                Ok(day) => all.add(day),
                Err(cause) => {
                    damaged.push(file.day);
                    let message =
                        format!("{} can't be read: {cause}. That day is a hole.", history_store.name_of(&file.path()));
                    let remedy =
                        "Run `gpuspend collect` for that day while the source still has it, or restore the file.";
                    gaps.push(Gap::new(GapCode::PartialRead, message, remedy));
                }
            }
        }
    }
    let (covered, (_, snapshot)) = (all.covered.clone(), all.into_parts());
    Ok(Restored { source: restorer.into_source(snapshot), covered, damaged })
}

/// The time before a cluster was first collected is not missing from the store, and has a gap of its own.
fn not_collected(files: &[DayFile], window: Span, known: &Spans) -> Option<Gap> {
    let DayFile { cluster, day: first_day } = files.first()?;
    files.last().filter(|last| last.day.end + LONGEST_SILENCE > window.start)?;
    let start =
        known.hull().map(|span| span.start).filter(|start| first_day.contains(*start)).unwrap_or(first_day.start);
    let missing = Spans::from(Span::new(start.max(window.start), window.end)).minus(known);
    let (hull, hours) = (missing.hull()?, missing.length().hours());
    let message = format!(
        "Cluster {cluster}: {hours:.1} h from {hull} were not collected, or had no data. Nodes that came or went then are missing or cut short."
    );
    let remedy = format!(
        "While the source has that time, run `gpuspend collect --from {} --to {}` with the same --store.",
        hull.start, hull.end
    );
    Some(Gap::new(GapCode::NotCollected, message, remedy))
}
