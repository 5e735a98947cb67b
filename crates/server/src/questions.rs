//! The box at the top of every page. It takes a name to its page, and a question to the page that answers it.

use std::sync::Arc;

use app::{Error, Result};
use report::dashboard;
use report::html::Link;
use request::Request;

use crate::pages;
use crate::reply::Reply;
use crate::state::Exchange;

pub(crate) fn answer(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    if current_url.values("question").all(|question| question.trim().is_empty()) {
        return Ok(dashboard::examples(current_url).into());
    }
    let Request::Ask { selection, question, .. } = pages::request("ask", current_url)? else {
        return Err(Error::failed("that is no question"));
    };
    let app = &exchange.server.app;
    let [named, similar] = app.search(&question, &selection, &mut exchange.session)?;
    match &named[..] {
        [] => {}
        [only] => return current_url.about(only).map(Reply::Redirect).ok_or_else(|| Error::failed("that has no page")),
        _ => return Ok(dashboard::matches(&[named, similar].concat(), current_url).into()),
    }
    // The page's window is only where the reader happens to be.
    let answered = match app.answer_question(&question, &selection, false, &mut exchange.session) {
        Err(Error::Unclear(_)) if !similar.is_empty() => return Ok(dashboard::matches(&similar, current_url).into()),
        answered => answered?,
    };
    let link = page_of(&answered.request, answered.is_open);
    let asked = answered.into_document(&question, Vec::new());
    let Some(link) = link else { return Ok(dashboard::asked(&asked).into()) };
    Ok(match pages::draw(exchange, &link)? {
        Reply::PageContent(page) => dashboard::answered(&asked, Arc::unwrap_or_clone(page), &link).into(),
        other => other,
    })
}

/// The page that shows the document of `request`.
fn page_of(request: &Request, is_whole_audit: bool) -> Option<Link> {
    let path = match request {
        Request::Audit(_, rules) if is_whole_audit && rules.is_empty() => "",
        Request::Audit(..) => "findings",
        Request::Cost(..) => "explore",
        Request::Plan(..) => "plan",
        Request::Inspect(..) => "timeline",
        Request::Compare(..) => "compare",
        Request::Statement { .. } => "statement",
        Request::Forecast(..) => "forecast",
        Request::Commit(..) => "commit",
        Request::Queues(..) => "queues",
        _ => return None,
    };
    Some(Link { path: path.to_owned(), parameters: request.parameters() })
}
