use std::collections::BTreeMap;

use crate::{Name, Pod, Time, Workload};

/// What scales a cluster's workloads and pools, and holds its pods in place, as its API says now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Controls {
    /// HorizontalPodAutoscalers and KEDA's ScaledObjects.
    pub autoscalers: Vec<Autoscaler>,
    /// PodDisruptionBudgets.
    pub budgets: Vec<DisruptionBudget>,
    /// Karpenter's NodePools.
    pub node_pools: Vec<NodePool>,
    /// The objects that a change may be written against.
    pub definitions: BTreeMap<Workload, Definition>,
    /// The edits by hand that still stand, for each workload whose object shows who wrote it.
    pub hand_edits: BTreeMap<Workload, Vec<HandEdit>>,
}

/// A change to a workload's spec by a tool that people drive.
#[derive(Clone, Debug, PartialEq)]
pub struct HandEdit {
    /// The field manager.
    pub tool: Name,
    /// Whether it set nothing but the replicas.
    pub is_scaling: bool,
    /// When, if that was recorded.
    pub time: Option<Time>,
}

/// A workload, a NodePool or the GPU Operator's policy, as it is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Its API group.
    pub group: Name,
    /// Its JSON, cut down to the fields that a change reads or writes.
    pub json: String,
    /// Whether its pods must not share a node.
    pub spreads_over_nodes: bool,
    /// Whether its pods must not share a node with some pods of others.
    pub shuns_others: bool,
    /// The keys of the node labels that its required affinities look at, as [`crate::label_key`] spells them.
    pub node_labels: Vec<Name>,
    /// The longest request that the arguments of its model server allow, in tokens.
    pub context_tokens: Option<u32>,
    /// Whether those arguments quantize the model as it is loaded.
    pub quantizes: bool,
}

/// What sets a workload's replicas.
#[derive(Clone, Debug, PartialEq)]
pub struct Autoscaler {
    /// Its Kubernetes kind.
    pub kind: Name,
    /// Its name.
    pub name: Name,
    /// What it scales.
    pub target: Workload,
    /// The fewest replicas and the most.
    pub replicas: (u32, u32),
}

/// A limit on the eviction of some pods.
#[derive(Clone, Debug, PartialEq)]
pub struct DisruptionBudget {
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// The conditions that its pods meet.
    pub selector: Vec<Requirement>,
    /// How many of them may be evicted now.
    pub allowed: u32,
    /// How many of them must stay available, if it says so and not how many may go.
    pub min_available: Option<MinAvailable>,
}

/// A budget's `minAvailable`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MinAvailable {
    /// A number of pods.
    Pods(u32),
    /// A share of the replicas.
    Percent(u32),
}

/// A condition on one label.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    /// The key, as [`crate::label_key`] spells it.
    pub key: Name,
    /// The values that meet it; with none, any value does.
    pub values: Vec<Name>,
    /// Whether the label must not be so.
    pub is_negated: bool,
}

/// When Karpenter removes the nodes of a pool.
#[derive(Clone, Debug, PartialEq)]
pub struct NodePool {
    /// Its name.
    pub name: Name,
    /// Its `consolidationPolicy`.
    pub consolidation_policy: Name,
    /// Its `consolidateAfter`: a duration, or `Never`.
    pub consolidate_after: Name,
}

impl DisruptionBudget {
    /// Whether `pod` is one of its pods.
    pub fn covers(&self, pod: &Pod) -> bool {
        let is_met = |Requirement { key, values, is_negated }: &Requirement| {
            pod.label(key, pod.bound.end).is_some_and(|value| values.is_empty() || values.contains(value))
                != *is_negated
        };
        self.namespace == pod.workload.namespace && self.selector.iter().all(is_met)
    }
}
