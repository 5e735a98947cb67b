//! Limits how many documents are computed at once.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// Each may take all cores and some memory, so more would only be slower.
const MOST_AT_ONCE: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(crate) struct Workers {
    running: Mutex<usize>,
    finished: Condvar,
}

/// It is given back even if the work panics.
pub(crate) struct Permit(Arc<Workers>);

impl Workers {
    /// Waits until a worker is free.
    pub fn acquire(self: &Arc<Self>) -> Result<Permit> {
        let mut running = self.running.lock();
        if self.finished.wait_while_for(&mut running, |running| *running >= MOST_AT_ONCE, LONGEST_WAIT).timed_out() {
            return Err(Error::Busy);
        }
        *running += 1;
        Ok(Permit(self.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *self.0.running.lock() -= 1;
        self.0.finished.notify_one();
    }
}
