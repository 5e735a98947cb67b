//! What each pod held. Its requests say how much; telemetry says which devices, where it can.

use std::sync::Arc;

use model::{DeviceKind, Holding, Machine, Span, Spans, Timeline};
use platform::Resource;

use super::containers::Claim;
use super::devices::DeviceSeries;
use super::pods::PodLife;
use super::sharing::{Grant, Sharing};
use super::usage::own_use;
use crate::only;
use crate::state::ClaimedDevice;

/// The GPUs of one node.
pub(super) struct NodeDevices<'a> {
    pub machine: &'a Machine,
    pub sharing: &'a Timeline<Sharing>,
    pub devices: &'a [DeviceSeries<'a>],
}

impl NodeDevices<'_> {
    /// The holdings that follow from `claims`. `named` has the devices whose series name the pod.
    ///
    /// A pod keeps its devices, so one sighting places it for all its life. That matters on a time-sliced GPU,
    /// whose series name one sharer at a time.
    pub fn requested(&self, pod: &PodLife, claims: &[Claim], named: &[(usize, Spans)]) -> Vec<Holding> {
        let named: Vec<(usize, Span)> = named
            .iter()
            .filter_map(|(device, spans)| Some((*device, spans.within(pod.bound).reduce(Span::hull)?)))
            .collect();
        let granted = |sharing: &Sharing| claims.iter().map(|claim| sharing.grant(claim, self.machine).count).sum();
        let has_moved = named.len() > self.sharing.at(pod.bound.start).map_or(0, granted);
        let moves = named.iter().filter(|_| has_moved).flat_map(|(_, span)| span.edges());
        let is_claimed_by_name = |device_kind| matches!(device_kind, DeviceKind::Mig(profile) if claims.iter().any(|claim| claim.resource == Resource::Mig(profile)));

        let mut holdings = Vec::new();
        for span in pod.bound.cut_at(self.sharing.changes().chain(moves)) {
            let Some(sharing) = self.sharing.at(span.start) else { continue };
            let mut free = named.clone();
            free.sort_by_key(|(_, named)| (!named.overlaps(span), named.distance(span)));
            for claim in claims {
                let Grant { device_kind, count, fraction } = sharing.grant(claim, self.machine);
                let fits = |other: DeviceKind| {
                    if is_claimed_by_name(device_kind) { other == device_kind } else { !is_claimed_by_name(other) }
                };
                // Where every holder is named, replicas beyond the pod's named devices can only be on those too.
                let is_certain = |device: &usize| {
                    fraction < 1.0
                        && fits(self.devices[*device].device_kind())
                        && self.devices[*device].names_every_holder()
                };
                // Of several GPUs, it is not known which has how many.
                let again = only(free.iter().map(|(device, _)| *device).filter(is_certain));
                for _ in 0..count {
                    let next = free
                        .iter()
                        .position(|(device, _)| fits(self.devices[*device].device_kind()))
                        .map(|position| free.remove(position).0);
                    holdings.push(match next.or(again) {
                        Some(device) => self.placed(pod, span, device, fraction),
                        None => self.unplaced(span, device_kind, fraction),
                    });
                }
            }
        }
        holdings
    }

    /// The holdings that follow from a pod's DRA claims. Pods that share a device pay for it in equal parts.
    pub fn claimed(&self, pod: &PodLife, holders: &[PodLife], named: &[(usize, Spans)]) -> Vec<Holding> {
        let mut named: Vec<usize> =
            named.iter().filter(|(_, spans)| spans.overlaps(pod.bound)).map(|(device, _)| *device).collect();
        let mut holdings = Vec::new();
        for ClaimedDevice { key, gpu, profile, parts } in pod.devices() {
            let device_kind = profile.map_or(DeviceKind::Whole, DeviceKind::Mig);
            let may_be = |device: &usize| {
                let device = &self.devices[*device];
                device.device_kind() == device_kind
                    && gpu.as_ref().is_none_or(|gpu| gpu.eq_ignore_ascii_case(device.gpu))
            };
            let by_gpu = || only((0..self.devices.len()).filter(may_be)).filter(|_| gpu.is_some());
            let device = named.iter().position(may_be).map(|position| named.remove(position)).or_else(by_gpu);
            let sharers = holders.iter().filter(|other| other.devices().iter().any(|device| device.key == *key));
            let sharers: Vec<Span> = sharers.map(|other| other.bound).collect();
            for span in pod.bound.cut_at(sharers.iter().flat_map(|span| span.edges())) {
                let at_once = sharers.iter().filter(|other| other.overlaps(span)).count().max(1) as f64;
                let fraction = 1.0 / (at_once * f64::from(*parts));
                holdings.push(match device {
                    Some(device) => self.placed(pod, span, device, fraction),
                    None => self.unplaced(span, device_kind, fraction),
                });
            }
        }
        holdings
    }

    /// The holdings of a pod whose requests are unknown: what telemetry names it on. A pod that state lists keeps
    /// those devices wherever their telemetry is missing.
    pub fn named(&self, pod: &PodLife, named: &[(usize, Spans)]) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for (device, spans) in named {
            let unseen = if pod.facts.is_empty() || !spans.overlaps(pod.bound) {
                Spans::default()
            } else {
                Spans::from(pod.bound).minus(&self.devices[*device].present)
            };
            for span in spans.union(&unseen).within(pod.bound).flat_map(|span| span.cut_at(self.sharing.changes())) {
                let fraction = self
                    .sharing
                    .at(span.start)
                    .map_or(1.0, |sharing| sharing.fraction(self.devices[*device].device_kind()));
                let replicas =
                    if fraction < 1.0 { self.devices[*device].replicas_of(&pod.object_key, span) } else { 1 };
                holdings.extend((0..replicas).map(|_| self.placed(pod, span, *device, fraction)));
            }
        }
        holdings
    }

    fn placed(&self, pod: &PodLife, span: Span, index: usize, fraction: f64) -> Holding {
        let device = &self.devices[index];
        let own_use = if fraction < 1.0 { own_use(device, &pod.object_key).map(Arc::new) } else { None };
        Holding {
            span,
            device_kind: device.device_kind(),
            share: device.share() * fraction,
            device: Some(index),
            own_use,
        }
    }

    fn unplaced(&self, span: Span, device_kind: DeviceKind, fraction: f64) -> Holding {
        let share = self.sharing.at(span.start).map_or(1.0, |sharing| self.unplaced_share(device_kind, sharing, span));
        Holding { span, device_kind, share: share * fraction, device: None, own_use: None }
    }

    /// The mean share of the devices that it may be, or else the share that the advertised layout gives.
    fn unplaced_share(&self, device_kind: DeviceKind, sharing: &Sharing, span: Span) -> f64 {
        let alike = self.devices.iter().filter(|device| device.device_kind() == device_kind);
        let weights = alike.map(|device| (device.share(), device.present.length_within(span).hours()));
        let (sum, weight) =
            weights.fold((0.0, 0.0), |(sum, total), (share, weight)| (sum + share * weight, total + weight));
        if device_kind != DeviceKind::Whole && weight > 0.0 {
            sum / weight
        } else {
            sharing.device_share(device_kind, self.machine)
        }
    }
}
