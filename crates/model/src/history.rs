use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::resources::Resources;
use crate::{
    Constraints, Controls, Definition, DeviceKind, Gap, GapCode, GpuTime, Health, Labels, Machine, MigProfile, Name,
    Pod, Provenance, Served, Span, Spans, Stepped, Track, Usage, Workload,
};

/// Everything that is known of a fleet's GPU nodes in one window.
#[derive(Clone, Debug, PartialEq)]
pub struct History {
    /// The time that was asked about. Nothing in the history lies outside it.
    pub window: Span,
    /// The nodes, by cluster, name and start. A name that was used again is another node.
    pub nodes: Vec<Node>,
    /// The model servers that match no pod with a GPU.
    pub stray_servers: Vec<Served>,
    /// What could not be seen.
    pub gaps: Vec<Gap>,
}

impl History {
    /// The last moment that any cluster has data for.
    pub fn data_end(&self) -> crate::Time {
        self.nodes.iter().map(|node| self.window_of(&node.cluster).end).max().unwrap_or(self.window.end)
    }

    /// The time from the first data of any cluster to the last.
    pub fn seen(&self) -> Span {
        self.nodes.iter().map(|node| self.window_of(&node.cluster)).reduce(Span::hull).unwrap_or(self.window)
    }

    /// Whether every source was read to its end.
    pub fn is_complete(&self) -> bool {
        !self.has_gap(GapCode::PartialRead) && !self.has_gap(GapCode::MergedClusters)
    }

    /// Whether one instant stands for the whole window.
    pub fn is_one_instant(&self) -> bool {
        self.has_gap(GapCode::OneInstant)
    }

    /// The part of the window for which `cluster` has data, or nodes that are known to have lived through a hole.
    pub fn window_of(&self, cluster: &Cluster) -> Span {
        let observed = cluster.extent.map(|extent| extent.intersect(self.window));
        observed.filter(|observed| !observed.is_empty()).unwrap_or(self.window)
    }

    /// Whether `span` goes on until the data of `cluster` ends, give or take a scrape and a step.
    pub fn lasts_to_the_end(&self, cluster: &Cluster, span: Span) -> bool {
        span.end + crate::Millis::STEP * 2 >= self.window_of(cluster).end
    }

    /// Each cluster that has a node, with the time for which its nodes and their pods are known.
    pub fn coverage(&self) -> BTreeMap<&Name, &Spans> {
        let clusters = self.nodes.iter().map(|node| &*node.cluster);
        clusters
            .map(|cluster| {
                (
                    &cluster.name,
                    if cluster.requests_known.is_empty() { &cluster.observed } else { &cluster.requests_known },
                )
            })
            .collect()
    }

    /// Whether it has a gap of this kind.
    pub fn has_gap(&self, code: GapCode) -> bool {
        self.gaps.iter().any(|gap| gap.code == code)
    }
}

/// What a cluster's nodes have in common.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    /// Its name.
    pub name: Name,
    /// When there is any data for it. At other times its size is unknown, not zero.
    pub observed: Spans,
    /// From its first data or node to its last.
    pub extent: Option<Span>,
    /// When its pods' requests are known.
    pub requests_known: Spans,
    /// Whether its pods' owners are known.
    pub knows_owners: bool,
    /// The labels of pods, owners and namespaces that its metrics have. Others are known only from the API.
    pub exported_labels: BTreeSet<Name>,
    /// Whether its nodes' taints would show. A metric that is not kept looks the same as nodes without any.
    pub knows_taints: bool,
    /// Whether its telemetry names the pods that hold the GPUs.
    pub names_holders: bool,
    /// Whether a read of its nodes, pods or telemetry failed, so that what is missing may look like waste.
    pub is_partial: bool,
    /// What its API says, if that was read.
    pub controls: Option<Controls>,
    /// What limits the changes to it.
    pub constraints: Constraints,
    /// Where and how it was read.
    pub provenance: Provenance,
    /// The pods and the queued jobs that waited long for GPUs.
    pub waiting: Vec<Waiting>,
    /// Its queues.
    pub queueing: crate::Queueing,
    /// The most bytes on each persistent volume, by the namespace and name of its claim.
    pub volumes: BTreeMap<(Name, Name), Track>,
}

impl Cluster {
    /// The object of `workload`, if that was read.
    pub fn definition(&self, workload: &Workload) -> Option<&Definition> {
        self.controls.as_ref()?.definitions.get(workload)
    }

