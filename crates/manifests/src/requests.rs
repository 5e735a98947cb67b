//! What a workload's pods ask for: how many GPUs, of which kind, in which pool.

use objects::Quantity;
use plan::NodeKind;
use plan::placement::Gpus;
use platform::{NodeProvider, VENDORS, Vendor};
use rules::Subject;
use serde_json::{Map, Value, json};

use crate::clouds::AKS_SPOT_TAINT;
use crate::cluster::key_of;
use crate::folder::Folder;
use crate::new_pool::{POOL_KEY, is_on_any_node};
use crate::pod_edits::edit_pods;
use crate::sharing::{MIG_READY, mig_resource};
use crate::template::{NODE_TERMS, at, list_at, tolerate};

pub(crate) fn lower(folder: &mut Folder, subject: &Subject, gpu_count: u32) {
    let what = format!("set each pod's request and limit of GPUs to {gpu_count}.");
    edit_pods(folder, &key_of(subject), &what, |all| {
        for template in with_gpus(all)? {
            for amounts in gpu_amounts(template)? {
                let (_, count) =
                    amounts.iter_mut().find(|(name, _)| VENDORS.iter().any(|vendor| vendor.resource == *name))?;
                if count.as_u64().or_else(|| count.as_str()?.parse().ok())? > u64::from(gpu_count) {
                    *count = gpu_count.to_string().into();
                }
            }
        }
        Some(())
    });
}

pub(crate) fn relocate(
    folder: &mut Folder,
    subject: &Subject,
    to: &NodeKind,
    gpus: Option<Gpus>,
    memory_gib: Option<f64>,
) {
    let (pool, provider) = (to.pool_shown(), folder.cluster.provider_of(&to.pool));
    let resource =
        if let Some(Gpus::Instance(profile)) = gpus { mig_resource(folder.cluster, &to.pool, profile) } else { None };
    let is_aks_spot = provider == Some(NodeProvider::Aks) && to.is_spot();
    let taints = [(POOL_KEY, &**pool)].into_iter().chain(is_aks_spot.then_some((AKS_SPOT_TAINT, "spot")));
    let tolerations: Vec<String> = taints.clone().map(|(key, value)| format!("`{key}={value}:NoSchedule`")).collect();
    let labels = folder.cluster.pool_labels.get(pool).cloned().unwrap_or_default();
    let selector: Vec<_> =
        [(POOL_KEY, &**pool)].into_iter().chain(labels.contains_key(MIG_READY.0).then_some(MIG_READY)).collect();
    let what = format!(
        "set the `nodeSelector` {} in place of any on the old pool or hardware, and tolerate {}.{}{}",
        selector.iter().map(|(key, value)| format!("`{key}: {value}`")).collect::<Vec<_>>().join(" and "),
        tolerations.join(" and "),
        resource.as_ref().map(|name| format!(" Request `{name}` in place of `nvidia.com/gpu`.")).unwrap_or_default(),
        memory_gib.map(|gib| format!(" Request {gib:.0} GiB of memory.")).unwrap_or_default()
    );
    let holds_there =
        |key: &str, value: &Value| is_on_any_node(key) || labels.get(key).is_some_and(|label| value == label);
    let still_holds = |expression: &Value| {
        let (key, values) = (expression["key"].as_str().unwrap_or_default(), expression["values"].as_array());
        let is_listed = values.into_iter().flatten().any(|value| holds_there(key, value));
        is_on_any_node(key) || (expression["operator"] == "In" && is_listed)
    };
    edit_pods(folder, &key_of(subject), &what, |all| {
        for template in with_gpus(all)? {
            if let Some(resource) = &resource {
                for amounts in gpu_amounts(template)? {
                    let count = amounts.remove(Vendor::of(&to.machine.gpu).resource)?;
                    amounts.insert(resource.clone(), count);
                }
            }
            if let Some(gib) = memory_gib {
                raise_memory(template, gib)?;
            }
            let spec = &mut template["spec"];
            for (key, value) in &selector {
                *at(spec, &["nodeSelector", key])? = (*value).into();
            }
            spec["nodeSelector"].as_object_mut()?.retain(|key, value| holds_there(key, value));
            if spec.pointer(&format!("/{}", NODE_TERMS.join("/"))).is_some() {
                // A node must meet one of the terms, so each gets a twin for the new pool.
                let terms = list_at(spec, &NODE_TERMS)?;
                let twin = |term: &Value| {
                    let expressions = term["matchExpressions"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter(|expression| still_holds(expression));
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

/// Raises the request of the container with the GPUs, so that the pod requests `gib` in all. No request passes its limit.
fn raise_memory(template: &mut Value, gib: f64) -> Option<()> {
    let in_gib = |amount: &Value| {
        serde_json::from_value::<Quantity>(amount.clone()).ok().map(|bytes| bytes.0 / f64::from(1 << 30))
    };
    let requested = |container: &Value| {
        ["requests", "limits"].iter().find_map(|side| in_gib(&container["resources"][side]["memory"]))
    };
    let all: f64 = template["spec"]["containers"].as_array()?.iter().filter_map(requested).sum();
    let container = gpu_container(template)?;
    let (wanted, limit) =
        ((requested(container).unwrap_or(0.0) + gib - all).ceil(), container["resources"]["limits"]["memory"].clone());
    if gib > all {
        let is_capped = in_gib(&limit).is_some_and(|limit| limit < wanted);
        *at(container, &["resources", "requests", "memory"])? =
            if is_capped { limit } else { format!("{wanted:.0}Gi").into() };
    }
    Some(())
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
    VENDORS.iter().any(|vendor| amounts.get(vendor.resource).is_some_and(|count| count != "0" && count != 0))
}

/// The container that asks for GPUs, if there is just one.
pub(crate) fn gpu_container(template: &mut Value) -> Option<&mut Value> {
    let mut holders =
        template["spec"]["containers"].as_array_mut()?.iter_mut().filter(|container| asks_for_gpus(container));
    holders.next().filter(|_| holders.next().is_none())
}

/// The limits and requests that name GPUs, if they are all one container's.
fn gpu_amounts(template: &mut Value) -> Option<Vec<&mut Map<String, Value>>> {
    let sides = gpu_container(template)?["resources"].as_object_mut()?.values_mut();
    Some(sides.filter(|amounts| has_gpus(amounts)).filter_map(Value::as_object_mut).collect())
}
