use model::{Labels, Millis, Span, Spans, Stepped};

/// A series whose samples were folded, and that has not been given a meaning. It is what the history store keeps.
#[derive(Clone, Debug, PartialEq)]
pub struct Folded {
    /// Its labels, the metric name among them.
    pub labels: Labels,
    /// What is left of its samples.
    pub shape: Shape,
}

/// The ways of folding a series.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Of state: each value, and when it held.
    Runs(Vec<(Span, f64)>),
    /// Of a device.
    Cells(Cells),
    /// Of an application or the kubelet: a mean, a peak or a rise in a second, for each step.
    Steps(Stepped<f32>),
}

/// One signal of a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cells {
    /// Its steps.
    pub steps: Stepped<Cell>,
    /// What its values said of their scale.
    pub scale_hints: ScaleHints,
    /// How many impossible samples were left out.
    pub dropped: u64,
}

/// One series in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    /// For activity the mean, out of [`model::Reading::FULL`]. For memory the peak, in
    /// [`model::Reading::MEMORY_UNIT`]s. For a count the peak.
    pub value: u16,
    /// The highest activity in percent, rounded down.
    pub peak: u8,
    /// How much of the step the samples stand for, out of 255.
    pub weight: u8,
}

/// What a series' values say of its scale. One that never rises above 1 is folded as a ratio, until that is settled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ScaleHints {
    /// Whether it was folded as percentages.
    pub is_percent: bool,
    /// Whether some value lay between 0 and 1.
    pub has_fractions: bool,
}

impl Shape {
    /// From its first value to the end of its last.
    pub fn extent(&self) -> Option<Span> {
        match self {
            Self::Runs(runs) => runs.iter().map(|(span, _)| *span).reduce(Span::hull),
            Self::Cells(cells) => cells.steps.extent(),
            Self::Steps(steps) => steps.extent(),
        }
    }

    /// Adds another piece of the same series. Time that both have counts once.
    pub fn join(&mut self, other: Self) {
        match (self, other) {
            (Self::Runs(runs), Self::Runs(others)) => {
                runs.extend(others);
                runs.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
                runs.dedup_by(|next, last| {
                    let goes_on = next.1 == last.1 && next.0.distance(last.0) < Millis::STEP;
                    last.0 = if goes_on { last.0.hull(next.0) } else { last.0 };
                    goes_on
                });
            }
            (Self::Cells(cells), Self::Cells(other)) => {
                cells.steps.join(&other.steps);
                cells.scale_hints.has_fractions |= other.scale_hints.has_fractions;
                cells.dropped = cells.dropped.saturating_add(other.dropped);
            }
            (Self::Steps(steps), Self::Steps(other)) => steps.join(&other),
            _ => {}
        }
    }

    /// Leaves its steps within `time`, and its runs within `around`. Returns whether anything is left.
    pub fn cut(&mut self, time: &Spans, around: &Spans) -> bool {
        match self {
            Self::Runs(runs) => {
                *runs = runs.iter().flat_map(|(span, value)| around.within(*span).map(|part| (part, *value))).collect();
            }
            Self::Cells(cells) => cells.steps.cut(time),
            Self::Steps(steps) => steps.cut(time),
        }
        self.extent().is_some() || matches!(self, Self::Cells(cells) if cells.dropped > 0 && !time.is_empty())
    }
}
