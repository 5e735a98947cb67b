//! The open connections. When there are too many, the one that has had no request to answer for longest makes room.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::AbortHandle;

pub(crate) const MOST_CONNECTIONS: usize = 256;
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct ConnectionTable(Vec<(AbortHandle, IdleSince)>);

/// Since when a connection has had no request to answer. None while it has one.
#[derive(Clone)]
pub(crate) struct IdleSince(Arc<Mutex<Option<Instant>>>);

impl IdleSince {
    pub fn now() -> Self {
        Self(Arc::new(Mutex::new(Some(Instant::now()))))
    }

    /// Keeps the connection from being closed until `answer` is ready.
    pub async fn busy_with<T>(&self, answer: impl Future<Output = T>) -> T {
        *self.0.lock() = None;
        let answer = answer.await;
        *self.0.lock() = Some(Instant::now());
        answer
    }
}

impl ConnectionTable {
    pub fn add(&mut self, task: AbortHandle, idle_since: IdleSince) {
        self.0.push((task, idle_since));
    }

    /// Closes the connection that has been idle longest if it must, and waits only if every one is being answered.
    pub async fn make_room(&mut self) {
        loop {
            self.0.retain(|(task, _)| !task.is_finished());
            if self.0.len() < MOST_CONNECTIONS {
                return;
            }
            let idle = self.0.iter().enumerate().filter_map(|(place, (_, since))| Some(((*since.0.lock())?, place)));
            match idle.min() {
                Some((_, place)) => self.0.swap_remove(place).0.abort(),
                None => tokio::time::sleep(PAUSE_WHEN_FULL).await,
            }
        }
    }
}
