//! What one unit of each GPU resource is worth on a node, in GPUs.

use std::collections::BTreeMap;

use model::{DeviceKind, Machine, MigProfile, Name};
use platform::{Part, Resource, Scale, Scope};

use super::containers::{Amount, Claim};
use super::offer::Offer;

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
    /// The GPUs that it does not offer whole, if it offers some whole.
    divided_gpus: u32,
    others: BTreeMap<Name, f64>,
}

/// Some devices that a claim is granted.
pub(super) struct Grant {
    pub device_kind: DeviceKind,
    pub count: usize,
    /// Its part of each.
    pub fraction: f64,
}

/// Replicas beyond this many are booked as parts of as few devices as hold them.
const MOST_SINGLE_UNITS: usize = 64;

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
        let slices: u32 = mig
            .iter()
            .map(|(profile, (instances, _))| instances.saturating_mul(profile.compute.into()))
            .fold(0, u32::saturating_add);
        let whole_gpus = machine.gpu_count.saturating_sub(slices.div_ceil(7)).max(1);
        let devices = whole_gpus * offer.single.map_or(1, |profile| profile.most_per_gpu(&machine.gpu));

        let (plain_replicas, renamed_replicas) = if offer.renamed > 0 {
            (1, labelled.unwrap_or(offer.renamed / devices.saturating_sub(offer.plain).max(1)).max(1))
        } else {
            (labelled.unwrap_or(offer.plain / devices).max(1), labelled.unwrap_or(1))
        };
        // HAMi multiplies the units too, but there a unit without a fraction is a whole GPU.
        let is_marked = hami.in_cluster
            || offer.replicas.is_some()
            || machine.labels.get("gpu").is_some_and(|value| &**value == "on");
        let is_hami = labelled.is_none() && (hami.on_node || (plain_replicas > 1 && is_marked));
        let plain_devices = (offer.plain / plain_replicas).saturating_add(offer.renamed / renamed_replicas);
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
            divided_gpus: machine.gpu_count - if offer.plain < machine.gpu_count { offer.plain } else { 0 },
            others: offer.others.clone(),
        }
    }

    /// What `claim` is granted.
    pub fn grant(&self, claim: &Claim, machine: &Machine) -> Grant {
        let plain = self.single.map_or(DeviceKind::Whole, DeviceKind::Mig);
        let each = |replicas: u32| (claim.count, 1.0 / f64::from(replicas));
        let (device_kind, (count, fraction)) = match claim.resource {
            Resource::Mig(profile) => {
                (DeviceKind::Mig(profile), (claim.count, self.fraction(DeviceKind::Mig(profile))))
            }
            Resource::SharedGpu => (plain, each(self.renamed_replicas)),
            Resource::Mediated(per_gpu) => (plain, each(per_gpu)),
            Resource::Gpu if !self.is_hami => (plain, each(self.plain_replicas)),
            _ => (plain, self.by_parts(claim, machine)),
        };
        if count <= MOST_SINGLE_UNITS {
            return Grant { device_kind, count, fraction };
        }
        // A node can't grant more than it has, and a GPU has at most seven instances.
        let most = machine.gpu_count * if device_kind == DeviceKind::Whole { 1 } else { 7 };
        let (count, fraction) = spread((count as f64 * fraction).min(most.into()));
        Grant { device_kind, count, fraction }
    }

    /// The GPUs that a container is on, and its part of each, by the amounts of memory and compute that it asks for.
    fn by_parts(&self, claim: &Claim, machine: &Machine) -> (usize, f64) {
        let in_scope = |wanted: Scope| {
            let is_in = move |resource| matches!(resource, Resource::Part(Part { scope, .. }) if scope == wanted);
            claim
                .beside
                .iter()
                .filter(move |request| is_in(request.resource))
                .map(|request| self.gpus_in(request, machine))
        };
        let unknown = || claim.beside.iter().filter(|request| request.resource == Resource::Unknown);
        let stated = Some(claim.count).filter(|_| claim.resource != Resource::Unknown);
        let is_of_each = claim.beside.iter().any(|request| request.resource.is_part_of_each());
        if is_of_each || (self.is_hami && in_scope(Scope::Total).next().is_none()) {
            // The larger of the two fractions counts. No memory request means all of the memory.
            let compute = in_scope(Scope::ComputeOfEach).flatten().next();
            let memory = in_scope(Scope::MemoryOfEach).next().and_then(|fraction| fraction.or(compute));
            // HAMi lets a site rename the resource that counts the GPUs.
            let count = stated.or(unknown().map(|request| request.amount.ceil() as usize).min()).unwrap_or(1);
            return (count, memory.unwrap_or(1.0).max(compute.unwrap_or(0.0)).min(1.0));
        }
        let totals = in_scope(Scope::Total).chain(unknown().map(|request| self.gpus_in(request, machine)));
        match (stated, totals.flatten().reduce(f64::max)) {
            (Some(count), Some(gpus)) => (count, (gpus / count as f64).min(1.0)),
            (None, Some(gpus)) => spread(gpus),
            (count, None) => (count.unwrap_or(1), 1.0),
        }
    }

    /// The GPUs that `request` comes to, if its scale is known.
    fn gpus_in(&self, request: &Amount, machine: &Machine) -> Option<f64> {
        let advertised = |gpu_count: u32| Some(self.others.get(request.name)? / f64::from(gpu_count));
        let mebibytes = machine.gpu.memory.map(|memory| f64::from(memory.0));
        let per_gpu = match request.resource {
            Resource::Part(Part { scale: Scale::PerGpu(units), .. }) => Some(units.into()),
            Resource::Part(Part { scale: Scale::Mebibytes, .. }) => mebibytes,
            Resource::Part(Part { scale: Scale::Advertised, .. }) => advertised(machine.gpu_count),
            Resource::Part(Part { scale: Scale::AdvertisedOrMebibytes, .. }) => {
                advertised(machine.gpu_count).or(mebibytes)
            }
            _ => advertised(self.divided_gpus),
        };
        per_gpu.map(|per_gpu| request.amount / per_gpu)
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

/// `gpus` as equal parts of as few devices as hold them.
fn spread(gpus: f64) -> (usize, f64) {
    let count = (gpus - 1e-9).ceil().max(1.0);
    (count as usize, (gpus / count).min(1.0))
}
