//! KAI's fractions. A reservation pod holds each shared GPU, and the pods that use it request no GPU.

use std::collections::BTreeMap;

use model::{DeviceKind, Holding, Machine, Name, Span, Time};
use objects::Quantity;
use serde_json::Value;

use super::pods::PodLife;
use crate::state::{Fact, ObjectKey, is_container_memory};
use crate::{is_short_outage, only};

const FRACTION: &str = "gpu_fraction";
const MEMORY: &str = "gpu_memory";
const DEVICES: &str = "gpu_fraction_num_devices";
/// The label that ties a pod to its reservation. A pod on several GPUs has one for each, with a suffix.
pub(crate) const KAI_GROUP: &str = "runai_gpu_group";
/// Where the reservation pods are.
pub(crate) const RESERVATION_NAMESPACES: [&str; 2] = ["kai-resource-reservation", "runai-reservation"];
/// Less than any fraction that can be asked for.
const NOTHING: f64 = 1e-6;

pub(crate) fn is_reservation(pod: &ObjectKey) -> bool {
    RESERVATION_NAMESPACES.contains(&&*pod.namespace)
}

/// Whether `fact` is a pod's request for a fraction.
pub(crate) fn asks_fraction(fact: &Fact) -> bool {
    let asks = |key: &str| [FRACTION, MEMORY].contains(&key) || is_container_memory(key);
    matches!(fact, Fact::Annotations(annotations) if annotations.iter().any(|(key, _)| asks(key)))
}

/// The MiB that a pod's containers ask for. A container with only a limit asks for that.
fn container_memory(pod: &PodLife) -> Option<f64> {
    let sets =
        pod.facts.iter().filter_map(|(fact, _)| if let Fact::Annotations(set) = fact { Some(set) } else { None });
    let mut by_container = BTreeMap::new();
    // In order of key, so a request replaces its container's limit.
    for (key, text) in sets.flat_map(|set| set.iter()).filter(|(key, _)| is_container_memory(key)) {
        let bytes = Quantity::try_from(Value::from(&**text)).ok()?;
        by_container.insert(key.rsplit_once('_')?.0, bytes.0 / f64::from(1 << 20));
    }
    Some(by_container.into_values().sum()).filter(|mib| *mib > 0.0)
}

/// How much is known of the pods that share GPUs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharers {
    /// The metrics have their annotations from this time on.
    Annotated(Time),
    /// The metrics list them, and only the API has the annotations of those that still exist.
    Listed,
    /// Those that are gone left no trace.
    Unlisted,
}

/// One pod's part of one GPU.
struct Part {
    span: Span,
    fraction: f64,
    /// The holder that reserves the GPU, if that can be told.
    reservation: Option<usize>,
}

