//! The pods of one node: those that state lists, and those that only telemetry names.

use std::collections::BTreeMap;

use model::{Millis, Name, Span, Spans};

use super::Context;
use super::devices::Slot;
use super::pods::PodLife;
use crate::is_brief;
use crate::state::Path;

/// For each pod, the slots whose series name it, and when.
pub(super) type Naming<'a> = BTreeMap<&'a Path, Vec<(usize, Spans)>>;

pub(super) fn naming<'a>(slots: &[Slot<'a>]) -> Naming<'a> {
    let mut naming = Naming::new();
    for (index, slot) in slots.iter().enumerate() {
        for (holder, spans) in slot.holders() {
            // Named on both sides of a hole in the telemetry, it held the device throughout.
            let spans = spans.bridged(|gap| is_brief(gap) || !slot.present.overlaps(gap));
            naming.entry(holder).or_default().push((index, spans));
        }
    }
    naming
}

/// The pods on `node` during `life`, by path and then by time. Where state has a hole, telemetry fills it in.
pub(super) fn holders<'a>(
    node: &Name,
    listed: &[PodLife<'a>],
    naming: &Naming,
    context: &Context,
    life: Span,
) -> Vec<PodLife<'a>> {
    let mut by_path: BTreeMap<&Path, Vec<PodLife>> = BTreeMap::new();
    // Telemetry names a pod for a moment after it has gone, which must not make it a stranger.
    for pod in listed.iter().filter(|pod| pod.existed.hull(pod.bound).overlaps(life.widened(Millis::STEP))) {
        by_path.entry(&pod.path).or_default().push(pod.clone());
    }
    for (path, slots) in naming {
        let named: Spans = slots.iter().flat_map(|(_, spans)| spans.iter()).collect();
        let pods = by_path.entry(path).or_default();
        // Where state is in sight and knows the pod, it has the last word.
        let unseen = if pods.is_empty() { named } else { named.intersect(&context.pod_holes) };
        for span in unseen.minus(&pods.iter().map(|pod| pod.bound).collect()).iter() {
            let is_before = |pod: &PodLife| pod.bound.end <= span.start;
            let came_after = |pod: &PodLife| !context.lists_pods && pod.is_from_api() && span.end <= pod.bound.start;
            match pods
                .iter_mut()
                .filter(|pod| is_brief(span) || !came_after(pod))
                .filter(|pod| is_brief(Span::starting(span.start, pod.bound.distance(span))))
                .min_by_key(|pod| pod.bound)
            {
                Some(pod) if is_before(pod) && pod.end_is_known && is_brief(span) => {}
                Some(pod) if !(is_before(pod) && pod.end_is_known) => pod.bound = pod.bound.hull(span),
                _ => pods.push(PodLife::unlisted(Path::clone(path), node.clone(), span)),
            }
        }
        pods.sort_by_key(|pod| pod.bound);
    }
    let clipped = by_path.into_values().flatten().map(|pod| PodLife { bound: pod.bound.intersect(life), ..pod });
    clipped.filter(|pod| !pod.bound.is_empty()).collect()
}
