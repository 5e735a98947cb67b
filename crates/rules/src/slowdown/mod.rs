//! How much longer a request or a job would take on another GPU, on a part of one, or in a larger batch.
//!
//! Each prediction starts from the time that was measured, and changes only the part of it that the GPU decides.
//! `docs/speed.md` has the method, and how it does on published measurements.

mod generation;
mod kernels;
mod timing;

use model::{Gpu, MigProfile, Performance};

pub use self::generation::Generation;
pub use self::kernels::Kernels;
pub use self::timing::{Latency, Speed, Timing, merged_batch};

/// What each further request in a batch adds to the time of a token, as a share of that time with one request.
const EACH_IN_BATCH: [f64; 3] = [0.002, 0.04, 0.2];

/// The time afterwards over the time before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slowdown {
    /// The bottom of its range.
    pub low: f64,
    /// What is most likely.
    pub expected: f64,
    /// The top of its range.
    pub high: f64,
}

impl Slowdown {
    /// No change.
    pub const NONE: Self = Self::exactly(1.0);

    const fn exactly(factor: f64) -> Self {
        Self { low: factor, expected: factor, high: factor }
    }

    /// `expected`, in a range that holds the `others` too.
    fn among(expected: f64, others: &[f64]) -> Self {
        let bound = |pick: fn(f64, f64) -> f64| others.iter().copied().fold(expected, pick);
        Self { low: bound(f64::min), expected, high: bound(f64::max) }
    }

    /// That of requests which ran `before` at once and now run `after` at once.
    pub fn of_batch(before: f64, after: f64) -> Self {
        let [low, expected, high] =
            EACH_IN_BATCH.map(|each| (1.0 + each * (after - 1.0)) / (1.0 + each * (before - 1.0)));
        Self::among(expected, &[low, high])
    }

    /// That of work on a GPU which `pods` share in time, where the others together have this `load`.
    ///
    /// While `n` pods are busy each gets one part in `n`, and so stays busy longer. At best the pods never meet.
    pub fn of_time_slice(pods: u32, load: f64) -> Self {
        let most = f64::from(pods);
        Self { low: 1.0, expected: (1.0 / (1.0 - load).max(f64::MIN_POSITIVE)).min(most), high: most }
    }

    /// This and then `other`.
    pub fn times(self, other: Self) -> Self {
        Self { low: self.low * other.low, expected: self.expected * other.expected, high: self.high * other.high }
    }

    /// That of a whole in which this applies to the `share`, and `rest` to all else.
    fn on_share(self, share: f64, rest: Self) -> Self {
        let mixed = |own: f64, other: f64| share * own + (1.0 - share) * other;
        Self {
            low: mixed(self.low, rest.low),
            expected: mixed(self.expected, rest.expected),
            high: mixed(self.high, rest.high),
        }
    }

    fn widened(self, factor: f64) -> Self {
        Self { low: self.low / factor, high: self.high * factor, ..self }
    }
}

/// The speed of the GPUs that one copy of a model, or one pod, has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hardware {
    /// The memory bandwidth of each.
    pub bandwidth_gb_s: f64,
    /// The dense FP16 speed of each.
    pub tflops: f64,
    /// How many they are.
    pub gpu_count: u32,
}

impl Hardware {
    /// So many whole GPUs.
    pub fn of(Performance { bandwidth_gb_s, tflops, .. }: Performance, gpu_count: u32) -> Self {
        Self { bandwidth_gb_s, tflops, gpu_count }
    }

    /// One instance of one of these. It has its share of the memory's bandwidth, and its share of the cores.
    fn instance(self, profile: MigProfile, gpu: &Gpu) -> Self {
        Self {
            bandwidth_gb_s: self.bandwidth_gb_s * profile.memory_share(gpu),
            tflops: self.tflops * profile.compute_share(gpu),
            gpu_count: 1,
        }
    }

    /// How many times longer `other` takes to read memory, and to compute.
    fn ratios(self, other: Self) -> [f64; 2] {
        let by_count = f64::from(self.gpu_count) / f64::from(other.gpu_count);
        [self.bandwidth_gb_s / other.bandwidth_gb_s * by_count, self.tflops / other.tflops * by_count]
    }
}
