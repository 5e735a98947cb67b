use model::{Labels, MigProfile, Name, Taint};
use platform::Resource;
use platform::queues::QueueMetric;

use super::Owner;

/// What one series says of its object. Labels that name the scrape are left out, so duplicates fall together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Fact {
    Identity(Identity),
    Capacity(Name),
    Allocatable(Name),
    Taint(Taint),
    Created,
    Labels(Labels),
    Annotations(Labels),
    Owner(Option<Owner>),
    Placement {
        node: Option<Binding>,
        ip: Option<Name>,
        creator: Option<Owner>,
    },
    Request(Request),
    /// An init container that keeps running.
    Sidecar(Name),
    /// It has a DRA claim, for devices of any kind.
    Claim,
    /// All the GPUs that its claims were given.
    Devices(Vec<ClaimedDevice>),
    /// Only the API gives it, and for every pod, so it also shows that the pod's annotations are known.
    NodeSelector(Labels),
    Succeeded,
    Failed,
    /// Something other than the pod itself ended it.
    Disrupted,
    Deleted,
    Started,
    Completed,
    /// Of a pod or a node.
    Ready,
    Cordoned,
    /// The reason for which a container waits.
    Waiting(Name),
    /// The reason for which a container last ended.
    Crashed(Name),
    /// How often this container was started again.
    Restarts(Name),
    /// A persistent volume claim that it mounts.
    Volume(Name),
    /// It mounts a `hostPath`.
    HostPath,
    /// A StatefulSet deletes its claims when it scales down.
    DeletesVolumes,
    /// The kind and the name of what an autoscaler scales.
    Scales(Name, Name),
    /// The pods that a disruption budget keeps available.
    DesiredHealthy,
    /// The pods that it covers.
    ExpectedPods,
    /// The volume of a claim.
    BoundTo(Name),
    /// A volume is on one node.
    NodeLocal,
    /// The jobs of this status that wait in a queue.
    PendingJobs(Name),
    /// The amount of this resource that they ask for.
    PendingResource(Name),
    Queue(QueueSeries),
    /// A Job is suspended.
    Suspended,
    SlurmJob(Box<SlurmJob>),
}

/// Some GPUs of a queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct QueueSeries {
    pub metric: QueueMetric,
    pub resource: Name,
    pub flavor: Name,
    pub cohort: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SlurmJob {
    pub name: Option<Name>,
    pub user: Option<Name>,
    pub partition: Option<Name>,
    /// In Unix seconds.
    pub submitted: Option<u32>,
    /// The same. Of a job that waits it is only expected.
    pub started: Option<u32>,
    pub state: Name,
    /// Whether it waits for something other than resources.
    pub is_held: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity {
    pub provider_id: Option<Name>,
    pub system_uuid: Option<Name>,
    pub ip: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Request {
    pub container: Name,
    pub is_init: bool,
    pub resource: Name,
    pub node: Option<Binding>,
}

/// A GPU or a MIG instance that DRA allocated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClaimedDevice {
    /// The same for every pod that shares it.
    pub key: Name,
    /// The UUID of its GPU.
    pub gpu: Option<Name>,
    pub profile: Option<MigProfile>,
    /// Into how many equal partitions its GPU is cut, if it is one of them; else 1.
    pub parts: u32,
}

/// The node that a pod's series names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Binding {
    pub node: Name,
    /// The scrape has pushed the pod's name aside and not this one, so it may be the exporter's own node.
    pub is_in_doubt: bool,
}

impl Identity {
    /// Whether both are of one machine. None if they have no identifier in common to tell by.
    pub fn agrees_with(&self, other: &Identity) -> Option<bool> {
        [(&self.provider_id, &other.provider_id), (&self.system_uuid, &other.system_uuid)]
            .into_iter()
            .filter_map(|(mine, other)| Some(mine.as_ref()?.eq_ignore_ascii_case(other.as_ref()?)))
            .reduce(|first, second| first && second)
    }
}

impl Fact {
    /// The node that this fact shows a pod to be bound to.
    pub fn node(&self) -> Option<&Name> {
        self.binding().map(|binding| &binding.node)
    }

    pub fn binding(&self) -> Option<&Binding> {
        match self {
            Self::Placement { node, .. } | Self::Request(Request { node, .. }) => node.as_ref(),
            _ => None,
        }
    }

    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Owner(owner) | Self::Placement { creator: owner, .. } => owner.as_ref(),
            _ => None,
        }
    }

    pub fn is_phase(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    pub fn is_gpu_request(&self) -> bool {
        match self {
            Self::Request(request) => Resource::named(&request.resource).is_some_and(Resource::is_accelerator),
            Self::Devices(devices) => !devices.is_empty(),
            _ => false,
        }
    }

    /// The value of `key`, if this is a set of annotations that has it.
    pub fn annotation(&self, key: &str) -> Option<&Name> {
        if let Self::Annotations(annotations) = self { annotations.get(key) } else { None }
    }
}
