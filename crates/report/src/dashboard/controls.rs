//! What every page has for choosing its window and its filters. They are links and forms, so the URL holds the choice.

use maud::{Markup, html};

use crate::html::Link;
use crate::html::parts::{choices, hidden_fields};

const WINDOWS: [(&str, &str); 5] =
    [("24h", "24h"), ("7d", "7d"), ("30d", "30d"), ("This month", "this-month"), ("Last month", "last-month")];
/// What a page can be filtered or grouped by.
pub(super) const KEYS: [&str; 11] =
    ["team", "cluster", "namespace", "workload", "pod", "model", "queue", "pool", "node", "gpu-model", "capacity-type"];

/// The usual windows, of which `chosen` is the page's, and a form for any days.
pub(super) fn window_picker(current_url: &Link, chosen: Option<&str>) -> Markup {
    let rest = current_url.without_window();
    let preset =
        |(name, value): (&str, &str)| (name.to_owned(), rest.clone().with("window", value), chosen == Some(value));
    html! {
        (choices("Window", WINDOWS.map(preset)))
        details.menu name="menu" {
            summary.button { "Dates" }
            form.fields action=(Link { parameters: Vec::new(), ..rest.clone() }) {
                (hidden_fields(&rest))
                label { "First day" input type="date" name="from" required; }
                label { "Last day" input type="date" name="last_day" required; }
                button.button.main { "Show" }
            }
        }
    }
}

/// A form for any month. A browser with no picker for months shows a plain field.
pub(super) fn month_picker(current_url: &Link) -> Markup {
    html! {
        form.tools action=(current_url.path) {
            (hidden_fields(&current_url.without(&["month"])))
            input type="month" name="month" aria-label="Another month" placeholder="2026-10" required;
            button.button { "Show" }
        }
    }
}

/// Each filter with the link that takes it off, and a form for one more. The page does not use the `unused` ones.
pub(super) fn filter_chips(current_url: &Link, unused: &[(String, String)]) -> Markup {
    let rest = current_url.without(&["page"]);
    let filters = current_url.parameters.iter().filter(|(name, _)| Link::FILTERS.contains(&&**name));
    html! {
        @for filter @ (name, value) in filters {
            @let words = if name == "where" { value.clone() } else { format!("{name}={value}") };
            span.chip.unused[unused.contains(filter)] {
                (words)
                @if unused.contains(filter) { small { "not used here" } }
                a href=(rest.clone().keeping(|other, other_value| (other, other_value) != (name, value))) aria-label={ "Remove the filter " (words) } { "×" }
            }
        }
        details.menu name="menu" {
            summary.button { "Add a filter" }
            form.fields action=(Link { parameters: Vec::new(), ..rest.clone() }) {
                (hidden_fields(&rest))
                label { "Key" select name="filter_key" { @for key in KEYS { option { (key) } } } }
                label { "Test" select name="filter_test" { option value="=" { "is" } option value="!=" { "is not" } } }
                label { "Value" input name="filter_value" required; }
                button.button.main { "Add" }
            }
        }
    }
}
