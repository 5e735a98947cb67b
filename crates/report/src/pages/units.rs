//! Unit costs as tables. A column shows only if some row has its count.

use crate::documents::{ServedModel, Units};
use crate::page::{Block, Page, Table, Text};
use crate::render::csv::Field;
use crate::words::{MoneyFormat, compact};

/// A title, the count, and the cost of a unit if the column is that.
type Column = (&'static str, fn(&Units) -> Option<f64>, Option<fn(&Units) -> Option<f64>>);

const SERVING: [Column; 4] = [
    (">requests", |units| units.requests, None),
    (">a request", |units| units.requests, Some(|units| units.cost_per_request)),
    (">1k tokens", |units| units.output_tokens, Some(|units| units.cost_per_1k_tokens)),
    (">in target", |units| units.tokens_within_target, Some(|units| units.cost_per_1k_tokens_within_target)),
];
const RUN: &str = ">a run";
const TRAINING: [Column; 4] = [
    (">runs", |units| units.runs, None),
    (RUN, |units| units.runs, Some(|units| units.cost_per_run)),
    (">a step", |units| units.steps, Some(|units| units.cost_per_step)),
    (">1k tokens", |units| units.training_tokens, Some(|units| units.cost_per_1k_training_tokens)),
];

/// Adds a table for serving and one for training, of the `rows` that did any. Each row starts with its names.
pub(crate) fn add(page: &mut Page, titles: &[&str], rows: &[(Vec<Text>, Units)], money_format: MoneyFormat) {
    for (heading, columns) in [("Unit costs of serving", SERVING), ("Unit costs of training", TRAINING)] {
        if let Some(table) = table(titles, rows, &columns, money_format) {
            page.heading(heading);
            page.add(Block::Table(table));
        }
    }
}

/// A model goes without its maker's name, and its requests go uncounted, unless these tell something.
pub(crate) fn models(page: &mut Page, models: &[ServedModel], money_format: MoneyFormat) {
    fn short(served: &ServedModel) -> &str {
        served
            .model
            .split_once('/')
            .filter(|(maker, rest)| !maker.is_empty() && !rest.contains('/'))
            .map_or(&served.model, |(_, rest)| rest)
    }
    let is_priced = models.iter().all(|served| served.units.cost_per_request.is_some());
    let row = |served: &ServedModel| {
        let is_clear =
            is_priced && models.iter().all(|other| other.model == served.model || short(other) != short(served));
        let name = if is_clear { short(served) } else { &served.model };
        (vec![name.into(), served.gpu_model.as_deref().unwrap_or("not found").into()], served.units)
    };
    let rows: Vec<_> = models.iter().map(row).collect();
    if !rows.is_empty() {
        let names_alone = || Table::new(["model", "GPU"], rows.iter().map(|(names, _)| names.clone()));
        page.heading("Served models");
        page.add(Block::Table(
            table(&["model", "GPU"], &rows, &SERVING[is_priced.into()..], money_format).unwrap_or_else(names_alone),
        ));
    }
}

fn table(titles: &[&str], rows: &[(Vec<Text>, Units)], columns: &[Column], money_format: MoneyFormat) -> Option<Table> {
    let columns: Vec<&Column> =
        columns.iter().filter(|(_, count, _)| rows.iter().any(|(_, units)| count(units).is_some())).collect();
    let cell = |(title, count, cost): &Column, units: &Units| {
        let is_bound = *title == RUN && units.partial_runs.is_some_and(|runs| runs > 0.0);
        let priced = |cost| format!("{}{}", if is_bound { "≥" } else { "" }, money_format.exact(cost));
        cost.map_or_else(|| count(units).map(compact), |cost| cost(units).map(priced)).unwrap_or_else(|| "-".to_owned())
    };
    let counted = rows.iter().filter(|(_, units)| columns.iter().any(|(_, count, _)| count(units).is_some()));
    let rows = counted.map(|(names, units)| {
        names.iter().cloned().chain(columns.iter().map(|column| cell(column, units).into())).collect()
    });
    (!columns.is_empty()).then(|| Table::new(titles.iter().chain(columns.iter().map(|(title, ..)| title)), rows))
}

pub(crate) fn fields(units: Option<Units>) -> [(&'static str, Field); 13] {
    let units = units.unwrap_or_default();
    [
        ("requests", units.requests),
        ("cost_per_request", units.cost_per_request),
        ("output_tokens", units.output_tokens),
        ("cost_per_1k_tokens", units.cost_per_1k_tokens),
        ("tokens_within_target", units.tokens_within_target),
        ("cost_per_1k_tokens_within_target", units.cost_per_1k_tokens_within_target),
        ("runs", units.runs),
        ("partial_runs", units.partial_runs),
        ("cost_per_run", units.cost_per_run),
        ("steps", units.steps),
        ("cost_per_step", units.cost_per_step),
        ("training_tokens", units.training_tokens),
        ("cost_per_1k_training_tokens", units.cost_per_1k_training_tokens),
    ]
    .map(|(name, figure)| (name, figure.into()))
}
