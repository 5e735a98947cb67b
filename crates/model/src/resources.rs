//! CPUs and memory.

use std::ops::Add;

/// CPUs and host memory. Zero stands for none, or for not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources {
    /// Virtual CPUs.
    pub cpus: f64,
    /// Host memory in GiB.
    pub memory_gib: f64,
}

impl Resources {
    /// The larger of each resource.
    pub fn max(self, other: Self) -> Self {
        Self { cpus: self.cpus.max(other.cpus), memory_gib: self.memory_gib.max(other.memory_gib) }
    }

    /// Each resource times `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self { cpus: self.cpus * factor, memory_gib: self.memory_gib * factor }
    }

    /// The largest fraction of any resource of `whole` that these take.
    pub fn share_of(self, whole: Self) -> f64 {
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        share(self.cpus, whole.cpus).max(share(self.memory_gib, whole.memory_gib))
    }
}

impl Add for Resources {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { cpus: self.cpus + other.cpus, memory_gib: self.memory_gib + other.memory_gib }
    }
}
