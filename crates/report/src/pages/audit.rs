//! The first screen says how much was spent, how much was waste, what to do first, and what was not seen.

use std::cmp::Ordering;

use super::{audit_sheet, bill, cost, findings, gaps, opening, plan, units};
use crate::documents::{Amount, Audit, Finding, Kpi, StepFigures, Subject};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::Sheet;
use crate::words::{MoneyFormat, apportioned, bar, counted, hours, kpi_format, percent, sparkline};
use crate::{Detail, Render};

const MEANINGS: [&str; 7] = [
    "held and working",
    "held, partly working",
    "waste: held, doing nothing",
    "waste: jobs that failed",
    "held, no telemetry",
    "waste: free, on a node in use",
    "waste: whole nodes unused",
];
const NOTABLE_SHARE: f64 = 0.1;
const BAR_WIDTH: usize = 18;
const ON_FIRST_SCREEN: usize = 3;
/// The sparkline spans at least this much utilization, so that a flat day looks flat.
const LEAST_RANGE: f64 = 0.1;

impl Render for Audit {
    fn page(&self, detail: Detail) -> Page {
        let layout = Layout { audit: self, money_format: MoneyFormat::fitting(&self.header.currency, self.total.cost) };
        let mut page = opening("GPU audit", &self.header);
        if layout.has_gap("no-match") || self.fleet.nodes == 0 {
            units::models(&mut page, &self.models, layout.money_format);
            gaps(&mut page, &self.header.gaps);
            return page;
        }
        if !self.rules.is_empty() {
            page.line(format!("{} of {}.", counted(self.findings.len(), "finding"), self.rules.join(", ")));
            findings::add(
                &mut page,
                &self.findings,
                |subject| layout.subject(subject),
                layout.money_format,
                Detail::Full,
            );
            gaps(&mut page, &self.header.gaps);
            return page;
        }
        page.add(Block::Lines(layout.headline()));
        layout.things_to_do(&mut page);
        page.add(Block::Table(layout.buckets()));
        layout.daily_rhythm().into_iter().for_each(|table| page.add(Block::Table(table)));
        if self.plan.as_ref().is_none_or(|headline| headline.steps.is_empty()) {
            layout.causes(&mut page);
        }
        layout.unseen(&mut page);
        layout.next_commands(&mut page);
        for (title, rows) in [("Who paid", &self.top_payers), ("Most expensive workloads", &self.top_workloads)] {
            if let Some(first) = rows.first() {
                page.heading(title);
                let columns: Vec<String> = first.key.keys().cloned().collect();
                page.add(Block::Table(cost::table(&columns[..1], &columns, rows, None, layout.money_format)));
            }
        }
        bill::commitments(&mut page, &self.unused_commitments, layout.money_format);
        bill::reconciliation(&mut page, self.bill.as_ref(), &self.header.currency);
        bill::budgets(&mut page, &self.budgets, layout.money_format);
        page.heading("KPIs");
        page.add(Block::Table(layout.kpis()));
        units::models(&mut page, &self.models, layout.money_format);
        findings::add(&mut page, &self.findings, |subject| layout.subject(subject), layout.money_format, detail);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        audit_sheet::sheet(self)
    }
}

/// That of the bucket at `place`.
pub(crate) fn meaning(audit: &Audit, place: usize) -> &'static str {
    let is_in_doubt = place == MEANINGS.len() - 1 && audit.header.gaps.iter().any(|gap| gap.code == "unknown-holders");
    if is_in_doubt { "no holder is known" } else { MEANINGS[place] }
}

struct Layout<'a> {
    audit: &'a Audit,
    money_format: MoneyFormat<'a>,
}

