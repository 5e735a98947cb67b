//! From the pods that were judged to the object that would be paused, as the API has them now.

use std::collections::BTreeSet;
use std::rc::Rc;

use jiff::Timestamp;
use model::{Time, fingerprint};
use objects::ApiKind;
use platform::{VENDORS, WorkloadKind, is_jupyterhub_server, kueue};
use serde_json::{Value, json};

use crate::{Hold, Pausable, Suspect};

/// The owners that are read but never paused: those between a pod and its workload, and a Job's schedule.
const PASSED: [(&str, &str); 3] = [("apps", "ReplicaSet"), ("jobset.x-k8s.io", "JobSet"), ("batch", "CronJob")];
const LONGEST_CHAIN: usize = 8;

/// A cluster's objects, as JSON with their `apiVersion` and `kind`.
pub trait Objects {
    /// All of `kind` in `namespace`, which is empty for a kind that has none. A kind that is not installed has none.
    fn list(&self, cluster: &str, kind: &ApiKind, namespace: &str) -> Result<Rc<[Value]>, String>;
}

/// An object that can be paused.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its kind.
    pub kind: Pausable,
    /// The object, in the version that was judged.
    pub object: Value,
}

/// A target, with the objects around it.
pub(crate) struct Family {
    pub target: Target,
    /// Its pods that hold GPUs.
    pub pods: Vec<Value>,
    /// All its pods, and the owners between those and it.
    pub below: Vec<Value>,
    /// The job that a Workload stands for, any schedule above that, and then the namespace.
    pub above: Vec<Value>,
    /// All that scale something in its namespace.
    pub autoscalers: Vec<Value>,
}

impl Target {
    /// Its name.
    pub fn name(&self) -> &str {
        text(&self.object, "name")
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        text(&self.object, "namespace")
    }

    /// The name of the job or the server that it stands for.
    pub(crate) fn workload_name(&self) -> &str {
        owner(&self.object).filter(|_| self.is_kueues()).and_then(|job| job["name"].as_str()).unwrap_or(self.name())
    }

    pub(crate) fn is_kueues(&self) -> bool {
        self.kind.row.group == kueue::GROUP
    }

    /// As kubectl takes it.
    pub(crate) fn arguments(&self) -> String {
        format!("{}/{} -n {}", self.kind.row.kind.to_lowercase(), self.name(), self.namespace())
    }

    /// The start of a merge patch that applies to this version only.
    pub(crate) fn patch(&self) -> Value {
        json!({ "metadata": { "uid": text(&self.object, "uid"), "resourceVersion": text(&self.object, "resourceVersion") } })
    }
}

impl Family {
    pub fn of(suspect: &Suspect, objects: &dyn Objects) -> Result<Self, Hold> {
        let namespace = suspect.subject.namespace.as_deref().unwrap_or_default();
        let place = Place { objects, cluster: &suspect.subject.cluster, namespace };
        let was_judged = |pod: &Value| {
            suspect.pods.iter().any(|holder| {
                *holder.pod.name == *text(pod, "name") && pod["spec"]["nodeName"] == *holder.node_ledger.node.name
            })
        };
        let all = place.list(&ApiKind::new("", "Pod"))?;
        let running = || all.iter().filter(|pod| is_running(pod));
        let (top, mut above) = topmost(place.owners(running().find(|pod| was_judged(pod)).ok_or(Hold::Changed)?)?)?;
        let target = place.target(&top)?;

        let (mut pods, mut below) = (Vec::new(), Vec::new());
        for pod in running() {
            let mut chain = place.owners(pod)?;
            let depth = chain.iter().position(|owner| text(owner, "uid") == text(&top, "uid"));
            if was_judged(pod) != depth.is_some() && (was_judged(pod) || asks_for_gpus(pod)) {
                return Err(Hold::Changed);
            }
            pods.extend(was_judged(pod).then(|| pod.clone()));
            below.extend(chain.drain(..depth.unwrap_or(0)));
        }
        if pods.len() != suspect.pods.iter().map(|holder| &holder.pod.name).collect::<BTreeSet<_>>().len() {
            return Err(Hold::Changed);
        }
        if target.is_kueues() {
            above.insert(0, top);
        }
        let namespaces = objects.list(place.cluster, &ApiKind::new("", "Namespace"), "").map_err(Hold::Unreadable)?;
        above.push(namespaces.iter().find(|other| text(other, "name") == namespace).ok_or(Hold::Changed)?.clone());
        let scalers = [("autoscaling", "HorizontalPodAutoscaler"), ("keda.sh", "ScaledObject")];
        let [by_kubernetes, by_keda] = scalers.map(|(group, kind)| place.list(&ApiKind::new(group, kind)));
        Ok(Self { target, pods, below, above, autoscalers: [by_keda?, by_kubernetes?].concat() })
    }

