use super::{gaps, opening};
use crate::documents::{Collected, Collection};
use crate::page::{Block, Page, Table};
use crate::render::csv::{Field, Sheet};
use crate::words::{hours, size};
use crate::{Detail, Render};

impl Render for Collection {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("Collected", &self.header);
        let row = |own: &Collected| {
            [own.cluster.clone(), hours(own.hours), own.files.to_string(), size(own.bytes)].map(Into::into).into()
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
            .filter(|own| own.0 > 0.0)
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
        let row = |own: &Collected| {
            let fields: [Field; 4] =
                [(&own.cluster).into(), own.hours.into(), (own.files as f64).into(), (own.bytes as f64).into()];
            TITLES.into_iter().zip(fields).collect()
        };
        Sheet::of(&TITLES, self.clusters.iter().map(row))
    }
}
