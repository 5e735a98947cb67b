//! Sends a request again after a failure that may pass.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use parking_lot::Mutex;

const FIRST_WAIT: Duration = Duration::from_millis(200);
/// No request waits longer, whatever a server asks for.
pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// What to do about one failure.
pub struct Retry {
    /// How often in all a request that fails in this way is worth sending.
    pub attempts: u32,
    /// The wait that the server asked for. It replaces the exponential backoff.
    pub after: Option<Duration>,
}

/// Runs `send` until it succeeds, or has failed as often as `judge` allows for its last error.
pub fn retry<T, E>(send: impl FnMut() -> Result<T, E>, mut judge: impl FnMut(&E) -> Retry) -> Result<T, E> {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(LONGEST_WAIT).without_max_times();
    let (mut failures, asked_wait) = (0, Arc::new(Mutex::new(None)));
    let next_wait = Arc::clone(&asked_wait);
    send.retry(backoff)
        .sleep(move |wait: Duration| thread::sleep(next_wait.lock().take().unwrap_or(wait).min(LONGEST_WAIT)))
        .when(|error| {
            let Retry { attempts, after } = judge(error);
            (failures, *asked_wait.lock()) = (failures + 1, after);
            failures < attempts
        })
        .call()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_error_says_how_many_attempts_are_made() {
        let mut errors = [8, 8, 3, 8].into_iter();
        let judge = |attempts: &u32| Retry { attempts: *attempts, after: Some(Duration::ZERO) };
        assert_eq!(retry(|| errors.next().map_or(Ok(()), Err), judge), Err(3));
    }
}
