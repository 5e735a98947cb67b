//! Where a month or a quarter lands.

use std::collections::BTreeMap;

use ledger::{DailyForecast, Key};
use model::{Millis, Month, Span, Time};
use report::documents::{Audit, Forecast};
use request::{ForecastQuery, Request};

use crate::billing::stored_for;
use crate::prepaid::{audited, busy};
use crate::support::traces::{number, rows};

const PRICE: &str = "[[price]]\nnode_hour = 10\n";
const DAY: f64 = 86_400.0;

/// Three weeks from Monday 2 November: one node always, and one from Monday to Friday.
fn working_weeks() -> String {
    busy(504, (0..3).map(|week| ("office", 168 * week, 168 * week + 120)).chain([("base", 0, 504)]))
}

fn forecast(text: &str, settings: &str, period: &str, keys: &[Key]) -> Forecast {
    let query = ForecastQuery { period: Some(period.to_owned()), keys: keys.to_vec(), share_unallocated: false };
    audited(text, settings).document(Request::Forecast(Default::default(), query))
}

fn assert_near(figure: f64, expected: f64) {
    assert!((figure - expected).abs() <= expected * 0.002, "{figure} is not {expected}");
}

#[test]
fn a_forecast_follows_the_week_and_its_rows_add_up() {
    let quarter = forecast(&working_weeks(), PRICE, "2026-q4", &[Key::Month]);
    assert_eq!(quarter.period, "2026-Q4");
    assert_near(quarter.total.spent, 36.0 * 240.0);
    let days = [31.0 + 22.0, 30.0 + 21.0, 31.0 + 23.0];
    assert_eq!(quarter.rows.len(), days.len());
    quarter.rows.iter().zip(days).for_each(|(row, days)| assert_near(row.outlook.expected, days * 240.0));
    [quarter.total.low, quarter.total.expected, quarter.total.high]
        .into_iter()
        .for_each(|cost| assert_near(cost, 158.0 * 240.0));
    assert!(quarter.caveats[0].contains("768 hours"), "{:?}", quarter.caveats);
}

#[test]
fn a_forecast_follows_dated_prices_and_commitments() {
    let december = |settings: &str| forecast(&working_weeks(), &format!("{settings}\n{PRICE}"), "2026-12", &[]);
    assert_near(december("[[price]]\nnode_hour = 20\nfrom = 2026-12-28").total.expected, (54.0 + 8.0) * 240.0);
    assert_near(december("[[price]]\nnode_hour = 1\nuntil = 2026-11-18").total.expected, 54.0 * 240.0);
    // It covers both nodes, and half of it is lost on the 2 days of the weekend in which it holds.
    let covered = december("[[commitment]]\nhourly = 10\ndiscount = 0.5\nuntil = 2026-12-07");
    assert_near(covered.total.expected, (54.0 - 12.0 / 2.0) * 240.0);
    assert_near(covered.unused_commitment, 2.0 * 120.0);
}

#[test]
fn days_to_come_that_have_no_price_are_not_free() {
    let settings = "currency = 'EUR'\nprice = [{ node_hour = 10, until = 2026-11-30 }]";
    let december = forecast(&busy(168, [("ml", 0, 168)]), settings, "2026-12", &[]);
    assert_near(december.total.unpriced_gpu_hours, 744.0);
    assert!(december.caveats.iter().any(|caveat| caveat.contains("have no price")));
}

#[test]
fn last_month_is_the_month_before_today() {
    let now = Time::from(jiff::Timestamp::now());
    let month = Month::of(now, &jiff::tz::TimeZone::UTC).previous();
    let end = month.span(&jiff::tz::TimeZone::UTC).end;
    let fleet =
        format!("starts = {}\nhours = 192\nscrape_seconds = 240\nnode = [{{}}]", (end - synth::START).hours() - 192.0);
    let sandbox = stored_for(Span::new(end - Millis::DAY * 8, end), &fleet, PRICE);
    assert_eq!(sandbox.json("forecast last-month --store history")["period"], month.to_string());
}

