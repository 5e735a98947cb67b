//! Findings, each of which opens to its evidence and its fix.

use maud::{Markup, html};
use serde_json::Value;

use super::parts::{ABOUT, Context, badge, nothing, table, text, with_code};
use crate::documents::{Explanation, Finding};
use crate::words::{compact, counted, number};

pub(crate) const OVERLAP: &str = "Findings overlap, so don't add them up. Only the plan's savings add up.";
const SPELLINGS: [&str; 8] = ["GPU", "GPUs", "CPU", "CPUs", "GiB", "MiB", "KV", "XID"];
const MOST_EVIDENCE_ROWS: usize = 8;
/// A file is read without a click, too.
const OPEN_IN_A_FILE: usize = 3;

/// Those with the most at stake first. Estimates, which are no waste, come later, and those that are intended last.
pub(crate) fn in_order<'a>(findings: impl IntoIterator<Item = &'a Finding>, context: Context) -> Vec<&'a Finding> {
    let mut all: Vec<&Finding> = findings.into_iter().collect();
    let weight = |finding: &Finding| context.weight(&finding.at_stake);
    let rank = |finding: &Finding| (finding.intended.is_some(), finding.estimate.is_some());
    all.sort_by(|a, b| rank(a).cmp(&rank(b)).then(weight(b).total_cmp(&weight(a))));
    all
}

/// The first `most` of them.
pub(crate) fn list<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    most: usize,
    rules: &[Explanation],
    context: Context,
) -> Markup {
    let all = in_order(findings, context);
    html! {
        @if all.is_empty() { (nothing("No rule found waste. The gaps name any that could not run.")) }
        @for (place, finding) in all.iter().take(most).enumerate() {
            details.finding open[context.current_url.is_none() && place < OPEN_IN_A_FILE] {
                summary {
                    strong.stake { @if finding.estimate.is_some() { (ABOUT) } (context.figure(&finding.at_stake)) }
                    span {
                        span.name { (finding.subject.path()) } " " (badge("plain", finding.rule))
                        @if let Some(reason) = &finding.intended { " " (badge("good", &format!("intended: {reason}"))) }
                        small.muted { (finding.summary) }
                    }
                }
                (particulars(finding, rules, context))
            }
        }
        @if all.len() > most && (context.current_url.is_none() || most > OPEN_IN_A_FILE * 2) {
            p.note { "The JSON has " (counted(all.len() - most, "smaller finding")) " more." }
        }
    }
}

fn particulars(finding: &Finding, rules: &[Explanation], context: Context) -> Markup {
    let (lists, figures): (Vec<_>, Vec<_>) = finding.evidence.iter().partition(|(_, value)| value.is_array());
    html! {
        div.particulars {
            p { (context.subject(&finding.subject)) }
            dl.facts { @for (name, value) in figures { div { dt { (spaced(name)) } dd { (figure(value)) } } } }
            @for (name, rows) in lists { (evidence_table(name, rows.as_array().map_or(&[], Vec::as_slice))) }
            @if let Some(estimate) = &finding.estimate { p { "An estimate: it saves " (context.money_format.money(estimate.saving)) " " (estimate.basis) "." } }
            @if let Some(rule) = rules.iter().find(|rule| rule.rule == finding.rule) { p { strong { "The fix. " } (with_code(rule.fix)) } }
        }
    }
}

fn evidence_table(name: &str, rows: &[Value]) -> Markup {
    let Some(first) = rows.first().and_then(Value::as_object) else { return html! {} };
    let titles: Vec<String> = first.keys().map(|key| spaced(key)).collect();
    let cells = |row: &Value| first.keys().map(|key| text(figure(&row[key]))).collect();
    html! {
        h3 { (spaced(name)) @if rows.len() > MOST_EVIDENCE_ROWS { " (" (MOST_EVIDENCE_ROWS) " of " (rows.len()) ")" } }
        (table(&titles.iter().map(String::as_str).collect::<Vec<_>>(), rows.iter().take(MOST_EVIDENCE_ROWS).map(cells)))
    }
}

fn spaced(name: &str) -> String {
    let spelled = |word| SPELLINGS.into_iter().find(|spelling| spelling.eq_ignore_ascii_case(word)).unwrap_or(word);
    name.split('_').map(spelled).collect::<Vec<_>>().join(" ")
}

fn figure(value: &Value) -> String {
    match (value, value.as_f64()) {
        (_, Some(figure)) if figure >= 1000.0 => number(figure, 0),
        (_, Some(figure)) => compact(figure),
        (Value::String(text), _) => text.clone(),
        (Value::Bool(flag), _) => (if *flag { "yes" } else { "no" }).to_owned(),
        _ => "-".to_owned(),
    }
}
