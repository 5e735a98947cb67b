//! Work that was done, and what one unit of it cost.

use std::ops::AddAssign;

use model::{GpuTime, Money, Rate};

/// A unit of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A request that succeeded.
    Request,
    /// A token that a server generated.
    Token,
    /// Such a token, within the latency target.
    TimelyToken,
    /// Such a token, from a GPU whose power was measured.
    PoweredToken,
    /// A kilowatt-hour that those took.
    TokenKwh,
    /// A token of a prompt.
    InputToken,
    /// Such a token that was found in the cache.
    CachedToken,
    /// A token of a prompt, at the cost of the time that was spent on prompts.
    InputTokenApart,
    /// A generated token, at the cost of the time that was spent on generation.
    OutputTokenApart,
    /// A request whose time was measured.
    TimedRequest,
    /// A second that such a request took.
    LatencySecond,
    /// A training step.
    Step,
    /// A token that was trained on.
    TrainingToken,
    /// The time of a run that went into steps that it kept. This and the next three have time and no count.
    Kept,
    /// The time before a run's first step, and before the first after each restart.
    StartUp,
    /// The time of steps that a return to a checkpoint undid.
    Repeated,
    /// Any other time without a step.
    Stalled,
    /// A restart of a run whose goodput is known.
    Interruption,
    /// A second for which such a run went on.
    RunSecond,
    /// A training run. One that lies in several rows is shared among them by its time.
    Run,
    /// A run that began before the window or outlasts it.
    PartialRun,
}

impl Unit {
    /// What the GPU time of a run went into.
    pub const PARTS_OF_RUN: [Self; 4] = [Self::Kept, Self::StartUp, Self::Repeated, Self::Stalled];
    const REPORTED: usize = Self::Run as usize;
    pub(crate) const COUNT: usize = Self::PartialRun as usize + 1;
}

#[derive(Clone, Copy, Debug, Default)]
struct Count {
    count: f64,
    /// The GPU time in which they could be counted.
    time: GpuTime,
    /// The cost of that time, if the node's rate comes from the bill and so varies over time.
    billed: Money,
}

/// A count for each unit. Most jobs report nothing, and have only those of runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counts {
    reported: Option<Box<[Count; Unit::REPORTED]>>,
    runs: [Count; Unit::COUNT - Unit::REPORTED],
}

impl Counts {
    pub fn add(&mut self, unit: Unit, count: f64, time: GpuTime, billed: Option<Rate>) {
        let sum = match (unit as usize).checked_sub(Unit::REPORTED) {
            Some(place) => &mut self.runs[place],
            None => &mut self.reported.get_or_insert_default()[unit as usize],
        };
        sum.count += count;
        sum.time += time;
        sum.billed += billed.map_or(Money::ZERO, |rate| rate * time);
    }

    /// The GPU time in which `unit` could be counted.
    pub fn time(&self, unit: Unit) -> GpuTime {
        self.at(unit as usize).time
    }

    /// `cost` prices some GPU time, given what the bill charged for it.
    pub fn priced(&self, has_price: bool, cost: impl Fn(GpuTime, Money) -> Money) -> WorkDone {
        WorkDone(std::array::from_fn(|unit| self.at(unit)).map(|Count { count, time, billed }| Tally {
            count,
            time,
            priced_count: if has_price { count } else { 0.0 },
            cost: cost(time, billed),
        }))
    }

    fn at(&self, unit: usize) -> Count {
        match unit.checked_sub(Unit::REPORTED) {
            Some(place) => self.runs[place],
            None => self.reported.as_ref().map(|counts| counts[unit]).unwrap_or_default(),
        }
    }
}

/// The work of some pods, and its cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkDone([Tally; Unit::COUNT]);

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    count: f64,
    time: GpuTime,
    /// The part of `count` that was done on nodes with a price.
    priced_count: f64,
    cost: Money,
}

impl WorkDone {
    /// How many there were, if they were counted.
    pub fn count(&self, unit: Unit) -> Option<f64> {
        let tally = &self.0[unit as usize];
        (tally.time > GpuTime::ZERO).then_some(tally.count)
    }

    /// The cost of the time in which they were counted, over their number. None for none, or with no price.
    pub fn cost_of_one(&self, unit: Unit) -> Option<f64> {
        let tally = &self.0[unit as usize];
        (tally.priced_count > 0.0).then(|| tally.cost.amount() / tally.priced_count)
    }

    /// The mean seconds of a request.
    pub fn latency(&self) -> Option<f64> {
        Some(self.count(Unit::LatencySecond)? / self.count(Unit::TimedRequest).filter(|count| *count > 0.0)?)
    }

    /// The kilowatt-hours of one generated token.
    pub fn kwh_per_token(&self) -> Option<f64> {
        Some(self.count(Unit::TokenKwh)? / self.count(Unit::PoweredToken).filter(|count| *count > 0.0)?)
    }

    /// The cost of the time in which `unit` was counted.
    pub fn cost(&self, unit: Unit) -> Money {
        self.0[unit as usize].cost
    }

    /// The share of the runs' GPU time that `part` is, which is one of [`Unit::PARTS_OF_RUN`].
    pub fn share_of_runs(&self, part: Unit) -> Option<f64> {
        let time = |unit: Unit| self.0[unit as usize].time;
        time(part).over(Unit::PARTS_OF_RUN.into_iter().map(time).sum())
    }

    /// The time between checkpoints that loses least, if each takes `pause_seconds`. That is Young's formula.
    pub fn best_checkpoint_seconds(&self, pause_seconds: f64) -> Option<f64> {
        let interruptions = self.count(Unit::Interruption).filter(|count| *count > 0.0)?;
        Some((2.0 * pause_seconds * self.count(Unit::RunSecond)? / interruptions).sqrt())
    }

    /// The same work at `factor` times the cost.
    pub(crate) fn with_cost_scaled(self, factor: f64) -> Self {
        Self(self.0.map(|tally| Tally { cost: tally.cost.scaled(factor), ..tally }))
    }
}

impl AddAssign for WorkDone {
    fn add_assign(&mut self, other: Self) {
        for (tally, other) in self.0.iter_mut().zip(other.0) {
            tally.count += other.count;
            tally.time += other.time;
            tally.priced_count += other.priced_count;
            tally.cost += other.cost;
        }
    }
}

impl std::iter::Sum for WorkDone {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
