//! What a store says of itself.

use std::io::Read;

use model::{Labels, Name, Span};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::http::Http;
use crate::net::{Response, root_cause};

const MOST_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Reply<T> {
    data: T,
}

#[derive(Deserialize)]
struct Configuration {
    yaml: String,
}

/// The names of the metrics that it has in `range`, or near it: stores answer by whole blocks of time.
pub(super) fn metric_names(http: &Http, range: Span) -> Result<Vec<String>, StoreError> {
    let form =
        [("start", range.start), ("end", range.end)].map(|(key, time)| (key, time.0.div_euclid(1000).to_string()));
    http.get("label/__name__/values", &form, data::<Option<Vec<String>>>).map(Option::unwrap_or_default)
}

/// The labels that remote read adds to every series, and queries don't. Only Prometheus shows them.
pub(super) fn external_labels(http: &Http) -> Labels {
    let Ok(Configuration { yaml }) = http.get("status/config", &[], data) else { return Labels::default() };
    // Prometheus writes this YAML itself, always in one layout.
    let lines = yaml.lines().skip_while(|line| *line != "  external_labels:").skip(1);
    let pairs = lines.map_while(|line| line.strip_prefix("    ")).filter_map(|line| line.split_once(": "));
    pairs.map(|pair| <[&str; 2]>::from(pair).map(|text| Name::from(text.trim_matches(['"', '\'']))).into()).collect()
}

fn data<T: DeserializeOwned>(response: Response) -> Result<T, StoreError> {
    let mut body = Vec::new();
    response.take(MOST_BYTES).read_to_end(&mut body).map_err(|error| StoreError::CutOff(root_cause(&error)))?;
    let reply = serde_json::from_slice::<Reply<T>>(&body);
    reply.map(|reply| reply.data).map_err(|_| StoreError::NotAStore("its reply is not the JSON of one".to_owned()))
}
