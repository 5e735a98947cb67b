//! What one pod of a template asks of its node.

use std::collections::BTreeMap;

use model::{Name, Requirement, Resources, Taint, label_key};
use objects::Container;
use serde::Deserialize;
use serde_json::Value;

use super::pod_sets::fields;
use crate::{Part, Resource, Scale, Scope, VENDORS, items};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// KAI takes the part of a GPU from an annotation.
const KAI_PARTS: [(&str, Scale); 2] = [("gpu-fraction", Scale::PerGpu(1)), ("gpu-memory", Scale::Mebibytes)];

/// What one pod asks of its node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// Each resource of an accelerator, by its name as [`Resource::key`] spells it, with the amount.
    pub accelerators: Vec<(String, Resource, f64)>,
    /// Its CPUs and memory.
    pub requests: Resources,
    /// A node must meet all conditions of one of these.
    pub terms: Vec<Vec<Requirement>>,
    /// Whether no two of its pods may share a node.
    pub spreads: bool,
    /// The key and the effect of each. An empty one stands for any.
    tolerations: Vec<(String, String)>,
}

impl Needs {
    /// `described` has the resources that the settings name, each with the amount that makes one GPU.
    pub(super) fn of(template: &Value, described: &[(String, u32)]) -> Result<Self, String> {
        let spec = &template["spec"];
        let mut amounts = effective_requests(spec)?;
        let mut take = |name: &str| amounts.remove(name).unwrap_or(0.0);
        let requests = Resources { cpus: take("cpu"), memory_gib: take("memory") / f64::from(1 << 30) };
        let accelerator = |(name, amount): (String, f64)| {
            let name = match described.iter().find(|(known, _)| Resource::key(known) == name) {
                Some((_, per_gpu)) => Resource::described(&name, *per_gpu),
                None => name,
            };
            let resource = Resource::named(&name).filter(|resource| resource.is_accelerator() && amount > 0.0)?;
            Some((name, resource, amount))
        };
        let by_annotation = KAI_PARTS.into_iter().filter_map(|(key, scale)| {
            let amount: f64 = template["metadata"]["annotations"][key].as_str()?.parse().ok()?;
            let resource = Resource::Part(Part { scale, scope: Scope::Total });
            (amount > 0.0 && amount.is_finite()).then(|| (Resource::key(VENDORS[0].resource), resource, amount))
        });
        let apart = items(&spec["affinity"]["podAntiAffinity"][REQUIRED]);
        let toleration = |toleration: &Value| (text(&toleration["key"]), text(&toleration["effect"]));
        Ok(Self {
            accelerators: amounts.into_iter().filter_map(accelerator).chain(by_annotation).collect(),
            requests,
            terms: terms(spec),
            spreads: apart.into_iter().any(|rule| rule["topologyKey"] == "kubernetes.io/hostname"),
            tolerations: items(&spec["tolerations"]).map(toleration).collect(),
        })
    }

    /// The devices that it asks for.
    pub fn devices(&self) -> f64 {
        self.accelerators.iter().filter(|(_, resource, _)| resource.is_device()).map(|(.., amount)| amount).sum()
    }

    /// The clouds add the toleration for a taint that has the name of a resource which the pod requests.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let covers = |stated: &str, actual: &str| stated.is_empty() || stated == actual;
        &*taint.effect == "PreferNoSchedule"
            || self.tolerations.iter().any(|(key, effect)| covers(key, &taint.key) && covers(effect, &taint.effect))
            || self.accelerators.iter().any(|(name, ..)| *name == Resource::key(&taint.key))
    }
}

/// The scheduler's rule: sidecars run beside all that follows them, and other init containers run alone.
fn effective_requests(spec: &Value) -> Result<BTreeMap<String, f64>, String> {
    let list = |key: &str| {
        let requests_only = |container: &Value| {
            let mut lean =
                serde_json::json!({ "resources": container["resources"], "restartPolicy": container["restartPolicy"] });
            objects::drop_nulls(&mut lean);
            Container::deserialize(lean).map_err(|error| format!("the resources of a container can't be read: {error}"))
        };
        match &spec[key] {
            Value::Array(containers) => containers.iter().map(requests_only).collect(),
            Value::Null => Ok(Vec::new()),
            _ => Err(format!("`{key}` must be a list")),
        }
    };
    let (mut running, mut most) = (BTreeMap::<String, f64>::new(), BTreeMap::<String, f64>::new());
    let init = list("initContainers")?.into_iter().map(|init| (init.restart_policy.as_deref() == Some("Always"), init));
    for (stays, container) in init.chain(list("containers")?.into_iter().map(|container| (true, container))) {
        for (name, amount) in container.requests().map(|(name, amount)| (Resource::key(name), amount)) {
            let together = running.get(&name).unwrap_or(&0.0) + amount;
            most.entry(name.clone()).and_modify(|most| *most = most.max(together)).or_insert(together);
            running.extend(stays.then_some((name, together)));
        }
    }
    Ok(most)
}

fn terms(spec: &Value) -> Vec<Vec<Requirement>> {
    let requirement = |key: &str, values, is_negated| Requirement { key: label_key(key).into(), values, is_negated };
    let equal = || fields(&spec["nodeSelector"]).map(|(key, value)| requirement(key, vec![text(value).into()], false));
    let expression = |expression: &Value| {
        let (key, operator) = (text(&expression["key"]), text(&expression["operator"]));
        // `Gt` and `Lt` are taken to ask only that the label is there.
        let values =
            items(&expression["values"]).filter(|_| operator.ends_with("In")).map(|value| Name::from(text(value)));
        requirement(&key, values.collect(), matches!(&*operator, "NotIn" | "DoesNotExist"))
    };
    let term = |term: &Value| equal().chain(items(&term["matchExpressions"]).map(expression)).collect();
    let terms: Vec<_> = items(&spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]).map(term).collect();
    if terms.is_empty() { vec![equal().collect()] } else { terms }
}

/// YAML reads `true` or `8` without quotes as no text.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
