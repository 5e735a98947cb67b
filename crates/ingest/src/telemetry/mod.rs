//! What a GPU exporter says: one signal of one device, and the labels that may name its node and its holder.

mod device;
mod scale;
mod signals;
mod trace;

use model::{Labels, MigProfile, Millis, Name, Span, label_key};
use series::{Cells, NAME_LABEL, Samples, Series};

pub(crate) use scale::settle_scales;
pub(crate) use signals::{FIELDS, Field, Signal};

use self::device::Device;
use crate::state::Path;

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
const POD_LABELS: [(&str, &str); 7] = [
    ("exported_exported_pod", "exported_exported_namespace"),
    ("exported_pod", "exported_namespace"),
    ("exported_pod_name", "exported_pod_namespace"),
    ("pod_name", "pod_namespace"),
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

/// One series of a GPU exporter, folded.
#[derive(Debug)]
pub(crate) struct Telemetry {
    pub field: &'static Field,
    /// The card's UUID.
    pub card: Name,
    /// The card's number within its node.
    pub index: Option<Name>,
    pub instance: Option<(Name, MigProfile)>,
    pub model: Option<Name>,
    pub target: Target,
    /// The pods that it names, the likeliest holder first. The exporter may be among them.
    pub pods: Vec<Path>,
    /// The place in `POD_LABELS` of the label that names the first of `pods`.
    holder_label: Option<usize>,
    /// The pod that it names, if the container beside it is the exporter's.
    pub exporter: Option<Path>,
    pub has_pod_uid: bool,
    /// The part of a shared card that its holder has. An exporter that gives this names every holder.
    pub replica: Option<Name>,
    /// Whether that part is one of AMD's partitions, which have series even while they are free.
    pub is_partition: bool,
    /// The remaining labels, which are the holder's own where the exporter is set to copy them.
    pub extras: Labels,
    pub trace: Cells,
    /// The series' own, if it is to be stored.
    pub labels: Option<Box<Labels>>,
    /// Samples too few to show their scrape interval, which wait for the usual one.
    unfolded: Option<Box<(Samples, Span)>>,
}

/// Where a series was scraped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub job: Option<Name>,
    pub instance: Option<Name>,
    pub hosts: Vec<Name>,
}

impl Telemetry {
    pub fn reads(metric: &str) -> bool {
        Field::named(metric).is_some()
    }

    /// The name of its machine, unless only its exporter's pod or address stands for that.
    pub fn machine_name(&self) -> Option<&Name> {
        self.target.hosts.iter().find(|host| !is_exporter_name(host) && self.pods.iter().all(|pod| pod.name != **host))
    }

    /// Whether `card` is unique in the world, and not made up from a host's name and an index.
    pub fn has_unique_card(&self) -> bool {
        !self.card.contains('/')
    }

    pub fn of(series: &Series, interval: Option<Millis>, piece: Span) -> Option<Self> {
        let own = Self::described_by(&series.labels)?;
        Some(match interval {
            Some(interval) => Self { trace: trace::fold(&series.samples, own.field.unit, interval, piece), ..own },
            None => Self { unfolded: Some(Box::new((series.samples.clone(), piece))), ..own },
        })
    }

    /// A series with these labels, and no samples.
    pub fn described_by(labels: &Labels) -> Option<Self> {
        let get = |key: &str| labels.get(key).cloned();
        let Device { field, card, index, instance, model, replica, is_partition } =
            Device::of(Field::named(labels.get(NAME_LABEL)?)?, labels)?;
        // Google's collector writes a DaemonSet's node and the name of its port.
        let scraped_node = labels.get("instance").and_then(|instance| instance.rsplit_once(':'));
        let scraped_node =
            scraped_node.filter(|(_, port)| port.starts_with(char::is_alphabetic) && !port.ends_with(']'));
        let hosts = HOST_LABELS.iter().filter_map(|key| get(key)).chain(scraped_node.map(|(node, _)| node.into()));
        let target = Target { job: get("job"), instance: get("instance"), hosts: hosts.collect() };
        let card = card.or_else(|| {
            let host = target.hosts.first().or(target.instance.as_ref()).map_or("", |host| host);
            Some(format!("{}/{host}/{}", get("cluster").unwrap_or_default(), index.as_ref()?).into())
        })?;
        let mut pods: Vec<Path> = pods_named(labels).collect();
        pods.dedup_by(|later, first| later.name == first.name);
        Some(Self {
            field,
            card,
            index,
            instance,
            model,
            target,
            pods,
            holder_label: POD_LABELS.iter().position(|(pod, _)| labels.get(pod).is_some()),
            exporter: get("container")
                .filter(|name| is_exporter_name(name))
                .and_then(|_| pod_in(labels, ("pod", "namespace"))),
            has_pod_uid: labels.first_of(&["pod_uid", "exported_pod_uid"]).is_some(),
            replica,
            is_partition,
            extras: if field.signal <= Signal::Engine { extras(labels) } else { Labels::default() },
            trace: Cells::default(),
            labels: None,
            unfolded: None,
        })
    }

    /// Folds the samples that waited for a scrape interval.
    pub fn settle(&mut self, interval: Millis) {
        if let Some(unfolded) = self.unfolded.take() {
            self.trace = trace::fold(&unfolded.0, self.field.unit, interval, unfolded.1);
        }
    }

    /// Whether it is folded, with no sample dropped, and on a scale that is sure.
    pub fn is_sound(&self) -> bool {
        self.unfolded.is_none() && self.trace.dropped == 0 && !scale::is_in_doubt(self)
    }

    pub fn signal(&self) -> Signal {
        self.field.signal
    }

    /// When it has samples.
    pub fn measured(&self) -> impl Iterator<Item = Span> + '_ {
        self.trace.steps.stretches()
    }

    /// From its first sample to the end of its last; empty if it has none.
    pub fn extent(&self) -> Span {
        self.trace.steps.stretches().reduce(Span::hull).unwrap_or_default()
    }
}

/// The pods that `labels` name, the surest first.
pub(crate) fn pods_named(labels: &Labels) -> impl Iterator<Item = Path> {
    POD_LABELS.into_iter().filter_map(|keys| pod_in(labels, keys))
}

fn pod_in(labels: &Labels, (pod, namespace): (&str, &str)) -> Option<Path> {
    let name = labels.get(pod)?.clone();
    Some(Path { namespace: labels.first_of(&[namespace, "namespace"]).cloned().unwrap_or_default(), name })
}

/// The surest of the labels by which any of `series` names a pod.
pub(crate) fn surest_holder_label<'a>(series: impl Iterator<Item = &'a Telemetry>) -> Option<&'static str> {
    series.filter_map(|series| series.holder_label).min().map(|index| POD_LABELS[index].0)
}

/// Whether a pod or container is named as the exporters' charts name theirs.
pub(crate) fn is_exporter_name(name: &str) -> bool {
    (name.contains("dcgm") && name.contains("exporter")) || name.contains("metrics-exporter")
}

fn extras(labels: &Labels) -> Labels {
    let is_own = |key: &str| {
        let key = &*key.to_ascii_lowercase();
        OWN_LABELS.contains(&key)
            || HOST_LABELS.contains(&key)
            || POD_LABELS.iter().any(|(pod, namespace)| key == *pod || key == *namespace)
            || OWN_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    };
    labels.iter().filter(|(key, _)| !is_own(key)).map(|(key, value)| (label_key(key).into(), value.clone())).collect()
}
