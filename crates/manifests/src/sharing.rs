//! The configuration of NVIDIA's device plugin and MIG manager. A node's labels choose it, so only new pools get it.

use std::collections::BTreeMap;

use model::{MigProfile, Name};
use plan::{Division, NodeKind};
use platform::NodeProvider;
use serde_json::{Value, json};

use crate::cluster::{Cluster, key};
use crate::folder::Folder;
use crate::template::at;
use crate::text::yaml;

const PLUGIN_CONFIG: &str = "gpuspend-device-plugin";
const MIG_CONFIG: &str = "gpuspend-mig";
const BUILT_IN_MIG_CONFIG: &str = "default-mig-parted-config";
/// Under the strategy `single` a new node first offers its whole GPUs, under the same name. So pods wait for this label.
pub(crate) const MIG_READY: (&str, &str) = ("nvidia.com/mig.config.state", "success");
const NO_OPERATOR: &str = "no ClusterPolicy of the GPU Operator was seen";

/// Prepares the division of `kind`, and gives the labels of its pool.
pub(crate) fn configure(folder: &mut Folder, kind: &NodeKind) -> Vec<(String, String)> {
    match &kind.division {
        _ if is_done_by_cloud(folder.cluster, &kind.pool) => Vec::new(),
        Division::Whole => Vec::new(),
        Division::Sliced(replicas) => {
            vec![("nvidia.com/device-plugin.config".to_owned(), time_slice(folder, *replicas))]
        }
        Division::Mig(layout) => {
            // An autoscaler starts no node for a pod whose selector the pool does not promise.
            let promised = (!names_profiles(folder.cluster)).then(|| (MIG_READY.0.to_owned(), MIG_READY.1.to_owned()));
            [("nvidia.com/mig.config".to_owned(), partition(folder, kind.pool_shown(), layout))]
                .into_iter()
                .chain(promised)
                .collect()
        }
    }
}

/// GKE's own plugin takes the division from the pool's options.
pub(crate) fn is_done_by_cloud(cluster: &Cluster, pool: &Name) -> bool {
    cluster.provider_of(pool) == Some(NodeProvider::Gke) && cluster.policy().is_none()
}

/// The resource that a pod asks for, unless that stays `nvidia.com/gpu`.
pub(crate) fn mig_resource(cluster: &Cluster, pool: &Name, profile: MigProfile) -> Option<String> {
    (names_profiles(cluster) && !is_done_by_cloud(cluster, pool)).then(|| format!("nvidia.com/mig-{profile}"))
}

/// What a node of `kind` offers, if its GPUs are divided.
pub(crate) fn offered(cluster: &Cluster, kind: &NodeKind) -> Option<BTreeMap<String, String>> {
    let resources = match &kind.division {
        Division::Whole => return None,
        Division::Sliced(replicas) => vec![None; *replicas as usize],
        Division::Mig(layout) => layout.iter().map(|profile| mig_resource(cluster, &kind.pool, *profile)).collect(),
    };
    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    resources.into_iter().for_each(|name| {
        *counts.entry(name.unwrap_or_else(|| "nvidia.com/gpu".to_owned())).or_default() += kind.machine.gpu_count
    });
    Some(counts.into_iter().map(|(name, count)| (name, count.to_string())).collect())
}

/// Whether the cluster's MIG strategy is, or has to become, `mixed`.
fn names_profiles(cluster: &Cluster) -> bool {
    let policy = cluster
        .policy()
        .and_then(|policy| serde_json::from_str::<Value>(&cluster.facts.definition(&policy)?.json).ok());
    policy.is_some_and(|policy| policy["spec"]["mig"]["strategy"] == "mixed")
        || cluster.nodes.iter().any(|node| node.has_mixed_mig())
        || cluster.mig_layouts.values().any(|layout| !is_uniform(layout))
}

fn time_slice(folder: &mut Folder, replicas: u32) -> String {
    let resources = json!([{ "name": "nvidia.com/gpu", "replicas": replicas }]);
    let config = |way: &str| json!({ "version": "v1", "sharing": { way: { "failRequestsGreaterThanOne": true, "resources": resources } } });
    let (sliced, by_mps) = (format!("gpuspend-time-sliced-{replicas}"), format!("gpuspend-mps-{replicas}"));
    let (policy, namespace) = (folder.cluster.policy(), folder.cluster.plugin_namespace());
    let stated = policy
        .as_ref()
        .and_then(|policy| folder.cluster.object(policy)?["spec"]["devicePlugin"]["config"]["name"].as_str());
    let name = stated.filter(|name| !name.is_empty()).unwrap_or(PLUGIN_CONFIG).to_owned();
    let config_map = key("ConfigMap", &namespace, &name);
    if name == PLUGIN_CONFIG && !folder.cluster.objects.contains_key(&config_map) {
        folder.create(config_map_of(&namespace, &name, json!({ "whole": "version: v1\n" })));
    }
    // The user's own ConfigMap is never read, and only gains keys.
    folder.cluster.objects.entry(config_map.clone()).or_insert_with(|| config_map_of(&namespace, &name, json!({})));
    folder.edit(&config_map, |object| {
        (object["data"][&sliced], object["data"][&by_mps]) =
            (yaml(&config("timeSlicing")).into(), yaml(&config("mps")).into());
        Some(())
    });
    let wire = |object: &mut Value| {
        at(object, &["spec", "devicePlugin", "config", "name"]).map(|field| *field = name.as_str().into())
    };
    if !policy.is_some_and(|policy| folder.edit(&policy, wire)) {
        folder.attach("device-plugin-values.yaml", &json!({ "config": { "name": name, "default": "whole" } }));
        let what = format!(
            "with the bare plugin, upgrade its Helm release with `--reuse-values --values device-plugin-values.yaml`. With \
             the GPU Operator, set `spec.devicePlugin.config.name` of its ClusterPolicy to `{PLUGIN_CONFIG}`. If the \
             plugin has a ConfigMap already, copy the keys into that instead."
        );
        folder.by_hand(&key("DaemonSet", &namespace, "nvidia-device-plugin"), &what, NO_OPERATOR);
    }
    folder.say(format!(
        "To share by MPS, label the new pool `{by_mps}` in place of `{sliced}`. That caps each pod at 1/{replicas} of the \
         GPU's memory and compute, which the replay did not check."
    ));
    sliced
}

