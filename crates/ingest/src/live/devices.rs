//! DRA: the GPUs that a node's slices offer, and those that a pod's claims were given.

use std::collections::{BTreeMap, BTreeSet};

use model::{MigProfile, Name};
use objects::{Device, Pod, ResourceClaim, Snapshot};
use platform::VENDORS;

use crate::assemble::{DRA_GPUS, DRA_PRODUCT};
use crate::state::ClaimedDevice;

pub(super) struct Devices<'a> {
    /// By driver, pool and name.
    offered: BTreeMap<(&'a Name, &'a Name, &'a Name), &'a Device>,
    by_node: BTreeMap<&'a Name, Vec<&'a Device>>,
    /// By the UID of each pod that they are reserved for.
    claims: BTreeMap<&'a Name, Vec<&'a ResourceClaim>>,
}

impl<'a> Devices<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let slices = || snapshot.slices.iter().map(|slice| &slice.spec).filter(|spec| is_gpu_driver(&spec.driver));
        let mut newest = BTreeMap::new();
        for spec in slices() {
            let generation = newest.entry((&spec.driver, &spec.pool.name)).or_insert(spec.pool.generation);
            *generation = spec.pool.generation.max(*generation);
        }
        let mut devices = Self { offered: BTreeMap::new(), by_node: BTreeMap::new(), claims: BTreeMap::new() };
        for spec in slices().filter(|spec| newest[&(&spec.driver, &spec.pool.name)] == spec.pool.generation) {
            devices
                .offered
                .extend(spec.devices.iter().map(|device| ((&spec.driver, &spec.pool.name, &device.name), device)));
            spec.node_name.iter().for_each(|node| devices.by_node.entry(node).or_default().extend(&spec.devices));
        }
        for claim in &snapshot.claims {
            claim.status.reserved_for.iter().for_each(|pod| devices.claims.entry(&pod.uid).or_default().push(claim));
        }
        devices
    }

    /// The model and the number of a node's GPUs. The devices that overlap on one GPU all name it.
    pub fn labels_of(&self, node: &Name) -> impl Iterator<Item = (Name, Name)> + use<> {
        let devices = self.by_node.get(node).map_or(&[][..], Vec::as_slice);
        let gpus: BTreeSet<&Name> = devices.iter().map(|device| board(device)).collect();
        let product = devices.iter().find_map(|device| device.attribute("productName"));
        let count = (!gpus.is_empty()).then(|| (DRA_GPUS.into(), gpus.len().to_string().into()));
        count.into_iter().chain(product.map(|product| (DRA_PRODUCT.into(), product.clone())))
    }

    /// The GPUs that `pod` holds. None if its claims are not at hand, as when it has finished.
    pub fn of_pod(&self, pod: &Pod) -> Option<Vec<ClaimedDevice>> {
        let results = self.claims.get(pod.metadata.uid.as_ref()?)?.iter();
        let results = results.flat_map(|claim| &claim.status.allocation.devices.results);
        // Monitoring claims every GPU with administrative access, and keeps no one from using them.
        let held = results.filter(|result| !result.admin_access && is_gpu_driver(&result.driver));
        let devices: BTreeSet<ClaimedDevice> = held
            .map(|result| {
                let offered = self.offered.get(&(&result.driver, &result.pool, &result.device));
                let stated = offered.and_then(|device| MigProfile::find(device.attribute("profile")?));
                // `gpu-0-mig-1g10gb-19-0`
                let named = || MigProfile::find(&result.device.split_once("-mig-")?.1.replacen('g', "g.", 1));
                ClaimedDevice {
                    key: format!("{}/{}/{}", result.driver, result.pool, result.device).into(),
                    gpu: offered.and_then(|device| gpu(device)).cloned(),
                    profile: stated.or_else(named),
                    parts: offered.map_or(1, |device| self.parts_beside(device, pod.spec.node_name.as_ref())),
                }
            })
            .collect();
        Some(devices.into_iter().collect())
    }

    /// The number of AMD partitions on the GPU of `device`.
    fn parts_beside(&self, device: &Device, node: Option<&Name>) -> u32 {
        let is_part = |device: &Device| device.attribute("type").is_some_and(|kind| &**kind == "amdgpu-partition");
        let all = node.and_then(|node| self.by_node.get(node)).into_iter().flatten();
        all.filter(|other| is_part(device) && is_part(other) && board(other) == board(device)).count().max(1) as u32
    }
}

/// What all the devices on one GPU have in common. AMD's have no UUID.
fn board(device: &Device) -> &Name {
    let address = || ["parentPciAddr", "pciAddr", "pciBusID"].into_iter().find_map(|name| device.attribute(name));
    gpu(device).or_else(address).unwrap_or(&device.name)
}

fn gpu(device: &Device) -> Option<&Name> {
    device.attribute("parentUUID").or(device.attribute("uuid"))
}

fn is_gpu_driver(driver: &str) -> bool {
    VENDORS.iter().any(|vendor| vendor.dra_driver == driver)
}
