//! What Kueue's objects say.
//!
//! Kueue owns the `suspend` field of the jobs that it admits, and resumes one that somebody else suspends. Such a job
//! is paused by `spec.active: false` on its Workload.

use model::{Name, Policy, Preemption, Queue, QueueSystem, Quota, Time, Timeline};
use objects::Quantity;
use serde_json::Value;

use crate::{PauseMethod, Resource, WorkloadKind, items};

/// Its API group.
pub const GROUP: &str = crate::workloads::KUEUE_GROUP;
/// The label that puts a job in a queue.
pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// Whether Kueue admits `job`.
pub fn is_queued(job: &Value) -> bool {
    ["labels", "annotations"].iter().any(|place| job["metadata"][place][QUEUE_LABEL].is_string())
}

/// Whether Kueue owns the field that pauses `object`. Of a Deployment it admits only the pods.
pub fn owns_pause(object: &Value) -> bool {
    let row = WorkloadKind::of_object(object).filter(|row| row.kind != "CronJob");
    is_queued(object) && row.and_then(|row| row.pause).is_some_and(|pause| pause.method == PauseMethod::Suspend)
}

/// Whether `job` is suspended in a queue.
pub fn is_held_in_queue(job: &Value) -> bool {
    owns_pause(job) && WorkloadKind::of_object(job).and_then(|row| row.pause).is_some_and(|pause| pause.is_on(job))
}

/// The field of a ClusterQueue's spec that names its cohort.
pub fn cohort_field(cluster_queue: &Value) -> &'static str {
    if cluster_queue["apiVersion"].as_str().is_some_and(|version| version.ends_with("/v1beta1")) {
        "cohort"
    } else {
        "cohortName"
    }
}

/// Whether a quota of the resource `name` counts whole GPUs.
pub fn counts_gpus(name: &str) -> bool {
    Resource::named(&Resource::key(name)) == Some(Resource::Gpu)
}

/// The queue that a ClusterQueue declares. `cohorts` are the Cohort objects.
pub fn declared_queue(cluster_queue: &Value, cohorts: &[&Value]) -> Queue {
    let spec = &cluster_queue["spec"];
    let amount = |value: &Value| Quantity::try_from(value.clone()).ok().map(|quantity| quantity.0);
    let quota = |flavor: &Value| {
        let resource =
            items(&flavor["resources"]).find(|resource| resource["name"].as_str().is_some_and(counts_gpus))?;
        let mut nominal = Timeline::default();
        nominal.set(Time::default(), amount(&resource["nominalQuota"])?);
        let (borrowing_limit, lending_limit) = (amount(&resource["borrowingLimit"]), amount(&resource["lendingLimit"]));
        Some(Quota { flavor: flavor["name"].as_str()?.into(), nominal, borrowing_limit, lending_limit })
    };
    let cohort = spec[cohort_field(cluster_queue)].as_str().filter(|name| !name.is_empty());
    let its_cohort =
        cohorts.iter().find(|object| object["metadata"]["name"].as_str() == cohort).map(|object| &object["spec"]);
    let preemption = |key: &str| match spec["preemption"][key].as_str() {
        Some("LowerPriority") => Preemption::LowerPriority,
        Some("LowerOrNewerEqualPriority") => Preemption::LowerOrNewer,
        Some("Any") => Preemption::Any,
        _ => Preemption::Never,
    };
    let is_other = |path: &str, usual: &[&str]| {
        spec.pointer(path).and_then(Value::as_str).is_some_and(|value| !usual.contains(&value))
    };
    let unmodelled = [
        ("fair sharing", spec.get("fairSharing").or(spec.pointer("/admissionScope/admissionMode")).is_some()),
        ("borrowWithinCohort", is_other("/preemption/borrowWithinCohort/policy", &["Never"])),
        ("admission checks", spec.get("admissionChecks").or(spec.get("admissionChecksStrategy")).is_some()),
        ("stopPolicy", is_other("/stopPolicy", &["None"])),
        (
            "flavorFungibility",
            is_other("/flavorFungibility/whenCanBorrow", &["Borrow", "MayStopSearch"])
                || is_other("/flavorFungibility/whenCanPreempt", &["TryNextFlavor"]),
        ),
        (
            "a cohort's parent or own quota",
            its_cohort.is_some_and(|spec| spec.get("parentName").or(spec.get("resourceGroups")).is_some()),
        ),
    ];
    let policy = Policy {
        is_strict: spec["queueingStrategy"] == "StrictFIFO",
        reclaims: preemption("reclaimWithinCohort"),
        preempts_own: preemption("withinClusterQueue"),
        unmodelled: unmodelled.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).collect(),
    };
    Queue {
        cohort: cohort.map(Name::from),
        quotas: items(&spec["resourceGroups"]).flat_map(|group| items(&group["flavors"])).filter_map(quota).collect(),
        policy: Some(policy),
        ..Queue::of(QueueSystem::Kueue)
    }
}
