//! What the time of a training run went into: steps that it kept, start-up, steps that it had to repeat, and stalls.

use model::{Merge, Millis, Outcome, Pod, Span, Spans, Time, Track};

use crate::attempts;
use crate::counted::{LONGEST_START, counted, has_restarted};

const KEPT: usize = 0;
const START_UP: usize = 1;
const REPEATED: usize = 2;
const STALLED: usize = 3;
/// A trainer that reports the same step for this long is no longer between two reports.
const SURELY_HUNG: Millis = Millis(6 * Millis::HOUR.0);

/// How the time of one run was spent.
pub(crate) struct Goodput {
    /// Its share of each step, for each of [`crate::Unit::PARTS_OF_RUN`].
    pub shares: [Track; 4],
    pub interruptions: usize,
}

/// From this time on the run had only the steps up to this number.
type Rollback = (Time, f64);

impl Goodput {
    /// None if no pod of `run` reports steps, or if the run restarted and it does not show where it went on.
    pub fn of(run: &[&Pod]) -> Option<Self> {
        let attempts = attempts(run.to_vec(), |pod| pod);
        let (mut shares, mut later, mut interruptions) = (Vec::new(), Vec::new(), 0);
        let mut is_numbered = true;
        for (place, pods) in attempts.iter().enumerate().rev() {
            let reporters: Vec<&Pod> = pods.iter().copied().filter(|pod| !pod.app_metrics.steps.is_empty()).collect();
            let mut restarts = 0;
            for pod in &reporters {
                let own = rollbacks(pod);
                restarts = restarts.max(own.len()).max(pod.app_metrics.restarts.len());
                is_numbered &=
                    !pod.app_metrics.step_numbers.is_empty() || pod.app_metrics.steps.total(pod.bound) == 0.0;
                shares.push(shares_of(pod, &[&own[..], &later[..]].concat()));
            }
            let time: Spans = pods.iter().map(|pod| pod.bound).collect();
            let silent = (reporters.is_empty() && time.length() <= LONGEST_START).then_some(time);
            shares.extend(
                silent.map(|time| std::array::from_fn(|part| Track::over(&time, |_| f64::from(part == START_UP)))),
            );
            // What follows pods that succeeded is other work.
            let is_retry = place > 0 && attempts[place - 1].iter().any(|pod| pod.outcome != Outcome::Succeeded);
            interruptions += restarts + usize::from(is_retry);
            let first = |pod: &&Pod| pod.app_metrics.step_numbers.numbers(pod.bound).next();
            later.extend(reporters.iter().filter_map(first).map(|(span, number)| (span.start, number)));
            later.retain(|_| is_retry);
        }
        let is_hung = |pod: &Pod| {
            let numbers = pod.app_metrics.step_numbers.numbers(pod.bound).filter(|(_, number)| *number > 0.0);
            numbers.map(|(span, _)| span.length()).sum::<Millis>() >= SURELY_HUNG
        };
        let has_steps = run.iter().any(|pod| pod.app_metrics.steps.total(pod.bound) > 0.0 || is_hung(pod));
        let share = |part: usize| Track::merged(shares.iter().map(|of_pod: &[Track; 4]| &of_pod[part]), Merge::Mean);
        (has_steps && (is_numbered || interruptions == 0))
            .then(|| Self { shares: std::array::from_fn(share), interruptions })
    }
}

/// Each fall of a pod's step number. One to the very start, without a restart, begins another epoch or trial.
fn rollbacks(pod: &Pod) -> Vec<Rollback> {
    let numbers: Vec<(Span, f64)> = pod.app_metrics.step_numbers.numbers(pod.bound).collect();
    let in_one_step = pod.app_metrics.steps.peak(pod.bound).unwrap_or(0.0) * Millis::STEP.seconds();
    let rollback = |pair: &[(Span, f64)]| {
        let [(before, old), (after, new)] = *pair else { return None };
        // A restarted trainer may take long to load its checkpoint, and reports nothing meanwhile.
        let is_restart = has_restarted(pod, before.hull(after));
        (new < old && (is_restart || new > in_one_step)).then_some((after.start, new))
    };
    numbers.windows(2).filter_map(rollback).collect()
}

/// The parts of each time step of one pod that reports its steps.
fn shares_of(pod: &Pod, rollbacks: &[Rollback]) -> [Track; 4] {
    let (steps, time) = (&pod.app_metrics.steps, counted(pod, &pod.app_metrics.steps));
    let parts = time.iter().flat_map(Span::steps).map(|(_, span)| (span, steps.total(span) / span.length().seconds()));
    let parts: Vec<(Span, f64)> = parts.collect();
    let stretches: Vec<&[(Span, f64)]> = parts.chunk_by(|a, b| (a.1 > 0.0) == (b.1 > 0.0)).collect();
    let lengths = |has_steps: bool| {
        stretches.iter().filter(move |stretch| (stretch[0].1 > 0.0) == has_steps).map(|stretch| stretch.len() as f64)
    };
    // A trainer that reports only now and then works through its usual silence.
    let is_sparse = lengths(true).count() >= 3 && median(lengths(true)) <= 2.0;
    let longest_silence = if is_sparse { 2.0 * median(lengths(false)) } else { 0.0 };
    let usual_rate = median(parts.iter().map(|(_, rate)| *rate).filter(|rate| *rate > 0.0));

    let pause = |place: usize| {
        let stretch = stretches.get(place).filter(|stretch| stretch.len() as f64 > longest_silence)?;
        let span = stretch[0].0.hull(stretch[stretch.len() - 1].0);
        let is_start = (place == 0 && pod.created.is_some())
            || has_restarted(pod, span)
            || rollbacks
                .iter()
                .any(|(time, _)| span.widened(Millis::STEP).contains(*time) && pod.bound.contains(*time));
        Some(if is_start { START_UP } else { STALLED })
    };
    let undone = |span: Span, rate: f64| {
        let floor = rollbacks.iter().filter(|(time, _)| *time >= span.end).map(|(_, number)| *number).reduce(f64::min);
        let Some((floor, number)) = floor.zip(pod.app_metrics.step_numbers.peak(span)) else { return 0.0 };
        let rise = (rate * span.length().seconds()).max(f64::MIN_POSITIVE);
        ((number + rise - floor) / rise).clamp(0.0, 1.0)
    };
    let mut shares: Vec<[f64; 4]> = Vec::with_capacity(parts.len());
    for (place, stretch) in stretches.iter().enumerate() {
        for (index, (span, rate)) in stretch.iter().copied().enumerate() {
            // The step in which a pause begins or ends is part of it, as far as it falls short of the usual rate.
            let (idle, working) = match (rate > 0.0, index) {
                (false, _) => (pause(place), 0.0),
                (true, _) if is_sparse => (None, 1.0),
                (true, 0) if place == 0 => (pod.created.map(|_| START_UP), rate / usual_rate),
                (true, 0) => (pause(place - 1), rate / usual_rate),
                (true, _) if index + 1 == stretch.len() => (pause(place + 1), rate / usual_rate),
                (true, _) => (None, 1.0),
            };
            let (working, mut share) = (idle.map_or(1.0, |_| working.min(1.0)), [0.0; 4]);
            share[idle.unwrap_or(STALLED)] = 1.0 - working;
            share[REPEATED] = working * undone(span, rate);
            share[KEPT] = working - share[REPEATED];
            shares.push(share);
        }
    }
    std::array::from_fn(|part| {
        let mut values = shares.iter().map(|share| share[part]);
        Track::over(&time, |_| values.next().unwrap_or(0.0))
    })
}

/// The upper of two in the middle. Zero of none.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}
