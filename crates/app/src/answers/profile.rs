use std::collections::BTreeMap;

use jiff::civil::DateTime;
use ledger::{Grouping, Key, Sort, Totals, UNALLOCATED};
use model::{Millis, Time, rounded};
use report::documents::{HourOfWeek, Period, Profile, Row};

use super::{audit, cost};
use crate::analysis::Analysis;
use crate::convert::{amount, buckets};

/// The lengths of a period in hours. The shortest is taken that gives no more than so many.
const PERIOD_HOURS: [i8; 4] = [1, 3, 6, 24];
const MOST_PERIODS: i64 = 100;
const MOST_PAYERS: usize = 9;
const MOST_WORKLOADS: usize = 7;

/// How the spend lies over time, over the week, and over those who paid.
pub(crate) fn profile(analysis: &Analysis) -> Profile {
    let (ledger, filter, window) = (analysis.ledger(&[]), analysis.filter, analysis.history.window);
    let fits = |hours: &i8| Millis::HOUR * (i64::from(*hours) * MOST_PERIODS) >= window.length();
    let length = PERIOD_HOURS.into_iter().find(fits).unwrap_or(24);
    let period_of = |local: DateTime| local.date().at(local.hour() / length * length, 0, 0, 0);
    let mut periods: BTreeMap<DateTime, (Time, Totals)> = BTreeMap::new();
    for (_, step) in window.steps() {
        periods.entry(period_of(analysis.local(step.start).datetime())).or_insert((step.start, Totals::default()));
    }
    let mut week: BTreeMap<(i8, i8), Totals> = BTreeMap::new();
    for (hour, totals) in ledger.by_hour(filter) {
        periods.entry(period_of(hour)).and_modify(|(_, sum)| *sum += totals);
        *week.entry((hour.weekday().to_monday_one_offset(), hour.hour())).or_default() += totals;
    }
    let period = |(local, (from, totals)): (DateTime, (Time, Totals))| Period {
        from: from.to_string(),
        buckets: buckets(&totals),
        month: local.strftime("%Y-%m").to_string(),
        title: [
            local.strftime("%b %-d").to_string(),
            if length < 24 { local.strftime("%R").to_string() } else { String::new() },
        ],
    };
    let hour = |((weekday, hour), totals): ((i8, i8), Totals)| HourOfWeek {
        weekday: weekday.unsigned_abs(),
        hour: hour.unsigned_abs(),
        total: amount(totals.all()),
        waste: amount(totals.waste()),
        utilization: totals.utilization().map(rounded),
    };
    let mut workloads = ledger.group(&Grouping { sort: Some(Sort::Unused), ..Grouping::by(Key::Workload) }, filter);
    workloads.rows.retain(|row| !audit::is_named(row, UNALLOCATED) && row.totals.unused() != Default::default());
    workloads.rows.truncate(MOST_WORKLOADS);
    let is_of_one_team = filter.keys().any(|key| key == Key::Team);
    let payers = if is_of_one_team {
        ledger.group(&Grouping::by(Key::Workload), filter)
    } else {
        audit::payers(&ledger, filter)
    };
    Profile {
        header: analysis.header(Profile::SCHEMA, ledger.gaps(filter)),
        total: cost::total(&payers.total, analysis.settings),
        period_hours: length.unsigned_abs(),
        periods: periods.into_iter().map(period).collect(),
        week: week.into_iter().map(hour).collect(),
        payers: cost::rows(&payers.with_rest_as_one(MOST_PAYERS), analysis.settings),
        least_used: cost::rows(&workloads, analysis.settings),
    }
}

/// The `most` most expensive teams of any cluster, and the rest as one.
pub(crate) fn payers_by_cluster(analysis: &Analysis, most: usize) -> Vec<Row> {
    let grouping = Grouping { keys: vec![Key::Cluster, Key::Team], ..Grouping::default() };
    cost::rows(&analysis.ledger(&[]).group(&grouping, analysis.filter).with_rest_as_one(most), analysis.settings)
}
