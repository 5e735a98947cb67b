//! Whether the replay's autoscaler is like the real one, in the pools that have one.

use model::Millis;
use rules::Subject;

use crate::Step;
use crate::pool_group::PoolGroup;

const TOLERANCE: f64 = 0.05;

/// A pool that autoscales, replayed unchanged.
pub struct Fidelity {
    /// The pool.
    pub pool: Subject,
    /// The time of its nodes in the window.
    pub actual: Millis,
    /// The same in the replay.
    pub replayed: Millis,
}

impl Fidelity {
    pub(crate) fn of(pool_group: &PoolGroup) -> Vec<Self> {
        let following = pool_group.pools.iter().enumerate().filter(|(_, pool)| pool.follows);
        let fidelity = following.map(|(number, pool)| {
            let candidates =
                pool_group.candidates.iter().filter(|candidate| candidate.pool == number && !candidate.must_stay());
            Self {
                pool: pool.subject.clone(),
                actual: candidates.clone().map(|candidate| candidate.node().life.length()).sum(),
                replayed: candidates.map(|candidate| pool_group.paid_for(&candidate.busy).length()).sum(),
            }
        });
        fidelity.filter(|fidelity| fidelity.actual > Millis::ZERO).collect()
    }

    /// Whether the two are within 5% of each other.
    pub fn is_close(&self) -> bool {
        (self.replayed.hours() / self.actual.hours() - 1.0).abs() <= TOLERANCE
    }

    pub(crate) fn qualify(&self, step: &mut Step) {
        if !self.is_close() && step.resized.iter().any(|resized| resized.pool == self.pool.name) {
            step.is_estimate = true;
            step.assumptions.push(format!(
                "Replayed unchanged, pool {} has {:.0} node-hours where it really had {:.0}, so its autoscaler may save less.",
                self.pool.name,
                self.replayed.hours(),
                self.actual.hours()
            ));
        }
    }
}
