//! Saved scrapes, dumps and lists of objects.

use std::collections::BTreeSet;
use std::path::PathBuf;

use files::Timing;
use ingest::Record;
use model::{Gap, GapCode, Millis, Span, WindowRequest, counted};
use objects::Snapshot;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::request::{LoadRequest, Loaded, collected, one_instant};

pub(crate) fn load(paths: &[PathBuf], cluster_label: Option<&str>, request: &LoadRequest) -> Result<Loaded> {
    let mut dump =
        files::read_files(paths, &|metric| Record::is_wanted(metric, request.series_names)).map_err(Error::failed)?;
    let partial = |warning| {
        Gap::new(
            GapCode::PartialRead,
            format!("A saved reply warns that it may be partial: {warning}"),
            "Save the reply again.",
        )
    };
    let (mut gaps, mut notes): (Vec<Gap>, _) = (dump.warnings.iter().map(partial).collect(), Vec::new());
    let window = match dump.timing {
        Timing::History(extent) if request.window.is_default() => {
            WindowRequest::within_limit(extent).map_err(Error::failed)?
        }
        Timing::History(extent) => request.window_at(extent.end)?,
        Timing::Instant(time) => {
            let is_ignored = !request.window.is_default();
            notes.extend(is_ignored.then(|| "the files hold one instant, so the window is ignored.".to_owned()));
            gaps.push(one_instant("", "For a history, read a metrics backend, or dump a range with its timestamps."));
            Span::starting(time, Millis::HOUR)
        }
    };
    if let Some(snapshot) = &mut dump.snapshot {
        snapshot.has_all_pods = !snapshot.pods.is_empty();
        gaps.extend(one_namespace(snapshot).filter(|_| matches!(dump.timing, Timing::Instant(_))));
        gaps.extend(without_slices(snapshot));
    }
    let objects = dump
        .snapshot
        .as_ref()
        .map(|snapshot| (counted(snapshot.nodes.len(), "node"), counted(snapshot.pods.len(), "pod")));
    let record_set = collected(|| dump.series.par_iter(), window, cluster_label, request.series_names);
    let source =
        ingest::Source { is_partial: !dump.warnings.is_empty(), ..ingest::Source::of(record_set, dump.snapshot) };
    let history = ingest::combine(vec![source], request.series_names, window, gaps).history;
    let failure = (history.nodes.is_empty() && history.stray_servers.is_empty()).then(|| match (dump.timing, objects) {
        (Timing::History(extent), _) if extent != window => {
            format!("the files have neither a GPU node nor GPU telemetry from {window}. Their data runs from {extent}")
        }
        (_, Some((nodes, pods))) => format!(
            "the files have {nodes} and {pods}, but neither a GPU node nor GPU telemetry. Give the output of \
             `kubectl get nodes,pods -A -o json` on the GPU cluster, and under DRA of resourceslices and \
             resourceclaims too"
        ),
        (_, None) => format!(
            "the files have {}, but neither a GPU node nor GPU telemetry. Add a scrape of dcgm-exporter (port 9400, path /metrics). \
             A query reply must have whole series, with their metric names",
            counted(dump.samples as usize, "sample")
        ),
    });
    Ok(Loaded { history, failure, notes, attempts: Vec::new() })
}

fn without_slices(snapshot: &Snapshot) -> Option<Gap> {
    let claimants = snapshot.pods.iter().filter(|pod| !pod.spec.resource_claims.is_empty() && !pod.is_finished());
    let claimants = counted(Some(claimants.count()).filter(|count| *count > 0 && snapshot.slices.is_empty())?, "pod");
    let message = format!(
        "The files have {claimants} with DRA claims, and no ResourceSlice. GPUs that only DRA offers may be missing \
         from the total."
    );
    Some(Gap::new(GapCode::UnreadObjects, message, "Add `kubectl get resourceslices,resourceclaims -A -o json`."))
}

/// A list does not say whether it was made with `-A`, but every real cluster has pods in several namespaces.
fn one_namespace(snapshot: &Snapshot) -> Option<Gap> {
    let namespaces: BTreeSet<_> = snapshot.pods.iter().map(|pod| &pod.metadata.namespace).collect();
    let only = namespaces.first().filter(|_| namespaces.len() == 1)?;
    let message =
        format!("The files have pods of the namespace {only} alone. Any GPUs that others hold count as free.");
    Some(Gap::new(GapCode::UnreadObjects, message, "Save the pods with `kubectl get pods -A`."))
}
