//! The inputs that `queues` works from, for each system that a cluster shows any sign of.

use model::{Cluster, History, Node, Pod, Queue, QueueSystem};
use platform::queues::queue_of;

pub(super) struct QueueInput {
    pub name: &'static str,
    pub detail: &'static str,
    pub loses: &'static str,
    pub fix: &'static str,
    /// None where it does not apply.
    is_found: fn(&Cluster, &[&Node]) -> Option<bool>,
}

static INPUTS: [QueueInput; 6] = [
    QueueInput {
        name: "queue-quotas",
        detail: "The quota of each of Kueue's queues, and the GPUs that wait in it.",
        loses: "Without them no quota is stranded, and the size of a waiting job is a guess.",
        fix: "Set metrics.enableClusterQueueResources: true in Kueue's configuration, and scrape its port 8443.",
        is_found: |cluster, _| has_kueue(cluster).then(|| of_kueue(cluster).any(|queue| !queue.quotas.is_empty())),
    },
    QueueInput {
        name: "queue-labels",
        detail: "The queue of each pod.",
        loses: "Without it, pods and their waits are in the queue (none).",
        fix: "Add to kube-state-metrics' metricLabelsAllowlist: pods=[kueue.x-k8s.io/cluster-queue-name,\
              kueue.x-k8s.io/local-queue-name,volcano.sh/queue-name,kai.scheduler/queue],jobs=[kueue.x-k8s.io/queue-name].",
        is_found: |cluster, nodes| {
            let is_labelled =
                |queue: &Queue| matches!(queue.system, QueueSystem::Kueue | QueueSystem::Volcano | QueueSystem::Kai);
            cluster
                .queueing
                .queues
                .values()
                .any(is_labelled)
                .then(|| holders(nodes).any(|pod| queue_of(cluster, pod).is_some()))
        },
    },
    QueueInput {
        name: "queue-submissions",
        detail: "When each of Kueue's jobs was submitted.",
        loses: "Without it their waits are not known.",
        fix: "Keep kube_job_created and kube_job_status_suspended. For other kinds than Job, run `gpuspend collect --watch` \
              with the right to list workloads.kueue.x-k8s.io.",
        is_found: |cluster, _| {
            has_kueue(cluster)
                .then(|| cluster.queueing.submissions.values().flatten().any(|one| !one.job.is_bare_pod()))
        },
    },
    QueueInput {
        name: "queue-policies",
        detail: "How each of Kueue's queues admits and preempts, from its object.",
        loses: "Without them the replay takes Kueue's defaults, and share-quota has no patch.",
        fix: "Read the cluster too, with --context. The shipped role may list clusterqueues, localqueues, resourceflavors and cohorts.",
        is_found: |cluster, _| has_kueue(cluster).then(|| of_kueue(cluster).any(|queue| queue.policy.is_some())),
    },
    QueueInput {
        name: "slurm-job-mapping",
        detail: "The Slurm job on each GPU.",
        loses: "Without it each worker pays for all its GPUs.",
        fix: "Set DCGM_HPC_JOB_MAPPING_DIR for dcgm-exporter. In Slinky's chart, that is vendor.nvidia.dcgm.enabled.",
        is_found: |cluster, nodes| has_partitions(cluster).then(|| holders(nodes).any(|pod| pod.is_of_slurm)),
    },
    QueueInput {
        name: "slurm-jobs",
        detail: "The name, the user and the partition of each Slurm job.",
        loses: "Without them a job has only its ID, and its wait is not known.",
        fix: "Scrape slurm_job_info from Soperator's exporter.",
        is_found: |cluster, nodes| holders(nodes).any(|pod| pod.is_of_slurm).then(|| has_partitions(cluster)),
    },
];

/// Each input that applies to a cluster, and whether it was found there.
pub(super) fn queue_inputs(history: &History) -> Vec<(&Cluster, &'static QueueInput, bool)> {
    let of_cluster = |nodes: &'_ [Node]| {
        let (cluster, nodes) = (&*nodes[0].cluster, Vec::from_iter(nodes));
        Vec::from_iter(INPUTS.iter().filter_map(|input| Some((input, (input.is_found)(cluster, &nodes)?))))
    };
    let clusters = history.nodes.chunk_by(|a, b| a.cluster.name == b.cluster.name);
    clusters
        .flat_map(|nodes| of_cluster(nodes).into_iter().map(|(input, is_found)| (&*nodes[0].cluster, input, is_found)))
        .collect()
}

fn holders<'a>(nodes: &[&'a Node]) -> impl Iterator<Item = &'a Pod> {
    nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.holdings.is_empty())
}

fn of_kueue(cluster: &Cluster) -> impl Iterator<Item = &Queue> {
    cluster.queueing.queues.values().filter(|queue| queue.system == QueueSystem::Kueue)
}

fn has_kueue(cluster: &Cluster) -> bool {
    of_kueue(cluster).next().is_some() || cluster.exported_labels.iter().any(|key| key.starts_with("kueue_x_k8s_io_"))
}

fn has_partitions(cluster: &Cluster) -> bool {
    cluster.queueing.queues.values().any(|queue| queue.system == QueueSystem::Slurm)
}
