use std::collections::BTreeSet;

use model::Millis;
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::UnownedWorkload,
    category: Category::Operations,
    title: "A workload has no owner, or no runbook",
    subject: "workload",
    action: "advice",
    fires_when: "A workload has no team and no label `owner`, in a cluster where another has. Or it has no annotation \
                 with `runbook` in its key, where another of its sort has: servers are compared with servers, and \
                 jobs and notebooks with each other.",
    why: "Nobody dares to stop what has no owner, and nobody can fix at night what has no runbook.",
    at_stake: "What the workload paid for and did not use.",
    fix: "Label it, or its namespace, and annotate it with `gpuspend.io/runbook`. An admission policy can demand both \
          of every pod that asks for a GPU.",
    settings: "",
    needs_history: false,
    needs_telemetry: false,
    optional: None,
    check,
};

struct Marks<'f, 'a> {
    subject: &'f Subject,
    holders: &'f [Holder<'a>],
    is_server: bool,
    has_owner: bool,
    has_runbook: bool,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let all: Vec<Marks> =
        fleet.workloads.iter().filter_map(|(subject, holders)| marks(subject, holders, fleet.settings)).collect();
    let with_owners: BTreeSet<_> =
        all.iter().filter(|marks| marks.has_owner).map(|marks| &marks.subject.cluster).collect();
    let with_runbooks: BTreeSet<_> =
        all.iter().filter(|marks| marks.has_runbook).map(|marks| (&marks.subject.cluster, marks.is_server)).collect();
    let judge = |Marks { subject, holders, is_server, has_owner, has_runbook }: &Marks<'_, 'a>| {
        let lacks_owner = !has_owner && with_owners.contains(&subject.cluster);
        let lacks = match (lacks_owner, !has_runbook && with_runbooks.contains(&(&subject.cluster, *is_server))) {
            (true, true) => "no owner and no runbook",
            (true, false) => "no owner",
            (false, true) => "no runbook",
            (false, false) => return None,
        };
        let summary = format!("It has {lacks}, unlike others in its cluster.");
        Some(Finding {
            evidence: vec![("has_owner", Evidence::Flag(*has_owner)), ("has_runbook", Evidence::Flag(*has_runbook))],
            pods: holders.to_vec(),
            ..Finding::new(RULE.name, subject, summary, holders.iter().map(Holder::unused).sum())
        })
    };
    Verdicts::of(all.iter().filter_map(judge))
}

/// As its latest pods have them. Of a pod that only telemetry names, the labels may be there and unseen.
fn marks<'f, 'a>(subject: &'f Subject, holders: &'f [Holder<'a>], settings: &Settings) -> Option<Marks<'f, 'a>> {
    let last = holders.iter().map(|holder| holder.pod.bound.end).max()?;
    let latest = || holders.iter().map(|holder| holder.pod).filter(move |pod| last - pod.bound.end <= Millis::STEP);
    let (pod, at) = (latest().next()?, last - Millis(1));
    let keys = || latest().flat_map(|pod| &pod.meta).flat_map(|meta| meta.annotations.iter()).map(|(key, _)| key);
    let has_owner = latest().any(|pod| settings.teams.of(pod, at).is_some() || pod.label("owner", at).is_some());
    let has_runbook = keys().any(|key| key.contains("runbook"));
    (!pod.workload.is_node_agent() && (has_owner || !pod.unknown.owner)).then(|| Marks {
        subject,
        holders,
        is_server: pod.is_replica(),
        has_owner,
        has_runbook,
    })
}
