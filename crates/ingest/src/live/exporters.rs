//! Finds the GPU exporters that run in a cluster, for when no backend has their series.

use model::Name;
use objects::{Pod, Snapshot};
use platform::VENDORS;

/// AKS runs its own outside of any pod, on the nodes that have this label.
const AKS_EXPORTER: (&str, u16) = ("kubernetes.azure.com/dcgm-exporter", 19400);

/// An exporter that can be scraped.
#[derive(Clone, Debug)]
pub struct Exporter {
    /// The node whose GPUs it measures.
    pub node: Name,
    /// The namespace and name of its pod, unless it runs on the node itself.
    pub pod: Option<(Name, Name)>,
    /// Its port.
    pub port: u16,
}

impl Exporter {
    /// The exporters of `snapshot`.
    pub fn all(snapshot: &Snapshot) -> Vec<Self> {
        let mut all: Vec<Self> = snapshot.pods.iter().filter_map(Self::of).collect();
        let managed = snapshot.nodes.iter().map(|node| &node.metadata).filter(|node| {
            node.labels.get(AKS_EXPORTER.0).is_some_and(|value| &**value == "enabled")
                && all.iter().all(|exporter| exporter.node != node.name)
        });
        let managed: Vec<Self> =
            managed.map(|node| Self { node: node.name.clone(), pod: None, port: AKS_EXPORTER.1 }).collect();
        all.extend(managed);
        all
    }

    pub(super) fn of(pod: &Pod) -> Option<Self> {
        let metadata = &pod.metadata;
        let mut names = ["app", "app.kubernetes.io/name"].into_iter().filter_map(|key| metadata.labels.get(key));
        let (_, usual) = names.find_map(|name| {
            VENDORS.iter().flat_map(|vendor| vendor.exporters).copied().find(|(end, _)| name.ends_with(end))
        })?;
        let named = pod.ports().find(|port| port.name.contains("metrics")).map(|port| port.container_port);
        Some(Self {
            node: pod.spec.node_name.clone().filter(|_| &*pod.status.phase == "Running")?,
            pod: Some((metadata.namespace.clone(), metadata.name.clone())),
            port: named.unwrap_or(usual),
        })
    }
}
