use std::collections::BTreeMap;

use model::{Millis, Span};
use serde::Deserialize;

use crate::draft::START;
use crate::load::seed_of;
use crate::{Dialect, Load, Serving, Training, Volume};

/// What is always there outlasts the window by this many hours on both sides.
const MARGIN: f64 = 0.5;

type Map<T> = BTreeMap<String, T>;

/// Some clusters over some hours. By default they are scraped as NVIDIA's charts set it up.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    /// The hour at which its window starts. The hours of nodes, pods and outages count from there.
    pub starts: f64,
    /// The length of its window.
    pub hours: f64,
    /// Seconds between scrapes.
    pub scrape_seconds: i64,
    /// Seconds by which dcgm-exporter is scraped after kube-state-metrics.
    pub skew_seconds: i64,
    /// What dcgm-exporter sends for a shared GPU.
    pub shared_series: SharedSeries,
    /// How its installation differs from the default.
    pub dialects: Vec<Dialect>,
    /// The starts of the names of metrics that are not kept.
    pub without: Vec<String>,
    /// Its nodes.
    #[serde(rename = "node")]
    pub nodes: Vec<Node>,
    /// Its pods.
    #[serde(rename = "pod")]
    pub pods: Vec<Pod>,
    /// Times in which nothing was scraped.
    #[serde(rename = "outage")]
    pub outages: Vec<Outage>,
    /// Further series, as they are.
    #[serde(rename = "series")]
    pub extras: Vec<Extra>,
    /// Further objects of the API, or changes to those that it has anyway. A key `cluster` confines one to it.
    #[serde(rename = "object")]
    pub given_objects: Vec<serde_json::Value>,
}

/// What dcgm-exporter sends for a shared GPU.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum SharedSeries {
    /// One series, which names the last sharer.
    #[default]
    LastSharer,
    /// One series, which names another sharer every few scrapes.
    Rotating,
    /// A copy of the GPU's series for each sharer.
    Copies,
    /// The GPU's utilization without a holder, and each sharer's own.
    PerProcess,
}

/// A node. Two with one `name` and one `machine` are one node whose set-up changed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Its `cluster` label.
    pub cluster: String,
    /// What its UUIDs are made from; by default its name and start.
    pub machine: Option<String>,
    /// The hours between which it exists; by default always.
    pub hours: Option<(f64, f64)>,
    /// Its GPUs.
    pub gpus: usize,
    /// The driver's name for them.
    pub model: String,
    /// The GPUs of another model, by their index.
    pub other_models: Map<String>,
    /// The memory of each.
    pub gpu_mib: f64,
    /// Its instance type.
    pub instance_type: String,
    /// Its pool.
    pub pool: String,
    /// Its provider ID.
    pub provider_id: String,
    /// Its CPUs; by default twelve a GPU.
    pub cpus: Option<f64>,
    /// Its memory; by default 96 GiB a GPU.
    pub memory_gib: Option<f64>,
    /// Labels, besides and over the usual ones.
    pub labels: Map<String>,
    /// Its annotations.
    pub annotations: Map<String>,
    /// Whether it has the GPU taint.
    pub tainted: bool,
    /// What it advertises; by default its GPUs.
    pub advertises: Option<Map<f64>>,
    /// The MIG instances on each GPU. Pods then name instances by their position in the node.
    pub mig: Vec<String>,
    /// Whether DRA offers its devices, in place of the device plugin and its labels.
    pub dra: bool,
    /// Whether it runs dcgm-exporter.
    pub monitored: bool,
    /// The devices that export nothing.
    pub silent: Vec<usize>,
    /// The load on devices that no pod holds.
    pub unheld_util: Load,
    /// The temperature of its GPUs. With one, they report XID errors too.
    pub celsius: Option<Load>,
    /// The watts of each of its GPUs at rest, and what full utilization adds to that.
    pub watts: Option<(f64, f64)>,
    /// The XID error that its first GPU shows, and between which hours.
    pub xid: Option<(f64, (f64, f64))>,
    /// The hours between which it is not ready.
    pub not_ready: Option<(f64, f64)>,
    /// How many of its GPUs are not allocatable.
    pub unhealthy: f64,
}

