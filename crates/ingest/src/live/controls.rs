//! Autoscalers, disruption budgets and NodePools, with the defaults that their controllers assume.

use std::collections::BTreeMap;

use model::{
    Autoscaler, Controls, Definition, DisruptionBudget, HandEdit, MinAvailable, Name, NodePool, Requirement, Workload,
    label_key,
};
use objects::{ApiKind, CONTEXT_FLAGS, LabelSelector, Manager, QUANTIZATION_FLAGS, Snapshot, flag_among};
use serde_json::Value;

const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// Field managers. `kubectl scale` shows as plain `kubectl`, Lens as `node-fetch`, and a web console as `mozilla`.
const HAND_TOOLS: [&str; 12] = [
    "kubectl",
    "kubectl-edit",
    "kubectl-scale",
    "kubectl-patch",
    "kubectl-set",
    "kubectl-rollout",
    "oc",
    "k9s",
    "node-fetch",
    "mozilla",
    "dashboard",
    "headlamp",
];

pub(crate) fn controls(snapshot: &Snapshot) -> Controls {
    // KEDA keeps a HorizontalPodAutoscaler for each ScaledObject.
    let is_kedas = |autoscaler: &&objects::Autoscaler| {
        autoscaler.metadata.owner().is_some_and(|owner| &*owner.kind == "ScaledObject")
    };
    Controls {
        autoscalers: snapshot.autoscalers.iter().filter(|autoscaler| !is_kedas(autoscaler)).map(autoscaler).collect(),
        budgets: snapshot.budgets.iter().filter_map(budget).collect(),
        node_pools: snapshot.node_pools.iter().map(node_pool).collect(),
        definitions: definitions(snapshot),
        hand_edits: snapshot.owners.iter().filter_map(hand_edits).collect(),
    }
}

/// A pipeline runs `kubectl apply` and `create` too, so only the verbs that change an object in place count.
fn hand_edits(owner: &objects::Owner) -> Option<(Workload, Vec<HandEdit>)> {
    let is_by_hand = |manager: &&Manager| {
        let name = manager.name.to_ascii_lowercase();
        HAND_TOOLS.contains(&name.trim_end_matches(".exe")) && !manager.applies && !manager.spec_fields.is_empty()
    };
    let edit = |manager: &Manager| HandEdit {
        tool: manager.name.clone(),
        is_scaling: manager.spec_fields.iter().all(|field| &**field == "replicas"),
        time: manager.time.map(|moment| moment.0),
    };
    let (namespace, name) = (owner.metadata.namespace.clone(), owner.metadata.name.clone());
    let edits = owner.managers.as_ref()?.iter().filter(is_by_hand).map(edit).collect();
    Some((Workload { namespace, name, kind: owner.kind.clone() }, edits))
}

/// The value of one of `flags` in any container.
fn flag<'a>(json: &'a Value, flags: &[&str]) -> Option<&'a str> {
    everywhere(json, "args").into_iter().find_map(|args| Some(flag_among(args.as_array()?, flags)?.1))
}

/// vLLM takes `128k` and `128K`. What can't be read, such as `auto`, may be any length.
fn tokens(text: &str) -> u32 {
    let scaled = |(suffix, times): (&str, f64)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * times);
    let suffixes = [("", 1.0), ("k", 1e3), ("K", 1024.0), ("m", 1e6), ("M", 1_048_576.0)];
    suffixes.into_iter().find_map(scaled).filter(|count| *count >= 1.0).map_or(u32::MAX, |count| count as u32)
}

fn definitions(snapshot: &Snapshot) -> BTreeMap<Workload, Definition> {
    let owners = snapshot.owners.iter().map(|owner| (owner.kind.clone(), &owner.metadata, &owner.definition));
    let pools = snapshot.node_pools.iter().map(|pool| ("NodePool".into(), &pool.metadata, &pool.definition));
    let defined = owners.chain(pools).filter_map(|(kind, metadata, json)| {
        let (namespace, name, json) = (metadata.namespace.clone(), metadata.name.clone(), json.as_ref()?);
        let definition = Definition {
            group: ApiKind::of(json["apiVersion"].as_str()?, &kind).group,
            spreads_over_nodes: spreads_over_nodes(json),
            shuns_others: shuns_others(json),
            node_labels: node_labels(json),
            context_tokens: flag(json, &CONTEXT_FLAGS).map(tokens),
            quantizes: flag(json, &QUANTIZATION_FLAGS).is_some(),
            json: json.to_string(),
        };
        Some((Workload { namespace, name, kind }, definition))
    });
    defined.collect()
}

