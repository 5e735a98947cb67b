//! Which work each pod is credited with, and in which of its time that work could be counted.
//!
//! The ranks of a run, and the pods of a model that spans several, do their work together. It is shared among them by
//! what they hold, so a unit costs the same under any grouping.

use std::collections::BTreeSet;

use model::{GpuTime, History, Merge, Millis, Name, Outcome, Pod, Served, Span, Spans, Track};
use rayon::prelude::*;
use settings::Settings;

use crate::counted::counted;
use crate::goodput::Goodput;
use crate::{Unit, runs};

/// Bounds the meters that wait for their place.
const WORKLOADS_AT_ONCE: usize = 4096;

type Reader = fn(&Served) -> Track;
const SERVING: [(Unit, Reader); 9] = [
    (Unit::Request, |served| served.requests.clone()),
    (Unit::Token, |served| served.output_tokens.clone()),
    (Unit::InputToken, |served| served.input_tokens.clone()),
    (Unit::CachedToken, |served| served.cached_tokens.clone()),
    (Unit::InputTokenApart, |served| served.input_tokens.clone()),
    (Unit::OutputTokenApart, |served| served.output_tokens.clone()),
    (Unit::TimelyToken, timely_tokens),
    (Unit::TimedRequest, |served| served.timed.clone()),
    (Unit::LatencySecond, |served| served.latency.clone()),
];

#[derive(Default)]
pub(crate) struct Meter {
    /// Most of a million pods report nothing.
    reports: Option<Box<Reports>>,
    /// All that its run held, and whether the window cuts the run.
    run: Option<(GpuTime, bool)>,
}

#[derive(Default)]
struct Reports {
    model: Option<Name>,
    counters: Vec<WorkCounter>,
    /// What its whole run had of some units.
    of_run: Vec<(Unit, f64)>,
}

#[derive(Clone)]
struct WorkCounter {
    unit: Unit,
    rate: Track,
    counted: Spans,
    /// The GPUs of all the pods that share `rate`, if there are several.
    crew: Option<Track>,
    /// The share of each step's cost that the unit bears, if that is not all.
    cost_share: Option<Track>,
}

impl WorkCounter {
    fn of(unit: Unit, pod: &Pod, rate: Track) -> Self {
        Self { unit, counted: counted(pod, &rate), rate, crew: None, cost_share: None }
    }
}

/// A pod, and the number of its meter within its workload.
type Member<'a> = (&'a Pod, usize);

/// For each node, a meter for each of its pods.
pub(crate) fn meters(history: &History, settings: &Settings) -> Vec<Vec<Meter>> {
    let mut holders: Vec<(&Pod, usize, usize)> = Vec::new();
    for (place, node) in history.nodes.iter().enumerate() {
        for (index, pod) in node.pods.iter().enumerate().filter(|(_, pod)| !pod.holdings.is_empty()) {
            holders.push((pod, place, index));
        }
    }
    let cluster = |place: usize| &history.nodes[place].cluster.name;
    holders.par_sort_by_key(|(pod, place, _)| (&pod.workload, cluster(*place)));
    let workloads: Vec<_> =
        holders.chunk_by(|a, b| a.0.workload == b.0.workload && cluster(a.1) == cluster(b.1)).collect();
    let of_workload = |pods: &&[(&Pod, usize, usize)]| {
        let members: Vec<Member> = pods.iter().map(|(pod, ..)| *pod).zip(0..).collect();
        let mut meters: Vec<Meter> = members.iter().map(|_| Meter::default()).collect();
        meter_serving(&members, &mut meters);
        if members.iter().any(|(pod, _)| pod.is_training()) && !history.is_one_instant() {
            let window = history.window_of(&history.nodes[pods[0].1].cluster);
            runs(members, |(pod, _)| pod).iter().for_each(|run| meter_run(run, &mut meters, window, settings));
        }
        pods.iter().map(|(_, place, index)| (*place, *index)).zip(meters).collect::<Vec<_>>()
    };
    let mut all: Vec<Vec<Meter>> =
        history.nodes.iter().map(|node| node.pods.iter().map(|_| Meter::default()).collect()).collect();
    for some in workloads.chunks(WORKLOADS_AT_ONCE) {
        let placed: Vec<_> = some.par_iter().flat_map_iter(of_workload).collect();
        placed.into_iter().for_each(|((place, index), meter)| all[place][index] = meter);
    }
    all
}

impl Meter {
    pub fn without_work(&self) -> Self {
        let reports = self.model().map(|model| Reports { model: Some(model.clone()), ..Reports::default() }.into());
        Self { reports, run: None }
    }

