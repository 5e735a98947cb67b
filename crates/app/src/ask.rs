//! A question in plain English, or a tool's call, as a request with its answer in words.

use ledger::{Grouping, Key, Sort};
use model::{WindowRequest, listed};
use questions::{Context, Fleet, Focus, Measure, Part};
use report::documents::{Asked, Document, Header, Subject, Told};
use request::{Against, Request, Selection};

use crate::answers::names::search;
use crate::app::App;
use crate::error::{Error, Result};
use crate::session::{DetailLevel, Session};

/// One request that a question led to, and its answer.
pub struct Answered {
    /// The request as a command, and its answer in a sentence.
    pub told: Told,
    /// The request, with the window and the filters that were given beside the question.
    pub request: Request,
    /// Its document.
    pub document: Document,
    /// What a reader must know.
    pub notes: Vec<String>,
    /// The names in its filters that the window does not have, each in a sentence.
    pub unknown_names: Vec<String>,
    /// Whether it is a whole audit, which leaves open what to look at.
    pub is_open: bool,
}

impl App {
    /// Reads `question` and answers it, under the window and the filters that were `given` beside it. With
    /// `window_wins`, that window counts even if the question names one.
    pub fn answer_question(
        &self,
        question: &str,
        given: &Selection,
        window_wins: bool,
        session: &mut Session,
    ) -> Result<Answered> {
        questions::check(question).map_err(Error::Unclear)?;
        let now = self.environment.present(session.now);
        let today = now.timestamp().to_zoned(self.settings().zone().clone()).date();
        let context = Context { fleet: &Fleet::default(), today, currency: &self.settings().currency.0 };
        let reading = match questions::read(question, context) {
            Ok(reading) if matches!(reading.request, Request::Explain(_)) => reading,
            _ => {
                let named = questions::window(question, context);
                let window = if given_window_counts(given, &named, window_wins) { &given.window } else { &named };
                let loaded = session.window(self, window, DetailLevel::Signals)?;
                questions::read(question, Context { fleet: &session.names(&loaded), ..context })
                    .map_err(Error::Unclear)?
            }
        };
        let mut answered = self.answer_request(reading.request, &reading.focus, given, window_wins, session)?;
        answered.notes.extend(reading.notes);
        Ok(answered)
    }

    /// Answers `asked` under what was `given`, as [`Self::answer_question`] does. Its command leaves that out.
    pub fn answer_request(
        &self,
        mut asked: Request,
        focus: &Focus,
        given: &Selection,
        window_wins: bool,
        session: &mut Session,
    ) -> Result<Answered> {
        let mut notes = Vec::from_iter(overrule_window(&mut asked, given, window_wins)?.map(str::to_owned));
        let usable = if window_wins { given.clone() } else { of_page(&asked, given) };
        if usable.filter().conditions() != given.filter().conditions() {
            notes.push("Some of the page's filters are not used for this question.".to_owned());
        }
        if let Some(teams) = &session.visible_teams {
            notes.push(format!("This is only about what {} held.", listed(teams)));
        }
        let request = with_given(&asked, &usable)?;
        let (document, command) = (self.execute(&request, session)?, asked.command());
        let unknown_names = self.unknown_names(&asked, &request, session)?;
        notes.extend(unknown_names.iter().cloned().chain(session.freshness.warnings()));
        let old_age = session.freshness.age.filter(|age| *age > 2 * self.refresh().as_secs());
        notes.extend(old_age.map(|age| format!("It was read {} minutes ago.", age / 60)));
        notes.extend(self.shortened_window(&request, &document, session));
        if let Request::Manifests { step: Some(_), .. } = request {
            notes.push("The command writes every step. This is one of its folders.".to_owned());
        }
        let focus = match &request {
            Request::Cost(_, grouping) if *focus == Focus::Whole => &focus_of_cost(grouping),
            _ => focus,
        };
        let is_open = matches!(request, Request::Audit(..)) && *focus == Focus::Whole;
        let line = command.iter().fold("gpuspend".to_owned(), |line, word| line + " " + &manifests::shell_word(word));
        let told = Told { sentence: report::sentence(&document, focus), command, line };
        Ok(Answered { told, request, document, notes, unknown_names, is_open })
    }

    /// The teams, workloads, pods and nodes that are called `text`, and some whose names have that in them.
    pub fn search(&self, text: &str, window: &Selection, session: &mut Session) -> Result<[Vec<Subject>; 2]> {
        let selection = session.visible(&Selection { window: window.window.clone(), ..Selection::default() });
        self.analyse(&selection, session, |analysis| search(analysis, text))
    }

