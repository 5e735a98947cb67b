//! What a store says of itself.

use std::io::Read;

use model::{Labels, Name, Span};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::http::Http;
use crate::net::{Response, excerpt, root_cause};

const MOST_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Reply<T> {
    data: T,
    warnings: Option<Vec<String>>,
}

/// The metrics that a store has.
pub struct MetricNames {
    names: Vec<String>,
    /// Why it may have more.
    pub warning: Option<StoreError>,
}

impl MetricNames {
    /// Whether one of them `is_meant`.
    pub fn has(&self, is_meant: fn(&str) -> bool) -> bool {
        self.names.iter().any(|name| is_meant(name))
    }
}

#[derive(Deserialize)]
struct Configuration {
    yaml: String,
}

/// The names of the metrics that it has in `range`, or near it: stores answer by whole blocks of time.
pub(super) fn metric_names(http: &Http, range: Span) -> Result<MetricNames, StoreError> {
    let form =
        [("start", range.start), ("end", range.end)].map(|(key, time)| (key, time.0.div_euclid(1000).to_string()));
    let Reply { data, warnings } = http.get("label/__name__/values", &form, reply::<Option<Vec<String>>>)?;
    let warning = warnings.into_iter().flatten().next().map(|text| excerpt(&http.keyring.redacted(&text)));
    Ok(MetricNames { names: data.unwrap_or_default(), warning: warning.map(StoreError::Partial) })
}

/// The labels that remote read adds to every series, and queries don't. Only Prometheus shows them.
pub(super) fn external_labels(http: &Http) -> Labels {
    let Ok(Reply { data: Configuration { yaml }, .. }) = http.get("status/config", &[], reply) else {
        return Labels::default();
    };
    // Prometheus writes this YAML itself, always in one layout.
    let lines = yaml.lines().skip_while(|line| *line != "  external_labels:").skip(1);
    let pairs = lines.map_while(|line| line.strip_prefix("    ")).filter_map(|line| line.split_once(": "));
    pairs.map(|pair| <[&str; 2]>::from(pair).map(|text| Name::from(text.trim_matches(['"', '\'']))).into()).collect()
}

fn reply<T: DeserializeOwned>(response: Response) -> Result<Reply<T>, StoreError> {
    let mut body = Vec::new();
    response.take(MOST_BYTES).read_to_end(&mut body).map_err(|error| StoreError::CutOff(root_cause(&error)))?;
    serde_json::from_slice(&body).map_err(|_| StoreError::NotAStore("its reply is not the JSON of one".to_owned()))
}
