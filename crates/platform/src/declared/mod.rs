//! The pods that manifests would make, before they are applied.

mod needs;
pub(crate) mod pod_sets;

use std::collections::BTreeMap;

use model::{Labels, Name, Workload, label_key};
use serde_json::Value;

pub use self::needs::Needs;
use self::needs::text;
pub use self::pod_sets::Count;
use self::pod_sets::{fields, number};
use crate::{Resource, VENDORS, WorkloadKind, items, kueue};

/// KEDA's, where a ScaledObject states none.
const DEFAULT_MOST_REPLICAS: u32 = 100;

/// A workload as its manifest has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    /// Its namespace is empty if the manifest names none.
    pub workload: Workload,
    /// The labels of its pods, and then its own.
    pub labels: Vec<Labels>,
    /// Its pods that ask for an accelerator, or why they are not known.
    pub pods: Result<Vec<(Needs, Count)>, &'static str>,
    /// Whether anything in it, or in a runtime that it names, hints at an accelerator.
    pub may_have_gpus: bool,
    /// What an autoscaler among the manifests makes of its count.
    pub scaled: Option<Count>,
    /// When it runs, if it is a CronJob.
    pub schedule: Option<String>,
}

/// The objects that are applied together.
pub struct Manifests<'a> {
    described: &'a [(String, u32)],
    /// The autoscalers, by the kind and the name of their targets.
    autoscalers: BTreeMap<(String, String), Vec<&'a Value>>,
    /// By name. Several namespaces may have one.
    claim_templates: BTreeMap<String, Vec<&'a Value>>,
    /// The runtimes, by name, each with whether it asks for an accelerator.
    runtimes: BTreeMap<String, bool>,
    /// By name, for the Rollouts that take their pods from one.
    deployments: BTreeMap<String, Vec<&'a Value>>,
}

impl<'a> Manifests<'a> {
    /// `described` has the resources that the settings name, each with the amount that makes one GPU.
    pub fn new(objects: impl Iterator<Item = &'a Value>, described: &'a [(String, u32)]) -> Self {
        let (autoscalers, claim_templates, runtimes, deployments) = Default::default();
        let mut manifests = Self { described, autoscalers, claim_templates, runtimes, deployments };
        for object in objects {
            let target = &object["spec"]["scaleTargetRef"];
            match object["kind"].as_str() {
                Some("HorizontalPodAutoscaler" | "ScaledObject") => {
                    let key = (target["kind"].as_str().unwrap_or("Deployment").to_owned(), text(&target["name"]));
                    manifests.autoscalers.entry(key).or_default().push(object);
                }
                Some("ResourceClaimTemplate") => {
                    manifests.claim_templates.entry(text(&object["metadata"]["name"])).or_default().push(object)
                }
                Some("Deployment") => {
                    manifests.deployments.entry(text(&object["metadata"]["name"])).or_default().push(object)
                }
                Some(kind) if kind.ends_with("Runtime") => {
                    manifests.runtimes.insert(text(&object["metadata"]["name"]), names_accelerator(object));
                }
                _ => {}
            }
        }
        manifests
    }

    /// What the object at `place` among the manifests declares. None if it makes no pods.
    pub fn declared(&self, object: &Value, place: usize) -> Result<Option<Declared>, String> {
        let (metadata, kind, row) = (&object["metadata"], text(&object["kind"]), WorkloadKind::of_object(object));
        if let Some(target) = object["spec"].get("scaleTargetRef") {
            return self.of_autoscaler(metadata, target);
        }
        let named = object["spec"]["workloadRef"]["name"].as_str().and_then(|name| self.deployments.get(name));
        if let Some(deployment) = named.into_iter().flatten().find(|named| is_in(named, &text(&metadata["namespace"])))
        {
            let mut whole = object.clone();
            (whole["spec"]["template"], whole["spec"]["workloadRef"]) =
                (deployment["spec"]["template"].clone(), Value::Null);
            return self.declared(&whole, place);
        }
        // A TrainJob's runtime is taken to have GPUs, unless the manifests show that it has none.
        let runtimes = [("/spec/runtimeRef/name", true), ("/spec/predictor/model/runtime", false)];
        let by_runtime = runtimes.into_iter().any(|(path, is_likely)| {
            object.pointer(path).is_some_and(|name| self.runtimes.get(&text(name)).copied().unwrap_or(is_likely))
        });
        let names_accelerator = names_accelerator(object);
        // A runtime or a template is what other objects make their pods from.
        if row.is_none() && (!names_accelerator || kind.ends_with("Runtime") || kind.ends_with("Template")) {
            return Ok(None);
        }
        // Each object with a `generateName` is one more.
        let generated = metadata["generateName"].as_str().map(|start| format!("{start}{place}"));
        let name = Some(text(&metadata["name"])).filter(|name| !name.is_empty()).or(generated);
        let name = name.ok_or_else(|| format!("a {kind} has no name"))?;
        let workload =
            Workload { namespace: text(&metadata["namespace"]).into(), name: name.into(), kind: kind.into() };
        let blame = |problem: String| format!("{} {}: {problem}", workload.kind, workload.name);
        let templates = row.map(|row| (row.pod_sets.0)(object)).transpose().map_err(blame)?;
        // A queue admits what is suspended in it.
        let is_paused =
            row.and_then(|row| row.pause).is_some_and(|pause| pause.is_on(object)) && !kueue::owns_pause(object);
        let scaled = self.autoscaled(&workload).map_err(blame)?;
        let mut labels = Vec::new();
        let mut pods = match &templates {
            None => Err("Its kind is not known."),
            Some(None) => Err("Its pods are declared in another object."),
            Some(Some(_)) => Ok(Vec::new()),
        };
        let mut may_have_gpus = names_accelerator || by_runtime;
        for (template, count) in templates.iter().flatten().flatten() {
            let mut needs = Needs::of(template, self.described).map_err(blame)?;
            match self.claimed(template, &workload.namespace) {
                Some(claimed) => needs.accelerators.extend(claimed),
                None => {
                    may_have_gpus = true;
                    pods = Err("It claims devices, and their ResourceClaimTemplate is not among the manifests.");
                }
            }
            if let Some(pods) = pods.as_mut().ok().filter(|_| !needs.accelerators.is_empty()) {
                labels.push(labels_of(template));
                pods.push((needs, if is_paused { Count::Exactly(0) } else { scaled.unwrap_or(*count) }));
            }
        }
        // Such as a container that a wrong indentation has put elsewhere.
        if names_accelerator && pods.as_ref().is_ok_and(Vec::is_empty) {
            pods = Err("It asks for an accelerator outside the containers of its pod templates.");
        }
        labels.push(labels_of(object));
        Ok(Some(Declared {
            workload,
            labels,
            pods,
            may_have_gpus,
            scaled,
            schedule: object["spec"]["schedule"].as_str().map(str::to_owned),
        }))
    }

