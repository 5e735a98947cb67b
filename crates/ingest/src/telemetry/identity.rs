//! The labels of a series that name its device, its node and its holder.

use model::{Labels, MigProfile, Name, PodLabels, label_key};
use platform::{Device, ExporterMetric};
use series::NAME_LABEL;

use crate::state::ObjectKey;

/// Labels that may name the node, the surest first. The exporter's own may name its pod instead.
const HOST_LABELS: [&str; 9] = [
    "node",
    "kubernetes_node",
    "k8s_node_name",
    "nodename",
    "node_name",
    "exported_node",
    "Hostname",
    "hostname",
    "exported_hostname",
];

/// Pairs of labels that may name the holder, the surest first. The scrape's own labels push the exporter's aside.
const POD_LABELS: [(&str, &str); 8] = [
    ("exported_exported_pod", "exported_exported_namespace"),
    ("exported_pod", "exported_namespace"),
    ("exported_pod_name", "exported_pod_namespace"),
    ("pod_name", "pod_namespace"),
    ("kube_pod", "kube_namespace"),
    ("pod", "namespace"),
    ("k8s_pod_name", "k8s_namespace_name"),
    ("kubernetes_pod_name", "kubernetes_namespace"),
];

/// Labels of the device, the scrape and the holder's identity: none is one of the holder's own Kubernetes labels.
const OWN_LABELS: [&str; 21] = [
    "project_id",
    "location",
    "serial_number",
    "job_id",
    "uuid",
    "gpu",
    "device",
    "modelname",
    "pci_bus_id",
    "job",
    "instance",
    "service",
    "endpoint",
    "cluster",
    "container",
    "container_name",
    "pod_uid",
    "vgpu",
    "hpc_job",
    "prometheus",
    "prometheus_replica",
];
const OWN_PREFIXES: [&str; 7] = ["__", "exported_", "dcgm_", "gpu_", "dra_", "card_", "top_level_controller_"];

/// A device, and where it was scraped. It outlasts the pods that hold the device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SeriesIdentity {
    /// The GPU's UUID.
    pub gpu: Name,
    /// The GPU's number within its node.
    pub index: Option<Name>,
    pub instance: Option<(Name, MigProfile)>,
    pub model: Option<Name>,
    pub target: ScrapeTarget,
    /// The pods that a series names after its first. The exporter may be among them.
    pub later_pods: Vec<ObjectKey>,
    /// The labels that name its first.
    holder_labels: Option<PodLabels>,
    /// The pod that it names, if the container beside it is the exporter's.
    pub exporter: Option<ObjectKey>,
    pub has_pod_uid: bool,
    /// The part of a shared GPU that its holder has. An exporter that gives this names every holder.
    pub replica: Option<Name>,
    /// Whether that part is one of AMD's partitions, which have series even while they are free.
    pub is_partition: bool,
}

/// Where a series was scraped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ScrapeTarget {
    pub job: Option<Name>,
    pub instance: Option<Name>,
    pub hosts: Vec<Name>,
}

