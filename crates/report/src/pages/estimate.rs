use super::{gaps, opening};
use crate::documents::{AddedNodes, EstimatedWorkload, Estimation};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, counted, gpus};
use crate::{Detail, Render};

/// A comment on a pull request may have 65,536 characters.
const MOST_WORKLOADS: usize = 50;

impl Render for Estimation {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("GPU estimate", &self.header);
        self.add_figures(&mut page);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |workload: &EstimatedWorkload| -> Vec<(&str, Field)> {
            vec![
                ("cluster", (&workload.subject.cluster).into()),
                ("namespace", workload.subject.namespace.as_ref().into()),
                ("kind", (&workload.subject.kind).into()),
                ("name", (&workload.subject.name).into()),
                ("team", workload.team.as_ref().into()),
                ("gpus_before", workload.gpus_before.into()),
                ("gpus_after", workload.gpus_after.into()),
                ("monthly_charge_change", workload.monthly_charge_change.into()),
                ("monthly_bill_change_of_all_rows", self.monthly_bill_change.into()),
                ("problem", workload.problem.map(str::to_owned).as_ref().into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["cluster", "namespace", "kind", "name"], self.workloads.iter().map(row))
    }
}

impl Estimation {
    /// The two figures in a sentence or two.
    pub(crate) fn headline(&self) -> String {
        let (money_format, changed) = (self.money_format(), self.changed());
        let moves = |amount: f64| match amount {
            _ if !money_format.shows(amount) => "stays the same".to_owned(),
            0.0.. => format!("rises by {} a month", money_format.money(amount)),
            _ => format!("falls by {} a month", money_format.money(-amount)),
        };
        let unpriced = changed.iter().filter(|workload| workload.problem.is_some()).count();
        let figures = format!(
            "the owners' charge {}, and the bill {}.",
            moves(self.monthly_charge_change),
            moves(self.monthly_bill_change)
        );
        match unpriced {
            _ if changed.is_empty() => "These manifests change no GPUs.".to_owned(),
            0 => format!("In {}, {figures}", self.cluster),
            _ if unpriced == changed.len() => {
                format!("The cost is not known: {} could not be priced.", counted(unpriced, "workload"))
            }
            _ => format!("{} could not be priced. For the others, {figures}", counted(unpriced, "workload")),
        }
    }

    /// All between the title and the gaps.
    pub(crate) fn add_figures(&self, page: &mut Page) {
        let (money_format, changed) = (self.money_format(), self.changed());
        page.line(if self.priced { Tone::Strong } else { Tone::Alarm }.of(self.headline()));
        let change = |amount: Option<f64>| amount.map_or("unknown".to_owned(), |amount| money_format.signed(amount));
        let name = |workload: &EstimatedWorkload| format!("{} {}", workload.subject.kind, workload.subject.path());
        let shown = &changed[..changed.len().min(MOST_WORKLOADS)];
        if !shown.is_empty() {
            let row = |workload: &&EstimatedWorkload| {
                let cells = [
                    name(workload),
                    workload.team.clone().unwrap_or_else(|| "(none)".to_owned()),
                    gpus(workload.gpus_before),
                    workload.gpus_after.map_or("?".to_owned(), gpus),
                    change(workload.monthly_charge_change),
                ];
                cells.map(Text::from).into()
            };
            let titles = ["workload", "team", ">GPUs now", ">after", ">charge a month"];
            page.add(Block::Table(Table::new(titles, shown.iter().map(row))));
        }
        let others =
            [(changed.len() - shown.len(), "more changed"), (self.workloads.len() - changed.len(), "unchanged")];
        for (count, which) in others.into_iter().filter(|(count, _)| *count > 0) {
            page.line(
                Tone::Faint.of(format!("CSV and JSON also have {}.", counted(count, &format!("{which} GPU workload")))),
            );
        }
        if !self.nodes.is_empty() {
            page.heading("Nodes");
            let row = |nodes: &AddedNodes| {
                let count = format!("{}{}", if nodes.nodes < 0.0 { "-" } else { "+" }, gpus(nodes.nodes.abs()));
                [nodes.pool.clone(), nodes.instance_type.clone(), count, change(nodes.monthly_cost_change)]
                    .map(Text::from)
                    .into()
            };
            page.add(Block::Table(Table::new(
                ["pool", "machine", ">nodes", ">bill a month"],
                self.nodes.iter().map(row),
            )));
        }
        let listed: f64 = self.nodes.iter().filter_map(|nodes| nodes.monthly_cost_change).sum();
        let by_commitments = money_format
            .shows(self.monthly_bill_change - listed)
            .then(|| format!("Commitments make that {} a month.", money_format.signed(self.monthly_bill_change)));
        let has_room = self.nodes.is_empty() && self.monthly_charge_change > 0.0;
        let room = has_room.then(|| "The new pods fit on nodes that are paid for already.".to_owned());
        let notes: Vec<Text> = by_commitments.iter().chain(&room).chain(&self.caveats).map(Text::from).collect();
        if !notes.is_empty() {
            page.add(Block::Lines(notes));
        }
        let item = |workload: &&EstimatedWorkload| {
            let advice = workload.advice.iter().map(|advice| match &advice.step {
                Some(step) => format!("Today's plan has the step {step} for it. {}", advice.summary).into(),
                None => Text::from(&advice.summary),
            });
            let problem = workload.problem.map(|problem| Tone::Alarm.of(problem));
            let lines: Vec<Text> =
                problem.into_iter().chain(workload.notes.iter().map(Text::from)).chain(advice).collect();
            (!lines.is_empty()).then(|| Item { lead: Tone::Strong.of(name(workload)), lines })
        };
        let items: Vec<Item> = shown.iter().filter_map(item).collect();
        if !items.is_empty() {
            page.heading("Notes and advice");
            page.add(Block::List(items));
        }
    }

    /// Those that have no price first, and then the largest change.
    fn changed(&self) -> Vec<&EstimatedWorkload> {
        let size = |workload: &EstimatedWorkload| workload.monthly_charge_change.map_or(f64::INFINITY, f64::abs);
        let mut changed: Vec<_> = self.workloads.iter().filter(|workload| workload.changed).collect();
        changed.sort_by(|a, b| size(b).total_cmp(&size(a)));
        changed
    }

    fn money_format(&self) -> MoneyFormat<'_> {
        MoneyFormat::fitting(
            &self.header.currency,
            self.monthly_charge_change.abs().max(self.monthly_bill_change.abs()),
        )
    }
}
