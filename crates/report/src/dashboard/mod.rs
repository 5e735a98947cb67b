//! The pages that `serve` shows. A page is a [`PageContent`], which is made from documents, in a frame that tells their age.

mod ask;
mod controls;
mod estimate;
mod explorer;
mod frame;
mod gpus;
mod queues;

use maud::{Markup, html};

pub use self::ask::{answered, asked, examples, matches, unclear};
pub use self::estimate::estimate;
pub use self::explorer::{explorer, next_key, teams};
pub use self::frame::{Frame, Freshness, SCRIPT, render_page, sign_in};
pub use self::gpus::gpus;
pub use self::queues::queues;
use crate::documents::{
    Audit, Commit, Comparison, Explanation, Forecast, Header, Inspection, Plan, Profile, Statement,
};
use crate::html::parts::{Context, Width, choices, gaps, notices, on_page, pager, panel, with_code};
use crate::html::{Link, compare, overview, timeline};
use crate::page::Page;
use crate::{Detail, html};

/// What a page shows.
#[derive(Clone)]
pub struct PageContent {
    title: String,
    subtitle: String,
    /// What can be downloaded. The first is the main one.
    actions: Vec<(&'static str, Link)>,
    /// The filters in its URL that it does not use.
    unused: Vec<(String, String)>,
    /// Whether it is of a window.
    has_window: bool,
    body: Markup,
}

impl PageContent {
    fn new(title: impl Into<String>, header: &Header, body: Markup) -> Self {
        let subtitle = header.window.as_ref().map(|window| window.title.clone()).unwrap_or_default();
        // The chips show the filters.
        let notices = notices(&Header { filters: Vec::new(), ..header.clone() });
        Self { subtitle, ..Self::bare(&title.into(), html! { (notices) (body) }) }
    }

    fn bare(title: &str, body: Markup) -> Self {
        let (subtitle, actions, unused) = Default::default();
        Self { title: title.to_owned(), subtitle, actions, unused, has_window: true, body }
    }

    /// With the links to the document that it shows, which the `route` of the API gives.
    pub fn with_downloads(mut self, route: &Link) -> Self {
        self.actions.extend([("JSON", route.clone()), ("CSV", route.at(&format!("{}.csv", route.path)))]);
        self
    }

