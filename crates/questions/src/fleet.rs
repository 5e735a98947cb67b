//! The names that a fleet has.

use std::collections::BTreeMap;

/// When one name has several meanings that come to the same, the first is taken.
const KEYS: [&str; 11] =
    ["team", "namespace", "workload", "cluster", "model", "gpu-model", "node", "pod", "pool", "kind", "queue"];

/// Every name, by the way in which it is said.
#[derive(Clone, Debug, Default)]
pub struct Fleet(BTreeMap<String, Vec<Meaning>>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Meaning {
    pub key: &'static str,
    pub value: String,
    /// Equal for two meanings that select the same GPU time.
    pub extent: u64,
}

impl Fleet {
    /// Adds a `value` of `key`. Two values have the same `extent` if they select the same GPU time.
    pub fn add(&mut self, key: &str, value: &str, extent: u64) {
        let Some(key) = KEYS.into_iter().find(|other| *other == key) else { return };
        let meaning = |value: &str| Meaning { key, value: value.to_owned(), extent };
        self.know(value, meaning(value));
        if let Some((_, short)) = value.rsplit_once('/').filter(|_| key == "model") {
            self.know(short, meaning(value));
        } else if key == "gpu-model" {
            // As a filter, `A100` means every A100.
            let family =
                value.strip_suffix("GB").and_then(|name| name.rsplit_once('-')).map_or(value, |(family, _)| family);
            for name in [value, family] {
                let spellings = [name.to_owned(), format!("{name}s"), format!("nvidia {name}")];
                spellings.iter().for_each(|spelling| self.know(spelling, meaning(name)));
            }
        }
    }

    fn know(&mut self, name: &str, meaning: Meaning) {
        let meanings = self.0.entry(spoken(name)).or_default();
        if !meanings.iter().any(|other| (other.key, &other.value) == (meaning.key, &meaning.value)) {
            meanings.push(meaning);
            meanings.sort_by_key(|meaning| KEYS.iter().position(|key| *key == meaning.key));
        }
    }

    /// Whether `key` is one whose values are known, and `value` is none of them.
    pub fn lacks(&self, key: &str, value: &str) -> bool {
        // A queue in which no job has run yet has no name here.
        key != "queue" && KEYS.contains(&key) && !self.meanings(value).iter().any(|meaning| meaning.key == key)
    }

    pub(crate) fn meanings(&self, name: &str) -> &[Meaning] {
        self.0.get(&spoken(name)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.values().flatten().filter(move |meaning| meaning.key == key).map(|meaning| &*meaning.value)
    }

    /// Whether `word` may be a slip for a name.
    pub(crate) fn is_near_a_name(&self, word: &str) -> bool {
        let is_strong = |meanings: &[Meaning]| meanings.iter().any(Meaning::is_strong);
        self.0.iter().any(|(name, meanings)| is_strong(meanings) && crate::spelling::slips(word, name) == Some(1))
    }

    /// The names that `word` is with two letters swapped. Any other slip could be the name of somebody else.
    pub(crate) fn transposed(&self, word: &str) -> impl Iterator<Item = &str> {
        let is_it = move |name: &&String| {
            let has_same_letters = name.len() == word.len()
                && word.chars().all(|letter| name.matches(letter).count() == word.matches(letter).count());
            has_same_letters && name.len() >= 6 && crate::spelling::slips(word, name) == Some(1)
        };
        self.0.keys().filter(is_it).map(String::as_str)
    }

    /// Those that people know by heart.
    pub(crate) fn familiar(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().filter(|meaning| meaning.key != "pod").map(|meaning| &*meaning.value)
    }
}

impl Meaning {
    /// Whether the name alone is likely to mean this. Pools are called `gpu` or `spot`, or after their tenants.
    pub fn is_strong(&self) -> bool {
        !matches!(self.key, "pool" | "kind" | "pod" | "node" | "queue")
    }
}

fn spoken(name: &str) -> String {
    name.to_lowercase().split(['-', '_', ' ']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
