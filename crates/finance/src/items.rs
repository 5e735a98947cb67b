//! A statement as a team reads it: one row for each workload, beside the month before.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::statement::{Charges, LineKind, Statement};

/// The sum of a team's lines for one thing.
pub struct Item {
    /// Who pays.
    pub team: String,
    /// What for.
    pub kind: LineKind,
    /// In the statement's month.
    pub now: Charges,
    /// In the month before, if that is known.
    pub before: Option<Charges>,
}

impl Statement {
    /// All that is charged in it or in the month `before`, the most expensive first.
    pub fn items_beside(&self, before: Option<&Self>) -> Vec<Item> {
        let mut sums: BTreeMap<_, [Charges; 2]> = BTreeMap::new();
        for (place, statement) in [self].into_iter().chain(before).enumerate() {
            for line in &statement.lines {
                let sum = &mut sums.entry((&line.team, &line.kind)).or_default()[place];
                *sum = sum.with(line);
            }
        }
        let item = |((team, kind), [now, earlier]): ((&String, &LineKind), [Charges; 2])| Item {
            team: team.clone(),
            kind: kind.clone(),
            now,
            before: before.map(|_| earlier),
        };
        let mut items: Vec<Item> = sums.into_iter().map(item).collect();
        items.sort_by_key(|item| Reverse((item.now.cost(), item.now.time, item.before.map(Charges::cost))));
        items
    }
}
