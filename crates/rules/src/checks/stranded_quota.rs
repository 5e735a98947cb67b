use model::{Cluster, QueueSystem, listed};
use queues::{QueueRecord, Record, Stranded};
use settings::RuleName;

use crate::fleet::Fleet;
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::StrandedQuota,
    category: Category::Compute,
    title: "A queue's GPUs stand free while another queue is out of quota",
    subject: "queue",
    action: "share-quota",
    fires_when: "For an hour or more in all, a queue does not use its quota, GPUs that it could use are free, and jobs \
                 that would fit on them wait in another queue that has used up its own.",
    why: "The GPUs are paid for and the work is there. Only the quota keeps them apart.",
    at_stake: "The free GPUs that the waiting jobs could have used. Several queues with unused quota split them.",
    fix: "Put the queues in one cohort, and let each reclaim what it lends. A job that borrows can be preempted, so it \
          should write checkpoints. `gpuspend queues --quota QUEUE=GPUS` replays other quotas.",
    settings: "[rules.stranded-quota]\nhours = 1",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

/// A queue as the subject of a finding or a step.
pub fn queue_subject(cluster: &Cluster, queue: &QueueRecord) -> Subject {
    let is_of_kueue = queue.declared.is_some_and(|queue| queue.system == QueueSystem::Kueue);
    let kind = if is_of_kueue { "ClusterQueue" } else { "Queue" };
    Subject { cluster: cluster.name.clone(), namespace: None, name: queue.name.clone(), kind: kind.into() }
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let has_two =
        |cluster: &Cluster| cluster.queueing.queues.values().filter(|queue| !queue.quotas.is_empty()).count() > 1;
    let mut verdicts = Verdicts::default();
    for record in Record::all(fleet.ledger, has_two) {
        let all = record.queues.iter().zip(record.causes().stranded);
        let long = all.filter(|(_, stranded)| stranded.during.length() >= fleet.settings.rules.stranded_quota.hours.0);
        verdicts.findings.extend(
            long.filter(|(_, stranded)| !stranded.during.is_empty())
                .map(|(queue, stranded)| finding(&record, queue, stranded)),
        );
    }
    verdicts
}

fn finding<'a>(
    record: &Record<'a>,
    queue: &QueueRecord,
    Stranded { amount, during, waiters }: Stranded,
) -> Finding<'a> {
    let (gpus, waiters) = (
        amount.time.mean_gpus(during.length()),
        Vec::from_iter(waiters.iter().map(|place| record.queues[*place].name.clone())),
    );
    let is_guessed =
        record.jobs.iter().any(|job| job.is_size_guessed && job.adds_waiting() && waiters.contains(&job.queue))
            || record.queues.iter().any(|its| {
                waiters.contains(&its.name) && its.is_unnamed_guessed && its.unnamed.mean(record.window) > 0.0
            });
    let doubt = if is_guessed { " How many GPUs some of those jobs wanted is a guess." } else { "" };
    let summary = format!(
        "For {}, {gpus:.1} of its GPUs stood free while jobs in {} waited for quota.{doubt}",
        duration(during.length()),
        listed(&waiters)
    );
    let its_classes = record.classes.iter().zip(&queue.classes).filter(|(_, is_its)| **is_its);
    Finding {
        evidence: vec![
            ("hours", Evidence::hours(during.length())),
            ("free_gpus", Evidence::Number(gpus)),
            ("quota_gpus", Evidence::Number(queue.quota.as_ref().map_or(0.0, |quota| quota.mean(record.window)))),
            ("used_gpus", Evidence::Number(queue.used.mean(record.window))),
        ],
        during,
        nodes: its_classes.flat_map(|(class, _)| class.nodes.iter().copied()).collect(),
        remedy: Some(Remedy::Lend(waiters)),
        ..Finding::new(RULE.name, &queue_subject(record.cluster, queue), summary, amount)
    }
}
