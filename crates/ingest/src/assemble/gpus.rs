//! Counts a node's physical GPUs. What it advertises may be replicas or instances, and a GPU may export nothing.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gpu, InstanceType, Machine, Millis, Name, Span, Spans, Sweep, Timeline};
use platform::node_labels::GPU_COUNT;

use super::machine::{DRA_GPUS, gpu_number, instance_type};
use super::offer::Offer;
use super::signals::SignalSeries;

/// No cloud sells a machine with more, so more units than this are replicas.
const MOST_GPUS: u32 = 16;
const USUAL_MOST_GPUS: u32 = 8;
/// HAMi advertises this many units for each GPU, by default.
const HAMI_SPLIT: u32 = 10;

pub(super) struct GpuCount {
    pub gpu_count: u32,
    /// Nothing states the count, and telemetry does not bear it out.
    pub is_assumed: bool,
}

/// `registered` is the count that a sharing plugin states. `most_requested` is the most devices that pods held at once, for a node of which nothing else is known.
pub(super) fn count(
    machine: &Machine,
    offers: &Timeline<Offer>,
    signals: &[&SignalSeries],
    life: Span,
    registered: Option<u32>,
    most_requested: u32,
) -> GpuCount {
    let seen = seen(signals, life);
    let labelled = |offer: &Offer| {
        Some(offer.labelled_count?.div_ceil(if offer.counts_instances { per_gpu(offer, &machine.gpu) } else { 1 }))
    };
    let stated = (instance_type(&machine.labels).map(InstanceType::gpu_count))
        .or_else(|| GPU_COUNT.iter().chain(&[DRA_GPUS]).find_map(|key| gpu_number(&machine.labels, key)))
        .or(registered)
        .or_else(|| offers.values().filter_map(labelled).max())
        .or_else(|| offers.values().filter_map(|offer| offer.counted).max());
    if let Some(stated) = stated {
        return GpuCount { gpu_count: stated.max(seen), is_assumed: false };
    }
    let (gpu_count, is_sure) = match inferred(offers, machine, seen, life) {
        Some(inferred) => inferred,
        None if seen > 0 => (seen, true),
        None => (most_requested.min(MOST_GPUS), false),
    };
    GpuCount { gpu_count: gpu_count.max(seen).max(1), is_assumed: !is_sure }
}

/// Units that multiply for good are sharing that was turned on. Any other change is a GPU that dropped out for a while.
fn inferred(offers: &Timeline<Offer>, machine: &Machine, seen: u32, life: Span) -> Option<(u32, bool)> {
    let mut lengths: BTreeMap<(u32, bool), Millis> = BTreeMap::new();
    for (period, offer) in offers.periods(life).filter(|(_, offer)| !offer.is_empty()) {
        let length = lengths.entry(from_units(offer, machine, seen)).or_default();
        *length = *length + period.length();
    }
    let longest = *lengths.values().max()?;
    let lasting = lengths.iter().filter(|(_, length)| **length >= longest.min(Millis::HOUR)).map(|(count, _)| *count);
    let (least, most) = (lasting.clone().min()?, lasting.max()?);
    let at = |time| offers.at(time).map(|offer| from_units(offer, machine, seen));
    let is_dip = life.edges().into_iter().all(|edge| at(edge) == Some(most));
    Some(if most.0.is_multiple_of(least.0) && !is_dip { least } else { most })
}

