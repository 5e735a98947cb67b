//! Unit costs as tables. A column shows only if some row has its count.

use crate::documents::{ServedModel, Units};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::Field;
use crate::words::{MoneyFormat, compact, percent};

/// A title, the figure without which no row shows the column, and what a cell shows.
type Column = (&'static str, Figure, Shown);
type Figure = fn(&Units) -> Option<f64>;

#[derive(Clone, Copy)]
enum Shown {
    Count,
    Percent,
    Money,
    Minutes,
    /// This cost of one unit.
    Price(Figure),
}

const SERVING: [Column; 4] = [
    (">requests", |units| units.requests, Shown::Count),
    (">a request", |units| units.requests, Shown::Price(|units| units.cost_per_request)),
    (">1k tokens", |units| units.output_tokens, Shown::Price(|units| units.cost_per_1k_tokens)),
    (">in target", |units| units.tokens_within_target, Shown::Price(|units| units.cost_per_1k_tokens_within_target)),
];
const TOKENS: [Column; 5] = [
    (">input", |units| units.input_tokens, Shown::Count),
    (">cached", |units| Some(units.cached_tokens? / units.input_tokens.filter(|all| *all > 0.0)?), Shown::Percent),
    (">1M in", |units| units.cost_per_1m_input_tokens, Shown::Price(|units| units.cost_per_1m_input_tokens)),
    (">1M out", |units| units.cost_per_1m_output_tokens, Shown::Price(|units| units.cost_per_1m_output_tokens)),
    (">kWh/1M out", |units| units.kwh_per_1m_output_tokens, Shown::Count),
];
const RUN: &str = ">a run";
const TRAINING: [Column; 4] = [
    (">runs", |units| units.runs, Shown::Count),
    (RUN, |units| units.runs, Shown::Price(|units| units.cost_per_run)),
    (">a step", |units| units.steps, Shown::Price(|units| units.cost_per_step)),
    (">1k tokens", |units| units.training_tokens, Shown::Price(|units| units.cost_per_1k_training_tokens)),
];
const GOODPUT: [Column; 5] = [
    (">goodput", |units| units.goodput, Shown::Percent),
    (">start-up", |units| units.startup_cost, Shown::Money),
    (">repeated", |units| units.repeated_cost, Shown::Money),
    (">stalled", |units| units.stalled_cost, Shown::Money),
    (">save every", |units| units.best_checkpoint_minutes, Shown::Minutes),
];

/// Adds a table for each kind of work, of the `rows` that did any. Each row starts with its names.
pub(crate) fn add(page: &mut Page, titles: &[&str], rows: &[(Vec<Text>, Units)], money_format: MoneyFormat) {
    let tables: [(_, &[Column]); 4] = [
        ("Unit costs of serving", &SERVING),
        ("Input and output tokens", &TOKENS),
        ("Unit costs of training", &TRAINING),
        ("Goodput, and the cost of the rest", &GOODPUT),
    ];
    for (heading, columns) in tables {
        if let Some(table) = table(titles, rows, columns, money_format) {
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
    against_apis(page, models, money_format);
}

/// The models for which the settings have the prices of an API.
pub(crate) fn against_apis(page: &mut Page, models: &[ServedModel], money_format: MoneyFormat) {
    let item = |served: &ServedModel| {
        let api = served.api?;
        let lines = [
            format!(
                "Its servers cost {}. The API would charge {}.",
                money_format.money(api.own_cost),
                money_format.money(api.api_cost)
            ),
            format!(
                "The servers pay from {} of this traffic, which is {} generated tokens in the window.",
                percent(Some(api.break_even_traffic)),
                compact(api.break_even_output_tokens)
            ),
        ];
        let lead = Tone::Strong.of(format!("{} on {}", served.model, served.gpu_model.as_deref()?));
        Some(Item { lead, lines: lines.map(Text::from).into() })
    };
    let items: Vec<Item> = models.iter().filter_map(item).collect();
    if !items.is_empty() {
        page.heading("Against an API");
        page.add(Block::List(items));
    }
}

fn table(titles: &[&str], rows: &[(Vec<Text>, Units)], columns: &[Column], money_format: MoneyFormat) -> Option<Table> {
    let columns: Vec<&Column> =
        columns.iter().filter(|(_, count, _)| rows.iter().any(|(_, units)| count(units).is_some())).collect();
    let cell = |(title, figure, shown): &Column, units: &Units| {
        let is_bound = *title == RUN && units.partial_runs.is_some_and(|runs| runs > 0.0);
        let priced = |cost| format!("{}{}", if is_bound { "≥" } else { "" }, money_format.exact(cost));
        let text = match shown {
            Shown::Count => figure(units).map(compact),
            Shown::Percent => figure(units).map(|share| percent(Some(share))),
            Shown::Money => figure(units).map(|cost| money_format.money(cost)),
            Shown::Minutes => figure(units).map(|minutes| format!("{minutes:.0} min")),
            Shown::Price(cost) => cost(units).map(priced),
        };
        text.unwrap_or_else(|| "-".to_owned())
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

/// The columns that CSV has after all others.
pub(crate) fn token_and_goodput_fields(units: Option<Units>) -> [(&'static str, Field); 12] {
    let units = units.unwrap_or_default();
    [
        ("input_tokens", units.input_tokens),
        ("cached_tokens", units.cached_tokens),
        ("cost_per_1m_input_tokens", units.cost_per_1m_input_tokens),
        ("cost_per_1m_uncached_tokens", units.cost_per_1m_uncached_tokens),
        ("cost_per_1m_output_tokens", units.cost_per_1m_output_tokens),
        ("kwh_per_1m_output_tokens", units.kwh_per_1m_output_tokens),
        ("goodput", units.goodput),
        ("startup_cost", units.startup_cost),
        ("repeated_cost", units.repeated_cost),
        ("stalled_cost", units.stalled_cost),
        ("interruptions", units.interruptions),
        ("best_checkpoint_minutes", units.best_checkpoint_minutes),
    ]
    .map(|(name, figure)| (name, figure.into()))
}
