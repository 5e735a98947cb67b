//! The pods that asked for GPUs, and that no node took.

use std::collections::BTreeMap;

use model::{JobSize, Millis, Resources, Span, Spans, Submission, Waiting, Workload};
use platform::Resource;

use super::pods::PodLife;
use crate::state::{Fact, Kind, ObjectKey, Request, State};

/// A shorter wait is one for a node to start.
pub(crate) const LONG_WAIT: Millis = Millis(20 * Millis::MINUTE.0);

/// Their long waits, and those of them that asked for whole GPUs as submissions. `placed` is in order of namespace and name.
pub(super) fn waiting(state: &State, placed: &[PodLife], window: Span) -> (Vec<Waiting>, Vec<Submission>) {
    let (mut waiting, mut submissions, mut gangs) = (Vec::new(), Vec::<Submission>::new(), BTreeMap::new());
    for (object_key, pod) in state.of_kind(Kind::Pod) {
        let (mut seen, mut amounts) = (Spans::default(), BTreeMap::new());
        for (fact, values) in pod.facts() {
            let Fact::Request(request @ Request { node: None, is_init: false, .. }) = fact else { continue };
            amounts.insert((&*request.resource, &request.container), values.most(window).unwrap_or(0.0));
            if fact.is_gpu_request() && !is_replica(&request.resource) {
                seen = seen.union(&values.seen());
            }
        }
        if seen.is_empty() {
            continue;
        }
        let sum =
            |resource| amounts.iter().filter(|((name, _), _)| *name == resource).map(|(_, amount)| amount).sum::<f64>();
        let [cpus, bytes] = ["cpu", "memory"].map(sum);
        let whole = amounts.iter().filter(|((name, _), _)| Resource::named(name) == Some(Resource::Gpu));
        // What another plugin's units come to depends on the node, so such a pod is taken to need a GPU.
        let is_asking = amounts
            .iter()
            .any(|((name, _), amount)| *amount > 0.0 && Resource::named(name).is_some_and(Resource::is_accelerator));
        let whole: f64 = whole.map(|(_, amount)| amount).sum();
        let gpu_count = whole.max(f64::from(is_asking));
        let requests = Resources { cpus, memory_gib: bytes / f64::from(1 << 30) };
        // Where a backend drops the label `node`, every request looks unbound.
        let same_name = placed[placed.partition_point(|life| life.object_key < *object_key)..]
            .iter()
            .take_while(|life| life.object_key == *object_key);
        let bound: Spans =
            same_name.map(|life| Span::new(life.bound.start, life.existed.end.max(life.bound.end))).collect();
        let waits = seen.minus(&bound).lasting(LONG_WAIT);
        let batch_owner =
            pod.facts().find_map(|(fact, _)| fact.owner()).filter(|owner| Workload::is_batch_kind(&owner.kind));
        for waited in waits.iter().filter(|_| whole >= 1.0) {
            let ObjectKey { namespace, name } = object_key.clone();
            let (job, size) = (Workload { namespace, name, kind: "Pod".into() }, JobSize::of(1, whole as u32));
            // The pods of one job that wait together and never run are one submission, under the first one's name.
            let gang = batch_owner.filter(|_| bound.is_empty()).map(|owner| (&object_key.namespace, &owner.name));
            let first = gang.and_then(|gang| gangs.get(&gang).copied()).map(|place: usize| &mut submissions[place]);
            match first.filter(|first| first.waited.overlaps(waited)) {
                Some(first) => {
                    (first.waited, first.size) = (first.waited.hull(waited), first.size.map(|its| its.with(size)))
                }
                None => {
                    gangs.extend(gang.map(|gang| (gang, submissions.len())));
                    submissions.push(Submission {
                        job,
                        queue: None,
                        waited,
                        admitted: None,
                        size: Some(size),
                        priority: 0,
                    });
                }
            }
        }
        waiting.extend(waits.within(window).filter(|_| gpu_count >= 1.0).map(|span| Waiting {
            span,
            pods: 1,
            gpu_count: Some(gpu_count as u32),
            requests,
            is_queued: false,
            queue: None,
        }));
    }
    (waiting, submissions)
}

/// A node that offers whole GPUs could not take a pod that asks for this.
fn is_replica(resource: &str) -> bool {
    matches!(Resource::named(resource), Some(Resource::SharedGpu | Resource::Mig(_)))
}
