//! Every page on a phone, on paper, and to a screen reader.

use std::fs;

use serde_json::json;

use super::{PAGES, WIDTHS};
use crate::support::browser::Browser;
use crate::support::served::Served;
use crate::support::{Sandbox, repository};

const FURTHER_PAGES: [&str; 5] = [
    "team?name=labs",
    "timeline?subject=chat",
    "ask?question=top+3+teams",
    "ask?question=weather",
    "explore?by=pod&where=team%3Dvision",
];
/// What A4 leaves between its margins.
const PAPER_WIDTH: u32 = 700;
/// The titles of the columns that are hidden, or that end past an edge beyond which nothing scrolls.
const LOST_COLUMNS: &str = "
    for (const details of document.querySelectorAll('details:not(.menu)')) details.open = true;
    const edge = own => own.getBoundingClientRect().right;
    return [...document.querySelectorAll('th')].filter(title => {
        const frame = title.closest('.scrolls'), scrolls = getComputedStyle(frame).overflowX == 'auto';
        return !title.checkVisibility() || edge(scrolls ? frame : title) > document.documentElement.clientWidth;
    }).map(title => title.textContent)";
const SERIOUS_FAULTS: &str = "
    return axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations
        .filter(({ impact }) => ['serious', 'critical'].includes(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))";

#[test]
fn every_page_shows_every_column_and_passes_axe() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let served = Served::ready(&sandbox, "--demo");
    browser.preload(&fs::read_to_string(repository().join(".servers/bin/axe-core")).unwrap());
    let mut faults = Vec::new();
    for page in PAGES.into_iter().chain(FURTHER_PAGES) {
        served.settled(page);
        browser.open(&format!("{}/{page}", served.url));
        let mut check = |view: &str, script| {
            faults.extend(
                Some(browser.script(script, &[]))
                    .filter(|found| *found != json!([]))
                    .map(|found| format!("/{page}, {view}: {found}")),
            );
        };
        for (width, theme) in WIDTHS.into_iter().zip(["light", "dark"]) {
            browser.resize(width);
            browser.emulate("screen", theme);
            check(theme, SERIOUS_FAULTS);
        }
        check("phone", LOST_COLUMNS);
        browser.resize(PAPER_WIDTH);
        browser.emulate("print", "light");
        check("print", LOST_COLUMNS);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
