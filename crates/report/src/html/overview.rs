//! An audit: how much, how much of it was waste, when, whose, and what to do.

use maud::{Markup, html};

use super::charts::{bar, share, swatch};
use super::parts::{ABOUT, Context, WASTE_AND_UNUSED, Width, badge, gaps, nothing, panel, table, text, tiles};
use super::{Link, blocks, charts, findings, plan, spenders};
use crate::documents::{Audit, Budget, Explanation, Kpi, Profile, Total};
use crate::page::Page;
use crate::pages::audit::meaning;
use crate::pages::{bill, units};
use crate::words::{apportioned, counted, hours, kpi_format, percent};

const NO_PLAN: &str = "A plan needs a whole window of history, and access to all teams";
/// On a page that links to the rest, and in a file that must stay small.
const MOST_FINDINGS: [usize; 2] = [5, 100];
const MOST_STEPS: [usize; 2] = [6, 30];

pub(crate) fn body(audit: &Audit, profile: &Profile, rules: &[Explanation], current_url: Option<&Link>) -> Markup {
    let (context, medium) = (Context::new(&audit.header, audit.total, current_url), usize::from(current_url.is_none()));
    if audit.total.gpu_hours == 0.0 {
        return html! { div.grid { (panel(Width::Whole, "", "", nothing("No GPU was paid for here."))) (gaps(&audit.header.gaps)) } };
    }
    let payer = profile.payers.first().and_then(|row| row.key.keys().next()).map_or("team", String::as_str);
    let mut rest = Page::default();
    units::models(&mut rest, &audit.models[..audit.models.len().min(MOST_STEPS[1])], context.money_format);
    if audit.header.filters.is_empty() {
        bill::commitments(&mut rest, &audit.unused_commitments, context.money_format);
        bill::reconciliation(&mut rest, audit.bill.as_ref(), context.money_format.currency);
    }
    let more = |words: &str, path: &str| html! { @if let Some(current_url) = current_url { p.more { a href=(current_url.to(path)) { (words) } } } };
    let steps = audit.plan.as_ref().filter(|headline| !headline.steps.is_empty()).map_or_else(
        || nothing(if audit.plan.is_some() { "The plan has no step." } else { NO_PLAN }),
        |headline| html! { (plan::waterfall(&headline.totals, &Vec::from_iter(&headline.steps), MOST_STEPS[medium], context, false)) (more("Open the plan", "plan")) },
    );
    let found = html! { (findings::list(&audit.findings, MOST_FINDINGS[medium], rules, context)) (more("All findings", "findings")) };
    html! {
        (headline(audit, context))
        div.grid {
            (over_time(Width::TwoThirds, profile, context))
            (panel(Width::Third, "What it was spent on", WASTE_AND_UNUSED, buckets(audit, &profile.total, context)))
            (panel(Width::Half, &format!("From the bill to {payer}s to buckets"), "", charts::flow(profile, context)))
            (panel(Width::Half, "Utilization through the week", "Of the GPUs that pods held, in local time.", charts::heat_map(profile, context)))
            (panel(Width::Half, "What the plan saves", &format!("In a month, each step after those above it.{}", plan::whole_nodes(&audit.header)), steps))
            (panel(Width::Half, "Requested against used", "The workloads that paid most for what they did not use.", spenders::least_used(&profile.least_used, context)))
            (panel(Width::TwoThirds, "Largest findings", findings::OVERLAP, found))
            (panel(Width::Third, "KPIs", "", html! { @for (name, kpi) in &audit.kpis { (standing(name, kpi, context)) } }))
            (of_pools(audit, rules, context))
            (budgets(audit, context))
            (blocks::panels(&rest, Width::Whole))
            (gaps(&audit.header.gaps))
        }
    }
}

/// The findings about the pools that a part of the fleet shares with others.
pub(crate) fn of_pools(audit: &Audit, rules: &[Explanation], context: Context) -> Markup {
    let note = "What is at stake here is the whole pool's, whoever else uses that.";
    let list = findings::list(&audit.pool_findings, MOST_FINDINGS[1], rules, context);
    html! { @if !audit.pool_findings.is_empty() { (panel(Width::Whole, "Findings about its pools", note, list)) } }
}

pub(crate) fn over_time(width: Width, profile: &Profile, context: Context) -> Markup {
    let note = match profile.period_hours {
        1 => "Each bar is an hour.".to_owned(),
        24 => "Each bar is a day.".to_owned(),
        hours => format!("Each bar is {hours} hours."),
    };
    let body = html! { (charts::over_time(profile, context)) (charts::bucket_legend(&profile.total.buckets)) };
    panel(width, if context.is_priced { "Spend over time" } else { "GPU-hours over time" }, &note, body)
}

