//! Admits jobs as Kueue does, and places them as a scheduler that packs would.
//!
//! A job starts when its quota and its nodes both have room for all its pods. It is of one flavor.

mod nodes;
mod preemption;
mod quotas;
mod state;

use model::{GpuTime, Millis, Policy, Span, Time};

use self::state::State;

/// All that a replay starts from.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The time that is replayed.
    pub window: Span,
    /// The nodes.
    pub nodes: Vec<NodeSpec>,
    /// The queues.
    pub queues: Vec<QueueSpec>,
    /// Sets of classes of nodes, each with a flag for every class. Jobs and quotas name one by its place.
    pub class_sets: Vec<Vec<bool>>,
    /// The jobs. Of two that were submitted together, the first goes first.
    pub jobs: Vec<JobSpec>,
}

/// A node.
#[derive(Clone, Copy, Debug)]
pub struct NodeSpec {
    /// Its class.
    pub class: usize,
    /// Its GPUs.
    pub gpus: u32,
    /// When it joins.
    pub from: Time,
}

/// A queue.
#[derive(Clone, Debug, Default)]
pub struct QueueSpec {
    /// The queues with the same number lend to each other.
    pub cohort: Option<usize>,
    /// In the order in which they are tried. With none, only the nodes limit it.
    pub quotas: Vec<QuotaSpec>,
    /// How it admits and preempts.
    pub policy: Policy,
}

/// A queue's GPUs of one flavor.
#[derive(Clone, Debug, Default)]
pub struct QuotaSpec {
    /// The number of the flavor.
    pub flavor: usize,
    /// The set of its classes of nodes.
    pub classes: usize,
    /// Its own GPUs, from each moment on.
    pub nominal: Vec<(Time, u32)>,
    /// The most that it may borrow.
    pub borrowing_limit: Option<u32>,
    /// The most that it lends.
    pub lending_limit: Option<u32>,
}

/// A job.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobSpec {
    /// The place of its queue.
    pub queue: usize,
    /// When it was submitted.
    pub submitted: Time,
    /// How long it runs.
    pub length: Millis,
    /// Its pods.
    pub pods: u32,
    /// The GPUs of each.
    pub each: u32,
    /// The set of the classes of nodes that it runs on.
    pub classes: usize,
    /// Higher goes first.
    pub priority: i32,
    /// How often it saves its work. With none, a preemption loses all of it.
    pub checkpoint: Option<Millis>,
    /// Whether it ran as the window began, whatever its quota.
    pub was_running: bool,
}

/// What became of a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each time that it ran. All but the last were preempted.
    pub attempts: Vec<Attempt>,
    /// How long it waited until the window's end, after preemptions too.
    pub waited: Millis,
    /// The work that it had to do again.
    pub lost: GpuTime,
}

/// One run of a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// When. It may end after the window.
    pub span: Span,
    /// The place of the quota among its queue's.
    pub quota: Option<usize>,
    /// The node of each pod.
    pub nodes: Vec<usize>,
}

impl JobSpec {
    fn gpus(&self) -> i64 {
        i64::from(self.pods) * i64::from(self.each)
    }
}

enum Event {
    Node(usize),
    /// A queue, the place of one of its quotas, and its new size.
    Quota(usize, usize, u32),
    Running(usize),
    Submitted(usize),
}

impl Setup {
    /// What becomes of each job.
    pub fn replay(&self) -> Vec<Outcome> {
        let nodes = self.nodes.iter().enumerate().map(|(place, node)| (node.from, Event::Node(place)));
        let quotas = self.queues.iter().enumerate().flat_map(|(queue, spec)| {
            let of_quota = move |(place, quota): (usize, &QuotaSpec)| {
                quota.nominal.clone().into_iter().map(move |(from, gpus)| (from, Event::Quota(queue, place, gpus)))
            };
            spec.quotas.iter().enumerate().flat_map(of_quota)
        });
        let jobs = || self.jobs.iter().enumerate();
        let running =
            jobs().filter(|(_, job)| job.was_running).map(|(place, _)| (self.window.start, Event::Running(place)));
        let submitted =
            jobs().filter(|(_, job)| !job.was_running).map(|(place, job)| (job.submitted, Event::Submitted(place)));
        let mut events: Vec<_> = nodes.chain(quotas).chain(running).chain(submitted).collect();
        events.iter_mut().for_each(|(time, _)| *time = self.window.start.max(*time));
        events.sort_by_key(|(time, _)| *time);

        let (mut events, mut state) = (events.into_iter().peekable(), State::new(self));
        while let Some(now) = events
            .peek()
            .map(|(time, _)| *time)
            .into_iter()
            .chain(state.next_end())
            .min()
            .filter(|now| *now < self.window.end)
        {
            state.finish_until(now);
            while let Some((_, event)) = events.next_if(|(time, _)| *time == now) {
                match event {
                    Event::Node(node) => state.nodes.add(node),
                    Event::Quota(queue, place, gpus) => state.quotas.resize(queue, place, gpus),
                    Event::Running(job) => state.resume(job, now),
                    Event::Submitted(job) => state.enqueue(job, self.jobs[job].submitted),
                }
            }
            while state.admit_one(now) {}
        }
        state.into_outcomes()
    }
}
