//! A question in plain English, as a request and its answer.

use ledger::Bucket;
use model::{Millis, Time, WindowRequest};
use questions::{Context, Fleet, Focus, Measure, Part};
use report::documents::{Answer, Asked, Header, Told};

use super::{Refusal, Visit};
use crate::cli::{Query, View};

type Parameters = Vec<(String, String)>;

const WINDOW: [&str; 3] = ["window", "from", "to"];
/// The parameter that each command takes without a flag.
const POSITIONAL: [(&str, &str); 3] = [("inspect", "subject"), ("statement", "month"), ("explain", "rule")];

/// The flags that were given beside a question.
pub(crate) struct Given<'a> {
    pub view: &'a View,
    /// Whether their window counts even if the question has one.
    pub window_wins: bool,
}

/// One request that a question led to.
pub(crate) struct Step {
    pub told: Told,
    pub answer: Answer,
    pub notes: Vec<String>,
    /// The names in its filters that the window does not have, each in a sentence.
    pub strangers: Vec<String>,
    /// Whether it is a whole audit, which leaves open what to look at.
    pub is_open: bool,
}

pub(crate) fn ask(visit: &mut Visit, text: &str, given: &Given) -> Result<Step, Refusal> {
    questions::check(text).map_err(Refusal::Unclear)?;
    let session = visit.desk.session();
    let now = if visit.desk.scope.source.demo { synth::demo().window().end - Millis(1) } else { session.now };
    let today = Time::timestamp(now).to_zoned(session.settings.zone().clone()).date();
    let context = Context { fleet: &Fleet::default(), today, currency: &session.settings.currency.0 };
    let reading = match questions::read(text, context) {
        Ok(reading) if reading.request == "explain" => reading,
        _ => {
            let window = questions::window(text, context);
            let value = |name| window.iter().find(|own| own.0 == name).map(|own| own.1.clone());
            let named = WindowRequest { window: value("window"), from: value("from"), to: value("to") };
            let edition =
                visit.edition(if given.has_window(!window.is_empty()) { given.view.window() } else { named })?;
            questions::read(text, Context { fleet: edition.names(), ..context }).map_err(Refusal::Unclear)?
        }
    };
    let parameters = reading.parameters.into_iter().chain(reading.window).map(|(name, value)| (name.to_owned(), value));
    let mut step = step(visit, reading.request, parameters.collect(), &reading.focus, given)?;
    step.notes.extend(reading.notes);
    Ok(step)
}

/// Answers `request` under the flags that were `given`. Its command leaves those out.
pub(crate) fn step(
    visit: &mut Visit,
    request: &str,
    mut own: Parameters,
    focus: &Focus,
    given: &Given,
) -> Result<Step, Refusal> {
    let is_window = |own: &(String, String)| WINDOW.contains(&&*own.0);
    let (mut window, filters): (Parameters, Parameters) = given.view.parameters().into_iter().partition(is_window);
    let (names_window, mut notes) = (own.iter().any(is_window), Vec::new());
    if request == "statement" && given.window_wins && !window.is_empty() {
        let month = given
            .view
            .window()
            .window
            .ok_or_else(|| Refusal::parameter("window", "a statement is for a month. Give it as --window"))?;
        own.iter_mut().filter(|own| own.0 == "month").for_each(|own| own.1.clone_from(&month));
        notes.push("The month is that of the window's flag.".to_owned());
    } else if given.has_window(names_window) && names_window {
        own.retain(|own| !is_window(own) && own.0 != "against");
        notes.push("The window's flags win over the window in the question.".to_owned());
    }
    window.retain(|_| given.has_window(names_window) && request != "statement");
    let key_of = |(name, value): &(String, String)| match value.split_once('=') {
        Some((key, _)) if name == "where" => Some(key.trim().to_owned()).filter(|own| !own.ends_with('!')),
        _ => ["cluster", "namespace"].contains(&&**name).then(|| name.clone()),
    };
    // The two would be alternatives, so the answer would be for more than either.
    if let Some(key) =
        own.iter().filter_map(key_of).find(|key| filters.iter().filter_map(key_of).any(|own| own == *key))
    {
        return Err(Refusal::parameter("where", format!("both a flag and the question choose a {key}. Leave one out")));
    }
    let flags = window.into_iter().chain(filters).filter(|_| request != "explain");
    let query = Query::of(request, &own.iter().cloned().chain(flags).collect::<Parameters>())?;
    let (answer, command) = (visit.answer(&query)?, command(request, &own));
    let line =
        command.iter().fold("gpuspend".to_owned(), |line, word| format!("{line} {}", manifests::shell_word(word)));
    let strangers = strangers(visit, &query, &own)?;
    notes.extend(strangers.iter().cloned().chain(visit.freshness.warnings()));
    let is_old = |age: &u64| *age > 2 * visit.desk.library.refresh.as_secs();
    notes.extend(visit.freshness.age.filter(is_old).map(|age| format!("It was read {} minutes ago.", age / 60)));
    let session = visit.desk.session();
    let asked = query
        .view()
        .map(View::window)
        .filter(|own| !own.is_default())
        .and_then(|own| own.resolve(session.now, session.settings.zone()).ok());
    let cut = answer
        .header()
        .window
        .as_ref()
        .filter(|own| asked.is_some_and(|asked| own.hours + 1.0 < asked.length().hours()));
    notes.extend(cut.map(|own| format!("The window is shorter than was asked for: {}.", own.title)));
    if own.iter().any(|own| own.0 == "step") {
        notes.push("The command writes every step. This is one of its folders.".to_owned());
    }
    let focus = &if request == "cost" && *focus == Focus::Whole { focus_of_cost(&own) } else { focus.clone() };
    let is_open = request == "audit" && *focus == Focus::Whole;
    Ok(Step {
        told: Told { sentence: report::sentence(&answer, focus), command, line },
        answer,
        notes,
        strangers,
        is_open,
    })
}

