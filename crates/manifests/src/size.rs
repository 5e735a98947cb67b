//! Removes the nodes that a step has freed.

use plan::{Action, Resized, Step};

use crate::cluster::key;
use crate::folder::Folder;
use crate::karpenter;
use crate::platform::Platform;
use crate::text::{code, word};

pub(crate) fn remove_nodes(folder: &mut Folder, step: &Step) {
    step.resized.iter().for_each(|pool| resize(folder, pool, step.action));
    // These two leave it to the autoscaler which nodes go, and when.
    if !step.drains.is_empty() && !matches!(step.action, Action::ScaleToZero | Action::Autoscale) {
        let nodes = nodes(&step.drains);
        folder.say("Close the nodes that go to new pods.");
        folder.run(format!("kubectl cordon {nodes}"), Some(format!("kubectl uncordon {nodes}")));
        folder.say(
            "Once any jobs on them have ended, drain them, and the autoscaler removes them. A pod with an `emptyDir` \
             stops the drain: add `--delete-emptydir-data` if that holds nothing to keep.",
        );
        folder.run(format!("kubectl drain --ignore-daemonsets {nodes}"), None);
    }
}

fn nodes(names: &[model::Name]) -> String {
    names.iter().map(|name| word(&format!("node/{name}"))).collect::<Vec<_>>().join(" ")
}

fn resize(
    folder: &mut Folder,
    Resized { pool, fewest: (before, after), most, kept, follows }: &Resized,
    action: Action,
) {
    let platform = Platform::of_pool(folder.cluster, pool);
    if !kept.is_empty() && !folder.claim(&key("Kept nodes of", "", pool)) {
        let mark = match platform {
            Platform::Karpenter => "karpenter.sh/do-not-disrupt",
            _ => "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        };
        let annotate = format!("kubectl annotate {} {mark}", nodes(kept));
        folder.say("The plan leaves some nodes of this pool alone, so keep the autoscaler off them.");
        folder.run(format!("{annotate}=true"), Some(format!("{annotate}-")));
    }
    if platform == Platform::Karpenter {
        return karpenter::consolidate(folder, pool, action);
    }
    // A pool that may be empty already must not be given a minimum.
    let at_zero = key("Size of", "", pool);
    if (action == Action::ScaleToZero || folder.cluster.changed_by.contains_key(&at_zero)) && folder.claim(&at_zero) {
        return;
    }
    let fewest = if action == Action::ScaleToZero { kept.len() as u32 } else { *after };
    if *follows {
        return folder.say(format!(
            "Pool {} autoscales already. Lower its minimum size to {fewest}, if it is above that.",
            code(pool)
        ));
    }
    if folder.cluster.has_work_to_lose(pool) {
        folder.warn(
            "The Cluster Autoscaler also drains nodes with under half their GPUs requested. First give jobs and notebooks \
             the annotation `cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\"`.",
        );
    }
    let Some(command) = platform.resize(pool, fewest, *most) else {
        let what = format!(
            "let it have {fewest} to {most} nodes, as the Cluster Autoscaler's `--nodes={fewest}:{most}:GROUP` does."
        );
        return folder.by_hand(&key("Pool", "", pool), &what, "what makes these nodes is not known");
    };
    folder.warn(
        "A pool's own limits can't be seen from the cluster, so the commands use the sizes that it had. Note its limits, \
         and whether it autoscales: keep a higher maximum, and put them back in an undo.",
    );
    folder.run(command, platform.resize(pool, *before, *most));
    if platform == Platform::Eks {
        folder.say(
            "On EKS this needs the Cluster Autoscaler. To grow from zero, the group must carry its labels, taints and GPUs \
             as `k8s.io/cluster-autoscaler/node-template/` tags.",
        );
    }
}
