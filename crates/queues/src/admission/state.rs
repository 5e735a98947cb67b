//! The jobs that wait and run at one moment, and which is admitted next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::{GpuTime, Millis, Span, Time};

use super::nodes::Nodes;
use super::quotas::Quotas;
use super::{Attempt, JobSpec, Outcome, Setup};

/// Jobs with the same priority, pods, GPUs and nodes. If the oldest does not fit, none does.
type Shape = (i32, u32, u32, usize);
/// A job's place in its queue: by priority, then by age.
type Rank = (Reverse<i32>, Time, usize);

pub(super) struct State<'s> {
    pub setup: &'s Setup,
    pub nodes: Nodes<'s>,
    pub quotas: Quotas,
    /// By queue, for those in which any job waits.
    pending: BTreeMap<usize, BTreeMap<Shape, BTreeSet<Rank>>>,
    /// By queue.
    pub running: Vec<BTreeSet<usize>>,
    ends: BTreeSet<(Time, usize)>,
    pub outcomes: Vec<Outcome>,
    /// For each job: since when it waits, and the work that it has left.
    progress: Vec<(Option<Time>, Millis)>,
}

/// A way to admit a job. The least goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Admission {
    borrows: bool,
    rank: Rank,
    quota: Option<usize>,
    victims: Vec<usize>,
}

impl<'s> State<'s> {
    pub fn new(setup: &'s Setup) -> Self {
        Self {
            setup,
            nodes: Nodes::new(&setup.nodes),
            quotas: Quotas::new(&setup.queues),
            pending: BTreeMap::new(),
            running: vec![BTreeSet::new(); setup.queues.len()],
            ends: BTreeSet::new(),
            outcomes: vec![Outcome::default(); setup.jobs.len()],
            progress: setup.jobs.iter().map(|job| (None, job.length)).collect(),
        }
    }

    pub fn next_end(&self) -> Option<Time> {
        self.ends.first().map(|(time, _)| *time)
    }

    pub fn finish_until(&mut self, now: Time) {
        while let Some((_, job)) = self.ends.first().copied().filter(|(end, _)| *end <= now) {
            self.stop(job);
        }
    }

    pub fn enqueue(&mut self, job: usize, since: Time) {
        let spec = &self.setup.jobs[job];
        self.pending.entry(spec.queue).or_default().entry(shape(spec)).or_default().insert(rank(spec, job));
        self.progress[job].0 = Some(since);
    }

    /// Puts a job that runs already on nodes, under the first quota that has room for it, or else the first that suits.
    pub fn resume(&mut self, job: usize, now: Time) {
        let spec = &self.setup.jobs[job];
        let fitting = self.quotas_of(spec).filter(|quota| self.nodes.fit(spec, self.allows(spec, *quota)));
        match fitting
            .min_by_key(|quota| quota.is_some_and(|quota| self.quotas.available(spec.queue, quota) < spec.gpus()))
        {
            Some(quota) => self.start(job, quota, now),
            None => self.enqueue(job, now),
        }
    }

    /// Whether any job was admitted.
    pub fn admit_one(&mut self, now: Time) -> bool {
        let heads = |shapes: &BTreeMap<Shape, BTreeSet<Rank>>| {
            Vec::from_iter(shapes.values().filter_map(|jobs| jobs.first().copied()))
        };
        let queues: Vec<(usize, Vec<Rank>)> =
            self.pending.iter().map(|(queue, shapes)| (*queue, heads(shapes))).collect();
        let next_of = |(queue, mut heads): (usize, Vec<Rank>)| {
            heads.sort_unstable();
            heads.truncate(if self.setup.queues[queue].policy.is_strict { 1 } else { usize::MAX });
            heads.into_iter().find_map(|rank| self.admission(rank))
        };
        let Some(Admission { rank, quota, victims, .. }) = queues.into_iter().filter_map(next_of).min() else {
            return false;
        };
        victims.into_iter().for_each(|victim| self.preempt(victim, now));
        let (job, spec) = (rank.2, &self.setup.jobs[rank.2]);
        if let Some(shapes) = self.pending.get_mut(&spec.queue) {
            shapes.get_mut(&shape(spec)).map(|jobs| jobs.remove(&rank));
            shapes.retain(|_, jobs| !jobs.is_empty());
        }
        self.pending.retain(|_, shapes| !shapes.is_empty());
        self.start(job, quota, now);
        true
    }

