//! The pages of the dashboard: the requests that each makes, and the function that draws it.

use std::sync::Arc;
use std::time::Duration;

use app::{Error, Result};
use axum::Form;
use axum::extract::State;
use axum::http::header::REFRESH;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use report::dashboard::{self, PageContent};
use report::documents::{Estimation, Explanation, Profile, Rules};
use report::html::{self, Link};
use request::{Endpoint, Request, parse};

use crate::api;
use crate::reply::{Reply, status_of};
use crate::state::{Exchange, Server};

/// Before a page says that it is loading.
const READ_WAIT: Duration = Duration::from_secs(2);
const QUICKEST_RELOAD: Duration = Duration::from_secs(60);
const MOST_ROWS: &str = "200";

struct Page {
    path: &'static str,
    /// The pages that people keep open reload themselves. On the others it would close what they have opened.
    reloads: bool,
    draw: fn(&mut Exchange, &Link) -> Result<Reply>,
}

const PAGES: &[Page] = &[
    Page { path: "", reloads: true, draw: overview },
    Page { path: "report.html", reloads: false, draw: saved_report },
    Page { path: "team", reloads: true, draw: team },
    Page { path: "findings", reloads: false, draw: findings },
    Page { path: "explore", reloads: false, draw: explorer },
    Page { path: "teams", reloads: true, draw: teams },
    Page { path: "cards", reloads: true, draw: gpus },
    Page { path: "queues", reloads: false, draw: queues },
    Page { path: "plan", reloads: false, draw: plan },
    Page { path: "timeline", reloads: false, draw: timeline },
    Page { path: "compare", reloads: false, draw: comparison },
    Page { path: "statement", reloads: false, draw: statement },
    Page { path: "forecast", reloads: false, draw: forecast },
    Page { path: "commit", reloads: false, draw: commit },
    Page {
        path: "estimate",
        reloads: false,
        draw: |_, current_url| Ok(dashboard::estimate(None, &[], current_url).into()),
    },
    Page { path: "ask", reloads: false, draw: ask },
];

pub(crate) fn paths() -> impl Iterator<Item = &'static str> {
    PAGES.iter().map(|page| page.path)
}

/// Any page, or the page that says why there is none.
pub(crate) async fn answer(State(server): State<Arc<Server>>, uri: Uri) -> Response {
    let respond = |exchange: &mut Exchange| {
        let current_url = exchange.current_url.clone();
        exchange.session.looks_back = true;
        let page = PAGES.iter().find(|page| page.path == current_url.path);
        let missing = || Error::NotFound("There is no such page.".to_owned());
        let reload = page.filter(|page| page.reloads).map(|_| exchange.server.app.refresh().max(QUICKEST_RELOAD));
        let (status, reload, reply) =
            match page.ok_or_else(missing).and_then(|page| (page.draw)(exchange, &current_url)) {
                Ok(reply) => (StatusCode::OK, reload, reply),
                Err(Error::Loading) => (StatusCode::ACCEPTED, Some(READ_WAIT), dashboard::loading().into()),
                Err(Error::Unclear(refusal)) => {
                    (StatusCode::BAD_REQUEST, None, dashboard::unclear(&refusal, &current_url).into())
                }
                Err(error) => {
                    let (status, title) = status_of(&error);
                    let content = dashboard::failure(title, &model::sentence(&error.to_string()));
                    (status, status.is_server_error().then_some(QUICKEST_RELOAD), content.into())
                }
            };
        let reload = reload.map(|wait| [(REFRESH, wait.as_secs())]);
        (status, reload, reply.into_response(&current_url, &exchange.session.freshness)).into_response()
    };
    server.exchange(&uri, READ_WAIT, respond).await
}

/// What the form of the page `estimate` sends. Manifests may hold secrets, so they stay out of the URL.
pub(crate) async fn estimated(
    State(server): State<Arc<Server>>,
    uri: Uri,
    Form(mut typed): Form<Vec<(String, String)>>,
) -> Response {
    typed.retain(|(_, value)| !value.is_empty());
    let respond = move |exchange: &mut Exchange| {
        let (current_url, mut asked) = (exchange.current_url.to("estimate"), exchange.current_url.to("estimate"));
        asked.parameters.extend(typed.iter().cloned());
        let result = request("estimate", &asked).and_then(|request| exchange.document::<Estimation>(&request));
        let (status, problem) = match &result {
            Ok(_) => (StatusCode::OK, String::new()),
            Err(error) => (status_of(error).0, model::sentence(&error.to_string())),
        };
        let reply =
            Reply::from(dashboard::estimate(Some(result.as_ref().map_err(|_| &*problem)), &typed, &current_url));
        (status, reply.into_response(&current_url, &exchange.session.freshness)).into_response()
    };
    server.exchange(&uri, api::READ_WAIT, respond).await
}

fn overview(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "audit", current_url, |exchange, request| {
        Ok(dashboard::overview(
            &exchange.document(request)?,
            &profile(exchange, request)?,
            &rules(exchange)?,
            current_url,
        ))
    })
}

