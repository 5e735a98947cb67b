use super::{gaps, opening};
use crate::documents::{Guarded, Guarding, PauseRecord};
use crate::page::{Block, Item, Page, Table, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{Purse, compact, hours};
use crate::{Detail, Document};

impl Document for Guarding {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("Guard", &self.header);
        if !self.applied {
            page.line(Tone::Strong.of("A dry run: nothing was written. --apply acts on what opted in."));
        }
        self.halted.iter().for_each(|why| page.line(Tone::Alarm.of(format!("STOPPED: {why}"))));
        let (held, due): (Vec<_>, Vec<_>) = self.workloads.iter().partition(|own| own.hold.is_some());
        for (title, all) in [("Opted in", due), ("Held back", held)].into_iter().filter(|own| !own.1.is_empty()) {
            page.heading(title);
            page.add(Block::List(all.into_iter().map(|own| self.item(own)).collect()));
        }
        if self.workloads.is_empty() && self.header.window.is_some() {
            page.line("No workload is found to be stalled, idle or stuck now.");
        }
        if !self.record.is_empty() {
            page.heading("Pauses");
            page.add(Block::Table(Table::new(
                ["workload", "rule", "paused", "now", ">GPU-h released"],
                self.record.iter().map(row),
            )));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        const TITLES: [&str; 11] =
            ["cluster", "namespace", "kind", "name", "rule", "since", "step", "hold", "written", "gpus", "hourly_cost"];
        let row = |own: &Guarded| {
            let (subject, text) = (&own.subject, |own: &str| Field::from(&own.to_owned()));
            let namespace = subject.namespace.as_deref().unwrap_or_default();
            let (hold, written) = (own.hold.unwrap_or_default(), own.written.to_string());
            let texts = [
                &subject.cluster,
                namespace,
                &subject.kind,
                &subject.name,
                own.rule,
                &own.since,
                own.step,
                hold,
                &written,
            ];
            let cost = Some(own.hourly.cost).filter(|_| own.hourly.unpriced_gpu_hours == 0.0);
            TITLES
                .into_iter()
                .zip(texts.map(text).into_iter().chain([own.hourly.gpu_hours.into(), cost.into()]))
                .collect()
        };
        Sheet::of(&TITLES, self.workloads.iter().map(row))
    }
}

impl Guarding {
    fn item(&self, own: &Guarded) -> Item {
        let gpus =
            format!("{} GPU{}", compact(own.hourly.gpu_hours), if own.hourly.gpu_hours == 1.0 { "" } else { "s" });
        let cost = Some(Purse::fitting(&self.header.currency, 0.0).money(own.hourly.cost));
        let cost = cost.filter(|_| own.hourly.unpriced_gpu_hours == 0.0).map(|own| format!(", at {own} an hour"));
        let seen = format!("{} A pause releases {gpus}{}.", own.evidence, cost.unwrap_or_default());
        let lines = [seen.into(), if own.hold.is_some() { Tone::Faint } else { Tone::Plain }.of(&own.outlook)];
        Item {
            lead: Tone::Strong.of(format!("{} {}: {}", own.subject.kind, own.subject.path(), own.rule)),
            lines: lines.into_iter().chain(own.error.iter().map(|own| Tone::Alarm.of(own))).collect(),
        }
    }
}

fn row(own: &PauseRecord) -> Vec<crate::page::Text> {
    let state = if own.is_paused { "paused" } else { "resumed" };
    let minute: String = own.paused_at.replace('T', " ").chars().take(16).collect();
    let released = own.released_gpu_hours.map_or("unknown".to_owned(), hours);
    [format!("{}/{}", own.namespace, own.name), own.rule.clone(), minute + "Z", state.to_owned(), released]
        .map(Into::into)
        .into()
}
