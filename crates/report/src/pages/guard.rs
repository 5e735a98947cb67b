use super::{gaps, opening};
use crate::documents::{Guarded, Guarding, PauseRecord};
use crate::page::{Block, Item, Page, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{Purse, compact, hours};
use crate::{Detail, Render};

impl Render for Guarding {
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
        if self.workloads.is_empty() && self.header.window.is_some() && self.halted.is_none() {
            page.line("No workload is found to be stalled, idle or stuck now.");
        }
        if !self.record.is_empty() {
            page.heading("Pauses");
            page.add(Block::List(self.record.iter().map(pause).collect()));
        }
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        const TITLES: [&str; 13] = [
            "cluster",
            "namespace",
            "kind",
            "name",
            "rule",
            "since",
            "step",
            "hold",
            "pause_at",
            "error",
            "written",
            "gpus",
            "hourly_cost",
        ];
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
                own.pause_at.as_deref().unwrap_or_default(),
                own.error.as_deref().unwrap_or_default(),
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

fn pause(own: &PauseRecord) -> Item {
    let end = own.resumed_at.as_ref().map_or("and is paused still".to_owned(), |at| format!("and resumed at {at}"));
    let words = match own.released_gpu_hours {
        Some(count) => format!("Paused at {}, {end}. That released {} GPU-hours.", own.paused_at, hours(count)),
        None => format!("Paused at {}, and resumed by hand.", own.paused_at),
    };
    Item {
        lead: Tone::Strong.of(format!("{} {}/{}: {}", own.kind, own.namespace, own.name, own.rule)),
        lines: vec![words.into()],
    }
}
