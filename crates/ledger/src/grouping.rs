//! Who spent what: the ledger's entries, summed by keys.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use model::Name;

use crate::overhead::Overhead;
use crate::{Amount, Filter, Key, Ledger, Output, Totals};

/// A question of cost.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    /// What makes a row.
    pub keys: Vec<Key>,
    /// The order of rows. By default the dearest is first, or the earliest if the first key is a time.
    pub sort: Option<Sort>,
    /// The most rows to return.
    pub limit: Option<usize>,
    /// Keep only the rows whose utilization is known, and under this ratio.
    pub utilization_below: Option<f64>,
    /// Hand each pool's unallocated time to its tenants.
    pub share_unallocated: bool,
}

/// An order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// The dearest first.
    Cost,
    /// The most that was paid for and not used first.
    Unused,
    /// The least utilized first.
    Utilization,
}

/// The answer to a [`Grouping`].
#[derive(Debug)]
pub struct Table {
    /// The keys asked for, then those that tell apart two rows of one name.
    pub columns: Vec<Key>,
    /// The rows, up to the limit.
    pub rows: Vec<Row>,
    /// How many rows the limit left out.
    pub omitted: usize,
    /// The sum of all rows, those left out included.
    pub total: Row,
}

/// What one group spent.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Its value in each column. Time that no pod held has none in the columns that tell pods apart.
    pub values: Vec<Option<Name>>,
    /// Its time and cost, `shared` included.
    pub totals: Totals,
    /// What it was handed of its pools' unallocated time.
    pub shared: Amount,
    /// The work that it did, whose cost has its part of `shared`.
    pub output: Output,
}

impl Table {
    /// With at most `most` rows, of which the last is then `(other)`.
    pub fn with_rest_as_one(mut self, most: usize) -> Self {
        if self.rows.len() > most {
            let rest = Row::sum(&self.rows.split_off(most - 1));
            self.rows.push(Row { values: vec![Some("(other)".into()); self.columns.len()], ..rest });
        }
        self
    }
}

impl Row {
    fn sum(rows: &[Row]) -> Self {
        Self {
            values: Vec::new(),
            totals: rows.iter().map(|row| row.totals).sum(),
            shared: rows.iter().map(|row| row.shared).sum(),
            output: rows.iter().map(|row| row.output).sum(),
        }
    }
}

impl Grouping {
    /// One row for each value of `key`, in the default order.
    pub fn by(key: Key) -> Self {
        Self { keys: vec![key], ..Self::default() }
    }

    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        let by = |amount: fn(&Totals) -> Amount| {
            let size = |row: &Row| Reverse((amount(&row.totals).cost, amount(&row.totals).time));
            size(a).cmp(&size(b))
        };
        let utilization = |row: &Row| row.totals.utilization().unwrap_or(f64::INFINITY);
        match self.sort {
            None if self.keys.first().is_some_and(Key::is_of_time) => {
                a.values[0].cmp(&b.values[0]).then(by(Totals::all))
            }
            None | Some(Sort::Cost) => by(Totals::all),
            Some(Sort::Unused) => by(Totals::unused),
            Some(Sort::Utilization) => utilization(a).total_cmp(&utilization(b)).then(by(Totals::all)),
        }
    }
}

impl Ledger<'_> {
    /// Sums the entries that pass `filter` by the keys of `grouping`.
    pub fn group(&self, grouping: &Grouping, filter: &Filter) -> Table {
        let mut columns: Vec<Key> = Vec::new();
        for key in grouping.keys.iter().chain(grouping.keys.iter().flat_map(Key::qualifiers)) {
            if !columns.contains(key) {
                columns.push(key.clone());
            }
        }
        let is_of_nodes = |column: &Key| {
            grouping.keys.iter().any(|key| key == column || (!key.is_of_holder() && key.qualifiers().contains(column)))
        };
        let applies_without_pod: Vec<bool> = columns.iter().map(is_of_nodes).collect();

        let overhead = grouping.share_unallocated.then(|| Overhead::of(self, &columns, filter));
        let mut groups: BTreeMap<Vec<Option<Name>>, Row> = BTreeMap::new();
        for entry in
            self.entries(filter).filter(|entry| overhead.as_ref().is_none_or(|overhead| !overhead.takes(entry)))
        {
            let value = |(key, applies): (&Key, &bool)| {
                (entry.pod.is_some() || *applies).then(|| key.value(&entry, self.settings))
            };
            let row = groups.entry(columns.iter().zip(&applies_without_pod).map(value).collect()).or_default();
            row.totals += entry.totals;
            entry.output().into_iter().for_each(|output| row.output += output);
        }
        if let Some(overhead) = overhead {
            overhead.hand_out(|values, part| {
                let row = groups.entry(values).or_default();
                row.totals += part;
                row.shared += part.all();
            });
        }

        let finished = |(values, row): (_, Row)| {
            let all = row.totals.all().cost;
            Row { values, output: row.output.dearer(all.over(all - row.shared.cost).unwrap_or(1.0)), ..row }
        };
        let mut rows: Vec<Row> = groups.into_iter().map(finished).collect();
        if let Some(limit) = grouping.utilization_below {
            rows.retain(|row| row.totals.utilization().is_some_and(|utilization| utilization < limit));
        }
        rows.sort_by(|a, b| grouping.compare(a, b));
        let total = Row::sum(&rows);
        let omitted = rows.len().saturating_sub(grouping.limit.unwrap_or(usize::MAX));
        rows.truncate(rows.len() - omitted);
        Table { columns, rows, omitted, total }
    }
}
