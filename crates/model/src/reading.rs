/// The bytes in a GiB.
pub const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

/// An amount of GPU memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mebibytes(pub u32);

impl Mebibytes {
    /// This amount in GiB.
    pub fn gib(self) -> f64 {
        f64::from(self.0) / 1024.0
    }
}

/// One device in one step. Ratios are relative to the device, which may be a MIG instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    utilization: u16,
    memory: u16,
    peak_percent: u8,
    tensor: u8,
    dram: u8,
    celsius: u8,
}

impl Reading {
    /// A step is idle when every activity signal peaks below this percentage.
    pub const IDLE_BELOW_PERCENT: u8 = 5;
    /// The utilization of a device that never rests.
    pub const FULL: u16 = 10_000;
    const COARSE: u16 = 40;
    pub(crate) const FIELDS: usize = 6;
    pub(crate) const CELSIUS_FIELD: usize = 5;
    /// The MiB to which memory is rounded up.
    pub const MEMORY_UNIT: u32 = 8;

    /// A step's mean utilization, out of [`Self::FULL`], and the highest percentage of any activity signal.
    pub fn new(utilization: u16, peak_percent: u8) -> Self {
        Self { utilization, peak_percent, memory: u16::MAX, tensor: u8::MAX, dram: u8::MAX, celsius: 0 }
    }

    /// Adds the means of tensor and memory-interface activity, each out of [`Self::FULL`].
    pub fn with_profile(self, tensor: Option<u16>, dram: Option<u16>) -> Self {
        let narrow = |mean: Option<u16>| {
            mean.map_or(u8::MAX, |mean| ((mean.min(Self::FULL) + Self::COARSE / 2) / Self::COARSE) as u8)
        };
        Self { tensor: narrow(tensor), dram: narrow(dram), ..self }
    }

    /// Adds the most memory in use, rounded up.
    pub fn with_memory(self, peak: Option<Mebibytes>) -> Self {
        let narrow = |peak: Mebibytes| peak.0.div_ceil(Self::MEMORY_UNIT).min(u32::from(u16::MAX) - 1) as u16;
        Self { memory: peak.map_or(u16::MAX, narrow), ..self }
    }

    /// Adds the highest temperature.
    pub fn with_celsius(self, peak: Option<u16>) -> Self {
        Self { celsius: peak.and_then(|peak| peak.try_into().ok()).unwrap_or(0), ..self }
    }

    /// The highest temperature.
    pub fn celsius(self) -> Option<u8> {
        (self.celsius > 0).then_some(self.celsius)
    }

    /// The highest value of any activity signal, 0 to 1.
    pub fn peak(self) -> f64 {
        f64::from(self.peak_percent) / 100.0
    }

    /// Mean utilization, 0 to 1.
    pub fn utilization(self) -> f64 {
        f64::from(self.utilization) / f64::from(Self::FULL)
    }

    /// Whether every activity signal stayed low.
    pub fn is_idle(self) -> bool {
        self.peak_percent < Self::IDLE_BELOW_PERCENT
    }

    /// Mean tensor activity, 0 to 1.
    pub fn tensor(self) -> Option<f64> {
        Self::widen(self.tensor)
    }

    /// Mean activity of the memory interface, 0 to 1.
    pub fn dram(self) -> Option<f64> {
        Self::widen(self.dram)
    }

    /// The most memory in use.
    pub fn memory(self) -> Option<Mebibytes> {
        (self.memory != u16::MAX).then(|| Mebibytes(u32::from(self.memory) * Self::MEMORY_UNIT))
    }

    /// Its fields, as numbers that each move little from step to step.
    pub(crate) fn split(self) -> [u16; Self::FIELDS] {
        let Self { utilization, memory, peak_percent, tensor, dram, celsius } = self;
        [utilization, memory, peak_percent.into(), tensor.into(), dram.into(), celsius.into()]
    }

    #[inline]
    pub(crate) fn joined([utilization, memory, peak, tensor, dram, celsius]: [u16; Self::FIELDS]) -> Self {
        Self {
            utilization,
            memory,
            peak_percent: peak as u8,
            tensor: tensor as u8,
            dram: dram as u8,
            celsius: celsius as u8,
        }
    }

    fn widen(narrow: u8) -> Option<f64> {
        (narrow != u8::MAX).then(|| f64::from(u16::from(narrow) * Self::COARSE) / f64::from(Self::FULL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_signal_is_not_zero() {
        let reading = Reading::new(2200, 22).with_profile(Some(0), None).with_memory(None);
        assert_eq!((reading.tensor(), reading.dram(), reading.memory()), (Some(0.0), None, None));
    }
}
