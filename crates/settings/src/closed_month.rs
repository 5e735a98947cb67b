//! A closed month keeps the prices that it was closed at. Only a price that is dated into it corrects them.

use std::collections::BTreeMap;

use jiff::civil::Date;
use model::Rate;

use crate::{Commitment, KeptPrices, PriceRule, Settings, SettingsError, Term};

impl Settings {
    /// These settings for the closed month of `day`. `earlier` has the [`Settings::price_keys`] under which it was
    /// closed, and then those of each later check.
    pub fn for_closed_month<'a>(
        mut self,
        day: Date,
        list_prices: BTreeMap<String, Rate>,
        earlier: impl Iterator<Item = &'a str>,
    ) -> Result<Self, SettingsError> {
        let earlier: Vec<Self> = earlier.map(Self::parse).collect::<Result<_, _>>()?;
        if let Some(closed) = earlier.first() {
            let later = earlier.iter().skip(1).chain([&self]).map(|settings| &settings.commitments);
            let commitments = later.fold(closed.commitments.clone(), |kept, newer| corrected(kept, newer, day));
            self.commitments = commitments;
            self.usd_rate = closed.usd_rate.or(self.usd_rate);
        }
        self.kept = KeptPrices { list_prices, rules: earlier.into_iter().map(|settings| settings.prices).collect() };
        Ok(self)
    }

    /// The lists of `[[price]]`s that price a machine on `day`, in the order in which they are tried. The second is for
    /// a machine that a closed month has no price for. `applies` says whether a rule is for that machine on that day.
    pub fn price_lists(&self, day: Date, applies: impl Fn(&PriceRule) -> bool) -> [&[PriceRule]; 2] {
        let Some((closed, later)) = self.kept.rules.split_first() else { return [&self.prices, &[]] };
        let undated = |rule: &PriceRule| PriceRule { term: Term::default(), ..rule.clone() };
        // A rule that was there already may only have moved up, since one above it was deleted.
        let corrects = |kept: &[PriceRule], newer: &[PriceRule]| {
            let is_kept = |rule| kept.iter().any(|old| old.term.includes(day) && undated(old) == undated(rule));
            let first = newer.iter().find(|rule| applies(rule));
            first.is_some_and(|rule| rule.term.is_dated_into_month_of(day) && !is_kept(rule))
        };
        let later = later.iter().chain([&self.prices]);
        [later.fold(closed, |kept, newer| if corrects(kept, newer) { newer } else { kept }), &self.prices]
    }

    /// The days on which a price or a commitment starts or has ended, in order.
    pub fn price_changes(&self) -> Vec<Date> {
        let prices = self.prices.iter().chain(self.kept.rules.iter().flatten()).map(|rule| rule.term);
        let terms = prices.chain(self.commitments.iter().map(|commitment| commitment.term));
        let mut days: Vec<Date> = terms.flat_map(Term::changes).collect();
        days.sort();
        days.dedup();
        days
    }
}

/// `kept`, with those of `newer` that are dated into the month of `day` and say something new of it. Each takes the place
/// of one for the same machines that `newer` no longer has.
fn corrected(mut kept: Vec<Commitment>, newer: &[Commitment], day: Date) -> Vec<Commitment> {
    let says = |one: &Commitment| (one.matches.clone(), one.hourly, one.discount, one.term.in_month_of(day));
    let mut gone: Vec<usize> = (0..kept.len()).filter(|place| kept[*place].term.in_month_of(day).is_some()).collect();
    let mut added = Vec::new();
    for one in newer {
        match gone.iter().position(|place| says(&kept[*place]) == says(one)) {
            Some(same) => _ = gone.remove(same),
            None => added.extend(one.term.is_dated_into_month_of(day).then_some(one)),
        }
    }
    for one in added {
        match gone.iter().position(|place| kept[*place].matches == one.matches) {
            Some(edited) => kept[gone.remove(edited)] = one.clone(),
            None => kept.push(one.clone()),
        }
    }
    kept
}
