//! What the rows of an answer are.

use crate::filters::{Condition, Filters};
use crate::term::Term;
use crate::terms::{Found, Terms};
use crate::{Context, Refusal};

pub(super) struct Rows {
    pub keys: Vec<String>,
    pub is_given: bool,
    /// By `which`, and not by `by`.
    pub is_asked: bool,
    pub is_counted: bool,
    pub counts_gpus: bool,
}

impl Rows {
    pub fn take(
        terms: &mut Terms,
        filters: &mut Filters,
        context: Context,
        has_percent: bool,
    ) -> Result<Self, Refusal> {
        let is_key = |term: &Term| matches!(term, Term::Key(_) | Term::Keys(_) | Term::Label(_) | Term::Kind(_));
        let after = |term: Term| {
            terms
                .position(|other| *other == term)
                .and_then(|index| terms.all[index + 1..].iter().find(|found| !matches!(found.term, Term::Part(_))))
        };
        let counted = after(Term::HowMany).map(|found| found.term.clone());
        let is_gpu = |found: &Found| {
            found.term == Term::Gpus || (!is_key(&found.term) && found.lead.first().is_some_and(|word| word == "gpu"))
        };
        let opens = |found: &Found| found.term == Term::Gpus && found.lead == ["what"];
        let asks_for_gpus = after(Term::Which).is_some_and(is_gpu) || terms.all.first().is_some_and(opens);
        if asks_for_gpus
            && (has_percent || terms.any(|term| matches!(term, Term::Utilization | Term::Underused | Term::Part(_))))
        {
            return Err(Refusal::new("GPUs", "are not ranked one by one. Ask for nodes, workloads or GPU models"));
        }
        let is_ranked =
            terms.any(|term| matches!(term, Term::Most | Term::Least | Term::Top | Term::Worst | Term::Underused));
        let (mut keys, mut is_asked, mut place) = (Vec::<String>::new(), terms.has(&Term::Which), 0);
        // `across all clusters` says only that none is left out.
        let is_all = |found: &Found| {
            matches!(found.term, Term::Keys(_)) && found.lead.iter().any(|word| word == "all" || word == "across")
        };
        if terms.all.iter().any(|found| (is_key(&found.term) || found.term == Term::Who) && !is_all(found)) {
            terms.all.retain(|found| !is_all(found));
        }
        // A trend is by day, unless the question says otherwise.
        if terms.any(|term| matches!(term, Term::Key("week" | "month"))) {
            terms.all.retain(|found| !found.text.starts_with("trend") && !found.text.ends_with("over time"));
        }
        while let Some(found) = terms.all.get(place) {
            let before = place.checked_sub(1).and_then(|index| terms.term(index));
            let is_by = matches!(before, Some(Term::By | Term::Per))
                || (!keys.is_empty() && matches!(before, Some(Term::And | Term::Comma)));
            is_asked |= is_key(&found.term)
                && !is_by
                && found.lead.last().is_some_and(|word| word == "what")
                && keys.is_empty();
            // `the cost of team gpu`, where there is none of that name.
            let is_led = found.lead.iter().any(|word| ["of", "for", "in", "on"].contains(&&**word));
            let is_adjective = terms
                .all
                .get(place + 1)
                .is_some_and(|found| found.term != Term::Comma && found.lead.iter().all(|word| word == "gpu"));
            if matches!(found.term, Term::Key(_)) && is_led && !(is_by || is_asked || is_ranked || is_adjective) {
                return terms.refuse(place, "has no name that is known. Give one, or write `by` before it");
            }
            let key = match &found.term {
                Term::Key("model") | Term::Keys("model")
                    if (is_by || keys.is_empty()) && terms.has(&Term::Hours) && !found.text.contains("served") =>
                {
                    filters
                        .notes
                        .push("`model` is taken as the GPU's. For the other, write `served model`.".to_owned());
                    Some("gpu-model".to_owned())
                }
                Term::Key(key) | Term::Keys(key) if is_by || keys.is_empty() => Some((*key).to_owned()),
                Term::Label(name) => Some(format!("label:{name}")),
                Term::Kind(_)
                    if keys.is_empty()
                        && before != Some(&Term::Except)
                        && (is_by || is_asked || is_ranked || counted.is_some()) =>
                {
                    keys.push("workload".to_owned());
                    terms.all.drain(place - usize::from(is_by)..place);
                    place += usize::from(!is_by);
                    continue;
                }
                _ => None,
            };
            match key {
                Some(key) => {
                    keys.extend((!keys.contains(&key)).then_some(key));
                    terms.all.drain(place - usize::from(is_by)..=place);
                    place -= usize::from(is_by);
                }
                None => place += 1,
            }
        }
        filters.take_kinds(terms, context)?;
        if asks_for_gpus && keys.is_empty() {
            keys.push("gpu-model".to_owned());
        } else if keys.is_empty()
            && terms.all.iter().all(|found| matches!(found.term, Term::Comma | Term::Which))
            && filters.all.len() == 1
            && filters.all[0].values.len() == 1
        {
            // `what runs on the H100s`.
            keys.push("workload".to_owned());
        }
        if terms.take(&[Term::Who])
            && keys.is_empty()
            && !filters.all.iter().any(|condition| {
                condition.values.len() > 1 && !condition.is_excluded && HOLDERS[..3].contains(&&*condition.key)
            })
        {
            keys.push("team".to_owned());
        } else if keys.is_empty() && terms.take(&[Term::Where]) {
            keys.push(
                if filters.all.iter().any(|condition| HOLDERS.contains(&&*condition.key)) {
                    "workload"
                } else {
                    "team"
                }
                .to_owned(),
            );
        }
        let counts_gpus = terms.take(&[Term::HowMany]);
        terms.take(&[Term::Which, Term::By, Term::Where]);
        let is_counted = counted.as_ref().is_some_and(is_key);
        Ok(Self { is_given: !keys.is_empty(), keys, is_asked, is_counted, counts_gpus })
    }
}

/// `which teams are not on spot` asks for those with none, which no filter gives.
pub(super) fn check_list(filters: &Filters, rows: &Rows, is_ranked: bool) -> Result<(), Refusal> {
    let is_of_others =
        |key: &str| (rows.is_asked || rows.is_counted) && rows.keys.first().is_some_and(|first| first != key);
    let is_doubtful = |condition: &&Condition| {
        let spans = rows.keys.first().is_some_and(|key| ["team", "namespace", "cluster"].contains(&&**key));
        let is_denied = condition.joints.contains(&Term::Not)
            && (spans || HOLDERS.contains(&&*condition.key) && !HOLDERS.contains(&&*rows.keys[0]));
        !is_ranked
            && (is_denied
                || ((spans || condition.is_of_machines())
                    && !condition.is_excluded
                    && condition.joints.contains(&Term::And)))
    };
    match filters.all.iter().filter(|condition| is_of_others(&condition.key)).find(is_doubtful) {
        Some(condition) => {
            Err(Refusal::new(&condition.first.text, "would test each row as a whole. Ask for a breakdown by both"))
        }
        None => Ok(()),
    }
}

pub(crate) const HOLDERS: [&str; 6] = ["team", "namespace", "workload", "pod", "model", "kind"];
