//! Removes the nodes that a step has freed: first their pods move, and only then may the pool shrink.

use model::{Name, listed};
use plan::{Action, Resized, Step};
use platform::NodeProvider;
use platform::NodeProvider::{Eks, Karpenter};

use crate::call::Call;
use crate::cluster::key;
use crate::folder::Folder;
use crate::node_data::{keep_data, selector};
use crate::text::{code, line};
use crate::{clouds, karpenter};

pub(crate) fn remove_nodes(folder: &mut Folder, step: &Step) {
    for pool in &step.resized {
        let mut unmonitored = folder.cluster.unmonitored_in(&pool.pool);
        unmonitored.retain(|node| !pool.kept.contains(node));
        if !unmonitored.is_empty() {
            let question = format!(
                "These nodes may be removed, and no telemetry rules out work outside Kubernetes on them: {}.",
                listed(unmonitored)
            );
            folder.check(line("confirm", [&*question]));
        }
        keep_nodes(folder, pool);
    }
    // These two leave it to the autoscaler which nodes go, and when.
    if !step.drains.is_empty() && ![Action::SCALE_TO_ZERO, Action::AUTOSCALE].contains(&step.action) {
        let on_nodes = |function| line(function, step.drains.iter().map(|name| &**name));
        ["require_no_data_on", "confirm_scratch_on"].into_iter().for_each(|function| folder.check(on_nodes(function)));
        folder.call(Call::new("Cordons the nodes that go.", on_nodes("cordon")).undone_by(on_nodes("uncordon")));
        let about = "Moves the replicas off those nodes, one at a time. A job or a notebook stays until it ends.";
        folder.call(Call::new(about, on_nodes("drain")).verified_by(on_nodes("require_drained")));
    }
    step.resized.iter().for_each(|pool| resize(folder, pool, step.action));
}

fn keep_nodes(folder: &mut Folder, Resized { pool, kept, .. }: &Resized) {
    if !kept.is_empty() && !folder.claim(&key("Kept nodes of", "", pool)) {
        let annotation = NodeProvider::keep_annotation(folder.cluster.provider_of(pool));
        let on_nodes = |function| line(function, [annotation].into_iter().chain(kept.iter().map(|name| &**name)));
        let about = format!("Keeps the autoscaler off the nodes of pool {} that the plan leaves alone.", code(pool));
        folder.call(Call::new(about, on_nodes("keep_nodes")).undone_by(on_nodes("release_nodes")));
    }
}

fn resize(
    folder: &mut Folder,
    Resized { pool, fewest: (before, after), most, kept, follows }: &Resized,
    action: Action,
) {
    let provider = folder.cluster.provider_of(pool);
    if provider == Some(Karpenter) {
        return karpenter::consolidate(folder, pool, action);
    }
    // A pool that may be empty already must not be given a minimum.
    let at_zero = key("Size of", "", pool);
    if (action == Action::SCALE_TO_ZERO || folder.cluster.changed_by.contains_key(&at_zero)) && folder.claim(&at_zero) {
        return;
    }
    let fewest = if action == Action::SCALE_TO_ZERO { kept.len() as u32 } else { *after };
    if *follows {
        return folder.say(format!(
            "Pool {} autoscales already. Lower its minimum size to {fewest}, if it is above that.",
            code(pool)
        ));
    }
    let Some(provider) = provider else {
        let what = format!(
            "let it have {fewest} to {most} nodes, as the Cluster Autoscaler's `--nodes={fewest}:{most}:GROUP` does. Keep \
             each node that has a local volume, a `hostPath` in use, a job or a notebook."
        );
        return folder.by_hand(&key("Pool", "", pool), &what, "what makes these nodes is not known");
    };
    keep_data(folder, provider, pool);
    protect_jobs(folder, provider, pool);
    clouds::resize(folder, provider, pool, [*before, fewest, *most]);
    if provider == Eks {
        folder.say("On EKS this needs the Cluster Autoscaler. To grow a group from zero, that needs the permission `eks:DescribeNodegroup`.");
    }
}

/// The Cluster Autoscaler also drains a node with under half its GPUs requested.
fn protect_jobs(folder: &mut Folder, provider: NodeProvider, pool: &Name) {
    const ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
    let mut lines = vec![line("protect_jobs", [&*selector(provider, pool), &format!("{ANNOTATION}=false")])];
    let mut about =
        format!("Marks the jobs and notebooks that run in pool {}, so that the autoscaler evicts none.", code(pool));
    if folder.cluster.has_work_to_lose(pool) {
        let request = format!(
            "Give the pod templates of the jobs and notebooks in pool {} the annotation `{ANNOTATION}: \"false\"`.",
            code(pool)
        );
        lines.push(line(
            "confirm",
            [&*format!("{request} Without it, the autoscaler may evict those that start later.")],
        ));
        about += &format!(" It then waits while you do this **by hand**: {request}");
    }
    folder.call(Call::new(about, lines.join("\n")));
}
