use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::{Day, Pattern, RuleName};

/// An `[[intended]]`: waste that is chosen.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intended {
    /// The findings that it covers.
    #[serde(rename = "match", deserialize_with = "some_condition")]
    pub matches: IntendedMatch,
    /// Why the waste is chosen: `warm-pool`, `spike-headroom`, `compliance`, `high-availability` or `other`.
    pub reason: Reason,
    /// The last day that it covers.
    pub until: Option<Day>,
}

/// Conditions on a finding, all of which must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IntendedMatch {
    /// The subject's cluster.
    pub cluster: Option<Pattern>,
    /// The pool of every node that the finding is about.
    pub pool: Option<Pattern>,
    /// Every node that the finding is about.
    pub node: Option<Pattern>,
    /// The namespace of every pod that the finding is about.
    pub namespace: Option<Pattern>,
    /// The workload of every pod that the finding is about.
    pub workload: Option<Pattern>,
    /// The rule.
    pub rule: Option<RuleName>,
}

fn some_condition<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IntendedMatch, D::Error> {
    match IntendedMatch::deserialize(deserializer)? {
        IntendedMatch { cluster: None, pool: None, node: None, namespace: None, workload: None, rule: None } => {
            Err(de::Error::custom(
                "an empty match would excuse every finding: name a cluster, pool, node, namespace, workload or rule",
            ))
        }
        conditions => Ok(conditions),
    }
}

/// Why waste is chosen.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// Nodes are kept ready so that work starts at once.
    WarmPool,
    /// Room is kept for bursts.
    SpikeHeadroom,
    /// Rules demand separate hardware.
    Compliance,
    /// Replicas are kept against failure.
    HighAvailability,
    /// Something else.
    Other,
}

impl Reason {
    /// The reason as settings and documents spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WarmPool => "warm-pool",
            Self::SpikeHeadroom => "spike-headroom",
            Self::Compliance => "compliance",
            Self::HighAvailability => "high-availability",
            Self::Other => "other",
        }
    }
}
