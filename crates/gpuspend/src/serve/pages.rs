//! Which documents each page is made of. A page takes the parameters of its route in the API.

use std::sync::Arc;
use std::time::Duration;

use report::dashboard::{self, Freshness, Screen};
use report::html::{self, Link};

use super::Server;
use super::api::{Asking, inspected, planned};
use super::reply::{Content, Refusal};
use crate::answers;
use crate::cli::Query;
use crate::commands::rules_named;

/// Each page, the request whose parameters it takes, and one more of its own.
const PAGES: [(&str, &str, &str); 10] = [
    ("", "audit", ""),
    ("report.html", "audit", ""),
    ("team", "audit", "name"),
    ("findings", "audit", "rule"),
    ("explore", "cost", ""),
    ("teams", "cost", ""),
    ("cards", "cards", ""),
    ("plan", "plan", ""),
    ("timeline", "inspect", ""),
    ("compare", "compare", ""),
];
/// Before a page says that it is loading.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_ROWS: &str = "200";

pub(super) fn exists(path: &str) -> bool {
    PAGES.iter().any(|own| own.0 == path)
}

pub(super) fn answer(server: &Server, here: &Link, freshness: &mut Freshness) -> Result<Content, Refusal> {
    let page = PAGES.into_iter().find(|own| own.0 == here.path);
    let (path, request, own_parameter) = page.ok_or_else(|| Refusal::NotFound("There is no such page.".to_owned()))?;
    let own = here.values(own_parameter).next().filter(|own| !own.is_empty());
    let mut asked = here.clone().keeping(|name, _| own_parameter.is_empty() || name != own_parameter);
    match path {
        "team" => asked = asked.narrowed("team", own.ok_or_else(|| Refusal::parameter("name", "it is needed"))?),
        "findings" => drop(rules_named(own).map_err(|error| Refusal::of(&error, "rule"))?),
        "explore" => asked = asked.or("by", dashboard::next_key(here)).or("limit", MOST_ROWS),
        "teams" => asked = asked.without(&["by"]).with("by", "team").or("limit", MOST_ROWS),
        _ => {}
    }
    let (mut asking, rules) = (
        Asking { server, here, patience: PATIENCE, freshness },
        answers::explain(&rules::RULES, server.session.settings).rules,
    );
    match Query::of(request, &asked.parameters)? {
        Query::Audit(view) => asking.with(&view, |edition, question| {
            let (audit, profile) = (edition.audit(question.filter), || answers::profile(question));
            match (path, own) {
                ("report.html", _) => Ok(Content::Download(
                    "text/html; charset=utf-8",
                    html::audit(&audit, &profile(), &rules).into(),
                    "gpuspend-audit.html",
                )),
                ("findings", _) => screen(dashboard::findings(&audit, &rules, here)),
                (_, Some(team)) => screen(dashboard::team(team, &audit, &profile(), &rules, &asked)),
                (_, None) => screen(dashboard::overview(&audit, &profile(), &rules, here)),
            }
        }),
        Query::Cost { options, view } => asking.with(&view, |_, question| {
            let cost = answers::cost(question, &options.grouping());
            screen(if path == "teams" {
                dashboard::teams(&cost, here)
            } else {
                dashboard::explorer(&cost, &answers::profile(question), here)
            })
        }),
        Query::Cards(view) => {
            asking.with(&view, |_, question| screen(dashboard::cards(&answers::cards(question), here)))
        }
        Query::Plan { options, view } => asking.with(&view, |_, question| {
            planned(question, &options.what_if(), |plan, _| screen(dashboard::plan(&plan, here)))
        }),
        Query::Inspect { subject, view } => {
            asking.with(&view, |_, question| screen(dashboard::timeline(&inspected(question, &subject)?, &rules, here)))
        }
        Query::Compare { against, view } => {
            asking.compared(&view, against.as_deref(), |own| screen(dashboard::comparison(&own, here)))
        }
        _ => Err(Refusal::NotFound("That is only in the API.".to_owned())),
    }
}

fn screen(screen: Screen) -> Result<Content, Refusal> {
    Ok(Content::Screen(Arc::new(screen)))
}
