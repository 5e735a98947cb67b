use super::{bill, gaps, opening};
use crate::documents::{Charges, Header, LineKind, Statement, TeamCharges};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, hours};
use crate::{Detail, Render};

impl Render for Statement {
    fn page(&self, _: Detail) -> Page {
        let zone = self.header.window.as_ref().map_or("UTC", |window| &window.timezone);
        let mut page = opening(
            &format!("GPU statement for {}, {zone}", self.month),
            &Header { window: None, ..self.header.clone() },
        );
        page.line(self.state());
        let money_format = MoneyFormat { currency: &self.header.currency, decimals: 2 };
        page.add(Block::Table(self.charges(money_format)));
        self.add_what_follows(&mut page, money_format);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |TeamCharges { team, charges, budget, forecast }: &TeamCharges| -> Vec<(&str, Field)> {
            vec![
                ("month", (&self.month).into()),
                ("team", team.into()),
                ("gpu_hours", charges.gpu_hours.into()),
                ("unpriced_gpu_hours", charges.unpriced_gpu_hours.into()),
                ("direct_cost", charges.direct_cost.into()),
                ("shared_cost", charges.shared_cost.into()),
                ("adjustments", charges.adjustments.into()),
                ("cost", charges.cost.into()),
                ("budget", (*budget).into()),
                ("forecast", (*forecast).into()),
                ("currency", (&self.header.currency).into()),
                ("closed", self.closed_at.is_some().into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["month", "team"], self.teams.iter().map(row))
    }
}

impl Statement {
    pub(crate) fn state(&self) -> String {
        let unfinished = self.header.window.as_ref().filter(|window| window.to != self.period[1]);
        match (&self.closed_at, unfinished) {
            (Some(time), _) => format!("Closed at {time}."),
            (None, Some(window)) => format!("Open, and up to {}.", window.to),
            (None, None) => "Open: it can still change, until --close freezes it.".to_owned(),
        }
    }

    /// All below the table of teams.
    pub(crate) fn add_what_follows(&self, page: &mut Page, money_format: MoneyFormat) {
        let budgeted: Vec<&TeamCharges> = self.teams.iter().filter(|team| team.budget.is_some()).collect();
        if !budgeted.is_empty() {
            page.heading("Budgets");
            let row = |team: &&TeamCharges| {
                let figures = [(&team.team).into(), money_format.money(team.charges.cost).into()];
                figures.into_iter().chain(bill::standing(team.budget, team.forecast, money_format)).collect()
            };
            page.add(Block::Table(Table::new(
                ["team", ">charged", ">budget", ">forecast", ""],
                budgeted.iter().map(row),
            )));
        }
        let adjustments = self.lines.iter().filter(|line| line.charge == LineKind::Adjustment);
        let rows: Vec<Vec<Text>> = adjustments
            .map(|line| {
                vec![
                    line.item.clone().unwrap_or_default().into(),
                    (&line.team).into(),
                    money_format.signed(line.cost).into(),
                ]
            })
            .collect();
        if !rows.is_empty() {
            page.heading("Adjustments of closed months");
            page.add(Block::Table(Table::new(["month", "team", ">change"], rows)));
        }
        bill::reconciliation(page, self.bill.as_ref(), money_format.currency);
    }

    fn charges(&self, money_format: MoneyFormat) -> Table {
        let is_adjusted = self.teams.iter().any(|team| team.charges.adjustments != 0.0);
        let row = |team: &str, charges: &Charges, tone: Tone| {
            let mut cells = vec![
                team.to_owned(),
                hours(charges.gpu_hours),
                money_format.money(charges.direct_cost),
                money_format.money(charges.shared_cost),
            ];
            cells.extend(is_adjusted.then(|| money_format.signed(charges.adjustments)));
            cells.push(money_format.cost(charges.amount()));
            cells.into_iter().map(|cell| tone.of(cell)).collect()
        };
        let titles = ["team", ">GPU-hours", ">direct", ">shared", ">adjusted", ">cost"];
        let rows = self.teams.iter().map(|team| row(&team.team, &team.charges, Tone::Plain));
        Table::new(
            titles.into_iter().filter(|title| is_adjusted || *title != ">adjusted"),
            rows.chain([row("total", &self.total, Tone::Strong)]),
        )
    }
}
