use std::collections::BTreeMap;

use ledger::{Grouping, Key, Ledger, NONE, Row, UNALLOCATED, Unit, WorkDone};
use model::{Merge, Money, Name, Served, Track, rounded, significant};
use report::documents::{ApiComparison, ServedModel, Units};
use settings::Settings;

use crate::analysis::Analysis;
use crate::convert::{amount, money};

/// None where no work was counted.
pub(crate) fn units(output: &WorkDone, settings: &Settings) -> Option<Units> {
    let count = |unit| output.count(unit).map(counted);
    let cost = |unit, of: f64| output.cost_of_one(unit).map(|cost| significant(cost * of));
    let has_price = Unit::PARTS_OF_RUN.into_iter().any(|part| output.cost(part) > Money::ZERO);
    let lost = |part| has_price.then(|| money(output.cost(part)));
    let uncached = output.count(Unit::CachedToken).zip(output.count(Unit::InputToken));
    let uncached_share = uncached.map(|(cached, all)| 1.0 - cached / all).filter(|share| *share > 0.0);
    let best_checkpoint = output.best_checkpoint_seconds(settings.training.checkpoint_pause_seconds.0);
    let units = Units {
        input_tokens: count(Unit::InputToken),
        cached_tokens: count(Unit::CachedToken),
        cost_per_1m_input_tokens: cost(Unit::InputTokenApart, 1e6),
        cost_per_1m_uncached_tokens: uncached_share.and_then(|share| cost(Unit::InputTokenApart, 1e6 / share)),
        cost_per_1m_output_tokens: cost(Unit::OutputTokenApart, 1e6),
        kwh_per_1m_output_tokens: output.kwh_per_token().map(|kwh| significant(kwh * 1e6)),
        goodput: output.share_of_runs(Unit::Kept).map(rounded),
        startup_cost: lost(Unit::StartUp),
        repeated_cost: lost(Unit::Repeated),
        stalled_cost: lost(Unit::Stalled),
        interruptions: output.count(Unit::Interruption).map(significant),
        best_checkpoint_minutes: best_checkpoint.map(|seconds| (seconds / 60.0).round().max(1.0)),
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
        units: units(&row.output, analysis.settings).unwrap_or_default(),
        api: api_comparison(row, analysis.settings),
    });
    let stray = |(name, all): (Name, Vec<&Served>)| {
        let count = |track: fn(&Served) -> &Track| {
            let (sum, window) = (Track::merged(all.iter().copied().map(track), Merge::Sum), analysis.history.window);
            sum.mean(window).map(|_| counted(sum.total(window)))
        };
        let units = Units {
            requests: count(|served| &served.requests),
            input_tokens: count(|served| &served.input_tokens),
            output_tokens: count(|served| &served.output_tokens),
            ..Units::default()
        };
        ServedModel { model: name.to_string(), gpu_model: None, paid: None, units, api: None }
    };
    on_gpus.chain(stray_servers(analysis).into_iter().map(stray)).collect()
}

/// None for a row that has time without a price, or whose input tokens are not all counted.
fn api_comparison(row: &Row, settings: &Settings) -> Option<ApiComparison> {
    let (name, output) = (row.values[0].as_deref()?, &row.output);
    let prices = settings.models.iter().filter(|model| model.name.matches(name)).find_map(|model| model.api)?;
    let (input, generated) = output.count(Unit::InputToken).zip(output.count(Unit::Token))?;
    let cached = output.count(Unit::CachedToken).unwrap_or(0.0).min(input);
    let tokens =
        [(input - cached, prices.input), (cached, prices.cached.unwrap_or(prices.input)), (generated, prices.output)];
    let api_cost: f64 = tokens.into_iter().map(|(count, price)| count / 1e6 * price.0.per_hour()).sum();
    let own_cost = output.cost(Unit::Token);
    let multiple = own_cost.amount() / api_cost;
    let has_all_input = output.cost(Unit::InputToken).amount() >= own_cost.amount() * 0.98;
    (multiple.is_finite() && has_all_input && row.totals.all().unpriced == Default::default()).then(|| ApiComparison {
        api_cost: rounded(api_cost),
        own_cost: money(own_cost),
        break_even_traffic: significant(multiple),
        break_even_output_tokens: counted(generated * multiple),
    })
}

/// A count is a rate times a time, so it is whole only within its rounding, and less so where rows share it.
pub(crate) fn counted(count: f64) -> f64 {
    if count < 1e6 { significant(count) } else { count.round() }
}
