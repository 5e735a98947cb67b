//! One cluster, as the steps so far have left it.

use std::collections::{BTreeMap, BTreeSet};

use ledger::NONE;
use model::{History, MigProfile, Millis, Name, Node, Pod, Time, Workload, slug};
use plan::{Division, Plan, What};
use platform::{Hazard, NodeProvider, Observed, Operation, WorkloadKind};
use rules::Subject;
use serde_json::Value;

pub(crate) struct Cluster<'a> {
    pub nodes: Vec<&'a Node>,
    /// What was read of it.
    pub facts: &'a model::Cluster,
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
    prefix: String,
    /// The pods of each workload whose object was read.
    pods: BTreeMap<&'a Workload, Vec<&'a Pod>>,
    /// The namespaces that have a workload of each kind and name.
    namespaces: BTreeMap<(&'a Name, &'a Name), BTreeSet<&'a Name>>,
    /// The workloads with pods that lose work when they are evicted.
    fragile: BTreeSet<&'a Workload>,
    /// The last step of its data.
    pub now: Time,
}

impl<'a> Cluster<'a> {
    pub fn of(name: &Name, plan: &Plan, history: &'a History) -> Option<Self> {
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
        let pods = nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.workload.is_node_agent());
        let has_others = nodes.len() < history.nodes.len();
        let facts = &*nodes.first()?.cluster;
        let (mut defined, mut namespaces) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for pod in nodes.iter().flat_map(|node| &node.pods).filter(|pod| facts.definition(&pod.workload).is_some()) {
            defined.entry(&pod.workload).or_default().push(pod);
            namespaces.entry((&pod.workload.kind, &pod.workload.name)).or_default().insert(&pod.workload.namespace);
        }
        // The name of a variable can't start with a digit.
        let prefix = slug(name, 40).replace('-', "_").to_ascii_uppercase() + "_";
        let prefix = if prefix.starts_with(char::is_alphabetic) { prefix } else { format!("_{prefix}") };
        Some(Self {
            fragile: pods.filter(|pod| !pod.is_replica()).map(|pod| &pod.workload).collect(),
            prefix: if has_others { prefix } else { String::new() },
            pods: defined,
            namespaces,
            newcomers,
            pool_labels: BTreeMap::new(),
            facts,
            now: history.window_of(facts).end - Millis::STEP,
            nodes,
            objects: BTreeMap::new(),
            changed_by: BTreeMap::new(),
            mig_layouts,
        })
    }

    /// The name of a shell variable. Each cluster has its own, so that no script can reach another by mistake.
    pub fn variable(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The value of that variable, where what was read shows it.
    pub fn default_of(&self, name: &str) -> Option<&'a str> {
        let read = &self.facts.provenance;
        match name {
            "CONTEXT" => read.context.as_deref(),
            "PROMETHEUS_URL" => {
                read.backend.as_ref().filter(|backend| !backend.is_loopback).map(|backend| &*backend.url)
            }
            _ => None,
        }
    }

    pub fn kind_of(&self, key: &Workload) -> Option<&'static WorkloadKind> {
        WorkloadKind::of_workload(key, self.facts)
    }

    /// The API group of an object.
    pub fn group_of(&self, key: &Workload) -> &str {
        match self.objects.get(key).and_then(|object| object["apiVersion"].as_str()) {
            Some(api_version) => api_version.split_once('/').map_or("", |(group, _)| group),
            None => self.kind_of(key).map_or("", |row| row.group),
        }
    }

    /// Whether another namespace has a workload of the same kind and name.
    pub fn has_namesake(&self, key: &Workload) -> bool {
        self.namespaces.get(&(&key.kind, &key.name)).is_some_and(|all| all.len() > 1)
    }

    /// The pods of a workload whose object was read.
    pub fn pods_of(&self, key: &Workload) -> &[&'a Pod] {
        self.pods.get(key).map_or(&[], Vec::as_slice)
    }

    /// How many of them run as the window ends.
    pub fn running_in(&self, key: &Workload) -> usize {
        self.pods_of(key).iter().filter(|pod| pod.bound.end > self.now).count()
    }

    /// Whether a hazard forbids that the pods of a workload start again on other nodes.
    pub fn is_pinned(&self, workload: &Workload) -> bool {
        Hazard::in_history(Operation::Move, &Observed::running(self.facts, workload, self.pods_of(workload))).is_some()
    }

    /// Whether a workload has a pod which loses work when it stops.
    pub fn is_fragile(&self, workload: &Workload) -> bool {
        self.fragile.contains(workload)
    }

    /// Whether a server with just one replica runs in a pool, or is sent there. Its eviction is an outage.
    pub fn has_lone_replica(&self, pool: &str) -> bool {
        let mut replicas = BTreeMap::<_, u32>::new();
        let servers = self.running().filter(|pod| pod.is_replica() && !pod.workload.is_node_agent());
        servers.for_each(|pod| *replicas.entry(&pod.workload).or_default() += 1);
        let recorded = self.nodes_in(pool).flat_map(|node| &node.pods).map(|pod| &pod.workload);
        recorded
            .chain(self.newcomers.get(pool).into_iter().flatten())
            .any(|workload| replicas.get(workload) == Some(&1))
    }

    /// The nodes of a pool that are there now, and on which no telemetry could show work.
    pub fn unmonitored_in(&self, pool: &str) -> Vec<&'a Name> {
        self.nodes_in(pool)
            .filter(|node| node.life.end > self.now && node.devices.is_empty())
            .map(|node| &node.name)
            .collect()
    }

    pub fn provider_of(&self, pool: &str) -> Option<NodeProvider> {
        NodeProvider::of(&self.latest_in(pool)?.machine)
    }

    pub fn zones_of(&self, pool: &str) -> BTreeSet<&'a str> {
        self.nodes_in(pool)
            .filter_map(|node| Some(&**node.machine.labels.get("topology_kubernetes_io_zone")?))
            .collect()
    }

    /// An object, if its spec is known.
    pub fn object(&mut self, key: &Workload) -> Option<&Value> {
        if !self.objects.contains_key(key) {
            let definition = self.facts.definition(key)?;
            let mut object: Value = serde_json::from_str(&definition.json).ok()?;
            // A patch tests the live object, in which the server has filled in what a file left out.
            let default = match (&*definition.group, &*key.kind) {
                ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") => Some(("replicas", Value::from(1))),
                ("batch", _) => Some(("suspend", false.into())),
                _ => None,
            };
            if let Some((field, value)) = default {
                object["spec"].as_object_mut()?.entry(field).or_insert(value);
            }
            self.objects.insert(key.clone(), object);
        }
        self.objects.get(key)
    }

    /// The GPU Operator's ClusterPolicy.
    pub fn policy(&self) -> Option<Workload> {
        self.facts.controls.as_ref()?.definitions.keys().find(|key| &*key.kind == "ClusterPolicy").cloned()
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
        self.newcomers.get(pool).into_iter().flatten().any(|workload| self.fragile.contains(workload))
            || recorded.any(|workload| self.fragile.contains(workload))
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
            self.running()
                .map(|pod| &pod.workload)
                .find(|workload| workload.is_node_agent() && workload.name.contains(part))
        };
        let beside_it = || named("nvidia").filter(|_| self.policy().is_some());
        named("device-plugin")
            .or_else(beside_it)
            .map_or_else(|| "gpu-operator".into(), |workload| workload.namespace.clone())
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
