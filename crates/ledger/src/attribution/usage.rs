//! What one pod does with its share of a node, step by step.

use model::Span;

/// What one pod pays for, in GPUs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PodUsage {
    pub used: f64,
    pub underused: f64,
    pub idle: f64,
    pub unmeasured: f64,
    /// `used`, and the little that is done in an idle step.
    pub utilized: f64,
}

impl PodUsage {
    pub fn measured(&self) -> f64 {
        self.used + self.underused + self.idle
    }

    pub fn paid(&self) -> f64 {
        self.measured() + self.unmeasured
    }
}

/// A step, or the part of one that lies in a segment.
pub(crate) struct StepAllocation<'a> {
    pub span: Span,
    /// The pods that hold something, by their index in the node.
    pub pods: &'a [usize],
    /// What each of `pods` pays for.
    pub usage_by_pod: &'a [PodUsage],
    /// The GPUs that were active and that no pod held.
    pub busy_unheld: f64,
}

/// Where the walk through a segment stands.
pub(crate) struct TimeStep<'a> {
    /// The number of the step within the segment.
    pub(crate) index: usize,
    /// The segment's part of that step.
    pub(crate) span: Span,
    pub(crate) demand: &'a UnplacedGpus,
}

/// In each segment, the GPUs held by pods that telemetry does not place.
pub(crate) struct UnplacedGpus(pub Vec<(Span, f64)>);

impl UnplacedGpus {
    /// How the demand in `part` compares with its mean over `whole`.
    ///
    /// A reading is the mean of a step. If unplaced pods came or went within it, the work was done while they were
    /// there, and this factor moves it there.
    pub fn weight(&self, part: Span, whole: Span) -> f64 {
        let (of_part, mean) = (self.mean(part), self.mean(whole));
        if mean > 0.0 { of_part / mean } else { 1.0 }
    }

    fn mean(&self, span: Span) -> f64 {
        let first = self.0.partition_point(|(segment, _)| segment.end <= span.start);
        let within = self.0[first..].iter().take_while(|(segment, _)| segment.start < span.end);
        within.map(|(segment, gpus)| gpus * segment.intersect(span).length().hours()).sum::<f64>()
            / span.length().hours()
    }
}