    pub fn into_outcomes(mut self) -> Vec<Outcome> {
        for (outcome, (since, _)) in self.outcomes.iter_mut().zip(self.progress) {
            outcome.waited = outcome.waited + since.map_or(Millis::ZERO, |since| self.setup.window.end - since);
        }
        self.outcomes
    }

    /// The first flavor that has room, if only by borrowing, or else the first in which preemption makes room.
    fn admission(&mut self, rank: Rank) -> Option<Admission> {
        let spec = &self.setup.jobs[rank.2];
        if let Some(quota) = self.quotas_of(spec).find(|quota| self.has_room(spec, *quota)) {
            let borrows = quota
                .map(|quota| self.quotas.get(spec.queue, quota))
                .is_some_and(|own| own.used + spec.gpus() > own.nominal);
            return Some(Admission { borrows, rank, quota, victims: Vec::new() });
        }
        self.quotas_of(spec).flatten().find_map(|quota| {
            Some(Admission { borrows: false, rank, quota: Some(quota), victims: self.victims(spec, quota)? })
        })
    }

    fn quotas_of(&self, job: &JobSpec) -> impl Iterator<Item = Option<usize>> + use<> {
        let count = self.setup.queues[job.queue].quotas.len();
        (0..count).map(Some).chain((count == 0).then_some(None))
    }

    pub fn has_room(&self, job: &JobSpec, quota: Option<usize>) -> bool {
        quota.is_none_or(|quota| self.quotas.available(job.queue, quota) >= job.gpus())
            && self.nodes.fit(job, self.allows(job, quota))
    }

    fn allows(&self, job: &JobSpec, quota: Option<usize>) -> impl Fn(usize) -> bool + use<'s> {
        let sets = &self.setup.class_sets;
        let (of_job, of_flavor) =
            (&sets[job.classes], quota.map(|quota| &sets[self.setup.queues[job.queue].quotas[quota].classes]));
        move |class| of_job[class] && of_flavor.is_none_or(|classes| classes[class])
    }

    fn start(&mut self, job: usize, quota: Option<usize>, now: Time) {
        let (spec, (since, left)) = (&self.setup.jobs[job], self.progress[job]);
        let (nodes, outcome) = (self.nodes.place(spec, self.allows(spec, quota)), &mut self.outcomes[job]);
        outcome.waited = outcome.waited + since.map_or(Millis::ZERO, |since| now - since);
        outcome.attempts.push(Attempt { span: Span::starting(now, left), quota, nodes });
        quota.into_iter().for_each(|quota| self.quotas.book(spec.queue, quota, spec.gpus()));
        self.running[spec.queue].insert(job);
        self.ends.insert((now + left, job));
        self.progress[job].0 = None;
    }

    /// Takes what a running job holds, or with `sign` -1 gives it back.
    pub fn hold(&mut self, job: usize, sign: i8) {
        let (spec, Some(Attempt { quota, nodes, .. })) = (&self.setup.jobs[job], self.outcomes[job].attempts.last())
        else {
            return;
        };
        quota.iter().for_each(|quota| self.quotas.book(spec.queue, *quota, spec.gpus() * i64::from(sign)));
        nodes.iter().for_each(|node| self.nodes.change(*node, spec.each as isize * isize::from(-sign)));
    }

    fn stop(&mut self, job: usize) {
        self.hold(job, -1);
        self.running[self.setup.jobs[job].queue].remove(&job);
        self.outcomes[job].attempts.last().map(|attempt| self.ends.remove(&(attempt.span.end, job)));
    }

    fn preempt(&mut self, job: usize, now: Time) {
        self.stop(job);
        let (spec, outcome) = (&self.setup.jobs[job], &mut self.outcomes[job]);
        let Some(attempt) = outcome.attempts.last_mut() else { return };
        let done = now - attempt.span.start;
        let lost = spec.checkpoint.map_or(done, |every| Millis(done.0 % every.0.max(1)));
        self.progress[job].1 = attempt.span.end - now + lost;
        attempt.span.end = now;
        outcome.lost += GpuTime::of(spec.gpus() as f64, lost);
        self.enqueue(job, now);
    }
}

fn shape(job: &JobSpec) -> Shape {
    (job.priority, job.pods, job.each, job.classes)
}

fn rank(spec: &JobSpec, job: usize) -> Rank {
    (Reverse(spec.priority), spec.submitted, job)
}
