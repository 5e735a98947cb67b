//! Who spent what: the ledger's entries, summed by keys.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use model::Name;

use crate::node_ledger::Line;
use crate::overhead::Overhead;
use crate::peaks::{Peak, Peaks};
use crate::{Amount, Bucket, Entry, Filter, Key, Ledger, NodeLedger, Totals, Unit, WorkDone};

/// A question of cost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grouping {
    /// What makes a row.
    pub keys: Vec<Key>,
    /// The order of rows. By default the most expensive is first, or the earliest if the first key is a time.
    pub sort: Option<Sort>,
    /// Turn the order round. Rows whose figure is not known stay last.
    pub is_reversed: bool,
    /// The most rows to return.
    pub limit: Option<usize>,
    /// Keep only the rows whose utilization is known, and under this ratio.
    pub utilization_below: Option<f64>,
    /// The same, over this ratio.
    pub utilization_above: Option<f64>,
    /// Keep only the rows in which the figure of the order is over this. For an order by utilization it is their cost.
    pub above: Option<f64>,
    /// The same, under this.
    pub below: Option<f64>,
    /// Hand each pool's unallocated time to its holders.
    pub share_unallocated: bool,
}

/// An order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// The most expensive first.
    Cost,
    /// The most that was paid for and not used first.
    Unused,
    /// The least utilized first.
    Utilization,
    /// The most GPU-hours first.
    Hours,
    /// The most GPUs held at once first.
    Peak,
    /// The most energy first.
    Energy,
    /// The lowest goodput first.
    Goodput,
    /// The most waste first.
    Waste,
    /// The most that no pod held first.
    Unheld,
    /// The most in this bucket first.
    Bucket(Bucket),
}

impl Sort {
    /// Each order that can be asked for, by its name.
    pub const NAMED: [(&'static str, Self); 15] = [
        ("cost", Self::Cost),
        ("unused", Self::Unused),
        ("utilization", Self::Utilization),
        ("hours", Self::Hours),
        ("peak", Self::Peak),
        ("energy", Self::Energy),
        ("goodput", Self::Goodput),
        ("waste", Self::Waste),
        ("unheld", Self::Unheld),
        ("used", Self::Bucket(Bucket::Used)),
        ("underused", Self::Bucket(Bucket::Underused)),
        ("idle", Self::Bucket(Bucket::Idle)),
        ("failed", Self::Bucket(Bucket::Failed)),
        ("unmeasured", Self::Bucket(Bucket::Unmeasured)),
        ("empty", Self::Bucket(Bucket::Empty)),
    ];

    /// The order of this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, sort)| sort)
    }

    /// Its name in flags.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Bucket(bucket) => bucket.as_str(),
            _ => Self::NAMED.into_iter().find(|(_, sort)| *sort == self).map_or("cost", |(name, _)| name),
        }
    }

    /// Whether the row with the least comes first.
    pub fn is_ascending(self) -> bool {
        matches!(self, Self::Utilization | Self::Goodput)
    }

    /// The part of `totals` that it looks at.
    pub fn amount(self, totals: &Totals) -> Amount {
        match self {
            Self::Cost | Self::Utilization | Self::Hours | Self::Peak | Self::Energy | Self::Goodput => totals.all(),
            Self::Unused => totals.unused(),
            Self::Waste => totals.waste(),
            Self::Unheld => totals[Bucket::Unallocated] + totals[Bucket::Empty],
            Self::Bucket(bucket) => totals[bucket],
        }
    }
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
    pub output: WorkDone,
    /// The GPUs that its pods held at once, if that was asked for.
    pub peak: Option<Peak>,
}

impl Table {
    /// With at most `most` rows, of which the last is then `(other)`.
    pub fn with_rest_as_one(mut self, most: usize) -> Self {
        if self.rows.len() > most {
            let mut rest = Row { values: vec![Some("(other)".into()); self.columns.len()], ..Row::default() };
            self.rows.drain(most - 1..).for_each(|row| rest.add(&row));
            self.rows.push(rest);
        }
        self
    }
}

impl Row {
    fn add(&mut self, other: &Row) {
        self.totals += other.totals;
        self.shared += other.shared;
        self.output += other.output;
    }
}

impl Grouping {
    /// One row for each value of `key`, in the default order.
    pub fn by(key: Key) -> Self {
        Self { keys: vec![key], ..Self::default() }
    }

    /// Only about twice the limit of `all` are held at a time.
    fn table(&self, columns: Vec<Key>, all: impl Iterator<Item = Row>) -> Table {
        let limit = self.limit.unwrap_or(usize::MAX);
        let trim = |table: &mut Table| {
            table.rows.sort_by(|a, b| self.compare(a, b));
            table.omitted += table.rows.len().saturating_sub(limit);
            table.rows.truncate(limit);
        };
        let mut table = Table { columns, rows: Vec::new(), omitted: 0, total: Row::default() };
        for row in all {
            table.total.add(&row);
            table.rows.push(row);
            if table.rows.len() / 2 > limit {
                trim(&mut table);
            }
        }
        trim(&mut table);
        table
    }

