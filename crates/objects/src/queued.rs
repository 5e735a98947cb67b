//! Kueue's Workload: a job's request for quota.

use model::{Name, Time};

use crate::{Container, Metadata, Moment};

parts! {
    QueuedWorkload {
        metadata: Metadata,
        spec: QueuedSpec,
        status: QueuedStatus,
    }

    QueuedSpec {
        active: Option<bool>,
        pod_sets: Vec<PodSet>,
        queue_name: Name,
        priority: i32,
    }

    PodSet {
        count: Option<u32>,
        template: Template,
    }

    Template {
        spec: TemplateSpec,
    }

    TemplateSpec {
        containers: Vec<Container>,
    }

    QueuedStatus {
        conditions: Vec<QueuedCondition>,
        admission: Option<Admission>,
    }

    Admission {
        cluster_queue: Name,
    }

    QueuedCondition {
        r#type: Name,
        status: Name,
        last_transition_time: Option<Moment>,
    }
}

impl QueuedWorkload {
    /// Whether it waits for quota.
    pub fn is_pending(&self) -> bool {
        let mut true_conditions = self.status.conditions.iter().filter(|condition| &*condition.status == "True");
        self.spec.active != Some(false)
            && !true_conditions.any(|condition| matches!(&*condition.r#type, "QuotaReserved" | "Finished"))
    }

    /// When it last lost its quota, or else when it was made.
    pub fn pending_since(&self) -> Option<Time> {
        let reserved = self.status.conditions.iter().find(|condition| &*condition.r#type == "QuotaReserved");
        let since = reserved.and_then(|condition| condition.last_transition_time);
        since.or(self.metadata.creation_timestamp).map(|moment| moment.0)
    }
}
