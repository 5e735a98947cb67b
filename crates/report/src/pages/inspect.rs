//! Every signal and event in the same columns of time, so that what happened together stands together.

use std::collections::BTreeMap;

use super::{findings, gaps, opening, units};
use crate::documents::{Charge, Event, Inspection, Point, Subject};
use crate::page::{Block, Item, Page, Table, Text, Tone};
use crate::render::csv::{Field, Sheet};
use crate::words::{MoneyFormat, compact, counted, hours, percent, sparkline};
use crate::{Detail, Render};

const COLUMNS: usize = 42;
const BRIEF_EVENTS: usize = 20;
/// These are many and tell little, so a brief page has the others first.
const ROUTINE: [&str; 5] = ["pod-started", "pod-succeeded", "pod-gone", "node-added", "node-removed"];

/// A row's title, its column in CSV, its unit and its value.
type Signal = (&'static str, &'static str, &'static str, fn(&Point) -> Option<f64>);

pub(crate) const SIGNALS: [Signal; 10] = [
    ("requested", "requested_gpus", " GPUs", |point| Some(point.requested_gpus)),
    ("used", "used_gpus", " GPUs", |point| point.used_gpus),
    ("memory", "memory_gib", " GiB", |point| point.memory_gib),
    ("temperature", "celsius", " °C", |point| point.celsius),
    ("running", "running_requests", "", |point| point.running_requests),
    ("queue", "queued_requests", "", |point| point.queued_requests),
    ("latency", "latency_seconds", " s", |point| point.latency_seconds),
    ("loss", "loss", "", |point| point.loss),
    ("reads", "read_mib_per_second", " MiB/s", |point| point.read_mib_per_second),
    ("unallocated", "unallocated_gpus", " GPUs", |point| point.unallocated_gpus),
];

impl Render for Inspection {
    fn page(&self, detail: Detail) -> Page {
        let (name, money_format) = (
            |subject: &Subject| format!("{} {}", subject.kind, subject.path()),
            MoneyFormat { currency: &self.header.currency, decimals: 2 },
        );
        let mut page = opening(&format!("{} in {}", name(&self.subject), self.subject.cluster), &self.header);
        page.add(Block::Lines(self.headline(money_format)));
        page.heading("Timeline");
        page.add(Block::Table(self.chart()));
        self.events(&mut page, detail);
        findings::add(&mut page, &self.findings, name, money_format, detail);
        self.add_costing(&mut page, money_format);
        gaps(&mut page, &self.header.gaps);
        page
    }

    fn sheet(&self) -> Sheet {
        let row = |(number, point): (usize, &Point)| {
            let events = self.events.iter().filter(|event| (event.periods.0..=event.periods.1).contains(&number));
            let events: Vec<String> =
                events.map(|event| format!("{} {}", event.kind, event.detail).trim_end().to_owned()).collect();
            let mut fields: Vec<(&str, Field)> = vec![("from", (&point.from).into()), ("to", (&point.to).into())];
            fields.extend(SIGNALS.map(|(_, column, _, value)| (column, value(point).into())));
            let last = fields.pop();
            fields.extend([("restarts", (point.restarts as f64).into()), ("events", (&events.join("; ")).into())]);
            // The released columns keep their places.
            fields.extend(last);
            fields
        };
        Sheet::of(&["from", "to"], self.timeline.iter().enumerate().map(row))
    }
}

impl Inspection {
    pub(crate) fn add_costing(&self, page: &mut Page, money_format: MoneyFormat) {
        page.heading("How the cost was reached");
        page.add(Block::List(self.charges.iter().map(|charged| charge(charged, money_format)).collect()));
        units::add(page, &[], &Vec::from_iter(self.total.units.map(|units| (Vec::new(), units))), money_format);
    }

    /// The events that tell something, by their kind or their rule.
    pub(crate) fn marks(&self) -> BTreeMap<&str, Vec<&Event>> {
        let mut by_kind: BTreeMap<&str, Vec<&Event>> = BTreeMap::new();
        for event in self.events.iter().filter(|event| !ROUTINE.contains(&event.kind)) {
            by_kind.entry(if event.kind == "finding" { &event.detail } else { event.kind }).or_default().push(event);
        }
        by_kind
    }

    fn headline(&self, money_format: MoneyFormat) -> Vec<Text> {
        let total = &self.total;
        let utilized =
            total.utilization.map(|ratio| format!(", {} utilized", percent(Some(ratio)))).unwrap_or_default();
        let paid = format!(
            "It cost {} for {} GPU-hours{utilized}.",
            money_format.cost(total.amount),
            hours(total.amount.gpu_hours)
        );
        let buckets = total
            .buckets
            .iter()
            .filter(|(_, amount)| amount.gpu_hours > 0.0)
            .map(|(name, amount)| format!("{name} {}", money_format.cost(*amount)));
        let lists = [("Buckets", &buckets.collect()), ("Paid by", &self.teams), ("Serves", &self.models)];
        let lists = lists
            .into_iter()
            .filter(|(_, all)| !all.is_empty())
            .map(|(title, all)| format!("{title}: {}.", all.join(", ")).into());
        [Tone::Strong.of(paid)].into_iter().chain(lists).collect()
    }

    fn chart(&self) -> Table {
        let (periods, columns) = (self.timeline.len(), self.timeline.len().min(COLUMNS));
        let within = |column: usize| column * periods / columns..(column + 1) * periods / columns;
        let most_requested = self.timeline.iter().map(|point| point.requested_gpus).fold(0.0, f64::max);
        let signal = |(title, _, unit, value): Signal| -> Option<Vec<Text>> {
            let (least, most, range) = range(&self.timeline, value)?;
            let mean = |column| {
                let values: Vec<f64> = self.timeline[within(column)].iter().filter_map(value).collect();
                (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
            };
            let (floor, top) = match title {
                "used" => (0.0, most_requested),
                "loss" => (least, most),
                _ => (0.0, most),
            };
            let line = sparkline(&(0..columns).map(mean).collect::<Vec<_>>(), floor, top);
            Some(vec![title.into(), Tone::Bucket(0).of(line), Tone::Faint.of(range + unit)])
        };
        let marks = |(kind, events): (&str, Vec<&Event>)| -> Vec<Text> {
            let touches =
                |column, event: &Event| event.periods.0 < within(column).end && within(column).start <= event.periods.1;
            let line: String = (0..columns)
                .map(|column| if events.iter().any(|event| touches(column, event)) { '━' } else { '·' })
                .collect();
            vec![kind.into(), Tone::Bucket(3).of(line), "".into()]
        };
        let ends = [self.timeline.first(), self.timeline.last()].map(|edge| edge.map_or("", |point| &point.title));
        let axis = format!(
            "{} {:>width$}",
            ends[0],
            if periods > 1 { ends[1] } else { "" },
            width = columns.saturating_sub(ends[0].len() + 1)
        );
        let rows = SIGNALS.into_iter().filter_map(signal).chain(self.marks().into_iter().map(marks));
        Table::new(["Signal", "Time", "Range"], rows.chain([vec!["".into(), Tone::Faint.of(axis), "".into()]]))
            .summary()
    }

    fn events(&self, page: &mut Page, detail: Detail) {
        let mut shown: Vec<(usize, &Event)> =
            self.events.iter().filter(|event| event.kind != "finding").enumerate().collect();
        let all = shown.len();
        shown.sort_by_key(|(number, event)| (ROUTINE.contains(&event.kind), all - number));
        shown.truncate(if detail == Detail::Brief { BRIEF_EVENTS } else { all });
        shown.sort_by_key(|(number, _)| *number);
        if all == 0 {
            return;
        }
        let line = |(_, event): &(usize, &Event)| Item {
            lead: format!(
                "{}  {} {}{}{}",
                event.title,
                event.kind,
                event.place,
                if event.detail.is_empty() { "" } else { ": " },
                event.detail
            )
            .into(),
            lines: Vec::new(),
        };
        page.heading("Events");
        page.add(Block::List(shown.iter().map(line).collect()));
        if shown.len() < all {
            page.line(Tone::Faint.of(format!("{} more: add --all.", all - shown.len())));
        }
    }
}

/// The least and the most of a signal, and the two in words.
pub(crate) fn range(timeline: &[Point], value: fn(&Point) -> Option<f64>) -> Option<(f64, f64, String)> {
    let known = || timeline.iter().filter_map(value);
    let (least, most) = (known().reduce(f64::min)?, known().reduce(f64::max)?);
    let [from, to] = [least, most].map(compact);
    Some((least, most, if from == to { to } else { format!("{from} to {to}") }))
}

fn charge(charge: &Charge, money_format: MoneyFormat) -> Item {
    let machine = charge.instance_type.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let rate = charge.gpu_hour.map_or("no price".to_owned(), |rate| {
        format!("{} a GPU-hour", MoneyFormat { decimals: 4, ..money_format }.money(rate))
    });
    let estimate = charge.estimate.map(|why| format!(", an estimate: {why}")).unwrap_or_default();
    let measured = charge
        .measured
        .map(|share| format!(" Telemetry covers {} of the held time.", percent(Some(share))))
        .unwrap_or_default();
    let share = format!("{:.3}", charge.share);
    Item {
        lead: Tone::Strong.of(format!(
            "{}{machine}, {}, {}",
            charge.gpu_model,
            charge.capacity_type,
            counted(charge.nodes, "node")
        )),
        lines: vec![
            format!(
                "{:.2} h × {} GPUs × {rate} = {}",
                charge.hours,
                share.trim_end_matches('0').trim_end_matches('.'),
                money_format.cost(charge.amount)
            )
            .into(),
            Tone::Faint.of(format!("Price: {}{estimate}.{measured}", charge.source_detail)),
        ],
    }
}
