//! What a workload's pods ask for: how many GPUs, of which kind, in which pool.

use plan::NodeKind;
use plan::placement::Gpus;
use rules::Subject;
use serde_json::{Map, Value, json};

use crate::cluster::key_of;
use crate::folder::Folder;
use crate::new_pool::{POOL_KEY, is_on_any_node};
use crate::platform::{AKS_SPOT_TAINT, Platform};
use crate::sharing::mig_resource;
use crate::template::{NODE_TERMS, at, edit_pods, list_at, tolerate};

const WHOLE_GPUS: [&str; 2] = ["nvidia.com/gpu", "amd.com/gpu"];

pub(crate) fn lower(folder: &mut Folder, subject: &Subject, cards: u32) {
    let what = format!("set each pod's request and limit of GPUs to {cards}.");
    edit_pods(folder, &key_of(subject), &what, |all| {
        for template in with_gpus(all)? {
            for amounts in gpu_amounts(template)? {
                let (_, count) = amounts.iter_mut().find(|(name, _)| WHOLE_GPUS.contains(&name.as_str()))?;
                if count.as_u64().or_else(|| count.as_str()?.parse().ok())? > u64::from(cards) {
                    *count = cards.to_string().into();
                }
            }
        }
        Some(())
    });
}

pub(crate) fn relocate(folder: &mut Folder, subject: &Subject, to: &NodeKind, gpus: Option<Gpus>) {
    let (pool, platform) = (to.pool_shown(), Platform::of_pool(folder.cluster, &to.pool));
    let resource =
        if let Some(Gpus::Instance(profile)) = gpus { mig_resource(folder.cluster, &to.pool, profile) } else { None };
    let is_aks_spot = platform == Platform::Aks && to.is_spot();
    let taints = [(POOL_KEY, &**pool)].into_iter().chain(is_aks_spot.then_some((AKS_SPOT_TAINT, "spot")));
    let tolerations: Vec<String> = taints.clone().map(|(key, value)| format!("`{key}={value}:NoSchedule`")).collect();
    let what = format!(
        "set the `nodeSelector` `{POOL_KEY}: {pool}` in place of any on the old pool or hardware, and tolerate {}.{}",
        tolerations.join(" and "),
        resource.as_ref().map(|name| format!(" Request `{name}` in place of `nvidia.com/gpu`.")).unwrap_or_default()
    );
    let labels = folder.cluster.pool_labels.get(pool).cloned().unwrap_or_default();
    let holds_there = |key: &str, value: &Value| is_on_any_node(key) || labels.get(key).is_some_and(|own| value == own);
    let still_holds = |expression: &Value| {
        let (key, values) = (expression["key"].as_str().unwrap_or_default(), expression["values"].as_array());
        let is_listed = values.into_iter().flatten().any(|value| holds_there(key, value));
        is_on_any_node(key) || (expression["operator"] == "In" && is_listed)
    };
    edit_pods(folder, &key_of(subject), &what, |all| {
        for template in with_gpus(all)? {
            if let Some(resource) = &resource {
                for amounts in gpu_amounts(template)? {
                    let count = amounts.remove(WHOLE_GPUS[0])?;
                    amounts.insert(resource.clone(), count);
                }
            }
            let spec = &mut template["spec"];
            *at(spec, &["nodeSelector", POOL_KEY])? = (**pool).into();
            spec["nodeSelector"].as_object_mut()?.retain(|key, value| holds_there(key, value));
            if spec.pointer(&format!("/{}", NODE_TERMS.join("/"))).is_some() {
                // A node must meet one of the terms, so each gets a twin for the new pool.
                let terms = list_at(spec, &NODE_TERMS)?;
                let twin = |term: &Value| {
                    let expressions =
                        term["matchExpressions"].as_array().into_iter().flatten().filter(|own| still_holds(own));
                    let in_pool = json!({ "key": POOL_KEY, "operator": "In", "values": [&**pool] });
                    json!({ "matchExpressions": expressions.cloned().chain([in_pool]).collect::<Value>() })
                };
                terms.extend(terms.iter().map(twin).collect::<Vec<_>>());
            }
            taints.clone().try_for_each(|(key, value)| tolerate(spec, key, Some(value)))?;
        }
        Some(())
    });
}

/// The templates whose pods ask for whole GPUs, if there are any.
fn with_gpus(mut templates: Vec<&mut Value>) -> Option<Vec<&mut Value>> {
    templates.retain(|template| has_gpu_pods(template));
    (!templates.is_empty()).then_some(templates)
}

pub(crate) fn has_gpu_pods(template: &Value) -> bool {
    template["spec"]["containers"].as_array().is_some_and(|all| all.iter().any(asks_for_gpus))
}

fn asks_for_gpus(container: &Value) -> bool {
    ["limits", "requests"].iter().any(|side| has_gpus(&container["resources"][side]))
}

fn has_gpus(amounts: &Value) -> bool {
    WHOLE_GPUS.iter().any(|name| amounts.get(name).is_some_and(|count| count != "0" && count != 0))
}

/// The container that asks for GPUs, if there is just one.
pub(crate) fn gpu_container(template: &mut Value) -> Option<&mut Value> {
    let mut holders = template["spec"]["containers"].as_array_mut()?.iter_mut().filter(|own| asks_for_gpus(own));
    holders.next().filter(|_| holders.next().is_none())
}

/// The limits and requests that name GPUs, if they are all one container's.
fn gpu_amounts(template: &mut Value) -> Option<Vec<&mut Map<String, Value>>> {
    let sides = gpu_container(template)?["resources"].as_object_mut()?.values_mut();
    Some(sides.filter(|amounts| has_gpus(amounts)).filter_map(Value::as_object_mut).collect())
}