/// The GPUs behind what a node advertises, and whether that is sure.
fn from_units(offer: &Offer, machine: &Machine, seen: u32) -> (u32, bool) {
    if offer.plain == 0 && offer.renamed == 0 && offer.mig.is_empty() {
        // Of its other resources, the smallest is the likeliest to count devices. A large one measures memory.
        let least = offer.others.values().copied().fold(f64::INFINITY, f64::min) as u32;
        let plain = if least > MOST_GPUS * HAMI_SPLIT { seen.max(1) } else { least };
        return from_units(&Offer { plain, ..offer.clone() }, machine, seen);
    }
    let gpu = &machine.gpu;
    let slices = offer.mig.iter().map(|(profile, (units, replicas))| {
        units.div_ceil(replicas.unwrap_or(1)).saturating_mul(profile.compute.into())
    });
    let partitioned = slices.fold(0, u32::saturating_add).div_ceil(7);
    let gpus = |replicas: u32| {
        let devices = if offer.renamed > 0 {
            offer.plain.saturating_add(offer.renamed.div_ceil(replicas))
        } else {
            offer.plain.div_ceil(replicas)
        };
        devices.div_ceil(per_gpu(offer, gpu)).saturating_add(partitioned)
    };
    if let Some(replicas) = offer.replicas.filter(|replicas| *replicas > 1) {
        return (gpus(replicas).min(u16::MAX.into()), true);
    }
    let units = gpus(1);
    let shapes =
        machine.provider.map(|provider| InstanceType::shaped_like(provider, gpu, machine.capacity)).unwrap_or_default();
    let by_shape = shapes
        .first()
        .map(|shape| shape.gpu_count())
        .filter(|gpu_count| *gpu_count >= seen && units.is_multiple_of(*gpu_count));
    let is_shared = offer.renamed > 0 || (seen > 0 && units.is_multiple_of(seen));
    match by_shape {
        _ if units <= seen => (seen, true),
        Some(gpu_count) => (gpu_count, true),
        None if is_shared => (seen.max(1), false),
        None if units <= USUAL_MOST_GPUS || (units == MOST_GPUS && (seen == 0 || seen > USUAL_MOST_GPUS)) => {
            (units, false)
        }
        None if units.is_multiple_of(HAMI_SPLIT) && (seen..=MOST_GPUS).contains(&(units / HAMI_SPLIT)) => {
            (units / HAMI_SPLIT, false)
        }
        None => {
            let fits = |gpu_count: &u32| units.is_multiple_of(*gpu_count);
            let gpu_count =
                if seen > 0 { (seen..=MOST_GPUS).find(fits) } else { (1..=USUAL_MOST_GPUS).rev().find(fits) };
            (gpu_count.unwrap_or(seen), false)
        }
    }
}

fn per_gpu(offer: &Offer, gpu: &Gpu) -> u32 {
    offer.single.map_or(1, |profile| profile.most_per_gpu(gpu))
}

/// The GPUs that telemetry shows. A GPU that was replaced has a new UUID and its old number.
pub(super) fn seen(signals: &[&SignalSeries], life: Span) -> u32 {
    let mut by_gpu: BTreeMap<&Name, Vec<Span>> = BTreeMap::new();
    for signal_series in signals {
        by_gpu
            .entry(&signal_series.identity.gpu)
            .or_default()
            .extend(signal_series.cells.steps.within(life).map(|(span, _)| span));
    }
    let spans = by_gpu.into_values().flat_map(Spans::from_iter);
    let numbers: BTreeSet<&Name> =
        signals.iter().filter_map(|signal_series| signal_series.identity.index.as_ref()).collect();
    most_at_once(spans.map(|span| (span, 1)).collect(), life).max(numbers.len() as u32)
}

/// The largest sum of amounts that lasts. An overlap of a scrape or two is one thing giving way to the next.
pub(super) fn most_at_once(amounts: Vec<(Span, u32)>, life: Span) -> u32 {
    let periods = life.cut_at(amounts.iter().flat_map(|(span, _)| span.edges()));
    let longest = periods.iter().map(|period| period.length()).max().unwrap_or_default();
    let mut sweep = Sweep::new(amounts);
    let lasting = periods.into_iter().filter(|period| period.length() >= longest.min(Millis::STEP));
    lasting.map(|period| sweep.during(period).copied().fold(0, u32::saturating_add)).max().unwrap_or(0)
}
