//! One request, from the windows that it needs to its answer.

use std::sync::Arc;
use std::time::Duration;

use model::{WindowError, WindowRequest};
use report::dashboard::Freshness;
use report::documents::Answer;

use super::{Content, Desk, Edition, Refusal};
use crate::cli::Query;
use crate::commands::compare;
use crate::load::sentence;

pub(crate) struct Visit {
    pub desk: &'static Desk,
    /// For a window to be read.
    pub patience: Duration,
    /// Of the editions that it has used.
    pub freshness: Freshness,
}

impl Visit {
    pub fn new(desk: &'static Desk, patience: Duration) -> Self {
        Self { desk, patience, freshness: Freshness::default() }
    }

    pub fn answer(&mut self, query: &Query) -> Result<Answer, Refusal> {
        let editions = self.editions(query)?;
        self.desk.answer(query, &editions, Ok)
    }

    /// What `finish` makes of the answer. That is kept under `key` for as long as its history is.
    pub fn remembered(
        &mut self,
        key: &str,
        query: &Query,
        finish: impl FnOnce(Answer, &[Arc<Edition>]) -> Result<Content, Refusal>,
    ) -> Result<Content, Refusal> {
        let (editions, desk) = (self.editions(query)?, self.desk);
        let make = || desk.answer(query, &editions, |answer| finish(answer, &editions));
        match editions.first().zip(editions.last()) {
            Some((own, earliest)) => own.remembered(format!("{key} {}", earliest.read_at.0), make),
            None => make(),
        }
    }

    pub fn edition(&mut self, window: WindowRequest) -> Result<Arc<Edition>, Refusal> {
        let (library, session) = (&self.desk.library, self.desk.session());
        let window = if window.is_default() { library.main.clone() } else { window };
        self.freshness.window.clone_from(&window.window);
        window.resolve(session.now, session.settings.zone()).map_err(|error| {
            let is_to = window.from.is_none()
                || matches!(&error, WindowError::NotATime(text) if window.to.as_ref() == Some(text));
            Refusal::parameter(window.window.as_ref().map_or(if is_to { "to" } else { "from" }, |_| "window"), error)
        })?;
        let (edition, trouble) = library.edition(&window, self.patience)?;
        self.freshness.age = Some(edition.age().as_secs());
        self.freshness.trouble = trouble.map(|own| sentence(&own.told().2));
        self.freshness.lag = edition.lag().filter(|_| window.is_rolling());
        Ok(edition)
    }

    /// That of its window, and for a comparison then the earlier one.
    fn editions(&mut self, query: &Query) -> Result<Vec<Arc<Edition>>, Refusal> {
        let Query::Compare { against, view } = query else {
            return query.view().map(|view| self.edition(view.window())).into_iter().collect();
        };
        let window = Some(view.window()).filter(|own| !own.is_default()).unwrap_or(self.desk.scope.window());
        let later = self.edition(compare::later_window(window, self.desk.scope.source.demo))?;
        // The present would move the end of this month with each request.
        let session = crate::commands::session::Session { now: later.read_at, ..self.desk.session() };
        let span = compare::earlier(&session, against.as_deref(), later.history())
            .map_err(|error| Refusal::of(&error, "against"))?;
        let told = |cause: String| format!("can't compare with {span}: {cause}");
        let (earlier, trouble) =
            self.desk.library.edition(&span.into(), self.patience).map_err(|refusal| match refusal {
                Refusal::Parameter(own) if against.is_some() => Refusal::parameter("against", told(own.problem)),
                Refusal::Parameter(_) => Refusal::NotFound(format!(
                    "There is no history of {span}, the window before. Choose a shorter one."
                )),
                Refusal::Source(cause) => {
                    Refusal::Source(told(cause) + "\nIf the history does not go back so far, choose a shorter window.")
                }
                other => other,
            })?;
        self.freshness.trouble = self.freshness.trouble.take().or(trouble.map(|own| sentence(&own.told().2)));
        Ok(vec![later, earlier])
    }
}