/// A pod. Two with one `name` and one `uid` are one pod whose labels changed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pod {
    /// `NAMESPACE/NAME`.
    pub name: String,
    /// Its `cluster` label.
    pub cluster: String,
    /// Its UID; by default made from its name and start.
    pub uid: Option<String>,
    /// Its node; empty if it was never scheduled.
    pub node: String,
    /// The hours between which it runs; by default always.
    pub hours: Option<(f64, f64)>,
    /// For how many hours before that its Job was suspended in a queue, if that is exported.
    pub waited: Option<f64>,
    /// The devices that it is on.
    pub gpus: Vec<usize>,
    /// The jobs that it runs as a worker of Slurm, each with its ID, its device and its hours.
    pub slurm_jobs: Vec<(String, usize, (f64, f64))>,
    /// Its load on each device.
    pub util: Load,
    /// The load on their video encoders.
    pub encoder: Option<f64>,
    /// The devices on which it does nothing.
    pub unused: Vec<usize>,
    /// Its GPU memory on each.
    pub gpu_gib: f64,
    /// Its workload's kind; empty for a bare pod.
    pub kind: String,
    /// Its workload's name; by default its own.
    pub workload: Option<String>,
    /// Its phase while it runs.
    pub phase: String,
    /// Its final phase, in which it then lingers.
    pub ends: Option<String>,
    /// Why it ended, such as `Evicted`.
    pub reason: Option<String>,
    /// The CPUs that it requests.
    pub cpus: f64,
    /// The memory that it requests.
    pub memory_gib: f64,
    /// What else it requests; by default its devices as `nvidia.com/gpu`.
    pub requests: Option<Map<f64>>,
    /// What its init container requests.
    pub init_requests: Map<f64>,
    /// What each of its sidecars requests.
    pub sidecars: Map<Map<f64>>,
    /// Its labels.
    pub labels: Map<String>,
    /// Its annotations.
    pub annotations: Map<String>,
    /// The hash of its ReplicaSet.
    pub version: String,
    /// The hours after which it is ready, if that is exported.
    pub ready_after: Option<f64>,
    /// Why its container waits. One that restarts does so for the second half of each round.
    pub waiting: Option<String>,
    /// The minutes after which it runs out of memory, again and again.
    pub restarts_every: Option<f64>,
    /// Its model server.
    pub serves: Option<Serving>,
    /// Its trainer.
    pub trains: Option<Training>,
    /// The GiB that it receives in an hour.
    pub downloads: Option<Load>,
    /// The GiB that it sends in an hour.
    pub uploads: Option<Load>,
    /// The volume that it mounts.
    pub volume: Option<Volume>,
}

/// A time in which some metrics were not scraped.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outage {
    /// The hours between which it lasted.
    pub hours: (f64, f64),
    /// The start of their names; by default all.
    #[serde(default)]
    pub of: String,
}

/// A series that is given as it is.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extra {
    /// Its metric.
    pub name: String,
    /// Its labels.
    pub labels: Map<String>,
    /// Its value; by default 1.
    pub value: Option<f64>,
    /// Or by how much it rises in an hour.
    pub per_hour: Option<f64>,
    /// The hours between which it exists; by default always.
    pub hours: Option<(f64, f64)>,
}

impl Fleet {
    /// The time that it is meant to be audited for.
    pub fn window(&self) -> Span {
        self.span(Some((0.0, self.hours)))
    }

    /// When `pod` exists. One that finishes lingers.
    pub fn existence(&self, pod: &Pod) -> Span {
        let runs = self.span(pod.hours);
        if pod.ends.is_some() { runs.hull(Span::new(runs.end, self.span(None).end)) } else { runs }
    }

    pub(crate) fn has_claim(&self, pod: &Pod) -> bool {
        !pod.gpus.is_empty()
            && self.nodes.iter().any(|node| node.dra && (&node.cluster, &node.name) == (&pod.cluster, &pod.node))
    }

    /// What `pod` requests besides CPUs and memory.
    pub(crate) fn requests_of(&self, pod: &Pod) -> Map<f64> {
        pod.requests.clone().unwrap_or_else(|| devices(if self.has_claim(pod) { 0 } else { pod.gpus.len() }))
    }

    pub(crate) fn span(&self, hours: Option<(f64, f64)>) -> Span {
        let (start, end) = hours.unwrap_or((-MARGIN, self.hours + MARGIN));
        let zero = START + Millis::from_hours(self.starts);
        Span::new(zero + Millis::from_hours(start), zero + Millis::from_hours(end))
    }
}

fn devices(count: usize) -> Map<f64> {
    (count > 0).then(|| ("nvidia.com/gpu".to_owned(), count as f64)).into_iter().collect()
}

impl Node {
    pub(crate) fn all_labels(&self) -> BTreeMap<&str, String> {
        let mut labels = BTreeMap::from([
            ("node.kubernetes.io/instance-type", self.instance_type.clone()),
            ("karpenter.sh/nodepool", self.pool.clone()),
        ]);
        if self.gpus > 0 && !self.dra {
            labels.extend([
                ("nvidia.com/gpu.product", self.model.replace(' ', "-")),
                ("nvidia.com/gpu.count", self.gpus.to_string()),
                ("nvidia.com/gpu.replicas", "1".to_owned()),
                ("nvidia.com/gpu.memory", self.gpu_mib.to_string()),
                ("nvidia.com/mig.strategy", "single".to_owned()),
            ]);
        }
        labels.extend(self.labels.iter().map(|(key, value)| (key.as_str(), value.clone())));
        labels
    }

