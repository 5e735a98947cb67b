//! What one unit of each GPU resource is worth on a node, in GPUs.

use std::collections::BTreeMap;

use model::{DeviceKind, Machine, MigProfile};
use platform::Resource;

use super::gpus::HAMI_SPLIT;
use super::offer::Offer;
use super::pods::Claim;

/// How a node's GPUs were divided in one period.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sharing {
    single: Option<MigProfile>,
    plain_replicas: u32,
    renamed_replicas: u32,
    has_only_renamed: bool,
    is_hami: bool,
    /// For each profile: its instances, and the replicas of each.
    mig: BTreeMap<MigProfile, (u32, u32)>,
    partitioned_gpus: u32,
}

/// Whether pods ask for HAMi's fractions.
#[derive(Clone, Copy)]
pub(super) struct Hami {
    pub on_node: bool,
    pub in_cluster: bool,
}

impl Sharing {
    pub fn of(offer: &Offer, machine: &Machine, hami: Hami) -> Self {
        let labelled = offer.replicas.filter(|replicas| *replicas > 1);
        let named = offer.mig.iter().map(|(profile, (units, replicas))| {
            let replicas =
                replicas.unwrap_or((units / (machine.gpu_count * profile.most_per_gpu(&machine.gpu))).max(1));
            (*profile, (units.div_ceil(replicas), replicas))
        });
        let mut mig: BTreeMap<MigProfile, (u32, u32)> = named.collect();
        let slices: u32 = mig.iter().map(|(profile, (instances, _))| instances * u32::from(profile.compute)).sum();
        let whole_gpus = machine.gpu_count.saturating_sub(slices.div_ceil(7)).max(1);
        let devices = whole_gpus * offer.single.map_or(1, |profile| profile.most_per_gpu(&machine.gpu));

        let (plain_replicas, renamed_replicas) = if offer.renamed > 0 {
            (1, labelled.unwrap_or(offer.renamed / devices.saturating_sub(offer.plain).max(1)).max(1))
        } else {
            (labelled.unwrap_or(offer.plain / devices).max(1), labelled.unwrap_or(1))
        };
        // HAMi multiplies the units too, but there a unit without a fraction is a whole GPU.
        let is_hami = labelled.is_none()
            && (hami.on_node || (plain_replicas == HAMI_SPLIT && (hami.in_cluster || offer.replicas.is_some())));
        let plain_devices = offer.plain / plain_replicas + offer.renamed / renamed_replicas;
        if let Some(profile) = offer.single {
            mig.insert(profile, (plain_devices, plain_replicas.max(renamed_replicas)));
        }
        let partitioned_gpus =
            machine.gpu_count.saturating_sub(if offer.single.is_some() { 0 } else { plain_devices }).max(1);
        let has_only_renamed = offer.plain == 0 && offer.renamed > 0;
        Self {
            single: offer.single,
            plain_replicas,
            renamed_replicas,
            has_only_renamed,
            is_hami,
            mig,
            partitioned_gpus,
        }
    }

    /// What one unit of `claim` grants, and its fraction of that device.
    pub fn unit(&self, claim: &Claim, machine: &Machine) -> (DeviceKind, f64) {
        let plain = self.single.map_or(DeviceKind::Whole, DeviceKind::Mig);
        match claim.resource {
            Resource::Mig(profile) => (DeviceKind::Mig(profile), self.fraction(DeviceKind::Mig(profile))),
            Resource::SharedGpu => (plain, 1.0 / f64::from(self.renamed_replicas)),
            _ if self.is_hami => (plain, hami_fraction(claim, machine)),
            _ => (plain, 1.0 / f64::from(self.plain_replicas)),
        }
    }

    /// The fraction of a device that a holder has, when its request is not known.
    pub fn fraction(&self, device_kind: DeviceKind) -> f64 {
        let replicas = match device_kind {
            DeviceKind::Mig(profile) => self.mig.get(&profile).map_or(1, |(_, replicas)| *replicas),
            DeviceKind::Whole if self.is_hami => 1,
            DeviceKind::Whole if self.has_only_renamed => self.renamed_replicas,
            DeviceKind::Whole => self.plain_replicas,
        };
        1.0 / f64::from(replicas)
    }

    /// How many MIG instances the node advertises.
    pub fn instances(&self) -> usize {
        self.mig.values().map(|(instances, _)| *instances as usize).sum()
    }

    /// A device's share of its GPU, if the advertised instances are spread evenly over the partitioned GPUs.
    pub fn device_share(&self, device_kind: DeviceKind, machine: &Machine) -> f64 {
        let DeviceKind::Mig(profile) = device_kind else { return 1.0 };
        let on_each_gpu = |(profile, (instances, _)): (&MigProfile, &(u32, u32))| {
            std::iter::repeat_n(
                *profile,
                (instances / self.partitioned_gpus).min(profile.most_per_gpu(&machine.gpu)) as usize,
            )
        };
        let mut layout: Vec<MigProfile> = self.mig.iter().flat_map(on_each_gpu).collect();
        if !layout.contains(&profile) {
            layout = vec![profile];
        }
        profile.share(&layout, &machine.gpu)
    }
}

/// The larger of the compute fraction and the memory fraction. No memory request means all of the memory.
fn hami_fraction(claim: &Claim, machine: &Machine) -> f64 {
    let asked = |resource| claim.beside.get(&resource).copied().filter(|amount| *amount > 0.0);
    let by_size = asked(Resource::HamiMemory).map(|mib| Some(mib / f64::from(machine.gpu.memory?.0)));
    let cores = asked(Resource::HamiCores).map(|percent| percent / 100.0);
    let memory = match by_size {
        Some(fraction) => fraction.or(cores),
        None => asked(Resource::HamiMemoryPercent).map(|percent| percent / 100.0),
    };
    memory.unwrap_or(1.0).max(cores.unwrap_or(0.0)).min(1.0)
}
