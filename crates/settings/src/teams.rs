use std::collections::BTreeMap;

use model::{Name, Pod, Time, label_key};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Pattern;

/// `[teams]`: who is billed for a pod.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "WrittenTeams")]
#[schemars(with = "WrittenTeams", !from)]
pub struct Teams {
    written_labels: Vec<String>,
    labels: Vec<String>,
    aliases: BTreeMap<String, String>,
    /// By their names in lower case, as Kubernetes has them. There may be thousands.
    named_namespaces: BTreeMap<String, String>,
    /// The longest first.
    patterns: Vec<(Pattern, String)>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct WrittenTeams {
    /// The labels that name a team. The first that a pod has or inherits counts.
    labels: Vec<String>,
    /// Other spellings, each with the team that it means.
    aliases: BTreeMap<String, String>,
    /// Patterns of namespaces, each with the team of its pods that have no such label.
    namespaces: BTreeMap<String, String>,
}

impl Default for WrittenTeams {
    fn default() -> Self {
        Self { labels: vec!["team".to_owned()], aliases: BTreeMap::new(), namespaces: BTreeMap::new() }
    }
}

impl Default for Teams {
    fn default() -> Self {
        WrittenTeams::default().into()
    }
}

impl From<WrittenTeams> for Teams {
    fn from(written: WrittenTeams) -> Self {
        let (mut patterns, named): (Vec<_>, Vec<_>) =
            written.namespaces.into_iter().partition(|(name, _)| name.contains(['*', '?']));
        patterns.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
        Self {
            labels: written.labels.iter().map(|key| label_key(key)).collect(),
            written_labels: written.labels,
            aliases: written.aliases,
            named_namespaces: named.into_iter().rev().map(|(name, team)| (name.trim().to_lowercase(), team)).collect(),
            patterns: patterns.into_iter().map(|(pattern, team)| (pattern.into(), team)).collect(),
        }
    }
}

impl Teams {
    /// The labels that name a team, as the user wrote them.
    pub fn written_labels(&self) -> &[String] {
        &self.written_labels
    }

    /// The team of `pod` at `time`: by the first label that it has or inherits, else by its namespace.
    pub fn of(&self, pod: &Pod, time: Time) -> Option<Name> {
        self.of_labels(|key| pod.label(key, time), &pod.workload.namespace)
    }

    /// The same for a pod in `namespace` that has each `label`.
    pub fn of_labels<'l>(&self, label: impl Fn(&str) -> Option<&'l Name>, namespace: &str) -> Option<Name> {
        let by_label = self.labels.iter().find_map(|key| label(key)).map(|team| &**team);
        let team = by_label.or_else(|| self.of_namespace(namespace))?;
        Some(self.aliases.get(team).map_or(team, String::as_str).into())
    }

    fn of_namespace(&self, namespace: &str) -> Option<&str> {
        let named = match namespace.contains(char::is_uppercase) {
            true => self.named_namespaces.get(&namespace.to_lowercase()),
            false => self.named_namespaces.get(namespace),
        };
        let by_pattern = || self.patterns.iter().find(|(pattern, _)| pattern.matches(namespace)).map(|(_, team)| team);
        named.or_else(by_pattern).map(String::as_str)
    }
}
