use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Positive;

/// `[shared]`: how a pool's unallocated cost is split among teams.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(try_from = "WrittenShared")]
#[schemars(with = "WrittenShared", !try_from)]
pub enum Shared {
    /// By what each holder of the pool cost.
    #[default]
    ByCost,
    /// Equally among the teams that held any of the pool.
    Evenly,
    /// Among these teams by their weights, whether they held any of the pool or not.
    ByWeights(BTreeMap<String, f64>),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct WrittenShared {
    /// `cost`, the default, splits it by what each team held of the pool. `even` splits it equally among those teams.
    split: Option<Split>,
    /// Or the teams that pay it, each with its weight.
    weights: BTreeMap<String, Positive>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Split {
    Cost,
    Even,
}

impl TryFrom<WrittenShared> for Shared {
    type Error = &'static str;
    fn try_from(WrittenShared { split, weights }: WrittenShared) -> Result<Self, Self::Error> {
        match split {
            Some(_) if !weights.is_empty() => Err("[shared] takes only one of split and weights"),
            Some(Split::Even) => Ok(Self::Evenly),
            _ if weights.is_empty() => Ok(Self::ByCost),
            _ => Ok(Self::ByWeights(weights.into_iter().map(|(team, weight)| (team, weight.0)).collect())),
        }
    }
}

impl Shared {
    /// The teams that pay a part of every pool's unallocated cost.
    pub fn standing_payers(&self) -> impl Iterator<Item = &str> {
        let weights = if let Self::ByWeights(weights) = self { Some(weights) } else { None };
        weights.into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }
}
