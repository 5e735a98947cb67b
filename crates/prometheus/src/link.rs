//! Decides which answers a backend is asked to compress. gzip takes Prometheus twice as long as the query itself.

use std::time::Duration;

use parking_lot::Mutex;

/// An answer with fewer costs little to compress, and gains a checksum by it.
const FEWEST_SAMPLES: i64 = 200_000;
/// A third of what Prometheus compresses on one core. It is about 18 MB.
const FEWEST_SAMPLES_A_SECOND: f64 = 1e6;

/// How an answer is asked to come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    None,
}

/// The samples that came uncompressed so far, and how long they took to arrive.
#[derive(Default)]
pub(crate) struct Link(Mutex<(i64, Duration)>);

impl Link {
    pub fn compression_for(&self, expected_samples: i64) -> Compression {
        let (samples, time) = *self.0.lock();
        let is_slow = time > Duration::from_secs(1) && samples as f64 / time.as_secs_f64() < FEWEST_SAMPLES_A_SECOND;
        if is_slow || expected_samples < FEWEST_SAMPLES { Compression::Gzip } else { Compression::None }
    }

    pub fn record(&self, samples: i64, time: Duration) {
        let mut sums = self.0.lock();
        *sums = (sums.0 + samples, sums.1 + time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_answers_on_a_quick_link_go_uncompressed() {
        let link = Link::default();
        link.record(20_000_000, Duration::from_secs(2));
        assert_eq!([1000, 2_000_000].map(|size| link.compression_for(size)), [Compression::Gzip, Compression::None]);
        link.record(2_000_000, Duration::from_secs(30));
        assert_eq!(link.compression_for(2_000_000), Compression::Gzip);
    }
}