#[test]
fn a_forecast_follows_steady_growth_and_no_single_step() {
    let growing = busy(672, (0..4).map(|week| ("ml", 168 * week, 672)));
    assert!(forecast(&growing, PRICE, "2026-12", &[]).total.expected > 6.0 * 31.0 * 240.0);
    let stepped = forecast(&busy(672, [("ml", 0, 672), ("ml", 504, 672)]), PRICE, "2026-12", &[]).total;
    assert_near(stepped.expected, 2.0 * 31.0 * 240.0);
    assert!(stepped.low < stepped.expected * 0.9 && stepped.high > stepped.expected * 1.1);
}

#[test]
fn a_budget_has_the_forecast_of_its_team() {
    let settings = format!("teams.namespaces = {{ office = 'a' }}\nbudget = [{{ team = 'a', monthly = 1 }}]\n{PRICE}");
    let audit: Audit = audited(&working_weeks(), &settings).document(Request::Audit(Default::default(), Vec::new()));
    assert_near(audit.budgets[0].forecast.unwrap(), 21.0 * 240.0);
}

/// The GPU-hours of each day, for each cluster or queue of the published traces.
pub fn traces() -> Option<BTreeMap<String, Vec<Option<f64>>>> {
    let mut all = BTreeMap::<String, Vec<Option<f64>>>::new();
    let mut add = |name: String, days: usize, start: f64, seconds: f64, gpus: f64| {
        for (day, hours) in all.entry(name).or_insert(vec![Some(0.0); days]).iter_mut().enumerate() {
            let within = (start + seconds).min((day + 1) as f64 * DAY) - start.max(day as f64 * DAY);
            *hours = hours.map(|hours| hours + gpus * within.max(0.0) / 3600.0);
        }
    };
    for row in rows("philly.csv.gz")? {
        let start = number(&row, "simulated_start") - 1_506_902_400.0;
        add("philly".to_owned(), 28, start, number(&row, "duration_s"), number(&row, "gpus"));
    }
    for row in rows("itp.csv.gz")? {
        add(
            format!("itp/{}", row["cluster"]),
            28,
            number(&row, "submit_s"),
            number(&row, "duration_s"),
            number(&row, "gpus"),
        );
    }
    for row in rows("helios-queues.csv.gz")? {
        let time: jiff::civil::DateTime = row["time"].parse().unwrap();
        let start = time.duration_since(jiff::civil::date(2020, 5, 1).into()).as_secs_f64();
        add(format!("helios/{}", row["vc"]), 17, start, 300.0, number(&row, "running_gpus"));
    }
    // Helios has no data for most of its tenth day.
    all.iter_mut().filter(|(name, _)| name.starts_with("helios")).for_each(|(_, days)| days[9] = None);
    Some(all)
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_forecasts_of_a_week_against_repeating_the_last() {
    let Some(traces) = traces() else { return };
    let (mut trials, mut held, mut of_weeks, mut of_days) = (0.0, 0.0, [0.0; 2], [0.0; 2]);
    for days in traces.values() {
        for known in (7..=days.len() - 7).filter(|known| days[known - 7..*known].iter().flatten().any(|day| *day > 0.0))
        {
            let forecast = DailyForecast::fit(&days[..known]).unwrap();
            let misses = |day: usize| Some([days[day]? - forecast.expected(day as i64), days[day]? - days[day - 7]?]);
            let misses: Vec<[f64; 2]> = (known..known + 7).filter_map(misses).collect();
            let of_week = |way: usize| misses.iter().map(|miss| miss[way]).sum::<f64>().abs();
            for way in 0..2 {
                of_weeks[way] += of_week(way);
                of_days[way] += misses.iter().map(|miss| miss[way].abs()).sum::<f64>();
            }
            held += f64::from(of_week(0) <= forecast.margin(misses.len() as f64));
            trials += 1.0;
        }
    }
    let (week, day, held) = (of_weeks[0] / of_weeks[1], of_days[0] / of_days[1], held / trials);
    println!("{trials} trials: the error of a week is {week:.3} and of a day {day:.3}. The range holds {held:.3}");
    assert!(week < 1.005 && day < 1.0 && (0.65..=0.95).contains(&held));
}
