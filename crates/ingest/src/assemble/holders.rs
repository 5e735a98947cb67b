//! The pods of one node: those that state lists, and those that only telemetry names.

use std::collections::BTreeMap;

use model::{Millis, Name, Span, Spans};

use super::Context;
use super::devices::DeviceSeries;
use super::pods::PodLife;
use crate::is_short_outage;
use crate::state::ObjectKey;

/// For each pod, the devices whose series name it, and when.
pub(super) type Naming<'a> = BTreeMap<&'a ObjectKey, Vec<(usize, Spans)>>;

pub(super) fn naming<'a>(devices: &[DeviceSeries<'a>]) -> Naming<'a> {
    let mut naming = Naming::new();
    for (index, device) in devices.iter().enumerate() {
        for (holder, spans) in device.holders() {
            // Named on both sides of a hole in the telemetry, it held the device throughout.
            let spans = spans.joined_across(|gap| is_short_outage(gap) || !device.present.overlaps(gap));
            naming.entry(holder).or_default().push((index, spans));
        }
    }
    naming
}

/// The pods on `node` during `life`, by name and then by time. Where state has a hole, telemetry fills it in.
pub(super) fn holders<'a>(
    node: &Name,
    listed: &[PodLife<'a>],
    naming: &Naming,
    context: &Context,
    life: Span,
) -> Vec<PodLife<'a>> {
    let mut by_path: BTreeMap<&ObjectKey, Vec<PodLife>> = BTreeMap::new();
    // Telemetry names a pod for a moment after it has gone, which must not count as another pod.
    for pod in listed.iter().filter(|pod| pod.existed.hull(pod.bound).overlaps(life.widened(Millis::STEP))) {
        by_path.entry(&pod.object_key).or_default().push(pod.clone());
    }
    for (object_key, devices) in naming {
        let named: Spans = devices.iter().flat_map(|(_, spans)| spans.iter()).collect();
        let pods = by_path.entry(object_key).or_default();
        // Where kube-state-metrics has data and knows the pod, it decides.
        let unseen = if pods.is_empty() { named } else { named.intersect(&context.pod_holes) };
        for span in unseen.minus(&pods.iter().map(|pod| pod.bound).collect()).iter() {
            let is_before = |pod: &PodLife| pod.bound.end <= span.start;
            let came_after = |pod: &PodLife| !context.lists_pods && pod.is_from_api() && span.end <= pod.bound.start;
            match pods
                .iter_mut()
                .filter(|pod| is_short_outage(span) || !came_after(pod))
                .filter(|pod| is_short_outage(Span::starting(span.start, pod.bound.distance(span))))
                .min_by_key(|pod| pod.bound)
            {
                Some(pod) if is_before(pod) && pod.end_is_known && is_short_outage(span) => {}
                Some(pod) if !(is_before(pod) && pod.end_is_known) => pod.bound = pod.bound.hull(span),
                _ => pods.push(PodLife::unlisted(ObjectKey::clone(object_key), node.clone(), span)),
            }
        }
        pods.sort_by_key(|pod| pod.bound);
    }
    let clipped = by_path.into_values().flatten().map(|pod| PodLife { bound: pod.bound.intersect(life), ..pod });
    clipped.filter(|pod| !pod.bound.is_empty()).collect()
}
