//! Where each kind of workload declares its pods, and how many. `workloads.rs` names the function of each kind.

use serde_json::{Map, Value, json};

use crate::items;

/// More replicas than any cluster has pods.
const MOST_PODS: u64 = 1_000_000;

/// A pod template, with `metadata` and `spec`, and its count.
pub(crate) type Template = (Value, Count);
/// None where the object does not say what its pods are.
pub(crate) type Templates = Result<Option<Vec<Template>>, String>;

/// How many pods a template makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    /// So many.
    Exactly(u32),
    /// As many as run today, or one if none does.
    Unstated,
    /// An autoscaler chooses, between these two.
    Between(u32, u32),
    /// One on each node that suits it.
    EachNode,
}

pub(crate) fn replicated(object: &Value) -> Templates {
    let spec = &object["spec"];
    let count = number(spec, "replicas")?.map_or(Count::Unstated, Count::Exactly);
    Ok(spec.get("template").map(|template| vec![(template.clone(), count)]))
}

pub(crate) fn pod(object: &Value) -> Templates {
    Ok(Some(vec![(object.clone(), Count::Exactly(1))]))
}

pub(crate) fn notebook(object: &Value) -> Templates {
    pod(&object["spec"]["template"])
}

pub(crate) fn daemon_set(object: &Value) -> Templates {
    Ok(Some(vec![(object["spec"]["template"].clone(), Count::EachNode)]))
}

pub(crate) fn job(object: &Value) -> Templates {
    Ok(Some(vec![jobs(&object["spec"], 1)?]))
}

pub(crate) fn cron_job(object: &Value) -> Templates {
    job(&object["spec"]["jobTemplate"])
}

pub(crate) fn job_set(object: &Value) -> Templates {
    let replicated = |group: &Value| jobs(&group["template"]["spec"], number(group, "replicas")?.unwrap_or(1));
    all(items(&object["spec"]["replicatedJobs"]).map(replicated))
}

pub(crate) fn volcano_job(object: &Value) -> Templates {
    all(items(&object["spec"]["tasks"]).map(|task| counted(task, "replicas", 0)))
}

pub(crate) fn kubeflow_job(object: &Value) -> Templates {
    let specs = fields(&object["spec"]).filter(|(key, _)| key.ends_with("ReplicaSpecs"));
    all(specs.flat_map(|(_, roles)| fields(roles)).map(|(_, role)| counted(role, "replicas", 1)))
}

pub(crate) fn queued_workload(object: &Value) -> Templates {
    all(items(&object["spec"]["podSets"]).map(|set| counted(set, "count", 1)))
}

pub(crate) fn leader_worker_set(object: &Value) -> Templates {
    let group = &object["spec"]["leaderWorkerTemplate"];
    let (groups, size) = (number(&object["spec"], "replicas")?.unwrap_or(1), number(group, "size")?.unwrap_or(1));
    let (worker, workers) = (&group["workerTemplate"], groups.saturating_mul(size.saturating_sub(1)));
    let leader = group.get("leaderTemplate").unwrap_or(worker);
    Ok(Some(vec![(leader.clone(), Count::Exactly(groups)), (worker.clone(), Count::Exactly(workers))]))
}

/// A RayJob with no cluster of its own runs on one that is there anyway.
pub(crate) fn ray(object: &Value) -> Templates {
    let spec = &object["spec"];
    let cluster = spec.get("rayClusterSpec").or(spec.get("rayClusterConfig")).unwrap_or(spec);
    let workers = |group: &Value| {
        let hosts = number(group, "numOfHosts")?.unwrap_or(1);
        let (fewest, most) =
            (number(group, "minReplicas")?.unwrap_or(0), number(group, "maxReplicas")?.unwrap_or(u32::MAX));
        let pods = |replicas: u32| replicas.min(most).max(fewest).saturating_mul(hosts);
        let count = match number(group, "replicas")?.unwrap_or(0) {
            _ if group["suspend"] == true => Count::Exactly(0),
            _ if cluster["enableInTreeAutoscaling"] == true && fewest < most => {
                Count::Between(pods(fewest), pods(most))
            }
            replicas => Count::Exactly(pods(replicas)),
        };
        Ok((group["template"].clone(), count))
    };
    let head = cluster.get("headGroupSpec").map(|head| Ok((head["template"].clone(), Count::Exactly(1))));
    all(head.into_iter().chain(items(&cluster["workerGroupSpecs"]).map(workers)))
}

