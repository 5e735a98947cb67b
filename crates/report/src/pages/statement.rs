use super::{bill, gaps, opening};
use crate::documents::{Amount, Charges, Header, Item, LineKind, Statement, TeamCharges};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, counted, hours, percent};
use crate::{Detail, Render};

const MOST_ITEMS: usize = 40;

impl Render for Statement {
    fn page(&self, _: Detail) -> Page {
        let zone = self.header.window.as_ref().map_or("UTC", |window| &window.timezone);
        let mut page = opening(
            &format!("GPU statement for {}, {zone}", self.month),
            &Header { window: None, ..self.header.clone() },
        );
        page.line(self.state());
        if let Some(bill) =
            self.bill.as_ref().filter(|bill| self.closed_at.is_none() && bill.unbilled.cost > bill.matched)
        {
            let share = percent(Some(bill.matched / (bill.matched + bill.unbilled_time + bill.unbilled.cost)));
            page.line(Tone::Alarm.of(format!("The bill prices only {share} of the nodes' cost. The gaps say why.")));
        }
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
        self.add_items(page, money_format);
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

    fn add_items(&self, page: &mut Page, money_format: MoneyFormat) {
        if self.items.is_empty() {
            return;
        }
        page.heading("By workload");
        let row = |name: String, now: Amount, before: Option<Amount>| -> Vec<String> {
            let change = |before: Amount| match now.unpriced_gpu_hours + before.unpriced_gpu_hours {
                0.0 => money_format.signed(now.cost - before.cost),
                _ => "-".to_owned(),
            };
            let beside = before.into_iter().flat_map(|before| [money_format.cost(before), change(before)]);
            [name, hours(now.gpu_hours), money_format.cost(now)].into_iter().chain(beside).collect()
        };
        let name = |Item { team, charge, item, .. }: &Item| {
            let item = item.as_deref().unwrap_or_default();
            let name = match charge {
                LineKind::Shared => "share of unallocated time".to_owned(),
                LineKind::Unallocated => "unallocated time".to_owned(),
                LineKind::Adjustment => format!("correction of {item}"),
                LineKind::Direct | LineKind::UnusedCommitment => item.to_owned(),
            };
            if self.teams.len() > 1 { format!("{team}: {name}") } else { name }
        };
        // What was large in either month is named.
        let size = |item: &Item| item.amount.cost.abs().max(item.before.map_or(0.0, |before| before.cost.abs()));
        let mut places: Vec<usize> = (0..self.items.len()).collect();
        places.sort_by(|a, b| size(&self.items[*b]).total_cmp(&size(&self.items[*a])));
        let (named, others) = places.split_at_mut(MOST_ITEMS.min(self.items.len()));
        named.sort_unstable();
        let sum = |amount: fn(&Item) -> Option<Amount>| {
            others.iter().filter_map(|place| amount(&self.items[*place])).reduce(|a, b| Amount {
                gpu_hours: a.gpu_hours + b.gpu_hours,
                cost: a.cost + b.cost,
                unpriced_gpu_hours: a.unpriced_gpu_hours + b.unpriced_gpu_hours,
            })
        };
        let rest =
            sum(|item| Some(item.amount)).map(|now| row(counted(others.len(), "other"), now, sum(|item| item.before)));
        let rows = named.iter().map(|place| &self.items[*place]).map(|item| row(name(item), item.amount, item.before));
        let rows = rows.chain(rest).map(|cells| cells.into_iter().map(Text::from).collect());
        let before = self.month_before.as_ref();
        let total = row("total".to_owned(), self.total.amount(), before.map(|before| before.total.amount()));
        let titles = ["workload".to_owned(), ">GPU-hours".to_owned(), format!(">{}", self.month)];
        let beside = before.into_iter().flat_map(|before| [format!(">{}", before.month), ">change".to_owned()]);
        let total = total.into_iter().map(|cell| Tone::Strong.of(cell)).collect();
        page.add(Block::Table(Table::new(titles.into_iter().chain(beside), rows.chain([total]))));
        let is_unfinished = self.header.window.as_ref().is_some_and(|window| window.to != self.period[1]);
        match before {
            None => page.line(Tone::Faint.of("The month before could not be read, so it is not shown.")),
            Some(before) if !before.is_whole => page.line(
                Tone::Alarm.of(format!("Part of {} has no data, so the changes may be too large.", before.month)),
            ),
            Some(before) if is_unfinished => {
                page.line(format!("Part of {} stands beside all of {}.", self.month, before.month))
            }
            Some(_) => {}
        }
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