    pub fn is_blank(&self) -> bool {
        self.counters().is_empty() && self.run.is_none()
    }

    /// What its workload serves.
    pub fn model(&self) -> Option<&Name> {
        self.reports.as_ref()?.model.as_ref()
    }

    fn counters(&self) -> &[WorkCounter] {
        self.reports.as_ref().map_or(&[], |reports| &reports.counters)
    }

    fn reports(&mut self) -> &mut Reports {
        self.reports.get_or_insert_default()
    }

    /// Tells `add` the work of `pod` in `span`, which lies within a step, and the part of `paid` that it stands for.
    pub fn read(&self, pod: &Pod, span: Span, paid: GpuTime, mut add: impl FnMut(Unit, f64, GpuTime)) {
        let held = held(pod, span);
        for WorkCounter { unit, rate, counted, crew, cost_share } in self.counters() {
            let step = span.start.step().span();
            let part = |crew: &Track| held.hours() * Millis::HOUR.seconds() / crew.total(step).max(f64::MIN_POSITIVE);
            let count = crew.as_ref().map_or_else(|| rate.total(span), |crew| rate.total(step) * part(crew));
            let share = cost_share.as_ref().map_or(1.0, |share| share.mean(span).unwrap_or(0.0));
            add(*unit, count, paid.scaled(share * counted.length_within(span).hours() / span.length().hours()));
        }
        if let Some((whole, is_cut)) = self.run {
            let share = held.over(whole).unwrap_or(0.0);
            add(Unit::Run, share, paid);
            add(Unit::PartialRun, if is_cut { share } else { 0.0 }, paid);
            self.reports
                .iter()
                .flat_map(|reports| &reports.of_run)
                .for_each(|(unit, all)| add(*unit, all * share, paid));
        }
    }
}

fn meter_serving(members: &[Member], meters: &mut [Meter]) {
    let Some(shared_name) = model_name(members.iter().map(|(pod, _)| *pod)) else { return };
    members.iter().for_each(|(pod, index)| {
        meters[*index].reports().model = model_name([*pod].into_iter()).or(Some(shared_name.clone()))
    });
    // A Deployment's replicas are alike, so one that is silent was not scraped. Elsewhere only a leader may report.
    let has_followers = !matches!(
        &*members[0].0.workload.kind,
        "Deployment" | "ReplicaSet" | "Rollout" | "InferenceService" | "DaemonSet"
    ) && members.iter().any(|(pod, _)| pod.app_metrics.served.is_empty());
    let usual_prompt_share = prompt_share(members.iter().map(|(pod, _)| *pod));
    for (unit, reader) in SERVING {
        let rate = |(pod, _): &Member| {
            // The decoding server counts the same requests. A prefill server only adds to their cost.
            let own_work = |served: &Served| match reader(served) {
                rate if served.is_prefill => Track::over(&rate.seen(), |_| 0.0),
                rate => rate,
            };
            Track::merged(&pod.app_metrics.served.iter().map(own_work).collect::<Vec<_>>(), Merge::Sum)
        };
        let rates: Vec<Track> = members.iter().map(rate).collect();
        if rates.iter().all(Track::is_empty) {
            continue;
        }
        let counters = members.iter().zip(rates).map(|((pod, _), rate)| WorkCounter::of(unit, pod, rate));
        let mut counters: Vec<WorkCounter> = counters.collect();
        if has_followers {
            counters = vec![pooled(unit, &counters, Merge::Sum, members); members.len()];
        }
        if matches!(unit, Unit::InputTokenApart | Unit::OutputTokenApart) {
            let Some(usual) = usual_prompt_share else { continue };
            for ((pod, _), counter) in members.iter().zip(&mut counters) {
                let prompts = prompt_share([*pod].into_iter()).filter(|_| !has_followers).unwrap_or(usual);
                let share = if unit == Unit::InputTokenApart { prompts } else { 1.0 - prompts };
                counter.cost_share = Some(Track::over(&pod.bound.into(), |_| share));
            }
        }
        members.iter().zip(counters).for_each(|((_, index), counter)| meters[*index].reports().counters.push(counter));
    }
}

