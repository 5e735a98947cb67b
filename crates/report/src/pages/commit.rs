use super::{gaps, opening};
use crate::documents::{Commit, CommitOption, DemandPoint, Elsewhere, Expiry};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, bar, counted, percent};
use crate::{Detail, Render};

const BAR_WIDTH: usize = 30;
const CURVE_ROWS: usize = 8;
const BRIEF_OPTIONS: usize = 3;

impl Render for Commit {
    fn page(&self, detail: Detail) -> Page {
        let mut page = opening("GPU commitments", &self.header);
        self.add_figures(&mut page, detail);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |option: &CommitOption| -> Vec<(&str, Field)> {
            let count = |nodes: Option<usize>| nodes.map(|nodes| nodes as f64).into();
            vec![
                ("instance_type", (&option.key.instance_type).into()),
                ("region", option.key.region.as_ref().into()),
                ("term_months", f64::from(self.term_months).into()),
                ("discount", option.discount.into()),
                ("nodes", count(option.nodes)),
                ("nodes_without_plan", count(option.nodes_without_plan)),
                ("prepaid_nodes", count(Some(option.prepaid_nodes))),
                ("utilization", option.utilization.into()),
                ("monthly_on_demand_cost", option.monthly_on_demand_cost.into()),
                ("monthly_commitment", option.monthly_commitment.into()),
                ("monthly_saving", option.monthly_saving.into()),
                ("monthly_saving_at_three_quarters", option.monthly_saving_at_three_quarters.into()),
                ("monthly_saving_at_half", option.monthly_saving_at_half.into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["instance_type", "region"], self.options.iter().map(row))
    }
}

impl Commit {
    /// The advice in a sentence or two.
    pub(crate) fn headline(&self) -> String {
        let nodes: usize = self.options.iter().filter_map(|option| option.nodes).sum();
        let saving = self.options.iter().filter_map(|option| option.monthly_saving).reduce(|sum, saving| sum + saving);
        let unsized_types = self.options.iter().filter(|option| option.nodes.is_none()).count();
        let advice = match (nodes, saving) {
            _ if self.options.is_empty() => return "No node can be reserved: all are spot or owned.".to_owned(),
            _ if unsized_types == self.options.len() => {
                return "No discount is known. Give one with --discount.".to_owned();
            }
            (0, _) => "No node is needed for long enough to pay for a reservation.".to_owned(),
            (nodes, saving) => {
                let saving = saving.map(|saving| self.money_format().money(saving));
                let saves = saving.map(|saving| format!(" That saves {saving} a month against on-demand prices."));
                let (nodes, term) = (counted(nodes, "node"), counted(self.term_months as usize, "month"));
                format!("After the plan, reserve {nodes} for {term}.{}", saves.unwrap_or_default())
            }
        };
        match unsized_types {
            0 => advice,
            count => format!("{advice} No discount is known for {}: give one with --discount.", counted(count, "type")),
        }
    }

    /// All between the title and the gaps.
    pub(crate) fn add_figures(&self, page: &mut Page, detail: Detail) {
        let (money_format, caveats) = (self.money_format(), self.caveats.iter().map(Text::from));
        page.add(Block::Lines([Tone::Strong.of(self.headline())].into_iter().chain(caveats).collect()));
        let row = |option: &CommitOption| {
            let count = |nodes: Option<usize>| nodes.map_or("-".to_owned(), |nodes| nodes.to_string());
            let [prepaid, nodes, without] =
                [Some(option.prepaid_nodes), option.nodes, option.nodes_without_plan].map(count);
            let saving = option.monthly_saving.map_or("-".to_owned(), |saving| money_format.money(saving));
            [name(option), percent(option.discount), prepaid, nodes, without, saving].map(Text::from).into()
        };
        if !self.options.is_empty() {
            let titles = ["machine", ">off", ">prepaid", ">reserve", ">without plan", ">saves"];
            page.add(Block::Table(Table::new(titles, self.options.iter().map(row))));
        }
        if !self.expires.is_empty() {
            page.heading("What expires");
            let row = |Expiry { until, name, nodes, monthly_cost }: &Expiry| {
                let nodes = nodes.map(|nodes| nodes.to_string()).unwrap_or_default();
                [until.clone(), name.clone(), nodes, money_format.money(*monthly_cost)].map(Text::from).into()
            };
            page.add(Block::Table(Table::new(
                ["last day", "what", ">nodes", ">a month"],
                self.expires.iter().map(row),
            )));
        }
        let shown = if detail == Detail::Brief { BRIEF_OPTIONS } else { usize::MAX };
        self.options.iter().take(shown).for_each(|option| describe(page, option, money_format));
        if self.options.len() > shown {
            page.line(
                Tone::Faint.of(format!("--all explains the other {}.", counted(self.options.len() - shown, "type"))),
            );
        }
    }

    fn money_format(&self) -> MoneyFormat<'_> {
        let cost = self.options.iter().filter_map(|option| option.monthly_on_demand_cost).sum();
        MoneyFormat::fitting(&self.header.currency, cost)
    }
}

fn name(CommitOption { key, .. }: &CommitOption) -> String {
    key.region.as_ref().map_or(key.instance_type.clone(), |region| format!("{} in {region}", key.instance_type))
}

fn describe(page: &mut Page, option: &CommitOption, money_format: MoneyFormat) {
    page.heading(name(option));
    let money = |amount: Option<f64>| amount.map(|amount| money_format.money(amount));
    let outcome =
        |saving: f64| format!("{} {}", if saving < 0.0 { "lose" } else { "save" }, money_format.money(saving.abs()));
    let is_any = option.nodes.is_some_and(|nodes| nodes > 0);
    let falls = option.monthly_saving_at_three_quarters.zip(option.monthly_saving_at_half).filter(|_| is_any);
    let lines = [
        option
            .discount_source
            .as_ref()
            .map(|source| format!("The discount of {} is {source}.", percent(option.discount))),
        option
            .break_even
            .map(|share| format!("A node pays if it is needed for over {} of the time.", percent(Some(share)))),
        money(option.monthly_on_demand_cost).map(|cost| format!("All on demand, a month costs {cost}.")),
        money(option.monthly_commitment.filter(|_| is_any)).map(|cost| {
            format!("The reserved nodes cost {cost} a month, and are {} used.", percent(option.utilization))
        }),
        falls.map(|(quarter, half)| {
            format!(
                "If demand falls by a quarter, they {} a month. If it halves, they {}.",
                outcome(quarter),
                outcome(half)
            )
        }),
        option.demand.is_empty().then(|| "The plan needs none of these nodes.".to_owned()),
    ];
    page.add(Block::Lines(lines.into_iter().flatten().map(Text::from).collect()));
    // The last node that pays is always shown, and so is the peak.
    let every = option.demand.len().div_ceil(CURVE_ROWS).max(1);
    let is_shown = |(place, point): &(usize, &DemandPoint)| {
        place % every == 0 || Some(point.nodes) == option.nodes || place + 1 == option.demand.len()
    };
    let row = |(_, DemandPoint { nodes, share }): (usize, &DemandPoint)| {
        let pays = option.nodes.is_some_and(|reserved| *nodes <= reserved);
        let figures = [nodes.to_string(), percent(Some(*share)), if pays { "reserve" } else { "" }.to_owned()];
        let tone = if pays { Tone::Plain } else { Tone::Faint };
        figures.into_iter().map(Text::from).chain([tone.of(bar(*share, BAR_WIDTH))]).collect()
    };
    if !option.demand.is_empty() {
        let rows = option.demand.iter().enumerate().filter(is_shown).map(row);
        page.add(Block::Table(Table::new([">nodes", ">needed", "", ""], rows)));
    }
    let row = |other: &Elsewhere| {
        let [machine, date] = [&other.instance_type, &other.as_of].map(|text| text.clone().unwrap_or("-".to_owned()));
        [other.provider.to_owned(), machine, date, money_format.money(other.monthly_cost)].map(Text::from).into()
    };
    if !option.elsewhere.is_empty() {
        page.add(Block::Table(Table::new(
            ["elsewhere", "machine", "priced on", ">a month"],
            option.elsewhere.iter().map(row),
        )));
        page.line(Tone::Faint.of(
            "These are on-demand list prices for as many GPU-hours. They leave out the speed of the GPUs' links, CPUs, network, storage, egress, \
             the work of moving, and whether the GPUs are to be had.",
        ));
    }
}
