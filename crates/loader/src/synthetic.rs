//! Synthetic fleets, through the same ingest as real ones.

use std::collections::BTreeSet;

use ingest::{RecordSet, Recording, SeriesNames, SeriesParser};
use model::{History, Span};
use objects::{ApiKind, Object, Snapshot};
use rayon::prelude::*;
use settings::Settings;
use synth::{DEMO_SPAN, Draft, Fleet};

use crate::clusters::Recorded;
use crate::error::{Error, Result};
use crate::request::{LoadRequest, Loaded, collected, series_names};

pub(crate) fn demo(request: &LoadRequest) -> Result<Loaded> {
    let asked = request.window_at(DEMO_SPAN.end)?;
    let (fleet, window) = (synth::demo_since(asked.start), asked.intersect(DEMO_SPAN));
    let history = synthetic_as(&fleet, window, &demo_series_names(request.series_names), true);
    let failure = history
        .nodes
        .is_empty()
        .then(|| Error::usage(format!("the demo has data only from {DEMO_SPAN}. Choose a time in those weeks")));
    let note = (asked != history.window).then(|| "the demo has ten weeks, so the window is cut to those.".to_owned());
    failure.map_or(Ok(Loaded { history, failure: None, notes: note.into_iter().collect(), attempts: Vec::new() }), Err)
}

/// The demo's metrics have the usual names, whatever the user's are called.
pub fn demo_series_names(users: &SeriesNames) -> SeriesNames {
    SeriesNames { latency: users.latency, ..series_names(&Settings::default()) }
}

/// The history of a fleet.
pub fn synthetic(fleet: &Fleet, window: Span) -> History {
    synthetic_as(fleet, window, &series_names(&Settings::default()), false)
}

/// The same, as if the API of each of its clusters were read too.
pub fn synthetic_with_objects(fleet: &Fleet, window: Span) -> History {
    synthetic_as(fleet, window, &series_names(&Settings::default()), true)
}

/// The same, with its objects or without, under any `series_names`.
pub fn synthetic_as(fleet: &Fleet, window: Span, series_names: &SeriesNames, with_objects: bool) -> History {
    let drafts = fleet.drafts();
    let record_set = collected(|| drafts.par_iter().map(Draft::sampled), window, None, series_names);
    ingest::combine(vec![source(fleet, record_set, with_objects)], series_names, window, Vec::new()).history
}

/// What `collect` would read of it for `piece`, once its window is over.
pub fn synthetic_piece(fleet: &Fleet, piece: Span, series_names: &SeriesNames, with_objects: bool) -> Recorded {
    let series_parser = SeriesParser::new(series_names, None);
    let record = |series: series::Series| Some(series_parser.fold(&series, piece)?.keeping(&series.labels));
    let mut record_set = RecordSet::default();
    record_set.extend(fleet.drafts().par_iter().map(Draft::sampled).filter_map(record).collect::<Vec<_>>());
    let recordings = Recording::all_of(source(fleet, record_set, with_objects));
    Recorded {
        recordings,
        listed_at: ingest::read_range(fleet.window()).end + model::Millis::HOUR,
        ..Recorded::default()
    }
}

fn source(fleet: &Fleet, record_set: RecordSet, with_objects: bool) -> ingest::Source {
    let member = |cluster: &String| {
        let mut snapshot = Snapshot { has_all_pods: true, ..Snapshot::default() };
        for json in fleet.objects(cluster) {
            let text = |key| json[key].as_str().unwrap_or_default();
            let kind = ApiKind::of(text("apiVersion"), text("kind"));
            Object::of(&kind, json).into_iter().for_each(|object| snapshot.add(object));
        }
        let name = (!cluster.is_empty()).then(|| cluster.as_str().into());
        ingest::Member { name, context: None, snapshot: Some(snapshot) }
    };
    let clusters: BTreeSet<&String> = fleet.nodes.iter().map(|node| &node.cluster).collect();
    let mut source = ingest::Source::of(record_set, None);
    if with_objects {
        source.members = clusters.into_iter().map(member).collect();
    }
    source
}
