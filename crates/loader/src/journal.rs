//! What was asked of a cluster or a backend, and what came of it. Gaps and `doctor` are both made from this.

use std::collections::BTreeMap;

use model::{Gap, GapCode, Name, sentence};

/// One thing that was asked for.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The cluster, by its name in the history or else by its context.
    pub cluster: Option<Name>,
    /// `api`, `store`, `exporters`, or a kind of object.
    pub name: String,
    /// What was found, or what went wrong.
    pub outcome: Result<String, Trouble>,
}

/// Something that went wrong.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    /// What happened, as a clause.
    pub cause: String,
    /// What that did to the answer, as a sentence.
    pub effect: String,
    /// The next thing to try.
    pub remedy: String,
    /// The permission that would have allowed it.
    pub grant: Option<Grant>,
    /// Whether some of it was read all the same.
    pub is_partial: bool,
    /// Whether nothing at all could be had, of any time.
    pub is_down: bool,
    /// The gap that it leaves, if it leaves one of its own.
    pub gap: Option<GapCode>,
}

/// A rule of RBAC.
#[derive(Clone, Debug)]
pub struct Grant {
    /// The API group.
    pub group: Name,
    /// The resource.
    pub resource: Name,
    /// The verb.
    pub verb: &'static str,
}

#[derive(Default)]
pub(crate) struct Journal {
    pub attempts: Vec<Attempt>,
    pub notes: Vec<String>,
}

impl Journal {
    pub fn add(&mut self, name: &str, outcome: Result<String, Trouble>) {
        self.attempts.push(Attempt { cluster: None, name: name.to_owned(), outcome });
    }

    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.attempts.iter().filter_map(|attempt| attempt.outcome.as_ref().err())
    }

    pub fn note_throttling(&mut self, who: &str, times: u32) {
        let note =
            format!("{who} throttled {}. Each was sent again after a wait.", model::counted(times as usize, "request"));
        self.notes.extend((times > 0).then_some(note));
    }

    /// Denied lists differ only in their kind, so one gap tells of them all.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut denied: BTreeMap<GapCode, Vec<&Trouble>> = BTreeMap::new();
        let mut gaps = Vec::new();
        for (code, trouble) in self.troubles().filter_map(|trouble| Some((trouble.gap?, trouble))) {
            match &trouble.grant {
                Some(grant) if grant.verb == "list" => denied.entry(code).or_default().push(trouble),
                _ => gaps.push(Gap::new(
                    code,
                    format!("{} {}", sentence(&trouble.cause), trouble.effect),
                    &trouble.remedy,
                )),
            }
        }
        for (code, troubles) in denied {
            let kinds: Vec<&str> =
                troubles.iter().filter_map(|trouble| Some(&*trouble.grant.as_ref()?.resource)).collect();
            let mut effects: Vec<&str> = troubles.iter().map(|trouble| trouble.effect.as_str()).collect();
            effects.dedup();
            let message =
                format!("The API server denied listing {} (403 Forbidden). {}", kinds.join(", "), effects.join(" "));
            gaps.push(Gap::new(code, message, &troubles[0].remedy));
        }
        gaps
    }
}
