use serde::Deserialize;
use serde_json::Value;

use crate::{
    ApiKind, Autoscaler, DisruptionBudget, Metadata, Node, NodePool, Owner, Pod, ResourceClaim, ResourceSlice,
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
}

#[derive(Debug)]
pub enum Object {
    Node(Node),
    Pod(Pod),
    Namespace(Metadata),
    Slice(ResourceSlice),
    Claim(ResourceClaim),
    Autoscaler(Autoscaler),
    Budget(DisruptionBudget),
    NodePool(NodePool),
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
            _ => Self::Owner(Owner::of(kind, &json)?),
        })
    }
}

/// Go writes an empty list or an unset time as null, and a field that Kubernetes leaves empty as "".
fn drop_nulls(json: &mut Value) {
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
            Object::Owner(owner) => self.owners.push(owner),
        }
    }
}
