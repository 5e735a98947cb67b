//! Which part of the fleet a question is about.

use crate::fleet::Meaning;
use crate::term::Term;
use crate::terms::{Found, Terms};
use crate::{Context, Refusal};

/// Words that may stand between `not` and what it leaves out. Any other could make it deny a verb.
const BEFORE_EXCLUDED: [&str; 12] =
    ["in", "on", "from", "of", "for", "the", "our", "any", "all", "running", "gpu", "a"];

const OF_ANOTHER_KIND: &str = "is not of the same kind as the name before it. Ask about one at a time";

/// A key has, or has not, one of some values.
#[derive(Debug)]
pub(crate) struct Condition {
    pub key: String,
    pub values: Vec<String>,
    pub is_excluded: bool,
    /// What joins its values, or denies them.
    pub joints: Vec<Term>,
    /// Its first name.
    pub first: Found,
    /// Whether it stands after the word for a bucket.
    pub follows_part: bool,
}

impl Condition {
    pub fn is_of_machines(&self) -> bool {
        is_of_machines(&self.key)
    }
}

#[derive(Default)]
pub(crate) struct Filters {
    pub all: Vec<Condition>,
    pub notes: Vec<String>,
}

impl Filters {
    /// Takes out the names, each with the word for its key and any `not` before it. `likely` keys settle a doubt.
    pub fn take(terms: &mut Terms, likely: &[&str]) -> Result<Self, Refusal> {
        let mut filters = Self::default();
        while let Some(start) = terms.position(is_name) {
            let condition = filters.take_list(terms, start, likely)?;
            let is_compared = terms.any(|term| matches!(term, Term::Versus | Term::Bound { .. }));
            match filters
                .all
                .iter_mut()
                .find(|other| other.key == condition.key && !other.is_excluded && !condition.is_excluded)
            {
                Some(first) if is_compared => {
                    first.values.extend(condition.values);
                    first.joints.push(Term::Versus);
                }
                Some(_) => {
                    return Err(Refusal::new(
                        &condition.first.text,
                        &format!("is a second {}. Join the two with `and`", condition.key),
                    ));
                }
                None => filters.all.push(condition),
            }
        }
        Ok(filters)
    }

    /// Takes out `jobs` and the like. Several are alternatives.
    pub fn take_kinds(&mut self, terms: &mut Terms, context: Context) -> Result<(), Refusal> {
        while let Some(place) = terms.position(|term| matches!(term, Term::Kind(_))) {
            let is_it = |key: &&str| match terms.term(place) {
                Some(Term::Kind("job")) => key.ends_with("Job"),
                Some(Term::Kind("training")) => key.ends_with("Job") && *key != "CronJob",
                other => matches!(other, Some(Term::Kind(kind)) if key.eq_ignore_ascii_case(kind)),
            };
            let values: Vec<String> = context.fleet.values("kind").filter(is_it).map(str::to_owned).collect();
            if values.is_empty() {
                return terms.refuse(place, "held no GPU in this window");
            }
            let before = place.checked_sub(1).and_then(|index| terms.term(index)).cloned();
            let is_joined = matches!(before, Some(Term::And | Term::Or | Term::Versus | Term::Comma));
            let (earlier, is_excluded) =
                (self.all.last_mut().filter(|condition| condition.key == "kind"), before == Some(Term::Except));
            let first = terms.all.remove(place);
            terms.all.drain(place - usize::from(is_excluded || (is_joined && earlier.is_some()))..place);
            match earlier {
                Some(earlier) if is_joined => {
                    earlier.values.extend(values);
                    earlier.joints.push(Term::Or);
                }
                Some(_) if !is_excluded => {
                    return Err(Refusal::new(&first.text, "is a second kind. Join the two with `and`"));
                }
                _ => self.all.push(Condition {
                    key: "kind".to_owned(),
                    values,
                    is_excluded,
                    joints: Vec::new(),
                    first,
                    follows_part: false,
                }),
            }
        }
        Ok(())
    }

    /// One condition of the ledger for each value.
    pub fn conditions(&self) -> Result<Vec<ledger::Condition>, Refusal> {
        let mut conditions = Vec::new();
        for filter in &self.all {
            for value in &filter.values {
                let condition = ledger::Condition::new(ledger_key(&filter.key)?, !filter.is_excluded, value.trim());
                conditions.push(condition.map_err(|error| Refusal::of_all(error.to_string()))?);
            }
        }
        Ok(conditions)
    }

