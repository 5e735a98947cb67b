use std::collections::{BTreeMap, BTreeSet};

use crate::{Name, Workload};

/// What limits the changes to a cluster as its data ends, from its metrics and its objects together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    /// The StatefulSets that delete their claims when they scale down.
    pub deleting_volumes: BTreeSet<Workload>,
    /// The workloads whose replicas an autoscaler sets.
    pub autoscaled: BTreeSet<Workload>,
    /// The claims whose volume is on one node, by namespace and name.
    pub local_claims: BTreeSet<(Name, Name)>,
    /// The nodes that such a volume is on, whether a pod mounts it or not.
    pub nodes_with_volumes: BTreeSet<Name>,
    /// The PodDisruptionBudgets that only metrics show, by namespace.
    pub budgets: BTreeMap<Name, Vec<MeasuredBudget>>,
}

/// A PodDisruptionBudget as kube-state-metrics shows it, which is without its selector.
#[derive(Clone, Debug, PartialEq)]
pub struct MeasuredBudget {
    /// Its name.
    pub name: Name,
    /// The pods that must stay available.
    pub desired_healthy: u32,
    /// The pods that it covers.
    pub expected_pods: u32,
}
