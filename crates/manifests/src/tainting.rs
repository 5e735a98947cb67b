//! Keeps pods that need no GPU off a pool: tolerations first, then the taint, then the pods that leave.

use std::collections::{BTreeMap, BTreeSet};

use model::{Name, Pod, Workload};
use platform::{NodeProvider, Vendor};
use rules::Subject;
use serde_json::{Value, json};

use crate::cluster::{key, key_of};
use crate::folder::{Folder, stem};
use crate::pod_edits::{admit_daemon_sets, edit_pods};
use crate::requests::has_gpu_pods;
use crate::template::{NODE_TERMS, at, list_at, templates, tolerate};
use crate::text::{code, word};
use crate::{clouds, diff, karpenter};

/// A mesh's proxy, and the label or annotation that turns it off.
const MESHES: [(&str, &str, &str, &str); 2] = [
    ("istio-proxy", "labels", "sidecar.istio.io/inject", "false"),
    ("linkerd-proxy", "annotations", "linkerd.io/inject", "disabled"),
];

pub(crate) fn taint(folder: &mut Folder, pool: &Name, leaving: &[Subject]) {
    let (provider, leaving): (_, BTreeSet<Workload>) =
        (folder.cluster.provider_of(pool), leaving.iter().map(key_of).collect());
    let pods = folder.cluster.nodes_in(pool).flat_map(|node| &node.pods);
    let staying: BTreeMap<&Workload, &Pod> = pods
        .filter(|pod| !pod.workload.is_node_agent() && !leaving.contains(&pod.workload))
        .map(|pod| (&pod.workload, pod))
        .collect();
    let Some(node) = folder.cluster.latest_in(pool) else { return };
    let taint = Vendor::of(&node.machine.gpu).resource;

    if !node.taints.iter().flatten().any(|taint| &*taint.effect != "PreferNoSchedule") {
        let what = format!("tolerate the taint `{taint}`, with `operator: Exists`.");
        for workload in staying.keys() {
            edit_pods(folder, workload, &what, |all| {
                all.into_iter().try_for_each(|template| tolerate(&mut template["spec"], taint, None))
            });
        }
        admit_daemon_sets(folder, pool, taint);
        let has_others = node.taints.iter().flatten().next().is_some();
        if provider == Some(NodeProvider::Karpenter) {
            karpenter::taint(folder, pool, taint);
        } else if !provider.is_some_and(|cloud| clouds::taint(folder, cloud, pool, taint, has_others)) {
            let what = format!("give its nodes, and those to come, the taint `{taint}=present:NoSchedule`.");
            let why = if has_others { "its other taints must stay" } else { "what makes these nodes is not known" };
            folder.by_hand(&key("Pool", "", pool), &what, why);
        }
    }
    // A pod may tolerate the taint, and one that runs is not moved by it. An affinity does both.
    let elsewhere = match provider.map(NodeProvider::pool_label) {
        Some(label) => json!({ "key": label, "operator": "NotIn", "values": [&**pool] }),
        None => json!({ "key": "nvidia.com/gpu.product", "operator": "DoesNotExist" }),
    };
    let what = format!("add {} to the required node affinity.", code(&elsewhere.to_string()));
    for workload in &leaving {
        edit_pods(folder, workload, &what, |all| {
            all.into_iter()
                .filter(|template| !has_gpu_pods(template))
                .try_for_each(|template| require(&mut template["spec"], &elsewhere))
        });
    }
    staying.into_iter().for_each(|(workload, pod)| offer_opt_out(folder, workload, pod));
}

/// A node must meet one of the terms, so each gains the expression.
fn require(spec: &mut Value, expression: &Value) -> Option<()> {
    let terms = list_at(spec, &NODE_TERMS)?;
    if terms.is_empty() {
        terms.push(json!({}));
    }
    terms.iter_mut().try_for_each(|term| list_at(term, &["matchExpressions"]).map(|all| all.push(expression.clone())))
}

/// Leaving a mesh changes who may call a pod, so it is never part of the component.
fn offer_opt_out(folder: &mut Folder, workload: &Workload, pod: &Pod) {
    let mesh = MESHES.into_iter().find(|(proxy, ..)| pod.sidecars.iter().any(|sidecar| &*sidecar.name == *proxy));
    let (Some((_, place, mark, value)), Some(old)) = (mesh, folder.cluster.object(workload).cloned()) else { return };
    let mut new = old.clone();
    templates(&mut new)
        .into_iter()
        .filter_map(|template| at(template, &["metadata", place, mark]))
        .for_each(|field| *field = value.into());
    folder
        .attach(&format!("optional/{}.patch.yaml", stem(workload)), &diff::patch(&old, &new, diff::Target::Git).into());
    let (namespace, object) = (word(&workload.namespace), word(&folder.resource(workload)));
    let command = format!(
        "kubectl patch {object} --namespace={namespace} --type=json --patch-file=optional/{}.patch.yaml",
        stem(workload)
    );
    folder.say(format!(
        "Optional, and not in the saving: if {} needs neither mutual TLS nor mesh routing, {} drops its sidecar.",
        code(&workload.name),
        code(&command)
    ));
}
