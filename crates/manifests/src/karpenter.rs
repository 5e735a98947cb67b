//! Karpenter's NodePools.

use plan::Action;
use serde_json::{Value, json};

use crate::cluster::key;
use crate::folder::Folder;
use crate::platform::NewPool;
use crate::sharing::offered;
use crate::template::{at, list_at};
use crate::text::code;

const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
/// Parts of the keys of requirements that choose a machine.
const OF_MACHINES: [&str; 3] = ["/instance-", "/sku-", "nvidia.com/"];
const WHEN_EMPTY: &str = "WhenEmpty";
const WHEN_UNDERUTILIZED: &str = "WhenEmptyOrUnderutilized";
const AFTER: &str = "10m";

/// Makes `pool` from the NodePool that it is modelled on, if that is known.
pub(crate) fn clone_pool(folder: &mut Folder, pool: &NewPool) -> bool {
    // Consolidation would interrupt jobs and notebooks.
    let policy = if folder.cluster.has_work_to_lose(pool.name) { WHEN_EMPTY } else { WHEN_UNDERUTILIZED };
    let model = folder.cluster.object(&key("NodePool", "", &pool.kind.pool));
    let Some(object) = model.and_then(|model| cloned(model, pool, policy)) else { return false };
    if let Some(capacity) = offered(folder.cluster, pool.kind) {
        let (path, in_pool) = (
            format!("optional/nodeoverlay_{}.yaml", pool.name),
            json!({ "key": "karpenter.sh/nodepool", "operator": "In", "values": [pool.name] }),
        );
        let spec = json!({ "requirements": [in_pool], "capacity": capacity });
        folder.attach(&path, &json!({ "apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay", "metadata": { "name": pool.name }, "spec": spec }));
        folder.warn(&format!(
            "Karpenter sizes a node by its whole cards: it starts too many for shared ones, and none for a resource named \
             `nvidia.com/mig-`. Turn on its alpha feature `NodeOverlay`, and apply `{path}` first."
        ));
    }
    folder.create(object);
    true
}

fn cloned(model: &Value, pool: &NewPool, policy: &str) -> Option<Value> {
    let (machine, mut template) = (&pool.kind.machine, model["spec"].get("template")?.clone());
    for (key, value) in pool.labels {
        *at(&mut template, &["metadata", "labels", key])? = value.as_str().into();
    }
    list_at(&mut template, &["spec", "taints"])?
        .push(json!({ "key": pool.taint.0, "value": pool.taint.1, "effect": "NoSchedule" }));
    let requirements = list_at(&mut template, &["spec", "requirements"])?;
    let is_replaced = |key: &str| key == CAPACITY_TYPE || OF_MACHINES.iter().any(|part| key.contains(part));
    requirements.retain(|own| !own["key"].as_str().is_some_and(is_replaced));
    // Of those that are allowed, Karpenter takes reserved first, then spot.
    let capacity_types =
        [machine.capacity_type().as_str(), "on-demand"].into_iter().collect::<std::collections::BTreeSet<_>>();
    requirements.extend([
        json!({ "key": "node.kubernetes.io/instance-type", "operator": "In", "values": [machine.instance_type.as_deref()?] }),
        json!({ "key": CAPACITY_TYPE, "operator": "In", "values": capacity_types }),
    ]);
    let mut spec =
        json!({ "template": template, "disruption": { "consolidationPolicy": policy, "consolidateAfter": AFTER } });
    if machine.capacity.cpus > 0.0 {
        spec["limits"] = json!({ "cpu": (machine.capacity.cpus.ceil() * f64::from(pool.most_nodes)).to_string() });
    }
    Some(
        json!({ "apiVersion": model["apiVersion"], "kind": "NodePool", "metadata": { "name": pool.name }, "spec": spec }),
    )
}

/// Lets Karpenter remove the nodes that `action` frees.
pub(crate) fn consolidate(folder: &mut Folder, pool: &str, action: Action) {
    let key = key("NodePool", "", pool);
    // Consolidation would interrupt jobs and notebooks, so in their pools only the scheduler packs.
    let moves_pods = matches!(action, Action::Pack | Action::Autoscale) && !folder.cluster.has_work_to_lose(pool);
    let policy = if moves_pods { WHEN_UNDERUTILIZED } else { WHEN_EMPTY };
    let mut is_blocked = false;
    let change = |object: &mut Value| {
        // Without this block, Karpenter consolidates at once.
        let Some(disruption) = object["spec"].get_mut("disruption").and_then(Value::as_object_mut) else {
            return Some(());
        };
        let after = disruption.get("consolidateAfter").and_then(Value::as_str).unwrap_or("0s").to_owned();
        let mut budgets = disruption.get("budgets").and_then(Value::as_array).into_iter().flatten();
        is_blocked = budgets.any(|budget| budget["nodes"] == "0" || budget["nodes"] == "0%");
        if !is_prompt(&after)
            || (moves_pods && disruption.get("consolidationPolicy").is_some_and(|own| own == WHEN_EMPTY))
        {
            disruption.insert("consolidationPolicy".to_owned(), policy.into());
        }
        if !is_prompt(&after) {
            disruption.insert("consolidateAfter".to_owned(), AFTER.into());
        }
        Some(())
    };
    if !folder.edit(&key, change) {
        let what =
            format!("under `spec.disruption`, set `consolidationPolicy: {policy}` and `consolidateAfter: {AFTER}`.");
        folder.by_hand(&key, &what, folder.why_unknown());
    } else if is_blocked {
        folder.say(format!(
            "A disruption budget of NodePool {} allows no node to go. The saving needs it raised.",
            code(pool)
        ));
    } else if action == Action::ScaleToZero && !folder.originals.contains_key(&key) {
        folder.say(format!(
            "NodePool {} removes empty nodes already. Its nodes' events say what keeps them.",
            code(pool)
        ));
    }
}

fn is_prompt(after: &str) -> bool {
    let is_within = |unit, most: u32| {
        after.strip_suffix(unit).and_then(|count: &str| count.parse().ok()).is_some_and(|count: u32| count <= most)
    };
    is_within("s", 600) || is_within("m", 10) || is_within("m0s", 10)
}

/// Taints the nodes that a NodePool makes.
pub(crate) fn taint(folder: &mut Folder, pool: &str, taint: &str) {
    let key = key("NodePool", "", pool);
    let add = |object: &mut Value| {
        let taints = list_at(object, &["spec", "template", "spec", "taints"])?;
        if !taints.iter().any(|own| own["key"] == taint && own["effect"] == "NoSchedule") {
            taints.push(json!({ "key": taint, "value": "present", "effect": "NoSchedule" }));
        }
        Some(())
    };
    folder.say("A new taint makes every node of a NodePool drift, and Karpenter replaces them as its budgets allow.");
    if !folder.edit(&key, add) {
        folder.by_hand(
            &key,
            &format!("add `{taint}=present:NoSchedule` to `spec.template.spec.taints`."),
            folder.why_unknown(),
        );
    }
}
