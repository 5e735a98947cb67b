//! The replicas that an autoscaler on GPU load, or on a model server's requests, would have run.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use model::{Gpu, Millis, Name, Reading, Span, Spans, Step};
use rules::fit::{projected_load, step_loads};
use rules::serving::{capacity, requests};

use crate::candidate::MARGIN;
use crate::pool_group::PoolGroup;
use crate::workload::{Run, Workload};

/// How long an autoscaler waits before it removes a replica.
pub const STABILIZATION: Millis = Millis(30 * Millis::MINUTE.0);

pub(crate) struct Schedule {
    /// When the first replica runs, the second, and so on.
    pub levels: Vec<Spans>,
    /// The fewest replicas that it may have.
    pub fewest: u32,
    /// The replicas that it ran last, or more if the schedule needs more.
    pub today: u32,
    /// How long the replicas that are ready can't carry the load, in an average day.
    pub overload_a_day: Millis,
}

/// The schedules of one workload, by the model of GPU that it runs on.
pub(crate) struct Schedules {
    /// The requests at which a replica is full, if it is a model server that shows them.
    pub capacity: Option<f64>,
    known: Mutex<BTreeMap<Name, Arc<Schedule>>>,
}

impl Schedules {
    pub fn of(workload: &Workload) -> Self {
        let names_pods = |run: &Run| run.holder.node_ledger.node.cluster.provenance.server_labels.is_some();
        let capacity = capacity(&workload.holders()).filter(|_| workload.latest().is_some_and(names_pods));
        Self { capacity, known: Mutex::default() }
    }

    pub fn on(&self, pool_group: &PoolGroup, workload: &Workload, gpu: &Gpu) -> Arc<Schedule> {
        let recorded_gpu = workload
            .latest()
            .map(|run| &pool_group.candidates[run.home].kind.machine.gpu)
            .filter(|other| other.name != gpu.name);
        let speeds = recorded_gpu.and_then(|other| other.spec?.performance.zip(gpu.spec?.performance));
        let load =
            |reading: Reading| speeds.map_or(reading.utilization(), |(from, to)| projected_load(reading, from, to));
        let loads = |run: &Run| match self.capacity {
            Some(full) => {
                let requests = requests(run.holder.pod);
                run.span.steps().map(|(_, part)| Some(requests.mean(part)? / full)).collect()
            }
            None => step_loads(&run.holder, load),
        };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(gpu.name.clone())
            .or_insert_with(|| schedule(pool_group, workload, loads, self.capacity.is_none()))
            .clone()
    }
}

/// `is_capped` says that the autoscaler sees no more load than its ready replicas carry, as with a GPU's.
pub(crate) fn schedule(
    pool_group: &PoolGroup,
    workload: &Workload,
    loads_of: impl Fn(&Run) -> Vec<Option<f64>>,
    is_capped: bool,
) -> Arc<Schedule> {
    let fewest = workload.fewest_replicas();
    let (window, target) = (pool_group.window, pool_group.settings.plan.target_load.0);
    let (first, steps) = (window.start.step(), window.step_count());
    let span_of = |index: usize| Step(first.0 + index as i64).span().intersect(window);
    // The replicas and their summed load. One that was not measured is taken to be needed.
    let mut recorded = vec![(0.0, 0.0); steps];
    for run in workload.gpu_runs() {
        for (index, load) in
            ((run.span.start.step().0 - first.0) as usize..).zip(loads_of(run)).filter(|(index, _)| *index < steps)
        {
            let part = span_of(index).intersect(run.span).length().hours() / span_of(index).length().hours();
            recorded[index] = (recorded[index].0 + part, recorded[index].1 + part * load.unwrap_or(target));
        }
    }
    let most: Vec<usize> = recorded.iter().map(|(replicas, _)| (replicas - 0.01_f64).ceil() as usize).collect();
    let needed: Vec<usize> =
        recorded.iter().map(|(_, load)| ((load / target - 1e-6).ceil() as usize).max(fewest as usize)).collect();
    let (held_for, starts_in) = ((STABILIZATION.0 / Millis::STEP.0) as usize, (MARGIN.0 / Millis::STEP.0) as usize);
    let wanted = |index: usize| {
        needed[index.saturating_sub(held_for)..=index].iter().max().map_or(0, |held| most[index].min(*held))
    };

    let (mut starts, mut levels, mut overload) = (Vec::new(), Vec::<Spans>::new(), Millis::ZERO);
    // The replicas are paid for as soon as the load calls for them. Under a cap they come in rounds, and so later.
    let mut asked_for: Vec<usize> = Vec::new();
    let moments =
        recorded.iter().enumerate().map(|(index, (_, load))| (index, wanted(index), span_of(index).start, *load));
    for (index, replicas, now, load) in moments.chain([(steps, 0, window.end, 0.0)]) {
        levels.resize(levels.len().max(replicas), Spans::default());
        for (level, start) in (replicas..).zip(starts.drain(replicas.min(starts.len())..)) {
            levels[level].push(Span::new(start, now));
        }
        starts.resize(replicas, now);
        let ready = asked_for.get(index.saturating_sub(starts_in)).copied().unwrap_or(replicas);
        let visible = if is_capped && ready > 0 { (ready as f64 / target).ceil() as usize } else { usize::MAX };
        asked_for.push(replicas.min(visible.max(fewest as usize)));
        if ready < replicas && load > ready as f64 {
            overload = overload + Millis::STEP;
        }
    }
    let today =
        most.iter().rev().find(|replicas| **replicas > 0).map_or(1, |replicas| levels.len().max(*replicas)) as u32;
    Arc::new(Schedule {
        levels,
        fewest: fewest.min(today),
        today,
        overload_a_day: Millis::from_hours(overload.hours() * 24.0 / window.length().hours()),
    })
}
