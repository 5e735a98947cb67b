//! The nodes, pods and loads that the demo is made of.

use std::collections::BTreeMap;

use model::InstanceType;

use super::objects::SERVING;
use crate::load::seed_of;
use crate::{Load, Node, Pod, Shape, Training};

pub(super) fn machine(cluster: &str, pool: &str, instance_type: &str, index: usize) -> Node {
    let name = format!("{pool}-{}", suffix(&format!("{pool}{index}")));
    let (provider_id, labels) = match cluster {
        SERVING => (
            format!("aws:///us-east-1a/i-{:016x}", seed_of(&name)),
            pairs([("karpenter.sh/capacity-type", "on-demand")]),
        ),
        _ => (
            format!("gce://example/us-central1-a/{name}"),
            pairs([
                ("karpenter.sh/nodepool", ""),
                ("cloud.google.com/gke-nodepool", pool),
                ("beta.kubernetes.io/os", "linux"),
            ]),
        ),
    };
    let (cluster, pool) = (cluster.to_owned(), pool.to_owned());
    let node = Node {
        name,
        cluster,
        pool,
        instance_type: instance_type.to_owned(),
        provider_id,
        labels,
        celsius: Some(Load::Flat(63.0)),
        ..Node::default()
    };
    let Some(shape) = InstanceType::named(instance_type) else { return node };
    Node {
        gpus: shape.gpu_count() as usize,
        model: format!("NVIDIA {}", shape.gpu.name),
        gpu_mib: shape.gpu.memory.map_or(node.gpu_mib, |memory| memory.0.into()),
        watts: Some(watts(&shape.gpu.name)),
        cpus: Some(shape.capacity.cpus),
        memory_gib: Some(shape.capacity.memory_gib),
        ..node
    }
}

/// Roughly what a GPU draws at rest, and what a full load adds.
fn watts(model: &str) -> (f64, f64) {
    let known = [("H100", (70.0, 600.0)), ("A100", (55.0, 320.0)), ("A10", (25.0, 200.0))];
    known.into_iter().find(|(name, _)| model.contains(name)).map_or((12.0, 58.0), |(_, watts)| watts)
}

/// A pod of the workload `TEAM/NAME`.
pub(super) fn replica(workload: &str, node: &Node, gpus: std::ops::Range<usize>, util: Load) -> Pod {
    let (team, name) = workload.split_once('/').unwrap_or_default();
    let size = gpus.len() as f64;
    Pod {
        name: format!("{workload}-7c9f8b6d5b-{}", suffix(&format!("{}{gpus:?}", node.name))),
        cluster: node.cluster.clone(),
        node: node.name.clone(),
        gpus: gpus.collect(),
        util,
        workload: Some(name.to_owned()),
        cpus: 3.0 * size,
        memory_gib: 12.0 * size,
        labels: pairs([("team", team)]),
        ..Pod::default()
    }
}

/// A pod of the job `TEAM/NAME` that takes a whole node and succeeds.
pub(super) fn job(workload: &str, index: usize, node: &Node, hours: (f64, f64), util: Load) -> Pod {
    let (name, ends) = (format!("{workload}-{index}"), Some("Succeeded".to_owned()));
    Pod {
        name,
        kind: "Job".to_owned(),
        hours: Some(hours),
        ends,
        gpu_gib: 34.0,
        trains: Some(Training::default()),
        downloads: Some(Load::Flat(8.0)),
        ..replica(workload, node, 0..node.gpus, util)
    }
}

pub(super) fn mesh_proxy() -> BTreeMap<String, BTreeMap<String, f64>> {
    BTreeMap::from([("istio-proxy".to_owned(), BTreeMap::from([("cpu".to_owned(), 0.5)]))])
}

pub(super) fn steady(load: f64) -> Load {
    Load::Shaped(Shape { from: vec![(0.0, load)], noise: 6.0, ..Shape::default() })
}

/// Traffic that peaks in the American afternoon, and is lighter at the weekend.
pub(super) fn daily(trough: f64, peak: f64) -> Load {
    let level =
        |hour: f64| trough + (peak - trough) * (1.0 + ((hour - 18.0) / 24.0 * std::f64::consts::TAU).cos()) / 2.0;
    let from = (0..24).map(|hour| (f64::from(hour), level(f64::from(hour)).round())).collect();
    Load::Shaped(Shape { from, every: Some(24.0), weekend: Some(0.85), noise: 5.0 })
}

/// Five letters such as Kubernetes adds to a name.
fn suffix(seed: &str) -> String {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    seed_of(seed).to_le_bytes()[..5]
        .iter()
        .map(|byte| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]))
        .collect()
}

pub(super) fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}
