//! Divides a node's GPUs among its pods, one time step at a time.
//!
//! The node's life is cut into segments, in each of which the same pods hold the same devices and the same devices
//! have telemetry. Within a segment only the readings change, from step to step.

mod group;
mod measured;
mod segment;
mod unplaced;
mod usage;

use model::{Holding, Node, Span, Sweep};

use self::segment::Segment;
pub(crate) use self::usage::{PodUsage, StepAllocation};
use self::usage::{TimeStep, UnplacedGpus};

pub(crate) fn attribute(node: &Node, mut visit: impl FnMut(&StepAllocation)) {
    let holdings: Vec<(usize, &Holding)> = node
        .pods
        .iter()
        .enumerate()
        .flat_map(|(index, pod)| pod.holdings.iter().map(move |holding| (index, holding)))
        .collect();
    let held = holdings.iter().map(|(_, holding)| holding.span);
    let measured = node.devices.iter().flat_map(|device| device.usage.stretches());
    let relabelled = node.pods.iter().flat_map(|pod| pod.label_changes().filter(|time| pod.bound.contains(*time)));
    let spans =
        node.life.cut_at(held.chain(measured).chain(node.held_beside.iter()).flat_map(Span::edges).chain(relabelled));

    let mut sweep = Sweep::new(holdings.iter().map(|held| (held.1.span, *held)));
    let unplaced = |span: &Span| {
        sweep.during(*span).filter(|(_, holding)| holding.device.is_none()).map(|(_, holding)| holding.share).sum()
    };
    let demand = UnplacedGpus(spans.iter().copied().zip(spans.iter().map(unplaced)).collect());

    let mut sweep = Sweep::new(holdings.iter().map(|held| (held.1.span, *held)));
    for span in spans {
        let mut segment = Segment::new(node, span, sweep.during(span).copied());
        for (index, (_, part)) in span.steps().enumerate() {
            visit(&segment.attribute_step(&TimeStep { index, span: part, demand: &demand }));
        }
    }
}