    /// The names from `start` on that `and`, `or`, `vs` or commas join.
    fn take_list(&mut self, terms: &mut Terms, start: usize, likely: &[&str]) -> Result<Condition, Refusal> {
        let (mut from, mut names, mut joints) = (start, vec![start], Vec::new());
        let mut called = start.checked_sub(1).and_then(|before| key_of(terms, before, start));
        from -= usize::from(called.is_some());
        let denial = from
            .checked_sub(1)
            .and_then(|index| terms.term(index))
            .filter(|term| matches!(term, Term::Not | Term::Except))
            .cloned();
        if denial.is_some() {
            if denial == Some(Term::Not) && !terms.all[from].lead.iter().all(|word| BEFORE_EXCLUDED.contains(&&**word))
            {
                return terms.refuse(from - 1, "can only leave out a name. Write `excluding NAME`");
            }
            from -= 1;
        }
        let mut end = start + 1;
        loop {
            let last = names[names.len() - 1];
            let (before, after) =
                (key_of(terms, last.saturating_sub(1), last).filter(|_| last > start), key_of(terms, end, last));
            for key in before.into_iter().chain(after) {
                if called.replace(key).is_some_and(|earlier| earlier != key) {
                    return terms.refuse(last, OF_ANOTHER_KIND);
                }
            }
            end += usize::from(after.is_some());
            let Some((joint, next)) = continuation(terms, end, denial.is_some()) else { break };
            joints.push(joint);
            names.push(next);
            end = next + 1;
        }
        if denial.is_some() && joints.last() == Some(&Term::Comma) {
            return terms.refuse(end - 1, "may or may not be left out. Join it with `and`");
        }
        check_unnamed_key(terms, start, end - 1, called)?;
        let (key, values) = self.resolve(terms, &names, called, likely)?;
        let (first, follows_part) =
            (terms.all[start].clone(), terms.all[..start].iter().any(|found| matches!(found.term, Term::Part(_))));
        terms.all.drain(from..end);
        // `spot nodes` are no rows, unless the question asks for some.
        let is_noun = |found: &Found| found.lead.iter().all(|word| word == "gpu") && found.term == Term::Keys("node");
        if is_of_machines(&key)
            && terms.all.get(from).is_some_and(is_noun)
            && !is_asked_for(terms, from)
            && !is_bounded(terms, from)
        {
            terms.all.remove(from);
        }
        let is_excluded = denial.is_some();
        Ok(Condition {
            key,
            values,
            is_excluded,
            joints: joints.into_iter().chain(denial).collect(),
            first,
            follows_part,
        })
    }

    /// The one key that all `names` are values of, and those values.
    fn resolve(
        &mut self,
        terms: &Terms,
        names: &[usize],
        called: Option<&str>,
        likely: &[&str],
    ) -> Result<(String, Vec<String>), Refusal> {
        if let (Some(Term::Label(text)), [_]) = (terms.term(names[0]), names)
            && let Some((label, value)) = text.split_once('=')
        {
            return Ok((format!("label:{label}"), vec![value.to_owned()]));
        }
        let each: Vec<Vec<Meaning>> = names.iter().map(|name| meanings(&terms.all[*name].term)).collect();
        let of_key = |key: &str| {
            each.iter().map(|meanings| meanings.iter().find(|meaning| meaning.key == key)).collect::<Option<Vec<_>>>()
        };
        let mut choices: Vec<Vec<&Meaning>> = each[0].iter().filter_map(|meaning| of_key(meaning.key)).collect();
        choices.retain(|choice| called.is_none_or(|key| key == choice[0].key));
        let all = choices.clone();
        for is_better in
            [&(|meaning: &Meaning| likely.contains(&meaning.key)) as &dyn Fn(&Meaning) -> bool, &Meaning::is_strong]
        {
            if choices.iter().any(|choice| is_better(choice[0])) {
                choices.retain(|choice| is_better(choice[0]));
            }
        }
        let Some(chosen) = choices.first() else {
            return terms.refuse(names[names.len() - 1], OF_ANOTHER_KIND);
        };
        let (key, text) = (chosen[0].key, &terms.all[names[0]].text);
        let differs =
            |choice: &&Vec<&Meaning>| choice.iter().zip(chosen).any(|(meaning, other)| meaning.extent != other.extent);
        if let Some(other) = choices.iter().find(differs).map(|choice| choice[0].key) {
            let refusal = Refusal::new(text, &format!("is a {key} and also a {other}"));
            return Err(refusal.or_write([key, other].map(|key| format!("{key} {text}"))));
        } else if let Some(place) =
            each.iter().position(|meanings| meanings.iter().filter(|meaning| meaning.key == key).count() > 1)
        {
            return terms.refuse(names[place], &format!("could be more than one {key}. Write it exactly"));
        }
        let passed_over = all.iter().find(differs).map(|choice| choice[0].key);
        self.notes.extend(
            passed_over
                .map(|other| format!("`{text}` is taken as the {key}. For the {other}, write `{other} {text}`.")),
        );
        Ok((key.to_owned(), chosen.iter().map(|meaning| meaning.value.clone()).collect()))
    }
}

