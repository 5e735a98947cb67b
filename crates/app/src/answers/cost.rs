use ledger::{Grouping, Key, Sort, Table};
use model::{GapCode, rounded};
use report::documents::{Cost, Row, Total};
use settings::Settings;

use super::{bill, units};
use crate::analysis::Analysis;
use crate::convert::{amount, buckets};

/// Who spent what.
pub(crate) fn cost(analysis: &Analysis, grouping: &Grouping) -> Cost {
    let ledger = analysis.ledger(&grouping.keys);
    let table = ledger.group_with_peaks(grouping, analysis.filter);
    let mut gaps = ledger.gaps(analysis.filter);
    // Shared time gives a row to a holder on nodes and days where it has no entry of its own.
    gaps.retain(|gap| gap.code != GapCode::NoMatch || table.rows.is_empty());
    gaps.extend(ledger.label_gaps(grouping.keys.iter().cloned().chain(analysis.filter.keys())));
    let names = |keys: &[Key]| keys.iter().map(ToString::to_string).collect();
    Cost {
        header: analysis.header(Cost::SCHEMA, gaps),
        by: names(&grouping.keys),
        total: total(&table.total, analysis.settings),
        rows: rows(&table, analysis.settings),
        omitted_rows: table.omitted,
        models: units::models(analysis, &ledger),
        bill: bill::reconciliation(&ledger),
        unused_commitments: bill::unused_commitments(analysis, &ledger),
        columns: names(&table.columns),
        ordered_by: grouping.sort.and_then(|sort| {
            let title = match sort {
                Sort::Waste => "waste",
                Sort::Unheld => "unheld",
                Sort::Bucket(bucket) => bucket.as_str(),
                _ => return None,
            };
            Some((title, table.rows.iter().chain([&table.total]).map(|row| amount(sort.amount(&row.totals))).collect()))
        }),
        is_least_first: grouping.is_reversed != grouping.sort.is_some_and(Sort::is_ascending),
    }
}

pub(crate) fn rows(table: &Table, settings: &Settings) -> Vec<Row> {
    let row = |row: &ledger::Row| {
        let key = table
            .columns
            .iter()
            .zip(&row.values)
            .filter_map(|(key, value)| Some((key.to_string(), value.as_ref()?.to_string())));
        Row { key: key.collect(), total: total(row, settings) }
    };
    table.rows.iter().map(row).collect()
}

pub(crate) fn total(row: &ledger::Row, settings: &Settings) -> Total {
    let shared = amount(row.shared);
    Total {
        amount: amount(row.totals.all()),
        shared_cost: shared.cost,
        shared_gpu_hours: shared.gpu_hours,
        unused_cost: amount(row.totals.unused()).cost,
        utilization: row.totals.utilization().map(rounded),
        peak_gpus: row.peak.map(|peak| peak.most),
        p95_gpus: row.peak.map(|peak| peak.p95),
        energy_kwh: row.totals.energy.kwh().map(rounded),
        energy_gpu_hours: row.totals.energy.kwh().map(|_| rounded(row.totals.energy.time.hours())),
        buckets: buckets(&row.totals),
        units: units::units(&row.output, settings),
    }
}
