use super::{bill, gaps, opening, units};
use crate::documents::{Amount, Cost, Row, Total};
use crate::page::{Block, Column, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, counted, gpus, hours, percent};
use crate::{Detail, Render};

impl Render for Cost {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening(&format!("GPU cost by {}", self.by.join(", ")), &self.header);
        let money_format = MoneyFormat { currency: &self.header.currency, decimals: 2 };
        if self.rows.is_empty() && self.omitted_rows == 0 {
            page.line("No row matches.");
            units::models(&mut page, &self.models, money_format);
        } else {
            let mut table = table(&self.by, &self.columns, &self.rows, Some(&self.total), money_format);
            if let Some((title, amounts)) = &self.ordered_by {
                table.columns.push(Column { title: (*title).to_owned(), is_number: true });
                table
                    .rows
                    .iter_mut()
                    .zip(amounts)
                    .for_each(|(row, amount)| row.push(row[0].tone.of(money_format.cost(*amount))));
            }
            page.add(Block::Table(table));
        }
        if self.omitted_rows > 0 {
            page.line(
                Tone::Faint
                    .of(format!("The total includes {} that --limit left out.", counted(self.omitted_rows, "row"))),
            );
        }
        bill::commitments(&mut page, &self.unused_commitments, money_format);
        bill::reconciliation(&mut page, self.bill.as_ref(), money_format.currency);
        self.add_energy(&mut page);
        self.add_units(&mut page, &self.rows, money_format);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let figures = |total: &Total| {
            let mut fields: Vec<(String, Field)> = [
                ("gpu_hours", total.amount.gpu_hours.into()),
                ("cost", total.amount.cost.into()),
                ("shared_cost", total.shared_cost.into()),
                ("unused_cost", total.unused_cost.into()),
                ("unpriced_gpu_hours", total.amount.unpriced_gpu_hours.into()),
                ("utilization", total.utilization.into()),
            ]
            .map(|(name, field)| (name.to_owned(), field))
            .into();
            for (name, amount) in &total.buckets {
                fields.extend([
                    (format!("{name}_gpu_hours"), amount.gpu_hours.into()),
                    (format!("{name}_cost"), amount.cost.into()),
                ]);
            }
            fields.extend([
                ("currency".to_owned(), (&self.header.currency).into()),
                ("complete".to_owned(), self.header.complete.into()),
            ]);
            fields.extend(units::fields(total.units).map(|(name, field)| (name.to_owned(), field)));
            fields.extend([
                ("peak_gpus".to_owned(), total.peak_gpus.into()),
                ("p95_gpus".to_owned(), total.p95_gpus.into()),
                ("energy_kwh".to_owned(), total.energy_kwh.into()),
                ("energy_gpu_hours".to_owned(), total.energy_gpu_hours.into()),
            ]);
            fields.extend(units::token_and_goodput_fields(total.units).map(|(name, field)| (name.to_owned(), field)));
            fields
        };
        let row = |row: &Row| {
            let keys = self.columns.iter().map(|column| row.key.get(column).into());
            keys.chain(figures(&row.total).into_iter().map(|(_, field)| field)).collect()
        };
        let header =
            self.columns.iter().cloned().chain(figures(&self.total).into_iter().map(|(name, _)| name)).collect();
        Sheet { header, rows: self.rows.iter().map(row).collect() }
    }
}

impl Cost {
    fn add_energy(&self, page: &mut Page) {
        let shown = shown(&self.by, &self.columns, &self.rows);
        let row = |row: &Row| {
            let watts = row.total.energy_kwh? * 1000.0 / row.total.energy_gpu_hours.filter(|hours| *hours > 0.0)?;
            Some([names(&shown, row), vec![energy(&row.total).into(), format!("{watts:.0}").into()]].concat())
        };
        let rows: Vec<Vec<Text>> = self.rows.iter().filter_map(row).collect();
        if !rows.is_empty() {
            page.heading(format!("Energy: {} kWh", energy(&self.total)));
            page.add(Block::Table(Table::new(shown.iter().copied().chain([">kWh", ">watts a GPU"]), rows)));
        }
    }

    /// Adds the unit costs of some of its `rows`.
    pub(crate) fn add_units(&self, page: &mut Page, rows: &[Row], money_format: MoneyFormat) {
        let shown = shown(&self.by, &self.columns, rows);
        let with_units: Vec<_> = rows.iter().filter_map(|row| Some((names(&shown, row), row.total.units?))).collect();
        units::add(page, &shown, &with_units, money_format);
        if !rows.is_empty() {
            units::against_apis(page, &self.models, money_format);
        }
    }
}

/// Of the `columns` that were not `asked` for, the namespace shows, and any other that tells two rows apart.
fn shown<'a>(asked: &[String], columns: &'a [String], rows: &[Row]) -> Vec<&'a str> {
    let tells_apart = |column: &String| {
        let without = |row: &Row| {
            row.key.iter().filter(|(key, _)| *key != column).map(|(_, value)| value.clone()).collect::<Vec<_>>()
        };
        rows.iter().map(without).collect::<std::collections::BTreeSet<_>>().len() < rows.len()
    };
    columns
        .iter()
        .filter(|column| asked.contains(column) || *column == "namespace" || tells_apart(column))
        .map(String::as_str)
        .collect()
}

fn names(shown: &[&str], row: &Row) -> Vec<Text> {
    shown.iter().map(|column| row.key.get(*column).map_or("", String::as_str).into()).collect()
}

pub(super) fn table(
    asked: &[String],
    columns: &[String],
    rows: &[Row],
    total: Option<&Total>,
    money_format: MoneyFormat,
) -> Table {
    let shown = shown(asked, columns, rows);
    let is_shared = total.is_some_and(|total| total.shared_gpu_hours > 0.0);
    let figures = |total: &Total, tone: Tone| {
        let part = |cost| {
            money_format.cost(Amount {
                cost,
                unpriced_gpu_hours: if total.amount.cost > 0.0 { 0.0 } else { total.amount.unpriced_gpu_hours },
                ..total.amount
            })
        };
        let mut cells = vec![hours(total.amount.gpu_hours), money_format.cost(total.amount)];
        cells.extend(is_shared.then(|| part(total.shared_cost)));
        cells.extend([part(total.unused_cost), percent(total.utilization)]);
        cells.extend([total.peak_gpus, total.p95_gpus].into_iter().flatten().map(gpus));
        cells.into_iter().map(move |cell| tone.of(cell))
    };
    let row = |row: &Row| names(&shown, row).into_iter().chain(figures(&row.total, Tone::Plain)).collect();
    let sum = |total| {
        (0..shown.len())
            .map(|index| Tone::Strong.of(if index == 0 { "total" } else { "" }))
            .chain(figures(total, Tone::Strong))
            .collect()
    };
    let titles = [">GPU-hours", ">cost", ">shared", ">unused", ">util."]
        .into_iter()
        .filter(|title| is_shared || *title != ">shared")
        .chain(total.and_then(|total| total.peak_gpus).map(|_| [">peak", ">p95"]).into_iter().flatten());
    Table::new(shown.iter().copied().chain(titles), rows.iter().map(row).chain(total.map(sum)))
}

/// It is a lower bound if the power of some of the time was not measured.
pub(crate) fn energy(total: &Total) -> String {
    let is_bound = total.energy_gpu_hours.is_some_and(|measured| measured < total.amount.gpu_hours * 0.99);
    total.energy_kwh.map_or("-".to_owned(), |kwh| format!("{}{}", if is_bound { "≥" } else { "" }, hours(kwh)))
}
