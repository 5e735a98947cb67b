//! One workload serves for all the copies of a model. It is one edit, since no part of it is safe alone.

use std::collections::BTreeSet;

use model::Millis;
use platform::Operation;
use rules::slowdown::{Timing, merged_batch};
use rules::{Finding, Holder, Remedy};
use settings::RuleName;

use crate::edit::{Detail, Predictions};
use crate::proposer::{Proposer, Refusal, Verdict};
use crate::speed::too_slow;

pub(super) fn judge(proposer: Proposer) -> Vec<(usize, Verdict)> {
    let findings = proposer.pool_group.findings.iter().filter(|finding| finding.rule == RuleName::DuplicateModel);
    findings.filter_map(|finding| judge_model(proposer, finding)).collect()
}

fn judge_model(proposer: Proposer, finding: &Finding) -> Option<(usize, Verdict)> {
    let (pool_group, Some(Remedy::Merge { keeper, replicas, during })) = (proposer.pool_group, &finding.remedy) else {
        return None;
    };
    let subjects: BTreeSet<_> = finding.pods.iter().map(Holder::workload).collect();
    let members = subjects.iter().map(|subject| pool_group.workload(subject)).collect::<Option<Vec<usize>>>()?;
    let (keeper, workload) = pool_group.workload(keeper).map(|number| (number, &pool_group.workloads[number]))?;
    // Not the most that ever ran, which has the surge of a rollout in it.
    let lately = during.hull()?.end - Millis::STEP;
    let today = workload.gpu_runs().filter(|run| run.span.contains(lately)).count() as u32;
    let replicas = (*replicas).max(workload.fewest_replicas().min(today));
    let may_resize = &*workload.subject.kind == "Deployment" && workload.gpu_runs().all(|run| run.is_portable);
    let verdict = members.iter().try_for_each(|member| proposer.may_change(&pool_group.workloads[*member])).and_then(|()| {
        if during.length() * 2 < Millis::DAY.min(pool_group.window.length()) {
            return Err("The copies have run together for less than half a day, so one may be replacing another.".to_owned());
        }
        if today != replicas && !may_resize {
            return Err("It would need other replicas than it has, and they share GPUs, are tied to their nodes, or are no Deployment's.".to_owned());
        }
        let others: Vec<usize> = members.iter().copied().filter(|member| *member != keeper).collect();
        for copy in others.iter().map(|other| &pool_group.workloads[*other]) {
            let verdict = copy.allows(Operation::Retire);
            verdict.map_err(|reason| format!("Its copy {} can't be stopped. {reason}", copy.subject.path()))?;
        }
        Ok(others)
    });
    let batch = merged_batch(&finding.pods, replicas);
    let gpu = &workload.latest()?.holder.node_ledger.node.machine.gpu;
    let prediction = |member: &usize| {
        let timing = Timing::of(&pool_group.workloads[*member].holders(), pool_group.settings)?;
        Some((*member, timing.in_batch(gpu, batch)?.into()))
    };
    let predictions: Predictions = members.iter().filter_map(prediction).collect();
    let verdict = match verdict {
        Err(reason) => Err(Refusal { reason, predictions }),
        Ok(_) if !predictions.iter().all(|(_, prediction)| proposer.allows(&prediction.speed)) => {
            Err(Refusal { reason: too_slow(pool_group.settings), predictions })
        }
        Ok(others) => {
            let replicas = (today != replicas).then_some(replicas);
            Ok(Detail::Merge { others, replicas, during: during.clone(), predictions })
        }
    };
    Some((keeper, verdict))
}
