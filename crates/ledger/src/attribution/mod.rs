//! Divides a node's cards among its pods, moment by moment.
//!
//! The node's life is cut into segments, in each of which the same pods hold the same devices and the same devices
//! have telemetry. Within a segment only the readings change, from step to step.

mod group;
mod segment;
mod unplaced;

use model::{Holding, Node, Span, Sweep};

use segment::Segment;

/// What one pod pays for, in cards.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Use {
    pub used: f64,
    pub underused: f64,
    pub idle: f64,
    pub unmeasured: f64,
    /// `used`, and the little that is done in an idle step.
    pub utilized: f64,
}

impl Use {
    pub fn measured(&self) -> f64 {
        self.used + self.underused + self.idle
    }

    pub fn paid(&self) -> f64 {
        self.measured() + self.unmeasured
    }
}

/// A step, or the part of one that lies in a segment.
pub(crate) struct Moment<'a> {
    pub span: Span,
    /// The pods that hold something, by their index in the node.
    pub pods: &'a [usize],
    /// What each of `pods` pays for.
    pub uses: &'a [Use],
    /// The cards that were active and that no pod held.
    pub busy_unheld: f64,
}

pub(crate) fn attribute(node: &Node, mut visit: impl FnMut(&Moment)) {
    let holdings: Vec<(usize, &Holding)> = node
        .pods
        .iter()
        .enumerate()
        .flat_map(|(index, pod)| pod.holdings.iter().map(move |holding| (index, holding)))
        .collect();
    let held = holdings.iter().map(|(_, holding)| holding.span);
    let measured = node.devices.iter().flat_map(|device| device.usage.stretches());
    let relabelled = node.pods.iter().flat_map(|pod| pod.label_changes().filter(|time| pod.bound.contains(*time)));
    let spans = node.life.cut_at(held.chain(measured).flat_map(Span::edges).chain(relabelled));

    let mut sweep = Sweep::new(holdings.iter().map(|held| (held.1.span, *held)));
    let unplaced = |span: &Span| {
        sweep.during(*span).filter(|(_, holding)| holding.device.is_none()).map(|(_, holding)| holding.share).sum()
    };
    let demand = Demand(spans.iter().copied().zip(spans.iter().map(unplaced)).collect());

    let mut sweep = Sweep::new(holdings.iter().map(|held| (held.1.span, *held)));
    for span in spans {
        let mut segment = Segment::new(node, span, sweep.during(span).copied());
        for (index, (_, part)) in span.steps().enumerate() {
            visit(&segment.settle(&Clock { index, span: part, demand: &demand }));
        }
    }
}

/// Where the walk through a segment stands.
struct Clock<'a> {
    /// The number of the step within the segment.
    index: usize,
    /// The segment's part of that step.
    span: Span,
    demand: &'a Demand,
}

/// In each segment, the cards held by pods that telemetry does not place.
struct Demand(Vec<(Span, f64)>);

impl Demand {
    /// How the demand in `part` compares with its mean over `whole`.
    ///
    /// A reading is the mean of a step. If unplaced pods came or went within it, the work was done while they were
    /// there, and this factor moves it there.
    fn weight(&self, part: Span, whole: Span) -> f64 {
        let (own, mean) = (self.mean(part), self.mean(whole));
        if mean > 0.0 { own / mean } else { 1.0 }
    }

    fn mean(&self, span: Span) -> f64 {
        let first = self.0.partition_point(|(segment, _)| segment.end <= span.start);
        let within = self.0[first..].iter().take_while(|(segment, _)| segment.start < span.end);
        within.map(|(segment, cards)| cards * segment.intersect(span).length().hours()).sum::<f64>()
            / span.length().hours()
    }
}
