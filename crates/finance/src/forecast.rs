//! Where a month or a quarter lands: what is spent, and a forecast of each day that has no data.

use std::collections::BTreeMap;
use std::iter;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use ledger::{DailyForecast, Day, Filter, Grouping, Key, KnownDays, Ledger};
use model::{Amount, GpuTime, Millis, Money, Name, Span, Time};

/// The history that a forecast is made from, where there is that much.
const HISTORY: Millis = Millis(56 * Millis::DAY.0);

/// The value in each column of a row.
type Values = Vec<Option<Name>>;

/// The cost of a period.
#[derive(Clone, Copy, Default)]
pub struct Outlook {
    /// What the history has of it.
    pub spent: Amount,
    /// The cost of the rest of it.
    pub rest: Money,
    /// The time of the rest that would have no price, at the mean pace of the window.
    pub unpriced_rest: GpuTime,
    /// How far that can be off either way, in 80% of cases.
    margin: Money,
}

/// A period's cost, by some keys.
pub struct Forecast {
    /// The keys, and those that tell apart two rows of one name.
    pub columns: Vec<Key>,
    /// Each row that has any cost in the window.
    pub rows: BTreeMap<Values, Outlook>,
    /// The sum of the rows, with a range of its own.
    pub total: Outlook,
    /// The total of each day.
    pub days: BTreeMap<Date, Outlook>,
    /// What commitments would leave unused in the period, at the use of the window. It is in no row.
    pub unused_commitment: Money,
}

impl Outlook {
    /// The cost of the whole period.
    pub fn expected(&self) -> Money {
        self.spent.cost + self.rest
    }

    fn add_rest(&mut self, cost: Money, unpriced: GpuTime) {
        (self.rest, self.unpriced_rest) = (self.rest + cost, self.unpriced_rest + unpriced);
    }

    /// The range in which that lies in 80% of cases.
    pub fn range(&self) -> [Money; 2] {
        [(self.expected() - self.margin).max(self.spent.cost), self.expected() + self.margin]
    }
}

/// From when a history that runs until `end` is needed for a forecast of `period`.
pub fn forecast_history_start(period: Span, end: Time, zone: &TimeZone) -> Time {
    let start = end - HISTORY;
    let midnight = start.timestamp().to_zoned(zone.clone()).start_of_day().map_or(start, |day| day.timestamp().into());
    midnight.min(period.start)
}

/// The forecast of `period` for what passes `filter`. The ledger must keep days apart, and no key may be shorter.
pub fn forecast(ledger: &Ledger, period: Span, grouping: &Grouping, filter: &Filter) -> Forecast {
    let (settings, past) = (ledger.settings, KnownDays::of(ledger.history, ledger.settings));
    let (of_time, keys): (Vec<Key>, Vec<Key>) = grouping.keys.iter().cloned().partition(Key::is_of_time);
    let by_day = Grouping { keys: iter::once(Key::Day).chain(keys).collect(), ..grouping.clone() };
    let (columns, spent) = by_row(&past, ledger, &by_day, filter);
    let row_of = |values: &Values, day: &Day| -> Values {
        let periods = of_time.iter().map(|key| key.period(day.span.start, settings.zone()).map(Name::from));
        periods.chain(values.iter().cloned()).collect()
    };
    let (rows, days, total) = Default::default();
    let columns = of_time.iter().cloned().chain(columns).collect();
    let mut forecast = Forecast { columns, rows, days, total, unused_commitment: Money::ZERO };
    let days: Vec<Day> = Day::all_of(period, settings).collect();
    for (values, amounts) in &spent {
        for day in &days {
            let amount = amounts.get(&past.number(day.date)).copied().unwrap_or_default();
            forecast.rows.entry(row_of(values, day)).or_default().spent += amount;
            forecast.days.entry(day.date).or_default().spent += amount;
            forecast.total.spent += amount;
        }
    }

    let changes = settings.price_changes();
    let prices_of = |day: Date| changes.partition_point(|change| *change <= day);
    let of_past = [past.first, settings.day_of(past.seen.end - Millis(1))].map(prices_of);
    for days in days.chunk_by(|day, next| prices_of(day.date) == prices_of(next.date)) {
        let unseen = |day: &Day| 1.0 - day.span.intersect(past.seen).length().hours() / day.span.length().hours();
        let is_repriced = of_past != [prices_of(days[0].date); 2] && days.iter().any(|day| unseen(day) > 0.0);
        let repriced = is_repriced.then(|| ledger.at_prices_of(days[0].date, &[Key::Day]));
        let at_these_prices = repriced.as_ref().map(|repriced| by_row(&past, repriced, &by_day, filter).1);
        let mut of_all: BTreeMap<i64, Amount> = BTreeMap::new();
        for (values, amounts) in at_these_prices.as_ref().unwrap_or(&spent) {
            amounts.iter().for_each(|(day, amount)| *of_all.entry(*day).or_default() += *amount);
            let (daily, mut unseen_days) = (fitted(&past, amounts), BTreeMap::<Values, f64>::new());
            let unpriced: GpuTime = amounts.values().map(|amount| amount.unpriced).sum();
            for day in days.iter().filter(|day| unseen(day) > 0.0) {
                let (row, cost) = (row_of(values, day), Money::of(daily.expected(past.number(day.date)) * unseen(day)));
                let unpriced = unpriced.scaled(unseen(day) * 24.0 / past.seen.length().hours());
                forecast.rows.entry(row.clone()).or_default().add_rest(cost, unpriced);
                forecast.days.entry(day.date).or_default().add_rest(cost, unpriced);
                forecast.total.add_rest(cost, unpriced);
                *unseen_days.entry(row).or_default() += unseen(day);
            }
            for (row, days) in unseen_days {
                forecast.rows.entry(row).or_default().margin += Money::of(daily.margin(days));
            }
        }
        forecast.total.margin += Money::of(fitted(&past, &of_all).margin(days.iter().map(unseen).sum()));
        let unused: Money = repriced.as_ref().unwrap_or(ledger).unused_commitments().iter().map(|one| one.cost).sum();
        let hours: f64 = days.iter().map(|day| day.span.length().hours()).sum();
        forecast.unused_commitment += unused.scaled(hours / past.seen.length().hours());
    }
    forecast
}

/// The columns after the day, and what each row spent on each day by its number.
fn by_row(
    past: &KnownDays,
    ledger: &Ledger,
    by_day: &Grouping,
    filter: &Filter,
) -> (Vec<Key>, BTreeMap<Values, BTreeMap<i64, Amount>>) {
    let (mut table, mut rows) = (ledger.group(by_day, filter), BTreeMap::<_, BTreeMap<_, _>>::new());
    for mut row in table.rows {
        if let Some(day) = row.values.remove(0).and_then(|day| day.parse().ok()) {
            rows.entry(row.values).or_default().insert(past.number(day), row.totals.all());
        }
    }
    (table.columns.split_off(1), rows)
}

/// With too few whole days, the rest goes at the pace of all that was seen.
fn fitted(past: &KnownDays, amounts: &BTreeMap<i64, Amount>) -> DailyForecast {
    let days = past.whole(|day| amounts.get(&day).map_or(0.0, |amount| amount.cost.amount()));
    let all: f64 = amounts.values().map(|amount| amount.cost.amount()).sum();
    DailyForecast::fit(&days).unwrap_or(DailyForecast::flat(all * 24.0 / past.seen.length().hours()))
}
