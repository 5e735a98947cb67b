use super::{gaps, opening};
use crate::documents::{Amount, Forecast, ForecastRow, Outlook};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, bar, counted};
use crate::{Detail, Render};

const BAR_WIDTH: usize = 24;
const MOST_ROWS: usize = 200;
const WEEK: usize = 7;

impl Render for Forecast {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("GPU forecast", &self.header);
        self.add_figures(&mut page);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let total = [ForecastRow { key: Default::default(), outlook: self.total }];
        let row = |ForecastRow { key, outlook }: &ForecastRow| -> Vec<(&str, Field)> {
            let keys = self.columns.iter().map(|column| (column.as_str(), key.get(column).into()));
            let figures = [
                ("period", (&self.period).into()),
                ("spent", outlook.spent.into()),
                ("expected", outlook.expected.into()),
                ("low", outlook.low.into()),
                ("high", outlook.high.into()),
                ("unpriced_gpu_hours", outlook.unpriced_gpu_hours.into()),
                ("unused_commitment_of_all_rows", self.unused_commitment.into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ];
            keys.chain(figures).collect()
        };
        Sheet::of(&["period"], if self.columns.is_empty() { &total[..] } else { &self.rows }.iter().map(row))
    }
}

impl Forecast {
    /// The total in a sentence or two.
    pub(crate) fn headline(&self) -> String {
        let [spent, expected, low, high] = self.figures(&self.total);
        if self.days.iter().all(|day| day.spent == day.expected) && self.caveats.is_empty() {
            return format!("{} cost {spent}.", self.period);
        }
        let range = if low == high { String::new() } else { format!(", and in 80% of cases from {low} to {high}") };
        format!("{} is heading for {expected}{range}. Of that, {spent} is spent.", self.period)
    }

    /// All between the title and the gaps.
    pub(crate) fn add_figures(&self, page: &mut Page) {
        let money_format = self.money_format();
        let unused = money_format.shows(self.unused_commitment).then(|| {
            let [unused, all] =
                [0.0, self.total.expected].map(|rest| money_format.money(self.unused_commitment + rest));
            format!("Commitments that go unused add about {unused}, which makes {all}.")
        });
        let notes = unused.iter().chain(&self.caveats).map(Text::from);
        page.add(Block::Lines([Tone::Strong.of(self.headline())].into_iter().chain(notes).collect()));
        if !self.rows.is_empty() {
            let row = |row: &ForecastRow| {
                let names = self.columns.iter().map(|column| row.key.get(column).cloned().unwrap_or_default());
                names.chain(self.figures(&row.outlook)).map(Text::from).collect()
            };
            let name = |place: usize| if place == 0 { "total".to_owned() } else { String::new() };
            let total = (0..self.columns.len()).map(name).chain(self.figures(&self.total));
            let rows =
                self.rows.iter().take(MOST_ROWS).map(row).chain([total.map(|cell| Tone::Strong.of(cell)).collect()]);
            let titles = self.columns.iter().map(String::as_str).chain([">spent", ">expected", ">low", ">high"]);
            page.add(Block::Table(Table::new(titles, rows)));
        }
        if self.rows.len() > MOST_ROWS {
            page.line(
                Tone::Faint.of(format!("CSV and JSON have {} more.", counted(self.rows.len() - MOST_ROWS, "row"))),
            );
        }
        let weeks: Vec<_> = self
            .days
            .chunks(WEEK)
            .map(|days| {
                let (spent, expected) =
                    days.iter().fold((0.0, 0.0), |sum, day| (sum.0 + day.spent, sum.1 + day.expected));
                (days, spent, expected, expected / days.len() as f64)
            })
            .collect();
        let most = weeks.iter().map(|(.., daily)| *daily).fold(0.0, f64::max);
        if most > 0.0 {
            page.heading("Through the period");
            let rows = weeks.iter().map(|(days, spent, expected, daily)| {
                let tone = if money_format.shows(expected - spent) { Tone::Faint } else { Tone::Plain };
                let figures = [
                    days[0].day.clone(),
                    days.len().to_string(),
                    money_format.money(*spent),
                    money_format.money(*expected),
                ];
                figures.into_iter().map(Text::from).chain([tone.of(bar(daily / most, BAR_WIDTH))]).collect()
            });
            page.add(Block::Table(Table::new(["from", ">days", ">spent", ">expected", "a day"], rows)));
        }
    }

    fn figures(&self, Outlook { spent, expected, low, high, unpriced_gpu_hours }: &Outlook) -> [String; 4] {
        let amount = |cost: &f64| Amount { gpu_hours: 0.0, cost: *cost, unpriced_gpu_hours: *unpriced_gpu_hours };
        [spent, expected, low, high].map(|cost| self.money_format().cost(amount(cost)))
    }

    fn money_format(&self) -> MoneyFormat<'_> {
        MoneyFormat::fitting(&self.header.currency, self.total.expected)
    }
}
