//! The record under other limits.

use std::collections::{BTreeMap, BTreeSet};

use model::{GpuTime, Millis, Money, Name, Preemption, QueueSystem, Quota, Span, Time, listed};

use crate::admission::{JobSpec, NodeSpec, QueueSpec, QuotaSpec, Setup};
use crate::job::{EDGE, Job};
use crate::nodes::NodeClass;
use crate::record::{QueueRecord, Record, has_flavor};
use crate::waits::Waits;

/// A replay whose mean wait is further than this from the record's is only an estimate.
const MOST_ERROR: f64 = 0.1;

/// What a replay changes. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// Queues, each with its GPUs.
    pub quotas: Vec<(String, u32)>,
    /// Pools, each with its nodes.
    pub nodes: Vec<(String, u32)>,
    /// Some queues that join the cohort of this name, lend and borrow without limit, and take back what they lend.
    pub shared: Option<(Name, BTreeSet<usize>)>,
}

/// What became of the recorded jobs in a replay.
pub struct Replayed {
    /// For each queue: the waits of its jobs, after preemptions too.
    pub waits: Vec<Option<Waits>>,
    /// For each queue: the work that its jobs did again after preemptions.
    pub lost: Vec<GpuTime>,
    /// The waiting of all jobs, each weighed by its GPUs.
    pub waiting: GpuTime,
    /// The mean wait until a job first starts: in the record, and in the replay.
    pub first_waits: Option<[Millis; 2]>,
    /// What the nodes of its limits add to the cost of the window. None if they have no price.
    pub cost_change: Option<Money>,
}

impl Replayed {
    /// Whether its waits are those of the record, as they should be with no limit changed.
    pub fn is_close(&self) -> bool {
        self.first_waits.is_none_or(|[recorded, replayed]| {
            (replayed.hours() - recorded.hours()).abs() <= (recorded.hours() * MOST_ERROR).max(EDGE.hours())
        })
    }

    /// The waits of all jobs together.
    pub fn total_wait(&self) -> Millis {
        self.waits.iter().flatten().map(|waits| waits.total).sum()
    }
}

