use super::opening;
use crate::documents::{Explanation, Rules};
use crate::page::{Block, Item, Page, Table, Tone};
use crate::render::csv::{Field, Sheet};
use crate::{Detail, Render};

impl Render for Rules {
    /// Several rules are only listed, unless in full detail.
    fn page(&self, detail: Detail) -> Page {
        let mut page = Page::default();
        if self.rules.len() > 1 {
            page = opening("Rules", &self.header);
            page.add(Block::Table(Table::new(
                ["rule", "finds"],
                self.rules.iter().map(|rule| vec![rule.rule.into(), rule.title.into()]),
            )));
            if detail == Detail::Brief {
                page.line(Tone::Faint.of("For one rule in full, run: gpuspend explain RULE"));
                return page;
            }
        }
        for rule in &self.rules {
            page.heading(rule.rule);
            page.line(format!(
                "{}. Kind: {}. Subject: {}. Action: {}.",
                rule.title, rule.category, rule.subject, rule.action
            ));
            let parts = [
                ("Fires when", rule.fires_when),
                ("Why it matters", rule.why),
                ("At stake", rule.at_stake),
                ("What to do", rule.fix),
            ];
            page.add(Block::List(
                parts.map(|(lead, text)| Item { lead: Tone::Strong.of(lead), lines: vec![text.into()] }).into(),
            ));
            if !rule.settings.is_empty() {
                page.line("Its settings, with their defaults:");
                page.add(Block::Code("toml", rule.settings.to_owned()));
            }
        }
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |rule: &Explanation| {
            let Explanation { rule, title, subject, action, fires_when, why, at_stake, fix, category, settings: _ } =
                *rule;
            let names = ["rule", "title", "subject", "action", "fires_when", "why", "at_stake", "fix", "category"];
            names
                .into_iter()
                .zip([rule, title, subject, action, fires_when, why, at_stake, fix, category].map(Field::from))
                .collect()
        };
        Sheet::of(&[], self.rules.iter().map(row))
    }
}