impl Layout<'_> {
    /// An amount's part in the bill, or in the hours where nothing has a price.
    fn weight(&self, amount: &Amount) -> f64 {
        if self.audit.total.cost > 0.0 { amount.cost } else { amount.gpu_hours }
    }

    fn has_gap(&self, code: &str) -> bool {
        self.audit.header.gaps.iter().any(|gap| gap.code == code)
    }

    fn headline(&self) -> Vec<Text> {
        let Audit { total, waste, fleet, kpis, .. } = self.audit;
        let gpus = match hours(fleet.mean_gpus).trim_end_matches(".0") {
            "1" => "1 GPU".to_owned(),
            many => format!("{many} GPUs"),
        };
        let size = format!("{gpus} on average, in {}", counted(fleet.clusters, "cluster"));
        let share = percent((self.weight(total) > 0.0).then(|| self.weight(waste) / self.weight(total)));
        let about = if self.has_gap("estimated-price") { "about " } else { "" };
        let (spent, wasted) = if total.cost == 0.0 && total.unpriced_gpu_hours > 0.0 {
            (
                format!("Paid for {} GPU-hours at an unknown price: {size}.", hours(total.gpu_hours)),
                format!("{} GPU-hours", hours(waste.gpu_hours)),
            )
        } else {
            (
                format!(
                    "Spent {about}{} on {} GPU-hours: {size}.",
                    self.money_format.cost(*total),
                    hours(total.gpu_hours)
                ),
                self.money_format.cost(*waste),
            )
        };
        let kpi = |name: &str| kpis.get(name).and_then(|kpi| Some((kpi.value?, kpi.target)));
        let wasted = match (kpi("waste_ratio"), kpi("gpu_utilization")) {
            (None, _) => "How much was waste can't be told; the gaps say why.".to_owned(),
            (Some(_), None) => format!("Wasted {wasted}, or {share}."),
            (Some(_), Some((value, target))) => {
                format!(
                    "Wasted {wasted}, or {share}. Held GPUs were {} utilized; the target is {}.",
                    percent(Some(value)),
                    percent(target)
                )
            }
        };
        let lines = [spent, wasted].into_iter().map(|line| Tone::Strong.of(line));
        lines.chain(self.estimates().map(|line| Tone::Alarm.of(line))).collect()
    }

    /// Says so if much of the total rests on estimated prices.
    fn estimates(&self) -> Option<String> {
        let gaps = self.audit.header.gaps.iter().filter(|gap| gap.code == "estimated-price");
        let share = gaps.filter_map(|gap| gap.affects).map(|amount| amount.cost).sum::<f64>() / self.audit.total.cost;
        (share >= NOTABLE_SHARE).then(|| {
            format!("Prices are estimates for {} of the cost. Set what you pay with a [[price]].", percent(Some(share)))
        })
    }

    fn buckets(&self) -> Table {
        let buckets = &self.audit.buckets;
        let weights: Vec<f64> = buckets.values().map(|amount| self.weight(amount)).collect();
        let (largest, all) = (
            weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max),
            weights.iter().sum::<f64>().max(f64::MIN_POSITIVE),
        );
        let costs =
            apportioned(&buckets.values().map(|amount| amount.cost).collect::<Vec<_>>(), self.money_format.decimals);
        let shares = apportioned(&weights.iter().map(|weight| weight / all).collect::<Vec<_>>(), 2);
        let row = |(index, (name, amount)): (usize, (&&str, &Amount))| {
            let figure = if self.audit.total.cost > 0.0 {
                self.money_format.cost(Amount { cost: costs[index], ..*amount })
            } else {
                format!("{} h", hours(amount.gpu_hours))
            };
            let bar = Tone::Bucket(index).of(bar(weights[index] / largest, BAR_WIDTH));
            vec![
                (*name).into(),
                bar,
                figure.into(),
                percent(Some(shares[index])).into(),
                Tone::Faint.of(meaning(self.audit, index)),
            ]
        };
        Table::new(["Bucket", "", ">Cost", ">Share", "Meaning"], buckets.iter().enumerate().map(row)).summary()
    }

    fn daily_rhythm(&self) -> Option<Table> {
        let of_hour = |hour| self.audit.by_hour_of_day.iter().find(|other| other.hour == hour)?.utilization;
        let values: Vec<Option<f64>> = (0..24).map(of_hour).collect();
        let known = values.iter().flatten().copied();
        let (least, most) =
            (known.clone().reduce(f64::min)?, known.clone().reduce(f64::max).filter(|_| known.count() > 1)?);
        let floor = (most - LEAST_RANGE).min(least).max(0.0);
        let line = format!("00h {} 23h", sparkline(&values, floor, most.max(LEAST_RANGE)));
        let range = format!("utilization {} to {}", percent(Some(least)), percent(Some(most)));
        Some(
            Table::new(
                ["", "Hour of day", "Range"],
                [vec!["by hour".into(), Tone::Bucket(0).of(line), Tone::Faint.of(range)]],
            )
            .summary(),
        )
    }

    /// The steps of the plan that gain most. Their figures are of a month, so they stand apart from the window's.
    fn things_to_do(&self, page: &mut Page) {
        let Some(headline) = self.audit.plan.as_ref().filter(|headline| !headline.steps.is_empty()) else { return };
        let money_format = plan::money_format(self.money_format.currency, &headline.totals);
        let gain = |step: &StepFigures| [step.monthly_saving, step.monthly_saving_at_renewal, step.gpus_freed];
        let mut steps: Vec<&StepFigures> = headline.steps.iter().collect();
        steps.sort_by(|a, b| gain(b).partial_cmp(&gain(a)).unwrap_or(Ordering::Equal));
        let row = |step: &&StepFigures| {
            let gain = match gain(step) {
                [now, ..] if now > 0.0 => {
                    format!("{}{}", if step.estimate { "~" } else { "" }, money_format.money(now))
                }
                [_, later, _] if later > 0.0 => format!("{} at renewal", money_format.money(later)),
                [.., gpus] if gpus > 0.0 => format!("{} GPUs", hours(gpus)),
                _ => "shorter waits".to_owned(),
            };
            vec![Tone::Strong.of(gain), (&step.summary).into()]
        };
        let saved = money_format.money(headline.totals.monthly_saving);
        let count = counted(headline.steps.len(), "step");
        page.heading(format!("Largest things to do, by monthly saving ({saved} in {count})"));
        page.add(Block::Table(Table::new([">A month", "Step"], steps.iter().take(ON_FIRST_SCREEN).map(row)).summary()));
        page.heading("What the window was spent on");
    }

    fn causes(&self, page: &mut Page) {
        let largest = |group: &'_ [Finding]| {
            // An estimate is of a change that could be made, and not of waste.
            let of_waste = group.iter().rev().filter(|finding| finding.estimate.is_none());
            let finding = of_waste.max_by(|a, b| self.weight(&a.at_stake).total_cmp(&self.weight(&b.at_stake)))?;
            Some(vec![
                self.money_format.cost(finding.at_stake).into(),
                finding.rule.into(),
                self.subject(&finding.subject).into(),
            ])
        };
        let rows: Vec<_> =
            findings::groups(&self.audit.findings, false).filter_map(largest).take(ON_FIRST_SCREEN).collect();
        if rows.is_empty() {
            let has_abstained = self.has_gap("rule-abstained") || self.has_gap("missing-input");
            return page.line(if has_abstained {
                "Causes: none found, but not every rule could run."
            } else {
                "Causes: no rule found waste."
            });
        }
        page.heading("Largest causes");
        page.add(Block::Table(Table::new([">At stake", "Rule", "Subject"], rows).summary()));
    }

    fn unseen(&self, page: &mut Page) {
        let gaps = &self.audit.header.gaps;
        if gaps.is_empty() {
            return page.line("Not seen: nothing. Every hour has a price, and every held GPU has telemetry.");
        }
        page.heading(if gaps.len() > ON_FIRST_SCREEN {
            format!("Not seen ({ON_FIRST_SCREEN} of {} gaps)", gaps.len())
        } else {
            "Not seen".to_owned()
        });
        let rows = gaps
            .iter()
            .take(ON_FIRST_SCREEN)
            .map(|gap| vec![gap.message.split_inclusive(". ").next().unwrap_or_default().trim().into()]);
        page.add(Block::Table(Table::new(["Gap"], rows).summary()));
    }

    /// The commands that matter for this kind of fleet.
    fn next_commands(&self, page: &mut Page) {
        let Audit { fleet, plan, bill, header, .. } = self.audit;
        let all = [
            (
                plan.as_ref().is_some_and(|plan| !plan.steps.is_empty()),
                "plan",
                "each step, with its risk and its manifests",
            ),
            (fleet.is_prepaid, "commit", "how many prepaid nodes to renew"),
            (fleet.has_queues, "queues", "who waits for GPUs, and what other quotas would change"),
            (bill.is_some(), "statement", "what each team is charged for a month"),
            (!header.gaps.is_empty(), "doctor", "how to close the gaps"),
        ];
        let rows = all.into_iter().filter(|(applies, ..)| *applies);
        let rows: Vec<_> =
            rows.map(|(_, name, about)| vec![format!("gpuspend {name}").into(), Tone::Faint.of(about)]).collect();
        if !rows.is_empty() {
            page.heading("Next");
            page.add(Block::Table(Table::new(["Command", "Shows"], rows).summary()));
        }
    }

    fn kpis(&self) -> Table {
        let row = |(name, kpi @ Kpi { value, target, goal, needs }): (&&str, &Kpi)| {
            let (_, figure) = kpi_format(name, self.money_format);
            let verdict = match (kpi.is_met(), needs) {
                (_, Some(needs)) => Tone::Faint.of(format!("needs {needs}")),
                (Some(true), _) => "met".into(),
                (Some(false), _) => Tone::Alarm.of("missed"),
                (None, _) => "".into(),
            };
            let target = target.map_or((*goal).to_owned(), |target| format!("{goal} {}", figure(target)));
            // The headline's share is of the cost.
            let target = if *name == "waste_ratio" { target + " of GPU-hours" } else { target };
            vec![(*name).into(), value.map_or("-".to_owned(), figure).into(), Tone::Faint.of(target), verdict]
        };
        Table::new(["KPI", ">Value", "Target", ""], self.audit.kpis.iter().map(row)).summary()
    }

    fn subject(&self, subject: &Subject) -> String {
        let cluster = if self.audit.fleet.clusters > 1 { format!(" in {}", subject.cluster) } else { String::new() };
        format!("{} {}{cluster}", subject.kind, subject.path())
    }
}