impl SeriesIdentity {
    /// That of a series with these labels, what it tells of the device, and the first pod that it names.
    pub fn of(labels: &Labels) -> Option<(Self, &'static ExporterMetric, Option<ObjectKey>)> {
        let get = |key: &str| labels.get(key).cloned();
        let Device { field, gpu, index, instance, model, replica, is_partition } =
            Device::of(ExporterMetric::named(labels.get(NAME_LABEL)?)?, labels)?;
        // Google's collector writes a DaemonSet's node and the name of its port.
        let scraped_node = labels.get("instance").and_then(|instance| instance.rsplit_once(':'));
        let scraped_node =
            scraped_node.filter(|(_, port)| port.starts_with(char::is_alphabetic) && !port.ends_with(']'));
        let hosts = HOST_LABELS.iter().filter_map(|key| get(key)).chain(scraped_node.map(|(node, _)| node.into()));
        let target = ScrapeTarget { job: get("job"), instance: get("instance"), hosts: hosts.collect() };
        let gpu = gpu.or_else(|| {
            let host = target.hosts.first().or(target.instance.as_ref()).map_or("", |host| host);
            Some(format!("{}/{host}/{}", get("cluster").unwrap_or_default(), index.as_ref()?).into())
        })?;
        let mut pods: Vec<ObjectKey> = pods_named(labels).collect();
        pods.dedup_by(|later, first| later.name == first.name);
        let first_pod = (!pods.is_empty()).then(|| pods.remove(0));
        let identity = Self {
            gpu,
            index,
            instance,
            model,
            target,
            later_pods: pods,
            holder_labels: pod_labels(labels),
            exporter: get("container")
                .filter(|name| is_exporter_name(name))
                .and_then(|_| pod_in(labels, ("pod", "namespace"))),
            has_pod_uid: labels.first_of(&["pod_uid", "exported_pod_uid"]).is_some(),
            replica,
            is_partition,
        };
        Some((identity, field, first_pod))
    }

    /// Whether `gpu` is unique in the world, and not made up from a host's name and an index.
    pub fn has_unique_gpu(&self) -> bool {
        !self.gpu.contains('/')
    }
}

/// The surest of the labels by which any of `identities` names a pod.
pub(crate) fn surest_holder_labels<'a>(identities: impl Iterator<Item = &'a SeriesIdentity>) -> Option<PodLabels> {
    surest(identities.filter_map(|identity| identity.holder_labels))
}

pub(crate) fn surest(all: impl Iterator<Item = PodLabels>) -> Option<PodLabels> {
    all.min_by_key(|labels| (POD_LABELS.iter().position(|(pod, _)| *pod == labels.pod), *labels))
}

/// The labels by which a series names its first pod.
pub(crate) fn pod_labels(labels: &Labels) -> Option<PodLabels> {
    let (pod, namespace) = POD_LABELS.into_iter().find(|(pod, _)| labels.get(pod).is_some())?;
    Some(PodLabels { pod, namespace: if labels.get(namespace).is_some() { namespace } else { "namespace" } })
}

/// The pods that `labels` name, the surest first.
pub(crate) fn pods_named(labels: &Labels) -> impl Iterator<Item = ObjectKey> {
    POD_LABELS.into_iter().filter_map(|keys| pod_in(labels, keys))
}

fn pod_in(labels: &Labels, (pod, namespace): (&str, &str)) -> Option<ObjectKey> {
    let name = labels.get(pod)?.clone();
    Some(ObjectKey { namespace: labels.first_of(&[namespace, "namespace"]).cloned().unwrap_or_default(), name })
}

/// Whether a pod or container is named as the exporters' charts name theirs.
pub(crate) fn is_exporter_name(name: &str) -> bool {
    (name.contains("dcgm") && name.contains("exporter")) || name.contains("metrics-exporter")
}

/// Whether `key` names a series' device, its scrape or its holder.
pub(crate) fn is_identity_label(key: &str) -> bool {
    let key = &*key.to_ascii_lowercase();
    OWN_LABELS.contains(&key)
        || HOST_LABELS.contains(&key)
        || POD_LABELS.iter().any(|(pod, namespace)| key == *pod || key == *namespace)
        || matches!(
            key,
            "exported_container" | "exported_pod_uid" | "exported_model" | "exported_model_name" | "gpu_uuid"
        )
}

/// dcgm-exporter names the job of Slurm that a GPU works for.
pub(crate) const JOB_LABEL: &str = "hpc_job";

/// That label, and the remaining ones, which are the holder's own where the exporter is set to copy them.
pub(super) fn extras(labels: &Labels) -> Labels {
    let is_own = |key: &str| {
        let has_prefix =
            |prefix: &&str| key.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        key != JOB_LABEL && (OWN_PREFIXES.iter().any(has_prefix) || is_identity_label(key))
    };
    labels.iter().filter(|(key, _)| !is_own(key)).map(|(key, value)| (label_key(key).into(), value.clone())).collect()
}
