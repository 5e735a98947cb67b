use std::collections::BTreeMap;

use ledger::{Grouping, Key, Ledger, NONE, Row, UNALLOCATED, Unit, WorkDone};
use model::{Merge, Name, Served, Track, rounded, significant};
use report::documents::{ServedModel, Units};

use crate::analysis::Analysis;
use crate::convert::amount;

/// None where no work was counted.
pub(crate) fn units(output: &WorkDone) -> Option<Units> {
    let count = |unit| output.count(unit).map(counted);
    let cost = |unit, of: f64| output.cost_of_one(unit).map(|cost| significant(cost * of));
    let units = Units {
        requests: count(Unit::Request),
        cost_per_request: cost(Unit::Request, 1.0),
        output_tokens: count(Unit::Token),
        cost_per_1k_tokens: cost(Unit::Token, 1000.0),
        tokens_within_target: count(Unit::TimelyToken),
        cost_per_1k_tokens_within_target: cost(Unit::TimelyToken, 1000.0),
        mean_latency_seconds: output.latency().map(significant),
        runs: output.count(Unit::Run).map(significant),
        partial_runs: output.count(Unit::PartialRun).map(significant),
        cost_per_run: output.cost_of_one(Unit::Run).map(rounded),
        steps: count(Unit::Step),
        cost_per_step: cost(Unit::Step, 1.0),
        training_tokens: count(Unit::TrainingToken),
        cost_per_1k_training_tokens: cost(Unit::TrainingToken, 1000.0),
    };
    Some(units).filter(|units| *units != Units::default())
}

/// A row for each served model on each model of GPU.
pub(crate) fn model_rows(analysis: &Analysis, ledger: &Ledger) -> Vec<Row> {
    let mut rows =
        ledger.group(&Grouping { keys: vec![Key::Model, Key::GpuModel], ..Grouping::default() }, analysis.filter).rows;
    rows.retain(|row| !matches!(row.values[0].as_deref(), Some(NONE | UNALLOCATED)));
    rows.sort_by(|a, b| a.values.cmp(&b.values));
    rows
}

/// The servers whose GPUs are not known, by model. They belong to no part of the fleet, so a filter leaves them out.
pub(crate) fn stray_servers<'a>(analysis: &Analysis<'a>) -> BTreeMap<Name, Vec<&'a Served>> {
    let mut strays: BTreeMap<Name, Vec<&Served>> = BTreeMap::new();
    for served in analysis.history.stray_servers.iter().filter(|_| analysis.filter.conditions().is_empty()) {
        strays.entry(served.name()).or_default().push(served);
    }
    strays
}

/// Each served model on each model of GPU, and then those whose GPUs are not known.
pub(crate) fn models(analysis: &Analysis, ledger: &Ledger) -> Vec<ServedModel> {
    let rows = model_rows(analysis, ledger);
    let on_gpus = rows.iter().map(|row| ServedModel {
        model: row.values[0].as_deref().unwrap_or_default().to_owned(),
        gpu_model: row.values[1].as_deref().map(str::to_owned),
        paid: Some(amount(row.totals.all())),
        units: units(&row.output).unwrap_or_default(),
    });
    let stray = |(name, all): (Name, Vec<&Served>)| {
        let count = |track: fn(&Served) -> &Track| {
            let (sum, window) = (Track::merged(all.iter().copied().map(track), Merge::Sum), analysis.history.window);
            sum.mean(window).map(|_| counted(sum.total(window)))
        };
        let units = Units {
            requests: count(|served| &served.requests),
            output_tokens: count(|served| &served.output_tokens),
            ..Units::default()
        };
        ServedModel { model: name.to_string(), gpu_model: None, paid: None, units }
    };
    on_gpus.chain(stray_servers(analysis).into_iter().map(stray)).collect()
}

/// A count is a rate times a time, so it is whole only within its rounding, and less so where rows share it.
pub(crate) fn counted(count: f64) -> f64 {
    if count < 1e6 { significant(count) } else { count.round() }
}
