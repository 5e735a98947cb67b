//! The plan: its waterfall, and then each step with all that a reader needs to trust it.

use maud::{Markup, html};

use super::charts::bar;
use super::parts::{ABOUT, Context, Width, badge, gaps, nothing, panel, table, text, tiles};
use super::{Link, blocks};
use crate::Detail;
use crate::documents::{Amount, Header, Plan, PlanTotals, Step, StepFigures, Subject};
use crate::page::Page;
use crate::pages::plan::{describe, money_format};
use crate::words::{apportioned, counted, hours, number, percent};

/// A plan of a large fleet has a step for each action and pool.
const MOST_STEPS: usize = 200;

pub(crate) fn body(plan: &Plan, current_url: Option<&Link>) -> Markup {
    let PlanTotals { monthly_cost, monthly_saving, gpus_freed, .. } = plan.totals;
    let today = plan.totals.today();
    let context = Context::new(&plan.header, today, current_url);
    let rounded = |amount: f64| apportioned(&[amount], context.money_format.decimals)[0];
    let steps: Vec<&StepFigures> = plan.steps.iter().map(|step| &step.figures).collect();
    let effort: f64 = steps.iter().map(|step| step.effort_hours.ceil()).sum();
    let at_renewal = Some(plan.totals.monthly_saving_at_renewal).filter(|saving| *saving > 0.0).map(|saving| {
        let day = plan.totals.renews_on.as_ref().map(|day| format!(", after {day}")).unwrap_or_default();
        ("Saves at renewal", context.money_format.money(saving), format!("A month{day}"))
    });
    let mut rest = Page::default();
    plan.add_what_is_no_step(&mut rest, Detail::Brief, context.money_format);
    let falls = html! {
        @if steps.is_empty() { (nothing("The plan has no step.")) } @else { (waterfall(&plan.totals, &steps, MOST_STEPS, context, true)) }
        @if !plan.without.is_empty() {
            h3 { "Switched off" }
            ul.switched { @for id in &plan.without { li { (switch(id, false, current_url)) code { (id) } } } }
        }
    };
    let explained = html! {
        @for (place, (step, saving)) in plan.steps.iter().zip(plan.savings(context.money_format)).enumerate().take(MOST_STEPS) {
            details.finding open[current_url.is_none() && place == 0] {
                summary {
                    strong.stake { (if context.is_priced { context.money_format.money(saving) } else { "unpriced".to_owned() }) }
                    span {
                        span.name { (place + 1) ". " (step.figures.summary) } " "
                        (badge(if step.figures.risk == "high" { "bad" } else { "plain" }, &format!("{} risk", step.figures.risk)))
                    }
                }
                @let page = { let mut page = Page::default(); describe(&mut page, step, saving, context.money_format, Detail::Brief); page };
                div.particulars { @for block in &page.0 { (blocks::block(block)) } }
            }
        }
    };
    let note = format!(
        "Each saving is on top of those above it. One that rests on an estimate has a {ABOUT}.{}",
        whole_nodes(&plan.header)
    );
    let note = if current_url.is_some() {
        format!("{note} Switch a step off, and the window is planned again without it.")
    } else {
        note
    };
    html! {
        @if !plan.only.is_empty() { p.notice { "What if: only " (plan.only.join(", ")) "." } }
        @for caveat in &plan.caveats { p.notice { (caveat) } }
        (tiles([
            ("Saves", context.money_format.cost(plan.totals.saving()), if today.unpriced_gpu_hours == 0.0 && monthly_cost > 0.0 { format!("A month, {} of the bill", percent(Some(monthly_saving / monthly_cost))) } else { "A month".to_owned() }),
            ("The bill after it", context.money_format.cost(Amount { cost: rounded(monthly_cost) - rounded(monthly_saving), ..today }), format!("A month, from {}", context.money_format.cost(today))),
            ("GPUs freed", hours(gpus_freed), "On average".to_owned()),
            ("Effort", format!("{} h", number(effort + 0.0, 0)), format!("A rough guess, for {}", counted(steps.len(), "step"))),
        ].into_iter().chain(at_renewal)))
        div.grid {
            (panel(Width::Whole, "From today's bill to the planned one", &note, falls))
            @if !steps.is_empty() { (panel(Width::Whole, "The steps", "How each saving is reached, what it assumes, and what can go wrong.", explained)) }
            (blocks::panels(&rest, Width::Whole))
            (gaps(&plan.header.gaps))
        }
    }
}

