//! What a backend says of itself.

use model::{Labels, Limit, Name, Span};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use transport::{Response, excerpt};
use wire::capped::read_all;

use crate::BackendError;
use crate::http::Http;

const REPLY: Limit = Limit::mebibytes("what it says of itself", 64);

#[derive(Deserialize)]
struct Reply<T> {
    data: T,
    warnings: Option<Vec<String>>,
}

/// The metrics that a backend has.
pub struct MetricNames {
    names: Vec<String>,
    /// Why it may have more.
    pub warning: Option<BackendError>,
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

/// The names of the metrics that it has in `range`, or near it: backends answer by whole blocks of time.
pub(crate) fn metric_names(http: &Http, range: Span) -> Result<MetricNames, BackendError> {
    let form =
        [("start", range.start), ("end", range.end)].map(|(key, time)| (key, time.0.div_euclid(1000).to_string()));
    let Reply { data, warnings } = http.get("label/__name__/values", &form, reply::<Option<Vec<String>>>)?;
    let warning = warnings.into_iter().flatten().next().map(|text| excerpt(&http.keyring.redacted(&text)));
    Ok(MetricNames { names: data.unwrap_or_default(), warning: warning.map(BackendError::Partial) })
}

/// The labels that remote read adds to every series, and queries don't. Only Prometheus shows them.
pub(crate) fn external_labels(http: &Http) -> Result<Labels, BackendError> {
    let yaml = match http.with_retries(|| http.get("status/config", &[], reply::<Configuration>)) {
        Ok(reply) => reply.data.yaml,
        // Some gateways answer so to every path that they do not pass on.
        Err(BackendError::Busy { is_throttling: false, .. }) => String::new(),
        // They name the cluster, so a backend that may have some must not pass for one that has none.
        Err(error) if error.is_passing() || matches!(error, BackendError::Limit(_) | BackendError::TooLarge(_)) => {
            return Err(error);
        }
        Err(_) => String::new(),
    };
    // Prometheus writes this YAML itself, always in one layout.
    let lines = yaml.lines().skip_while(|line| *line != "  external_labels:").skip(1);
    let pairs = lines.map_while(|line| line.strip_prefix("    ")).filter_map(|line| line.split_once(": "));
    Ok(pairs
        .map(|pair| <[&str; 2]>::from(pair).map(|text| Name::from(text.trim_matches(['"', '\'']))).into())
        .collect())
}

fn reply<T: DeserializeOwned>(response: Response) -> Result<Reply<T>, BackendError> {
    let is_json = response.is("json");
    serde_json::from_slice(&read_all(response, REPLY)?).map_err(|error| match error.is_data() || !is_json {
        true => BackendError::NotPrometheus("its reply is not the JSON of one".to_owned()),
        false => BackendError::Corrupt(error.to_string()),
    })
}
