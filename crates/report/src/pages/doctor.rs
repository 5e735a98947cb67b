use super::{gaps, opening};
use crate::documents::{Check, Doctor, Fix, Status};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, hours, percent};
use crate::{Detail, Render};

impl Render for Doctor {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("Inputs", &self.header);
        let money_format =
            MoneyFormat { currency: &self.header.currency, decimals: if self.total.cost < 1000.0 { 2 } else { 0 } };
        for checks in self.sources.chunk_by(|a, b| a.cluster == b.cluster) {
            page.heading(checks[0].cluster.as_ref().map_or("Sources".to_owned(), |name| format!("Sources of {name}")));
            let row = |check: &Check| vec![(&check.name).into(), status(check), Tone::Faint.of(&check.detail)];
            page.add(Block::Table(Table::new(["Source", "Status", "Detail"], checks.iter().map(row)).summary()));
        }
        if self.total.gpu_hours > 0.0 {
            page.heading(format!(
                "Inputs to {} GPU-hours ({})",
                hours(self.total.gpu_hours),
                money_format.cost(self.total)
            ));
        } else {
            page.heading("Inputs");
        }
        let row = |check: &Check| {
            let affected = check.affects.filter(|_| check.status != Status::Found);
            let cost = affected.map(|amount| money_format.cost(amount)).unwrap_or_default();
            vec![
                (&check.name).into(),
                status(check),
                affected.map(|_| share(check)).unwrap_or_default().into(),
                cost.into(),
            ]
        };
        page.add(Block::Table(Table::new(["input", "status", ">lacking", ">cost"], self.inputs.iter().map(row))));
        if !self.optional_inputs.is_empty() {
            page.heading("Inputs that only some rules need");
            page.add(Block::Table(Table::new(
                ["input", "status", ">lacking", ">cost"],
                self.optional_inputs.iter().map(row),
            )));
        }

        let lacking: Vec<&Check> = self
            .sources
            .iter()
            .chain(&self.inputs)
            .chain(&self.optional_inputs)
            .filter(|check| check.fix.is_some())
            .collect();
        if lacking.is_empty() {
            page.line("Nothing is missing.");
        }
        // One change often turns on several inputs.
        let mut fixes: Vec<&Fix> = Vec::new();
        for fix in lacking.iter().filter_map(|check| check.fix.as_ref()) {
            fixes.extend((!fixes.contains(&fix)).then_some(fix));
        }
        for (number, fix) in (1..).zip(fixes) {
            page.heading(format!("Fix {number}"));
            page.add(Block::List(
                lacking.iter().filter(|check| check.fix.as_ref() == Some(fix)).map(|check| item(check)).collect(),
            ));
            page.line(&fix.summary);
            fix.snippet.iter().for_each(|snippet| page.add(Block::Code(fix.language, snippet.clone())));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |record: &'static str, check: &Check| -> Vec<(&str, Field)> {
            vec![
                ("record", record.into()),
                ("name", (&check.name).into()),
                ("cluster", check.cluster.as_ref().into()),
                ("status", status(check).text.as_str().into()),
                ("share", check.share.into()),
                ("gpu_hours", check.affects.map(|amount| amount.gpu_hours).into()),
                ("cost", check.affects.map(|amount| amount.cost).into()),
                ("detail", (&check.detail).into()),
                ("loses", check.loses.as_ref().into()),
                ("fix", check.fix.as_ref().map(|fix| &fix.summary).into()),
            ]
        };
        let sources = self.sources.iter().map(|check| row("source", check));
        let optional = self.optional_inputs.iter().map(|check| row("optional-input", check));
        Sheet::of(&[], sources.chain(self.inputs.iter().map(|check| row("input", check))).chain(optional))
    }
}

fn status(check: &Check) -> Text {
    match check.status {
        Status::Found => "found".into(),
        Status::Partial => Tone::Strong.of("partial"),
        Status::Missing => Tone::Alarm.of("missing"),
    }
}

fn share(check: &Check) -> String {
    if check.share.is_some_and(|share| share < 0.005) { "<1%".to_owned() } else { percent(check.share) }
}

fn item(check: &Check) -> Item {
    let place = check.cluster.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    let part = check.share.map(|_| format!(", {} of the spend", share(check))).unwrap_or_default();
    Item {
        lead: Tone::Strong.of(format!("{}{place}{part}", check.name)),
        lines: [&check.detail].into_iter().chain(&check.loses).map(Text::from).collect(),
    }
}