/// A component is a pod's spec. Its container may be under `model`, or under the name of a framework.
pub(crate) fn inference_service(object: &Value) -> Templates {
    let spec = &object["spec"];
    let component = |component: &Value| {
        let inline = fields(component).map(|(_, field)| field).filter(|field| field.get("resources").is_some());
        let containers: Vec<Value> = inline.chain(items(&component["containers"])).map(resources_of).collect();
        let fewest = number(component, "minReplicas")?.unwrap_or(1);
        let count = match number(component, "maxReplicas")?.filter(|most| *most > 0) {
            _ if object["metadata"]["annotations"]["serving.kserve.io/stop"] == "true" => Count::Exactly(0),
            Some(most) if most <= fewest => Count::Exactly(fewest),
            most => Count::Between(fewest, most.unwrap_or(u32::MAX)),
        };
        Ok((template(component, containers), count))
    };
    let components = ["predictor", "transformer", "explainer"].into_iter().filter_map(|name| spec.get(name));
    let (predictor, model) = (&spec["predictor"], &spec["predictor"]["model"]);
    let is_in_runtime = model.get("runtime").is_some() && model.get("resources").is_none();
    Ok(all(components.map(component))?.filter(|_| predictor.get("workerSpec").is_none() && !is_in_runtime))
}

pub(crate) fn spark(object: &Value) -> Templates {
    let spec = &object["spec"];
    let pods = |role: &Value, count| {
        let limits = role["gpu"]["name"].as_str().map(|name| json!({ name: role["gpu"]["quantity"] }));
        let mut template = template(role, vec![json!({ "resources": { "limits": limits } })]);
        if let Some(selector) = spec.get("nodeSelector") {
            template["spec"]["nodeSelector"] = selector.clone();
        }
        (template, count)
    };
    let (dynamic, instances) = (&spec["dynamicAllocation"], number(&spec["executor"], "instances")?);
    let executors = match dynamic["enabled"] == true {
        true => {
            let first = [instances, number(dynamic, "minExecutors")?, number(dynamic, "initialExecutors")?];
            let most = number(dynamic, "maxExecutors")?.unwrap_or(u32::MAX);
            Count::Between(first.into_iter().flatten().max().unwrap_or(0).min(most), most)
        }
        false => Count::Exactly(instances.unwrap_or(1)),
    };
    Ok(Some(vec![pods(&spec["driver"], Count::Exactly(1)), pods(&spec["executor"], executors)]))
}

/// What it leaves out is in its runtime.
pub(crate) fn train_job(object: &Value) -> Templates {
    let trainer = &object["spec"]["trainer"];
    let pods = |(resources, nodes)| {
        vec![(template(&Value::Null, vec![json!({ "resources": resources })]), Count::Exactly(nodes))]
    };
    Ok(trainer.get("resourcesPerNode").zip(number(trainer, "numNodes")?).map(pods))
}

/// Each template counts as one pod, whatever the order of its steps.
pub(crate) fn workflow(object: &Value) -> Templates {
    let spec = &object["spec"];
    let pod = |step: &Value| {
        let inline = ["container", "script"].into_iter().filter_map(|key| step.get(key));
        let containers = inline.chain(items(&step["containerSet"]["containers"])).map(resources_of).collect();
        let placing: Map<_, _> = fields(spec)
            .chain(fields(step))
            .filter(|(key, _)| PLACING.contains(&&***key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        (template(&placing.into(), containers), Count::Exactly(1))
    };
    Ok(spec.get("templates").map(|steps| items(steps).map(pod).collect()))
}

const PLACING: [&str; 3] = ["nodeSelector", "affinity", "tolerations"];

/// The template of a kind that has its pods' labels and placing side by side in `holder`.
fn template(holder: &Value, containers: Vec<Value>) -> Value {
    let placing = PLACING.into_iter().map(|key| (key.to_owned(), holder[key].clone()));
    let spec: Map<_, _> = placing.chain([("containers".to_owned(), containers.into())]).collect();
    json!({ "metadata": { "labels": holder["labels"] }, "spec": spec })
}

fn resources_of(container: &Value) -> Value {
    json!({ "resources": container["resources"] })
}

fn jobs(spec: &Value, jobs: u32) -> Result<Template, String> {
    let at_once = number(spec, "parallelism")?.unwrap_or(1).min(number(spec, "completions")?.unwrap_or(u32::MAX));
    Ok((spec["template"].clone(), Count::Exactly(at_once.saturating_mul(jobs))))
}

fn counted(group: &Value, key: &str, default: u32) -> Result<Template, String> {
    Ok((group["template"].clone(), Count::Exactly(number(group, key)?.unwrap_or(default))))
}

fn all(templates: impl Iterator<Item = Result<Template, String>>) -> Templates {
    templates.collect::<Result<_, _>>().map(Some)
}

pub(super) fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(super) fn number(holder: &Value, key: &str) -> Result<Option<u32>, String> {
    let count = |value: &Value| value.as_u64().filter(|count| *count <= MOST_PODS).map(|count| count as u32);
    let problem = || format!("`{key}` must be a whole number from 0 to 1,000,000, without quotes");
    holder.get(key).filter(|value| !value.is_null()).map(|value| count(value).ok_or_else(problem)).transpose()
}
