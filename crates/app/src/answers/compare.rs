use finance::{Change, FindingSummary, Incomparable, ModelChange};
use model::{GapCode, rounded, significant};
use report::documents::{
    BeforeAndAfter, Comparison, FindingInBrief, Gap, Header, ModelMovement, Movement, Saving, TeamMovement, Window,
};

use super::summary::{Side, side};
use crate::analysis::Analysis;
use crate::convert::{amount, gap, money, subject};

/// The gaps of the earlier window that bear on its total.
const GRAVE: [GapCode; 5] =
    [GapCode::PartialRead, GapCode::NoData, GapCode::NotCollected, GapCode::Unpriced, GapCode::Unbilled];

/// What changed from `before` to the window of `analysis`.
pub(crate) fn compare(analysis: &Analysis, before: &Side) -> Result<Comparison, Incomparable> {
    let Side { header, summary: after } = side(analysis);
    let changes = finance::compare(&before.summary, &after, &analysis.ledger(&[]), analysis.filter)?;
    let grave = before.header.gaps.iter().filter(|gap| GRAVE.iter().any(|code| code.as_str() == gap.code));
    let grave = grave.map(|gap| Gap { message: format!("In the earlier window: {}", gap.message), ..gap.clone() });
    let gaps = header.gaps.into_iter().chain(grave).chain(changes.gaps.into_iter().map(gap)).collect();
    let span = before.summary.window;
    let timezone = before.header.window.as_ref().map_or(analysis.zone_name(), |window| &window.timezone);
    let team = |(team, change): &(&str, Change)| TeamMovement { team: (*team).to_owned(), movement: movement(change) };
    Ok(Comparison {
        header: Header { complete: before.header.complete && header.complete, gaps, ..header },
        against: Window {
            from: span.start.to_string(),
            to: span.end.to_string(),
            timezone: timezone.to_owned(),
            title: analysis.title(span, analysis.zone_name()),
            hours: span.length().hours(),
        },
        total: movement(&changes.total),
        teams: changes.teams.iter().map(team).collect(),
        kpis: changes.kpis.into_iter().map(|(name, values)| (name.to_owned(), before_and_after(values))).collect(),
        new_findings: changes.new_findings.into_iter().map(finding).collect(),
        gone_findings: changes.gone_findings.into_iter().map(finding).collect(),
        savings: changes.savings.into_iter().map(saving).collect(),
        models: changes.models.into_iter().map(served).collect(),
    })
}

fn movement(change: &Change) -> Movement {
    Movement {
        before: amount(change.before),
        after: amount(change.after),
        change: money(change.difference()),
        hours: rounded(change.causes.hours),
        rate: rounded(change.causes.rate),
        mix: rounded(change.causes.mix),
    }
}

fn before_and_after([before, after]: finance::BeforeAndAfter) -> BeforeAndAfter {
    BeforeAndAfter { before, after }
}

fn finding(finding: &FindingSummary) -> FindingInBrief {
    FindingInBrief {
        id: finding.id.clone(),
        rule: finding.rule.clone(),
        subject: subject(&finding.subject),
        summary: finding.summary.clone(),
        cost: money(finding.cost),
    }
}

fn saving(finance::Saving { step, arrived, is_still_proposed }: finance::Saving) -> Saving {
    Saving {
        id: step.id.clone(),
        action: step.action.clone(),
        cluster: step.subjects.first().map(|subject| subject.cluster.to_string()),
        summary: step.summary.clone(),
        predicted_monthly_saving: money(step.monthly_saving),
        arrived_monthly_saving: arrived.map(rounded),
        still_proposed: is_still_proposed,
    }
}

fn served(change: ModelChange) -> ModelMovement {
    let both = |values: finance::BeforeAndAfter| before_and_after(values.map(|value| value.map(significant)));
    ModelMovement {
        model: change.model.to_owned(),
        cost_per_request: both(change.cost_per_request),
        cost_per_1k_tokens: both(change.cost_per_1k_tokens),
        mean_latency_seconds: both(change.mean_latency_seconds),
    }
}
