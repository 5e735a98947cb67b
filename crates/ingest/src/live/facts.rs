//! Says of an object what kube-state-metrics would.

use model::{Labels, Name, Span, Spans, Taint, Time, label_key};
use objects::{Container, Map, Metadata, Node, Pod, Quantity};
use platform::{Resource, node_labels};

use super::devices::Devices;
use crate::assemble::shows_gpus;
use crate::state::{Binding, Fact, Identity, Owner, Request, Values, is_read_annotation};

/// Facts, each with its value.
pub(super) type FactValues = Vec<(Fact, f64)>;

/// Far beyond any window, and still safe to do arithmetic on.
const FOREVER: i64 = 1 << 60;

/// The time from an object's creation on. With none, all time.
pub(super) fn lifetime(created: Option<Time>) -> Span {
    Span::new(created.unwrap_or(Time(-FOREVER)), Time(FOREVER))
}

/// The time from `start` for as long as the object is known to have existed. One that is live has no end.
pub(super) fn lived(start: Option<Time>, metadata: &Metadata) -> Span {
    Span::new(lifetime(start).start, metadata.last_seen.unwrap_or(Time(FOREVER)))
}

pub(super) fn identity(node: &Node) -> Identity {
    let internal = node.status.addresses.iter().find(|address| &*address.r#type == "InternalIP");
    Identity {
        provider_id: node.spec.provider_id.clone(),
        system_uuid: node.status.node_info.system_uuid.clone(),
        ip: internal.map(|address| address.address.clone()),
    }
}

pub(super) fn of_node(node: &Node, devices: &Devices) -> FactValues {
    let metadata = &node.metadata;
    // An empty value would be an absent one.
    let is_spot = |key: &Name| node_labels::SPOT.contains(&&**key);
    let spot_marks = metadata.labels.keys().map(|key| Name::from(label_key(key))).filter(is_spot);
    let implied = devices.labels_of(&metadata.name).chain(spot_marks.map(|key| (key, "true".into())));
    let mut facts = vec![
        (Fact::Identity(identity(node)), 1.0),
        (Fact::Labels(labels(&metadata.labels).iter().cloned().chain(implied).collect()), 1.0),
        (Fact::Annotations(annotations(&metadata.annotations)), 1.0),
    ];
    facts.extend(metadata.creation_timestamp.map(|created| (Fact::Created, created.0.0 as f64 / 1000.0)));
    let taints = node.spec.taints.iter().map(|taint| Taint { key: taint.key.clone(), effect: taint.effect.clone() });
    facts.extend(taints.map(|taint| (Fact::Taint(taint), 1.0)));
    facts.extend(amounts(&node.status.capacity).map(|(name, amount)| (Fact::Capacity(name), amount)));
    facts.extend(amounts(&node.status.allocatable).map(|(name, amount)| (Fact::Allocatable(name), amount)));
    facts
}

pub(super) fn show_gpus(facts: &FactValues) -> bool {
    facts.iter().any(|(fact, value)| *value > 0.0 && shows_gpus(fact))
}

/// The facts of a pod that existed during `when`.
pub(super) fn of_pod(pod: &Pod, devices: &Devices, when: &Spans) -> Vec<(Fact, Values)> {
    let mut facts: Vec<_> =
        lasting(pod, devices).into_iter().map(|(fact, value)| (fact, Values::constant(when, value))).collect();
    let end = if &*pod.status.phase == "Failed" { Fact::Failed } else { Fact::Succeeded };
    match (pod.is_finished(), pod.finished_at()) {
        (false, _) => facts.push((end, Values::constant(when, 0.0))),
        (true, None) => {}
        (true, finished) => {
            let after = when.intersect(&lifetime(finished).into());
            facts.extend([
                (end.clone(), Values::constant(&when.minus(&after), 0.0)),
                (end, Values::constant(&after, 1.0)),
            ]);
        }
    }
    facts
}

/// What holds for all of a pod's life.
pub(super) fn lasting(pod: &Pod, devices: &Devices) -> FactValues {
    let (metadata, spec) = (&pod.metadata, &pod.spec);
    let node = spec.node_name.clone().map(|node| Binding { node, is_in_doubt: false });
    let mut facts = vec![
        Fact::Placement { node: node.clone(), ip: pod.status.pod_ip.clone(), creator: None },
        Fact::Owner(Owner::of(metadata)),
        Fact::Labels(labels(&metadata.labels)),
        Fact::Annotations(annotations(&metadata.annotations)),
        Fact::NodeSelector(labels(&spec.node_selector)),
    ];
    let is_sidecar = |container: &&Container| container.restart_policy.as_deref() == Some("Always");
    facts.extend(spec.init_containers.iter().filter(is_sidecar).map(|container| Fact::Sidecar(container.name.clone())));
    if !spec.resource_claims.is_empty() {
        facts.push(devices.of_pod(pod).map_or(Fact::Claim, Fact::Devices));
    }
    let claims = spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    facts.extend(claims.map(|claim| Fact::Volume(claim.claim_name.clone())));
    facts.extend(spec.volumes.iter().any(|volume| volume.host_path.is_some()).then_some(Fact::HostPath));
    let is_ended_by_cluster =
        !matches!(&*pod.status.reason, "" | "DeadlineExceeded") || pod.condition("DisruptionTarget").is_some();
    facts.extend((pod.is_finished() && is_ended_by_cluster).then_some(Fact::Disrupted));

    let mut stated: FactValues = facts.into_iter().map(|fact| (fact, 1.0)).collect();
    for (containers, is_init) in [(&spec.containers, false), (&spec.init_containers, true)] {
        for container in containers {
            stated.extend(container.requests().map(|(resource, amount)| {
                let (container, resource) = (container.name.clone(), Resource::key(resource).into());
                (Fact::Request(Request { container, is_init, resource, node: node.clone() }), amount)
            }));
        }
    }
    stated
}

pub(super) fn amounts(resources: &Map<Quantity>) -> impl Iterator<Item = (Name, f64)> {
    resources.iter().map(|(name, amount)| (Resource::key(name).into(), amount.0))
}

pub(super) fn labels(labels: &Map) -> Labels {
    labels.iter().map(|(key, value)| (label_key(key).into(), value.clone())).collect()
}

pub(super) fn annotations(annotations: &Map) -> Labels {
    labels(annotations).iter().filter(|(key, _)| is_read_annotation(key)).cloned().collect()
}
