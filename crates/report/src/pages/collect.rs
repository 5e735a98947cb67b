use super::{gaps, opening};
use crate::documents::{Collected, Collection};
use crate::page::{Block, Page, Table};
use crate::render::csv::{Field, Sheet};
use crate::words::{hours, size};
use crate::{Detail, Render};

impl Render for Collection {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("Collected", &self.header);
        let row = |collected: &Collected| {
            [collected.cluster.clone(), hours(collected.hours), collected.files.to_string(), size(collected.bytes)]
                .map(Into::into)
                .into()
        };
        if self.clusters.is_empty() {
            page.line("Nothing new.");
        } else {
            page.add(Block::Table(Table::new(
                ["cluster", ">new hours", ">files", ">size"],
                self.clusters.iter().map(row),
            )));
        }
        let remarks = [(self.skipped_hours, "were stored already"), (self.empty_hours, "have no data at the source")];
        let remarks: Vec<_> = remarks
            .iter()
            .filter(|(hours, _)| *hours > 0.0)
            .map(|(count, words)| format!("{} h {words}.", hours(*count)))
            .collect();
        if !remarks.is_empty() {
            page.line(remarks.join(" "));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        const TITLES: [&str; 4] = ["cluster", "hours", "files", "bytes"];
        let row = |collected: &Collected| {
            let fields: [Field; 4] = [
                (&collected.cluster).into(),
                collected.hours.into(),
                (collected.files as f64).into(),
                (collected.bytes as f64).into(),
            ];
            TITLES.into_iter().zip(fields).collect()
        };
        Sheet::of(&TITLES, self.clusters.iter().map(row))
    }
}
