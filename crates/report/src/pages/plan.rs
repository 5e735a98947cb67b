//! The waterfall first, and then each step with all that a reader needs to trust it.

use super::{gaps, opening, speed};
use crate::documents::{Advice, Declined, Plan, PlanTotals, Step, StepFigures, Subject, Term};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::Sheet;
use crate::words::{MoneyFormat, apportioned, bar, counted, hours, number, percent};
use crate::{Detail, Render};

const BAR_WIDTH: usize = 10;
const BRIEF_STEPS: usize = 5;
const BRIEF_SUBJECTS: usize = 4;

impl Render for Plan {
    fn page(&self, detail: Detail) -> Page {
        let money_format = money_format(&self.header.currency, &self.totals);
        let mut page = opening("GPU plan", &self.header);
        let what_if = (!self.only.is_empty()).then(|| format!("What if: only {}.", self.only.join(", ")).into());
        let without = (!self.without.is_empty()).then(|| format!("Without {}.", self.without.join(", ")).into());
        let lines = what_if.into_iter().chain(without).chain([Tone::Strong.of(headline(
            &self.totals,
            self.steps.len(),
            money_format,
        ))]);
        page.add(Block::Lines(lines.chain(self.caveats.iter().map(Text::from)).collect()));
        if !self.steps.is_empty() {
            page.add(Block::Table(self.waterfall(money_format)));
        }
        let shown = if detail == Detail::Brief { BRIEF_STEPS } else { usize::MAX };
        for (number, (step, saving)) in (1..).zip(self.steps.iter().zip(self.savings(money_format))).take(shown) {
            page.heading(format!("{number}. {}", step.figures.summary));
            describe(&mut page, step, saving, money_format, detail);
        }
        if self.steps.len() > shown {
            page.line(
                Tone::Faint.of(format!("--all explains the other {}.", counted(self.steps.len() - shown, "step"))),
            );
        }
        self.add_what_is_no_step(&mut page, detail, money_format);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        const COLUMNS: [&str; 17] = [
            "id",
            "action",
            "cluster",
            "subjects",
            "monthly_saving",
            "standalone_monthly_saving",
            "monthly_cost_after",
            "gpus_freed",
            "effort_hours",
            "risk",
            "estimate",
            "summary",
            "currency",
            "complete",
            "monthly_saving_at_renewal",
            "renews_on",
            "expected_slowdown",
        ];
        let row = |Step { figures: step, monthly_cost_after, speeds, .. }: &Step| {
            let fields = [
                (&step.id).into(),
                step.action.into(),
                step.subjects.first().map(|subject| &subject.cluster).into(),
                (&step.subjects.iter().map(Subject::path).collect::<Vec<_>>().join(" ")).into(),
                step.monthly_saving.into(),
                step.standalone_monthly_saving.into(),
                (*monthly_cost_after).into(),
                step.gpus_freed.into(),
                step.effort_hours.into(),
                step.risk.into(),
                step.estimate.into(),
                (&step.summary).into(),
                (&self.header.currency).into(),
                self.header.complete.into(),
                step.monthly_saving_at_renewal.into(),
                step.renews_on.as_ref().into(),
                speeds.slowdown.map(|slowdown| slowdown.expected).into(),
            ];
            COLUMNS.into_iter().zip(fields).collect()
        };
        Sheet::of(&COLUMNS, self.steps.iter().map(row))
    }
}

impl Plan {
    pub(crate) fn add_what_is_no_step(&self, page: &mut Page, detail: Detail, money_format: MoneyFormat) {
        let shown = if detail == Detail::Brief { BRIEF_STEPS } else { usize::MAX };
        if !self.advice.is_empty() {
            page.heading("Estimates that no replay can show (they are in no total)");
            let item = |advice: &Advice| Item {
                lead: Tone::Strong.of(format!("{}: {}", advice.rule, advice.subject.path())),
                lines: vec![
                    (&advice.summary).into(),
                    Tone::Faint.of(format!(
                        "About {} a month, {}.",
                        money_format.money(advice.estimated_monthly_saving),
                        advice.basis
                    )),
                ],
            };
            page.add(Block::List(self.advice.iter().take(shown).map(item).collect()));
        }
        if !self.declined.is_empty() {
            page.heading("Declined");
            let item = |declined: &Declined| Item {
                lead: Tone::Strong.of(format!(
                    "{}: {}",
                    declined.action,
                    few(declined.subjects.iter().map(Subject::path).collect(), detail).join(", ")
                )),
                lines: why_declined(declined, money_format, detail),
            };
            page.add(Block::List(self.declined.iter().map(item).collect()));
        }
        if !self.autoscaled_pools.is_empty() {
            page.heading("Pools that autoscale, replayed unchanged");
            let rows = self.autoscaled_pools.iter().map(|pool| {
                let verdict = if pool.is_close { "within 5%" } else { "savings are estimates" };
                let cells = [
                    pool.pool.name.clone(),
                    hours(pool.actual_node_hours),
                    hours(pool.replayed_node_hours),
                    verdict.to_owned(),
                ];
                cells.map(Text::from).into()
            });
            page.add(Block::Table(Table::new(["pool", ">node-hours", ">replayed", "match"], rows)));
        }
    }

