//! The pages that `serve` shows. A page is a [`PageContent`], which is made from documents, in a frame that tells their age.

mod ask;
mod estimate;
mod explorer;
mod frame;
mod gpus;
mod queues;

use maud::{Markup, html};

pub use self::ask::{asked, examples, unclear};
pub use self::estimate::estimate;
pub use self::explorer::{explorer, next_key, teams};
pub use self::frame::{Freshness, render_page, sign_in};
pub use self::gpus::gpus;
pub use self::queues::queues;
use crate::documents::{
    Audit, Commit, Comparison, Explanation, Forecast, Header, Inspection, Plan, Profile, Statement,
};
use crate::html::parts::{Context, Width, choices, gaps, notices, panel, with_code};
use crate::html::{Link, compare, overview, timeline};
use crate::page::Page;
use crate::{Detail, html};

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

/// Where a month or a quarter lands.
pub fn forecast(forecast: &Forecast, current_url: &Link) -> PageContent {
    const PERIODS: [(&str, &str); 4] = [
        ("This month", "this-month"),
        ("Next month", "next-month"),
        ("This quarter", "this-quarter"),
        ("Next quarter", "next-quarter"),
    ];
    const KEYS: [(&str, &str); 4] =
        [("Team", "team"), ("Pool", "pool"), ("GPU model", "gpu-model"), ("Month", "month")];
    let mut page = Page::default();
    forecast.add_figures(&mut page);
    let pickers =
        html! { (picker("Period", "period", &PERIODS, current_url)) (picker("Group by", "by", &KEYS, current_url)) };
    PageContent::new(
        "Forecast",
        &forecast.header,
        current_url.at("api/v1/forecast"),
        with_panels(pickers, &page, &forecast.header),
    )
}

/// A month's charges. Each team has a link to its own.
pub fn statement(statement: &Statement, current_url: &Link) -> PageContent {
    let body = html! {
        div.tools { (picker("Month", "month", &[("This month", "this-month"), ("Last month", "last-month")], current_url)) }
        (html::statement::body(statement, Some(current_url)))
    };
    PageContent::new(
        format!("Statement for {}", statement.month),
        &statement.header,
        current_url.at("api/v1/statement"),
        body,
    )
}

/// What to reserve or renew.
pub fn commit(commit: &Commit, current_url: &Link) -> PageContent {
    const TERMS: [(&str, &str); 2] = [("1 year", "12"), ("3 years", "36")];
    const DISCOUNTS: [(&str, &str); 4] =
        [("30% off", "0.3"), ("40% off", "0.4"), ("50% off", "0.5"), ("60% off", "0.6")];
    let mut page = Page::default();
    commit.add_figures(&mut page, Detail::Full);
    let pickers = html! { (picker("Term", "term", &TERMS, current_url)) (picker("Discount", "discount", &DISCOUNTS, current_url)) };
    PageContent::new(
        "Commit",
        &commit.header,
        current_url.at("api/v1/commit"),
        with_panels(pickers, &page, &commit.header),
    )
}

/// A link for each of the `values` of a parameter. That of the chosen value takes it off again.
fn picker(label: &str, parameter: &str, values: &[(&str, &str)], current_url: &Link) -> Markup {
    let choice = |(words, value): &(&str, &str)| {
        let (is_chosen, rest) =
            (current_url.values(parameter).any(|given| given == *value), current_url.without(&[parameter]));
        ((*words).to_owned(), if is_chosen { rest } else { rest.with(parameter, *value) }, is_chosen)
    };
    choices(label, values.iter().map(choice))
}

fn with_panels(pickers: Markup, page: &Page, header: &Header) -> Markup {
    html! { div.tools { (pickers) } div.grid { (html::blocks::panels(page, Width::Whole)) (gaps(&header.gaps)) } }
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
