//! What a node advertised and what its labels said of its sharing, period by period.

use std::collections::{BTreeMap, BTreeSet};

use model::{Labels, MigProfile, Name, Span, Spans, Timeline};
use platform::{Part, Resource, Scale};

use super::machine::{PRODUCT, gpu_number, number};
use super::resources::NodeResources;
use super::signals::SignalSeries;
use crate::state::{Fact, Values};
use crate::{is_short_outage, only};

/// A node's GPU resources in one period. The units may be GPUs, replicas or MIG instances.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Offer {
    /// Units of `nvidia.com/gpu`.
    pub plain: u32,
    /// Units of `nvidia.com/gpu.shared`.
    pub renamed: u32,
    /// Units of each `nvidia.com/mig-*`, with the replicas of each instance where a label says so.
    pub mig: BTreeMap<MigProfile, (u32, Option<u32>)>,
    /// The profile of the instances that are advertised as plain GPUs.
    pub single: Option<MigProfile>,
    /// Units for each device, where a label says so.
    pub replicas: Option<u32>,
    /// `nvidia.com/gpu.count`: GPUs, or instances where `single` is set.
    pub labelled_count: Option<u32>,
    /// Whether `labelled_count` counts instances.
    pub counts_instances: bool,
    /// The GPUs that its other resources come to, where their scale is known.
    pub counted: Option<u32>,
    /// The amount of each of those other resources.
    pub others: BTreeMap<Name, f64>,
}

impl Offer {
    pub fn is_empty(&self) -> bool {
        self.plain == 0 && self.renamed == 0 && self.mig.is_empty() && self.others.is_empty()
    }
}

/// The offers during `life`. While the device plugin restarts a node offers nothing, and the last offer stands.
pub(super) fn offers(
    facts: &[(&Fact, &Values)],
    offered: &NodeResources,
    labels: &Timeline<Labels>,
    signals: &[&SignalSeries],
    life: Span,
) -> Timeline<Offer> {
    let advertised = facts.iter().filter_map(|(fact, values)| match fact {
        Fact::Capacity(name) => offered
            .resource(name)
            .filter(|resource| resource.is_accelerator())
            .map(|resource| (name, resource, *values)),
        _ => None,
    });
    let edges =
        advertised.clone().flat_map(|(_, _, values)| values.spans()).flat_map(Span::edges).chain(labels.changes());
    let (none, partitions) = (Labels::default(), Partitions::of(signals));
    let offer = |period: Span| {
        let units =
            advertised.clone().filter_map(|(name, resource, values)| Some((name, resource, values.most(period)?)));
        let offer = read(
            units.filter(|(_, _, units)| *units >= 1.0),
            labels.at(period.start).unwrap_or(&none),
            partitions.sole_profile(period),
        );
        Offer { replicas: amd_partitions(signals, period).or(offer.replicas), ..offer }
    };
    let mut timeline = Timeline::default();
    for (period, offer) in life.cut_at(edges).into_iter().map(|period| (period, offer(period))) {
        if !offer.is_empty() {
            timeline.set(period.start, offer);
        }
    }
    if timeline.latest().is_none() {
        life.cut_at(labels.changes()).into_iter().for_each(|period| timeline.set(period.start, offer(period)));
    }
    timeline
}

fn read<'a>(
    units: impl Iterator<Item = (&'a Name, Resource, f64)>,
    labels: &Labels,
    seen_profile: Option<MigProfile>,
) -> Offer {
    let mut offer = Offer::default();
    let (mut by_parts, mut mediated) = (0.0_f64, 0.0);
    for (name, resource, amount) in units {
        let units = amount as u32;
        match resource {
            Resource::Mig(profile) => {
                let (total, replicas) = offer.mig.entry(profile).or_default();
                *total = total.saturating_add(units);
                *replicas = replicas.or(number(labels, &format!("{}_replicas", name.trim_end_matches("_shared"))));
            }
            Resource::SharedGpu => offer.renamed = offer.renamed.saturating_add(units),
            Resource::Gpu => offer.plain = offer.plain.saturating_add(units),
            _ => _ = offer.others.insert(name.clone(), amount),
        }
        match resource {
            Resource::Part(Part { scale: Scale::PerGpu(per_gpu), .. }) => {
                by_parts = by_parts.max(amount / f64::from(per_gpu))
            }
            Resource::Mediated(per_gpu) => mediated += amount / f64::from(per_gpu),
            _ => {}
        }
    }
    // Each kind of part describes all the GPUs. Virtual GPUs of two kinds, and whole ones, are on different GPUs.
    let counted = if mediated > 0.0 { mediated + f64::from(offer.plain) } else { by_parts };
    offer.counted = u16::try_from(counted.ceil() as u64).ok().filter(|count| *count > 0).map(u32::from);
    let profile = |key: &str| MigProfile::find(labels.get(key)?);
    let by_gke = profile("cloud_google_com_gke_gpu_partition_size");
    let is_mixed =
        !offer.mig.is_empty() || labels.get("nvidia_com_mig_strategy").is_some_and(|value| &**value == "mixed");
    offer.single = profile(PRODUCT).or(by_gke).or(seen_profile.filter(|_| !is_mixed));
    offer.counts_instances = profile(PRODUCT).is_some() || (offer.single.is_some() && labels.get(PRODUCT).is_none());
    offer.replicas =
        number(labels, "cloud_google_com_gke_max_shared_clients_per_gpu").or(number(labels, "nvidia_com_gpu_replicas"));
    offer.labelled_count = gpu_number(labels, "nvidia_com_gpu_count");
    offer
}

/// The partitions of each AMD GPU, which are paid for as replicas are.
fn amd_partitions(signals: &[&SignalSeries], period: Span) -> Option<u32> {
    let all = signals.iter().filter(|signal_series| signal_series.identity.is_partition);
    let lasting = all.filter(|signal_series| !is_short_outage(signal_series.extent().intersect(period)));
    let numbers: BTreeSet<_> = lasting.map(|signal_series| &signal_series.identity.replica).collect();
    (numbers.len() > 1).then_some(numbers.len() as u32)
}

/// When telemetry shows MIG instances, for nodes whose labels don't.
struct Partitions {
    by_profile: BTreeMap<MigProfile, Spans>,
    measured: Spans,
}

impl Partitions {
    fn of(signals: &[&SignalSeries]) -> Self {
        let mut by_profile: BTreeMap<MigProfile, Vec<Span>> = BTreeMap::new();
        for signal_series in signals {
            if let Some((_, profile)) = signal_series.identity.instance {
                by_profile.entry(profile).or_default().extend(signal_series.measured());
            }
        }
        let measured = signals.iter().flat_map(|signal_series| signal_series.measured()).collect();
        Self {
            by_profile: by_profile.into_iter().map(|(profile, spans)| (profile, spans.into_iter().collect())).collect(),
            measured,
        }
    }

    /// The one profile that was there for most of `period`.
    fn sole_profile(&self, period: Span) -> Option<MigProfile> {
        let measured = self.measured.length_within(period);
        let lasting = self.by_profile.iter().filter(|(_, spans)| spans.length_within(period) * 2 > measured);
        only(lasting).map(|(profile, _)| *profile)
    }
}
