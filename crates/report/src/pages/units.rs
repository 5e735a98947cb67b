//! Unit costs as tables. A column shows only if some row has its count.

use crate::documents::{ServedModel, Units};
use crate::page::{Block, Page, Table, Text};
use crate::render::csv::Field;
use crate::words::{Purse, compact};

/// A title, the count, and the cost of a unit if the column is that.
type Column = (&'static str, fn(&Units) -> Option<f64>, Option<fn(&Units) -> Option<f64>>);

const SERVING: [Column; 4] = [
    (">requests", |own| own.requests, None),
    (">a request", |own| own.requests, Some(|own| own.cost_per_request)),
    (">1k tokens", |own| own.output_tokens, Some(|own| own.cost_per_1k_tokens)),
    (">in target", |own| own.tokens_within_target, Some(|own| own.cost_per_1k_tokens_within_target)),
];
const RUN: &str = ">a run";
const TRAINING: [Column; 4] = [
    (">runs", |own| own.runs, None),
    (RUN, |own| own.runs, Some(|own| own.cost_per_run)),
    (">a step", |own| own.steps, Some(|own| own.cost_per_step)),
    (">1k tokens", |own| own.training_tokens, Some(|own| own.cost_per_1k_training_tokens)),
];

/// Adds a table for serving and one for training, of the `rows` that did any. Each row starts with its names.
pub(crate) fn add(page: &mut Page, titles: &[&str], rows: &[(Vec<Text>, Units)], purse: Purse) {
    for (heading, columns) in [("Unit costs of serving", SERVING), ("Unit costs of training", TRAINING)] {
        if let Some(table) = table(titles, rows, &columns, purse) {
            page.heading(heading);
            page.add(Block::Table(table));
        }
    }
}

/// A model goes without its maker's name, and its requests go uncounted, unless these tell something.
pub(crate) fn models(page: &mut Page, models: &[ServedModel], purse: Purse) {
    fn short(own: &ServedModel) -> &str {
        own.model
            .split_once('/')
            .filter(|(maker, rest)| !maker.is_empty() && !rest.contains('/'))
            .map_or(&own.model, |(_, rest)| rest)
    }
    let is_priced = models.iter().all(|own| own.units.cost_per_request.is_some());
    let row = |own: &ServedModel| {
        let is_clear = is_priced && models.iter().all(|other| other.model == own.model || short(other) != short(own));
        let name = if is_clear { short(own) } else { &own.model };
        (vec![name.into(), own.gpu_model.as_deref().unwrap_or("not found").into()], own.units)
    };
    let rows: Vec<_> = models.iter().map(row).collect();
    if !rows.is_empty() {
        let names_alone = || Table::new(["model", "GPU"], rows.iter().map(|(names, _)| names.clone()));
        page.heading("Served models");
        page.add(Block::Table(
            table(&["model", "GPU"], &rows, &SERVING[is_priced.into()..], purse).unwrap_or_else(names_alone),
        ));
    }
}

fn table(titles: &[&str], rows: &[(Vec<Text>, Units)], columns: &[Column], purse: Purse) -> Option<Table> {
    let columns: Vec<&Column> =
        columns.iter().filter(|(_, count, _)| rows.iter().any(|(_, own)| count(own).is_some())).collect();
    let cell = |(title, count, cost): &Column, own: &Units| {
        let is_bound = *title == RUN && own.partial_runs.is_some_and(|runs| runs > 0.0);
        let priced = |cost| format!("{}{}", if is_bound { "≥" } else { "" }, purse.exact(cost));
        cost.map_or_else(|| count(own).map(compact), |cost| cost(own).map(priced)).unwrap_or_else(|| "-".to_owned())
    };
    let counted = rows.iter().filter(|(_, own)| columns.iter().any(|(_, count, _)| count(own).is_some()));
    let rows = counted.map(|(names, own)| {
        names.iter().cloned().chain(columns.iter().map(|column| cell(column, own).into())).collect()
    });
    (!columns.is_empty()).then(|| Table::new(titles.iter().chain(columns.iter().map(|(title, ..)| title)), rows))
}

pub(crate) fn fields(units: Option<Units>) -> [(&'static str, Field); 13] {
    let own = units.unwrap_or_default();
    [
        ("requests", own.requests),
        ("cost_per_request", own.cost_per_request),
        ("output_tokens", own.output_tokens),
        ("cost_per_1k_tokens", own.cost_per_1k_tokens),
        ("tokens_within_target", own.tokens_within_target),
        ("cost_per_1k_tokens_within_target", own.cost_per_1k_tokens_within_target),
        ("runs", own.runs),
        ("partial_runs", own.partial_runs),
        ("cost_per_run", own.cost_per_run),
        ("steps", own.steps),
        ("cost_per_step", own.cost_per_step),
        ("training_tokens", own.training_tokens),
        ("cost_per_1k_training_tokens", own.cost_per_1k_training_tokens),
    ]
    .map(|(name, figure)| (name, figure.into()))
}
