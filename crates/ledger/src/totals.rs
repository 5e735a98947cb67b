use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut};

use model::{Amount, GpuTime};

use crate::Energy;

/// What a GPU-hour was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bucket {
    /// Held, in an active step: the utilized part.
    Used,
    /// Held, in an active step: the rest.
    Underused,
    /// Held, in an idle step.
    Idle,
    /// Held by a job's pod or a bare pod that failed by itself.
    Failed,
    /// Held, with no telemetry.
    Unmeasured,
    /// Held by no pod, on a node where some GPU was held.
    Unallocated,
    /// On a node where no GPU was held.
    Empty,
}

impl Bucket {
    /// Every bucket.
    pub const ALL: [Self; 7] =
        [Self::Used, Self::Underused, Self::Idle, Self::Failed, Self::Unmeasured, Self::Unallocated, Self::Empty];

    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["used", "underused", "idle", "failed", "unmeasured", "unallocated", "empty"][self as usize]
    }

    /// Whether it counts toward the waste ratio.
    pub fn is_waste(self) -> bool {
        matches!(self, Self::Idle | Self::Failed | Self::Unallocated | Self::Empty)
    }
}

/// An amount for each bucket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    buckets: [Amount; Bucket::ALL.len()],
    /// Held time that has telemetry, failed pods' included.
    pub measured: GpuTime,
    /// The utilized part of that.
    pub utilized: GpuTime,
    /// What the GPUs drew.
    pub energy: Energy,
}

impl Totals {
    /// The sum of all buckets.
    pub fn all(&self) -> Amount {
        self.buckets.iter().copied().sum()
    }

    /// The sum of the buckets that are waste.
    pub fn waste(&self) -> Amount {
        Bucket::ALL.into_iter().filter(|bucket| bucket.is_waste()).map(|bucket| self[bucket]).sum()
    }

    /// All that is known not to have been used.
    pub fn unused(&self) -> Amount {
        self.waste() + self[Bucket::Underused]
    }

    /// Utilized time over held time that was measured.
    pub fn utilization(&self) -> Option<f64> {
        self.utilized.over(self.measured).map(|ratio| ratio.min(1.0))
    }

    /// Waste over all time but the unmeasured.
    pub fn waste_ratio(&self) -> Option<f64> {
        self.waste().time.over(self.all().time - self[Bucket::Unmeasured].time)
    }
}

impl Index<Bucket> for Totals {
    type Output = Amount;
    fn index(&self, bucket: Bucket) -> &Amount {
        &self.buckets[bucket as usize]
    }
}

impl IndexMut<Bucket> for Totals {
    fn index_mut(&mut self, bucket: Bucket) -> &mut Amount {
        &mut self.buckets[bucket as usize]
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        Bucket::ALL.into_iter().for_each(|bucket| self[bucket] += other[bucket]);
        self.measured += other.measured;
        self.utilized += other.utilized;
        self.energy += other.energy;
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
