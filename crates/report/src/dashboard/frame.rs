//! The frame of every page: the navigation, the window, and the age of the data.

use maud::{Markup, PreEscaped, html};

use super::PageContent;
use crate::html::parts::choices;
use crate::html::{ICON, Link, document};

/// Each entry, its path, and the other paths that lie under it.
const PAGES: [(&str, &str, &str); 12] = [
    ("Overview", "", ""),
    ("Explore", "explore", "timeline"),
    ("Teams", "teams", "team"),
    ("GPUs", "cards", "cards"),
    ("Queues", "queues", "queues"),
    ("Findings", "findings", "findings"),
    ("Plan", "plan", "plan"),
    ("Compare", "compare", "compare"),
    ("Statement", "statement", "statement"),
    ("Forecast", "forecast", "forecast"),
    ("Commit", "commit", "commit"),
    ("Estimate", "estimate", "estimated"),
];
const WINDOWS: [(&str, &str); 5] =
    [("24h", "24h"), ("7d", "7d"), ("30d", "30d"), ("This month", "this-month"), ("Last month", "last-month")];

/// How new a page's data is.
#[derive(Default)]
pub struct Freshness {
    /// The window as it was asked for, if it has a name.
    pub window: Option<String>,
    /// The seconds since it was read. None before the first read.
    pub age: Option<u64>,
    /// Why the last read gave nothing better.
    pub problem: Option<String>,
    /// The seconds by which the data ends before a window that should reach the present, if that is long.
    pub lag: Option<u64>,
}

impl Freshness {
    /// What a reader must be told of it.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let kept = self
            .problem
            .as_ref()
            .zip(self.age)
            .map(|(problem, age)| format!("This is the last good answer, read {}. {problem}", ago(age)));
        kept.into_iter().chain(self.lag.map(|seconds| format!("The data ends {}.", ago(seconds))))
    }
}

/// The whole page.
pub fn render_page(
    PageContent { title, subtitle, actions, body }: &PageContent,
    current_url: &Link,
    freshness: &Freshness,
) -> String {
    let Freshness { window, age, .. } = freshness;
    let page = html! {
        a.skip href="#main" { "Skip to the content" }
        aside.side {
            a.brand href=(current_url.to("")) { (PreEscaped(ICON)) "gpuspend" }
            nav.pages aria-label="Pages" {
                @for (name, path, under) in PAGES {
                    a href=(current_url.to(path)) aria-current=[[path, under].contains(&&*current_url.path).then_some("page")] { (name) }
                }
            }
            @if let Some(age) = age { p.age.stale[freshness.warnings().next().is_some()] { "Read " (ago(*age)) } }
        }
        main #main {
            header.top {
                div { h1 { (title) } p.muted { (subtitle) } }
                div.tools {
                    (choices("Window", WINDOWS.map(|(name, value)| (name.to_owned(), current_url.in_window(value), window.as_deref() == Some(value)))))
                    @for (place, (words, link)) in actions.iter().enumerate() {
                        a.button.main[place == 0 && actions.len() > 1] href=(link) { (words) }
                    }
                }
            }
            (super::ask::question_box(current_url))
            @for warning in freshness.warnings() { p.notice.bad role="alert" { (warning) } }
            (body)
        }
    };
    document(title, &head(), &page)
}

/// The form that asks for the token. It is sent to the page that was asked for.
pub fn sign_in(was_wrong: bool) -> String {
    let page = html! {
        main.door {
            form.panel.state method="post" {
                span.brand { (PreEscaped(ICON)) "gpuspend" }
                label for="token" { "The token of this server" }
                input #token name="token" type="password" autocomplete="current-password" required autofocus;
                @if was_wrong { p.alarm role="alert" { "That is not its token." } }
                button.button.main { "Sign in" }
            }
        }
    };
    document("Sign in", &head(), &page)
}

fn head() -> Markup {
    html! { link rel="stylesheet" href="style.css"; link rel="icon" href="icon.svg"; }
}

fn ago(seconds: u64) -> String {
    match seconds {
        0..60 => "just now".to_owned(),
        60..7200 => format!("{} min ago", seconds / 60),
        7200..172_800 => format!("{} h ago", seconds / 3600),
        _ => format!("{} days ago", seconds / 86_400),
    }
}
