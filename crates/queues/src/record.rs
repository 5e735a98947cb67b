//! What the queues of one cluster held, and what waited in them.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Ledger, NodeLedger};
use model::{Cluster, Name, Queue, QueueSystem, Quota, Span, Timeline};

use crate::job::Job;
use crate::jobs::{Jobs, jobs};
use crate::nodes::{NodeClass, classes, is_divided};
use crate::unnamed::unnamed;

/// The queues of one cluster in the window.
pub struct Record<'a> {
    /// The cluster.
    pub cluster: &'a Cluster,
    /// The time for which it has data.
    pub window: Span,
    /// By name. The pods that are in no queue have one too.
    pub queues: Vec<QueueRecord<'a>>,
    /// In the order of their submission.
    pub jobs: Vec<Job>,
    /// Its nodes.
    pub classes: Vec<NodeClass<'a>>,
    /// Whether some were left out, since their GPUs are shared or partitioned.
    pub has_divided_nodes: bool,
}

/// One queue in the window.
pub struct QueueRecord<'a> {
    /// Its name.
    pub name: Name,
    /// What its system says of it.
    pub declared: Option<&'a Queue>,
    /// Its own GPUs, of all flavors.
    pub quota: Option<Timeline<f64>>,
    /// The GPUs that it held.
    pub used: Timeline<f64>,
    /// The GPUs that waited in it.
    pub waiting: Timeline<f64>,
    /// The part of those that only its metrics show, and no job.
    pub unnamed: Timeline<f64>,
    /// Whether that part is worked out from a count of jobs.
    pub is_unnamed_guessed: bool,
    /// For each class of nodes: whether its jobs can run there.
    pub classes: Vec<bool>,
}

impl<'a> Record<'a> {
    /// One for each cluster that was read whole, and that `is_wanted`.
    pub fn all(ledger: &'a Ledger<'a>, is_wanted: impl Fn(&Cluster) -> bool) -> Vec<Self> {
        let clusters = ledger.node_ledgers.chunk_by(|a, b| a.node.cluster.name == b.node.cluster.name);
        let whole = clusters.filter(|nodes| !nodes[0].node.cluster.is_partial && is_wanted(&nodes[0].node.cluster));
        whole.map(|nodes| Self::of(&Vec::from_iter(nodes), ledger.history.window_of(&nodes[0].node.cluster))).collect()
    }

