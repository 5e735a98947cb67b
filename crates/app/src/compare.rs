//! `compare`: finds the two sides.

use std::sync::Arc;

use model::{Span, WindowRequest};
use report::documents::Comparison;
use request::{Against, Selection};

use crate::answers::compare::compare;
use crate::answers::summary::side;
use crate::app::App;
use crate::error::{Error, Result};
use crate::loaded_window::LoadedWindow;
use crate::saved;
use crate::session::{DetailLevel, Session};

pub(crate) fn run(app: &App, selection: &Selection, against: &Against, session: &mut Session) -> Result<Comparison> {
    let filter = selection.filter();
    let (later, before, name);
    if let Against::SavedAudit(path) = against {
        before = saved::audit::read(path)?;
        (later, name) = (session.window(app, &selection.window, DetailLevel::Costs)?, path.display().to_string());
    } else {
        let earlier;
        [later, earlier] = windows(app, selection, against, session)?;
        session.take_worker(app)?;
        (before, name) = (side(&earlier.analysis(&filter)), "the earlier window".to_owned());
    }
    session.has_incomplete_baseline = !before.header.complete;
    compare(&later.analysis(&filter), &before)
        .map_err(|cause| Error::parameter("against", format!("can't compare with {name}: {cause}")))
}

/// The later window and the earlier one.
pub(crate) fn windows(
    app: &App,
    selection: &Selection,
    against: &Against,
    session: &mut Session,
) -> Result<[Arc<LoadedWindow>; 2]> {
    let later = session.window(app, &later_window(app, &selection.window), DetailLevel::Costs)?;
    let named = if let Against::Window(text) = against { Some(&**text) } else { None };
    let span = earlier_span(app, named, &later).map_err(|error| error.blaming("against"))?;
    let told = |cause: &str| format!("can't compare with {span}: {cause}");
    let earlier = session.earlier_window(app, &span.into()).map_err(|error| match error {
        Error::Usage(cause) => Error::Usage(told(&cause)),
        Error::Parameter(bad) if named.is_some() => Error::parameter("against", told(&bad.problem)),
        Error::Parameter(_) => {
            Error::NotFound(format!("There is no history of {span}, the window before. Choose a shorter one."))
        }
        Error::Failed(cause) => {
            Error::Failed(told(&cause) + "\nIf the history does not go back so far, choose a shorter window.")
        }
        other => other,
    })?;
    Ok([later, earlier])
}

/// The window of a request that also reads the one before it.
pub(crate) fn later_window(app: &App, asked: &WindowRequest) -> WindowRequest {
    let of_process = app.caches.as_ref().map(|caches| &caches.typed_window).filter(|_| asked.is_default());
    of_process.unwrap_or(asked).clone()
}

fn earlier_span(app: &App, named: Option<&str>, later: &LoadedWindow) -> Result<Span> {
    if later.history().is_one_instant() {
        return Err(Error::usage("the data is of one instant, so there is no earlier window to compare with"));
    }
    let (window, zone) = (later.history().window, app.settings().zone());
    let Some(text) = named else { return Ok(WindowRequest::before(window, zone)) };
    let request = match text.split_once("..") {
        Some((from, to)) => WindowRequest { window: None, from: Some(from.to_owned()), to: Some(to.to_owned()) },
        None => WindowRequest::named(text),
    };
    // The present would move the end of this month with each request.
    request.resolve(if request.is_rolling() { window.start } else { later.read_at() }, zone).map_err(Error::usage)
}
