//! What the actions on whole pools share.

use std::collections::BTreeSet;

use model::Millis;
use settings::RuleName;

use crate::candidate::CandidateNode;
use crate::edit::Edit;
use crate::proposer::{Proposer, Verdict, Verdicts};
use crate::replays::StepReplays;

/// The verdict of `judge` on each pool that may be changed. It gets the pool's number, and the nodes that may go.
pub(super) fn judge_each(
    proposer: Proposer,
    judge: impl Fn(usize, &[&CandidateNode]) -> Option<Verdict>,
) -> Vec<Verdicts> {
    let verdict = |pool: usize| {
        let candidates: Vec<&CandidateNode> = proposer
            .pool_group
            .candidates
            .iter()
            .filter(|candidate| candidate.pool == pool && !candidate.is_kept)
            .collect();
        if !candidates.iter().any(|candidate| candidate.is_chosen) {
            None
        } else if candidates.iter().all(|candidate| proposer.is_long_ago(candidate.node().life.end)) {
            Some((pool, Err("Its nodes have been gone for three days or more.".into())))
        } else {
            Some((pool, judge(pool, &candidates)?))
        }
    };
    vec![(0..proposer.pool_group.pools.len()).filter_map(verdict).collect()]
}

/// The refusal for a pool in which no node can go, since each holds data.
pub(super) fn refusal_for_data(candidates: &[&CandidateNode]) -> Option<Verdict> {
    let reason = "Each of its nodes keeps data, in a local volume or a hostPath.";
    candidates.iter().all(|candidate| candidate.holds_data).then(|| Err(reason.into()))
}

/// Whether an `[[intended]]` excuses `pool` from `rule`.
pub(super) fn is_excused(proposer: Proposer, pool: usize, rule: RuleName) -> bool {
    proposer.bounds.excuses_pool(&proposer.pool_group.pools[pool].subject, rule)
}

/// The pools that one of `rules` found.
pub(super) fn found(Proposer { pool_group, .. }: Proposer, rules: &[RuleName]) -> BTreeSet<usize> {
    let findings = pool_group.findings.iter().filter(|finding| rules.contains(&finding.rule));
    findings.filter_map(|finding| Some(pool_group.pool(&rules::pool_of(finding.nodes.first()?).name))).collect()
}

/// How the size of an edit's pool changes, in words.
pub(super) fn mean_nodes(StepReplays { pool_group, before, after, .. }: &StepReplays, edit: &Edit) -> String {
    let name = &pool_group.pools[edit.target].subject.name;
    let [before, after] = [before, after].map(|replay| {
        let nodes = replay.hosts.iter().filter(|host| host.kind.pool == *name);
        nodes.map(|host| host.paid.length()).sum::<Millis>().hours() / pool_group.window.length().hours()
    });
    format!("from {before:.1} to {after:.1} nodes on average")
}
