//! Which documents each page is made of. A page takes the parameters of its route in the API.

use std::sync::Arc;
use std::time::Duration;

use report::dashboard::{self, Screen};
use report::documents::Answer;
use report::html::{self, Link};

use crate::answers;
use crate::cli::Query;
use crate::commands::rules_named;
use crate::desk::asking::{self, Given};
use crate::desk::{Content, Refusal, Visit};

/// Each page, the request whose parameters it takes, and one more of its own.
const PAGES: [(&str, &str, &str); 11] = [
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
    ("ask", "ask", ""),
];
/// Before a page says that it is loading.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
const MOST_ROWS: &str = "200";

pub(super) fn exists(path: &str) -> bool {
    PAGES.iter().any(|own| own.0 == path)
}

pub(super) fn answer(visit: &mut Visit, here: &Link) -> Result<Content, Refusal> {
    let page = PAGES.into_iter().find(|own| own.0 == here.path);
    let (path, request, own_parameter) = page.ok_or_else(|| Refusal::NotFound("There is no such page.".to_owned()))?;
    let own = here.values(own_parameter).next().filter(|own| !own.is_empty());
    let mut asked = here.clone().keeping(|name, _| own_parameter.is_empty() || name != own_parameter);
    match path {
        "team" => asked = asked.narrowed("team", own.ok_or_else(|| Refusal::parameter("name", "it is needed"))?),
        "findings" => drop(rules_named(own).map_err(|error| Refusal::of(&error, "rule"))?),
        "explore" => asked = asked.or("by", dashboard::next_key(here)).or("limit", MOST_ROWS),
        "teams" => asked = asked.without(&["by"]).with("by", "team").or("limit", MOST_ROWS),
        "ask" if here.values("question").all(|own| own.trim().is_empty()) => return screen(dashboard::examples(here)),
        _ => {}
    }
    let query = Query::of(request, &asked.parameters)?;
    if let Query::Ask { question, view } = &query {
        // The page's window is only where the reader happens to be.
        let step = asking::ask(visit, question, &Given { view, window_wins: false })?;
        return screen(dashboard::asked(&step.into_document(question, Vec::new()), here));
    }
    let rules = answers::explain(&rules::RULES, visit.desk.session().settings).rules;
    visit.remembered(&here.to_string(), &query, |answer, editions| {
        let filter = query.view().map(|own| own.filter()).unwrap_or_default();
        let profile = || answers::profile(&editions[0].question(&filter));
        screen(match (answer, path, own) {
            (Answer::Audit(audit), "report.html", _) => {
                let file = html::audit(&audit, &profile(), &rules);
                return Ok(Content::Download("text/html; charset=utf-8", file.into(), "gpuspend-audit.html"));
            }
            (Answer::Audit(audit), "findings", _) => dashboard::findings(&audit, &rules, here),
            (Answer::Audit(audit), _, Some(team)) => dashboard::team(team, &audit, &profile(), &rules, &asked),
            (Answer::Audit(audit), ..) => dashboard::overview(&audit, &profile(), &rules, here),
            (Answer::Cost(cost), "teams", _) => dashboard::teams(&cost, here),
            (Answer::Cost(cost), ..) => dashboard::explorer(&cost, &profile(), here),
            (Answer::Cards(cards), ..) => dashboard::cards(&cards, here),
            (Answer::Plan(plan), ..) => dashboard::plan(&plan, here),
            (Answer::Inspection(inspection), ..) => dashboard::timeline(&inspection, &rules, here),
            (Answer::Comparison(comparison), ..) => dashboard::comparison(&comparison, here),
            _ => return Err(Refusal::NotFound("That is only in the API.".to_owned())),
        })
    })
}

fn screen(screen: Screen) -> Result<Content, Refusal> {
    Ok(Content::Screen(Arc::new(screen)))
}
