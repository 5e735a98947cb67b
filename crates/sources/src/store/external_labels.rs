//! The `cluster` among Prometheus' external labels. Remote read adds it to every series, and queries don't.

use std::io::Read;

use model::Name;

use super::http::Http;

const MOST_BYTES: u64 = 32 << 20;

/// None if the store has no such label, or does not show its configuration.
pub(super) fn cluster(http: &Http) -> Option<Name> {
    let read = |response: super::connection::Response| {
        Ok(serde_json::from_reader::<_, serde_json::Value>(response.take(MOST_BYTES)).ok())
    };
    let reply = http.get("status/config", read).ok()??;
    cluster_in(reply["data"]["yaml"].as_str()?).map(Name::from)
}

/// Prometheus writes this YAML itself, always in one layout.
fn cluster_in(yaml: &str) -> Option<&str> {
    let labels = yaml.lines().skip_while(|line| *line != "  external_labels:").skip(1);
    let value = labels.map_while(|line| line.strip_prefix("    ")).find_map(|line| line.strip_prefix("cluster: "))?;
    Some(value.trim_matches(['"', '\''])).filter(|value| !value.is_empty())
}