    pub(crate) fn is_tainted(&self) -> bool {
        self.tainted && self.gpus > 0
    }

    /// Its CPUs, its GiB of memory and its other resources.
    pub(crate) fn offered(&self) -> (f64, f64, Map<f64>) {
        let gpu_count = self.gpus.max(1) as f64;
        let others = self.advertises.clone().unwrap_or_else(|| devices(if self.dra { 0 } else { self.gpus }));
        (self.cpus.unwrap_or(12.0 * gpu_count), self.memory_gib.unwrap_or(96.0 * gpu_count), others)
    }

    /// A UUID that stays the same for this machine and `part`.
    pub(crate) fn uuid(&self, part: impl std::fmt::Display) -> String {
        let machine = self.machine.clone().unwrap_or_else(|| format!("{}{:?}", self.name, self.hours));
        format!("{:016x}", seed_of(&format!("{}/{machine}/{part}", self.cluster)))
    }

    /// The pod of dcgm-exporter on it.
    pub(crate) fn exporter(&self) -> Option<Pod> {
        (self.monitored && self.gpus > 0).then(|| Pod {
            name: format!("gpu-operator/nvidia-dcgm-exporter-{}", &self.uuid(format_args!("{:?}", self.hours))[..5]),
            cluster: self.cluster.clone(),
            node: self.name.clone(),
            hours: self.hours,
            gpus: Vec::new(),
            kind: "DaemonSet".to_owned(),
            workload: Some("nvidia-dcgm-exporter".to_owned()),
            labels: [("app".to_owned(), "nvidia-dcgm-exporter".to_owned())].into(),
            cpus: 0.1,
            memory_gib: 0.25,
            ..Pod::default()
        })
    }
}

impl Pod {
    pub(crate) fn namespace_and_name(&self) -> (&str, &str) {
        self.name.split_once('/').unwrap_or(("default", &self.name))
    }

    pub(crate) fn uid(&self) -> String {
        self.uid
            .clone()
            .unwrap_or_else(|| format!("{:016x}", seed_of(&format!("{}/{}{:?}", self.cluster, self.name, self.hours))))
    }
}

impl Default for Fleet {
    fn default() -> Self {
        let (dialects, without, nodes, pods, outages, extras, given_objects) = Default::default();
        let shared_series = SharedSeries::default();
        Self {
            starts: 0.0,
            hours: 24.0,
            scrape_seconds: 60,
            skew_seconds: 0,
            shared_series,
            dialects,
            without,
            nodes,
            pods,
            outages,
            extras,
            given_objects,
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Self {
            name: "n1".to_owned(),
            cluster: String::new(),
            machine: None,
            hours: None,
            gpus: 1,
            model: "NVIDIA A100-SXM4-80GB".to_owned(),
            other_models: Map::new(),
            gpu_mib: 81_920.0,
            instance_type: "metal".to_owned(),
            pool: "gpu".to_owned(),
            provider_id: String::new(),
            cpus: None,
            memory_gib: None,
            labels: Map::new(),
            annotations: Map::new(),
            tainted: true,
            advertises: None,
            mig: Vec::new(),
            dra: false,
            monitored: true,
            silent: Vec::new(),
            unheld_util: Load::default(),
            celsius: None,
            watts: None,
            xid: None,
            not_ready: None,
            unhealthy: 0.0,
        }
    }
}

impl Default for Pod {
    fn default() -> Self {
        Self {
            name: String::new(),
            cluster: String::new(),
            uid: None,
            node: "n1".to_owned(),
            hours: None,
            waited: None,
            gpus: vec![0],
            slurm_jobs: Vec::new(),
            util: Load::Flat(90.0),
            encoder: None,
            unused: Vec::new(),
            gpu_gib: 4.0,
            kind: "Deployment".to_owned(),
            workload: None,
            phase: "Running".to_owned(),
            ends: None,
            reason: None,
            cpus: 1.0,
            memory_gib: 4.0,
            requests: None,
            init_requests: Map::new(),
            sidecars: Map::new(),
            labels: Map::new(),
            annotations: Map::new(),
            version: "7c9f8b6d5b".to_owned(),
            ready_after: None,
            waiting: None,
            restarts_every: None,
            serves: None,
            trains: None,
            downloads: None,
            uploads: None,
            volume: None,
        }
    }
}
