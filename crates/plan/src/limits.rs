//! How many nodes a new pool must allow. The replay's peak is too few: an autoscaler may go higher than it did, a
//! rollout adds pods, and a node is replaced by starting another first.

use std::collections::BTreeMap;

use crate::host::{Host, Placed};
use crate::kind::{Division, NodeKind};
use crate::placement::{Gpus, WHOLE_GPU};
use crate::pool_group::PoolGroup;
use crate::workload::most_at_once;

/// `hosts` are the pool's nodes in a replay.
pub(crate) fn most_nodes(pool_group: &PoolGroup, hosts: &[&Host]) -> u32 {
    let assignments = hosts.iter().flat_map(|host| host.pods.iter().map(|pod| (pod.workload, (pod, &*host.kind))));
    let servers: BTreeMap<_, _> = assignments.filter(|(_, (placed, _))| !placed.pod.is_batch).collect();
    let autoscalers = || pool_group.cluster().controls.iter().flat_map(|controls| &controls.autoscalers);
    let nodes_at_most = |(workload, (placed, kind)): (usize, (&Placed, &NodeKind))| {
        let recorded = most_at_once(pool_group.workloads[workload].gpu_runs().map(|run| run.span));
        let allowed =
            autoscalers().filter(|scaler| scaler.target == placed.pod.workload).map(|scaler| scaler.replicas.1);
        f64::from(with_surge(allowed.fold(recorded, u32::max))) / f64::from(pods_per_node(placed, kind))
    };
    let for_servers = servers.into_iter().map(nodes_at_most).sum::<f64>().ceil() as u32;
    let has_jobs = |host: &&&Host| host.pods.iter().any(|placed| placed.pod.is_batch);
    let for_jobs = most_at_once(hosts.iter().filter(has_jobs).flat_map(|host| host.paid.iter()));
    let peak = most_at_once(hosts.iter().flat_map(|host| host.paid.iter()));
    with_surge(peak).max(for_servers.saturating_add(for_jobs)).saturating_add(1)
}

/// By default a rollout adds a quarter, rounded up.
fn with_surge(count: u32) -> u32 {
    count.saturating_add(count.div_ceil(4))
}

fn pods_per_node(placed: &Placed, kind: &NodeKind) -> u32 {
    let gpu_count = kind.machine.gpu_count;
    let by_gpus = match (placed.gpus, &kind.division) {
        (Gpus::Whole(each), _) => gpu_count / each.max(1),
        (Gpus::Part(part), _) => gpu_count * (WHOLE_GPU / part.max(1)),
        (Gpus::Instance(profile), Division::Mig(layout)) => {
            gpu_count * layout.iter().filter(|slot| **slot == profile).count() as u32
        }
        _ => u32::MAX,
    };
    by_gpus.min((1.0 / placed.pod.needs().share_of(kind.room)) as u32).max(1)
}
