//! Hashes a name word by word. A pod's name then still starts with its owner's, and a host's with its node's.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr};

use model::Name;

use crate::assemble::RESERVATION_NAMESPACES;
use crate::state::{SAFE_LETTERS, SCHEDULED_MINUTES, is_random};

/// The words by which an exporter's pod is told from a holder.
const EXPORTER_WORDS: [&str; 3] = ["dcgm", "metrics", "exporter"];
/// A LeaderWorkerSet is told by the numbers of its first pods.
const ORDINALS: [&str; 2] = ["0", "1"];
const WORD_LENGTH: usize = 10;

type KeyedHash = Box<dyn Fn(&str) -> Vec<u8>>;

pub(super) struct Hasher {
    keyed_hash: KeyedHash,
    hashes: HashMap<String, Name>,
    taken: HashSet<Name>,
}

impl Hasher {
    pub fn new(keyed_hash: KeyedHash) -> Self {
        Self { keyed_hash, hashes: HashMap::new(), taken: HashSet::new() }
    }

    /// The same as [`Self::text`], for a name that backends may return in any letter case.
    pub fn name(&mut self, name: &str) -> Name {
        self.text(&name.to_ascii_lowercase())
    }

    /// `text` with a hash for each of its words. An address stays an address.
    pub fn text(&mut self, text: &str) -> Name {
        if RESERVATION_NAMESPACES.contains(&text) {
            return text.into();
        } else if text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
            let address = |bytes: &[u8]| Ipv4Addr::new(240, bytes[0], bytes[1], bytes[2]).to_string();
            return self.unique(text.trim_matches(['[', ']']), address);
        } else if let Some((host, port)) =
            text.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'))
        {
            return format!("{}:{}", self.text(host), self.text(port)).into();
        }
        let (is_separator, is_exporter) = (|letter: char| "-./_:".contains(letter), text.contains("exporter"));
        let mut hashed = String::new();
        for part in text.split_inclusive(is_separator) {
            let word = part.trim_end_matches(is_separator);
            let is_kept =
                word.is_empty() || ORDINALS.contains(&word) || (is_exporter && EXPORTER_WORDS.contains(&word));
            hashed += &if is_kept { word.into() } else { self.word(word) };
            hashed += &part[word.len()..];
        }
        hashed.into()
    }

    /// One word, which keeps its shape where Kubernetes has made it.
    pub fn word(&mut self, word: &str) -> Name {
        let number = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let letters = |bytes: &[u8], count: usize| -> String {
            bytes[..count]
                .iter()
                .map(|byte| char::from(SAFE_LETTERS.as_bytes()[usize::from(*byte) % SAFE_LETTERS.len()]))
                .collect()
        };
        let (first, minutes) = (SCHEDULED_MINUTES.start, SCHEDULED_MINUTES.len() as u32);
        self.unique(word, |bytes| match word.parse::<u32>() {
            Ok(minute) if SCHEDULED_MINUTES.contains(&minute) => (first + number(bytes) % minutes).to_string(),
            _ if is_random(word, 5..=10) => letters(bytes, word.len()),
            Ok(_) => format!("1{:06}", number(bytes) % 1_000_000),
            // A vowel sets it apart from the suffixes that Kubernetes makes.
            Err(_) => format!("a{}", letters(bytes, if word.len() == 5 { 4 } else { WORD_LENGTH })),
        })
    }

    /// What `spell` makes of the hash of `text`. No two texts get the same.
    fn unique(&mut self, text: &str, spell: impl Fn(&[u8]) -> String) -> Name {
        if let Some(known) = self.hashes.get(text) {
            return known.clone();
        }
        let mut hashed = Name::from(spell(&(self.keyed_hash)(text)));
        // Short hashes run out, and a long one is then better than none.
        for attempt in 0.. {
            if self.taken.insert(hashed.clone()) {
                break;
            }
            let again = spell(&(self.keyed_hash)(&format!("{attempt} {text}")));
            hashed = if attempt < 64 { again } else { format!("{again}{attempt}") }.into();
        }
        self.hashes.insert(text.to_owned(), hashed.clone());
        hashed
    }
}
