//! Lets the queues of a cluster lend each other their quota. It moves no node, so the admission replay prices it, and
//! the search of each pool group passes it over.

use std::collections::BTreeSet;

use ledger::Ledger;
use model::{GpuTime, Money, Name, QueueSystem, listed};
use queues::{Limits, QueueRecord, Record, Replayed};
use rules::{Finding, Remedy, duration, queue_subject};
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Action, Aftermath, Effect, Risk};
use crate::edit::{Edit, What};
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;
use crate::{Change, Declined, Plan, Request, Step};

pub(super) const ABOUT: About = About {
    name: "share-quota",
    verb: "Share quota between the queues",
    effect: Effect::Pool,
    aftermath: Aftermath::FewerNodes,
    fixes: &[RuleName::StrandedQuota],
    effort: (1.0, 0.5),
    risk: Risk::Medium,
    danger: "A job that runs on borrowed quota is preempted when the lender needs it, and loses its work since its last checkpoint.",
    sign: "no finding of stranded-quota, and shorter waits in `gpuspend queues`",
};
const NEW_COHORT: &str = "shared-gpus";
const NOT_KUEUE: &str =
    "Only Kueue's queues can be changed by a step. Let this one lend its quota, or make it smaller.";
const OTHER_COHORT: &str =
    "It is in another cohort than the queues that lend, and leaving that would change the quota of others.";
const OTHERS_BORROW: &str =
    "Another queue of the cohort borrows, and its jobs would be preempted too. Decide with its owner who may reclaim.";
const NO_JOBS: &str =
    "The replay has none of the jobs that waited. `gpuspend doctor` shows how to export their submissions.";
const NO_GAIN: &str = "In a replay, sharing ends less waiting than preemption loses work. A queue borrows only the flavors that it lists.";

pub(super) struct ShareQuota;

impl Definition for ShareQuota {
    fn propose(&self, _: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        Vec::new()
    }

    fn expected(&self, _: Proposer) -> BTreeSet<usize> {
        BTreeSet::new()
    }

    fn describe(&self, _: &StepReplays, _: &Edit, _: usize) -> Option<(What, String)> {
        None
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        Vec::new()
    }
}

/// One step for each cluster that has stranded quota.
pub(crate) fn plan<'a>(ledger: &'a Ledger<'a>, findings: &[Finding], request: &Request) -> Plan<'a> {
    let is_allowed = request.only.is_empty() || request.only.contains(&Action::SHARE_QUOTA);
    let stranded =
        || findings.iter().filter(|finding| finding.rule == RuleName::StrandedQuota && finding.intended.is_none());
    let mut plan = Plan::default();
    for record in
        Record::all(ledger, |cluster| is_allowed && stranded().any(|finding| finding.subject.cluster == cluster.name))
    {
        let id = format!("{}:{}/queues", ABOUT.name, record.cluster.name);
        if request.without.contains(&id) {
            plan.switched_off.push(id);
            continue;
        }
        let mut decline = |places: &BTreeSet<usize>, reason: &str| {
            let subjects: Vec<_> =
                places.iter().map(|place| queue_subject(record.cluster, &record.queues[*place])).collect();
            plan.declined.extend(
                (!subjects.is_empty()).then(|| Declined::new(Action::SHARE_QUOTA, subjects, reason.to_owned())),
            );
        };
        let own = stranded().filter(|finding| finding.subject.cluster == record.cluster.name);
        let names = own.flat_map(|finding| match &finding.remedy {
            Some(Remedy::Lend(waiters)) => [&finding.subject.name].into_iter().chain(waiters).collect(),
            _ => Vec::new(),
        });
        let involved: Vec<usize> = names.filter_map(|name| record.place_of(name)).collect();
        let declared =
            |place: &usize| record.queues[*place].declared.filter(|queue| queue.system == QueueSystem::Kueue);
        let is_taken =
            |name: &Name| record.cluster.queueing.queues.values().any(|queue| queue.cohort.as_ref() == Some(name));
        let new = (1..)
            .map(|number| if number == 1 { NEW_COHORT.into() } else { Name::from(format!("{NEW_COHORT}-{number}")) })
            .find(|name| !is_taken(name));
        let Some(cohort) = involved.iter().find_map(|place| declared(place)?.cohort.clone()).or(new) else { continue };
        let (of_kueue, others): (BTreeSet<usize>, _) = involved.iter().partition(|place| declared(place).is_some());
        let (members, elsewhere): (BTreeSet<usize>, _) = of_kueue.iter().partition(|place| {
            declared(place).and_then(|queue| queue.cohort.as_ref()).is_none_or(|its| *its == cohort)
        });
        decline(&others, NOT_KUEUE);
        decline(&elsewhere, OTHER_COHORT);
        let borrows = |queue: &QueueRecord| {
            let quota = queue.quota.iter().flat_map(|quota| quota.levels(record.window));
            queue.quota.is_none()
                || quota.into_iter().any(|(span, own)| queue.used.levels(span).any(|(_, used)| used > own))
        };
        if bystanders(&record, &cohort, &members)
            .filter_map(|name| record.place_of(name))
            .any(|place| borrows(&record.queues[place]))
        {
            decline(&members, OTHERS_BORROW);
            continue;
        }
        let shared = Limits { shared: Some((cohort.clone(), members.clone())), ..Limits::default() };
        let [before, after] = [&Limits::default(), &shared].map(|limits| record.replay(limits));
        let lost = |replayed: &Replayed| replayed.lost.iter().copied().sum::<GpuTime>();
        let (ended, lost) = (before.waiting - after.waiting, (lost(&after) - lost(&before)).max(GpuTime::ZERO));
        if ended - lost < GpuTime::of_hours(1.0) {
            decline(&members, if before.waiting < GpuTime::of_hours(1.0) { NO_JOBS } else { NO_GAIN });
            continue;
        }
        plan.steps.push(Step {
            id,
            waiting_ended: ended,
            work_lost: lost,
            ..step(&record, &cohort, &members, [&before, &after])
        });
    }
    plan
}

