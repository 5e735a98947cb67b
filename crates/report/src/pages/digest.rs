//! A team's few lines, for the terminal and for a chat.

use serde_json::{Value, json};

use super::{gaps, opening};
use crate::documents::{Digest, Overnight, TeamDigest};
use crate::page::{Block, Page, Text};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, compact, counted, hours, percent, shortened};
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
        for team in &self.teams {
            page.heading(&team.team);
            page.add(Block::Lines(self.lines(team).into_iter().map(Text::from).collect()));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |team: &TeamDigest| -> Vec<(&str, Field)> {
            vec![
                ("team", (&team.team).into()),
                ("gpu_hours", team.amount.gpu_hours.into()),
                ("cost", team.amount.cost.into()),
                ("cost_before", team.cost_before.into()),
                ("utilization", team.utilization.into()),
                ("largest_finding", team.largest_finding.as_ref().map(|finding| &finding.id).into()),
                ("workloads_overnight", (team.overnight.len() as f64).into()),
                ("currency", (&self.header.currency).into()),
                ("complete", self.header.complete.into()),
                ("jump_cost", team.jump.as_ref().map(|jump| jump.at_stake.cost).into()),
            ]
        };
        Sheet::of(&["team"], self.teams.iter().map(row))
    }
}

impl Digest {
    /// The message for one team, as Slack's incoming webhooks take it. Other chats show its `text`.
    pub fn message(&self, team: &TeamDigest, link: Option<&str>) -> Value {
        let title = format!("GPU spend of {}", inert(&shortened(&team.team, LONGEST_TITLE)));
        let window = self.header.window.as_ref().map(|window| window.title.clone());
        let warnings = [
            (self.header.synthetic, "Synthetic demo data."),
            (self.header.holes().next().is_some(), "Part of the window has no data."),
            (!self.header.complete, "Part of the data could not be read, so these figures may be too small."),
        ];
        let warnings = warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned());
        let lines = window.into_iter().chain(warnings).chain(self.lines(team));
        let lines: Vec<String> = lines.map(|line| inert(&shortened(&line, LONGEST_LINE))).collect();
        let text = |text: &str| json!({ "type": "plain_text", "text": text, "emoji": false });
        let mut blocks = vec![json!({ "type": "header", "text": text(&title) })];
        blocks.extend(lines.iter().map(|line| json!({ "type": "section", "text": text(line) })));
        let link_block = |url| json!({ "type": "section", "text": { "type": "mrkdwn", "text": format!("<{url}|The team's page>") } });
        blocks.extend(link.map(link_block));
        let all: Vec<String> = [title].into_iter().chain(lines).chain(link.map(str::to_owned)).collect();
        json!({ "text": all.join("\n"), "mrkdwn": false, "unfurl_links": false, "blocks": blocks })
    }

    fn lines(&self, team: &TeamDigest) -> Vec<String> {
        let money_format = MoneyFormat::fitting(&self.header.currency, team.amount.cost);
        let utilized = team.utilization.map(|ratio| format!(", {} utilized", percent(Some(ratio)))).unwrap_or_default();
        let change = match team.cost_before.map(|before| (before, team.amount.cost - before)) {
            None if team.amount.unpriced_gpu_hours > 0.0 => {
                "Some of that has no price, so the change is not known.".to_owned()
            }
            None => "The change is not known, since the two windows are not known equally well.".to_owned(),
            Some((_, change)) if !money_format.shows(change) => "That is the same as in the window before.".to_owned(),
            Some((before, change)) => format!(
                "That is {} {} than the {} of the window before.",
                money_format.money(change.abs()),
                if change > 0.0 { "more" } else { "less" },
                money_format.money(before)
            ),
        };
        let finding =
            team.largest_finding.as_ref().map_or("No finding is about its workloads.".to_owned(), |finding| {
                format!(
                    "Largest finding: {} in {}, {} at stake. {}",
                    finding.rule,
                    finding.subject.path(),
                    money_format.worth(finding.at_stake),
                    finding.summary
                )
            });
        let left_on = |overnight: &Overnight| {
            let gpus =
                format!("{} GPU{}", compact(overnight.gpus), if compact(overnight.gpus) == "1" { "" } else { "s" });
            format!(
                "{} ({gpus}, {}, {} idle)",
                overnight.subject.path(),
                counted(overnight.nights, "night"),
                money_format.worth(overnight.idle)
            )
        };
        let mut named: Vec<String> = team.overnight.iter().take(NAMED_OVERNIGHT).map(left_on).collect();
        named.extend(
            (team.overnight.len() > named.len()).then(|| format!("and {} more", team.overnight.len() - named.len())),
        );
        let jump = team
            .jump
            .as_ref()
            .map(|jump| format!("Its spend jumped, by {}. {}", money_format.worth(jump.at_stake), jump.summary));
        let lines = [
            format!(
                "Held {} GPU-hours{utilized}{}. {change}",
                hours(team.amount.gpu_hours),
                if team.amount.cost > 0.0 {
                    format!(", for {}", money_format.cost(team.amount))
                } else {
                    String::new()
                }
            ),
            finding,
            if named.is_empty() {
                "No GPU was seen idle overnight.".to_owned()
            } else {
                format!("Left on overnight: {}.", named.join(", "))
            },
        ];
        lines.into_iter().chain(jump).collect()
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
