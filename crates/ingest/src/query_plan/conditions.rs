//! For whom each metric of state is asked, and under which condition.

use platform::Resource;
use platform::queues::{QueueMeasure, QueueMetric};

use self::Condition::{Holds, Matches, MatchesNot};
use super::names::NameSet;
use crate::state::{Kind, Topic};

const INTENDED: &str = "annotation_gpuspend_io_intended";
const CHECKPOINTS: &str = "annotation_gpuspend_io_checkpoint_minutes";
const LOCAL_QUEUE: &str = "label_kueue_x_k8s_io_queue_name";
const DO_NOT_DISRUPT: &str = "annotation_karpenter_sh_do_not_disrupt";

/// A condition on labels.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Matches(&'static str, &'static str),
    MatchesNot(&'static str, &'static str),
    /// The series of a node's condition of this type that is 1 while it holds.
    Holds(&'static str),
}

/// For whom a metric is asked, and under which further condition.
pub(super) fn questions(kind: Kind, topic: Topic) -> Vec<(NameSet, Option<Condition>)> {
    // A resource is asked for unless it is known to be no accelerator.
    let gpu = Some(MatchesNot("resource", Resource::OTHERS_PATTERN));
    let host = Some(Matches("resource", Resource::HOST_PATTERN));
    let name_set = match kind {
        Kind::Node => NameSet::GpuNodes,
        Kind::Pod => NameSet::Holders,
        Kind::VOLUME => NameSet::BoundVolumes,
        Kind::CLAIM => NameSet::Volumes,
        Kind::QUEUE | Kind::NAMED_QUEUE | Kind::RESOURCE_QUOTA | Kind::SLURM_JOB => NameSet::Everyone,
        Kind::Namespace | Kind::Control(_) => NameSet::HolderNamespaces,
        Kind::Owner(kind) => NameSet::Owners(kind),
    };
    match topic {
        Topic::Identity => vec![(NameSet::Everyone, None)],
        Topic::Labels if kind == Kind::Node => vec![(NameSet::Everyone, None)],
        Topic::Labels if kind == Kind::Pod => vec![(name_set, None), (NameSet::Waiters, None)],
        Topic::Labels if kind == Kind::Owner("Job") => {
            vec![(name_set, None), (NameSet::Everyone, Some(Matches(LOCAL_QUEUE, ".+")))]
        }
        Topic::Submitted | Topic::Suspended => vec![(NameSet::EveryoneWhereJobsQueue, None)],
        Topic::Queue(QueueMetric(_, QueueMeasure::Nominal, _)) | Topic::SlurmJob => vec![(name_set, None)],
        Topic::Queue(_) => vec![(NameSet::EveryoneWhereJobsQueue, None)],
        Topic::ResourceQuota => vec![(name_set, Some(Matches("resource", "requests[._].+[./_].+")))],
        Topic::Capacity(Some("nvidia_com_gpu")) | Topic::Request(Some("nvidia_com_gpu")) => {
            vec![(NameSet::Everyone, None)]
        }
        Topic::Request(None) => vec![(NameSet::Everyone, gpu), (NameSet::GpuNodes, host), (NameSet::Waiters, host)],
        Topic::Capacity(None) | Topic::InitRequest => {
            vec![(NameSet::Everyone, gpu), (NameSet::GpuNodes, host)]
        }
        Topic::Limit => vec![(NameSet::EveryoneForWantOfRequests, gpu)],
        Topic::Allocatable(None) => vec![(NameSet::Everyone, gpu), (NameSet::GpuNodes, host)],
        Topic::Placement | Topic::Request(Some(_)) => vec![(NameSet::GpuNodes, None)],
        Topic::Annotations => {
            let of_kind: &[&str] = match kind {
                Kind::Node => &[
                    INTENDED,
                    DO_NOT_DISRUPT,
                    "annotation_cluster_autoscaler_kubernetes_io_scale_down_disabled",
                    "annotation_hami_io_node_nvidia_register",
                    "annotation_volcano_sh_node_vgpu_register",
                ],
                Kind::Namespace | Kind::Owner(_) | Kind::Control(_) => &[INTENDED, CHECKPOINTS],
                Kind::Pod => &[
                    INTENDED,
                    CHECKPOINTS,
                    DO_NOT_DISRUPT,
                    "annotation_cluster_autoscaler_kubernetes_io_safe_to_evict",
                    "annotation_gpu_fraction",
                    "annotation_gpu_memory",
                ],
            };
            let others = (kind != Kind::Node).then_some((name_set, None));
            of_kind.iter().map(|key| (NameSet::Everyone, Some(Matches(key, ".+")))).chain(others).collect()
        }
        Topic::Owner if kind == Kind::Pod => vec![(NameSet::HoldersWithoutCreator, None), (NameSet::Waiters, None)],
        Topic::InitContainer => vec![(name_set, Some(Matches("restart_policy", "Always")))],
        Topic::Phase => vec![(name_set, Some(Matches("phase", "Succeeded|Failed")))],
        Topic::Ready if kind == Kind::Node => vec![(name_set, Some(Holds("Ready")))],
        Topic::Ready => vec![(name_set, Some(Matches("condition", "true")))],
        Topic::Reason | Topic::Disruption | Topic::Deleted => vec![(NameSet::FailedHolders, None)],
        Topic::Started | Topic::Completed => vec![(NameSet::HoldersOutOfSight, None)],
        Topic::Capacity(Some(_))
        | Topic::Allocatable(Some(_))
        | Topic::Taint
        | Topic::Claim
        | Topic::Cordoned
        | Topic::Waiting
        | Topic::Crashed
        | Topic::Restarts
        | Topic::Volume
        | Topic::Retention
        | Topic::ScaleTarget
        | Topic::DesiredHealthy
        | Topic::ExpectedPods
        | Topic::BoundVolume
        | Topic::VolumeSource
        | Topic::PendingJobs
        | Topic::PendingResource
        | Topic::Created
        | Topic::Labels
        | Topic::Owner => {
            vec![(name_set, None)]
        }
    }
}