    /// As a page that does not use these filters of its URL, and perhaps not its window.
    pub fn leaving_out(self, unused: Vec<(String, String)>, has_window: bool) -> Self {
        Self { unused, has_window, ..self }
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
    PageContent::new("Overview", &audit.header, overview::body(audit, profile, rules, Some(current_url)))
        .with_action("Download report", current_url.at("report.html"))
}

/// The same for one team. `current_url` has the condition in place of the name.
pub fn team(name: &str, audit: &Audit, profile: &Profile, rules: &[Explanation], current_url: &Link) -> PageContent {
    let body = overview::body(audit, profile, rules, Some(current_url));
    PageContent::new(format!("Team {name}"), &audit.header, body)
        .with_action("Its workloads", current_url.at("explore").with("by", "workload"))
        .with_action("Download report", current_url.at("report.html"))
}

/// All findings, or those of the parameter `rule`.
pub fn findings(audit: &Audit, rules: &[Explanation], current_url: &Link) -> PageContent {
    let (context, all) =
        (Context::new(&audit.header, audit.total, Some(current_url)), current_url.without(&["rule", "page"]));
    let chosen: Vec<&str> = current_url.values("rule").flat_map(|rules| rules.split(',')).collect();
    let of_rule = rules.iter().filter_map(|rule| {
        let count = Some(audit.findings.iter().filter(|finding| finding.rule == rule.rule).count())
            .filter(|count| *count > 0)?;
        Some((format!("{} {count}", rule.rule), all.clone().with("rule", rule.rule), chosen.contains(&rule.rule)))
    });
    let shown = audit.findings.iter().filter(|finding| chosen.is_empty() || chosen.contains(&finding.rule));
    let (shown, rule) = (html::findings::in_order(shown, context), rules.iter().find(|rule| chosen == [rule.rule]));
    let list = html! {
        (html::findings::list(on_page(&shown, current_url).iter().copied(), usize::MAX, rules, context))
        (pager(shown.len(), current_url))
    };
    let body = html! {
        (choices("Rules", [(format!("All {}", audit.findings.len()), all.clone(), chosen.is_empty())].into_iter().chain(of_rule)))
        div.grid {
            (panel(Width::Whole, rule.map_or("By what is at stake", |rule| rule.title), html::findings::OVERLAP, list))
            @if chosen.is_empty() { (overview::of_pools(audit, rules, context)) }
            (gaps(&audit.header.gaps))
        }
    };
    PageContent::new("Findings", &audit.header, body)
}

/// The plan, with its switches. `whole` is the plan with no step switched off, if any is.
pub fn plan(plan: &Plan, whole: Option<&Plan>, current_url: &Link) -> PageContent {
    let body = html! {
        @if let Some(whole) = whole { (html::plan::additions(plan, whole)) }
        (html::plan::body(plan, Some(current_url)))
    };
    let content = PageContent::new("Plan", &plan.header, body);
    if plan.steps.is_empty() {
        content
    } else {
        content.with_action("Download manifests", current_url.at("api/v1/manifests"))
    }
}

/// One workload, pod or node.
pub fn timeline(inspection: &Inspection, rules: &[Explanation], current_url: &Link) -> PageContent {
    let subject = &inspection.subject;
    let content =
        PageContent::new(subject.path(), &inspection.header, timeline::body(inspection, rules, Some(current_url)));
    let holders = current_url.to("explore").narrowed("cluster", &subject.cluster).narrowed("node", &subject.name);
    let content = match subject.namespace {
        None => content.with_action("Its holders", holders.with("by", "workload")),
        Some(_) => content,
    };
    PageContent { subtitle: format!("{} in {}, {}", subject.kind, subject.cluster, content.subtitle), ..content }
}

/// One window against another.
pub fn comparison(comparison: &Comparison, current_url: &Link) -> PageContent {
    PageContent::new("Compare", &comparison.header, compare::body(comparison, Some(current_url)))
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
    PageContent::new("Forecast", &forecast.header, with_panels(pickers, &page, &forecast.header))
}

/// A month's charges. Each team has a link to its own.
pub fn statement(statement: &Statement, current_url: &Link) -> PageContent {
    let body = html! {
        div.tools { (picker("Month", "month", &[("This month", "this-month"), ("Last month", "last-month")], current_url)) (controls::month_picker(current_url)) }
        (html::statement::body(statement, Some(current_url)))
    };
    PageContent::new(format!("Statement for {}", statement.month), &statement.header, body)
}

/// What to reserve or renew.
pub fn commit(commit: &Commit, current_url: &Link) -> PageContent {
    const TERMS: [(&str, &str); 2] = [("1 year", "12"), ("3 years", "36")];
    const DISCOUNTS: [(&str, &str); 4] =
        [("30% off", "0.3"), ("40% off", "0.4"), ("50% off", "0.5"), ("60% off", "0.6")];
    let mut page = Page::default();
    commit.add_figures(&mut page, Detail::Full);
    let pickers = html! { (picker("Term", "term", &TERMS, current_url)) (picker("Discount", "discount", &DISCOUNTS, current_url)) };
    PageContent::new("Commit", &commit.header, with_panels(pickers, &page, &commit.header))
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
pub fn failure(title: &str, message: &str, current_url: &Link) -> PageContent {
    let body = html! {
        section.panel.state role="alert" {
            @for line in message.lines() { p { (with_code(line)) } }
            a.button href=(current_url.to("")) { "Back to the overview" }
        }
    };
    PageContent::bare(title, body)
}
