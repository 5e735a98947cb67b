//! What a closed month keeps of the settings.

use std::collections::BTreeMap;

use model::Rate;
use serde::{Deserialize, Serialize};
use toml::Value;

use crate::{PriceRule, SettingsError};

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
    pub(crate) rules: Vec<Vec<PriceRule>>,
}

/// The price keys of a settings file, as TOML.
pub(crate) fn price_keys(text: &str) -> Result<String, SettingsError> {
    let failed = |message: String| SettingsError { message, suggestion: None };
    let keys: PriceKeys = toml::from_str(text).map_err(|error| failed(error.message().to_owned()))?;
    toml::to_string(&keys).map_err(|error| failed(error.to_string()))
}
