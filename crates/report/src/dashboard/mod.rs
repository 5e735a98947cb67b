//! The pages that `serve` shows. A page is a [`PageContent`], which is made from documents, in a frame that tells their age.

mod ask;
mod explorer;
mod frame;
mod gpus;

use maud::{Markup, html};

pub use self::ask::{asked, examples, unclear};
pub use self::explorer::{explorer, next_key, teams};
pub use self::frame::{Freshness, render_page, sign_in};
pub use self::gpus::gpus;
use crate::documents::{Audit, Comparison, Explanation, Header, Inspection, Plan, Profile};
use crate::html;
use crate::html::parts::{Context, Width, choices, gaps, notices, panel, with_code};
use crate::html::{Link, compare, overview, timeline};

const MOST_FINDINGS: usize = 200;

/// What a page shows.
#[derive(Clone)]
pub struct PageContent {
    title: String,
    subtitle: String,
    /// What can be downloaded. The first is the main one.
    actions: Vec<(&'static str, Link)>,
    body: Markup,
}

impl PageContent {
    fn new(title: impl Into<String>, header: &Header, json: Link, body: Markup) -> Self {
        let subtitle = header.window.as_ref().map(|window| window.title.clone()).unwrap_or_default();
        Self { title: title.into(), subtitle, actions: vec![("JSON", json)], body: html! { (notices(header)) (body) } }
    }

    fn bare(title: &str, body: Markup) -> Self {
        Self { title: title.to_owned(), subtitle: String::new(), actions: Vec::new(), body }
    }

    fn with_action(mut self, words: &'static str, link: Link) -> Self {
        self.actions.insert(0, (words, link));
        self
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        self.body.0.len()
    }
}

/// The first page.
pub fn overview(audit: &Audit, profile: &Profile, rules: &[Explanation], current_url: &Link) -> PageContent {
    PageContent::new(
        "Overview",
        &audit.header,
        current_url.at("api/v1/audit"),
        overview::body(audit, profile, rules, Some(current_url)),
    )
    .with_action("Download report", current_url.at("report.html"))
}

/// The same for one team. `current_url` has the condition in place of the name.
pub fn team(name: &str, audit: &Audit, profile: &Profile, rules: &[Explanation], current_url: &Link) -> PageContent {
    let mut header = audit.header.clone();
    header.filters.retain(|filter| *filter != format!("team={name}"));
    let body = overview::body(audit, profile, rules, Some(current_url));
    PageContent::new(format!("Team {name}"), &header, current_url.at("api/v1/audit"), body)
        .with_action("Its workloads", current_url.at("explore").with("by", "workload"))
        .with_action("Download report", current_url.at("report.html"))
}

/// All findings, or those of the parameter `rule`.
pub fn findings(audit: &Audit, rules: &[Explanation], current_url: &Link) -> PageContent {
    let (context, chosen, all) = (
        Context::new(&audit.header, audit.total, Some(current_url)),
        current_url.values("rule").next(),
        current_url.without(&["rule"]),
    );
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
    PageContent::new("Findings", &audit.header, all.at("api/v1/audit"), body)
}

/// The plan, with its switches.
pub fn plan(plan: &Plan, current_url: &Link) -> PageContent {
    let content = PageContent::new(
        "Plan",
        &plan.header,
        current_url.at("api/v1/plan"),
        html::plan::body(plan, Some(current_url)),
    );
    if plan.steps.is_empty() {
        content
    } else {
        content.with_action("Download manifests", current_url.at("api/v1/manifests"))
    }
}

/// One workload, pod or node.
pub fn timeline(inspection: &Inspection, rules: &[Explanation], current_url: &Link) -> PageContent {
    let (subject, header) = (&inspection.subject, Header { filters: Vec::new(), ..inspection.header.clone() });
    let content = PageContent::new(
        subject.path(),
        &header,
        current_url.at("api/v1/inspect"),
        timeline::body(inspection, rules, Some(current_url)),
    );
    PageContent { subtitle: format!("{} in {}, {}", subject.kind, subject.cluster, content.subtitle), ..content }
}

/// One window against another.
pub fn comparison(comparison: &Comparison, current_url: &Link) -> PageContent {
    PageContent::new(
        "Compare",
        &comparison.header,
        current_url.at("api/v1/compare"),
        compare::body(comparison, Some(current_url)),
    )
}

/// While a window is read for the first time.
pub fn loading() -> PageContent {
    let body = html! {
        section.panel.state role="status" {
            div.spinner {}
            h2 { "Reading the history" }
            p.muted { "A long window or a large fleet takes a minute. This page looks again by itself." }
        }
    };
    PageContent::bare("One moment", body)
}

/// In place of a page that can't be shown.
pub fn failure(title: &str, message: &str) -> PageContent {
    let body = html! {
        section.panel.state role="alert" {
            @for line in message.lines() { p { (with_code(line)) } }
            a.button href="./" { "Back to the overview" }
        }
    };
    PageContent::bare(title, body)
}