fn meter_run(run: &[Member], meters: &mut [Meter], window: Span, settings: &Settings) {
    let whole = run.iter().map(|(pod, _)| held(pod, pod.bound)).sum();
    let is_cut = |(pod, _): &Member| {
        (pod.bound.start <= window.start && pod.created.is_none())
            || (pod.bound.end >= window.end && pod.outcome == Outcome::Unfinished)
    };
    let is_cut = run.iter().any(is_cut);
    run.iter().for_each(|(_, index)| meters[*index].run = Some((whole, is_cut)));
    let of_tokens = if settings.training.tokens_per_pod { Merge::Sum } else { Merge::Max };
    for (unit, merge) in [(Unit::Step, Merge::Max), (Unit::TrainingToken, of_tokens)] {
        let counter = |(pod, _): &Member| {
            let rate = if unit == Unit::Step { &pod.app_metrics.steps } else { &pod.app_metrics.training_tokens };
            (!rate.is_empty()).then(|| WorkCounter::of(unit, pod, rate.clone()))
        };
        let counters: Vec<WorkCounter> = run.iter().filter_map(counter).collect();
        if !counters.is_empty() {
            let counter = pooled(unit, &counters, merge, run);
            run.iter().for_each(|(_, index)| meters[*index].reports().counters.push(counter.clone()));
        }
    }
    meter_goodput(run, meters);
}

fn meter_goodput(run: &[Member], meters: &mut [Meter]) {
    if run.iter().all(|(pod, _)| pod.app_metrics.steps.is_empty()) {
        return;
    }
    let Some(goodput) = Goodput::of(&run.iter().map(|(pod, _)| *pod).collect::<Vec<_>>()) else { return };
    let counted = goodput.shares[0].seen();
    let of_run =
        vec![(Unit::Interruption, goodput.interruptions as f64), (Unit::RunSecond, counted.length().seconds())];
    let counter = |(unit, share): (Unit, &Track)| WorkCounter {
        unit,
        rate: Track::default(),
        counted: counted.clone(),
        crew: None,
        cost_share: Some(share.clone()),
    };
    for (_, index) in run {
        let reports = meters[*index].reports();
        reports.counters.extend(Unit::PARTS_OF_RUN.into_iter().zip(&goodput.shares).map(counter));
        reports.of_run.clone_from(&of_run);
    }
}

/// The share of their requests' time that these servers spent on prompts, if they show that and count both kinds of token.
fn prompt_share<'a>(pods: impl Iterator<Item = &'a Pod>) -> Option<f64> {
    let (mut prompts, mut generation) = (0.0, 0.0);
    for (pod, served) in pods.flat_map(|pod| pod.app_metrics.served.iter().map(move |served| (pod, served))) {
        let needed = [&served.input_tokens, &served.output_tokens, &served.prompt_seconds, &served.generation_seconds];
        if !needed.into_iter().any(Track::is_empty) {
            prompts += served.prompt_seconds.total(pod.bound);
            generation += served.generation_seconds.total(pod.bound).max(0.0);
        }
    }
    Some(prompts / (prompts + generation)).filter(|share| share.is_finite())
}

fn pooled(unit: Unit, counters: &[WorkCounter], merge: Merge, crew: &[Member]) -> WorkCounter {
    let holdings = crew.iter().flat_map(|(pod, _)| &pod.holdings);
    let gpus: Vec<Track> = holdings.map(|holding| Track::over(&holding.span.into(), |_| holding.share)).collect();
    WorkCounter {
        unit,
        rate: Track::merged(counters.iter().map(|counter| &counter.rate), merge),
        counted: counters.iter().flat_map(|counter| counter.counted.iter()).collect(),
        crew: Some(Track::merged(&gpus, Merge::Sum)),
        cost_share: None,
    }
}

/// The tokens of each step, times the share of its requests that met the target.
fn timely_tokens(served: &Served) -> Track {
    let (Some(punctuality), tokens) = (&served.punctuality, &served.output_tokens) else { return Track::default() };
    let share =
        |span| Some(punctuality.within.total(span) / punctuality.all.total(span)).filter(|share| share.is_finite());
    let known = tokens.seen().intersect(&punctuality.all.seen());
    // In a step in which no request ended, the tokens are of requests like the others.
    let usual = known.hull().and_then(share).unwrap_or(0.0);
    Track::over(&known, |part| tokens.mean(part).map_or(f64::NAN, |rate| rate * share(part).unwrap_or(usual).min(1.0)))
}

/// The cost of a server can't be told apart by model, so several have one name together.
fn model_name<'a>(pods: impl Iterator<Item = &'a Pod>) -> Option<Name> {
    let names: BTreeSet<Name> = pods.flat_map(|pod| &pod.app_metrics.served).map(Served::name).collect();
    (!names.is_empty()).then(|| names.into_iter().collect::<Vec<_>>().join("+").into())
}

fn held(pod: &Pod, span: Span) -> GpuTime {
    pod.holdings.iter().map(|holding| GpuTime::of(holding.share, holding.span.intersect(span).length())).sum()
}
