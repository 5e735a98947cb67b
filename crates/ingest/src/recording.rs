//! The way to and from the store: a cluster's folded series, under the labels that they came with.

use std::collections::BTreeSet;

use model::{Labels, Millis, Name, Span, Spans, label_key};
use objects::Snapshot;
use platform::Resource;
use rayon::prelude::*;
use series::{Folded, NAME_LABEL, Shape};

use crate::app_metrics::AppSeries;
use crate::clusters::by_name;
use crate::record_set::ClusterRecords;
use crate::state::is_read_annotation;
use crate::telemetry::SeriesIdentity;
use crate::{Restorer, SeriesNames, Source};

/// An exporter starts some minutes after its node.
const SHORTEST_HOLE: Millis = Millis(3 * Millis::STEP.0);
const SERIES_AT_ONCE: usize = 512;

/// What was read of one cluster, before any of it is put together.
#[derive(Debug)]
pub struct Recording {
    /// The cluster's name.
    pub cluster: Name,
    /// Its series.
    pub series: Vec<Folded>,
    /// Its objects.
    pub snapshot: Option<Snapshot>,
}

impl Recording {
    /// One for each cluster that has series in `source`, whose records must be [`crate::Record::keeping`] their labels.
    pub fn all_of(source: Source) -> Vec<Self> {
        let of_cluster = |(cluster, records): (Name, ClusterRecords)| {
            let ClusterRecords { observed, telemetry, app_metrics, mut snapshot, .. } = records;
            // The others may hold anything.
            snapshot
                .iter_mut()
                .for_each(|snapshot| snapshot.keep_annotations(|key| is_read_annotation(&label_key(key))));
            let folded = |labels: Option<Box<_>>, shape| Some(Folded { labels: *labels?, shape });
            let runs = observed.into_iter().map(|(labels, values)| Folded {
                labels: fit_to_keep(&labels),
                shape: Shape::Runs(values.iter().collect()),
            });
            let cells = telemetry.into_iter().filter_map(|mut telemetry| {
                folded(telemetry.labels.take(), Shape::Cells(telemetry.all_downsampled().next()?.unpacked().cells))
            });
            let steps = app_metrics.into_iter().flat_map(AppSeries::into_folded);
            Self { cluster, series: runs.chain(cells).chain(steps).collect(), snapshot }
        };
        // Objects that match nothing in a short piece may still match in the window that it is read for.
        let (clusters, _) = by_name(vec![source], true, &mut Vec::new());
        clusters.into_iter().filter(|(_, records)| !records.is_blank()).map(of_cluster).collect()
    }

    /// The source that it was made from.
    pub fn into_source(self, series_names: &SeriesNames) -> Source {
        let restorer = Restorer::new(self.cluster, series_names);
        self.series
            .into_par_iter()
            .map(|Folded { labels, shape }| (labels, shape))
            .chunks(SERIES_AT_ONCE)
            .for_each(|pieces| restorer.add(pieces, |labels| Some(labels.clone())));
        restorer.into_source(self.snapshot)
    }
}

/// Without images, and without the annotations that are not read.
fn fit_to_keep(labels: &Labels) -> Labels {
    let is_kept = |key: &str| key.strip_prefix("annotation_").map_or(!key.starts_with("image"), is_read_annotation);
    labels.iter().filter(|(key, _)| is_kept(key)).cloned().collect()
}

/// Whether both have telemetry during `time`, and of no GPU in common. Then they are not of one cluster.
pub fn are_other_clusters(first: &[Folded], second: &[Folded], time: Span) -> bool {
    let [first, second] = [first, second].map(|series| {
        let then = series.iter().filter(|folded| folded.shape.extent().is_some_and(|span| span.overlaps(time)));
        then.filter_map(|folded| Some(SeriesIdentity::of(&folded.labels)?.0.gpu)).collect::<BTreeSet<_>>()
    });
    !first.is_empty() && !second.is_empty() && first.is_disjoint(&second)
}

/// The time within `covered` that one cluster's `series` have. The rest may yet arrive.
pub fn time_with_data(series: &[Folded], covered: &Spans) -> Spans {
    let (mut state, mut with_gpus, mut measured) = (Vec::new(), Vec::new(), Vec::new());
    for Folded { labels, shape } in series {
        match shape {
            Shape::Runs(runs) if labels.get(NAME_LABEL).is_some_and(|name| lists_machines_or_pods(name)) => {
                let resource = labels.get("resource").and_then(|name| Resource::named(name));
                state.extend(runs.iter().map(|(span, _)| *span));
                let held = runs.iter().filter(|(_, amount)| *amount > 0.0 && resource.is_some_and(Resource::is_device));
                with_gpus.extend(
                    held.map(|(span, _)| *span).filter(|_| labels.first_of(&["node", "exported_node"]).is_some()),
                );
            }
            Shape::Cells(cells) => measured.extend(cells.steps.stretches()),
            Shape::Runs(_) | Shape::Steps(_) => {}
        }
    }
    let [state, with_gpus, measured] = [state, with_gpus, measured].map(Spans::from_iter);
    let missing = match (state.is_empty(), measured.is_empty()) {
        (true, _) => covered.minus(&measured),
        (false, true) => covered.minus(&state),
        (false, false) => covered.minus(&state).union(&covered.intersect(&with_gpus).minus(&measured)),
    };
    covered.minus(&missing.lasting(SHORTEST_HOLE).iter().map(Span::whole_steps).collect())
}

fn lists_machines_or_pods(metric: &str) -> bool {
    metric.starts_with("kube_node_") || metric.starts_with("kube_pod_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_and_unread_annotations_are_not_kept() {
        let labels = |keys: &[&str]| keys.iter().map(|key| (Name::from(*key), Name::from("x"))).collect::<Labels>();
        let kept = ["pod", "annotation_gpuspend_io_intended"];
        assert_eq!(fit_to_keep(&labels(&[&kept[..], &["image_id", "annotation_password"]].concat())), labels(&kept));
    }
}
