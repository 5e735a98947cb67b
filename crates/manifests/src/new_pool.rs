//! A new pool beside the old one. Its taint keeps off every pod that is not sent there.

use std::collections::{BTreeMap, BTreeSet};

use model::{Name, label_key};
use plan::NodeKind;
use platform::NodeProvider::{Aks, Karpenter};
use platform::Vendor;

use crate::call::Call;
use crate::clouds::{AKS_SPOT_TAINT, GKE_PLUGIN_OFF, NewPool};
use crate::cluster::key;
use crate::folder::Folder;
use crate::pod_edits::admit_daemon_sets;
use crate::template::templates;
use crate::text::{code, codes, line};
use crate::{clouds, karpenter, sharing};

/// The label and the taint of every pool that a step makes.
pub(crate) const POOL_KEY: &str = "gpuspend.io/pool";
/// Parts of the keys of labels that Kubernetes, clouds and NVIDIA put on nodes.
const OF_OTHERS: [&str; 8] = [
    "kubernetes.io/",
    "k8s.",
    "nvidia.com/",
    "karpenter.",
    "amazonaws.com/",
    "eksctl.io/",
    "cloud.google.com/",
    "kubernetes.azure.com/",
];

fn is_set_by_others(label: &str) -> bool {
    label == "agentpool" || OF_OTHERS.iter().any(|part| label.contains(part))
}

/// Whether a new node has this label just as an old one does.
pub(crate) fn is_on_any_node(label: &str) -> bool {
    label.starts_with("topology.kubernetes.io/") || ["kubernetes.io/os", "kubernetes.io/arch"].contains(&label)
}

pub(crate) fn create(folder: &mut Folder, kind: &NodeKind, most_nodes: u32) {
    let name = kind.pool_shown();
    if folder.claim(&key("Pool", "", name)) {
        return;
    }
    let provider = folder.cluster.provider_of(&kind.pool);
    admit_daemon_sets(folder, &kind.pool, POOL_KEY);
    if provider == Some(Aks) && kind.is_spot() {
        admit_daemon_sets(folder, &kind.pool, AKS_SPOT_TAINT);
    }
    let mut labels = selected_labels(folder, name);
    labels.insert(POOL_KEY.to_owned(), name.to_string());
    labels.extend(sharing::configure(folder, kind));
    let plugin_off =
        folder.cluster.latest_in(&kind.pool).and_then(|node| node.machine.labels.get(&label_key(GKE_PLUGIN_OFF)));
    labels.extend(plugin_off.map(|value| (GKE_PLUGIN_OFF.to_owned(), value.to_string())));
    folder.cluster.pool_labels.insert(name.clone(), labels.clone());
    let offered = sharing::offered(folder.cluster, kind);
    let pool = NewPool {
        name,
        kind,
        is_spot: kind.is_spot(),
        most_nodes,
        labels: &labels,
        taint: (POOL_KEY, name),
        is_divided_by_cloud: sharing::is_done_by_cloud(folder.cluster, &kind.pool),
        offered: offered.as_ref(),
    };
    if let Some(cloud) = provider.filter(|cloud| clouds::create(folder, *cloud, &pool).is_some()) {
        let fallback = NewPool { name: &model::slug(&format!("{name} od"), 40), is_spot: false, ..pool };
        if pool.is_spot && clouds::create(folder, cloud, &fallback).is_some() {
            folder.say("The second pool is the on-demand fallback. GKE prefers the cheaper by itself; elsewhere, rank spot first in the Cluster Autoscaler's `priority` expander.");
        }
    } else if provider != Some(Karpenter) || !karpenter::clone_pool(folder, &pool) {
        let what = format!(
            "make this pool like {}, of 0 to {} {}nodes of {}, with the labels {} and the taint `{POOL_KEY}={name}:NoSchedule`.",
            code(&kind.pool),
            pool.most_nodes,
            if pool.is_spot { "spot, or else on-demand, " } else { "" },
            code(&kind.machine_name()),
            codes(labels.iter().map(|(key, value)| format!("{key}={value}"))),
        );
        let why =
            if provider == Some(Karpenter) { folder.why_unknown() } else { "what makes these nodes is not known" };
        folder.by_hand(&key("Pool", "", name), &what, why);
    }
    let whole = Vendor::of(&kind.machine.gpu).resource;
    let resource = offered.iter().flat_map(BTreeMap::keys).next().map_or(whole, String::as_str);
    let first = folder.cluster.newcomers.get(name).and_then(|all| all.first());
    let namespace = first.map_or("default", |workload| &workload.namespace);
    let about =
        format!("Starts a canary pod in pool {}, to see that a node comes and offers `{resource}`.", code(name));
    let call = Call::new(about, line("canary_in_pool", [namespace, name, resource]));
    folder.call(call.undone_by(line("await_unused_pool", [&**name])));
}

/// The labels of the user's own by which a pool's newcomers choose their nodes, where they agree. A pod's selector
/// loses any other, since the pool's own label is enough to place it.
fn selected_labels(folder: &mut Folder, pool: &Name) -> BTreeMap<String, String> {
    let mut wanted: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for workload in folder.cluster.newcomers.get(pool).cloned().unwrap_or_default() {
        for template in templates(&mut folder.cluster.object(&workload).cloned().unwrap_or_default()) {
            let selector = template["spec"]["nodeSelector"].as_object().into_iter().flatten();
            for (key, value) in selector.filter(|(key, _)| !is_set_by_others(key)) {
                wanted.entry(key.clone()).or_default().extend(value.as_str().map(str::to_owned));
            }
        }
    }
    wanted
        .into_iter()
        .filter(|(_, values)| values.len() == 1)
        .filter_map(|(key, values)| Some((key, values.into_iter().next()?)))
        .collect()
}