/// Moves what the reservation pods hold to the pods that use their GPUs. Where these may not all be known, a
/// reservation keeps the rest of its GPU. Returns the holders that may be such pods.
pub(super) fn hand_over(
    holders: &[PodLife],
    holdings: &mut [Vec<Holding>],
    machine: &Machine,
    sharers: Sharers,
) -> Vec<usize> {
    let (reservations, others): (Vec<usize>, Vec<usize>) =
        (0..holders.len()).partition(|index| is_reservation(&holders[*index].object_key));
    let (mut parts, mut suspects) = (Vec::new(), Vec::new());
    for index in others {
        let (pod, groups) = (&holders[index], groups(&holders[index]));
        let beside = || reservations.iter().copied().filter(|other| holders[*other].bound.overlaps(pod.bound));
        if !holdings[index].is_empty() || (groups.is_empty() && beside().next().is_none()) {
            continue;
        }
        let Some((fraction, devices)) = request(pod, machine) else {
            let is_annotated = matches!(sharers, Sharers::Annotated(since) if pod.bound.end > since);
            let is_known = is_annotated || pod.is_from_api() || pod.is_node_agent();
            let asks = pod.facts.iter().any(|(fact, _)| asks_fraction(fact));
            suspects.extend((asks || !groups.is_empty() || !is_known).then_some(index));
            continue;
        };
        for device in 0..devices {
            let is_of_group =
                |other: &usize| groups.get(device).is_some_and(|group| self::groups(&holders[*other]).contains(group));
            let outlasts =
                |other: &usize| is_short_outage(Span::starting(pod.bound.start, outside(pod, &holders[*other])));
            let reservation = beside().find(is_of_group).or_else(|| only(beside().filter(outlasts)));
            let gpu = reservation.and_then(|other| holdings[other].iter().find(|held| held.span.overlaps(pod.bound)));
            let (device_kind, share, device) =
                gpu.map_or((DeviceKind::Whole, 1.0, None), |gpu| (gpu.device_kind, gpu.share, gpu.device));
            holdings[index].push(Holding {
                span: pod.bound,
                device_kind,
                share: share * fraction,
                device,
                own_use: None,
            });
            parts.push(Part { span: pod.bound, fraction, reservation });
        }
    }

    let doubted: Vec<Span> = suspects.iter().map(|index| holders[*index].bound).collect();
    let reserved: Vec<Span> = reservations.iter().map(|index| holders[*index].bound).collect();
    let spans = parts.iter().map(|part| part.span).chain(doubted.iter().chain(&reserved).copied());
    let edges: Vec<_> = spans.flat_map(Span::edges).collect();
    for index in reservations {
        let rest = |span: Span| {
            // A pod whose GPU is not known is taken to be on all of them alike.
            let gpu_count = reserved.iter().filter(|other| other.overlaps(span)).count().max(1) as f64;
            let weight =
                |part: &Part| part.reservation.map_or(1.0 / gpu_count, |reserved| f64::from(reserved == index));
            let current = parts.iter().filter(|part| part.span.overlaps(span));
            let taken: f64 = current.map(|part| part.fraction * weight(part)).sum();
            let is_in_doubt = sharers == Sharers::Unlisted || doubted.iter().any(|other| other.overlaps(span));
            if is_in_doubt || (taken == 0.0 && !is_short_outage(span)) { 1.0 - taken } else { 0.0 }
        };
        let pieces = holdings[index].iter().flat_map(|held| {
            let spans = held.span.cut_at(edges.iter().copied());
            spans.into_iter().map(|span| Holding { span, share: held.share * rest(span), ..held.clone() })
        });
        holdings[index] = pieces.filter(|piece| piece.share > NOTHING).collect();
    }
    suspects
}

/// How long `pod` ran while `reservation` did not.
fn outside(pod: &PodLife, reservation: &PodLife) -> model::Millis {
    model::Millis(pod.bound.length().0 - pod.bound.intersect(reservation.bound).length().0)
}

/// The fraction of each GPU that a pod asks for, and the number of GPUs.
fn request(pod: &PodLife, machine: &Machine) -> Option<(f64, usize)> {
    let number = |key| {
        let text = pod.facts.iter().find_map(|(fact, _)| fact.annotation(key))?;
        text.trim().parse::<f64>().ok().filter(|number| *number > 0.0)
    };
    let by_memory = number(MEMORY)
        .or_else(|| container_memory(pod))
        .zip(machine.gpu.memory)
        .map(|(mib, gpu)| mib / f64::from(gpu.0));
    let fraction = number(FRACTION).into_iter().chain(by_memory).reduce(f64::max)?;
    Some((fraction.min(1.0), number(DEVICES).map_or(1, |count| (count as usize).clamp(1, machine.gpu_count as usize))))
}

fn groups<'a>(pod: &PodLife<'a>) -> Vec<&'a Name> {
    let labels =
        pod.facts.iter().filter_map(|(fact, _)| if let Fact::Labels(labels) = fact { Some(labels) } else { None });
    let mut groups: Vec<&Name> = labels
        .flat_map(|labels| labels.iter())
        .filter(|(key, _)| key.starts_with(KAI_GROUP))
        .map(|(_, group)| group)
        .collect();
    groups.sort();
    groups.dedup();
    groups
}
