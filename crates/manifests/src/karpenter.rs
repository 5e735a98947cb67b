//! Karpenter's NodePools.

use model::Provider;
use plan::Action;
use platform::NodeProvider;
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::clouds::NewPool;
use crate::cluster::key;
use crate::folder::Folder;
use crate::node_data;
use crate::template::{at, list_at};
use crate::text::{code, line};

const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
/// Parts of the keys of requirements that choose a machine.
const OF_MACHINES: [&str; 3] = ["/instance-", "/sku-", "nvidia.com/"];
const WHEN_EMPTY: &str = "WhenEmpty";
const WHEN_UNDERUTILIZED: &str = "WhenEmptyOrUnderutilized";
const DRIFTED: &str = "Drifted";
const AFTER: &str = "10m";

/// Makes `pool` from the NodePool that it is modelled on, if that is known.
pub(crate) fn clone_pool(folder: &mut Folder, pool: &NewPool) -> bool {
    let has_jobs = folder.cluster.has_work_to_lose(pool.name);
    let moves_pods = !has_jobs && !folder.cluster.has_lone_replica(pool.name);
    let model = folder.cluster.object(&key("NodePool", "", &pool.kind.pool));
    let Some(object) = model.and_then(|model| cloned(model, pool, moves_pods, has_jobs)) else { return false };
    if let Some(capacity) = pool.offered {
        let (path, in_pool) = (
            format!("optional/nodeoverlay_{}.yaml", pool.name),
            json!({ "key": "karpenter.sh/nodepool", "operator": "In", "values": [pool.name] }),
        );
        let spec = json!({ "requirements": [in_pool], "capacity": capacity });
        folder.attach(&path, &json!({ "apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay", "metadata": { "name": pool.name }, "spec": spec }));
        folder.warn(&format!(
            "Karpenter sizes a node by its whole GPUs: it starts too many for shared ones, and none for a resource named \
             `nvidia.com/mig-`. Turn on its alpha feature `NodeOverlay`, and apply `{path}` first."
        ));
    }
    let machine = &pool.kind.machine;
    if let Some((region, name)) = machine
        .region
        .as_deref()
        .zip(machine.instance_type.as_deref())
        .filter(|_| machine.provider == Some(Provider::Aws))
    {
        let zones = Vec::from_iter(folder.cluster.zones_of(&pool.kind.pool)).join(",");
        folder.check(line("ask_if_sold", [region, name, &zones]));
    }
    folder.create(object);
    true
}

fn cloned(model: &Value, pool: &NewPool, moves_pods: bool, has_jobs: bool) -> Option<Value> {
    let (machine, mut template) = (&pool.kind.machine, model["spec"].get("template")?.clone());
    for (key, value) in pool.labels {
        *at(&mut template, &["metadata", "labels", key])? = value.as_str().into();
    }
    list_at(&mut template, &["spec", "taints"])?
        .push(json!({ "key": pool.taint.0, "value": pool.taint.1, "effect": "NoSchedule" }));
    let requirements = list_at(&mut template, &["spec", "requirements"])?;
    let is_replaced = |key: &str| key == CAPACITY_TYPE || OF_MACHINES.iter().any(|part| key.contains(part));
    requirements.retain(|requirement| !requirement["key"].as_str().is_some_and(is_replaced));
    // Of those that are allowed, Karpenter takes reserved first, then spot.
    let capacity_types =
        [machine.capacity_type().as_str(), "on-demand"].into_iter().collect::<std::collections::BTreeSet<_>>();
    requirements.extend([
        json!({ "key": "node.kubernetes.io/instance-type", "operator": "In", "values": [machine.instance_type.as_deref()?] }),
        json!({ "key": CAPACITY_TYPE, "operator": "In", "values": capacity_types }),
    ]);
    // The copy keeps the budgets, which say when and how fast nodes may go.
    let mut disruption =
        model["spec"].get("disruption").cloned().unwrap_or_else(|| json!({ "consolidateAfter": "0s" }));
    hasten(disruption.as_object_mut()?, moves_pods, has_jobs);
    let mut spec = json!({ "template": template, "disruption": disruption });
    if machine.capacity.cpus > 0.0 {
        spec["limits"] = json!({ "cpu": (machine.capacity.cpus.ceil() * f64::from(pool.most_nodes)).to_string() });
    }
    Some(
        json!({ "apiVersion": model["apiVersion"], "kind": "NodePool", "metadata": { "name": pool.name }, "spec": spec }),
    )
}