fn is_of_machines(key: &str) -> bool {
    matches!(key, "gpu-model" | "capacity-type")
}

fn is_name(term: &Term) -> bool {
    matches!(term, Term::Name(_) | Term::Capacity(_)) || matches!(term, Term::Label(text) if text.contains('='))
}

fn meanings(term: &Term) -> Vec<Meaning> {
    match term {
        Term::Name(meanings) => meanings.clone(),
        Term::Capacity(value) => vec![Meaning { key: "capacity-type", value: (*value).to_owned(), extent: 0 }],
        _ => Vec::new(),
    }
}

/// The key that the term at `place` gives to the `name` right beside it.
fn key_of(terms: &Terms, place: usize, name: usize) -> Option<&'static str> {
    let key = match terms.term(place)? {
        Term::Key(key) | Term::Keys(key) => *key,
        // Its kind would add nothing.
        Term::Kind(_) => "workload",
        _ => return None,
    };
    let is_beside = terms.all[place.max(name)].lead.iter().all(|word| word == "gpu" && place > name);
    let is_rows = place < name && place > 0 && matches!(terms.term(place - 1), Some(Term::Which));
    (is_beside && !is_rows && meanings(&terms.all[name].term).iter().any(|meaning| meaning.key == key)).then_some(key)
}

/// The joint at `place`, and where the name after it is.
fn continuation(terms: &Terms, place: usize, is_denied: bool) -> Option<(Term, usize)> {
    let is_joint =
        |found: &&Found| matches!(found.term, Term::And | Term::Or | Term::Comma | Term::Versus | Term::Bound { .. });
    let joints = terms.all.get(place..)?.iter().take(2).take_while(is_joint).count();
    let joint = terms.term(place + joints.checked_sub(1)?)?.clone();
    let keyed = usize::from(
        terms.term(place + joints + 1).is_some_and(is_name)
            && key_of(terms, place + joints, place + joints + 1).is_some(),
    );
    let (next, lead) = (place + joints + keyed, &terms.all.get(place + joints)?.lead);
    // `excluding labs, what did vision spend` and `for labs, in research` start something new.
    let goes_on = joint != Term::Comma || lead.iter().all(|word| word == "the");
    let is_comparison = matches!(joint, Term::Versus | Term::Bound { .. });
    (terms.term(next).is_some_and(is_name) && goes_on && !(is_denied && is_comparison))
        .then_some((if is_comparison { Term::Versus } else { joint }, next))
}

/// `team chat` must not pass for the teams of the workload `chat`.
fn check_unnamed_key(terms: &Terms, first: usize, last: usize, called: Option<&str>) -> Result<(), Refusal> {
    let before = first.checked_sub(1).filter(|_| terms.all[first].lead.is_empty());
    let after = Some(last + 1).filter(|index| terms.all.get(*index).is_some_and(|found| found.lead.is_empty()));
    for place in before.into_iter().chain(after).filter(|_| called.is_none()) {
        if let Some(Term::Key(key)) = terms.term(place).filter(|_| !is_asked_for(terms, place)) {
            return terms.refuse(first, &format!("is no {key} in this window"));
        }
    }
    Ok(())
}

/// `H100 nodes under 50%`, where nothing else could be the rows.
fn is_bounded(terms: &Terms, place: usize) -> bool {
    let keys =
        terms.all.iter().filter(|found| matches!(found.term, Term::Key(_) | Term::Keys(_) | Term::Kind(_) | Term::Who));
    keys.count() == 1
        && terms.all[place..].iter().any(|found| {
            matches!(found.term, Term::Percent(_) | Term::Amount(_) | Term::Underused | Term::Most | Term::Least)
        })
}

/// Whether the key at `place` says what the rows are.
fn is_asked_for(terms: &Terms, place: usize) -> bool {
    let is_key = |found: &Found| matches!(found.term, Term::Key(_) | Term::Keys(_) | Term::Kind(_) | Term::Who);
    let opens = |found: &Found| {
        use Term::*;
        matches!(found.term, Which | HowMany | Most | Least | Top | Worst | Best | Underused | Part(_))
    };
    let before = &terms.all[..place];
    before.last().is_some_and(|found| matches!(found.term, Term::By | Term::Per))
        || (before.iter().any(opens) && !before.iter().any(is_key))
}

/// The ledger's key of this name.
pub(crate) fn ledger_key(name: &str) -> Result<ledger::Key, Refusal> {
    name.parse().map_err(|error: ledger::KeyError| Refusal::of_all(error.to_string()))
}
