//! Which window each round of a collector asks for.

use std::time::{Duration, Instant};

use model::{Millis, Span, WindowRequest};

use super::round::LATEST_ARRIVAL;

/// What Prometheus keeps by default.
pub(crate) const DEFAULT_RETENTION: &str = "15d";
/// To look for holes, a round reads every stored day of its window. So most rounds ask only for the last hours.
const WHOLE_WINDOW_EVERY: Duration = Duration::from_secs(3600);

/// The rounds of one collector.
pub(crate) struct Schedule {
    whole: WindowRequest,
    /// When a round last collected the whole window, and the window of the last round.
    done: Option<(Instant, Span)>,
    asks_for_whole: bool,
}

impl Schedule {
    pub fn new(asked: WindowRequest) -> Self {
        let whole = if asked.is_default() { WindowRequest::named(DEFAULT_RETENTION) } else { asked };
        Self { whole, done: None, asks_for_whole: true }
    }

    /// What the next round asks for.
    pub fn window(&mut self) -> WindowRequest {
        let recent = self.done.filter(|(at, _)| at.elapsed() < WHOLE_WINDOW_EVERY && self.whole.to.is_none());
        self.asks_for_whole = recent.is_none();
        let Some((_, done)) = recent else { return self.whole.clone() };
        let from = done.start.max(done.end - LATEST_ARRIVAL - Millis::HOUR);
        WindowRequest { from: Some(from.to_string()), ..WindowRequest::default() }
    }

    /// Notes that the round has collected all of `window`.
    pub fn finish(&mut self, window: Span) {
        let earlier = self.done.filter(|_| !self.asks_for_whole).map(|(at, _)| at);
        self.done = Some((earlier.unwrap_or_else(Instant::now), window));
    }
}
