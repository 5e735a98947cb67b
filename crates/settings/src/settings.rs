//! The settings as a whole.

use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::{Catalog, Limit, Listing, Time, UnitPrice};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;

use crate::budgets::Budget;
use crate::clusters::Cluster;
use crate::commitments::Commitment;
use crate::digest::Digest;
use crate::guard::Guard;
use crate::intended::Intended;
use crate::operations::Operations;
use crate::prices::{Offering, PriceRule};
use crate::serving::{Model, Serving};
use crate::storage::{Medium, Retention};
use crate::teams::Teams;
use crate::thresholds::{Assumptions, Fit, Thresholds};
use crate::training::Training;
use crate::values::{Currency, Zone, nearest};
use crate::{SettingsError, storage, values, without_secrets};

/// The parser takes up to 120 bytes of memory for each byte, and 1,200 for each table, which any of these marks may open.
const SIZE: Limit = Limit::mebibytes("it", 4);
const TABLES: Limit = Limit::count("it", 200_000, "of the marks `[`, `{` and `.`");

/// The user's settings.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The currency of reports and of the prices in these settings.
    pub currency: Currency,
    /// Units of `currency` for one US dollar.
    pub(crate) usd_rate: Option<values::Positive>,
    /// The time zone of days, months and hours of the day.
    timezone: Zone,
    /// The user's own prices. The first that matches a node applies.
    #[serde(rename = "price")]
    pub prices: Vec<PriceRule>,
    /// Machines that work may move to, besides the catalog's.
    #[serde(rename = "offering")]
    pub offerings: Vec<Offering>,
    /// Resources that gpuspend does not know by itself.
    #[serde(rename = "resource")]
    pub resources: Vec<crate::Resource>,
    /// How pods map to teams.
    pub teams: Teams,
    /// How unallocated cost is split among teams.
    pub shared: crate::Shared,
    /// Waste that is chosen.
    pub intended: Vec<Intended>,
    /// When rules fire.
    pub rules: Thresholds,
    /// When a workload fits a GPU.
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
    /// Who may see which teams in `serve`.
    pub access: crate::TeamAccess,
    /// When workloads are paused.
    pub guard: Guard,
    /// The file of list prices that `prices update` and `prices import` write, if it is not the user's own.
    pub catalog_file: Option<PathBuf>,
    #[serde(skip)]
    catalog: Option<Catalog>,
    /// The prices of the closed month that is being checked for corrections.
    #[serde(skip)]
    pub kept: crate::KeptPrices,
    /// `usd_rate`, `[[price]]` and `[[commitment]]` as TOML, for a closed month to keep.
    #[serde(skip)]
    pub price_keys: String,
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

impl Settings {
    /// Reads settings from TOML.
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let marks = text.bytes().filter(|byte| b"[{.".contains(byte)).count();
        let within_limits = SIZE.check(text.len()).and(TABLES.check(marks));
        within_limits.map_err(|limit| SettingsError { message: limit.into(), suggestion: None })?;
        let settings: Self = toml::from_str(text).map_err(|error: toml::de::Error| {
            // Serde quotes the unknown word first, then those that it expected.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| error.message().starts_with("unknown"));
            let suggestion = unknown.and_then(|unknown| nearest(unknown, quoted)).map(str::to_owned);
            SettingsError { message: without_secrets(&error, text), suggestion }
        })?;
        let settings = Self { price_keys: crate::kept_prices::price_keys(text)?, ..settings };
        let message = "target_load under [plan] must be above zero".to_owned();
        if settings.plan.target_load.0 > 0.0 { Ok(settings) } else { Err(SettingsError { message, suggestion: None }) }
    }

    /// The JSON Schema of the file, with every table in place.
    pub fn schema() -> Schema {
        SchemaSettings::draft07()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator()
            .into_root_schema_for::<Self>()
    }

    /// These settings, with the facts of `other` that have no default and are not set here.
    pub fn or(mut self, other: Self) -> Self {
        if self.prices.is_empty() {
            self.prices = other.prices;
        }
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

    /// The first moment of `day`.
    pub fn start_of(&self, day: Date) -> Time {
        let beyond = Time(if day.year() < 0 { i64::MIN / 2 } else { i64::MAX / 2 });
        self.zone().to_timestamp(day.into()).map_or(beyond, Time::from)
    }

    /// The day in which `time` lies.
    pub fn day_of(&self, time: Time) -> Date {
        self.zone().to_datetime(time.timestamp()).date()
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

impl Settings {
    /// The price of downloading a GiB. It ranges from nothing to a cloud's egress, so there is no default.
    pub fn download_price(&self) -> Option<UnitPrice> {
        self.storage.download_gib.map(|amount| amount.0.into())
    }

    /// The price of keeping a GiB for a month, and whether it is only a list price: AWS's in us-east-1 for gp3,
    /// S3 Standard and Glacier Instant Retrieval.
    pub fn storage_price(&self, medium: Medium) -> Option<(UnitPrice, bool)> {
        let (stated, listed) = match medium {
            Medium::Volume => (self.storage.volume_gib_month, 0.08),
            Medium::Bucket => (self.storage.bucket_gib_month, 0.023),
            Medium::Archive => (self.storage.archive_gib_month, 0.004),
        };
        stated
            .map(|amount| (amount.0.into(), false))
            .or_else(|| Some((UnitPrice::of(listed * self.catalog_rate()?), true)))
    }
}
