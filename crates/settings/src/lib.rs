//! `gpuspend.toml`. Every key is optional, and every value is checked as it is read, so an error can show its line.

mod budgets;
mod clusters;
mod commitments;
mod digest;
mod guard;
mod intended;
mod operations;
mod prices;
mod serving;
mod storage;
mod teams;
mod thresholds;
mod training;
mod values;

use std::path::PathBuf;

use jiff::tz::TimeZone;
use model::{Catalog, Listing};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;

pub use budgets::Budget;
pub use clusters::{Access, Cloud, Cluster};
pub use commitments::Commitment;
pub use digest::Digest;
pub use guard::Guard;
pub use intended::{Intended, IntendedMatch, Reason};
pub use operations::Operations;
pub use prices::{Basis, MachineMatch, Offering, PriceRule};
pub use serving::{LatencyOf, Model, Serving};
pub use storage::{Medium, Retention};
pub use teams::Teams;
pub use thresholds::{Assumptions, Fit, RuleName, Thresholds};
pub use training::Training;
pub use values::{Amount, Currency, Day, Hours, Pattern, Positive, Ratio, Zone, nearest};

/// The user's settings.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The currency of reports and of the prices in these settings.
    pub currency: Currency,
    /// Units of `currency` for one US dollar.
    usd_rate: Option<values::Positive>,
    /// The time zone of days, months and hours of the day.
    timezone: Zone,
    /// The user's own prices. The first that matches a node applies.
    #[serde(rename = "price")]
    pub prices: Vec<PriceRule>,
    /// Machines that work may move to, besides the catalog's.
    #[serde(rename = "offering")]
    pub offerings: Vec<Offering>,
    /// How pods map to teams.
    pub teams: Teams,
    /// Waste that is chosen.
    pub intended: Vec<Intended>,
    /// When rules fire.
    pub rules: Thresholds,
    /// When a workload fits a card.
    pub fit: Fit,
    /// The clusters that are read when no flag names a source.
    #[serde(rename = "cluster")]
    pub clusters: Vec<Cluster>,
    /// Spend that is promised.
    #[serde(rename = "commitment")]
    pub commitments: Vec<Commitment>,
    /// The most that teams may spend.
    #[serde(rename = "budget")]
    pub budgets: Vec<Budget>,
    /// Where each team's digest goes.
    pub digest: Digest,
    /// When workloads are paused.
    pub guard: Guard,
    /// The file of list prices that `prices update` and `prices import` write, if it is not the user's own.
    pub catalog_file: Option<PathBuf>,
    #[serde(skip)]
    catalog: Option<Catalog>,
    /// The list prices that a closed month keeps, in US dollars, by kind of machine.
    #[serde(skip)]
    pub kept_list_prices: std::collections::BTreeMap<String, model::Rate>,
    /// What is known of training jobs.
    pub training: Training,
    /// What the replay assumes.
    pub plan: Assumptions,
    /// What is asked of model servers.
    pub serving: Serving,
    /// The sizes of served models. The first that matches a name applies.
    #[serde(rename = "model")]
    pub models: Vec<Model>,
    /// Where the platform team's time goes.
    pub operations: Option<Operations>,
    /// The price of a GiB.
    storage: storage::Storage,
    /// Which checkpoints to keep.
    pub checkpoints: Retention,
}

/// Settings that can't be used. The message shows the line.
#[derive(Debug, thiserror::Error)]
#[error("{}{}", .message.trim_end(), .suggestion.as_ref().map(|key| format!("\nDid you mean `{key}`?")).unwrap_or_default())]
pub struct SettingsError {
    message: String,
    suggestion: Option<String>,
}

impl Settings {
    /// Reads settings from TOML.
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let settings: Self = toml::from_str(text).map_err(|error: toml::de::Error| {
            // Serde quotes the unknown word first, then those that it expected.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| error.message().starts_with("unknown"));
            let suggestion = unknown.and_then(|unknown| nearest(unknown, quoted)).map(str::to_owned);
            SettingsError { message: without_secrets(&error, text), suggestion }
        })?;
        let message = "target_load under [plan] must be above zero".to_owned();
        if settings.plan.target_load.0 > 0.0 { Ok(settings) } else { Err(SettingsError { message, suggestion: None }) }
    }

    /// The JSON Schema of the file, with every table in place.
    pub fn schema() -> Schema {
        SchemaSettings::draft07()
            .with(|own| own.inline_subschemas = true)
            .into_generator()
            .into_root_schema_for::<Self>()
    }

    /// These settings, with the facts of `other` that have no default and are not set here.
    pub fn or(mut self, other: Self) -> Self {
        self.operations = self.operations.or(other.operations);
        self.serving.latency_seconds = self.serving.latency_seconds.or(other.serving.latency_seconds);
        self.storage.download_gib =
            self.storage.download_gib.or(other.storage.download_gib.filter(|_| self.currency == other.currency));
        self
    }

    /// The time zone of days, months and hours of the day.
    pub fn zone(&self) -> &TimeZone {
        &self.timezone.0
    }

    /// The list prices.
    pub fn catalog(&self) -> &Catalog {
        self.catalog.as_ref().unwrap_or(Catalog::built_in())
    }

    /// The same settings, with these list prices in place of the built-in ones.
    pub fn with_list_prices(self, newer: Vec<Listing>) -> Self {
        Self { catalog: Some(Catalog::built_in().clone().with(newer)), ..self }
    }

    /// What a catalog price is multiplied by. None if the catalog can't be used, for want of a rate.
    pub fn catalog_rate(&self) -> Option<f64> {
        if self.currency == Currency::default() { Some(1.0) } else { self.usd_rate.map(|rate| rate.0) }
    }

    /// Whether `usd_rate` is set beside US dollars, where it does nothing.
    pub fn has_idle_rate(&self) -> bool {
        self.usd_rate.is_some() && self.currency == Currency::default()
    }
}

