//! One cluster, as the steps so far have left it.

use std::collections::{BTreeMap, BTreeSet};

use ledger::NONE;
use model::{Controls, History, MigProfile, Millis, Name, Node, Pod, Time, Workload, slug};
use plan::{Division, Plan, What};
use rules::Subject;
use serde_json::Value;

pub(crate) struct Cluster<'a> {
    pub nodes: Vec<&'a Node>,
    pub controls: Option<&'a Controls>,
    /// The objects that steps have read or made.
    pub objects: BTreeMap<Workload, Value>,
    /// The folder that last changed each object or made each pool.
    pub changed_by: BTreeMap<Workload, String>,
    /// The layout of every MIG pool that the plan makes, by the pool's name.
    pub mig_layouts: BTreeMap<Name, Vec<MigProfile>>,
    /// The workloads that the plan sends to each new pool.
    pub newcomers: BTreeMap<Name, Vec<Workload>>,
    /// The labels of each new pool that a step has made.
    pub pool_labels: BTreeMap<Name, BTreeMap<String, String>>,
    /// What the names of its shell variables start with, where the history has other clusters too.
    pub prefix: Option<String>,
    /// The workloads with pods that lose work when they are evicted.
    fragile: BTreeSet<&'a Workload>,
    now: Time,
}

impl<'a> Cluster<'a> {
    pub fn of(name: &Name, plan: &Plan, history: &'a History) -> Self {
        let nodes: Vec<&Node> = history.nodes.iter().filter(|node| node.cluster.name == *name).collect();
        let changes = plan.steps.iter().filter(|step| step.cluster == *name).flat_map(|step| &step.changes);
        let (mut mig_layouts, mut newcomers) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for change in changes {
            let What::Relocate { to, .. } = &change.what else { continue };
            newcomers.entry(to.pool_shown().clone()).or_default().push(key_of(&change.subject));
            if let Division::Mig(layout) = &to.division {
                mig_layouts.insert(to.pool_shown().clone(), layout.clone());
            }
        }
        let pods = nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.holdings.is_empty());
        let has_others = nodes.len() < history.nodes.len();
        Self {
            fragile: pods.filter(|pod| !pod.is_replica()).map(|pod| &pod.workload).collect(),
            prefix: has_others.then(|| slug(name, 40).replace('-', "_").to_ascii_uppercase()),
            newcomers,
            pool_labels: BTreeMap::new(),
            controls: nodes.first().and_then(|node| node.cluster.controls.as_ref()),
            now: nodes.first().map_or(history.window, |node| history.window_of(&node.cluster)).end - Millis::STEP,
            nodes,
            objects: BTreeMap::new(),
            changed_by: BTreeMap::new(),
            mig_layouts,
        }
    }

    /// An object, if its spec is known.
    pub fn object(&mut self, key: &Workload) -> Option<&Value> {
        if !self.objects.contains_key(key) {
            let definition = self.controls?.definitions.get(key)?;
            self.objects.insert(key.clone(), serde_json::from_str(&definition.json).ok()?);
        }
        self.objects.get(key)
    }

    /// The GPU Operator's ClusterPolicy.
    pub fn policy(&self) -> Option<Workload> {
        self.controls?.definitions.keys().find(|key| &*key.kind == "ClusterPolicy").cloned()
    }

    pub fn nodes_in(&self, pool: &str) -> impl DoubleEndedIterator<Item = &'a Node> + use<'a> {
        let nodes = self.nodes.iter().copied().filter(|node| node.machine.pool.as_deref().unwrap_or(NONE) == pool);
        nodes.collect::<Vec<_>>().into_iter()
    }

    /// The node of a pool that was there last.
    pub fn latest_in(&self, pool: &str) -> Option<&'a Node> {
        self.nodes_in(pool).max_by_key(|node| node.life.end)
    }

    /// Whether a job, a notebook or a bare pod runs in a pool, or is sent there.
    pub fn has_work_to_lose(&self, pool: &str) -> bool {
        let mut recorded = self.nodes_in(pool).flat_map(|node| &node.pods).map(|pod| &pod.workload);
        self.newcomers.get(pool).into_iter().flatten().any(|own| self.fragile.contains(own))
            || recorded.any(|own| self.fragile.contains(own))
    }

    pub fn daemon_sets_in(&self, pool: &str) -> BTreeSet<&'a Workload> {
        let workloads = self.nodes_in(pool).flat_map(|node| &node.pods).map(|pod| &pod.workload);
        workloads.filter(|workload| &*workload.kind == "DaemonSet").collect()
    }

    /// The pods on its GPU nodes as the window ends.
    pub fn running(&self) -> impl Iterator<Item = &'a Pod> + '_ {
        self.nodes.iter().flat_map(|node| &node.pods).filter(|pod| pod.bound.end > self.now)
    }

    /// The namespace of NVIDIA's device plugin.
    pub fn plugin_namespace(&self) -> Name {
        let named = |part: &str| {
            self.running().map(|pod| &pod.workload).find(|own| own.is_node_agent() && own.name.contains(part))
        };
        let beside_it = || named("nvidia").filter(|_| self.policy().is_some());
        named("device-plugin").or_else(beside_it).map_or_else(|| "gpu-operator".into(), |own| own.namespace.clone())
    }
}

pub(crate) fn key(kind: &str, namespace: &str, name: &str) -> Workload {
    Workload { kind: kind.into(), namespace: namespace.into(), name: name.into() }
}

pub(crate) fn key_of(subject: &Subject) -> Workload {
    key(&subject.kind, subject.namespace.as_deref().unwrap_or_default(), &subject.name)
}

/// `KIND NAMESPACE/NAME`.
pub(crate) fn title(key: &Workload) -> String {
    format!("{} {}", key.kind, format!("{}/{}", key.namespace, key.name).trim_start_matches('/'))
}