    /// The target of an autoscaler. A manifest of the target itself takes the place of this.
    fn of_autoscaler(&self, metadata: &Value, target: &Value) -> Result<Option<Declared>, String> {
        let (namespace, name) = (text(&metadata["namespace"]).into(), text(&target["name"]).into());
        let workload = Workload { namespace, name, kind: target["kind"].as_str().unwrap_or("Deployment").into() };
        let scaled = self.autoscaled(&workload).map_err(|problem| format!("an autoscaler: {problem}"))?;
        let pods = Err("Only its autoscaler is among the manifests. Give its own manifest too.");
        Ok(scaled.map(|_| Declared {
            workload,
            labels: Vec::new(),
            pods,
            may_have_gpus: false,
            scaled,
            schedule: None,
        }))
    }

    fn autoscaled(&self, workload: &Workload) -> Result<Option<Count>, String> {
        let autoscalers = self.autoscalers.get(&(workload.kind.to_string(), workload.name.to_string()));
        let is_its = |autoscaler: &&&Value| is_in(autoscaler, &workload.namespace);
        let Some(autoscaler) = autoscalers.into_iter().flatten().find(is_its) else { return Ok(None) };
        let (keys, fewest) = match autoscaler["kind"] == "ScaledObject" {
            true => (["minReplicaCount", "maxReplicaCount"], 0),
            false => (["minReplicas", "maxReplicas"], 1),
        };
        let fewest = number(&autoscaler["spec"], keys[0])?.unwrap_or(fewest);
        Ok(Some(Count::Between(
            fewest,
            number(&autoscaler["spec"], keys[1])?.unwrap_or(DEFAULT_MOST_REPLICAS).max(fewest),
        )))
    }

    /// The GPUs that a pod claims by DRA. None if a claim's template is not known.
    fn claimed(&self, template: &Value, namespace: &str) -> Option<Vec<(String, Resource, f64)>> {
        let mut claimed = Vec::new();
        for claim in items(&template["spec"]["resourceClaims"]) {
            let named = self.claim_templates.get(claim["resourceClaimTemplateName"].as_str()?)?;
            let template = named.iter().find(|template| is_in(template, namespace))?;
            for request in items(&template["spec"]["spec"]["devices"]["requests"]) {
                let request = request.get("exactly").unwrap_or(request);
                let class = request["deviceClassName"].as_str().filter(|_| request["allocationMode"] != "All")?;
                match VENDORS.iter().find(|vendor| vendor.dra_driver == class) {
                    Some(vendor) => claimed.push((
                        Resource::key(vendor.resource),
                        Resource::Gpu,
                        request["count"].as_f64().unwrap_or(1.0),
                    )),
                    None if class.contains("gpu") || class.contains("mig") => return None,
                    None => {}
                }
            }
        }
        Some(claimed)
    }
}

impl Declared {
    /// Whether only its autoscaler is among the manifests.
    pub fn is_only_scaled(&self) -> bool {
        self.labels.is_empty()
    }

    /// The value of the label `key` on its pods, or else on itself.
    pub fn label(&self, key: &str) -> Option<&Name> {
        self.labels.iter().find_map(|labels| labels.get(key))
    }
}

/// A manifest that names no namespace may be in any.
fn is_in(object: &Value, namespace: &str) -> bool {
    let own = text(&object["metadata"]["namespace"]);
    own == namespace || own.is_empty() || namespace.is_empty()
}

fn labels_of(object: &Value) -> Labels {
    fields(&object["metadata"]["labels"]).map(|(key, value)| (label_key(key).into(), text(value).into())).collect()
}

fn names_accelerator(value: &Value) -> bool {
    let is_asked = |(name, amount): (&String, &Value)| {
        let name = Some(name).filter(|name| name.contains('/') && !matches!(&*text(amount), "0" | ""));
        name.and_then(|name| Resource::named(&Resource::key(name))).is_some_and(Resource::is_accelerator)
    };
    ["requests", "limits"].into_iter().flat_map(|key| fields(&value["resources"][key])).any(is_asked)
        || value["gpu"]["quantity"].as_f64().is_some_and(|quantity| quantity > 0.0)
        || fields(value).map(|(_, field)| field).chain(items(value)).any(names_accelerator)
}
