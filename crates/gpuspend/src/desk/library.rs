//! The windows that are at hand, and which of them is to be read next.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use model::WindowRequest;
use sources::locked;

use super::edition::Edition;
use super::reply::Refusal;

/// Each holds a whole history. Beside the main one, this is enough for a comparison and one more.
const MOST_WINDOWS: usize = 4;
const KEPT_UNASKED: Duration = Duration::from_secs(1800);
const RETRY: Duration = Duration::from_secs(30);
/// An answer with a cluster missing is worth more than a whole one of this age.
const OLDEST_WHOLE: Duration = Duration::from_secs(6 * 3600);

pub(crate) struct Library {
    /// The first is the main window.
    slots: Mutex<Vec<Slot>>,
    changed: Condvar,
    pub refresh: Duration,
    pub main: WindowRequest,
    is_eager: bool,
}

/// How windows are kept.
pub(crate) struct Keeping {
    pub refresh: Duration,
    /// The main window is read unasked, and a request gets the last answer at once. Otherwise it waits for a fresh one.
    pub is_eager: bool,
    /// Each read of the main window first adds to the store.
    pub collects: bool,
}

struct Slot {
    window: WindowRequest,
    state: State,
    tried: Option<Instant>,
    asked: Instant,
    is_wanted: bool,
}

/// What is known of a window.
#[derive(Clone, Default)]
pub(crate) struct State {
    /// The last good answer.
    pub edition: Option<Arc<Edition>>,
    /// What went wrong in the last read.
    pub trouble: Option<Refusal>,
    pub reads: u64,
    pub failures: u64,
}

impl Library {
    pub fn new(main: WindowRequest, Keeping { refresh, is_eager, .. }: Keeping) -> Self {
        Self { slots: Mutex::new(vec![Slot::new(main.clone())]), changed: Condvar::new(), refresh, main, is_eager }
    }

    pub fn main_state(&self) -> State {
        locked(&self.slots)[0].state.clone()
    }

    /// The last good answer for `window`, and any trouble since. It waits up to `patience` for a first one.
    pub fn edition(
        &self,
        window: &WindowRequest,
        patience: Duration,
    ) -> Result<(Arc<Edition>, Option<Refusal>), Refusal> {
        let (mut slots, deadline) = (locked(&self.slots), Instant::now() + patience);
        loop {
            let slot = Self::slot(&mut slots, window)?;
            slot.asked = Instant::now();
            if !slot.is_wanted && self.time_to_go(slot).is_zero() {
                slot.is_wanted = true;
                self.changed.notify_all();
            }
            let (State { edition, trouble, .. }, left) =
                (slot.state.clone(), deadline.saturating_duration_since(Instant::now()));
            match (edition, trouble) {
                _ if slot.is_wanted && !self.is_eager && left.is_zero() => return Err(Refusal::Loading),
                _ if slot.is_wanted && !self.is_eager => slots = self.wait(slots, left),
                (Some(edition), trouble) => return Ok((edition, trouble)),
                (None, Some(trouble)) => return Err(trouble),
                (None, None) if left.is_zero() => return Err(Refusal::Loading),
                (None, None) => slots = self.wait(slots, left),
            }
        }
    }

    /// Waits for a window that is due: the one that has waited longest.
    pub fn next(&self) -> WindowRequest {
        let mut slots = locked(&self.slots);
        loop {
            slots.retain(|own| own.window == self.main || own.is_wanted || own.asked.elapsed() < KEPT_UNASKED);
            let to_go = if self.is_eager { self.time_to_go(&slots[0]) } else { KEPT_UNASKED };
            slots[0].is_wanted |= to_go.is_zero();
            if let Some(slot) =
                slots.iter().filter(|own| own.is_wanted).min_by_key(|own| own.tried.unwrap_or(own.asked))
            {
                return slot.window.clone();
            }
            slots = self.wait(slots, to_go);
        }
    }

    /// Takes what a read gave, unless the last answer is better.
    pub fn put(&self, window: &WindowRequest, read: Option<Edition>, trouble: Option<Refusal>) {
        let mut slots = locked(&self.slots);
        let Some(Slot { state, tried, is_wanted, .. }) = slots.iter_mut().find(|own| own.window == *window) else {
            return;
        };
        let setback = read.as_ref().zip(state.edition.as_deref()).and_then(|(new, old)| setback(new, old));
        let old = if setback.is_none() { read.and_then(|new| state.edition.replace(Arc::new(new))) } else { None };
        state.trouble = trouble.or(setback.map(Refusal::Source));
        (state.reads, state.failures) = (state.reads + 1, state.failures + u64::from(state.trouble.is_some()));
        (*tried, *is_wanted) = (Some(Instant::now()), false);
        self.changed.notify_all();
        // Freeing a history takes a while.
        drop(slots);
        drop(old);
    }

    fn slot<'s>(slots: &'s mut Vec<Slot>, window: &WindowRequest) -> Result<&'s mut Slot, Refusal> {
        if let Some(place) = slots.iter().position(|own| own.window == *window) {
            return Ok(&mut slots[place]);
        }
        if slots.len() >= MOST_WINDOWS {
            let unwanted = (1..slots.len()).filter(|place| !slots[*place].is_wanted);
            slots.remove(unwanted.min_by_key(|place| slots[*place].asked).ok_or(Refusal::Busy)?);
        }
        slots.push(Slot::new(window.clone()));
        slots.last_mut().ok_or(Refusal::Busy)
    }

    fn time_to_go(&self, slot: &Slot) -> Duration {
        let pause = if slot.state.edition.is_some() { self.refresh } else { self.refresh.min(RETRY) };
        slot.tried.map_or(Duration::ZERO, |tried| pause.saturating_sub(tried.elapsed()))
    }

    fn wait<'s>(&self, slots: MutexGuard<'s, Vec<Slot>>, most: Duration) -> MutexGuard<'s, Vec<Slot>> {
        self.changed.wait_timeout(slots, most).unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Slot {
    fn new(window: WindowRequest) -> Self {
        Self { window, state: State::default(), tried: None, asked: Instant::now(), is_wanted: false }
    }
}

/// Why `new` is worse than `old`, if it is.
fn setback(new: &Edition, old: &Edition) -> Option<String> {
    let (now, then) = (new.history(), old.history());
    if old.age() >= OLDEST_WHOLE {
        return None;
    } else if now.is_one_instant() && !then.is_one_instant() {
        return Some("The metrics store was not found any more.".to_owned());
    }
    let is_worse = !now.is_complete() && then.is_complete();
    now.gaps.iter().min().filter(|_| is_worse).map(|gap| gap.message.clone())
}
