//! The time of any work on a GPU, by what its telemetry shows.

use super::{Hardware, Slowdown};
use crate::Holder;
use crate::fit::each_reading;

/// What the time of a busy GPU goes into. A share that is not measured is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kernels {
    memory: f64,
    tensor: f64,
}

impl Kernels {
    /// Machines differ in their CPUs, disks and libraries, which no specification of a GPU shows.
    const UNEXPLAINED: f64 = 1.6;

    pub(super) fn of(holders: &[Holder]) -> Self {
        let mut sums = [(0.0, 0.0); 2];
        for holder in holders {
            each_reading(holder, |_, span, reading| {
                for ((active, busy), activity) in sums.iter_mut().zip([reading.dram(), reading.tensor()]) {
                    if let Some(activity) = activity {
                        *active += activity * span.length().hours();
                        *busy += reading.utilization() * span.length().hours();
                    }
                }
            });
        }
        let [memory, tensor] = sums.map(|(active, busy)| if busy > 0.0 { active / busy } else { 0.0 });
        let both = (memory + tensor).max(1.0);
        Self { memory: memory / both, tensor: tensor / both }
    }

    /// Their slowdown on other hardware. Memory activity follows bandwidth, and tensor activity follows FLOPS. The rest
    /// may follow either, or be too small to fill any GPU.
    pub(super) fn slowdown(self, from: Hardware, to: Hardware) -> Slowdown {
        let [reading, computing] = from.ratios(to);
        let rest = Slowdown::among((reading * computing).sqrt(), &[1.0, reading, computing]);
        let known = self.memory + self.tensor;
        let measured = (self.memory * reading + self.tensor * computing) / known.max(f64::MIN_POSITIVE);
        Slowdown::exactly(measured).on_share(known, rest)
    }

    /// The slowdown on another machine of work that spends this `share` of its time in them.
    pub fn on_other_machine(self, share: f64, from: Hardware, to: Hardware) -> Slowdown {
        self.slowdown(from, to).on_share(share, Slowdown::NONE).widened(Self::UNEXPLAINED)
    }
}
