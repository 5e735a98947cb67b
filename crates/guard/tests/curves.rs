//! Seeded loss curves through the guard's own verdicts, at its default settings and pace. The clock is simulated.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

use std::rc::Rc;

use gpuspend_guard::{Objects, Step, judge, suspects};
use ingest::{RecordSet, SeriesNames, SeriesParser, Source};
use ledger::Ledger;
use model::{History, Millis, Span, Spans, Track, fingerprint};
use objects::ApiKind;
use rayon::prelude::*;
use serde_json::Value;
use settings::Settings;

const FLEET: &str = r#"
    node = [{}]
    pod = [{ name = "lab/train", kind = "Job" }]
    object = [{ kind = "Namespace", metadata = { name = "lab", annotations = { "gpuspend.io/guard" = "true" } } }]"#;
const MINUTES: usize = 16 * 60;
const PACE: usize = 2;
const GRACE: usize = 30;

struct Dice(u64);

impl Dice {
    fn within(&mut self, from: f64, to: f64) -> f64 {
        self.0 = fingerprint(&fingerprint(&self.0.to_le_bytes()).to_be_bytes()).rotate_left(29);
        from + (to - from) * (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn count(&mut self, from: usize, to: usize) -> usize {
        self.within(from as f64, to as f64 + 1.0) as usize
    }

    fn scale(&mut self, from: f64, to: f64) -> f64 {
        self.within(from.ln(), to.ln()).exp()
    }

    /// A factor around one.
    fn noise(&mut self, deviation: f64) -> f64 {
        ((0..3).map(|_| self.within(-1.0, 1.0)).sum::<f64>() * deviation).exp()
    }

    fn stretch(&mut self, shortest: usize, longest: usize) -> std::ops::Range<usize> {
        let start = self.count(20, MINUTES - 20);
        start..MINUTES.min(start + self.count(shortest, longest))
    }
}

/// A sample a minute.
struct Curve {
    loss: Vec<Option<f64>>,
    /// Whether it made steps in each, if it reports them.
    steps: Option<Vec<bool>>,
}

fn healthy(dice: &mut Dice) -> Curve {
    let (floor, height, pace, deviation) =
        (dice.scale(0.01, 3.0), dice.scale(1.0, 10.0), dice.scale(10.0, 300.0), dice.scale(0.005, 0.2));
    let (warm_up, plateaus) = (dice.count(0, 60), [(); 2].map(|()| dice.stretch(0, 180)));
    let (longest, mut age) = (dice.stretch(60, 360), 0.0);
    let mut loss: Vec<f64> = (0..MINUTES)
        .map(|minute| {
            age += f64::from(
                minute >= warm_up && !plateaus.iter().chain([&longest]).any(|plateau| plateau.contains(&minute)),
            );
            let rising = if minute < warm_up { 0.7 + 0.3 * minute as f64 / warm_up as f64 } else { 1.0 };
            (floor + height / (1.0 + age / pace)) * rising * dice.noise(deviation)
        })
        .collect();
    for _ in 0..dice.count(1, 4) {
        let (top, times, fading) = (dice.stretch(1, 10), dice.scale(1.5, 50.0), dice.scale(2.0, 30.0));
        for (minute, value) in loss.iter_mut().enumerate().skip(top.start) {
            *value *= 1.0 + (times - 1.0) * (-(minute.saturating_sub(top.end) as f64) / fading).exp();
        }
    }
    let (mut reported, mut steps): (Vec<_>, _) = (loss.iter().copied().map(Some).collect(), vec![true; MINUTES]);
    // An overflow, which is never the last word before an evaluation.
    reported[dice.stretch(1, 8)].fill(Some(f64::NAN));
    for _ in 0..dice.count(0, 4) {
        let (pause, is_kept) = (dice.stretch(5, 60), dice.count(0, 1) == 0);
        reported[pause.clone()].fill(is_kept.then_some(loss[pause.start]));
        steps[pause].fill(false);
    }
    Curve { loss: reported, steps: (dice.count(0, 1) == 0).then_some(steps) }
}

/// A curve that is healthy until some minute, and then is as `after` makes it of its level and the minutes since.
fn failing(dice: &mut Dice, mut after: impl FnMut(&mut Dice, f64, f64) -> f64) -> (Curve, usize) {
    let (mut curve, onset) = (healthy(dice), dice.count(30, MINUTES - 90));
    let mut before: Vec<f64> = curve.loss[onset.saturating_sub(60)..onset]
        .iter()
        .flatten()
        .copied()
        .filter(|value| value.is_finite())
        .collect();
    before.sort_by(f64::total_cmp);
    let level = before.get(before.len() / 2).copied().unwrap_or(10.0);
    (onset..MINUTES).for_each(|minute| curve.loss[minute] = Some(after(dice, level, (minute - onset) as f64)));
    curve.steps.iter_mut().for_each(|flags| flags[onset..].fill(true));
    (curve, onset)
}

struct Cluster(Vec<Value>);

impl Objects for Cluster {
    fn list(&self, _: &str, kind: &ApiKind, _: &str) -> Result<Rc<[Value]>, String> {
        Ok(self.0.iter().filter(|object| object["kind"] == *kind.kind).cloned().collect())
    }
}

struct Trial {
    history: History,
    objects: Vec<Value>,
}

impl Trial {
    fn new() -> Self {
        let (fleet, mut record_set): (synth::Fleet, _) = (toml::from_str(FLEET).unwrap(), RecordSet::default());
        let unused = SeriesNames {
            loss: "a".to_owned(),
            step: "b".to_owned(),
            tokens: "c".to_owned(),
            latency: None,
            resources: Vec::new(),
        };
        let series_parser = SeriesParser::new(&unused, None);
        record_set
            .extend(fleet.drafts().iter().filter_map(|draft| series_parser.fold(&draft.sampled(), fleet.window())));
        let history = ingest::combine(vec![Source::of(record_set, None)], &unused, fleet.window(), Vec::new()).history;
        Self { history, objects: fleet.objects("") }
    }

    /// The minute at which `curve` is paused.
    fn stop(&self, curve: &Curve, looks_always: bool) -> Option<usize> {
        let (mut history, mut cluster, settings) =
            (self.history.clone(), Cluster(self.objects.clone()), Settings::default());
        let (start, mut lowest) = (history.window.start, f64::INFINITY);
        let time = |minute: usize| start + Millis::MINUTE * minute as i64;
        let minutes = |part: Span| ((part.start - start).0 / 60_000) as usize..((part.end - start).0 / 60_000) as usize;
        (10..MINUTES).step_by(PACE).find(|minute| {
            // There are half a million rounds, so most are left out where the loss is near its lowest.
            let lately = || curve.loss[minute - 10..*minute].iter().flatten().copied();
            lowest = lately().fold(lowest, f64::min);
            let is_up = || {
                let mut for_hours = curve.loss[minute.saturating_sub(100)..*minute].iter().flatten();
                for_hours.all(|value| value.is_nan() || *value > lowest * 1.3)
            };
            if !looks_always && lately().all(|value| value < lowest * 2.9) && !is_up() {
                return false;
            }
            let seen: Spans = (0..*minute)
                .filter(|minute| curve.loss[*minute].is_some())
                .map(|minute| Span::new(time(minute), time(minute + 1)))
                .collect();
            let pod = history.nodes[0].pods.iter_mut().find(|pod| !pod.holdings.is_empty()).unwrap();
            let app_metrics = std::sync::Arc::make_mut(&mut pod.app_metrics);
            app_metrics.loss = Track::over(&seen, |part| {
                let numbers = || curve.loss[minutes(part)].iter().flatten().filter(|value| value.is_finite());
                numbers().sum::<f64>() / numbers().count() as f64
            });
            app_metrics.lowest_loss = app_metrics.loss.clone();
            let so_far = Span::new(start, time(*minute)).into();
            curve.steps.iter().for_each(|flags| {
                app_metrics.steps = Track::over(&so_far, |part| f64::from(flags[minutes(part)].contains(&true)))
            });
            let ledger = Ledger::with_bill(&history, &settings, None, &[]);
            let Some(suspect) = suspects(&ledger, time(*minute), jiff::civil::date(2026, 11, 2)).pop() else {
                return false;
            };
            let verdict = judge(suspect, &cluster, &settings, time(*minute));
            if let Some(mut patch) = verdict.patch(&settings, time(*minute)) {
                cluster.0.iter_mut().find(|object| object["kind"] == "Job").unwrap()["metadata"]["annotations"] =
                    patch["metadata"]["annotations"].take();
            }
            verdict.step == Step::Pause
        })
    }

    /// The seeds whose curve is not stopped in time.
    fn missed(&self, count: u64, curve: impl Fn(&mut Dice) -> (Curve, usize) + Sync) -> Vec<u64> {
        let is_missed = |seed: &u64| {
            let (curve, onset) = curve(&mut Dice(*seed));
            self.stop(&curve, false).is_none_or(|minute| !(onset..=onset + GRACE + 15).contains(&minute))
        };
        (0..count).into_par_iter().filter(is_missed).collect()
    }
}

#[test]
fn no_healthy_curve_is_stopped() {
    let trial = Trial::new();
    let stopped: Vec<_> = (0..std::env::var("CURVES").map_or(1000, |text| text.parse().unwrap()))
        .into_par_iter()
        .filter_map(|seed| Some((seed, trial.stop(&healthy(&mut Dice(seed)), seed % 50 == 0)?)))
        .collect();
    assert_eq!(stopped, []);
}

#[test]
fn every_curve_that_stays_no_number_is_stopped_in_time() {
    let missed = Trial::new().missed(200, |dice| {
        let value = [f64::NAN, f64::INFINITY][dice.count(0, 1)];
        failing(dice, |_, _, _| value)
    });
    assert_eq!(missed, [0; 0]);
}

#[test]
fn nearly_every_explosion_is_stopped_in_time() {
    let missed = Trial::new().missed(400, |dice| {
        let (shape, times, doubling) = (dice.count(0, 3), dice.scale(4.0, 1000.0), dice.within(1.0, 3.0));
        failing(dice, |dice, level, since| match shape {
            0 => level * times * dice.noise(0.05),
            1 => (level * (since / doubling).exp2() * dice.noise(0.1)).min(f64::from(f32::MAX) / 10.0),
            2 => level * times * 20.0 * dice.noise(1.5),
            _ => level * times * (1.0 + 10.0 * (-since / doubling).exp()) * dice.noise(0.05),
        })
    });
    println!("{} of 400 are missed", missed.len());
    assert!(missed.len() <= 20, "{missed:?}");
}
