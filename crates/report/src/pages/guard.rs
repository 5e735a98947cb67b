use super::{gaps, opening};
use crate::documents::{Guarded, Guarding, PauseRecord};
use crate::page::{Block, Item, Page, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, compact, hours};
use crate::{Detail, Render};

impl Render for Guarding {
    fn page(&self, _: Detail) -> Page {
        let mut page = opening("Guard", &self.header);
        if !self.applied {
            page.line(Tone::Strong.of("A dry run: nothing was written. --apply acts on what opted in."));
        }
        self.halted.iter().for_each(|why| page.line(Tone::Alarm.of(format!("STOPPED: {why}"))));
        let (held, due): (Vec<_>, Vec<_>) = self.workloads.iter().partition(|workload| workload.hold.is_some());
        for (title, all) in
            [("Opted in", due), ("Held back", held)].into_iter().filter(|(_, workloads)| !workloads.is_empty())
        {
            page.heading(title);
            page.add(Block::List(all.into_iter().map(|workload| self.item(workload)).collect()));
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
        let row = |workload: &Guarded| {
            let (subject, text) = (&workload.subject, |words: &str| Field::from(&words.to_owned()));
            let namespace = subject.namespace.as_deref().unwrap_or_default();
            let (hold, written) = (workload.hold.unwrap_or_default(), workload.written.to_string());
            let texts = [
                &subject.cluster,
                namespace,
                &subject.kind,
                &subject.name,
                workload.rule,
                &workload.since,
                workload.step,
                hold,
                workload.pause_at.as_deref().unwrap_or_default(),
                workload.error.as_deref().unwrap_or_default(),
                &written,
            ];
            let cost = Some(workload.hourly.cost).filter(|_| workload.hourly.unpriced_gpu_hours == 0.0);
            TITLES
                .into_iter()
                .zip(texts.map(text).into_iter().chain([workload.hourly.gpu_hours.into(), cost.into()]))
                .collect()
        };
        Sheet::of(&TITLES, self.workloads.iter().map(row))
    }
}

impl Guarding {
    fn item(&self, workload: &Guarded) -> Item {
        let gpus = format!(
            "{} GPU{}",
            compact(workload.hourly.gpu_hours),
            if workload.hourly.gpu_hours == 1.0 { "" } else { "s" }
        );
        let cost = Some(MoneyFormat::fitting(&self.header.currency, 0.0).money(workload.hourly.cost));
        let cost =
            cost.filter(|_| workload.hourly.unpriced_gpu_hours == 0.0).map(|cost| format!(", at {cost} an hour"));
        let seen = format!("{} A pause releases {gpus}{}.", workload.evidence, cost.unwrap_or_default());
        let lines =
            [seen.into(), if workload.hold.is_some() { Tone::Faint } else { Tone::Plain }.of(&workload.outlook)];
        Item {
            lead: Tone::Strong.of(format!("{} {}: {}", workload.subject.kind, workload.subject.path(), workload.rule)),
            lines: lines.into_iter().chain(workload.error.iter().map(|error| Tone::Alarm.of(error))).collect(),
        }
    }
}

fn pause(record: &PauseRecord) -> Item {
    let end = record.resumed_at.as_ref().map_or("and is paused still".to_owned(), |at| format!("and resumed at {at}"));
    let words = match record.released_gpu_hours {
        Some(count) => format!("Paused at {}, {end}. That released {} GPU-hours.", record.paused_at, hours(count)),
        None => format!("Paused at {}, and resumed by hand.", record.paused_at),
    };
    Item {
        lead: Tone::Strong.of(format!("{} {}/{}: {}", record.kind, record.namespace, record.name, record.rule)),
        lines: vec![words.into()],
    }
}
