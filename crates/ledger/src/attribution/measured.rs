//! The measured activity of a node's GPUs within a step.

use model::{Device, Grant, Millis, Reading, Span, Stepped};

use super::Clock;
use super::group::Part;

/// Less than any share, and more than any rounding error.
pub(crate) const NOTHING: f64 = 1e-9;

/// A device that has telemetry throughout the segment.
pub(crate) struct Measured<'a> {
    pub(crate) device: &'a Device,
    pub(crate) readings: Vec<Reading>,
    pub holders: Vec<Part>,
    pub(crate) own_uses: Vec<Option<&'a Stepped<u16>>>,
    /// The part of it that no placed pod holds.
    pub room: f64,
    /// Whether, in the current step, it is settled together with unplaced pods.
    pub is_settled: bool,
}

impl<'a> Measured<'a> {
    pub fn new(device: &'a Device, span: Span) -> Option<Self> {
        let (_, readings) = device.usage.within(span).next()?;
        Some(Self {
            device,
            readings: readings.collect(),
            holders: Vec::new(),
            own_uses: Vec::new(),
            room: device.share(),
            is_settled: false,
        })
    }

    pub fn grant(&self) -> Grant {
        self.device.grant()
    }

    pub fn add(&mut self, holder: Part, own_use: Option<&'a Stepped<u16>>) {
        self.room -= holder.share;
        self.holders.push(holder);
        self.own_uses.push(own_use);
    }

    pub fn begin_step(&mut self, span: Span) {
        self.is_settled = false;
        for (holder, own_use) in self.holders.iter_mut().zip(&self.own_uses) {
            if let Some(own_use) = own_use {
                let in_step = own_use.cells(span).next().map_or(0, |(_, _, cell)| *cell);
                holder.measured = f64::from(in_step) / f64::from(Reading::FULL) * self.device.share();
            }
        }
    }

    pub fn is_idle(&self, clock: &Clock) -> bool {
        self.readings[clock.index].is_idle()
    }

    /// Its activity, in GPUs.
    pub fn activity(&self, clock: &Clock) -> f64 {
        self.readings[clock.index].utilization() * self.device.share()
    }

    /// Its activity beyond its placed holders' shares.
    pub fn unexplained(&self, clock: &Clock) -> f64 {
        (self.activity(clock) - (self.device.share() - self.room)).max(0.0)
    }

    /// Its activity, if that is the work of unplaced pods, which may have come or gone within the step.
    pub fn free_activity(&self, clock: &Clock) -> f64 {
        if clock.span.length() == Millis::STEP {
            return self.activity(clock);
        }
        let mut parts = self.device.usage.within(clock.span.whole_steps()).map(|(part, _)| part);
        self.activity(clock)
            * parts.find(|part| part.overlaps(clock.span)).map_or(1.0, |whole| clock.demand.weight(clock.span, whole))
    }
}
