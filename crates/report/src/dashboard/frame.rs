//! The frame of every page: the navigation, the window, and the age of the data.

use maud::{Markup, PreEscaped, html};

use super::PageContent;
use super::controls::{filter_chips, window_picker};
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
/// The pages that are about the whole fleet.
const OF_ALL_TEAMS: [&str; 5] = ["cards", "queues", "plan", "commit", "estimate"];

/// The one script. Every page works without it.
pub const SCRIPT: &str = include_str!("script.js");

/// What stands around a page's content.
pub struct Frame<'a> {
    /// The page itself.
    pub current_url: &'a Link,
    /// How new its data is.
    pub freshness: &'a Freshness,
    /// The only teams that its reader may see.
    pub visible_teams: Option<&'a [String]>,
    /// After how many seconds it loads itself again, unless the reader is at work in it.
    pub reload_seconds: Option<u64>,
}

/// How new a page's data is.
#[derive(Default)]
pub struct Freshness {
    /// The window as it was asked for, if it has a name.
    pub window: Option<String>,
    /// When it was read.
    pub read_at: Option<jiff::Timestamp>,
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
    PageContent { title, subtitle, actions, unused, has_window, body }: &PageContent,
    frame: &Frame,
) -> String {
    let Frame { current_url, freshness, visible_teams, reload_seconds } = frame;
    let pages = PAGES.into_iter().filter(|(_, path, _)| visible_teams.is_none() || !OF_ALL_TEAMS.contains(path));
    let Freshness { window, age, .. } = freshness;
    let page = html! {
        a.skip href="#main" { "Skip to the content" }
        aside.side {
            a.brand href=(current_url.to("")) { (PreEscaped(ICON)) "gpuspend" }
            nav.pages aria-label="Pages" {
                @for (name, path, under) in pages {
                    a href=(current_url.to(path)) aria-current=[[path, under].contains(&&*current_url.path).then_some("page")] { (name) }
                }
            }
            @if let Some(teams) = visible_teams { p.viewer { "You see " (teams.join(", ")) ". Findings about pools, nodes and shared workloads are left out." } }
            @if let Some(age) = age { p.age.stale[freshness.warnings().next().is_some()] { "Read " (ago(*age)) } }
        }
        main #main data-reload=[reload_seconds] {
            header.top {
                div { h1 { (title) } p.muted { (subtitle) } }
                div.tools {
                    @for (place, (words, link)) in actions.iter().enumerate() {
                        a.button.main[place == 0 && *words != "JSON"] href=(link) { (words) }
                    }
                }
            }
            (super::ask::question_box(current_url))
            div.tools.controls {
                @if *has_window { (window_picker(current_url, window.as_deref())) }
                (filter_chips(current_url, unused))
            }
            @for warning in freshness.warnings() { p.notice.bad role="alert" { (warning) } }
            (body)
        }
    };
    let head = html! {
        (head())
        script type="module" src="script.js" {}
        @if let Some(seconds) = reload_seconds { noscript { meta http-equiv="refresh" content=(seconds); } }
    };
    document(title, &head, &page)
}

/// The form that asks for the token. It is sent to the page that was asked for.
pub fn sign_in(was_wrong: bool) -> String {
    let page = html! {
        main.door {
            form.panel.state method="post" {
                span.brand { (PreEscaped(ICON)) "gpuspend" }
                label for="token" { "Your token" }
                input #token name="token" type="password" autocomplete="current-password" required autofocus;
                @if was_wrong { p.alarm role="alert" { "That token is not known." } }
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