/// The error with its line, or with only the line's number where that may hold a password, a token or a header.
fn without_secrets(error: &toml::de::Error, text: &str) -> String {
    let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
    let number = before.matches('\n').count() + 1;
    let (line, table) = (
        text.lines().nth(number - 1),
        text.lines().take(number).filter(|line| line.trim_start().starts_with('[')).last(),
    );
    let is_sensitive = |line: &str| {
        let line = line.to_ascii_lowercase().replace("tokens", "").replace("per_token", "").replace("first-token", "");
        ["://", "token", "password", "header", "authorization"].iter().any(|word| line.contains(word))
    };
    if !line.is_some_and(is_sensitive) && !table.is_some_and(|table| table.contains("cluster")) {
        return error.to_string();
    }
    let unquoted: Vec<&str> = error.message().split('"').step_by(2).collect();
    format!("line {number}, which is not shown since it may hold a secret: {}", unquoted.join("…"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        Settings::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_mistyped_key_shows_its_line_and_the_nearest_key() {
        let message = error("currency = \"EUR\"\n\n[[price]]\nnode_huor = 3\n");
        assert!(message.contains("line 4") && message.ends_with("Did you mean `node_hour`?"), "{message}");
    }

    #[test]
    fn a_line_that_may_hold_a_secret_is_not_shown() {
        for line in [
            "promethus = 'https://me:hunter2@x'",
            "token = 'hunter2'",
            "access = 'hunter2'",
            "access.headers.x = hunter2",
        ] {
            let message = error(&format!("[[cluster]]\nname = 'a'\n{line}"));
            assert!(message.contains("line 3") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn values_that_would_give_a_wrong_bill_are_refused() {
        let cases = [
            ("[[price]]\nnode_hour = -1", "not a price"),
            ("[[price]]\nnode_hour = nan", "not a price"),
            ("[[price]]\nnode_hour = 1\ngpu_hour = 1", "only one of"),
            ("[[price]]\nmatch = { pool = \"a\" }", "needs"),
            ("[[price]]\ndiscount = 30", "0.3 or \"30%\""),
            ("[[price]]\nmatch = { capacity_type = \"cheap\" }\nnode_hour = 1", "on-demand, spot or reserved"),
            ("[[offering]]\ninstance_type = \"x\"\ngpu_model = \"Z9\"", "not a GPU model"),
            ("timezone = \"Mars/Olympus\"", "not a time zone"),
            ("currency = \"euros\"", "three letters"),
            ("usd_rate = 0", "above zero"),
            ("[operations]\noperations_hours = 50\nengineering_hours = 40", "a part of"),
            ("[checkpoints]\nkeep_last = 0", "nonzero"),
            ("[[intended]]\nmatch = { rule = \"idle-gpus\" }\nreason = \"other\"", "Did you mean `idle-gpu`?"),
            ("[[intended]]\nmatch = {}\nreason = \"other\"", "would excuse every finding"),
        ];
        for (text, expected) in cases {
            assert!(error(text).contains(expected), "{text}: {}", error(text));
        }
    }

    #[test]
    fn dates_and_ratios_are_read_as_people_type_them() {
        for (until, discount) in [("2027-03-31", "0.3"), ("\"2027-03-31\"", "\"30%\"")] {
            let text = format!(
                "[[intended]]\nmatch = {{ pool = \"a\" }}\nreason = \"other\"\nuntil = {until}\n[[price]]\ndiscount = {discount}"
            );
            let settings = Settings::parse(&text).unwrap();
            assert_eq!(settings.intended[0].until.unwrap().0.to_string(), "2027-03-31");
            assert_eq!(settings.prices[0].basis, Basis::Discount(0.3));
        }
    }
}
