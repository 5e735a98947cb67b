//! The time between two tokens of a language model.

use super::{Hardware, Slowdown};

/// The shares of its published bandwidth and of its FLOPS that a GPU reaches.
const REACHED: (f64, f64) = (0.8, 0.5);
/// What GPUs lose on each token by waiting for each other, for each doubling of their number.
const SYNC_SECONDS: f64 = 0.003;
/// Kernels, hosts and drivers differ in ways that no specification shows.
const UNEXPLAINED: f64 = 1.4;

/// One step of a batch, which gives each of its requests a token.
#[derive(Clone, Copy, Debug)]
pub struct Generation {
    /// Its measured time.
    pub seconds: f64,
    /// The weights and the KV cache that it reads.
    pub gigabytes: f64,
    /// Its arithmetic.
    pub teraflop: f64,
}

impl Generation {
    /// That of `batch` requests. Each uses the `active` billions of a model's `parameters`, and has `cache_gb` to read.
    pub fn of(seconds: f64, [parameters, active, bits]: [f64; 3], batch: f64, cache_gb: f64) -> Self {
        // Each request picks its own experts, so a larger batch reads more of them.
        let read = parameters * (1.0 - (1.0 - active / parameters).powf(batch));
        Self { seconds, gigabytes: read * bits / 8.0 + cache_gb * batch, teraflop: 2.0 * active * batch / 1000.0 }
    }

    /// Its slowdown from one set of GPUs to another. Reading and computing follow the hardware, and the rest stays.
    pub fn slowdown(self, from: Hardware, to: Hardware) -> Slowdown {
        let [sync_before, sync_after] = [from, to].map(|hardware| SYNC_SECONDS * f64::from(hardware.gpu_count).log2());
        let alone = (self.seconds - sync_before).max(self.seconds / 2.0);
        let on_gpu = self.least_seconds(from).min(alone);
        let (after, rest) = (on_gpu * self.least_seconds(to) / self.least_seconds(from), alone - on_gpu);
        // The host may work while the GPU does. Then the GPU's time shows only once it is the longer of the two.
        let overlapped = if rest > 0.0 { after.max(alone) } else { after };
        let [expected, overlapped] = [after + rest, overlapped].map(|time| (time + sync_after) / (alone + sync_before));
        Slowdown::among(expected, &[overlapped]).widened(UNEXPLAINED)
    }

    fn least_seconds(self, hardware: Hardware) -> f64 {
        let reading = self.gigabytes / (hardware.bandwidth_gb_s * REACHED.0);
        reading.max(self.teraflop / (hardware.tflops * REACHED.1)) / f64::from(hardware.gpu_count)
    }
}
