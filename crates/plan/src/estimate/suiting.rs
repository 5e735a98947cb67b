//! Which nodes could take a declared pod, and how much of their GPUs it would hold there.

use std::collections::BTreeSet;

use model::{DeviceKind, Machine, MigProfile, Name, Node, Requirement, label_key};
use platform::node_labels::{are_all_known, implies};
use platform::{Needs, Part, Resource, Scale, Scope};

/// The labels by which a plugin says into how many replicas it divides a GPU.
const REPLICAS: [&str; 2] = ["nvidia_com_gpu_replicas", "cloud_google_com_gke_max_shared_clients_per_gpu"];

/// What a pod holds on one node.
#[derive(Clone, Copy)]
pub(super) struct Holds {
    pub gpus: f64,
    /// The MIG instances that this is, and how many.
    pub instances: Option<(MigProfile, u32)>,
}

/// What is known of the labels of a cluster's nodes.
pub(super) struct NodeLabels<'a> {
    seen: BTreeSet<&'a Name>,
    is_complete: bool,
}

impl<'a> NodeLabels<'a> {
    pub fn of(nodes: impl Iterator<Item = &'a Node> + Clone) -> Self {
        Self {
            seen: nodes.clone().flat_map(|node| node.machine.labels.iter()).map(|(key, _)| key).collect(),
            is_complete: nodes
                .into_iter()
                .any(|node| node.cluster.controls.is_some() || are_all_known(&node.machine.labels)),
        }
    }

    /// Whether `machine` meets the selector and the affinity of a pod. A label that can't be seen is taken to match.
    pub fn allow(&self, needs: &Needs, machine: &Machine) -> bool {
        needs.terms.iter().any(|term| term.iter().all(|wanted| self.meets(machine, wanted).unwrap_or(true)))
    }

    /// The labels that a pod selects by, and that can't be seen.
    pub fn unseen<'n>(&self, needs: &'n Needs, machine: &Machine) -> Vec<&'n Name> {
        let unseen = needs.terms.iter().flatten().filter(|wanted| self.meets(machine, wanted).is_none());
        unseen.map(|wanted| &wanted.key).collect()
    }

    fn meets(&self, machine: &Machine, Requirement { key, values, is_negated }: &Requirement) -> Option<bool> {
        let implied = || values.iter().filter_map(|value| implies(machine, key, value)).max();
        let has = match machine.labels.get(key) {
            Some(value) => Some(values.is_empty() || values.contains(value)),
            None => implied().or((self.is_complete || self.seen.contains(key)).then_some(false)),
        };
        has.map(|has| has != *is_negated)
    }
}

/// Whether the requests say how much of a GPU they are, on any node.
pub(super) fn is_measurable(needs: &Needs) -> bool {
    needs.accelerators.iter().all(|(_, resource, _)| {
        !matches!(resource, Resource::Unknown | Resource::Part(Part { scale: Scale::Advertised, .. }))
    })
}

/// None if the machine offers no such resources. `node` is one of its kind, if the cluster has any.
pub(super) fn holds(needs: &Needs, machine: &Machine, node: Option<&Node>) -> Option<Holds> {
    // Without telemetry, a pod that holds an instance or a label that counts them shows that the node has any.
    let instance_share = |profile: MigProfile| {
        let mut measured = node?.devices.iter().filter_map(|device| device.instance);
        let mut held = node?.pods.iter().flat_map(|pod| &pod.holdings);
        let is_counted = machine.labels.get(&label_key(&format!("nvidia.com/mig-{profile}.count"))).is_some();
        (measured.find(|instance| instance.profile == profile).map(|instance| instance.share))
            .or_else(|| {
                held.find(|holding| holding.device_kind == DeviceKind::Mig(profile)).map(|holding| holding.share)
            })
            .or_else(|| is_counted.then(|| profile.compute_share(&machine.gpu)))
    };
    let (mut holds, mut of_each, mut in_total) = (Holds { gpus: 0.0, instances: None }, None::<f64>, 0.0_f64);
    for (name, resource, amount) in &needs.accelerators {
        Resource::goes_with(name, &machine.gpu).then_some(())?;
        holds.gpus += amount
            * match *resource {
                Resource::Gpu => replica(machine, node).unwrap_or(1.0),
                Resource::SharedGpu => replica(machine, node)?,
                Resource::GpusTouched => 1.0,
                Resource::Mediated(parts) => 1.0 / f64::from(parts),
                Resource::Mig(profile) => {
                    holds.instances = Some((profile, *amount as u32));
                    instance_share(profile)?
                }
                Resource::Part(Part { scale, scope }) => {
                    let per_gpu = if let Scale::PerGpu(units) = scale { units } else { machine.gpu.memory?.0 };
                    let share = amount / f64::from(per_gpu);
                    match scope {
                        Scope::Total => in_total = in_total.max(share),
                        _ => of_each = Some(of_each.unwrap_or(0.0).max(share)),
                    }
                    0.0
                }
                _ => return None,
            };
    }
    let has_memory = |resource| matches!(resource, Resource::Part(Part { scope: Scope::MemoryOfEach, .. }));
    // With no request for memory, a container has all the memory of each GPU that it is on.
    let of_each = of_each.filter(|_| needs.accelerators.iter().any(|(_, resource, _)| has_memory(*resource)));
    holds.gpus = match of_each {
        Some(share) => Some(needs.devices().max(1.0) * share).filter(|_| share <= 1.0)?,
        None if in_total > 0.0 => in_total,
        None => holds.gpus,
    };
    Some(holds).filter(|holds| holds.gpus > 0.0 && holds.gpus <= f64::from(machine.gpu_count) + 1e-6)
}

/// The share of a GPU that one `nvidia.com/gpu` is, where it is less than one.
fn replica(machine: &Machine, node: Option<&Node>) -> Option<f64> {
    let stated =
        machine.labels.first_of(&REPLICAS).and_then(|count| count.parse::<u32>().ok()).filter(|count| *count > 1);
    let instance = node
        .filter(|node| !node.has_mixed_mig())
        .and_then(|node| node.devices.iter().find_map(|device| device.instance));
    match (stated, instance) {
        (None, None) => None,
        _ => Some(instance.map_or(1.0, |instance| instance.share) / f64::from(stated.unwrap_or(1))),
    }
}
