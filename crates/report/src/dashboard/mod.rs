//! The pages that `serve` shows. A page is a [`Screen`], which is made from documents, in a frame that tells their age.

mod ask;
mod explorer;
mod frame;
mod gpus;

use maud::{Markup, html};

pub use self::ask::{asked, examples, unclear};
pub use self::explorer::{explorer, next_key, teams};
pub use self::frame::{Freshness, framed, sign_in};
pub use self::gpus::gpus;
use crate::documents::{Audit, Comparison, Explanation, Header, Inspection, Plan, Profile};
use crate::html;
use crate::html::parts::{Context, Width, choices, gaps, notices, panel, with_code};
use crate::html::{Link, compare, overview, timeline};

const MOST_FINDINGS: usize = 200;

/// What a page shows.
#[derive(Clone)]
pub struct Screen {
    title: String,
    subtitle: String,
    /// What can be downloaded. The first is the main one.
    actions: Vec<(&'static str, Link)>,
    body: Markup,
}

impl Screen {
    fn new(title: impl Into<String>, header: &Header, json: Link, body: Markup) -> Self {
        let subtitle = header.window.as_ref().map(|window| window.title.clone()).unwrap_or_default();
        Self { title: title.into(), subtitle, actions: vec![("JSON", json)], body: html! { (notices(header)) (body) } }
    }

    fn bare(title: &str, body: Markup) -> Self {
        Self { title: title.to_owned(), subtitle: String::new(), actions: Vec::new(), body }
    }

    fn offering(mut self, words: &'static str, link: Link) -> Self {
        self.actions.insert(0, (words, link));
        self
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        self.body.0.len()
    }
}

/// The first page.
pub fn overview(audit: &Audit, profile: &Profile, rules: &[Explanation], here: &Link) -> Screen {
    Screen::new("Overview", &audit.header, here.at("api/v1/audit"), overview::body(audit, profile, rules, Some(here)))
        .offering("Download report", here.at("report.html"))
}

/// The same for one team. `here` has the condition in place of the name.
pub fn team(name: &str, audit: &Audit, profile: &Profile, rules: &[Explanation], here: &Link) -> Screen {
    let mut header = audit.header.clone();
    header.filters.retain(|filter| *filter != format!("team={name}"));
    let body = overview::body(audit, profile, rules, Some(here));
    Screen::new(format!("Team {name}"), &header, here.at("api/v1/audit"), body)
        .offering("Its workloads", here.at("explore").with("by", "workload"))
        .offering("Download report", here.at("report.html"))
}

/// All findings, or those of the parameter `rule`.
pub fn findings(audit: &Audit, rules: &[Explanation], here: &Link) -> Screen {
    let (context, chosen, all) =
        (Context::new(&audit.header, audit.total, Some(here)), here.values("rule").next(), here.without(&["rule"]));
    let of_rule = rules.iter().filter_map(|rule| {
        let count = Some(audit.findings.iter().filter(|finding| finding.rule == rule.rule).count())
            .filter(|count| *count > 0)?;
        Some((format!("{} {count}", rule.rule), all.clone().with("rule", rule.rule), chosen == Some(rule.rule)))
    });
    let (shown, rule) = (
        audit.findings.iter().filter(|finding| chosen.is_none_or(|rule| rule == finding.rule)),
        rules.iter().find(|rule| Some(rule.rule) == chosen),
    );
    let list = html::findings::list(shown, MOST_FINDINGS, rules, context);
    let body = html! {
        (choices("Rules", [(format!("All {}", audit.findings.len()), all.clone(), chosen.is_none())].into_iter().chain(of_rule)))
        div.grid {
            (panel(Width::Whole, rule.map_or("By what is at stake", |rule| rule.title), html::findings::OVERLAP, list))
            (gaps(&audit.header.gaps))
        }
    };
    Screen::new("Findings", &audit.header, all.at("api/v1/audit"), body)
}

/// The plan, with its switches.
pub fn plan(plan: &Plan, here: &Link) -> Screen {
    let screen = Screen::new("Plan", &plan.header, here.at("api/v1/plan"), html::plan::body(plan, Some(here)));
    if plan.steps.is_empty() { screen } else { screen.offering("Download manifests", here.at("api/v1/manifests")) }
}

/// One workload, pod or node.
pub fn timeline(inspection: &Inspection, rules: &[Explanation], here: &Link) -> Screen {
    let (subject, header) = (&inspection.subject, Header { filters: Vec::new(), ..inspection.header.clone() });
    let screen =
        Screen::new(subject.path(), &header, here.at("api/v1/inspect"), timeline::body(inspection, rules, Some(here)));
    Screen { subtitle: format!("{} in {}, {}", subject.kind, subject.cluster, screen.subtitle), ..screen }
}

/// One window against another.
pub fn comparison(comparison: &Comparison, here: &Link) -> Screen {
    Screen::new("Compare", &comparison.header, here.at("api/v1/compare"), compare::body(comparison, Some(here)))
}

/// While a window is read for the first time.
pub fn loading() -> Screen {
    let body = html! {
        section.panel.state role="status" {
            div.spinner {}
            h2 { "Reading the history" }
            p.muted { "A long window or a large fleet takes a minute. This page looks again by itself." }
        }
    };
    Screen::bare("One moment", body)
}

/// In place of a page that can't be shown.
pub fn failure(title: &str, message: &str) -> Screen {
    let body = html! {
        section.panel.state role="alert" {
            @for line in message.lines() { p { (with_code(line)) } }
            a.button href="./" { "Back to the overview" }
        }
    };
    Screen::bare(title, body)
}
