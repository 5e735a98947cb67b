//! The pods that asked for GPUs, and that no node took.

use std::collections::BTreeMap;

use model::{Millis, Resources, Span, Spans, Submission, Waiting, Workload};
use platform::Resource;

use super::pods::PodLife;
use crate::state::{Fact, Kind, Request, State};

/// A shorter wait is one for a node to start.
pub(crate) const LONG_WAIT: Millis = Millis(20 * Millis::MINUTE.0);

/// Their long waits, and those of them that asked for whole GPUs as submissions. `placed` is in order of namespace and name.
pub(super) fn waiting(state: &State, placed: &[PodLife], window: Span) -> (Vec<Waiting>, Vec<Submission>) {
    let (mut waiting, mut submissions) = (Vec::new(), Vec::new());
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
        let bound = same_name.map(|life| Span::new(life.bound.start, life.existed.end.max(life.bound.end))).collect();
        let waits = seen.minus(&bound).lasting(LONG_WAIT);
        submissions.extend(waits.iter().filter(|_| whole >= 1.0).map(|waited| Submission {
            job: Workload {
                namespace: object_key.namespace.clone(),
                name: object_key.name.clone(),
                kind: "Pod".into(),
            },
            queue: None,
            waited,
            size: Some((1, whole as u32)),
            priority: 0,
        }));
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
