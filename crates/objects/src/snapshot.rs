use model::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    ApiKind, Autoscaler, DisruptionBudget, Metadata, Node, NodePool, Owner, PersistentVolume, Pod, QueuedWorkload,
    ResourceClaim, ResourceSlice,
};

/// The objects of one cluster at one moment.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    /// Whether pods were listed in every namespace, so that a GPU which none of them holds is free.
    pub has_all_pods: bool,
    pub namespaces: Vec<Metadata>,
    pub owners: Vec<Owner>,
    pub slices: Vec<ResourceSlice>,
    pub claims: Vec<ResourceClaim>,
    pub autoscalers: Vec<Autoscaler>,
    pub budgets: Vec<DisruptionBudget>,
    pub node_pools: Vec<NodePool>,
    pub volumes: Vec<PersistentVolume>,
    pub queued: Vec<QueuedWorkload>,
}

/// As JSON, it is what the store keeps of an object.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Object {
    Node(Node),
    Pod(Pod),
    Namespace(Metadata),
    Slice(ResourceSlice),
    Claim(ResourceClaim),
    Autoscaler(Autoscaler),
    Budget(DisruptionBudget),
    NodePool(NodePool),
    Volume(PersistentVolume),
    Queued(QueuedWorkload),
    /// Any other kind.
    Owner(Owner),
}

impl Object {
    pub fn of(kind: &ApiKind, mut json: Value) -> serde_json::Result<Self> {
        drop_nulls(&mut json);
        Ok(match (&*kind.group, &*kind.kind) {
            ("", "Node") => Self::Node(Node::deserialize(json)?),
            ("", "Pod") => Self::Pod(Pod::deserialize(json)?),
            ("", "Namespace") => Self::Namespace(Metadata::deserialize(&json["metadata"])?),
            ("resource.k8s.io", "ResourceSlice") => Self::Slice(ResourceSlice::deserialize(json)?),
            ("resource.k8s.io", "ResourceClaim") => Self::Claim(ResourceClaim::deserialize(json)?),
            ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => {
                Self::Autoscaler(Autoscaler { kind: kind.kind.clone(), ..Autoscaler::deserialize(json)? })
            }
            ("policy", "PodDisruptionBudget") => Self::Budget(DisruptionBudget::deserialize(json)?),
            ("karpenter.sh", "NodePool") => Self::NodePool(NodePool {
                definition: crate::definition::of(kind, &json),
                ..NodePool::deserialize(json)?
            }),
            ("", "PersistentVolume") => Self::Volume(PersistentVolume::deserialize(json)?),
            ("kueue.x-k8s.io", "Workload") => Self::Queued(QueuedWorkload::deserialize(json)?),
            _ => Self::Owner(Owner::of(kind, &json)?),
        })
    }

    /// What tells it from every other object, one that bore its name before included.
    pub fn identity(&self) -> String {
        let (kind, metadata) = match self {
            Self::Node(node) => ("Node", &node.metadata),
            Self::Pod(pod) => ("Pod", &pod.metadata),
            Self::Namespace(metadata) => ("Namespace", metadata),
            Self::Slice(slice) => ("ResourceSlice", &slice.metadata),
            Self::Claim(claim) => ("ResourceClaim", &claim.metadata),
            Self::Autoscaler(autoscaler) => (&*autoscaler.kind, &autoscaler.metadata),
            Self::Budget(budget) => ("PodDisruptionBudget", &budget.metadata),
            Self::NodePool(node_pool) => ("NodePool", &node_pool.metadata),
            Self::Volume(volume) => ("PersistentVolume", &volume.metadata),
            Self::Queued(workload) => ("Workload", &workload.metadata),
            Self::Owner(owner) => (&*owner.kind, &owner.metadata),
        };
        format!("{kind}/{}/{}/{}", metadata.namespace, metadata.name, metadata.uid.as_deref().unwrap_or_default())
    }

    /// Whether it bears only on what may be changed now, and says nothing of the past.
    pub fn is_control(&self) -> bool {
        matches!(self, Self::Autoscaler(_) | Self::Budget(_) | Self::NodePool(_) | Self::Volume(_))
    }

    /// The same object, which may have gone at any moment after `time`.
    pub fn last_seen(mut self, time: Time) -> Self {
        if let Self::Node(Node { metadata, .. })
        | Self::Pod(Pod { metadata, .. })
        | Self::Queued(QueuedWorkload { metadata, .. }) = &mut self
        {
            metadata.last_seen = Some(time);
        }
        self
    }
}

/// Go writes an empty list or an unset time as null, and a field that Kubernetes leaves empty as "".
pub fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => fields.retain(|key, value| {
            drop_nulls(value);
            let is_optional = matches!(key.as_str(), "providerID" | "systemUUID" | "nodeName" | "podIP" | "uid");
            !(value.is_null() || (is_optional && value == ""))
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl Snapshot {
    /// Drops the annotations whose key is not kept.
    pub fn keep_annotations(&mut self, is_kept: impl Fn(&str) -> bool) {
        let all = (self.nodes.iter_mut().map(|node| &mut node.metadata))
            .chain(self.pods.iter_mut().map(|pod| &mut pod.metadata))
            .chain(&mut self.namespaces)
            .chain(self.owners.iter_mut().flat_map(|owner| [&mut owner.metadata, &mut owner.template]))
            .chain(self.slices.iter_mut().map(|slice| &mut slice.metadata))
            .chain(self.claims.iter_mut().map(|claim| &mut claim.metadata))
            .chain(self.autoscalers.iter_mut().map(|autoscaler| &mut autoscaler.metadata))
            .chain(self.budgets.iter_mut().map(|budget| &mut budget.metadata))
            .chain(self.node_pools.iter_mut().map(|node_pool| &mut node_pool.metadata))
            .chain(self.volumes.iter_mut().map(|volume| &mut volume.metadata))
            .chain(self.queued.iter_mut().map(|workload| &mut workload.metadata));
        all.for_each(|metadata| metadata.annotations.retain(|key, _| is_kept(key)));
    }

    pub fn into_objects(self) -> impl Iterator<Item = Object> {
        (self.nodes.into_iter().map(Object::Node))
            .chain(self.pods.into_iter().map(Object::Pod))
            .chain(self.namespaces.into_iter().map(Object::Namespace))
            .chain(self.owners.into_iter().map(Object::Owner))
            .chain(self.slices.into_iter().map(Object::Slice))
            .chain(self.claims.into_iter().map(Object::Claim))
            .chain(self.autoscalers.into_iter().map(Object::Autoscaler))
            .chain(self.budgets.into_iter().map(Object::Budget))
            .chain(self.node_pools.into_iter().map(Object::NodePool))
            .chain(self.volumes.into_iter().map(Object::Volume))
            .chain(self.queued.into_iter().map(Object::Queued))
    }

    pub fn add(&mut self, object: Object) {
        match object {
            Object::Node(node) => self.nodes.push(node),
            Object::Pod(pod) => self.pods.push(pod),
            Object::Namespace(namespace) => self.namespaces.push(namespace),
            Object::Slice(slice) => self.slices.push(slice),
            Object::Claim(claim) => self.claims.push(claim),
            Object::Autoscaler(autoscaler) => self.autoscalers.push(autoscaler),
            Object::Budget(budget) => self.budgets.push(budget),
            Object::NodePool(pool) => self.node_pools.push(pool),
            Object::Volume(volume) => self.volumes.push(volume),
            Object::Queued(workload) => self.queued.push(workload),
            Object::Owner(owner) => self.owners.push(owner),
        }
    }
}