impl Record<'_> {
    /// The same submissions and run times, admitted under `limits`.
    pub fn replay(&self, limits: &Limits) -> Replayed {
        // One that was withdrawn before it started has no run time, and took no GPU.
        let jobs: Vec<&Job> =
            self.jobs.iter().filter(|job| !job.never_fits && (job.ran.is_some() || job.goes_on)).collect();
        let (setup, cost_change) = self.setup(&jobs, limits);
        let outcomes = setup.replay();
        let (mut waits, mut lost) = (vec![Vec::new(); self.queues.len()], vec![GpuTime::ZERO; self.queues.len()]);
        let (mut waiting, mut first_waits) = (GpuTime::ZERO, Vec::new());
        for ((job, spec), outcome) in jobs.iter().zip(&setup.jobs).zip(&outcomes) {
            lost[spec.queue] += outcome.lost;
            waiting += GpuTime::of(job.size.gpus.into(), outcome.waited);
            if job.has_wait() {
                waits[spec.queue].push(outcome.waited);
                let start = outcome.attempts.first().map_or(self.window.end, |attempt| attempt.span.start);
                first_waits.push([job.waited.length(), start - job.waited.start]);
            }
        }
        for job in self.jobs.iter().filter(|job| job.has_wait() && job.ran.is_none() && !job.goes_on) {
            self.place_of(&job.queue).into_iter().for_each(|queue| waits[queue].push(job.waited.length()));
        }
        let mean = |side: usize| Waits::of(first_waits.iter().map(|both| both[side])).map(|waits| waits.mean);
        Replayed {
            waits: waits.into_iter().map(|waits| Waits::of(waits.into_iter())).collect(),
            lost,
            waiting,
            first_waits: mean(0).zip(mean(1)).map(Into::into),
            cost_change,
        }
    }

    /// Why any replay of it is only an estimate, beside how near it comes to the record.
    pub fn doubts(&self) -> Vec<String> {
        let named = |is_so: &dyn Fn(&QueueRecord) -> bool| {
            listed(self.queues.iter().filter(|queue| is_so(queue)).map(|queue| &queue.name))
        };
        let of_jobs = |is_so: fn(&Job) -> bool| listed(self.jobs.iter().filter(|job| is_so(job)).map(|job| &job.queue));
        let policies = self.queues.iter().filter_map(|queue| queue.declared?.policy.as_ref());
        let is_other = |queue: &QueueRecord| {
            queue.declared.is_some_and(|queue| !matches!(queue.system, QueueSystem::Kueue | QueueSystem::ResourceQuota))
        };
        let doubts = [
            ("The replay does not model", listed(policies.flat_map(|policy| &policy.unmodelled))),
            ("The replay admits as Kueue does, and another system runs", named(&is_other)),
            (
                "The replay keeps each job on the GPU model that it ran on, and splits a quota over the flavors of",
                named(&|queue| queue.declared.is_some_and(|queue| queue.quotas.len() > 1)),
            ),
            (
                "The replay does not know the quota of",
                named(&|queue| queue.quota.is_none() && &*queue.name != ledger::NONE),
            ),
            (
                "The replay lacks some waiting jobs of",
                named(&|queue| queue.unnamed.mean(self.window) > queue.waiting.mean(self.window) * MOST_ERROR),
            ),
            (
                "The replay guesses when some jobs were submitted to",
                of_jobs(|job| !job.is_timed && !job.was_running && &*job.queue != ledger::NONE),
            ),
            (
                "The replay guesses the run time of the jobs that still wait in",
                of_jobs(|job| job.ran.is_none() && job.goes_on && !job.never_fits),
            ),
        ];
        doubts
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(lead, names)| format!("{lead} {names}."))
            .collect()
    }

    fn setup(&self, jobs: &[&Job], limits: &Limits) -> (Setup, Option<Money>) {
        let mut class_sets = Vec::new();
        let (mut sets, mut flavors, mut cohorts) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut set_of = |classes: Vec<bool>| {
            *sets.entry(classes.clone()).or_insert_with(|| {
                class_sets.push(classes);
                class_sets.len() - 1
            })
        };
        let mut queues = Vec::new();
        for (place, queue) in self.queues.iter().enumerate() {
            let shared =
                limits.shared.as_ref().filter(|(_, members)| members.contains(&place)).map(|(cohort, _)| cohort);
            let quotas = queue.declared.map_or(&[][..], |queue| &queue.quotas);
            let mut spec = |quota: &Quota| {
                let classes = self
                    .classes
                    .iter()
                    .map(|class| has_flavor(class, quota, self.cluster, &self.classes).unwrap_or(true));
                let limit = |gpus: Option<f64>| gpus.filter(|_| shared.is_none()).map(|gpus| gpus as u32);
                QuotaSpec {
                    flavor: number(&mut flavors, quota.flavor.clone()),
                    classes: set_of(classes.collect()),
                    nominal: quota.nominal.levels(self.window).map(|(span, gpus)| (span.start, gpus as u32)).collect(),
                    borrowing_limit: limit(quota.borrowing_limit),
                    lending_limit: limit(quota.lending_limit),
                }
            };
            let mut quotas: Vec<QuotaSpec> = quotas.iter().map(&mut spec).collect();
            let asked = limits.quotas.iter().rfind(|(name, _)| **name == *queue.name).map(|(_, gpus)| *gpus);
            if let Some(gpus) = asked.or_else(|| presumed_quota(queue)) {
                if quotas.is_empty() {
                    let classes = set_of(vec![true; self.classes.len()]);
                    quotas.push(QuotaSpec {
                        flavor: number(&mut flavors, Name::default()),
                        classes,
                        ..QuotaSpec::default()
                    });
                }
                let sizes = divided(gpus, quotas.iter().map(|quota| quota.nominal.last().map_or(0, |(_, gpus)| *gpus)));
                quotas.iter_mut().zip(sizes).for_each(|(quota, gpus)| quota.nominal = vec![(self.window.start, gpus)]);
            }
            let mut policy = queue.declared.and_then(|queue| queue.policy.clone()).unwrap_or_default();
            if shared.is_some() {
                policy.reclaims = Preemption::Any;
            }
            let cohort = shared.or(queue.declared.and_then(|queue| queue.cohort.as_ref()));
            queues.push(QueueSpec { cohort: cohort.map(|name| number(&mut cohorts, name.clone())), quotas, policy });
        }
        let mut lengths: BTreeMap<&Name, Vec<Millis>> = BTreeMap::new();
        jobs.iter().for_each(|job| lengths.entry(&job.queue).or_default().extend(job.ran));
        let usual: BTreeMap<_, _> =
            lengths.into_iter().map(|(queue, all)| (queue, Waits::of(all.into_iter()))).collect();
        let mut by_model = BTreeMap::new();
        let spec = |job: &&Job| {
            let queue = self.place_of(&job.queue).unwrap_or_default();
            let classes = *by_model.entry((job.model.clone(), queue)).or_insert_with(|| match &job.model {
                Some(model) => set_of(self.classes.iter().map(|class| class.machine.gpu.name == *model).collect()),
                None => set_of(self.queues[queue].classes.clone()),
            });
            // One that still ran would not have ended by itself, had it started earlier.
            let length = job
                .ran
                .or(usual[&job.queue].map(|lengths| lengths.median))
                .filter(|_| job.ran.is_none() || !job.goes_on);
            let Job { waited: Span { start: submitted, .. }, size, priority, checkpoint, was_running, .. } = **job;
            JobSpec {
                queue,
                submitted,
                length: length.unwrap_or(self.window.length()),
                pods: size.pods(),
                each: size.each,
                classes,
                priority,
                checkpoint,
                was_running,
            }
        };
        let jobs = jobs.iter().map(spec).collect();
        let (nodes, cost_change) = self.nodes(limits);
        (Setup { window: self.window, nodes, queues, class_sets, jobs }, cost_change)
    }

    /// A class that shrank is taken to autoscale, and has its most nodes throughout. Any other grows as it did.
    fn nodes(&self, limits: &Limits) -> (Vec<NodeSpec>, Option<Money>) {
        let (mut nodes, mut cost_change) = (Vec::new(), Some(Money::ZERO));
        let most = |class: &NodeClass| class.count.values().copied().fold(0.0, f64::max) as u32;
        for (class, NodeClass { pool, machine, node_hour, count, .. }) in self.classes.iter().enumerate() {
            let of_pool = || self.classes.iter().filter(|other| other.pool == *pool);
            let before = self.classes[..class].iter().filter(|other| other.pool == *pool).count();
            let limit = limits
                .nodes
                .iter()
                .rfind(|(name, _)| **name == **pool)
                .map(|(_, nodes)| divided(*nodes, of_pool().map(most))[before]);
            let levels: Vec<_> = count.levels(self.window.widened(EDGE * -1)).collect();
            let shrank = levels.windows(2).any(|pair| pair[1].1 < pair[0].1 && pair[1].0.length() > Millis::HOUR);
            let joins = |node: u32| -> Time {
                let grown = levels.iter().find(|(_, count)| *count > f64::from(node)).map(|(span, _)| span.start);
                grown
                    .filter(|time| limit.is_none() && !shrank && *time > self.window.start + EDGE)
                    .unwrap_or(self.window.start)
            };
            let total = limit.unwrap_or(most(&self.classes[class]));
            nodes.extend((0..total).map(|node| NodeSpec { class, gpus: machine.gpu_count, from: joins(node) }));
            if let Some(more) =
                limit.map(|limit| f64::from(limit) - count.mean(self.window)).filter(|more| more.abs() > 1e-9)
            {
                cost_change = cost_change
                    .zip(*node_hour)
                    .map(|(sum, rate)| sum + rate.for_length(self.window.length()).scaled(more));
            }
        }
        (nodes, cost_change)
    }
}

/// A queue of Kueue's has a quota. Where that is not known, the most that it held stands for it if any job waited.
fn presumed_quota(queue: &QueueRecord) -> Option<u32> {
    let is_unknown = queue.quota.is_none() && queue.declared.is_some_and(|queue| queue.system == QueueSystem::Kueue);
    let most = queue.used.values().copied().fold(0.0, f64::max).ceil() as u32;
    (is_unknown && most > 0 && queue.waiting.values().any(|gpus| *gpus > 0.0)).then_some(most)
}

fn number(known: &mut BTreeMap<Name, usize>, name: Name) -> usize {
    let next = known.len();
    *known.entry(name).or_insert(next)
}

/// `whole` in parts that are in the proportion of `weights`. The first has what is left over.
fn divided(whole: u32, weights: impl Iterator<Item = u32>) -> Vec<u32> {
    let weights: Vec<u64> = weights.map(u64::from).collect();
    let mut parts: Vec<u32> =
        weights.iter().map(|weight| (u64::from(whole) * weight / weights.iter().sum::<u64>().max(1)) as u32).collect();
    let rest = whole - parts.iter().sum::<u32>();
    parts.iter_mut().take(1).for_each(|first| *first += rest);
    parts
}
