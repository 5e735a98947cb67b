//! The metrics of kube-state-metrics and of the queueing systems that we read, and what each says.

use std::sync::Arc;

use model::{Labels, Name, Taint};
use platform::queues::QueueMeasure::{BorrowingLimit, Ceiling, LendingLimit, Nominal, Requested, Used};
use platform::queues::{QueueMetric, SLURM_HOLDS, kai, kueue, resource_quota, volcano};
use platform::{LOCAL_CSI_DRIVERS, Registration, Resource, WORKLOAD_KINDS};
use series::{Meaning, NAME_LABEL};

use super::{Binding, Fact, Identity, Kind, ObjectKey, Owner, QueueSeries, Request, SlurmJob, Values};
use crate::SeriesNames;
use crate::interner::Interner;
use crate::interners::Interners;

/// What a metric is about. A topic may have several metrics, from different versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Identity,
    /// Version 1 has the resource in the metric's name; later ones have it in a label.
    Capacity(Option<&'static str>),
    Allocatable(Option<&'static str>),
    Taint,
    Created,
    Labels,
    Annotations,
    Owner,
    Placement,
    Request(Option<&'static str>),
    /// The API server copies a GPU limit into the request, so it serves where requests are not kept.
    Limit,
    InitRequest,
    InitContainer,
    Claim,
    Phase,
    Reason,
    Disruption,
    Deleted,
    Started,
    Completed,
    Ready,
    Cordoned,
    Waiting,
    Crashed,
    Restarts,
    Volume,
    Retention,
    ScaleTarget,
    DesiredHealthy,
    ExpectedPods,
    BoundVolume,
    VolumeSource,
    PendingJobs,
    PendingResource,
    Queue(QueueMetric),
    ResourceQuota,
    /// When a job was made. It is of use only where jobs queue.
    Submitted,
    Suspended,
    SlurmJob,
}

impl Topic {
    pub fn meaning(self) -> Meaning {
        match self {
            Self::Identity | Self::Placement | Self::Labels | Self::Annotations | Self::Owner | Self::Taint => {
                Meaning::Info
            }
            _ => Meaning::State,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    pub topic: Topic,
}

const fn metric(name: &'static str, kind: Kind, topic: Topic) -> Metric {
    Metric { name, kind, topic }
}

/// The reasons for a pod's end that are the cluster's doing. `Other` is any reason, a missed deadline among them.
const DISRUPTIONS: [&str; 9] = [
    "Evicted",
    "NodeAffinity",
    "NodeLost",
    "Preempting",
    "PreemptionByScheduler",
    "Shutdown",
    "Terminated",
    "TerminationByKubelet",
    "UnexpectedAdmissionError",
];
const GPU: Option<&str> = Some("nvidia_com_gpu");

#[rustfmt::skip]
pub(crate) static METRICS: &[Metric] = &[
    metric("kube_node_info",                                          Kind::Node, Topic::Identity),
    metric("kube_node_labels",                                        Kind::Node, Topic::Labels),
    metric("kube_node_annotations",                                   Kind::Node, Topic::Annotations),
    metric("kube_node_created",                                       Kind::Node, Topic::Created),
    metric("kube_node_spec_taint",                                    Kind::Node, Topic::Taint),
    metric("kube_node_spec_unschedulable",                            Kind::Node, Topic::Cordoned),
    metric("kube_node_status_condition",                              Kind::Node, Topic::Ready),
    metric("kube_node_status_capacity",                               Kind::Node, Topic::Capacity(None)),
    metric("kube_node_status_capacity_cpu_cores",                     Kind::Node, Topic::Capacity(Some("cpu"))),
    metric("kube_node_status_capacity_memory_bytes",                  Kind::Node, Topic::Capacity(Some("memory"))),
    metric("kube_node_status_capacity_nvidia_gpu_cards",              Kind::Node, Topic::Capacity(GPU)),
    metric("kube_node_status_allocatable",                            Kind::Node, Topic::Allocatable(None)),
    metric("kube_node_status_allocatable_cpu_cores",                  Kind::Node, Topic::Allocatable(Some("cpu"))),
    metric("kube_node_status_allocatable_memory_bytes",               Kind::Node, Topic::Allocatable(Some("memory"))),

    metric("kube_pod_info",                                           Kind::Pod, Topic::Placement),
    metric("kube_pod_owner",                                          Kind::Pod, Topic::Owner),
    metric("kube_pod_labels",                                         Kind::Pod, Topic::Labels),
    metric("kube_pod_annotations",                                    Kind::Pod, Topic::Annotations),
    metric("kube_pod_container_resource_requests",                    Kind::Pod, Topic::Request(None)),
    metric("kube_pod_container_resource_requests_cpu_cores",          Kind::Pod, Topic::Request(Some("cpu"))),
    metric("kube_pod_container_resource_requests_memory_bytes",       Kind::Pod, Topic::Request(Some("memory"))),
    metric("kube_pod_container_resource_requests_nvidia_gpu_devices", Kind::Pod, Topic::Request(GPU)),
    metric("kube_pod_container_resource_limits",                      Kind::Pod, Topic::Limit),
    metric("kube_pod_init_container_resource_requests",               Kind::Pod, Topic::InitRequest),
    metric("kube_pod_init_container_info",                            Kind::Pod, Topic::InitContainer),
    metric("kube_pod_resourceclaim_info",                             Kind::Pod, Topic::Claim),
    metric("kube_pod_status_phase",                                   Kind::Pod, Topic::Phase),
    metric("kube_pod_status_reason",                                  Kind::Pod, Topic::Reason),
    metric("kube_pod_status_disruption_reason",                       Kind::Pod, Topic::Disruption),
    metric("kube_pod_deletion_timestamp",                             Kind::Pod, Topic::Deleted),
    metric("kube_pod_start_time",                                     Kind::Pod, Topic::Started),
    metric("kube_pod_completion_time",                                Kind::Pod, Topic::Completed),
    metric("kube_pod_status_ready",                                   Kind::Pod, Topic::Ready),
    metric("kube_pod_container_status_waiting_reason",                Kind::Pod, Topic::Waiting),
    metric("kube_pod_init_container_status_waiting_reason",           Kind::Pod, Topic::Waiting),
    metric("kube_pod_container_status_last_terminated_reason",        Kind::Pod, Topic::Crashed),
    metric("kube_pod_container_status_restarts_total",                Kind::Pod, Topic::Restarts),
    metric("kube_pod_spec_volumes_persistentvolumeclaims_info",       Kind::Pod, Topic::Volume),

    metric("kube_namespace_labels",        Kind::Namespace,            Topic::Labels),
    metric("kube_namespace_created",       Kind::Namespace,            Topic::Created),
    metric("kube_namespace_annotations",   Kind::Namespace,            Topic::Annotations),
    metric("kube_replicaset_owner",        Kind::Owner("ReplicaSet"),  Topic::Owner),
    metric("kube_replicaset_labels",       Kind::Owner("ReplicaSet"),  Topic::Labels),
    metric("kube_job_owner",               Kind::Owner("Job"),         Topic::Owner),
    metric("kube_job_labels",              Kind::Owner("Job"),         Topic::Labels),
    metric("kube_job_annotations",         Kind::Owner("Job"),         Topic::Annotations),
    metric("kube_cronjob_labels",          Kind::Owner("CronJob"),     Topic::Labels),
    metric("kube_cronjob_annotations",     Kind::Owner("CronJob"),     Topic::Annotations),
    metric("kube_deployment_labels",       Kind::Owner("Deployment"),  Topic::Labels),
    metric("kube_deployment_annotations",  Kind::Owner("Deployment"),  Topic::Annotations),
    metric("kube_statefulset_labels",      Kind::Owner("StatefulSet"), Topic::Labels),
    metric("kube_statefulset_annotations", Kind::Owner("StatefulSet"), Topic::Annotations),
    metric("kube_daemonset_labels",        Kind::Owner("DaemonSet"),   Topic::Labels),
    metric("kube_daemonset_annotations",   Kind::Owner("DaemonSet"),   Topic::Annotations),

    metric("kube_statefulset_persistentvolumeclaim_retention_policy", Kind::Owner("StatefulSet"), Topic::Retention),
    metric("kube_horizontalpodautoscaler_info",               Kind::AUTOSCALER, Topic::ScaleTarget),
    metric("kube_poddisruptionbudget_status_desired_healthy", Kind::BUDGET,     Topic::DesiredHealthy),
    metric("kube_poddisruptionbudget_status_expected_pods",   Kind::BUDGET,     Topic::ExpectedPods),
    metric("kube_persistentvolumeclaim_info",                 Kind::CLAIM,      Topic::BoundVolume),
    metric("kube_persistentvolume_info",                      Kind::VOLUME,     Topic::VolumeSource),
    metric("kueue_pending_workloads",                         Kind::QUEUE,      Topic::PendingJobs),
    metric("kueue_cluster_queue_resource_pending",            Kind::QUEUE,      Topic::PendingResource),

    metric("kueue_cluster_queue_nominal_quota",        Kind::QUEUE,          Topic::Queue(kueue(Nominal))),
    metric("kueue_cluster_queue_borrowing_limit",      Kind::QUEUE,          Topic::Queue(kueue(BorrowingLimit))),
    metric("kueue_cluster_queue_lending_limit",        Kind::QUEUE,          Topic::Queue(kueue(LendingLimit))),
    metric("kueue_cluster_queue_resource_usage",       Kind::QUEUE,          Topic::Queue(kueue(Used))),
    metric("volcano_queue_deserved_scalar_resources",  Kind::NAMED_QUEUE,    Topic::Queue(volcano(Nominal))),
    metric("volcano_queue_capacity_scalar_resources",  Kind::NAMED_QUEUE,    Topic::Queue(volcano(Ceiling))),
    metric("volcano_queue_allocated_scalar_resources", Kind::NAMED_QUEUE,    Topic::Queue(volcano(Used))),
    metric("volcano_queue_request_scalar_resources",   Kind::NAMED_QUEUE,    Topic::Queue(volcano(Requested))),
    metric("kai_queue_deserved_gpus",                  Kind::NAMED_QUEUE,    Topic::Queue(kai(Nominal))),
    metric("kai_queue_allocated_gpus",                 Kind::NAMED_QUEUE,    Topic::Queue(kai(Used))),
    metric("kube_resourcequota",                       Kind::RESOURCE_QUOTA, Topic::ResourceQuota),
    metric("kube_job_created",                         Kind::Owner("Job"),   Topic::Submitted),
    metric("kube_job_status_suspended",                Kind::Owner("Job"),   Topic::Suspended),
    metric("slurm_job_info",                           Kind::SLURM_JOB,      Topic::SlurmJob),
];

impl Kind {
    /// The labels that may hold an object's name. Without `honorLabels` the plain one names the exporter.
    pub fn name_labels(self) -> &'static [&'static str] {
        match self {
            Self::Node => &["exported_node", "node"],
            Self::Namespace => &["exported_namespace", "namespace"],
            Self::Pod => &["exported_pod", "pod"],
            Self::Owner("ReplicaSet") => &["replicaset"],
            Self::Owner("Job") => &["job_name"],
            Self::Owner("CronJob") => &["cronjob"],
            Self::Owner("Deployment") => &["deployment"],
            Self::Owner("StatefulSet") => &["statefulset"],
            Self::Owner("DaemonSet") => &["daemonset"],
            Self::AUTOSCALER => &["horizontalpodautoscaler"],
            Self::BUDGET => &["poddisruptionbudget"],
            Self::CLAIM => &["persistentvolumeclaim"],
            Self::VOLUME => &["persistentvolume"],
            Self::QUEUE => &["cluster_queue"],
            Self::NAMED_QUEUE => &["queue_name"],
            Self::RESOURCE_QUOTA => &["resourcequota"],
            Self::SLURM_JOB => &["job_id"],
            Self::Owner(_) | Self::Control(_) => &[],
        }
    }
}

/// A kind of object, and the label that names such objects in this backend.
pub(crate) type KindLabel = (Kind, &'static str);

/// One series of kube-state-metrics, folded.
#[derive(Clone, Debug)]
pub(crate) struct Observation {
    pub kind: Kind,
    pub object_key: ObjectKey,
    pub uid: Option<Name>,
    pub fact: Arc<Fact>,
    pub values: Values,
    /// The labels that the scrape added to a node's `kube_node_info`.
    pub scrape_labels: Option<Box<Labels>>,
    /// The places in [`Kind::name_labels`] of the labels that name it and its node.
    spellings: [Option<u8>; 2],
}

impl Observation {
    pub fn reads(metric: &str) -> bool {
        METRICS.iter().any(|known| known.name.eq_ignore_ascii_case(metric))
    }

    pub fn of(
        labels: &Labels,
        values: impl FnOnce() -> Values,
        series_names: &SeriesNames,
        interners: &Interners,
    ) -> Option<Self> {
        let metric = labels.get(NAME_LABEL)?;
        let Metric { kind, topic, .. } = *METRICS.iter().find(|known| known.name.eq_ignore_ascii_case(metric))?;
        let names = &interners.names;
        let name = name_of(kind, labels, names)?;
        let object_key = match kind {
            Kind::Node | Kind::Namespace | Kind::VOLUME | Kind::QUEUE | Kind::NAMED_QUEUE | Kind::SLURM_JOB => {
                ObjectKey { namespace: names.intern(""), name }
            }
            Kind::Pod | Kind::Owner(_) | Kind::Control(_) => {
                ObjectKey { namespace: name_of(Kind::Namespace, labels, names)?, name }
            }
        };
        let fact = interners.facts.intern(fact(topic, labels, series_names, names)?);
        let spelling = |kind: Kind| Some(kind.name_labels().iter().position(|key| labels.get(key).is_some())? as u8);
        let spellings = [spelling(kind), fact.node().and_then(|_| spelling(Kind::Node))];
        let uid = labels.get("uid").filter(|_| kind == Kind::Pod).map(|uid| names.intern(uid.clone()));
        let scrape_labels = (topic == Topic::Identity).then(|| Box::new(scrape_labels(labels)));
        Some(Self { kind, object_key, uid, fact, values: values(), scrape_labels, spellings })
    }

    pub fn with_values(&self, values: Values) -> Self {
        Self { values, ..self.clone() }
    }

    pub fn spellings(&self) -> impl Iterator<Item = KindLabel> {
        let spelling = |(kind, place): (Kind, Option<u8>)| Some((kind, kind.name_labels()[usize::from(place?)]));
        [self.kind, Kind::Node].into_iter().zip(self.spellings).filter_map(spelling)
    }
}

/// Leaves out those that tell apart the replicas or shards of one cluster's exporter or Prometheus.
fn scrape_labels(labels: &Labels) -> Labels {
    const WORDS: [&str; 20] = [
        "__",
        "version",
        "image",
        "provider_id",
        "uuid",
        "_ip",
        "node",
        "host",
        "pod",
        "namespace",
        "container",
        "service",
        "endpoint",
        "instance",
        "job",
        "replica",
        "shard",
        "hash",
        "chart",
        "app",
    ];
    labels.iter().filter(|(key, _)| !WORDS.iter().any(|word| key.contains(word))).cloned().collect()
}

fn name_of(kind: Kind, labels: &Labels, names: &Interner<str>) -> Option<Name> {
    labels.first_of(kind.name_labels()).map(|name| names.intern(name.clone()))
}

fn fact(topic: Topic, labels: &Labels, series_names: &SeriesNames, names: &Interner<str>) -> Option<Fact> {
    let get = |key: &str| labels.get(key).map(|value| names.intern(value.clone()));
    let word = |key: &str| labels.get(key).map(|value| names.intern(in_usual_case(value)));
    let resource = |fixed: Option<&str>| {
        let key = Resource::key(fixed.or(labels.get("resource").map(|name| &**name))?);
        Some(series_names.resource(&key).unwrap_or_else(|| names.intern(&*key)))
    };
    let container = || labels.first_of(&["exported_container", "container"]).cloned().unwrap_or_default();
    let is_in_doubt = labels.get("exported_pod").is_some() && labels.get("exported_node").is_none();
    let binding = || name_of(Kind::Node, labels, names).map(|node| Binding { node, is_in_doubt });
    let request = |resource: Option<Name>, is_init| {
        Some(Fact::Request(Request { container: container(), is_init, resource: resource?, node: binding() }))
    };
    let owner = |kind: &str, name: &str, is_controller| {
        Some(Owner { is_controller, kind: word(kind).filter(|kind| &**kind != "<none>")?, name: get(name)? })
    };
    let of_queue = |metric, resource: Name| {
        let is_gpus = Resource::named(&resource) == Some(Resource::Gpu);
        let flavor = get("flavor").unwrap_or_default();
        is_gpus.then(|| Fact::Queue(QueueSeries { metric, resource, flavor, cohort: get("cohort") }))
    };
    let seconds = |key| labels.get(key)?.parse::<u32>().ok().filter(|seconds| *seconds > 0);
    Some(match topic {
        Topic::Identity => Fact::Identity(Identity {
            provider_id: get("provider_id"),
            system_uuid: get("system_uuid"),
            ip: get("internal_ip"),
        }),
        Topic::Capacity(fixed) => Fact::Capacity(resource(fixed)?),
        Topic::Allocatable(fixed) => Fact::Allocatable(resource(fixed)?),
        Topic::Taint => Fact::Taint(Taint { key: get("key")?, effect: word("effect")? }),
        Topic::Created => Fact::Created,
        Topic::Labels => Fact::Labels(stripped(labels, "label_", |_| true, names)),
        Topic::Annotations => Fact::Annotations(stripped(labels, "annotation_", is_read_annotation, names)),
        Topic::Owner => {
            Fact::Owner(owner("owner_kind", "owner_name", get("owner_is_controller").as_deref() != Some("false")))
        }
        Topic::Placement => Fact::Placement {
            node: binding(),
            ip: get("pod_ip"),
            creator: owner("created_by_kind", "created_by_name", true),
        },
        Topic::Request(fixed) => request(resource(fixed), false)?,
        Topic::Limit => request(resource(None).filter(|name| !matches!(&**name, "cpu" | "memory")), false)?,
        Topic::InitRequest => request(resource(None), true)?,
        Topic::InitContainer => (&*word("restart_policy")? == "Always").then(|| Fact::Sidecar(container()))?,
        Topic::Claim => Fact::Claim,
        Topic::Phase => match &*word("phase")? {
            "Succeeded" => Fact::Succeeded,
            "Failed" => Fact::Failed,
            _ => return None,
        },
        Topic::Reason => {
            let reason = labels.get("reason")?;
            DISRUPTIONS.iter().any(|known| known.eq_ignore_ascii_case(reason)).then_some(Fact::Disrupted)?
        }
        Topic::Disruption => Fact::Disrupted,
        Topic::Deleted => Fact::Deleted,
        Topic::Started => Fact::Started,
        Topic::Completed => Fact::Completed,
        Topic::Ready => {
            let is = |key, word: &str| labels.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word));
            (is("condition", "true") || (is("condition", "Ready") && is("status", "true"))).then_some(Fact::Ready)?
        }
        Topic::Cordoned => Fact::Cordoned,
        Topic::Waiting => Fact::Waiting(get("reason")?),
        Topic::Crashed => Fact::Crashed(get("reason")?),
        Topic::Restarts => Fact::Restarts(container()),
        Topic::Volume => Fact::Volume(get("persistentvolumeclaim")?),
        Topic::Retention => get("when_scaled")?.eq_ignore_ascii_case("Delete").then_some(Fact::DeletesVolumes)?,
        Topic::ScaleTarget => Fact::Scales(word("scaletargetref_kind")?, get("scaletargetref_name")?),
        Topic::DesiredHealthy => Fact::DesiredHealthy,
        Topic::ExpectedPods => Fact::ExpectedPods,
        Topic::BoundVolume => Fact::BoundTo(get("volumename")?),
        Topic::VolumeSource => {
            let is_local_driver = get("csi_driver").is_some_and(|name| LOCAL_CSI_DRIVERS.contains(&&*name));
            (is_local_driver || labels.first_of(&["local_path", "host_path"]).is_some()).then_some(Fact::NodeLocal)?
        }
        Topic::PendingJobs => Fact::PendingJobs(get("status").unwrap_or_default()),
        Topic::PendingResource => Fact::PendingResource(resource(None)?),
        Topic::Queue(metric) => of_queue(metric, resource(None).or_else(|| resource(GPU))?)?,
        Topic::ResourceQuota => {
            of_queue(resource_quota(labels.get("type")?)?, resource(None)?.strip_prefix("requests_")?.into())?
        }
        Topic::Submitted => Fact::Created,
        Topic::Suspended => Fact::Suspended,
        Topic::SlurmJob => Fact::SlurmJob(Box::new(SlurmJob {
            name: get("job_name"),
            user: get("user_name"),
            partition: get("slurm_partition"),
            submitted: seconds("submit_time"),
            started: seconds("start_time"),
            is_held: labels.get("job_state_reason").is_some_and(|reason| SLURM_HOLDS.contains(&&**reason)),
            state: labels.get("job_state").map(|state| state.to_ascii_uppercase().into()).unwrap_or_default(),
        })),
    })
}

/// Whether KAI reads a container's GPU memory from this annotation: `nvidia.com/container.NAME.gpu-memory.request`.
pub(crate) fn is_container_memory(key: &str) -> bool {
    key.starts_with("nvidia_com_container_")
        && ["_gpu_memory_request", "_gpu_memory_limit"].iter().any(|end| key.ends_with(end))
}

/// Ours, those of KAI and HAMi, those that forbid an eviction, and any that names a runbook.
pub(crate) fn is_read_annotation(key: &str) -> bool {
    ["gpuspend_io_", "gpu_fraction", "cluster_autoscaler_kubernetes_io_"].iter().any(|start| key.starts_with(start))
        || ["gpu_memory", "karpenter_sh_do_not_disrupt"].contains(&key)
        || key.contains("runbook")
        || is_container_memory(key)
        || Registration::ANNOTATIONS.contains(&key)
}

/// Azure Monitor returns any letter case.
fn in_usual_case(word: &Name) -> Name {
    const WORDS: [&str; 8] =
        ["Succeeded", "Failed", "Always", "NoSchedule", "PreferNoSchedule", "NoExecute", "Node", "Pod"];
    let kinds = WORKLOAD_KINDS.iter().map(|row| row.kind);
    let usual = WORDS.into_iter().chain(kinds).find(|usual| usual.eq_ignore_ascii_case(word));
    usual.map_or_else(|| word.clone(), Name::from)
}

/// The labels that start with `prefix` and are kept, without it. Keys that collided keep the first value.
fn stripped(labels: &Labels, prefix: &str, is_kept: fn(&str) -> bool, names: &Interner<str>) -> Labels {
    let label_value = |key: &str| {
        key.strip_prefix(prefix).filter(|key| is_kept(key)).map(|key| names.intern(key.trim_end_matches("_conflict1")))
    };
    labels.iter().filter_map(|(key, value)| Some((label_value(key)?, names.intern(value.clone())))).collect()
}
