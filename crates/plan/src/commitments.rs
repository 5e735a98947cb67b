//! Under a commitment, only the spend above it can be saved.

use ledger::Commitments;

use crate::host::Host;

/// `commitments`, with `hosts` in place of their recorded nodes.
pub(crate) fn with_hosts<'a>(commitments: &Commitments<'a>, cluster: &str, hosts: &[Host]) -> Commitments<'a> {
    let mut after = commitments.clone();
    for host in hosts.iter().filter(|_| !commitments.is_empty()) {
        let (rate, machine) = (host.kind.cost.rate().unwrap_or_default(), host.machine());
        after.book(cluster, machine, rate, &host.paid);
        host.recorded.into_iter().for_each(|node| after.book(cluster, machine, rate.scaled(-1.0), &node.life.into()));
    }
    after
}
