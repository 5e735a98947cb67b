//! What the actions on whole pools share.

use std::collections::BTreeSet;

use model::Millis;
use settings::RuleName;

use crate::contrast::Contrast;
use crate::edit::Edit;
use crate::proposer::{Proposer, Verdict, Verdicts};
use crate::site::Site;

/// The verdict of `judge` on each pool that may be changed. It gets the pool's number, and the nodes that may go.
pub(super) fn judge_each(proposer: Proposer, judge: impl Fn(usize, &[&Site]) -> Option<Verdict>) -> Vec<Verdicts> {
    let verdict = |pool: usize| {
        let sites: Vec<&Site> =
            proposer.estate.sites.iter().filter(|site| site.pool == pool && !site.is_kept).collect();
        if !sites.iter().any(|site| site.is_chosen) {
            None
        } else if sites.iter().all(|site| proposer.is_long_ago(site.node().life.end)) {
            Some((pool, Err("Its nodes have been gone for three days or more.".to_owned())))
        } else {
            Some((pool, judge(pool, &sites)?))
        }
    };
    vec![(0..proposer.estate.pools.len()).filter_map(verdict).collect()]
}

/// The refusal for a pool in which no node can go, since each holds data.
pub(super) fn refusal_for_data(sites: &[&Site]) -> Option<Verdict> {
    let reason = "Each of its nodes keeps data, in a local volume or a hostPath.";
    sites.iter().all(|site| site.holds_data).then(|| Err(reason.to_owned()))
}

/// Whether an `[[intended]]` excuses `pool` from `rule`.
pub(super) fn is_excused(proposer: Proposer, pool: usize, rule: RuleName) -> bool {
    proposer.bounds.excuses_pool(&proposer.estate.pools[pool].subject, rule)
}

/// The pools that one of `rules` found.
pub(super) fn found(Proposer { estate, .. }: Proposer, rules: &[RuleName]) -> BTreeSet<usize> {
    let findings = estate.findings.iter().filter(|finding| rules.contains(&finding.rule));
    findings.filter_map(|finding| Some(estate.pool(&rules::pool_of(finding.nodes.first()?).name))).collect()
}

/// How the size of an edit's pool changes, in words.
pub(super) fn mean_nodes(Contrast { estate, before, after, .. }: &Contrast, edit: &Edit) -> String {
    let name = &estate.pools[edit.target].subject.name;
    let [before, after] = [before, after].map(|replay| {
        let nodes = replay.hosts.iter().filter(|host| host.kind.pool == *name);
        nodes.map(|host| host.paid.length()).sum::<Millis>().hours() / estate.window.length().hours()
    });
    format!("from {before:.1} to {after:.1} nodes on average")
}
