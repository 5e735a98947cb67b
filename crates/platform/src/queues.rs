//! The labels and the metrics of each system that queues jobs.

use model::{Cluster, Gpu, Machine, Name, Pod, QueueSystem, Quota, Submission};

use self::QueueMeasure::*;

/// Kueue puts this on the pods that it has admitted.
pub const CLUSTER_QUEUE_LABEL: &str = "kueue_x_k8s_io_cluster_queue_name";
/// These name a LocalQueue: the first on a job, and the second on its pods.
pub const LOCAL_QUEUE_LABELS: [&str; 2] = ["kueue_x_k8s_io_queue_name", "kueue_x_k8s_io_local_queue_name"];
/// The label that a Slurm job is given for its partition.
pub const PARTITION_LABEL: &str = "slurm_partition";
/// The reasons for which a pending Slurm job could not start even on an empty cluster.
pub const SLURM_HOLDS: [&str; 5] =
    ["Dependency", "DependencyNeverSatisfied", "JobHeldUser", "JobHeldAdmin", "BeginTime"];
/// The labels whose value is the name of a queue.
pub const QUEUE_LABELS: [&str; 4] =
    [CLUSTER_QUEUE_LABEL, "volcano_sh_queue_name", "kai_scheduler_queue", PARTITION_LABEL];

/// What a metric says of a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QueueMeasure {
    /// The GPUs that are its own.
    Nominal,
    /// The most that it may borrow.
    BorrowingLimit,
    /// The most that it lends.
    LendingLimit,
    /// The most that it may use, its own included. Zero sets no limit.
    Ceiling,
    /// The GPUs that it has admitted.
    Used,
    /// Those, and the GPUs that its waiting jobs ask for.
    Requested,
}

/// What a metric of a queue is, and how many of its units make a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueMetric(pub QueueSystem, pub QueueMeasure, pub u32);

/// The queue among some labels of an object in `namespace`. A LocalQueue that leads to no known queue stands for itself.
pub fn queue_among<'l>(
    cluster: &model::Queueing,
    namespace: &Name,
    label: impl Fn(&str) -> Option<&'l Name>,
) -> Option<Name> {
    QUEUE_LABELS.into_iter().find_map(&label).cloned().or_else(|| {
        let local = LOCAL_QUEUE_LABELS.into_iter().find_map(&label)?;
        Some(cluster.cluster_queue(namespace, local).cloned().unwrap_or_else(|| format!("{namespace}/{local}").into()))
    })
}

/// The submission that `pod` came from.
pub fn submission_of<'c>(cluster: &'c Cluster, pod: &Pod) -> Option<&'c Submission> {
    let (all, names) = (&cluster.queueing.submissions, [Some(pod.job()), pod.parent.as_ref(), Some(&pod.name)]);
    names.into_iter().flatten().filter(|_| !all.is_empty()).find_map(|name| {
        let named = all.get(&(pod.workload.namespace.clone(), name.clone()))?;
        named.iter().rfind(|submission| submission.waited.start <= pod.bound.start + model::Millis::MINUTE)
    })
}

/// The queue that admitted `pod`.
pub fn queue_of(cluster: &Cluster, pod: &Pod) -> Option<Name> {
    let (queueing, namespace, label) =
        (&cluster.queueing, &pod.workload.namespace, |key: &str| pod.label(key, pod.bound.start));
    let of_namespace = || queueing.queues.get(namespace).filter(|queue| queue.system == QueueSystem::ResourceQuota);
    (QUEUE_LABELS.into_iter().find_map(label).cloned())
        .or_else(|| submission_of(cluster, pod)?.queue.clone())
        .or_else(|| queue_among(queueing, namespace, label))
        .or_else(|| of_namespace().map(|_| namespace.clone()))
}

/// Whether each flavor of `queue` is known to be of other nodes than `machine`: by a label, or else by a name that is a
/// GPU model's.
pub fn rules_out(cluster: &Cluster, queue: &Name, machine: &Machine) -> bool {
    let is_other = |Quota { flavor, .. }: &Quota| match cluster.queueing.flavors.get(flavor) {
        Some(labels) if !labels.is_empty() => {
            labels.iter().any(|(key, value)| machine.labels.get(key).is_some_and(|its| its != value))
        }
        _ => machine.gpu.spec.and(Gpu::identify(flavor, None).spec).is_some() && !machine.gpu.is_named(flavor),
    };
    cluster
        .queueing
        .queues
        .get(queue)
        .is_some_and(|queue| !queue.quotas.is_empty() && queue.quotas.iter().all(is_other))
}

/// One of Kueue's.
pub const fn kueue(measure: QueueMeasure) -> QueueMetric {
    QueueMetric(QueueSystem::Kueue, measure, 1)
}

/// Volcano counts in thousandths.
pub const fn volcano(measure: QueueMeasure) -> QueueMetric {
    QueueMetric(QueueSystem::Volcano, measure, 1000)
}

/// KAI's metrics of GPUs name no resource.
pub const fn kai(measure: QueueMeasure) -> QueueMetric {
    QueueMetric(QueueSystem::Kai, measure, 1)
}

/// What the label `type` of a ResourceQuota's series says.
pub fn resource_quota(r#type: &str) -> Option<QueueMetric> {
    let measure =
        [("hard", Nominal), ("used", Used)].into_iter().find(|(name, _)| name.eq_ignore_ascii_case(r#type))?.1;
    Some(QueueMetric(QueueSystem::ResourceQuota, measure, 1))
}
