//! The pages of the dashboard: the requests that each makes, and the function that draws it.

use std::sync::Arc;
use std::time::Duration;

use app::{Error, Result};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use report::dashboard::{self, PageContent};
use report::documents::{Estimation, Explanation, Profile, Rules};
use report::html::{self, Link, PAGE_LENGTH};
use request::{Endpoint, Request, WhatIf};

use crate::reply::{Reply, status_of};
use crate::state::{Exchange, Server, Visit};
use crate::{api, filters, forms, questions};

/// Before a page says that it is loading.
const READ_WAIT: Duration = Duration::from_secs(2);
const QUICKEST_RELOAD: Duration = Duration::from_secs(60);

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
    Page { path: "estimate", reloads: false, draw: estimate },
    Page { path: "ask", reloads: false, draw: questions::answer },
];

pub(crate) fn paths() -> impl Iterator<Item = &'static str> {
    PAGES.iter().map(|page| page.path)
}

/// Any page, or the page that says why there is none.
pub(crate) async fn answer(State(server): State<Arc<Server>>, Extension(visit): Extension<Visit>) -> Response {
    let respond = |exchange: &mut Exchange| {
        let current_url = exchange.current_url.clone();
        exchange.session.looks_back = true;
        let reloads = page_at(&current_url).is_ok_and(|page| page.reloads);
        let (status, reload, reply) = match draw(exchange, &current_url) {
            Ok(reply @ Reply::Redirect(_)) => return exchange.response(reply, None),
            Ok(reply) => (StatusCode::OK, reloads.then(|| exchange.server.app.refresh().max(QUICKEST_RELOAD)), reply),
            Err(Error::Loading) => (StatusCode::ACCEPTED, Some(READ_WAIT), dashboard::loading().into()),
            Err(Error::Unclear(refusal)) => {
                (StatusCode::BAD_REQUEST, None, dashboard::unclear(&refusal, &current_url).into())
            }
            Err(error) => {
                let (status, title) = status_of(&error);
                let content = dashboard::failure(title, &model::sentence(&error.to_string()), &current_url);
                (status, status.is_server_error().then_some(QUICKEST_RELOAD), content.into())
            }
        };
        (status, exchange.response(reply, reload)).into_response()
    };
    server.exchange(visit, READ_WAIT, respond).await
}

/// The content of the page at `link`.
pub(crate) fn draw(exchange: &mut Exchange, link: &Link) -> Result<Reply> {
    let page = page_at(link)?;
    forms::meant_by(link).map_or_else(|| (page.draw)(exchange, link), |meant| Ok(Reply::Redirect(meant)))
}

fn page_at(link: &Link) -> Result<&'static Page> {
    PAGES.iter().find(|page| page.path == link.path).ok_or_else(|| Error::NotFound("There is no such page.".to_owned()))
}

fn estimate(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    match exchange.session.visible_teams {
        Some(_) => Err(Error::Forbidden),
        None => Ok(dashboard::estimate(None, &[], current_url).into()),
    }
}

/// What the form of the page `estimate` sends. Manifests may hold secrets, so they stay out of the URL.
pub(crate) async fn estimated(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
    Form(mut typed): Form<Vec<(String, String)>>,
) -> Response {
    typed.retain(|(_, value)| !value.is_empty());
    let respond = move |exchange: &mut Exchange| {
        let current_url = exchange.current_url.to("estimate");
        let (mut asked, _) = filters::usable("estimate", &current_url);
        asked.parameters.extend(typed.iter().cloned());
        let result = request("estimate", &asked).and_then(|request| exchange.document::<Estimation>(&request));
        let (status, problem) = match &result {
            Ok(_) => (StatusCode::OK, String::new()),
            Err(error) => (status_of(error).0, model::sentence(&error.to_string())),
        };
        let reply =
            Reply::from(dashboard::estimate(Some(result.as_ref().map_err(|_| &*problem)), &typed, &current_url));
        (status, exchange.response(reply, None)).into_response()
    };
    server.exchange(visit, api::READ_WAIT, respond).await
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

/// It is not kept, since it says how old its data is.
fn saved_report(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let request = &request("audit", current_url)?;
    let (audit, profile, rules) = (exchange.document(request)?, profile(exchange, request)?, rules(exchange)?);
    let bytes = html::audit(&audit, &profile, &rules, &exchange.session.freshness).into();
    Ok(Reply::Download { media_type: "text/html; charset=utf-8", name: "gpuspend-audit.html".to_owned(), bytes })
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
    content(exchange, "audit", current_url, |exchange, request| {
        let of_all_rules = Request::Audit(request.selection().cloned().unwrap_or_default(), Vec::new());
        Ok(dashboard::findings(&exchange.document(&of_all_rules)?, &rules(exchange)?, current_url))
    })
}

fn explorer(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    let grouped = current_url.clone().with_default("by", dashboard::next_key(current_url));
    content(exchange, "cost", &grouped, |exchange, request| {
        let cost = exchange.document(&up_to_page(request, current_url))?;
        Ok(dashboard::explorer(&cost, &profile(exchange, request)?, current_url))
    })
}

fn teams(exchange: &mut Exchange, current_url: &Link) -> Result<Reply> {
    content(exchange, "cost", &current_url.set("by", "team"), |exchange, request| {
        Ok(dashboard::teams(&exchange.document(&up_to_page(request, current_url))?, current_url))
    })
}

/// A request of cost, for no more rows than reach to the end of the page.
fn up_to_page(request: &Request, current_url: &Link) -> Request {
    let mut request = request.clone();
    if let Request::Cost(_, grouping) = &mut request {
        grouping.limit.get_or_insert(current_url.page() * PAGE_LENGTH);
    }
    request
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
        let whole = match request {
            Request::Plan(selection, what_if) if !what_if.without.is_empty() => Some(
                exchange
                    .document(&Request::Plan(selection.clone(), WhatIf { without: Vec::new(), ..what_if.clone() }))?,
            ),
            _ => None,
        };
        Ok(dashboard::plan(&exchange.document(request)?, whole.as_ref(), current_url))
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
    let of_month = &current_url.set("month", &month);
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

/// What `draw` makes of the request that the parameters of `link` make to `endpoint`.
fn content(
    exchange: &mut Exchange,
    endpoint: &str,
    link: &Link,
    draw: impl FnOnce(&mut Exchange, &Request) -> Result<PageContent>,
) -> Result<Reply> {
    let (used, unused) = filters::usable(endpoint, link);
    // A team's page puts its own team in place of any other.
    let is_replaced =
        |filter: &&(String, String)| Link::FILTERS.contains(&&*filter.0) && !link.parameters.contains(filter);
    let replaced = exchange.current_url.parameters.iter().filter(is_replaced).filter(|_| link.path == "team");
    let unused = unused.into_iter().chain(replaced.cloned()).collect();
    let (request, route) = (&request(endpoint, &used)?, used.at(&format!("api/v1/{endpoint}")));
    exchange.cached(request, |exchange| {
        let content = draw(exchange, request)?.with_downloads(&route);
        Ok(content.leaving_out(unused, filters::takes_window(endpoint)).into())
    })
}

pub(crate) fn request(endpoint: &str, link: &Link) -> Result<Request> {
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