/// Lets Karpenter remove the nodes that `action` frees.
pub(crate) fn consolidate(folder: &mut Folder, pool: &str, action: Action) {
    let (key, has_jobs) = (key("NodePool", "", pool), folder.cluster.has_work_to_lose(pool));
    // Consolidation would interrupt jobs, notebooks and servers with one replica, so in their pools only the scheduler packs.
    let moves_pods =
        [Action::PACK, Action::AUTOSCALE].contains(&action) && !has_jobs && !folder.cluster.has_lone_replica(pool);
    node_data::keep_data(folder, NodeProvider::Karpenter, pool);
    if moves_pods {
        let about = format!(
            "Marks any job or notebook that has started in pool {}, so that Karpenter evicts none.",
            code(pool)
        );
        let arguments = [&*format!("karpenter.sh/nodepool={pool}"), "karpenter.sh/do-not-disrupt=true"];
        folder.call(Call::new(about, line("protect_jobs", arguments)));
    }
    let (mut is_blocked, mut is_slow) = (false, false);
    let change = |object: &mut Value| {
        // Without this block, Karpenter consolidates at once.
        let Some(disruption) = object["spec"].get_mut("disruption").and_then(Value::as_object_mut) else {
            return Some(());
        };
        let mut budgets = disruption.get("budgets").and_then(Value::as_array).into_iter().flatten();
        is_blocked = budgets
            .any(|budget| (budget["nodes"] == "0" || budget["nodes"] == "0%") && budget["reasons"] != json!([DRIFTED]));
        is_slow = !hasten(disruption, moves_pods, has_jobs);
        Some(())
    };
    if !folder.edit(&key, change) {
        let what = match moves_pods {
            true => format!(
                "under `spec.disruption`, set `consolidationPolicy: {WHEN_UNDERUTILIZED}` and `consolidateAfter: {AFTER}`."
            ),
            false => format!(
                "if its `spec.disruption.consolidateAfter` is `Never`, set that to `{AFTER}`, with `consolidationPolicy: {WHEN_EMPTY}`."
            ),
        };
        folder.by_hand(&key, &what, folder.why_unknown());
    } else if is_blocked {
        folder.say(format!(
            "A disruption budget of NodePool {} allows no node to go. The saving needs it raised.",
            code(pool)
        ));
    } else if is_slow {
        folder.say(format!(
            "NodePool {} waits longer than the replay's 10 minutes before it removes a node. That stays, because it also \
             delays the eviction of jobs.",
            code(pool)
        ));
    } else if action == Action::SCALE_TO_ZERO && !folder.originals.contains_key(&key) {
        folder.say(format!(
            "NodePool {} removes empty nodes already. Its nodes' events say what keeps them.",
            code(pool)
        ));
    }
}

/// Has a NodePool remove nodes within the replay's margin, and says whether it now does. No consolidation that the
/// pool had ends, and no job is evicted sooner than before.
fn hasten(disruption: &mut Map<String, Value>, moves_pods: bool, has_jobs: bool) -> bool {
    let after = disruption.get("consolidateAfter").and_then(Value::as_str).unwrap_or("0s").to_owned();
    let is_only_empty = disruption.get("consolidationPolicy").is_some_and(|policy| policy == WHEN_EMPTY);
    let moved_pods = !is_only_empty && after != "Never";
    if moved_pods && has_jobs {
        return is_prompt(&after);
    }
    if !moved_pods {
        disruption
            .insert("consolidationPolicy".to_owned(), if moves_pods { WHEN_UNDERUTILIZED } else { WHEN_EMPTY }.into());
    }
    if !is_prompt(&after) {
        disruption.insert("consolidateAfter".to_owned(), AFTER.into());
    }
    true
}

fn is_prompt(after: &str) -> bool {
    let is_within = |unit, most: u32| {
        after.strip_suffix(unit).and_then(|count: &str| count.parse().ok()).is_some_and(|count: u32| count <= most)
    };
    is_within("s", 600) || is_within("m", 10) || is_within("m0s", 10)
}

/// Taints the nodes that a NodePool makes. That drifts those it has, so the same patch keeps them from being replaced.
pub(crate) fn taint(folder: &mut Folder, pool: &str, taint: &str) {
    let key = key("NodePool", "", pool);
    let add = |object: &mut Value| {
        let taints = list_at(object, &["spec", "template", "spec", "taints"])?;
        if taints.iter().any(|known| known["key"] == taint && known["effect"] == "NoSchedule") {
            return Some(());
        }
        taints.push(json!({ "key": taint, "value": "present", "effect": "NoSchedule" }));
        let disruption = at(object, &["spec", "disruption"])?;
        at(disruption, &["consolidateAfter"])
            .filter(|after| after.is_null())
            .into_iter()
            .for_each(|after| *after = "0s".into());
        let budgets = list_at(disruption, &["budgets"])?;
        // A list takes the place of the default.
        budgets.extend(budgets.is_empty().then(|| json!({ "nodes": "10%" })));
        budgets.push(json!({ "nodes": "0", "reasons": [DRIFTED] }));
        Some(())
    };
    folder.say(format!(
        "Only new nodes get the taint. A budget of `\"0\"` for `{DRIFTED}` keeps Karpenter from replacing the others, and \
         also holds back new images. Remove that budget when the nodes may be replaced."
    ));
    folder.undo_checks.push(line("confirm_drift", [pool, taint]));
    if !folder.edit(&key, add) {
        let what = format!(
            "first add `{{nodes: \"0\", reasons: [{DRIFTED}]}}` to `spec.disruption.budgets`. Then add `{taint}=present:NoSchedule` \
             to `spec.template.spec.taints`."
        );
        folder.by_hand(&key, &what, folder.why_unknown());
    }
}
