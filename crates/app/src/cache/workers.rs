//! Limits how many documents are computed at once. Requests take their turns in the order in which they came.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// Each may take all cores and some memory, so more would only be slower.
const MOST_AT_ONCE: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(crate) struct Workers {
    turns: Mutex<Turns>,
    changed: Condvar,
}

#[derive(Default)]
struct Turns {
    running: usize,
    waiting: VecDeque<ThreadId>,
}

/// It is given back even if the work panics.
pub(crate) struct Permit(Arc<Workers>);

impl Workers {
    /// Waits until a worker is free.
    pub fn acquire(self: &Arc<Self>) -> Result<Permit> {
        let (mut turns, own) = (self.turns.lock(), thread::current().id());
        turns.waiting.push_back(own);
        let must_wait = |turns: &mut Turns| turns.running >= MOST_AT_ONCE || turns.waiting.front() != Some(&own);
        let has_timed_out = self.changed.wait_while_for(&mut turns, must_wait, LONGEST_WAIT).timed_out();
        turns.waiting.retain(|waiting| *waiting != own);
        self.changed.notify_all();
        if has_timed_out {
            return Err(Error::Busy);
        }
        turns.running += 1;
        Ok(Permit(self.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.turns.lock().running -= 1;
        self.0.changed.notify_all();
    }
}
