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
    /// Whether it asks for an accelerator anywhere.
    pub names_accelerator: bool,
}

/// The objects that are applied together.
pub struct Manifests<'a> {
    described: &'a [(String, u32)],
    /// The autoscalers, by the kind and the name of their targets.
    autoscalers: BTreeMap<(String, String), Vec<&'a Value>>,
    claim_templates: BTreeMap<String, &'a Value>,
}

impl<'a> Manifests<'a> {
    /// `described` has the resources that the settings name, each with the amount that makes one GPU.
    pub fn new(objects: impl Iterator<Item = &'a Value>, described: &'a [(String, u32)]) -> Self {
        let mut manifests = Self { described, autoscalers: BTreeMap::new(), claim_templates: BTreeMap::new() };
        for object in objects {
            let target = &object["spec"]["scaleTargetRef"];
            match object["kind"].as_str() {
                Some("HorizontalPodAutoscaler" | "ScaledObject") => {
                    let key = (target["kind"].as_str().unwrap_or("Deployment").to_owned(), text(&target["name"]));
                    manifests.autoscalers.entry(key).or_default().push(object);
                }
                Some("ResourceClaimTemplate") => {
                    _ = manifests.claim_templates.insert(text(&object["metadata"]["name"]), object)
                }
                _ => {}
            }
        }
        manifests
    }

    /// What `object` declares. None if it makes no pods.
    pub fn declared(&self, object: &Value) -> Result<Option<Declared>, String> {
        let (metadata, kind, row) = (&object["metadata"], text(&object["kind"]), WorkloadKind::of_object(object));
        let names_accelerator = names_accelerator(object);
        // A runtime or a template is what other objects make their pods from.
        if row.is_none() && (!names_accelerator || kind.ends_with("Runtime") || kind.ends_with("Template")) {
            return Ok(None);
        }
        let name = [text(&metadata["name"]), text(&metadata["generateName"])].into_iter().find(|name| !name.is_empty());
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
        for (template, count) in templates.iter().flatten().flatten() {
            let mut needs = Needs::of(template, self.described).map_err(blame)?;
            match self.claimed(template) {
                Some(claimed) => needs.accelerators.extend(claimed),
                None => pods = Err("It claims devices, and their ResourceClaimTemplate is not among the manifests."),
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
        Ok(Some(Declared { workload, labels, pods, names_accelerator }))
    }

    fn autoscaled(&self, workload: &Workload) -> Result<Option<Count>, String> {
        let autoscalers = self.autoscalers.get(&(workload.kind.to_string(), workload.name.to_string()));
        let is_beside = |autoscaler: &&&Value| {
            let namespace = text(&autoscaler["metadata"]["namespace"]);
            namespace == *workload.namespace || namespace.is_empty() || workload.namespace.is_empty()
        };
        let Some(autoscaler) = autoscalers.into_iter().flatten().find(is_beside) else { return Ok(None) };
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
    fn claimed(&self, template: &Value) -> Option<Vec<(String, Resource, f64)>> {
        let mut claimed = Vec::new();
        for claim in items(&template["spec"]["resourceClaims"]) {
            let template = self.claim_templates.get(claim["resourceClaimTemplateName"].as_str()?)?;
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
    /// The value of the label `key` on its pods, or else on itself.
    pub fn label(&self, key: &str) -> Option<&Name> {
        self.labels.iter().find_map(|labels| labels.get(key))
    }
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
        || fields(value).map(|(_, field)| field).chain(items(value)).any(names_accelerator)
}