/// What `plan` changes in place of the steps of `whole` that are switched off.
pub(crate) fn additions(plan: &Plan, whole: &Plan) -> Markup {
    let addition = |Step { figures: step, .. }: &Step| {
        let before = whole.steps.iter().find(|other| other.figures.id == step.id);
        let is_new = |subject: &&Subject| before.is_none_or(|before| !before.figures.subjects.contains(subject));
        let subjects: Vec<String> = step.subjects.iter().filter(is_new).map(Subject::path).collect();
        let risk = badge(if step.risk == "high" { "bad" } else { "plain" }, &format!("{} risk", step.risk));
        (!subjects.is_empty())
            .then(|| html! { li { strong { (step.action) } " for " (subjects.join(", ")) " " (risk) } })
    };
    let additions: Vec<Markup> = plan.steps.iter().filter_map(addition).collect();
    let money_format = money_format(&plan.header.currency, &plan.totals);
    html! {
        section.panel.additions role="status" {
            h2 { "What switching off changes" }
            p { "The monthly saving goes from " (money_format.money(whole.totals.monthly_saving)) " to " (money_format.money(plan.totals.monthly_saving)) ". "
                @if additions.is_empty() { "No other change takes its place." } @else { "The plan now has these changes, which it did not have before:" } }
            ul.entries { @for addition in additions { (addition) } }
        }
    }
}

pub(crate) fn whole_nodes(header: &Header) -> &'static str {
    const WORDS: &str = " The bill is that of all nodes involved, whoever else uses them. So another team's plan may have the same step.";
    if header.filters.is_empty() { "" } else { WORDS }
}

/// The first `most` steps, and the rest as one. `is_wide` adds their words and their switches.
pub(crate) fn waterfall(
    totals: &PlanTotals,
    steps: &[&StepFigures],
    most: usize,
    context: Context,
    is_wide: bool,
) -> Markup {
    let (money_format, today) = (money_format(context.money_format.currency, totals), totals.monthly_cost);
    let savings = apportioned(&steps.iter().map(|step| step.monthly_saving).collect::<Vec<_>>(), money_format.decimals);
    let level = |name: &str, bill: f64| {
        vec![
            html! { strong { (name) } },
            bar(today, [("ink", 0.0, bill)]),
            html! { strong { (money_format.cost(Amount { cost: bill, ..totals.today() })) } },
            html! {},
        ]
    };
    let mut bill = apportioned(&[today], money_format.decimals)[0];
    let mut rows = vec![level("Today", bill)];
    let mut fall = |name: Markup, saving: f64, is_estimate: bool, switch: Markup| {
        bill -= saving;
        let figure = format!("{}{}", if is_estimate { ABOUT } else { "" }, money_format.money(-saving));
        let figure =
            if today == 0.0 && totals.monthly_unpriced_gpu_hours > 0.0 { "unpriced".to_owned() } else { figure };
        rows.push(vec![name, bar(today, [("blank", 0.0, bill), ("saved", bill, saving)]), text(figure), switch]);
    };
    for (place, (step, saving)) in steps.iter().zip(&savings).enumerate().take(most) {
        let pool = step.id.split_once(':').map_or("", |(_, pool)| pool);
        let name = html! { span.name { (place + 1) ". " (step.action) } small.muted { (if is_wide { &step.summary } else { pool }) @if step.monthly_saving_at_renewal != 0.0 { ". At renewal: " (money_format.money(-step.monthly_saving_at_renewal)) } } };
        fall(name, *saving, step.estimate, switch(&step.id, true, context.current_url));
    }
    if steps.len() > most {
        let is_estimate = steps[most..].iter().any(|step| step.estimate);
        fall(text(format!("{} more", steps.len() - most)), savings[most..].iter().sum(), is_estimate, html! {});
    }
    rows.push(level("Planned", bill.max(0.0)));
    let titles = &["Step", "~", ">A month", ">On"][..if is_wide && context.current_url.is_some() { 4 } else { 3 }];
    html! { div.waterfall { (table(titles, rows.into_iter().map(|row| row.into_iter().take(titles.len()).collect()))) } }
}

fn switch(id: &str, is_on: bool, current_url: Option<&Link>) -> Markup {
    let Some(current_url) = current_url else { return html! {} };
    let others = current_url.clone().keeping(|name, value| (name, value) != ("without", id));
    let target = if is_on { others.with("without", id) } else { others };
    html! { a.switch.on[is_on] href=(target) aria-label={ "Switch " (if is_on { "off " } else { "on " }) (id) } {} }
}