/// The queues of `cohort` that the step does not change.
fn bystanders<'r>(
    record: &'r Record,
    cohort: &'r Name,
    members: &'r BTreeSet<usize>,
) -> impl Iterator<Item = &'r Name> {
    let of_cohort =
        record.cluster.queueing.queues.iter().filter(move |(_, queue)| queue.cohort.as_ref() == Some(cohort));
    of_cohort.map(|(name, _)| name).filter(|name| record.place_of(name).is_none_or(|place| !members.contains(&place)))
}

fn step(record: &Record, cohort: &Name, members: &BTreeSet<usize>, [before, after]: [&Replayed; 2]) -> Step {
    let queues = || members.iter().map(|place| &record.queues[*place]);
    let change = |place: &usize| {
        let waits = before.waits[*place].zip(after.waits[*place]).filter(|(before, after)| before.mean != after.mean);
        let waits = waits.map(|(before, after)| {
            format!(", and its mean wait goes from {} to {}", duration(before.mean), duration(after.mean))
        });
        let mut quotas = record.queues[*place].declared.into_iter().flat_map(|queue| &queue.quotas);
        let has_limits = quotas.any(|quota| quota.borrowing_limit.or(quota.lending_limit).is_some());
        let limits = if has_limits { ", no longer with its borrowingLimit and lendingLimit" } else { "" };
        Change {
            prediction: None,
            subject: queue_subject(record.cluster, &record.queues[*place]),
            what: What::ShareQuota(cohort.clone()),
            words: format!("lends and borrows in the cohort {cohort}{limits}{}", waits.unwrap_or_default()),
        }
    };
    let uses = |class: &usize| queues().any(|queue| queue.classes[*class]);
    let pools: BTreeSet<Name> =
        (0..record.classes.len()).filter(uses).map(|class| record.classes[class].pool.clone()).collect();
    let is_unread = |queue: &QueueRecord| queue.declared.is_some_and(|queue| queue.policy.is_none());
    let assumptions = [
        Some("The same jobs are submitted at the same times, and run as long. CPU and memory quotas don't hold them back.".to_owned()),
        queues().any(is_unread).then(|| "The queues' objects were not read, so their policies are taken to be Kueue's defaults.".to_owned()),
        (!before.is_close()).then(|| "With nothing changed, the replay's mean wait is over 10% off the record.".to_owned()),
    ];
    let (doubts, others) = (record.doubts(), listed(bystanders(record, cohort, members)));
    let others = (!others.is_empty())
        .then(|| format!("The cohort also has {others}, whose jobs can be preempted whenever they borrow."));
    Step {
        id: String::new(),
        action: Action::SHARE_QUOTA,
        summary: format!("{} {}", ABOUT.verb, listed(queues().map(|queue| &queue.name))),
        cluster: record.cluster.name.clone(),
        pools: pools.into_iter().collect(),
        changes: members.iter().map(change).collect(),
        monthly_saving: Money::ZERO,
        monthly_saving_at_renewal: Money::ZERO,
        renews_on: None,
        standalone_monthly_saving: Money::ZERO,
        gpus_freed: 0.0,
        waiting_ended: GpuTime::ZERO,
        work_lost: GpuTime::ZERO,
        effort_hours: ABOUT.effort.0 + ABOUT.effort.1 * members.len() as f64,
        risk: ABOUT.risk,
        is_estimate: !before.is_close() || !doubts.is_empty(),
        lines: Vec::new(),
        assumptions: assumptions.into_iter().flatten().chain(doubts).collect(),
        risks: [ABOUT.danger, "The queues of a cohort also lend each other their CPUs and memory."]
            .map(str::to_owned)
            .into_iter()
            .chain(others)
            .collect(),
        check: format!("A week later, an audit should show {}.", ABOUT.sign),
        resized: Vec::new(),
        drains: Vec::new(),
        restarts: Vec::new(),
    }
}
