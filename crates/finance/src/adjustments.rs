//! Corrections: what has changed in a closed month is charged in a later one.

use std::collections::BTreeMap;

use model::{Cents, GpuTime};

use crate::statement::{Line, LineKind, Statement};

impl Statement {
    /// Adds what has changed in a `closed` month, now that it was worked out `again`.
    ///
    /// `later` has the closed statements in order, which may have corrected that month already. The error says why
    /// `again` is only a loss of knowledge, and no correction.
    pub fn adjust_for(&mut self, closed: &Self, again: Self, later: &[Self]) -> Result<(), &'static str> {
        let best_known = later.iter().flat_map(|statement| &statement.bases).rfind(|basis| basis.month == closed.month);
        let (then, now) = best_known.zip(again.bases.first()).ok_or("what it was made from is not known")?;
        if again.currency != closed.currency {
            return Err("it was in another currency");
        } else if !again.is_complete {
            return Err("part of its history can't be read");
        } else if let Some(loss) = now.lost_since(then) {
            return Err(loss);
        }
        let correction = LineKind::Adjustment(closed.month);
        let charged = closed.lines.iter().filter(|line| !matches!(line.kind, LineKind::Adjustment(_)));
        let corrected = later.iter().flat_map(|statement| &statement.lines).filter(|line| line.kind == correction);
        let mut owed: BTreeMap<&String, Cents> = BTreeMap::new();
        again.lines.iter().for_each(|line| *owed.entry(&line.team).or_default() += line.cost);
        charged.chain(corrected).for_each(|line| *owed.entry(&line.team).or_default() += Cents::default() - line.cost);
        let line = |(team, cost): (&String, Cents)| Line {
            team: team.clone(),
            kind: correction.clone(),
            period: closed.period,
            time: GpuTime::default(),
            unpriced: GpuTime::default(),
            cost,
            node: None,
        };
        self.lines.extend(owed.into_iter().filter(|(_, cost)| *cost != Cents::default()).map(line));
        self.bases.extend(again.bases);
        Ok(())
    }
}