/// What a tool's call of `cost` is after, by its order and its bounds.
fn focus_of_cost(parameters: &Parameters) -> Focus {
    let sort = parameters.iter().find(|own| own.0 == "sort").map(|own| own.1.to_ascii_lowercase()).unwrap_or_default();
    let measure = match &*sort {
        "utilization" => Measure::Utilization,
        "hours" => Measure::Hours(Part::All),
        "unused" => Measure::Cost(Part::Unused),
        "waste" => Measure::Cost(Part::Waste),
        "unheld" => Measure::Cost(Part::Unheld),
        _ => Measure::Cost(
            Bucket::ALL.iter().map(|own| own.as_str()).find(|own| *own == sort).map_or(Part::All, Part::Bucket),
        ),
    };
    // The total is then only of the rows that are left.
    let is_bounded = parameters.iter().any(|own| own.0.ends_with("below") || own.0.ends_with("above"));
    if is_bounded { Focus::Ranking(measure) } else { Focus::Total(measure) }
}

/// Beside a name that exists, or left out, a wrong one would change nothing and pass unseen.
fn strangers(visit: &mut Visit, query: &Query, parameters: &Parameters) -> Result<Vec<String>, Refusal> {
    let conditions = parameters.iter().filter(|own| own.0 == "where").filter_map(|own| own.1.split_once('='));
    let names: Vec<_> = conditions
        .map(|(key, value)| (key.trim_end_matches('!'), value))
        .filter(|own| !own.1.contains(['*', '?', '(', '=']))
        .collect();
    let Some(view) = query.view().filter(|_| !names.is_empty() && !matches!(query, Query::Compare { .. })) else {
        return Ok(Vec::new());
    };
    let edition = visit.edition(view.window())?;
    let lacking = names.into_iter().filter(|(key, value)| edition.names().lacks(key, value));
    Ok(lacking.map(|(key, value)| format!("The window has no {key} `{value}`.")).collect())
}

impl Given<'_> {
    fn has_window(&self, is_named_in_question: bool) -> bool {
        !self.view.window().is_default() && (self.window_wins || !is_named_in_question)
    }
}

impl Step {
    /// The document of `question`, whose last step this is.
    pub fn into_document(self, question: &str, earlier: Vec<Told>) -> Asked {
        let header = Header { schema: Asked::SCHEMA.into(), ..self.answer.header().clone() };
        Asked {
            header,
            question: question.to_owned(),
            earlier,
            told: self.told,
            notes: self.notes,
            answer: self.answer,
        }
    }
}

fn command(request: &str, parameters: &[(String, String)]) -> Vec<String> {
    let words = |(name, value): &(String, String)| {
        let flag = format!("--{}", name.replace('_', "-"));
        match &**value {
            _ if POSITIONAL.contains(&(request, name)) => vec![value.clone()],
            _ if name == "step" => Vec::new(),
            "true" | "false" if Query::is_switch(request, name) => Vec::from_iter((value == "true").then_some(flag)),
            _ if value.starts_with('-') => vec![format!("{flag}={value}")],
            _ => vec![flag, value.clone()],
        }
    };
    let start: &[&str] = if request == "manifests" { &["plan", "--write", "changes"] } else { &[request] };
    start.iter().map(|own| (*own).to_owned()).chain(parameters.iter().flat_map(words)).collect()
}