fn partition(folder: &mut Folder, pool: &Name, layout: &[MigProfile]) -> String {
    let strategy = if names_profiles(folder.cluster) { "mixed" } else { "single" };
    if strategy == "mixed" {
        folder.check("require_no_single_mig".to_owned());
    }
    let (policy, namespace) = (folder.cluster.policy(), folder.cluster.plugin_namespace());
    let configs = mig_configs(folder.cluster);
    let stated = policy
        .as_ref()
        .and_then(|policy| folder.cluster.object(policy)?["spec"]["migManager"]["config"]["name"].as_str());
    let is_custom = stated.is_some_and(|name| !["", BUILT_IN_MIG_CONFIG, MIG_CONFIG].contains(&name));
    let needs_own = !is_uniform(layout) && !is_custom;
    folder.attach("mig-config.yaml", &configs);
    if needs_own {
        folder.create(config_map_of(&namespace, MIG_CONFIG, json!({ "config.yaml": yaml(&configs) })));
        folder
            .say("This ConfigMap takes the place of the MIG manager's own. Add any other layout that your nodes name.");
    }
    let wire = |object: &mut Value| {
        *at(object, &["spec", "mig", "strategy"])? = strategy.into();
        if needs_own {
            *at(object, &["spec", "migManager", "config", "name"])? = MIG_CONFIG.into();
            // The server would fill this in, and the undo tests for just what was written.
            at(object, &["spec", "migManager", "config", "default"])
                .filter(|name| name.is_null())
                .into_iter()
                .for_each(|name| *name = "all-disabled".into());
        }
        Some(())
    };
    if !policy.is_some_and(|policy| folder.edit(&policy, wire)) {
        let what = format!(
            "set the MIG strategy to `{strategy}`, and have the MIG manager or `nvidia-mig-parted` read `mig-config.yaml`."
        );
        folder.by_hand(&key("DaemonSet", &namespace, "nvidia-device-plugin"), &what, NO_OPERATOR);
    } else if is_custom {
        folder.say("The MIG manager has a ConfigMap of your own. Add the layouts in `mig-config.yaml` to it.");
    }
    folder.say("`mig-config.yaml` has the layout. A new node is ready when its label `nvidia.com/mig.config.state` is `success`. Some clouds need `WITH_REBOOT=true` for that.");
    config_name(pool, layout)
}

/// Every layout of the plan, and the uniform ones that nodes name already.
fn mig_configs(cluster: &Cluster) -> Value {
    let named = cluster.nodes.iter().filter_map(|node| {
        let name = node.machine.labels.get("nvidia_com_mig_config")?;
        let profile = MigProfile::find(name).filter(|profile| **name == format!("all-{profile}"))?;
        Some((name.to_string(), vec![profile; profile.most_per_gpu(&node.machine.gpu) as usize]))
    });
    let planned = cluster.mig_layouts.iter().map(|(pool, layout)| (config_name(pool, layout), layout.clone()));
    let mut configs = json!({ "all-disabled": [{ "devices": "all", "mig-enabled": false }] });
    for (name, layout) in named.chain(planned) {
        let mut counts: BTreeMap<String, u32> = BTreeMap::new();
        layout.iter().for_each(|profile| *counts.entry(profile.to_string()).or_default() += 1);
        configs[name] = json!([{ "devices": "all", "mig-enabled": true, "mig-devices": counts }]);
    }
    json!({ "version": "v1", "mig-configs": configs })
}

fn config_name(pool: &Name, layout: &[MigProfile]) -> String {
    layout.first().filter(|_| is_uniform(layout)).map_or_else(|| pool.to_string(), |profile| format!("all-{profile}"))
}

fn is_uniform(layout: &[MigProfile]) -> bool {
    layout.iter().all(|profile| *profile == layout[0])
}

fn config_map_of(namespace: &str, name: &str, data: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": namespace }, "data": data })
}
