//! What a node and a row must have in common. Keys are in lower case.

use model::Node;

use crate::charge::Charge;
use crate::dialect::Field;

const SCALE_SET: &str = "/virtualmachinescalesets/";
const ANY_PROJECT: &str = "*";
const MEMBER: &str = "/virtualmachines/";

/// The keys under which rows may name `node`, each with whether it stands for a whole scale set.
pub(crate) fn of_node(node: &Node) -> Vec<(String, bool)> {
    let (id, name) =
        (node.provider_id.as_deref().unwrap_or_default().to_ascii_lowercase(), node.name.to_ascii_lowercase());
    let mut keys = match id.split_once("://") {
        Some(("aws", path)) => vec![last_part(path).to_owned()],
        Some(("azure", path)) => vec![path.to_owned()],
        Some(("gce", path)) => vec![
            format!("{}/{}", path.split('/').next().unwrap_or_default(), last_part(path)),
            format!("{ANY_PROJECT}/{}", last_part(path)),
        ],
        // Self-managed nodes on AWS may be named after their instance.
        _ => vec![last_part(&id).to_owned(), name.split('.').next().unwrap_or_default().to_owned(), name],
    };
    let set =
        keys[0].rsplit_once(MEMBER).filter(|(set, _)| set.contains(SCALE_SET)).map(|(set, _)| (set.to_owned(), true));
    keys.push(id);
    keys.retain(|key| !key.is_empty());
    keys.into_iter().map(|key| (key, false)).chain(set).collect()
}

/// The keys that a row may mean, the surest first.
pub(crate) fn of_charge(charge: &Charge) -> Vec<String> {
    let id = charge.text(Field::Resource).to_ascii_lowercase();
    if id.contains(SCALE_SET) {
        return vec![member_of_set(charge).map_or(id.clone(), |number| format!("{id}{MEMBER}{number}"))];
    }
    // A boot disk has the name of its machine.
    if id.starts_with("i-") || id.starts_with("/subscriptions/") || id.contains("/disks/") {
        return vec![id];
    }
    let name = last_part(&charge.text(Field::ResourceName)).to_ascii_lowercase();
    let (names, mut projects) = ([last_part(&id).to_owned(), name], charge.projects());
    projects.extend(projects.is_empty().then(|| ANY_PROJECT.to_owned()));
    let in_projects = projects.iter().flat_map(|project| names.iter().map(move |name| format!("{project}/{name}")));
    in_projects.chain([id]).chain(names.clone()).collect()
}

/// Azure's ID stops at the scale set, and its details may name the machine as `SET_NUMBER`.
fn member_of_set(charge: &Charge) -> Option<u32> {
    let details: serde_json::Value = serde_json::from_str(&charge.text(Field::Details)).ok()?;
    details["VMName"].as_str().or(details["VmName"].as_str())?.rsplit_once('_')?.1.parse().ok()
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
