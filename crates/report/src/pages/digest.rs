//! A team's few lines, for the terminal and for a chat.

use serde_json::{Value, json};

use super::{gaps, opening};
use crate::documents::{Digest, Overnight, TeamDigest};
use crate::page::{Block, Page, Text};
use crate::render::csv::{Field, Sheet};
use crate::words::{Purse, compact, counted, hours, percent, shortened};
use crate::{Detail, Render, plain};

const NAMED_OVERNIGHT: usize = 3;
/// Slack refuses a header of more than 150 characters and a section of more than 3,000. Escapes count.
const LONGEST_TITLE: usize = 28;
const LONGEST_LINE: usize = 500;

impl Render for Digest {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("GPU digest", &self.header);
        if self.teams.is_empty() {
            page.line("No team held a GPU.");
        }
        for own in &self.teams {
            page.heading(&own.team);
            page.add(Block::Lines(self.lines(own).into_iter().map(Text::from).collect()));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |own: &TeamDigest| -> Vec<(&str, Field)> {
            vec![
                ("team", (&own.team).into()),
                ("gpu_hours", own.amount.gpu_hours.into()),
                ("cost", own.amount.cost.into()),
                ("cost_before", own.cost_before.into()),
                ("utilization", own.utilization.into()),
                ("largest_finding", own.largest_finding.as_ref().map(|own| &own.id).into()),
                ("workloads_overnight", (own.overnight.len() as f64).into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
            ]
        };
        Sheet::of(&["team"], self.teams.iter().map(row))
    }
}

impl Digest {
    /// The message for one team, as Slack's incoming webhooks take it. Other chats show its `text`.
    pub fn message(&self, own: &TeamDigest, link: Option<&str>) -> Value {
        let title = format!("GPU spend of {}", inert(&shortened(&own.team, LONGEST_TITLE)));
        let window = self.header.window.as_ref().map(|window| window.title.clone());
        let warnings = [
            (self.header.synthetic, "Synthetic demo data."),
            (self.header.holes().next().is_some(), "Part of the window has no data."),
            (!self.header.complete, "Part of the data could not be read, so these figures may be too small."),
        ];
        let warnings = warnings.into_iter().filter(|own| own.0).map(|own| own.1.to_owned());
        let lines = window.into_iter().chain(warnings).chain(self.lines(own));
        let lines: Vec<String> = lines.map(|line| inert(&shortened(&line, LONGEST_LINE))).collect();
        let text = |text: &str| json!({ "type": "plain_text", "text": text, "emoji": false });
        let mut blocks = vec![json!({ "type": "header", "text": text(&title) })];
        blocks.extend(lines.iter().map(|line| json!({ "type": "section", "text": text(line) })));
        let link_block = |url| json!({ "type": "section", "text": { "type": "mrkdwn", "text": format!("<{url}|The team's page>") } });
        blocks.extend(link.map(link_block));
        let all: Vec<String> = [title].into_iter().chain(lines).chain(link.map(str::to_owned)).collect();
        json!({ "text": all.join("\n"), "mrkdwn": false, "unfurl_links": false, "blocks": blocks })
    }

    fn lines(&self, own: &TeamDigest) -> Vec<String> {
        let purse = Purse::fitting(&self.header.currency, own.amount.cost);
        let utilized = own.utilization.map(|own| format!(", {} utilized", percent(Some(own)))).unwrap_or_default();
        let change = match own.cost_before.map(|before| (before, own.amount.cost - before)) {
            None if own.amount.unpriced_gpu_hours > 0.0 => {
                "Some of that has no price, so the change is not known.".to_owned()
            }
            None => "The change is not known, since the two windows are not known equally well.".to_owned(),
            Some((_, change)) if !purse.shows(change) => "That is the same as in the window before.".to_owned(),
            Some((before, change)) => format!(
                "That is {} {} than the {} of the window before.",
                purse.money(change.abs()),
                if change > 0.0 { "more" } else { "less" },
                purse.money(before)
            ),
        };
        let finding = own.largest_finding.as_ref().map_or("No finding is about its workloads.".to_owned(), |own| {
            format!(
                "Largest finding: {} in {}, {} at stake. {}",
                own.rule,
                own.subject.path(),
                purse.worth(own.at_stake),
                own.summary
            )
        });
        let left_on = |own: &Overnight| {
            let gpus = format!("{} GPU{}", compact(own.gpus), if compact(own.gpus) == "1" { "" } else { "s" });
            format!("{} ({gpus}, {}, {} idle)", own.subject.path(), counted(own.nights, "night"), purse.worth(own.idle))
        };
        let mut named: Vec<String> = own.overnight.iter().take(NAMED_OVERNIGHT).map(left_on).collect();
        named.extend(
            (own.overnight.len() > named.len()).then(|| format!("and {} more", own.overnight.len() - named.len())),
        );
        vec![
            format!(
                "Held {} GPU-hours{utilized}{}. {change}",
                hours(own.amount.gpu_hours),
                if own.amount.cost > 0.0 { format!(", for {}", purse.cost(own.amount)) } else { String::new() }
            ),
            finding,
            if named.is_empty() {
                "No GPU was seen idle overnight.".to_owned()
            } else {
                format!("Left on overnight: {}.", named.join(", "))
            },
        ]
    }
}

/// A few sentences, for a Slack-compatible webhook.
pub fn chat_message(text: &str) -> Value {
    json!({ "text": inert(text), "mrkdwn": false })
}

/// Text in which no chat finds a mention or a link. Some read Markdown whatever they are told, so an invisible space
/// breaks those up.
fn inert(text: &str) -> String {
    let breaks = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("@", "@\u{200b}"),
        ("](", "]\u{200b}("),
        ("://", ":\u{200b}//"),
    ];
    breaks.into_iter().fold(plain(text), |text, (from, to)| text.replace(from, to))
}