    /// Beside a name that exists, or left out, a wrong one would change nothing and pass unseen.
    fn unknown_names(&self, asked: &Request, request: &Request, session: &mut Session) -> Result<Vec<String>> {
        let conditions = asked.selection().into_iter().flat_map(|selection| &selection.conditions);
        let names: Vec<(String, &String)> = conditions
            .flat_map(|condition| condition.values.iter().map(|value| (condition.key.to_string(), value)))
            .filter(|(_, value)| !value.contains(['*', '?', '(', '=']))
            .collect();
        let has_one_window = !matches!(request, Request::Compare(..) | Request::Statement { .. });
        let Some(selection) = request.selection().filter(|_| has_one_window && !names.is_empty()) else {
            return Ok(Vec::new());
        };
        let loaded = session.window(self, &selection.window, DetailLevel::Signals)?;
        let known = session.names(&loaded);
        let unknown = names.into_iter().filter(|(key, value)| known.lacks(key, value));
        Ok(unknown.map(|(key, value)| format!("The window has no {key} `{value}`.")).collect())
    }

    /// The note for a source that does not reach over the whole window.
    fn shortened_window(&self, request: &Request, document: &Document, session: &Session) -> Option<String> {
        let asked = Some(&request.selection()?.window).filter(|window| !window.is_default())?;
        let asked = asked.resolve(session.now, self.settings().zone()).ok()?;
        let read = document.header().window.as_ref().filter(|read| read.hours + 1.0 < asked.length().hours())?;
        Some(format!("The window is shorter than was asked for: {}.", read.title))
    }
}

impl Answered {
    /// The document of `question`. `earlier` are the requests that a language model made before this one.
    pub fn into_document(self, question: &str, earlier: Vec<Told>) -> Asked {
        Asked {
            header: Header { schema: Asked::SCHEMA.into(), ..self.document.header().clone() },
            question: question.to_owned(),
            earlier,
            told: self.told,
            notes: self.notes,
            answer: Box::new(self.document),
        }
    }
}

fn given_window_counts(given: &Selection, named: &WindowRequest, window_wins: bool) -> bool {
    !given.window.is_default() && (window_wins || named.is_default())
}

/// Takes the window out of `asked` if the given one wins, and returns the note that says so.
fn overrule_window(asked: &mut Request, given: &Selection, window_wins: bool) -> Result<Option<&'static str>> {
    if !window_wins || given.window.is_default() {
        return Ok(None);
    }
    if let Request::Statement { month, .. } = asked {
        let unnamed = || Error::parameter("window", "a statement is for a month. Give it as --window");
        *month = given.window.window.clone().ok_or_else(unnamed)?;
        return Ok(Some("The month is that of the window's flag."));
    }
    let Some(selection) = asked.selection_mut().filter(|selection| !selection.window.is_default()) else {
        return Ok(None);
    };
    selection.window = WindowRequest::default();
    if let Request::Compare(_, against) = asked {
        *against = Against::WindowBefore;
    }
    Ok(Some("The window's flags win over the window in the question."))
}

/// The part of a page's window and filters that `asked` can use, and that it does not choose by itself.
fn of_page(asked: &Request, page: &Selection) -> Selection {
    let name = asked.command().into_iter().next().unwrap_or_default();
    let takes = |key: &Key| {
        request::takes_filter(&name, key)
            && asked.selection().is_none_or(|own| own.chosen_keys().all(|chosen| chosen != *key))
    };
    let window = if matches!(asked, Request::Forecast(..)) { WindowRequest::default() } else { page.window.clone() };
    Selection { window, ..page.keeping(takes) }
}

/// `asked` with the given filters, and with the given window if it has none of its own.
fn with_given(asked: &Request, given: &Selection) -> Result<Request> {
    let mut request = asked.clone();
    if let Some(selection) = request.selection_mut() {
        // The two would be alternatives, so the answer would be for more than either.
        if let Some(key) = selection.chosen_keys().find(|key| given.chosen_keys().any(|other| other == *key)) {
            return Err(Error::parameter(
                "where",
                format!("both a flag and the question choose a {key}. Leave one out"),
            ));
        }
        selection.add_filters(given);
        if selection.window.is_default() && !matches!(asked, Request::Statement { .. }) {
            selection.window = given.window.clone();
        }
    }
    Ok(request)
}

/// What a tool's call of `cost` is after, by its order and its bounds.
fn focus_of_cost(grouping: &Grouping) -> Focus {
    let measure = match grouping.sort.unwrap_or(Sort::Cost) {
        Sort::Cost => Measure::Cost(Part::All),
        Sort::Utilization => Measure::Utilization,
        Sort::Hours => Measure::Hours(Part::All),
        Sort::Peak => Measure::Peak,
        Sort::Energy => Measure::Energy,
        Sort::Goodput => Measure::Goodput,
        Sort::Unused => Measure::Cost(Part::Unused),
        Sort::Waste => Measure::Cost(Part::Waste),
        Sort::Unheld => Measure::Cost(Part::Unheld),
        Sort::Bucket(bucket) => Measure::Cost(Part::Bucket(bucket.as_str())),
    };
    // With a bound, the total is only of the rows that are left.
    let bounds = [grouping.above, grouping.below, grouping.utilization_above, grouping.utilization_below];
    if bounds.iter().any(Option::is_some) { Focus::Ranking(measure) } else { Focus::Total(measure) }
}
