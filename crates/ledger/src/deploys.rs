//! How long a new version of a server takes to serve.

use std::collections::BTreeMap;
use std::ptr;

use jiff::Timestamp;
use model::{Millis, Name, Pod, Time};

use crate::{Filter, Ledger, NodeLedger};

/// `gpuspend.io/approved-at`, as metrics spell it.
const APPROVAL: &str = "gpuspend_io_approved_at";
/// An annotation that is older was left on the object by an earlier rollout.
const OLDEST_APPROVAL: Millis = Millis(14 * Millis::DAY.0);

/// The pods of one version, each with when it first served.
type Version<'a> = Vec<(&'a Pod, Option<Time>)>;

impl Ledger<'_> {
    /// The median time from approval, else rollout, to serving, of the rollouts in the window that pass `filter`.
    pub fn time_to_deploy(&self, filter: &Filter) -> Option<Millis> {
        let mut workloads: BTreeMap<_, BTreeMap<Option<&Name>, Version>> = BTreeMap::new();
        let mut pods: Vec<_> = self.entries(filter).filter_map(|entry| Some((entry.node_ledger, entry.pod?))).collect();
        pods.retain(|(_, pod)| pod.is_replica() && !pod.is_training() && !pod.workload.is_node_agent());
        pods.sort_by_key(|(_, pod)| ptr::from_ref(*pod));
        pods.dedup_by_key(|(_, pod)| ptr::from_ref(*pod));
        for (node_ledger, pod) in pods {
            let versions = workloads.entry((&node_ledger.node.cluster.name, &pod.workload)).or_default();
            versions.entry(pod.parent.as_ref()).or_default().push((pod, first_served(node_ledger, pod)));
        }
        let mut times: Vec<Millis> =
            workloads.into_values().flat_map(|by_version| rollouts(by_version.into_values())).collect();
        times.sort_unstable();
        let (low, high) = (times.get(times.len().checked_sub(1)? / 2)?, times.get(times.len() / 2)?);
        Some(Millis((low.0 + high.0) / 2))
    }
}

/// A version with a pod from before the window was only scaled.
fn rollouts<'a>(versions: impl Iterator<Item = Version<'a>>) -> Vec<Millis> {
    let began = |version: Version<'a>| Some((version.iter().map(|(pod, _)| pod.created).min()??, version));
    let mut rollouts: Vec<(Time, Version)> = versions.filter_map(began).collect();
    rollouts.sort_by_key(|(began, _)| *began);
    let mut last_served = None;
    let time = |(began, version): (Time, Version)| {
        let served = version.iter().filter_map(|(_, served)| *served).min()?;
        let earliest = last_served.replace(served).unwrap_or(began - OLDEST_APPROVAL);
        let approved = version.iter().find_map(|(pod, _)| pod.annotation(APPROVAL)?.trim().parse::<Timestamp>().ok());
        Some(served - approved.map(Time::from).filter(|time| (earliest..=served).contains(time)).unwrap_or(began))
    };
    rollouts.into_iter().filter_map(time).collect()
}

/// When it was ready; else when its server first reported; else when its GPU first worked.
fn first_served(node_ledger: &NodeLedger, pod: &Pod) -> Option<Time> {
    let reported =
        || pod.app_metrics.served.iter().filter_map(|served| served.seen().hull()).map(|seen| seen.start).min();
    let worked = || {
        node_ledger.node.pods.iter().zip(&node_ledger.activity).find(|(other, _)| ptr::eq(*other, pod))?.1.first_worked
    };
    pod.created.and(pod.ready.or_else(reported).or_else(worked))
}