    /// Rounded so that they add up to the rounded total.
    pub(crate) fn savings(&self, money_format: MoneyFormat) -> Vec<f64> {
        apportioned(
            &self.steps.iter().map(|step| step.figures.monthly_saving).collect::<Vec<_>>(),
            money_format.decimals,
        )
    }

    fn waterfall(&self, money_format: MoneyFormat) -> Table {
        let today = self.totals.monthly_cost;
        let rounded = |amount: f64| apportioned(&[amount], money_format.decimals)[0];
        let level = |name: &str, bill: f64, tone: Tone| -> Vec<Text> {
            let cells =
                ["".into(), tone.of(name), "".into(), "".into(), "".into(), tone.of(money_format.money(bill.max(0.0)))];
            cells.into_iter().chain([Tone::Faint.of(bar(bill / today, BAR_WIDTH))]).collect()
        };
        let (mut rows, mut bill) = (vec![level("today", rounded(today), Tone::Strong)], rounded(today));
        for (index, (Step { figures: step, .. }, saving)) in
            self.steps.iter().zip(self.savings(money_format)).enumerate()
        {
            bill -= saving;
            let mut row = level(step.action, bill, Tone::Plain);
            row[0] = (index + 1).to_string().into();
            row[2] = step.id.split_once('/').map_or("", |(_, pool)| pool).into();
            row[3] = format!("{} h", number(step.effort_hours.ceil(), 0)).into();
            row[4] = format!("{}{}", if step.estimate { "~" } else { "" }, money_format.money(saving)).into();
            rows.push(row);
        }
        rows.push(level("planned", bill, Tone::Strong));
        if self.steps.iter().all(|step| step.figures.monthly_saving_at_renewal == 0.0) {
            return Table::new([">#", "step", "pool", ">effort", ">saves", ">bill", ""], rows);
        }
        let steps = self.steps.iter().map(|step| money_format.money(step.figures.monthly_saving_at_renewal));
        let total = money_format.money(self.totals.monthly_saving_at_renewal);
        for (row, later) in rows.iter_mut().zip([String::new()].into_iter().chain(steps).chain([total])) {
            row[6] = row[1].tone.of(later);
        }
        Table::new([">#", "step", "pool", ">effort", ">saves", ">bill", ">at renewal"], rows)
    }
}

pub(crate) fn money_format<'a>(currency: &'a str, totals: &PlanTotals) -> MoneyFormat<'a> {
    MoneyFormat::fitting(currency, totals.monthly_cost)
}

pub(crate) fn headline(totals: &PlanTotals, steps: usize, money_format: MoneyFormat) -> String {
    if steps == 0 {
        return "The plan has no step.".to_owned();
    }
    let (cost, saving) = (totals.monthly_cost, totals.monthly_saving);
    let (steps, verb) = (counted(steps, "step"), if steps == 1 { "s" } else { "" });
    let frees = format!("free{verb} {} GPUs", hours(totals.gpus_freed));
    let later = at_renewal(totals.monthly_saving_at_renewal, &totals.renews_on, money_format);
    let now = match (saving > 0.0, totals.gpus_freed >= 0.05) {
        (false, false) => format!("{steps} save{verb} no cash, and shorten{verb} the waits of jobs."),
        (false, true) => {
            format!("{steps} {frees}, and save{verb} no cash{}.", if later.is_empty() { "" } else { " now" })
        }
        (true, does_free) => format!(
            "{steps} save{verb} {} of {} a month ({}){}.",
            money_format.money(saving),
            money_format.money(cost),
            percent(Some(saving / cost)),
            if does_free { format!(", and {frees}") } else { String::new() }
        ),
    };
    now + &later
}

