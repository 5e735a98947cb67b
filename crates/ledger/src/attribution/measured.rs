//! The measured activity of a node's GPUs within a step.

use model::{Device, DeviceKind, Millis, Reading, Span, Stepped};

use super::TimeStep;
use super::group::HolderShare;

/// Less than any share, and more than any rounding error.
pub(crate) const NOTHING: f64 = 1e-9;

/// A device that has telemetry throughout the segment.
pub(crate) struct MeasuredDevice<'a> {
    pub(crate) device: &'a Device,
    pub(crate) readings: Vec<Reading>,
    pub holders: Vec<HolderShare>,
    pub(crate) own_uses: Vec<Option<&'a Stepped<u16>>>,
    /// The part of it that no placed pod holds.
    pub spare: f64,
    /// Whether, in the current step, it is settled together with unplaced pods.
    pub is_attributed: bool,
}

impl<'a> MeasuredDevice<'a> {
    pub fn new(device: &'a Device, span: Span) -> Option<Self> {
        let (_, readings) = device.usage.within(span).next()?;
        Some(Self {
            device,
            readings: readings.collect(),
            holders: Vec::new(),
            own_uses: Vec::new(),
            spare: device.share(),
            is_attributed: false,
        })
    }

    pub fn device_kind(&self) -> DeviceKind {
        self.device.device_kind()
    }

    pub fn add(&mut self, holder: HolderShare, own_use: Option<&'a Stepped<u16>>) {
        self.spare -= holder.share;
        self.holders.push(holder);
        self.own_uses.push(own_use);
    }

    pub fn begin_step(&mut self, span: Span) {
        self.is_attributed = false;
        for (holder, own_use) in self.holders.iter_mut().zip(&self.own_uses) {
            if let Some(own_use) = own_use {
                let in_step = own_use.cells(span).next().map_or(0, |(_, _, cell)| *cell);
                holder.measured = f64::from(in_step) / f64::from(Reading::FULL) * self.device.share();
            }
        }
    }

    pub fn is_idle(&self, time_step: &TimeStep) -> bool {
        self.readings[time_step.index].is_idle()
    }

    /// Its activity, in GPUs.
    pub fn activity(&self, time_step: &TimeStep) -> f64 {
        self.readings[time_step.index].utilization() * self.device.share()
    }

    /// Its activity beyond its placed holders' shares.
    pub fn unexplained(&self, time_step: &TimeStep) -> f64 {
        (self.activity(time_step) - (self.device.share() - self.spare)).max(0.0)
    }

    /// Its activity, if that is the work of unplaced pods, which may have come or gone within the step.
    pub fn free_activity(&self, time_step: &TimeStep) -> f64 {
        if time_step.span.length() == Millis::STEP {
            return self.activity(time_step);
        }
        let mut parts = self.device.usage.within(time_step.span.whole_steps()).map(|(part, _)| part);
        self.activity(time_step)
            * parts
                .find(|part| part.overlaps(time_step.span))
                .map_or(1.0, |whole| time_step.demand.weight(time_step.span, whole))
    }
}
