use std::cmp::Reverse;
use std::collections::BTreeSet;

use ledger::{Grouping, Key, NONE, UNALLOCATED};
use model::{GapCode, History, Millis, Name, Span, Time, rounded};
use report::documents::{self, Digest, Overnight, TeamDigest};
use rules::Finding;
use settings::RuleName;

use super::audit;
use crate::analysis::Analysis;
use crate::convert::{amount, money, subject};

/// A night runs from midnight to this hour.
const DAWN: i8 = 6;

/// What each team is told. `before` is the window before, if that could be read.
pub(crate) fn digest(analysis: &Analysis, before: Option<&Analysis>, jumps: &[documents::Finding]) -> Digest {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let by_team = |analysis: &Analysis| analysis.ledger(&[]).group(&Grouping::by(Key::Team), filter).rows;
    let before = before.filter(|other| are_alike(other, analysis)).map(by_team);
    let review = analysis.review(&ledger, filter);
    let mut findings: Vec<(Name, &Finding)> =
        review.findings.iter().filter_map(|finding| Some((team_of(finding, analysis)?, finding))).collect();
    findings.sort_by_key(|(_, finding)| Reverse((finding.at_stake.cost, finding.at_stake.time)));
    let team = |row: ledger::Row| {
        let team = row.values[0].clone().filter(|name| **name != *UNALLOCATED)?;
        let of_team = || findings.iter().filter(|(owner, _)| *owner == team).map(|(_, finding)| *finding);
        let earlier = before.as_ref().map(|rows| {
            rows.iter().filter(|other| other.values == row.values).map(|row| row.totals.all()).sum::<ledger::Amount>()
        });
        let is_priced = |amount: &ledger::Amount| amount.unpriced + row.totals.all().unpriced == Default::default();
        Some(TeamDigest {
            team: team.to_string(),
            amount: amount(row.totals.all()),
            cost_before: earlier.filter(is_priced).map(|amount| money(amount.cost)),
            utilization: row.totals.utilization().map(rounded),
            largest_finding: of_team().next().map(|finding| audit::finding(analysis, finding)),
            jump: jumps.iter().find(|jump| *jump.subject.name == *team).cloned(),
            overnight: of_team().filter_map(|finding| overnight(finding, analysis)).collect(),
        })
    };
    let gaps = ledger.gaps(filter).into_iter().chain(ledger.label_gaps([Key::Team].into_iter()));
    let teams = ledger.group(&Grouping::by(Key::Team), filter).rows.into_iter().filter_map(team).collect();
    Digest { header: analysis.header(Digest::SCHEMA, gaps.collect()), teams }
}

/// Data that is missing from one of two windows would pass for a change.
fn are_alike(first: &Analysis, second: &Analysis) -> bool {
    let is_whole = |history: &History| {
        let is_covered =
            |node: &model::Node| history.window_of(&node.cluster).length() * 100 >= history.window.length() * 99;
        history.is_complete() && !history.has_gap(GapCode::OneInstant) && history.nodes.iter().all(is_covered)
    };
    let traits = |analysis: &Analysis| {
        let (nodes, pods) = (&analysis.history.nodes, || analysis.history.nodes.iter().flat_map(|node| &node.pods));
        let clusters: BTreeSet<Name> = nodes.iter().map(|node| node.cluster.name.clone()).collect();
        (clusters, analysis.bill.is_some(), pods().any(model::Pod::has_labels))
    };
    is_whole(first.history) && is_whole(second.history) && traits(first) == traits(second)
}

/// The team of the workload that it is about, unless it is intended.
fn team_of(finding: &Finding, analysis: &Analysis) -> Option<Name> {
    finding.subject.namespace.as_ref().filter(|_| finding.intended.is_none())?;
    let pod = finding.pods.iter().map(|holder| holder.pod).max_by_key(|pod| pod.bound.end)?;
    Some(
        analysis
            .settings
            .teams
            .of(pod, pod.bound.end - Millis(1))
            .filter(|team| !team.is_empty())
            .unwrap_or(NONE.into()),
    )
}

fn overnight(finding: &Finding, analysis: &Analysis) -> Option<Overnight> {
    let (idle, zone) = (finding.during.hull().filter(|_| finding.rule == RuleName::IdleGpu)?, analysis.settings.zone());
    let [first, last] = idle.edges().map(|time| analysis.local(time).date());
    let night = |day: jiff::civil::Date| {
        let at = |hour| zone.to_timestamp(day.at(hour, 0, 0, 0)).ok().map(Time::from);
        Some(Span::new(at(0)?, at(DAWN)?))
    };
    let nights = first.series(jiff::Span::new().days(1)).take_while(|day| *day <= last).filter_map(night);
    let nights = nights.filter(|span| finding.during.length_within(*span) == span.length()).count();
    (nights > 0).then(|| Overnight {
        subject: subject(&finding.subject),
        nights,
        gpus: rounded(finding.at_stake.time.mean_gpus(finding.during.length())),
        idle: amount(finding.at_stake),
    })
}