    fn of(node_ledgers: &[&'a NodeLedger<'a>], window: Span) -> Self {
        let (cluster, classes) = (&*node_ledgers[0].node.cluster, classes(node_ledgers));
        let (mut jobs, declared) = (jobs(cluster, &classes, window), &cluster.queueing.queues);
        let mut unnamed = unnamed(declared, &mut jobs, window);
        let Jobs { all: mut jobs, mut held, .. } = jobs;
        for job in jobs.iter_mut().filter(|job| job.ran.is_none() && !job.is_size_guessed) {
            let largest = classes.iter().map(|class| class.machine.gpu_count).max().unwrap_or(0);
            job.never_fits = job.size.each > largest
                || reach(&job.queue, declared).is_some_and(|most| f64::from(job.size.gpus) > most);
        }
        let mut by_queue: BTreeMap<&Name, Vec<&Job>> = BTreeMap::new();
        jobs.iter().for_each(|job| by_queue.entry(&job.queue).or_default().push(job));
        let has_labels =
            |system| declared.iter().any(|(name, queue)| queue.system == system && held.contains_key(name));
        let are_labelled = [QueueSystem::Volcano, QueueSystem::Kai].map(|system| (system, has_labels(system)));
        for (name, queue) in declared {
            // A parent counts the GPUs of the queues below it, and has no pods of its own.
            let is_busy = |gpus: &Option<Timeline<f64>>| gpus.iter().flat_map(Timeline::values).any(|gpus| *gpus > 0.0);
            let is_parent =
                are_labelled.contains(&(queue.system, true)) && is_busy(&queue.used_gpus) && !held.contains_key(name);
            let may_have_gpus = !queue.quotas.is_empty()
                || is_busy(&queue.pending_gpus)
                || (queue.policy.is_none() && is_busy(&queue.pending_jobs));
            if may_have_gpus && !is_parent {
                by_queue.entry(name).or_default();
            }
        }
        let queue = |(name, its_jobs): (&Name, Vec<&Job>)| {
            let (declared, held) = (declared.get(name), held.remove(name));
            let quotas = declared.map_or(&[][..], |queue| &queue.quotas);
            let waits = its_jobs.iter().filter(|job| job.adds_waiting()).map(|job| (job.waited, job.size.gpus.into()));
            let (unnamed, is_unnamed_guessed) = unnamed.remove(name).unwrap_or_else(|| (Timeline::summed([]), false));
            let models: BTreeSet<&Name> = its_jobs.iter().filter_map(|job| job.model.as_ref()).collect();
            let suits = |class: &NodeClass| match quotas
                .iter()
                .map(|quota| has_flavor(class, quota, cluster, &classes))
                .collect::<Option<Vec<_>>>()
            {
                Some(flavors) if !flavors.is_empty() => flavors.contains(&true),
                _ => models.is_empty() || models.contains(&class.machine.gpu.name),
            };
            QueueRecord {
                name: name.clone(),
                quota: (!quotas.is_empty())
                    .then(|| Timeline::summed(quotas.iter().flat_map(|quota| quota.nominal.levels(window)))),
                used: held
                    .map(Timeline::summed)
                    .or_else(|| declared?.used_gpus.clone())
                    .unwrap_or_else(|| Timeline::summed([])),
                waiting: Timeline::summed(waits.chain(unnamed.levels(window))),
                unnamed,
                is_unnamed_guessed,
                classes: classes.iter().map(suits).collect(),
                declared,
            }
        };
        let queues = by_queue.into_iter().map(queue).collect();
        let has_divided_nodes = node_ledgers.iter().any(|node_ledger| is_divided(node_ledger.node));
        Self { cluster, window, queues, jobs, classes, has_divided_nodes }
    }

    /// The place of the queue with this name.
    pub fn place_of(&self, queue: &str) -> Option<usize> {
        self.queues.binary_search_by(|known| (*known.name).cmp(queue)).ok()
    }
}

/// Whether the nodes of `class` are of a quota's flavor: by its labels, or else by a name that is a GPU model's. None if
/// neither tells.
pub(crate) fn has_flavor(class: &NodeClass, quota: &Quota, cluster: &Cluster, all: &[NodeClass]) -> Option<bool> {
    let labels = cluster.queueing.flavors.get(&quota.flavor).filter(|labels| !labels.is_empty());
    let is_of_it = |NodeClass { machine, .. }: &NodeClass| match labels {
        Some(labels) => labels.iter().all(|(key, value)| machine.labels.get(key) == Some(value)),
        None => !quota.flavor.is_empty() && machine.gpu.is_named(&quota.flavor),
    };
    all.iter().any(is_of_it).then(|| is_of_it(class))
}

/// The most GPUs that a job of the queue `name` could ever be admitted with.
fn reach(name: &Name, queues: &BTreeMap<Name, Queue>) -> Option<f64> {
    let (queue, most) = (queues.get(name)?, |quota: &Quota| quota.nominal.values().copied().fold(0.0, f64::max));
    let is_unmodelled = queue.policy.as_ref().is_some_and(|policy| !policy.unmodelled.is_empty());
    let with_borrowing = |own: &Quota| {
        let others =
            queues.iter().filter(|(other, its)| *other != name && queue.cohort.is_some() && its.cohort == queue.cohort);
        let lent = others.flat_map(|(_, other)| &other.quotas).filter(|quota| quota.flavor == own.flavor);
        let lent: f64 = lent.map(|quota| most(quota).min(quota.lending_limit.unwrap_or(f64::INFINITY))).sum();
        most(own) + lent.min(own.borrowing_limit.unwrap_or(f64::INFINITY))
    };
    // Volcano and KAI lend whatever is free.
    let is_bounded = matches!(queue.system, QueueSystem::Kueue | QueueSystem::ResourceQuota) && !is_unmodelled;
    queue.quotas.iter().map(with_borrowing).reduce(|a, b| a + b).filter(|_| is_bounded)
}
