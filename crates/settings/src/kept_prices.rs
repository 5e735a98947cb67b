//! A closed month keeps the prices that it was closed at. Only a price that is dated into it corrects them.

use std::collections::BTreeMap;

use jiff::civil::Date;
use model::Rate;
use serde::{Deserialize, Serialize};
use toml::Value;

use crate::{PriceRule, Settings, SettingsError};

/// The keys of the settings that decide what a node costs, as they were written.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct PriceKeys {
    usd_rate: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    price: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commitment: Vec<Value>,
}

/// What a closed month was priced under.
#[derive(Clone, Debug, Default)]
pub struct KeptPrices {
    /// Its list prices in US dollars, by kind of machine.
    pub list_prices: BTreeMap<String, Rate>,
    /// The `[[price]]`s when it was closed, and then at each later check for corrections.
    rules: Vec<Vec<PriceRule>>,
}

/// The price keys of a settings file, as TOML.
pub(crate) fn price_keys(text: &str) -> Result<String, SettingsError> {
    let failed = |message: String| SettingsError { message, suggestion: None };
    let keys: PriceKeys = toml::from_str(text).map_err(|error| failed(error.message().to_owned()))?;
    toml::to_string(&keys).map_err(|error| failed(error.to_string()))
}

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
            let corrects = |settings: &&Self| {
                let mut added = settings.commitments.iter().filter(|one| !closed.commitments.contains(one));
                added.any(|commitment| commitment.term.is_dated_into_month_of(day))
            };
            let commitments = earlier.iter().chain([&self]).rfind(corrects).unwrap_or(closed).commitments.clone();
            self.commitments = commitments;
            self.usd_rate = closed.usd_rate.or(self.usd_rate);
        }
        self.kept = KeptPrices { list_prices, rules: earlier.into_iter().map(|settings| settings.prices).collect() };
        Ok(self)
    }

    /// Whether a `[[price]]` or a `[[commitment]]` is dated into the month of `day`.
    pub fn has_prices_dated_into_month_of(&self, day: Date) -> bool {
        self.price_terms().any(|term| term.is_dated_into_month_of(day))
    }

    /// The lists of `[[price]]`s that price a machine on `day`, in the order in which they are tried. The second is for
    /// a machine that a closed month has no price for. `applies` says whether a rule is for that machine on that day.
    pub fn price_lists(&self, day: Date, applies: impl Fn(&PriceRule) -> bool) -> [&[PriceRule]; 2] {
        let Some((closed, later)) = self.kept.rules.split_first() else { return [&self.prices, &[]] };
        let corrects = |rules: &&Vec<PriceRule>| {
            rules.iter().find(|rule| applies(rule)).is_some_and(|rule| rule.term.is_dated_into_month_of(day))
        };
        [later.iter().chain([&self.prices]).rfind(corrects).unwrap_or(closed), &self.prices]
    }

    /// The days on which a price or a commitment starts or has ended, in order.
    pub fn price_changes(&self) -> Vec<Date> {
        let kept = self.kept.rules.iter().flatten().map(|rule| rule.term);
        let mut days: Vec<Date> = self.price_terms().chain(kept).flat_map(crate::Term::changes).collect();
        days.sort();
        days.dedup();
        days
    }

    fn price_terms(&self) -> impl Iterator<Item = crate::Term> {
        self.prices.iter().map(|rule| rule.term).chain(self.commitments.iter().map(|commitment| commitment.term))
    }
}