    /// Whether a container with GPUs has been running since `time`. What is stuck beside it is then a sidecar.
    pub fn has_run_since(&self, time: Time) -> bool {
        let has_run = |pod: &Value, status: &Value| {
            let started =
                status["state"]["running"]["startedAt"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            let named = || items(&pod["spec"]["containers"]).filter(|container| has_gpus(container));
            started.is_some_and(|other| Time::from(other) <= time)
                && (named().next().is_none() || named().any(|container| container["name"] == status["name"]))
        };
        self.pods.iter().any(|pod| items(&pod["status"]["containerStatuses"]).any(|status| has_run(pod, status)))
    }

    /// It changes with the object, its spec or its pods. A Deployment's generation also counts its annotations.
    pub fn identity(&self) -> String {
        let uids: BTreeSet<&str> =
            self.pods.iter().chain([&self.target.object]).map(|object| text(object, "uid")).collect();
        format!("{:016x}", fingerprint(json!([uids, self.target.object["spec"]]).to_string().as_bytes()))
    }
}

struct Place<'a> {
    objects: &'a dyn Objects,
    cluster: &'a str,
    namespace: &'a str,
}

impl Place<'_> {
    fn list(&self, kind: &ApiKind) -> Result<Rc<[Value]>, Hold> {
        self.objects.list(self.cluster, kind, self.namespace).map_err(Hold::Unreadable)
    }

    /// `pod`, and its owners upwards for as long as they are of known kinds and exist.
    fn owners(&self, pod: &Value) -> Result<Vec<Value>, Hold> {
        let mut chain = vec![pod.clone()];
        while let Some(reference) = chain.last().and_then(owner).filter(|_| chain.len() < LONGEST_CHAIN) {
            let kind = kind_of(reference);
            if pausable_owner(&kind).is_none() && !PASSED.contains(&(&kind.group, &kind.kind)) {
                break;
            }
            let Some(found) =
                self.list(&kind)?.iter().find(|object| object["metadata"]["uid"] == reference["uid"]).cloned()
            else {
                break;
            };
            chain.push(found);
        }
        Ok(chain)
    }

    /// The object that pauses `top`: itself, or its Workload if Kueue would resume it.
    fn target(&self, top: &Value) -> Result<Target, Hold> {
        let object = if kueue::owns_pause(top) { self.workload_of(top)? } else { top.clone() };
        let kind = WorkloadKind::of_object(&object).and_then(Pausable::of).ok_or_else(|| unpausable(top))?;
        if !kind.keeps_object() && !is_jupyterhub_server(&object) {
            return Err(Hold::NoPause("A pod with no owner can only be deleted".to_owned()));
        }
        Ok(Target { kind, object })
    }

    fn workload_of(&self, job: &Value) -> Result<Value, Hold> {
        let is_finished = |condition: &Value| condition["type"] == "Finished" && condition["status"] == "True";
        let is_its = |workload: &&Value| {
            owner(workload).is_some_and(|reference| reference["uid"] == job["metadata"]["uid"])
                && !items(&workload["status"]["conditions"]).any(is_finished)
        };
        match self.list(&ApiKind::new(kueue::GROUP, "Workload"))?.iter().filter(is_its).collect::<Vec<_>>()[..] {
            [workload] => Ok(workload.clone()),
            _ => Err(Hold::Reverted("Kueue".to_owned())),
        }
    }
}

/// Only the top of a chain stays paused, and a Job under a schedule, which is returned beside it.
fn topmost(mut chain: Vec<Value>) -> Result<(Value, Vec<Value>), Hold> {
    if let Some(unknown) = chain.last().and_then(owner) {
        return Err(if pausable_owner(&kind_of(unknown)).is_some() { Hold::Changed } else { unpausable(unknown) });
    }
    let above = Vec::from_iter(chain.pop_if(|owner| owner["kind"] == "CronJob"));
    Ok((chain.pop().unwrap_or_default(), above))
}

fn pausable_owner(kind: &ApiKind) -> Option<Pausable> {
    WorkloadKind::owners().find(|row| row.api_kind() == *kind).and_then(Pausable::of)
}

fn unpausable(owner: &Value) -> Hold {
    Hold::NoPause(format!("It is part of a {}, which guard can't pause", owner["kind"].as_str().unwrap_or("thing")))
}

fn owner(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].as_array()?.iter().max_by_key(|reference| reference["controller"] == true)
}

fn kind_of(object: &Value) -> ApiKind {
    ApiKind::of(object["apiVersion"].as_str().unwrap_or_default(), object["kind"].as_str().unwrap_or_default())
}

/// A field of the metadata.
pub(crate) fn text<'v>(object: &'v Value, field: &str) -> &'v str {
    object["metadata"][field].as_str().unwrap_or_default()
}

pub(crate) fn annotation<'v>(object: &'v Value, key: &str) -> Option<&'v str> {
    object["metadata"]["annotations"][key].as_str().map(str::trim)
}

fn is_running(pod: &Value) -> bool {
    let has_ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    pod["spec"]["nodeName"].as_str().is_some_and(|node| !node.is_empty())
        && !has_ended
        && text(pod, "deletionTimestamp").is_empty()
}

fn asks_for_gpus(pod: &Value) -> bool {
    let spec = &pod["spec"];
    items(&spec["containers"]).chain(items(&spec["initContainers"])).any(has_gpus)
        || items(&spec["resourceClaims"]).next().is_some()
        || ["gpu-fraction", "gpu-memory"].iter().any(|key| annotation(pod, key).is_some())
}

fn has_gpus(container: &Value) -> bool {
    let mut limits = container["resources"]["limits"].as_object().into_iter().flatten();
    let is_gpu = |name: &str| {
        name.contains("gpu") || name.contains("/mig-") || VENDORS.iter().any(|vendor| vendor.resource == name)
    };
    limits.any(|(name, amount)| is_gpu(name) && amount != "0")
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
