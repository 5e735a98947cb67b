//! The names under which a cluster's series were read.

use std::collections::BTreeMap;

use model::{LoadMetric, Millis, Ownership, PodLabels, Provenance};
use platform::{Signal, Unit};

use crate::record_set::ClusterRecords;
use crate::state::{Fact, Kind, State};
use crate::telemetry::{Packed, Telemetry, surest, surest_holder_labels};

/// `records` must not have been filled from objects yet, since a query can't see those.
pub(super) fn of(records: &ClusterRecords) -> Provenance {
    let servers = records.app_metrics.iter().filter(|app_series| app_series.server.is_some());
    let gpu_load = [Signal::Utilization, Signal::Engine].map(|signal| load_metrics(&records.telemetry, signal));
    let mut namespaces = records.snapshot.iter().flat_map(|snapshot| &snapshot.namespaces);
    Provenance {
        kube_system_uid: namespaces
            .rfind(|namespace| &*namespace.name == "kube-system")
            .and_then(|found| found.uid.clone()),
        gpu_load: gpu_load.into_iter().find(|metrics| !metrics.is_empty()).unwrap_or_default(),
        server_labels: surest(servers.filter_map(|app_series| app_series.pod_labels)),
        ownership: ownership(&records.state, records.has_scraped_pod),
        ..records.provenance.clone()
    }
}

/// An exporter may have been replaced within the window, so only the metrics of its last day count.
fn load_metrics(telemetry: &[Telemetry], signal: Signal) -> Vec<LoadMetric> {
    let mut by_name: BTreeMap<&'static str, Vec<(&Telemetry, Packed)>> = BTreeMap::new();
    for series in telemetry.iter().filter(|series| series.first_pod.is_some()) {
        for downsampled in series.measuring().filter(|downsampled| downsampled.field.signal == signal) {
            by_name.entry(downsampled.field.name).or_default().push((series, downsampled));
        }
    }
    let end_of = |(_, downsampled): &(&Telemetry, Packed)| downsampled.stretches().map(|span| span.end).max();
    let last = by_name.values().flatten().filter_map(end_of).max();
    let metric = |(name, mut all_downsampled): (&'static str, Vec<(&Telemetry, Packed)>)| {
        all_downsampled.retain(|downsampled| end_of(downsampled).map(|end| end + Millis::DAY) >= last);
        let labels = surest_holder_labels(all_downsampled.iter().map(|(series, _)| &*series.identity))?;
        let is_percent = all_downsampled.iter().any(|(_, downsampled)| downsampled.scale_hints.is_percent);
        let looks_like_ratio = |(_, downsampled): &(_, Packed)| {
            downsampled.scale_hints.has_fractions || downsampled.field.unit == Unit::Ratio
        };
        Some(LoadMetric { name, labels, is_ratio: !is_percent && all_downsampled.iter().any(looks_like_ratio) })
    };
    by_name.into_iter().filter_map(metric).collect()
}

fn ownership(state: &State, has_scraped_pod: bool) -> Option<Ownership> {
    let has = |kind, is_wanted: fn(&Fact) -> bool| {
        state.of_kind(kind).any(|(_, object)| object.facts().any(|(fact, _)| is_wanted(fact)))
    };
    let names_owner = |fact: &Fact| matches!(fact, Fact::Owner(Some(_)));
    let has_creators = has(Kind::Pod, |fact| matches!(fact, Fact::Placement { creator: Some(_), .. }));
    // Where `kube_pod_info` names the creators, `kube_pod_owner` is read for few pods, or for none.
    (has_creators || has(Kind::Pod, names_owner)).then(|| Ownership {
        labels: match has_scraped_pod {
            true => PodLabels { pod: "exported_pod", namespace: "exported_namespace" },
            false => PodLabels { pod: "pod", namespace: "namespace" },
        },
        has_pod_owner: !has_creators,
        has_replica_set_owner: has(Kind::Owner("ReplicaSet"), names_owner),
    })
}
