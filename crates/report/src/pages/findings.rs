//! Findings by subject, each subject under the kind of waste of its root cause.

use crate::Detail;
use crate::documents::{Finding, Subject};
use crate::page::{Block, Item, Page, Text, Tone};
use crate::words::{MoneyFormat, number};

const CATEGORIES: [(&str, &str); 3] =
    [("compute", "compute"), ("data-path", "the data path"), ("operations", "operations")];
const BRIEF_SUBJECTS: usize = 5;

/// The findings of each subject that are intended, or are not.
pub(super) fn groups(findings: &[Finding], is_intended: bool) -> impl Iterator<Item = &[Finding]> {
    let groups = findings.chunk_by(|a, b| a.subject == b.subject && a.intended.is_some() == b.intended.is_some());
    groups.filter(move |group| group[0].intended.is_some() == is_intended)
}

pub(super) fn add(
    page: &mut Page,
    findings: &[Finding],
    name: impl Fn(&Subject) -> String,
    money_format: MoneyFormat,
    detail: Detail,
) {
    let shown = if detail == Detail::Full { usize::MAX } else { BRIEF_SUBJECTS };
    let of = |category| groups(findings, false).filter(|group| group[0].category == category).collect::<Vec<_>>();
    let sections = CATEGORIES.map(|(category, title)| (format!("Findings in {title}"), of(category)));
    for (title, groups) in sections.into_iter().chain([("Intended".to_owned(), groups(findings, true).collect())]) {
        if groups.is_empty() {
            continue;
        }
        let item = |group: &&[Finding]| Item {
            lead: Tone::Strong.of(name(&group[0].subject)),
            lines: group.iter().flat_map(|finding| lines(finding, money_format)).collect(),
        };
        page.heading(title);
        page.add(Block::List(groups.iter().take(shown).map(item).collect()));
        let more: usize = groups.iter().skip(shown).map(|group| group.len()).sum();
        if more > 0 {
            page.line(Tone::Faint.of(format!("{} more: add --all.", number(more as f64, 0))));
        }
    }
    if !findings.is_empty() {
        page.line(Tone::Faint.of("Findings overlap, so don't add them up. To fix one: gpuspend explain RULE"));
    }
}

fn lines(finding: &Finding, money_format: MoneyFormat) -> impl Iterator<Item = Text> {
    let reason = finding.intended.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let estimate = finding.estimate.as_ref().map(|estimate| {
        Tone::Faint.of(format!("Estimate: saves {} {}.", money_format.money(estimate.saving), estimate.basis))
    });
    [format!("{}, {}{reason}: {}", finding.rule, money_format.cost(finding.at_stake), finding.summary).into()]
        .into_iter()
        .chain(estimate)
}
