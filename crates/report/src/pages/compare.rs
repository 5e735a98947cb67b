use super::{gaps, opening};
use crate::documents::{BeforeAndAfter, Comparison, FindingInBrief, ModelMovement, Movement, Saving};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, apportioned, compact, hours, kpi_format};
use crate::{Detail, Render};

const FIRST_FEW: usize = 8;

impl Render for Comparison {
    fn page(&self, detail: Detail) -> Page {
        let mut page = opening("GPU spend compared", &self.header);
        let Movement { before, after, change, .. } = &self.total;
        let money_format = MoneyFormat::fitting(&self.header.currency, before.cost.max(after.cost));
        let share = if before.cost > 0.0 && change.abs() * 200.0 > before.cost {
            format!(" ({:+.0}%)", change / before.cost * 100.0)
        } else {
            String::new()
        };
        page.add(Block::Lines(vec![
            format!("Against {}.", self.against.title).into(),
            Tone::Strong.of(format!(
                "Spend went from {} to {}: {}{share}.",
                money_format.cost(*before),
                money_format.cost(*after),
                money_format.signed(*change)
            )),
            format!("GPU-hours went from {} to {}.", hours(before.gpu_hours), hours(after.gpu_hours)).into(),
        ]));
        page.heading("What moved, and why");
        let teams = self.teams.iter().map(|team| movement(&team.team, &team.movement, Tone::Plain, money_format));
        let titles = ["team", ">before", ">after", ">change", ">hours", ">rate", ">mix"];
        page.add(Block::Table(Table::new(
            titles,
            teams.chain([movement("total", &self.total, Tone::Strong, money_format)]),
        )));
        page.line(Tone::Faint.of("Hours: more or fewer GPU-hours. Rate: other prices for the same GPUs. Mix: other models or capacity types."));
        let most = if detail == Detail::Full { usize::MAX } else { FIRST_FEW };
        self.add_what_follows(&mut page, most, money_format, "Add --all.");
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |record: &str,
                   name: &str,
                   [before, after]: [Option<f64>; 2],
                   movement: Option<&Movement>|
         -> Vec<(&str, Field)> {
            vec![
                ("record", record.into()),
                ("name", name.into()),
                ("before", before.into()),
                ("after", after.into()),
                ("change", movement.map(|movement| movement.change).into()),
                ("hours", movement.map(|movement| movement.hours).into()),
                ("rate", movement.map(|movement| movement.rate).into()),
                ("mix", movement.map(|movement| movement.mix).into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        let moved = |record, name: &str, movement: &Movement| {
            row(record, name, [movement.before.cost, movement.after.cost].map(Some), Some(movement))
        };
        let both = |record, name: &str, values: &BeforeAndAfter| row(record, name, [values.before, values.after], None);
        let mut rows = vec![moved("total", "all", &self.total)];
        rows.extend(self.teams.iter().map(|team| moved("team", &team.team, &team.movement)));
        rows.extend(self.kpis.iter().map(|(name, values)| both("kpi", name, values)));
        rows.extend(self.savings.iter().map(|saving| {
            row("saving", &saving.id, [Some(saving.predicted_monthly_saving), saving.arrived_monthly_saving], None)
        }));
        rows.extend(
            self.new_findings.iter().map(|finding| row("finding", &finding.id, [None, Some(finding.cost)], None)),
        );
        rows.extend(
            self.gone_findings.iter().map(|finding| row("finding", &finding.id, [Some(finding.cost), None], None)),
        );
        for served in &self.models {
            rows.push(both("cost_per_request", &served.model, &served.cost_per_request));
            rows.push(both("cost_per_1k_tokens", &served.model, &served.cost_per_1k_tokens));
            rows.push(both("mean_latency_seconds", &served.model, &served.mean_latency_seconds));
        }
        Sheet::of(&[], rows)
    }
}

impl Comparison {
    /// All below the table of teams. Of each list it has `most`, and `hint` says how to see the rest.
    pub(crate) fn add_what_follows(&self, page: &mut Page, most: usize, money_format: MoneyFormat, hint: &str) {
        let more = |page: &mut Page, all: usize| {
            (all > most).then(|| page.line(Tone::Faint.of(format!("{} more. {hint}", all - most))))
        };
        self.add_savings(page, most, money_format);
        more(page, self.savings.len());
        for (title, all) in [("New findings", &self.new_findings), ("Findings that are gone", &self.gone_findings)] {
            findings(page, title, all, most, money_format);
            more(page, all.len());
        }
        self.add_figures(page, money_format);
    }

    fn add_savings(&self, page: &mut Page, most: usize, money_format: MoneyFormat) {
        if self.savings.is_empty() {
            return;
        }
        page.heading("Predicted savings, and what arrived, in a month");
        let item = |saving: &Saving| {
            let arrived = saving.arrived_monthly_saving.map_or("What arrived is not known".to_owned(), |arrived| {
                format!("{} arrived", money_format.money(arrived))
            });
            let state = if saving.still_proposed { "The plan still has it." } else { "The plan no longer has it." };
            let figures =
                format!("{} predicted. {arrived}. {state}", money_format.money(saving.predicted_monthly_saving));
            let cluster =
                saving.cluster.as_ref().filter(|_| self.savings.iter().any(|other| other.cluster != saving.cluster));
            let lead = cluster.map_or(saving.summary.clone(), |cluster| format!("{cluster}: {}", saving.summary));
            Item { lead: lead.into(), lines: vec![figures.into()] }
        };
        page.add(Block::List(self.savings.iter().take(most).map(item).collect()));
        page.line(Tone::Faint.of(
            "What arrived is the fall in a step's pools at the earlier rates, so a change in their work is in it too.",
        ));
    }

    fn add_figures(&self, page: &mut Page, money_format: MoneyFormat) {
        let row = |name: String, values: &BeforeAndAfter, write: &dyn Fn(f64) -> String| -> Option<Vec<Text>> {
            let [before, after] =
                [values.before, values.after].map(|figure| figure.map_or("-".to_owned(), write).into());
            values.before.or(values.after).map(|_| vec![name.into(), before, after])
        };
        let (money, seconds) = (|cost| money_format.exact(cost), |time| format!("{} s", compact(time)));
        let kpi = |(name, values): (&String, &BeforeAndAfter)| {
            let (title, figure) = kpi_format(name, money_format);
            row(title.to_owned(), values, &figure)
        };
        let model = |served: &ModelMovement| {
            let name = |what: &str| format!("{}: {what}", served.model.rsplit('/').next().unwrap_or_default());
            [
                row(name("a request"), &served.cost_per_request, &money),
                row(name("1k tokens"), &served.cost_per_1k_tokens, &money),
                row(name("latency"), &served.mean_latency_seconds, &seconds),
            ]
        };
        let tables: [(_, Vec<_>); 2] = [
            ("KPIs", self.kpis.iter().filter_map(kpi).collect()),
            ("Served models", self.models.iter().flat_map(model).flatten().collect()),
        ];
        for (title, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            page.heading(title);
            page.add(Block::Table(Table::new(["figure", ">before", ">after"], rows)));
        }
    }
}

fn movement(name: &str, movement: &Movement, tone: Tone, money_format: MoneyFormat) -> Vec<Text> {
    let causes = apportioned(&[movement.hours, movement.rate, movement.mix], money_format.decimals);
    let causes = causes.into_iter().map(|amount| money_format.signed(amount));
    let cells = [
        name.to_owned(),
        money_format.cost(movement.before),
        money_format.cost(movement.after),
        money_format.signed(movement.change),
    ];
    cells.into_iter().chain(causes).map(|cell| tone.of(cell)).collect()
}

fn findings(page: &mut Page, title: &str, all: &[FindingInBrief], most: usize, money_format: MoneyFormat) {
    if all.is_empty() {
        return;
    }
    page.heading(title);
    let row = |finding: &FindingInBrief| {
        vec![
            money_format.money(finding.cost).into(),
            (&finding.rule).into(),
            format!("{} {}", finding.subject.kind, finding.subject.path()).into(),
        ]
    };
    page.add(Block::Table(Table::new([">at stake", "rule", "subject"], all.iter().take(most).map(row)).summary()));
}
