//! Which volumes keep their data on one node.

use std::path::Path;

use model::Name;
use objects::PersistentVolume;
use serde_json::Value;

use crate::items;

/// The CSI drivers whose volumes are disks of a node. Metrics show a volume's driver, and not its node affinity.
pub const LOCAL_CSI_DRIVERS: [&str; 8] = [
    "topolvm.io",
    "topolvm.cybozu.com",
    "local.csi.openebs.io",
    "zfs.csi.openebs.io",
    "directpv-min-io",
    "localdisk.csi.acstor.io",
    "hostpath.csi.k8s.io",
    "kubevirt.io.hostpath-provisioner",
];

/// Whether `volume` is a disk or a folder of one node.
pub fn is_node_local(volume: &PersistentVolume) -> bool {
    volume.spec.local.is_some() || volume.spec.host_path.is_some() || nodes_of_volume(volume).next().is_some()
}

/// The nodes that the affinity of `volume` names. Each driver has a key of its own, which ends in one of these words.
pub fn nodes_of_volume(volume: &PersistentVolume) -> impl Iterator<Item = &Name> {
    let terms = volume.spec.node_affinity.required.node_selector_terms.iter();
    let rules = terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
    let names_node = |key: &str| {
        ["name", "node", "host", "nodeid", "node-id", "node_id"]
            .iter()
            .any(|end| key.to_ascii_lowercase().ends_with(end))
    };
    rules.filter(move |rule| &*rule.operator == "In" && names_node(&rule.key)).flat_map(|rule| &rule.values)
}

/// The spec of each pod template in `object`, or its own if it is a pod.
pub(crate) fn pod_specs(object: &Value) -> Vec<&Value> {
    if object["containers"].is_array() {
        return vec![object];
    }
    object.as_object().into_iter().flat_map(|fields| fields.values()).chain(items(object)).flat_map(pod_specs).collect()
}

pub(crate) fn mounts_host_path(object: &Value) -> bool {
    pod_specs(object).into_iter().flat_map(|spec| items(&spec["volumes"])).any(|volume| volume["hostPath"].is_object())
}

/// Whether a notebook's files outlast its pod: a persistent volume holds its home folder, or is its user's own.
pub(crate) fn has_persistent_home(pod: &Value) -> bool {
    let (metadata, notebook) = (&pod["metadata"], &pod["spec"]["containers"][0]);
    let user = ["labels", "annotations"].iter().find_map(|place| metadata[place]["hub.jupyter.org/username"].as_str());
    let stated =
        items(&notebook["env"]).find(|variable| variable["name"] == "HOME").and_then(|home| home["value"].as_str());
    let home = Path::new(stated.or(notebook["workingDir"].as_str()).unwrap_or("/home/jovyan"));
    items(&notebook["volumeMounts"]).filter(|mount| mount["readOnly"] != true).any(|mount| {
        let volume =
            items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap_or(&Value::Null);
        let (claim, path) =
            (volume["persistentVolumeClaim"]["claimName"].as_str(), mount["mountPath"].as_str().unwrap_or("-"));
        // JupyterHub names the claim that it makes `claim-USER`, and may add a server's name.
        let is_users = user.is_some_and(|user| {
            claim.is_some_and(|claim| format!("{claim}--").starts_with(&format!("claim-{user}--")))
                || path == format!("/home/{user}")
        });
        (claim.is_some() || volume["nfs"].is_object()) && (is_users || home.starts_with(path))
    })
}