fn headline(Audit { header, total, waste, fleet, kpis, plan, .. }: &Audit, context: Context) -> Markup {
    let kpi = |name: &str| kpis.get(name).and_then(|kpi| kpi.value);
    let about = if header.gaps.iter().any(|gap| gap.code == "estimated-price") { ABOUT } else { "" };
    let size = format!("{} GPU-hours on {}", hours(total.gpu_hours), counted(fleet.nodes, "node"));
    let unknown = |why: &str| ("Unknown".to_owned(), why.to_owned());
    let part = percent(Some(context.weight(waste) / context.weight(total).max(f64::MIN_POSITIVE)));
    let part = if context.is_priced && waste.unpriced_gpu_hours > 0.0 {
        format!("{} GPU-hours", hours(waste.gpu_hours))
    } else {
        format!("{part} of the spend")
    };
    let wasted = kpi("waste_ratio").map_or(unknown("The gaps say why"), |_| {
        (context.figure(waste), format!("{part}: idle, failed, unallocated or empty"))
    });
    let target = percent(kpis.get("gpu_utilization").and_then(|kpi| kpi.target));
    let utilized = kpi("gpu_utilization").map_or(unknown("No held GPU has telemetry"), |ratio| {
        (percent(Some(ratio)), format!("Of held GPUs. The target is {target}"))
    });
    let saved = plan.as_ref().map_or(unknown(NO_PLAN), |headline| {
        let money_format = crate::pages::plan::money_format(context.money_format.currency, &headline.totals);
        let of = if header.filters.is_empty() {
            format!("Of {}", money_format.cost(headline.totals.today()))
        } else {
            "On the nodes that it uses".to_owned()
        };
        (money_format.cost(headline.totals.saving()), format!("{of}, in {}", counted(headline.steps.len(), "step")))
    });
    tiles([
        ("Spent", format!("{about}{}", context.money_format.cost(*total)), size),
        ("Wasted", wasted.0, wasted.1),
        ("Utilization", utilized.0, utilized.1),
        ("To save each month", saved.0, saved.1),
    ])
}

fn buckets(audit: &Audit, Total { buckets, amount, .. }: &Total, context: Context) -> Markup {
    let figures = context.figures(buckets.values());
    let whole = context.weight(amount).max(f64::MIN_POSITIVE);
    let shares = apportioned(&buckets.values().map(|amount| context.weight(amount) / whole).collect::<Vec<_>>(), 2);
    html! {
        ul.buckets {
            @for (place, name) in buckets.keys().enumerate() {
                li {
                    (swatch(name))
                    span { (name) small.muted { (meaning(audit, place)) } }
                    strong { (figures[place]) }
                    span.muted { (percent(Some(shares[place]))) }
                }
            }
        }
    }
}

fn standing(name: &str, kpi: &Kpi, context: Context) -> Markup {
    let (title, figure) = kpi_format(name, context.money_format);
    let goal = kpi
        .target
        .map_or(format!("It should be {}", kpi.goal), |target| format!("Target: {} {}", kpi.goal, figure(target)));
    html! {
        div.kpi {
            span { (title) } strong { (kpi.value.map_or("–".to_owned(), &figure)) }
            @if let Some((value, target)) = kpi.value.zip(kpi.target) {
                @let whole = if name == "time_to_deploy" { value.max(target) * 1.25 } else { value.max(1.0) };
                svg.meter aria-hidden="true" {
                    rect.blank y="4" width="100%" height="6" rx="3" {}
                    rect.accent y="4" width=(share(value, whole)) height="6" rx="3" {}
                    rect.ink x=(share(target, whole)) width="2" height="14" {}
                }
            }
            small.muted { (kpi.needs.map_or(goal, |needs| format!("It needs {needs}"))) }
            @if let Some(is_met) = kpi.is_met() { @if is_met { (badge("good", "met")) } @else { (badge("bad", "missed")) } }
        }
    }
}

/// A team's page has only its own.
fn budgets(Audit { budgets, header, .. }: &Audit, context: Context) -> Markup {
    let names_team = |filter: &String, team: &str| {
        filter.strip_prefix("team=").is_some_and(|all| all == team || all.split('|').any(|one| one == team))
    };
    let of_teams = || header.filters.iter().filter(|filter| filter.starts_with("team="));
    let is_shown = |budget: &&Budget| {
        header.filters.is_empty()
            || (of_teams().next().is_some() && of_teams().all(|filter| names_team(filter, &budget.team)))
    };
    let shown: Vec<&Budget> = budgets.iter().filter(is_shown).collect();
    let row = |budget: &&Budget| {
        let (money, forecast) = (|amount| text(context.money_format.money(amount)), budget.forecast.unwrap_or(0.0));
        let pieces = [
            ("blank", 0.0, budget.limit),
            ("accent", 0.0, forecast.min(budget.limit)),
            ("over", budget.limit, forecast - budget.limit),
        ];
        vec![
            context.link(&budget.team, |current_url| Some(current_url.to("team").with("name", &budget.team))),
            bar(budget.limit.max(forecast), pieces),
            money(budget.limit),
            budget.forecast.map_or(text("unknown"), money),
            html! { @if forecast > budget.limit { (badge("bad", "over")) } @else if budget.forecast.is_some() { (badge("good", "within")) } },
        ]
    };
    html! {
        @for shown in shown.chunk_by(|a, b| a.period == b.period) {
            (panel(Width::Whole, &format!("Budgets for {}", shown[0].period), "Each forecast has the team's share of unallocated time.",
                table(&["Team", "~", ">Budget", ">Forecast", ""], shown.iter().map(row))))
        }
    }
}