fn saved_report(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let request = &request("audit", current_url)?;
    exchange.cached(request, |exchange| {
        let bytes = html::audit(&exchange.document(request)?, &profile(exchange, request)?, &rules(exchange)?).into();
        Ok(Reply::Download { media_type: "text/html; charset=utf-8", name: "gpuspend-audit.html", bytes })
    })
}

fn team(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let name = first_value(current_url, "name").ok_or_else(|| Error::parameter("name", "it is required"))?;
    let narrowed = &current_url.without(&["name"]).narrowed("team", name);
    content(exchange, "audit", narrowed, |exchange, request| {
        let audit = exchange.document(request)?;
        Ok(dashboard::team(name, &audit, &profile(exchange, request)?, &rules(exchange)?, narrowed))
    })
}

/// The page counts the findings of every rule, so it picks the chosen rule's itself.
fn findings(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    first_value(current_url, "rule")
        .map(parse::rule)
        .transpose()
        .map_err(|problem| Error::parameter("rule", problem))?;
    content(exchange, "audit", &current_url.without(&["rule"]), |exchange, request| {
        Ok(dashboard::findings(&exchange.document(request)?, &rules(exchange)?, current_url))
    })
}

fn explorer(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let grouped =
        current_url.clone().with_default("by", dashboard::next_key(current_url)).with_default("limit", MOST_ROWS);
    content(exchange, "cost", &grouped, |exchange, request| {
        Ok(dashboard::explorer(&exchange.document(request)?, &profile(exchange, request)?, current_url))
    })
}

fn teams(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let by_team = current_url.without(&["by"]).with("by", "team").with_default("limit", MOST_ROWS);
    content(exchange, "cost", &by_team, |exchange, request| {
        Ok(dashboard::teams(&exchange.document(request)?, current_url))
    })
}

fn gpus(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "cards", current_url, |exchange, request| {
        Ok(dashboard::gpus(&exchange.document(request)?, current_url))
    })
}

/// Its form sends both fields, filled in or not.
fn queues(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let filled = &current_url.clone().keeping(|_, value| !value.is_empty());
    content(exchange, "queues", filled, |exchange, request| Ok(dashboard::queues(&exchange.document(request)?, filled)))
}

fn plan(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "plan", current_url, |exchange, request| {
        Ok(dashboard::plan(&exchange.document(request)?, current_url))
    })
}

fn timeline(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "inspect", current_url, |exchange, request| {
        Ok(dashboard::timeline(&exchange.document(request)?, &rules(exchange)?, current_url))
    })
}

fn comparison(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "compare", current_url, |exchange, request| {
        Ok(dashboard::comparison(&exchange.document(request)?, current_url))
    })
}

/// By default it is of the month in which the data ends.
fn statement(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let month = match first_value(current_url, "month") {
        Some(month) => month.to_owned(),
        None => {
            let Profile { mut periods, .. } = exchange.document(&Request::Profile(Default::default()))?;
            periods.pop().map_or("this-month".to_owned(), |period| period.month)
        }
    };
    let of_month = &current_url.without(&["window", "from", "to", "month"]).with("month", &month);
    content(exchange, "statement", of_month, |exchange, request| {
        Ok(dashboard::statement(&exchange.document(request)?, of_month))
    })
}

fn forecast(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let by_team = &current_url.clone().with_default("by", "team");
    content(exchange, "forecast", by_team, |exchange, request| {
        Ok(dashboard::forecast(&exchange.document(request)?, by_team))
    })
}

fn commit(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "commit", current_url, |exchange, request| {
        Ok(dashboard::commit(&exchange.document(request)?, current_url))
    })
}

fn ask(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    if current_url.values("question").all(|question| question.trim().is_empty()) {
        return Ok(dashboard::examples(current_url).into());
    }
    let mut request = request("ask", current_url)?;
    // The page's window is only where the reader happens to be.
    if let Request::Ask { window_wins, .. } = &mut request {
        *window_wins = false;
    }
    Ok(dashboard::asked(&exchange.document(&request)?, current_url).into())
}

/// What `draw` makes of the request that the parameters of `link` make to `endpoint`.
fn content(
    exchange: &mut Exchange,
    endpoint: &str,
    link: &Link,
    draw: impl FnOnce(&mut Exchange, &Request) -> Result<PageContent>,
) -> Result<Reply> {
    let request = &request(endpoint, link)?;
    exchange.cached(request, |exchange| draw(exchange, request).map(Reply::from))
}

fn request(endpoint: &str, link: &Link) -> Result<Request> {
    let endpoint = Endpoint::named(endpoint).ok_or_else(|| Error::NotFound(format!("There is no {endpoint}.")))?;
    Ok(endpoint.request(&link.parameters)?)
}

/// The charts' figures for the window and the filters of `request`.
fn profile(exchange: &mut Exchange, request: &Request) -> Result<Profile> {
    exchange.document(&Request::Profile(request.selection().cloned().unwrap_or_default()))
}

fn rules(exchange: &mut Exchange) -> Result<Vec<Explanation>> {
    Ok(exchange.document::<Rules>(&Request::Explain(None))?.rules)
}

fn first_value<'a>(link: &'a Link, name: &'a str) -> Option<&'a str> {
    link.values(name).next().filter(|value| !value.is_empty())
}