    fn keeps(&self, totals: &Totals) -> bool {
        let (sort, utilization) = (self.sort.unwrap_or(Sort::Cost), totals.utilization());
        let (amount, is_of_hours) = (sort.amount(totals), sort == Sort::Hours);
        let figure = if is_of_hours { amount.time.hours() } else { amount.cost.amount() };
        // With unpriced hours, the cost is only a lower bound.
        let is_lower_bound = !is_of_hours && amount.unpriced.hours() > 0.0;
        self.utilization_below.is_none_or(|bound| utilization.is_some_and(|ratio| ratio < bound))
            && self.utilization_above.is_none_or(|bound| utilization.is_some_and(|ratio| ratio > bound))
            && self.above.is_none_or(|bound| figure > bound || (is_lower_bound && figure == bound))
            && self.below.is_none_or(|bound| figure < bound && !is_lower_bound)
    }

    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        let by = |sort: Sort| {
            let size = |row: &Row| Reverse((sort.amount(&row.totals).cost, sort.amount(&row.totals).time));
            size(a).cmp(&size(b))
        };
        let turned = |order: Ordering| if self.is_reversed { order.reverse() } else { order };
        let rising = |figure: fn(&Row) -> Option<f64>| {
            let [first, second] = [a, b].map(figure);
            let known = first.zip(second).map(|(first, second)| turned(first.total_cmp(&second)));
            known.unwrap_or(first.is_none().cmp(&second.is_none())).then(by(Sort::Cost))
        };
        match self.sort {
            None if self.keys.first().is_some_and(Key::is_of_time) => {
                turned(a.values[0].cmp(&b.values[0])).then(by(Sort::Cost))
            }
            Some(Sort::Utilization) => rising(|row| row.totals.utilization()),
            Some(Sort::Goodput) => rising(|row| row.output.share_of_runs(Unit::Kept)),
            Some(Sort::Peak) => rising(|row| row.peak.map(|peak| -peak.most)),
            Some(Sort::Energy) => rising(|row| row.totals.energy.kwh().map(|kwh| -kwh)),
            Some(Sort::Hours) => turned(b.totals.all().time.cmp(&a.totals.all().time)),
            sort => turned(by(sort.unwrap_or(Sort::Cost))),
        }
    }
}

impl Ledger<'_> {
    /// Sums the entries that pass `filter` by the keys of `grouping`.
    pub fn group(&self, grouping: &Grouping, filter: &Filter) -> Table {
        self.table(grouping, filter, false)
    }

    /// The same, with each row's peak.
    pub fn group_with_peaks(&self, grouping: &Grouping, filter: &Filter) -> Table {
        self.table(grouping, filter, true)
    }

    fn table(&self, grouping: &Grouping, filter: &Filter, with_peaks: bool) -> Table {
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
        let mut groups: BTreeMap<Vec<Option<Name>>, Group> = BTreeMap::new();
        for entry in
            self.entries(filter).filter(|entry| overhead.as_ref().is_none_or(|overhead| !overhead.takes(entry)))
        {
            let value = |(key, applies): (&Key, &bool)| {
                (entry.pod.is_some() || *applies).then(|| key.value(&entry, self.settings))
            };
            let group = groups.entry(columns.iter().zip(&applies_without_pod).map(value).collect()).or_default();
            group.lines.push((entry.node_ledger, entry.line));
        }
        if let Some(overhead) = overhead {
            overhead
                .hand_out(|values, part| **groups.entry(values).or_default().handed.get_or_insert_default() += part);
        }
        let mut peaks = with_peaks.then(|| Peaks::new(self, &columns, filter));
        let rows = groups.into_iter().filter_map(|(values, group)| {
            let row = Some(group.summed(values)).filter(|row| grouping.keeps(&row.totals))?;
            Some(Row { peak: peaks.as_mut().map(|peaks| peaks.of_row(&row.values, group.entries())), ..row })
        });
        let mut table = grouping.table(columns, rows);
        table.total.peak = peaks.map(|peaks| peaks.of_total());
        table
    }
}

/// A row that is yet to be summed. Rows are large, and of half a million jobs only the first few may be wanted.
#[derive(Default)]
struct Group<'a> {
    lines: Vec<(&'a NodeLedger<'a>, &'a Line)>,
    handed: Option<Box<Totals>>,
}

impl Group<'_> {
    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.lines.iter().map(|(node_ledger, line)| node_ledger.entry(line))
    }

    fn summed(&self, values: Vec<Option<Name>>) -> Row {
        let mut totals = self.handed.as_deref().copied().unwrap_or_default();
        let (shared, mut output) = (totals.all(), WorkDone::default());
        for entry in self.entries() {
            totals += entry.totals;
            entry.output().into_iter().for_each(|work_done| output += work_done);
        }
        let all = totals.all().cost;
        let output = output.with_cost_scaled(all.over(all - shared.cost).unwrap_or(1.0));
        Row { values, totals, shared, output, peak: None }
    }
}
