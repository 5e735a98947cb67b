use std::str::FromStr;

use ledger::{Condition, Filter, FilterError, Key};
use model::WindowRequest;

/// The part of a history that a request is about: a window and filters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// The window, as the user typed it.
    pub window: WindowRequest,
    /// The conditions of `--where`, each with one value.
    pub conditions: Vec<Condition>,
    /// The values of `--cluster`.
    pub clusters: Vec<String>,
    /// The values of `--namespace`.
    pub namespaces: Vec<String>,
    /// The values of `--selector`.
    pub selectors: Vec<LabelSelector>,
    /// The only teams that the caller may see, whatever the other filters say. None if it may see all.
    pub visible_teams: Option<Vec<String>>,
}

/// A label selector, as kubectl takes it.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelSelector {
    pub(crate) text: String,
    conditions: Vec<Condition>,
}

impl Selection {
    /// All its filters as one.
    pub fn filter(&self) -> Filter {
        let visible = self.visible_teams.clone().map(|values| Condition { key: Key::Team, is_among: true, values });
        let selected = self.selectors.iter().flat_map(|selector| selector.conditions.clone());
        Filter::new(self.key_conditions(), selected.chain(visible))
    }

    /// Whether it has any filter.
    pub fn is_filtered(&self) -> bool {
        !self.filter().conditions().is_empty()
    }

    /// The keys for which it chooses values. A second choice on such a key would be an alternative.
    pub fn chosen_keys(&self) -> impl Iterator<Item = Key> {
        self.key_conditions().filter(|condition| condition.is_among).map(|condition| condition.key)
    }

    /// Adds the filters of `other`.
    pub fn add_filters(&mut self, other: &Self) {
        self.conditions.extend_from_slice(&other.conditions);
        self.clusters.extend_from_slice(&other.clusters);
        self.namespaces.extend_from_slice(&other.namespaces);
        self.selectors.extend_from_slice(&other.selectors);
    }

    /// With only the filters on the keys that are kept.
    pub fn keeping(&self, is_kept: impl Fn(&Key) -> bool) -> Self {
        let mut kept = self.clone();
        kept.conditions.retain(|condition| is_kept(&condition.key));
        kept.clusters.retain(|_| is_kept(&Key::Cluster));
        kept.namespaces.retain(|_| is_kept(&Key::Namespace));
        kept.selectors.retain(|selector| selector.conditions.iter().all(|condition| is_kept(&condition.key)));
        kept
    }

    fn key_conditions(&self) -> impl Iterator<Item = Condition> {
        let clusters = self.clusters.iter().map(|name| Condition::equal(Key::Cluster, name));
        let namespaces = self.namespaces.iter().map(|name| Condition::equal(Key::Namespace, name));
        self.conditions.iter().cloned().chain(clusters).chain(namespaces)
    }
}

impl FromStr for LabelSelector {
    type Err = FilterError;
    fn from_str(text: &str) -> Result<Self, FilterError> {
        Ok(Self { text: text.to_owned(), conditions: Condition::selector(text)? })
    }
}

/// Whether the command or endpoint `name` can be narrowed by `key`.
pub fn takes_filter(name: &str, key: &Key) -> bool {
    match name {
        "inspect" => matches!(key, Key::Cluster | Key::Namespace),
        "statement" => *key == Key::Team,
        "queues" => matches!(key, Key::Cluster | Key::Queue),
        "plan" | "cards" | "commit" | "forecast" => !key.is_of_time(),
        _ => true,
    }
}
