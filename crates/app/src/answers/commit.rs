use finance::Reservable;
use ledger::Ledger;
use model::{Millis, rounded};
use report::documents::{Commit, CommitOption, DemandPoint, Elsewhere, Expiry, MachineKey};
use request::{CommitTerms, WhatIf};

use super::plan;
use crate::analysis::Analysis;
use crate::convert::money;
use crate::error::{Error, Result};

/// How many nodes of each type to reserve or renew.
pub(crate) fn commit(analysis: &Analysis, terms: &CommitTerms) -> Result<Commit> {
    let length = analysis.require_history("the demand for nodes", Millis::DAY, "a day")?.length();
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    // What is prepaid today must not keep a node that the next term could do without.
    let mut uncommitted = analysis.settings.clone();
    uncommitted.commitments.clear();
    let (today, keys): (_, Vec<_>) = (analysis.last_day(), filter.keys().collect());
    let free = Ledger::as_of(today, analysis.history, &uncommitted, analysis.bill, &keys).with_terms_ended();
    let review = rules::review(&free, filter, today);
    let made = plan::replayed(analysis, &free, &review.findings, &WhatIf::default());
    let hosts = made.map(|made| made.hosts).filter(|hosts| !hosts.is_empty());
    let hosts = hosts.ok_or_else(|| Error::failed("no node passes the filter, or no cluster could be read whole"))?;
    let expiry = |expiry: finance::Expiry| Expiry {
        until: expiry.until.to_string(),
        name: expiry.name,
        nodes: expiry.nodes,
        monthly_cost: money(expiry.monthly),
    };
    let mut commitments = analysis.settings.commitments.iter();
    let caveats = [
        (
            length < Millis::DAY * 27,
            "A term is sized here from under four weeks of data. Collect eight, and give --window 8w, before you sign.",
        ),
        (
            commitments.any(|commitment| commitment.term.until.is_none_or(|until| today <= until)),
            "A [[commitment]] covers some of this demand. Reserving the same nodes leaves it unused.",
        ),
        (!filter.conditions().is_empty(), "The demand is that of all the pools involved, whoever else uses them."),
    ];
    let gaps =
        ledger.gaps(filter).into_iter().chain(review.gaps.iter().cloned()).chain(ledger.label_gaps(filter.keys()));
    Ok(Commit {
        header: analysis.header(Commit::SCHEMA, gaps.collect()),
        term_months: terms.months,
        options: finance::reservable(&ledger, &hosts, terms.discount, terms.months).iter().map(option).collect(),
        expires: finance::expiries(&ledger, &hosts, today).into_iter().map(expiry).collect(),
        caveats: caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect(),
    })
}

fn option(reservable: &Reservable) -> CommitOption {
    let (demand, discount) = (&reservable.demand, reservable.discount.as_ref().map(|(discount, _)| *discount));
    let sized = discount.map(|discount| (demand.worth_reserving(discount), discount));
    let monthly = |nodes: Option<f64>| reservable.monthly(nodes?).map(money);
    let saving = |scale| monthly(sized.map(|(nodes, discount)| demand.saved(nodes, discount, scale)));
    let points = (1..).zip(&demand.shares).filter(|(nodes, share)| demand.shares.get(*nodes) != Some(share));
    let elsewhere = reservable.elsewhere.iter().filter(|_| !demand.shares.is_empty()).map(|other| Elsewhere {
        provider: other.provider,
        instance_type: other.instance_type.as_deref().map(str::to_owned),
        gpu_hour: rounded(other.gpu_hour.per_hour()),
        monthly_cost: money(
            other.gpu_hour.for_length(Millis::MONTH).scaled(demand.mean() * f64::from(reservable.gpu_count)),
        ),
        as_of: other.as_of.as_deref().map(str::to_owned),
    });
    CommitOption {
        key: MachineKey {
            instance_type: reservable.machine.clone(),
            region: reservable.region.as_deref().map(str::to_owned),
        },
        discount: discount.map(rounded),
        discount_source: reservable.discount.as_ref().map(|(_, source)| source.clone()),
        break_even: discount.map(|discount| rounded(1.0 - discount)),
        nodes: sized.map(|(nodes, _)| nodes),
        nodes_without_plan: discount.map(|discount| reservable.recorded.worth_reserving(discount)),
        prepaid_nodes: reservable.prepaid,
        utilization: sized
            .filter(|(nodes, _)| *nodes > 0)
            .map(|(nodes, _)| rounded(demand.used(nodes, 1.0) / nodes as f64)),
        on_demand_node_hour: reservable.on_demand.map(|rate| rounded(rate.per_hour())),
        monthly_on_demand_cost: monthly(Some(demand.mean())),
        monthly_commitment: monthly(sized.map(|(nodes, discount)| nodes as f64 * (1.0 - discount))),
        monthly_saving: saving(1.0),
        monthly_saving_at_three_quarters: saving(0.75),
        monthly_saving_at_half: saving(0.5),
        demand: points.map(|(nodes, share)| DemandPoint { nodes, share: rounded(*share) }).collect(),
        elsewhere: elsewhere.collect(),
    }
}
