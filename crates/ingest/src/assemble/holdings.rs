//! What each pod held. Its requests say how much; telemetry says which devices, where it can.

use std::sync::Arc;

use model::{Grant, Holding, Machine, Span, Spans, Timeline};
use platform::Resource;

use super::devices::Slot;
use super::pods::{Claim, PodLife};
use super::sharing::Sharing;
use super::usage::own_use;
use crate::only;
use crate::state::ClaimedDevice;

/// The GPUs of one node.
pub(super) struct PhysicalGpus<'a> {
    pub machine: &'a Machine,
    pub sharing: &'a Timeline<Sharing>,
    pub slots: &'a [Slot<'a>],
}

impl PhysicalGpus<'_> {
    /// The holdings that follow from `claims`. `named` has the slots whose series name the pod.
    ///
    /// A pod keeps its devices, so one sighting places it for all its life. That matters on a time-sliced GPU,
    /// whose series name one sharer at a time.
    pub fn requested(&self, pod: &PodLife, claims: &[Claim], named: &[(usize, Spans)]) -> Vec<Holding> {
        let named: Vec<(usize, Span)> = named
            .iter()
            .filter_map(|(slot, spans)| Some((*slot, spans.within(pod.bound).reduce(Span::hull)?)))
            .collect();
        let has_moved = named.len() > claims.iter().map(|claim| claim.count).sum();
        let moves = named.iter().filter(|_| has_moved).flat_map(|(_, span)| span.edges());
        let is_claimed_by_name = |grant| matches!(grant, Grant::Mig(profile) if claims.iter().any(|claim| claim.resource == Resource::Mig(profile)));

        let mut holdings = Vec::new();
        for span in pod.bound.cut_at(self.sharing.changes().chain(moves)) {
            let Some(sharing) = self.sharing.at(span.start) else { continue };
            let mut free = named.clone();
            free.sort_by_key(|(_, named)| (!named.overlaps(span), named.distance(span)));
            for claim in claims {
                let (grant, fraction) = sharing.unit(claim, self.machine);
                let fits =
                    |other: Grant| if is_claimed_by_name(grant) { other == grant } else { !is_claimed_by_name(other) };
                // Where every holder is named, replicas beyond the pod's named devices can only be on those too.
                let is_certain = |slot: &usize| {
                    fraction < 1.0 && fits(self.slots[*slot].grant()) && self.slots[*slot].names_every_holder()
                };
                // Of several GPUs, it is not known which has how many.
                let again = only(free.iter().map(|(slot, _)| *slot).filter(is_certain));
                for _ in 0..claim.count {
                    let next = free
                        .iter()
                        .position(|(slot, _)| fits(self.slots[*slot].grant()))
                        .map(|position| free.remove(position).0);
                    holdings.push(match next.or(again) {
                        Some(slot) => self.placed(pod, span, slot, fraction),
                        None => self.unplaced(span, grant, fraction),
                    });
                }
            }
        }
        holdings
    }

    /// The holdings that follow from a pod's DRA claims. Pods that share a device pay for it in equal parts.
    pub fn claimed(&self, pod: &PodLife, holders: &[PodLife], named: &[(usize, Spans)]) -> Vec<Holding> {
        let mut named: Vec<usize> =
            named.iter().filter(|(_, spans)| spans.overlaps(pod.bound)).map(|(slot, _)| *slot).collect();
        let mut holdings = Vec::new();
        for ClaimedDevice { key, gpu, profile, parts } in pod.devices() {
            let grant = profile.map_or(Grant::Whole, Grant::Mig);
            let may_be = |slot: &usize| {
                let slot = &self.slots[*slot];
                slot.grant() == grant && gpu.as_ref().is_none_or(|gpu| gpu.eq_ignore_ascii_case(slot.gpu))
            };
            let by_gpu = || only((0..self.slots.len()).filter(may_be)).filter(|_| gpu.is_some());
            let slot = named.iter().position(may_be).map(|position| named.remove(position)).or_else(by_gpu);
            let sharers = holders.iter().filter(|other| other.devices().iter().any(|device| device.key == *key));
            let sharers: Vec<Span> = sharers.map(|other| other.bound).collect();
            for span in pod.bound.cut_at(sharers.iter().flat_map(|span| span.edges())) {
                let at_once = sharers.iter().filter(|other| other.overlaps(span)).count().max(1) as f64;
                let fraction = 1.0 / (at_once * f64::from(*parts));
                holdings.push(match slot {
                    Some(slot) => self.placed(pod, span, slot, fraction),
                    None => self.unplaced(span, grant, fraction),
                });
            }
        }
        holdings
    }

    /// The holdings of a pod whose requests are unknown: what telemetry names it on. A pod that state lists keeps
    /// those devices wherever their telemetry is missing.
    pub fn named(&self, pod: &PodLife, named: &[(usize, Spans)]) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for (slot, spans) in named {
            let unseen = if pod.facts.is_empty() || !spans.overlaps(pod.bound) {
                Spans::default()
            } else {
                Spans::from(pod.bound).minus(&self.slots[*slot].present)
            };
            for span in spans.union(&unseen).within(pod.bound).flat_map(|span| span.cut_at(self.sharing.changes())) {
                let fraction =
                    self.sharing.at(span.start).map_or(1.0, |sharing| sharing.fraction(self.slots[*slot].grant()));
                let replicas = if fraction < 1.0 { self.slots[*slot].replicas_of(&pod.path, span) } else { 1 };
                holdings.extend((0..replicas).map(|_| self.placed(pod, span, *slot, fraction)));
            }
        }
        holdings
    }

    fn placed(&self, pod: &PodLife, span: Span, index: usize, fraction: f64) -> Holding {
        let slot = &self.slots[index];
        let own_use = if fraction < 1.0 { own_use(slot, &pod.path).map(Arc::new) } else { None };
        Holding { span, grant: slot.grant(), share: slot.share() * fraction, device: Some(index), own_use }
    }

    fn unplaced(&self, span: Span, grant: Grant, fraction: f64) -> Holding {
        let share = self.sharing.at(span.start).map_or(1.0, |sharing| self.unplaced_share(grant, sharing, span));
        Holding { span, grant, share: share * fraction, device: None, own_use: None }
    }

    /// The mean share of the devices that it may be, or else the share that the advertised layout gives.
    fn unplaced_share(&self, grant: Grant, sharing: &Sharing, span: Span) -> f64 {
        let alike = self.slots.iter().filter(|slot| slot.grant() == grant);
        let weights = alike.map(|slot| (slot.share(), slot.present.length_within(span).hours()));
        let (sum, weight) =
            weights.fold((0.0, 0.0), |(sum, total), (share, weight)| (sum + share * weight, total + weight));
        if grant != Grant::Whole && weight > 0.0 { sum / weight } else { sharing.device_share(grant, self.machine) }
    }
}
