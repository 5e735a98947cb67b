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
    pub outcome: Result<String, ReadProblem>,
}

/// Something that went wrong.
#[derive(Clone, Debug, Default)]
pub struct ReadProblem {
    /// What happened, as a clause.
    pub cause: String,
    /// What that did to the answer, as a sentence.
    pub effect: String,
    /// The next thing to try.
    pub remedy: String,
    /// The permission that would have allowed it.
    pub rbac_rule: Option<RbacRule>,
    /// Whether some of it was read all the same.
    pub is_partial: bool,
    /// Whether nothing at all could be had, of any time.
    pub is_down: bool,
    /// The gap that it leaves, if it leaves one of its own.
    pub gap: Option<GapCode>,
}

/// A rule of RBAC.
#[derive(Clone, Debug)]
pub struct RbacRule {
    /// The API group.
    pub group: Name,
    /// The resource.
    pub resource: Name,
    /// The verb.
    pub verb: &'static str,
}

#[derive(Default)]
pub(crate) struct ReadLog {
    pub attempts: Vec<Attempt>,
    pub notes: Vec<String>,
}

impl ReadLog {
    pub fn add(&mut self, name: &str, outcome: Result<String, ReadProblem>) {
        self.attempts.push(Attempt { cluster: None, name: name.to_owned(), outcome });
    }

    pub fn problems(&self) -> impl Iterator<Item = &ReadProblem> {
        self.attempts.iter().filter_map(|attempt| attempt.outcome.as_ref().err())
    }

    pub fn note_throttling(&mut self, who: &str, times: u32) {
        let note =
            format!("{who} throttled {}. Each was sent again after a wait.", model::counted(times as usize, "request"));
        self.notes.extend((times > 0).then_some(note));
    }

    /// Denied lists differ only in their kind, so one gap tells of them all.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut denied: BTreeMap<GapCode, Vec<&ReadProblem>> = BTreeMap::new();
        let mut gaps = Vec::new();
        for (code, problem) in self.problems().filter_map(|problem| Some((problem.gap?, problem))) {
            match &problem.rbac_rule {
                Some(rbac_rule) if rbac_rule.verb == "list" => denied.entry(code).or_default().push(problem),
                _ => gaps.push(Gap::new(
                    code,
                    format!("{} {}", sentence(&problem.cause), problem.effect),
                    &problem.remedy,
                )),
            }
        }
        for (code, problems) in denied {
            let kinds: Vec<&str> =
                problems.iter().filter_map(|problem| Some(&*problem.rbac_rule.as_ref()?.resource)).collect();
            let mut effects: Vec<&str> = problems.iter().map(|problem| problem.effect.as_str()).collect();
            effects.dedup();
            let message =
                format!("The API server denied listing {} (403 Forbidden). {}", kinds.join(", "), effects.join(" "));
            gaps.push(Gap::new(code, message, &problems[0].remedy));
        }
        gaps
    }
}