/// Whether a rule that must hold, and not only a preference, keeps pods apart by node.
fn spreads_over_nodes(json: &Value) -> bool {
    let by_node = |rule: &Value| rule["topologyKey"] == HOSTNAME && rule["whenUnsatisfiable"] != "ScheduleAnyway";
    let apart = everywhere(json, "podAntiAffinity").into_iter().map(|rules| &rules[REQUIRED]);
    apart.chain(everywhere(json, "topologySpreadConstraints")).flat_map(items).any(by_node)
}

/// Whether a required anti-affinity selects by anything but the labels of the pods' own template.
fn shuns_others(json: &Value) -> bool {
    let label_maps = everywhere(&json["spec"], "labels");
    let has = |key: &str, value: &Value| label_maps.iter().any(|labels| labels[key] == *value);
    let is_of_its_own = |rule: &Value| {
        let selector = &rule["labelSelector"];
        let is_met = |requirement: &Value| {
            requirement["operator"] == "In"
                && items(&requirement["values"])
                    .all(|value| requirement["key"].as_str().is_some_and(|key| has(key, value)))
        };
        selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| has(key, value))
            && items(&selector["matchExpressions"]).all(is_met)
    };
    !everywhere(json, "podAntiAffinity").into_iter().flat_map(|rules| items(&rules[REQUIRED])).all(is_of_its_own)
}

/// A pod that must be beside other pods, or on a node of some name, can only be known to suit its own.
fn node_labels(json: &Value) -> Vec<Name> {
    let required = |kind| everywhere(json, kind).into_iter().map(|rules| &rules[REQUIRED]);
    let terms = || required("nodeAffinity").flat_map(|rules| items(&rules["nodeSelectorTerms"]));
    let by_label = terms().flat_map(|term| items(&term["matchExpressions"])).map(|rule| rule["key"].as_str());
    let by_name = terms().flat_map(|term| items(&term["matchFields"])).map(|_| Some(HOSTNAME));
    let beside = required("podAffinity").flat_map(items).map(|rule| rule["topologyKey"].as_str());
    by_label.chain(by_name).chain(beside).flatten().map(|key| label_key(key).into()).collect()
}

/// The values of `key`, at any depth.
fn everywhere<'a>(json: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner = json.as_object().into_iter().flat_map(|fields| fields.values()).chain(items(json));
    json.get(key).into_iter().chain(inner.flat_map(|child| everywhere(child, key))).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn autoscaler(autoscaler: &objects::Autoscaler) -> Autoscaler {
    let (spec, is_keda) = (&autoscaler.spec, &*autoscaler.kind == "ScaledObject");
    Autoscaler {
        kind: autoscaler.kind.clone(),
        name: autoscaler.metadata.name.clone(),
        target: Workload {
            namespace: autoscaler.metadata.namespace.clone(),
            name: spec.scale_target_ref.name.clone(),
            kind: spec.scale_target_ref.kind.clone().unwrap_or_else(|| "Deployment".into()),
        },
        replicas: (spec.min_replicas.unwrap_or(if is_keda { 0 } else { 1 }), spec.max_replicas.unwrap_or(100)),
    }
}

/// A budget with no selector covers no pod.
fn budget(budget: &objects::DisruptionBudget) -> Option<DisruptionBudget> {
    let LabelSelector { match_labels, match_expressions } = budget.spec.selector.as_ref()?;
    let requirement = |key: &str, values, is_negated| Requirement { key: label_key(key).into(), values, is_negated };
    let equal = match_labels.iter().map(|(key, value)| requirement(key, vec![value.clone()], false));
    let others = match_expressions.iter().map(|expression| {
        requirement(
            &expression.key,
            expression.values.clone(),
            matches!(&*expression.operator, "NotIn" | "DoesNotExist"),
        )
    });
    let spares_none = budget.spec.max_unavailable.as_ref().is_some_and(|most| most == 0 || most == "0%");
    Some(DisruptionBudget {
        namespace: budget.metadata.namespace.clone(),
        name: budget.metadata.name.clone(),
        selector: equal.chain(others).collect(),
        allowed: budget.status.disruptions_allowed,
        min_available: budget
            .spec
            .min_available
            .as_ref()
            .and_then(min_available)
            .or(spares_none.then_some(MinAvailable::Percent(100))),
    })
}

fn min_available(stated: &Value) -> Option<MinAvailable> {
    match stated.as_str() {
        Some(text) => text.strip_suffix('%')?.parse().ok().map(MinAvailable::Percent),
        None => Some(MinAvailable::Pods(stated.as_u64()?.try_into().ok()?)),
    }
}

fn node_pool(node_pool: &objects::NodePool) -> NodePool {
    let disruption = &node_pool.spec.disruption;
    NodePool {
        name: node_pool.metadata.name.clone(),
        consolidation_policy: disruption
            .consolidation_policy
            .clone()
            .unwrap_or_else(|| "WhenEmptyOrUnderutilized".into()),
        consolidate_after: disruption.consolidate_after.clone().unwrap_or_else(|| "0s".into()),
    }
}