    /// Whether `pod` keeps data on its node, in a local volume or a `hostPath`.
    pub fn has_local_data(&self, pod: &Pod) -> bool {
        let is_local =
            |claim: &Name| self.constraints.local_claims.contains(&(pod.workload.namespace.clone(), claim.clone()));
        pod.app_metrics.has_host_path || pod.app_metrics.volumes.iter().any(is_local)
    }
}

/// Some like pods that no node took, or that a queue held back.
#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    /// When they waited.
    pub span: Span,
    /// How many they were.
    pub pods: u32,
    /// The GPUs that each asked for. A queue's count of jobs does not show that.
    pub gpu_count: Option<u32>,
    /// The CPUs and memory that each asked for.
    pub requests: Resources,
    /// Whether they waited for quota, so that a node with room for them did not end their wait.
    pub is_queued: bool,
    /// The queue that held them back, if that is known.
    pub queue: Option<Name>,
}

/// One machine with GPUs, for as long as it was in the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The cluster that it is in.
    pub cluster: Arc<Cluster>,
    /// Its name.
    pub name: Name,
    /// What its cloud calls it.
    pub provider_id: Option<Name>,
    /// The time that is paid for.
    pub life: Span,
    /// What it is, as far as its price goes.
    pub machine: Machine,
    /// What pods may request of it, where known.
    pub allocatable: Resources,
    /// Its `gpuspend.io/` annotations.
    pub annotations: Labels,
    /// Its lasting taints, where known.
    pub taints: Option<Vec<Taint>>,
    /// When it was out of order.
    pub health: Health,
    /// When a pod held an accelerator of its host that is none of its GPUs.
    pub held_beside: Spans,
    /// The devices that have telemetry. A GPU that has none is only counted, in [`Machine::gpu_count`].
    pub devices: Vec<Device>,
    /// The pods that were bound to it, with GPUs or without.
    pub pods: Vec<Pod>,
}

impl Node {
    /// Whether a KAI reservation pays for sharers that are not known.
    pub fn has_reservation(&self) -> bool {
        self.pods.iter().any(|pod| pod.unknown.sharers)
    }

    /// Whether telemetry shows MIG instances on it.
    pub fn has_mig(&self) -> bool {
        self.devices.iter().any(|device| device.instance.is_some())
    }

    /// Whether it would offer MIG instances under the names of their profiles.
    pub fn has_mixed_mig(&self) -> bool {
        self.machine.labels.get("nvidia_com_mig_strategy").is_some_and(|strategy| &**strategy == "mixed")
    }

    /// All its GPUs, for `span`.
    pub fn gpu_time(&self, span: Span) -> GpuTime {
        GpuTime::of(f64::from(self.machine.gpu_count), span.length())
    }

    /// When some pod held one of its GPUs, or another accelerator of its host.
    pub fn held(&self) -> Spans {
        self.pods
            .iter()
            .flat_map(|pod| &pod.holdings)
            .map(|holding| holding.span)
            .chain(self.held_beside.iter())
            .collect()
    }

    /// When some device has telemetry.
    pub fn measured(&self) -> Spans {
        self.devices.iter().flat_map(|device| device.usage.stretches()).collect()
    }

    /// When a pod that held a GPU here would have been seen.
    pub fn holders_known(&self) -> Spans {
        let by_requests: Spans = self.cluster.requests_known.within(self.life).collect();
        let doubted: Spans = self.pods.iter().filter(|pod| pod.unknown.devices).map(|pod| pod.bound).collect();
        let by_requests = by_requests.minus(&doubted);
        if self.cluster.names_holders { by_requests.union(&self.measured()) } else { by_requests }
    }
}

/// A whole GPU, or a MIG instance of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    /// The UUID of the GPU.
    pub gpu: Name,
    /// Set for a MIG instance.
    pub instance: Option<Instance>,
    /// What it did.
    pub usage: Usage,
    /// The mean watts of its whole GPU. Zero where that is not known.
    pub watts: Stepped<u16>,
    /// The codes of the XID errors that its driver showed as the latest, and when. None if it reports none.
    pub errors: Option<Vec<(u16, Spans)>>,
}

impl Device {
    /// What a holder of it holds.
    pub fn device_kind(&self) -> DeviceKind {
        self.instance.map_or(DeviceKind::Whole, |instance| DeviceKind::Mig(instance.profile))
    }

    /// Its share of a GPU.
    pub fn share(&self) -> f64 {
        self.instance.map_or(1.0, |instance| instance.share)
    }
}

/// A partition of a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// Its shape.
    pub profile: MigProfile,
    /// Its share of the GPU.
    pub share: f64,
}

/// A mark that keeps pods off a node unless they tolerate it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint {
    /// Its key.
    pub key: Name,
    /// `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
    pub effect: Name,
}
