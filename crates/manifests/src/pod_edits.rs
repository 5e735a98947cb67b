//! Changes to pod templates, as parts of a step.

use model::Workload;
use platform::{Operation, Update};
use serde_json::Value;

use crate::folder::Folder;
use crate::template::{at, templates, tolerate};

/// Changes the templates of a workload, or else tells the user `what` to do.
pub(crate) fn edit_pods(
    folder: &mut Folder,
    key: &Workload,
    what: &str,
    change: impl FnOnce(Vec<&mut Value>) -> Option<()>,
) {
    let update = folder.cluster.kind_of(key).map(|row| row.update);
    let restarts = update != Some(Update::NextRun) && !key.is_node_agent();
    let why = match update {
        None => "this kind of workload is not known",
        Some(Update::Never) => {
            "its pods can't change once they have started: the change is for whatever starts the next ones"
        }
        Some(_) if folder.cluster.object(key).is_none() => folder.why_unknown(),
        Some(_) if restarts && folder.cluster.is_pinned(key) => {
            "its pods keep data on their nodes, and the change would restart them on any node"
        }
        Some(_) if folder.edit(key, |object| change(Some(templates(object)).filter(|all| !all.is_empty())?)) => "",
        Some(_) => "the spec does not state this in one plain place",
    };
    if !why.is_empty() {
        folder.by_hand(key, what, why);
    }
    let is_unseen = why == folder.why_unknown();
    if restarts && (folder.rolls(key) || is_unseen) {
        folder.check_hazards(key, Operation::Move);
    }
}

/// Lets the DaemonSets of a pool onto nodes with a taint of this key.
pub(crate) fn admit_daemon_sets(folder: &mut Folder, pool: &str, taint: &str) {
    let what = format!("tolerate the taint `{taint}`, with `operator: Exists`.");
    let policy = folder.cluster.policy();
    if let Some(policy) = &policy {
        let admit = |object: &mut Value| {
            let shared = at(object, &["spec", "daemonsets"])?;
            // A list here takes the place of the operator's own.
            tolerate(shared, "nvidia.com/gpu", None).and(tolerate(shared, taint, None))
        };
        if !folder.edit(policy, admit) {
            folder.by_hand(policy, &what, folder.why_unknown());
        }
    }
    for key in folder.cluster.daemon_sets_in(pool) {
        let owner = folder.cluster.object(key).map(|object| object["metadata"]["ownerReferences"][0]["kind"].clone());
        match owner.as_ref().and_then(Value::as_str) {
            Some("ClusterPolicy") if policy.is_some() => {}
            Some(_) => folder.by_hand(key, &what, "an operator writes the spec"),
            None => edit_pods(folder, key, &what, |all| {
                all.into_iter().try_for_each(|template| tolerate(&mut template["spec"], taint, None))
            }),
        }
    }
}
