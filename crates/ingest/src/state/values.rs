use model::{Millis, Span, Spans, Time};
use series::Samples;

use crate::is_short_outage;

/// The values that a fact had, and when. Duplicate scrapes and pieces of one series overlap.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    /// Most facts have one stretch, which then takes no memory of its own.
    One {
        start: Time,
        millis: u32,
        value: f64,
        is_open: bool,
    },
    Many(Box<[Stretch]>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    span: Span,
    value: f64,
    /// The span ends at a sample whose scrape interval is not yet known.
    is_open: bool,
}

impl Default for Values {
    fn default() -> Self {
        Self::Many(Box::default())
    }
}

impl From<Vec<Stretch>> for Values {
    fn from(stretches: Vec<Stretch>) -> Self {
        let one = |&[Stretch { span, value, is_open }]: &[Stretch; 1]| {
            Some(Self::One { start: span.start, millis: (span.end - span.start).0.try_into().ok()?, value, is_open })
        };
        stretches.as_array().and_then(one).unwrap_or_else(|| Self::Many(stretches.into()))
    }
}

impl Values {
    pub fn of(samples: &Samples, interval: Option<Millis>) -> Self {
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut add = |span: Span, value: f64| {
            if let Some(last) =
                stretches.last_mut().filter(|last| is_short_outage(Span::new(last.span.end, span.start)))
            {
                if last.value == value {
                    return last.span.end = span.end;
                }
                (last.span.end, last.is_open) = (span.start, false);
            }
            if value.is_finite() && value >= 0.0 {
                stretches.push(Stretch { span, value, is_open: interval.is_none() });
            }
        };
        samples.for_each_span(interval.unwrap_or_default(), &mut add);
        stretches.into()
    }

    pub fn constant(when: &Spans, value: f64) -> Self {
        Self::of_runs(when.iter().map(|span| (span, value)))
    }

    pub fn of_runs(runs: impl IntoIterator<Item = (Span, f64)>) -> Self {
        runs.into_iter().map(|(span, value)| Stretch { span, value, is_open: false }).collect::<Vec<_>>().into()
    }

    /// Stretches of one value that meet become one, so that it does not matter in which pieces a series came.
    pub fn extend(&mut self, other: Values) {
        let mut all: Vec<Stretch> = self.stretches().chain(other.stretches()).collect();
        all.sort_by(|a, b| a.is_open.cmp(&b.is_open).then(a.value.total_cmp(&b.value)).then(a.span.cmp(&b.span)));
        all.dedup_by(|next, last| {
            let goes_on = !next.is_open && next.value == last.value && next.span.start <= last.span.end;
            last.span = if goes_on { last.span.hull(next.span) } else { last.span };
            goes_on
        });
        *self = all.into();
    }

    pub fn apply_default_interval(&mut self, interval: Millis) {
        if self.stretches().any(|stretch| stretch.is_open) {
            let end = |stretch: Stretch| if stretch.is_open { stretch.span.end + interval } else { stretch.span.end };
            *self = Self::of_runs(
                self.stretches().map(|stretch| (Span { end: end(stretch), ..stretch.span }, stretch.value)),
            );
        }
    }

    fn stretches(&self) -> impl Iterator<Item = Stretch> + '_ {
        let (one, many) = match *self {
            Self::One { start, millis, value, is_open } => {
                (Some(Stretch { span: Span::starting(start, Millis(millis.into())), value, is_open }), &[][..])
            }
            Self::Many(ref all) => (None, &**all),
        };
        one.into_iter().chain(many.iter().copied())
    }

    /// Each stretch with its value, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (Span, f64)> + '_ {
        self.stretches().map(|stretch| (stretch.span, stretch.value))
    }

    /// When the series existed, in no order.
    pub fn spans(&self) -> impl Iterator<Item = Span> + '_ {
        self.iter().map(|(span, _)| span)
    }

    /// When the series existed.
    pub fn seen(&self) -> Spans {
        self.spans().collect::<Spans>().joined_across(is_short_outage)
    }

    /// When the value was not zero, in no order.
    pub fn set(&self) -> impl Iterator<Item = Span> + '_ {
        self.iter().filter(|(_, value)| *value > 0.0).map(|(span, _)| span)
    }

    /// The largest value within `bounds`.
    pub fn most(&self, bounds: Span) -> Option<f64> {
        self.iter().filter(|(span, _)| span.overlaps(bounds)).map(|(_, value)| value).reduce(f64::max)
    }

    /// The value that lasted longest within `bounds`, with that length.
    pub fn longest(&self, bounds: Span) -> Option<(Millis, f64)> {
        let within = self
            .iter()
            .filter(|(span, _)| span.overlaps(bounds))
            .map(|(span, value)| (span.intersect(bounds).length(), value));
        within.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
    }

    /// The latest value within `bounds` of a metric that counts Unix seconds.
    pub fn time(&self, bounds: Span) -> Option<Time> {
        self.most(bounds).map(|seconds| Time((seconds * 1000.0) as i64))
    }
}