/// The sentence on a saving at renewal, after a space. It is empty if there is none.
pub(crate) fn at_renewal(saving: f64, renews_on: &Option<String>, money_format: MoneyFormat) -> String {
    let (amount, day) = (money_format.money(saving.abs()), renews_on.as_ref().map(|day| format!(" after {day}")));
    match saving {
        _ if !money_format.shows(saving) => String::new(),
        ..0.0 => format!(" It fills prepaid capacity, so {amount} a month less is saved at renewal."),
        _ => format!(" Not renewing the freed capacity{} saves {amount} a month.", day.unwrap_or_default()),
    }
}

/// The sentences on the waiting that a step ends, each after a space.
pub(crate) fn waiting(
    StepFigures { waiting_gpu_hours_ended: ended, lost_gpu_hours: lost, .. }: &StepFigures,
) -> String {
    let ends = (*ended >= 0.05).then(|| format!(" It ends {} GPU-hours of waiting in the window.", hours(*ended)));
    let loses = (*lost >= 0.05).then(|| format!(" Preemptions lose {} GPU-hours of work.", hours(*lost)));
    ends.into_iter().chain(loses).collect()
}

pub(crate) fn describe(page: &mut Page, step: &Step, saving: f64, money_format: MoneyFormat, detail: Detail) {
    let figures = &step.figures;
    let changes =
        figures.subjects.iter().zip(&step.changes).map(|(subject, change)| format!("{}: {change}", subject.path()));
    let alone = money_format.money(figures.standalone_monthly_saving);
    let is_apart = alone == money_format.money(figures.monthly_saving);
    let lead = format!(
        "In {}. Saves {}{} a month{}. Frees {} GPUs.",
        figures.subjects.first().map_or("", |subject| &subject.cluster),
        if figures.estimate { "about " } else { "" },
        money_format.money(saving),
        if is_apart { String::new() } else { format!(" after the steps before it, or {alone} alone") },
        hours(figures.gpus_freed),
    );
    page.line(
        lead + &at_renewal(figures.monthly_saving_at_renewal, &figures.renews_on, money_format) + &waiting(figures),
    );
    let signed = |text: String, value: f64| if value < 0.0 { format!("-{text}") } else { text };
    let term = |term: &Term| {
        let time = signed(hours(term.node_hours.abs()), term.node_hours);
        let saving = signed(money_format.money(term.monthly_saving.abs()), term.monthly_saving);
        let price =
            term.node_hour.map(|price| MoneyFormat { decimals: 3, ..money_format }.money(price)).unwrap_or_default();
        [term.description.clone(), if term.node_hours == 0.0 { String::new() } else { time }, price, saving]
            .map(Text::from)
            .into()
    };
    if !step.arithmetic.is_empty() {
        page.add(Block::Table(Table::new(
            ["a month of", ">node-hours", ">price", ">saves"],
            step.arithmetic.iter().map(term),
        )));
    }
    let item = |lead: String, lines: &[String]| Item {
        lead: Tone::Strong.of(lead),
        lines: lines.iter().map(Text::from).collect(),
    };
    let speeds = &step.speeds.speeds;
    let shown = if detail == Detail::Brief { 1 } else { usize::MAX };
    let tables = speeds.iter().filter_map(|speed| speed::machines(speed, money_format)).take(shown);
    tables.for_each(|table| page.add(Block::Table(table)));
    let mut items = vec![
        item("Change".to_owned(), &few(changes.collect(), detail)),
        item("Speed".to_owned(), &few(speeds.iter().map(speed::sentence).collect(), detail)),
        item("Assumes".to_owned(), &step.assumptions),
        item(format!("Risk: {}", figures.risk), &step.risks),
        item("Check".to_owned(), std::slice::from_ref(&step.check)),
    ];
    items.retain(|item| !item.lines.is_empty());
    page.add(Block::List(items));
}

fn why_declined(declined: &Declined, money_format: MoneyFormat, detail: Detail) -> Vec<Text> {
    let Some(forgone) = declined.forgone_monthly_saving else { return vec![(&declined.reason).into()] };
    let saving = money_format.shows(forgone).then(|| format!(" That forgoes {} a month.", money_format.money(forgone)));
    let speeds = few(declined.speeds.speeds.iter().map(speed::sentence).collect(), detail);
    [declined.reason.clone() + &saving.unwrap_or_default()].into_iter().chain(speeds).map(Text::from).collect()
}

fn few(mut all: Vec<String>, detail: Detail) -> Vec<String> {
    if detail == Detail::Brief && all.len() > BRIEF_SUBJECTS + 1 {
        let more = all.drain(BRIEF_SUBJECTS..).count();
        all.push(format!("and {more} more"));
    }
    all
}
