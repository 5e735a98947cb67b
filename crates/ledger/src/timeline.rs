//! What some pods or nodes did, period by period, and how their cost was reached.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use model::{AppMetrics, GpuTime, Merge, Millis, Pod, Served, Span, Spans, Time, Track};

use crate::attribution::attribute;
use crate::{Entry, Filter, Key, Ledger, NodeLedger, Totals};

const PERIOD_MINUTES: [i64; 7] = [5, 15, 30, 60, 180, 360, 1440];
const MOST_PERIODS: i64 = 288;

/// The part of one node that passes a filter.
pub struct Part<'a> {
    /// The node's ledger.
    pub node_ledger: &'a NodeLedger<'a>,
    /// The pods that pass.
    pub pods: Vec<&'a Pod>,
    /// Whether the node passes as a whole.
    pub is_whole: bool,
    /// What they paid.
    pub totals: Totals,
}

/// One period. What was not measured is None.
#[derive(Clone, Debug, Default)]
pub struct Point {
    /// The period.
    pub span: Span,
    /// The GPUs that were held, on average.
    pub requested: f64,
    /// Of a whole node: the GPUs that no pod held, on average.
    pub unallocated: Option<f64>,
    /// The GPUs' worth that was utilized.
    pub used: Option<f64>,
    /// The most memory in use on one GPU.
    pub memory_gib: Option<f64>,
    /// The highest temperature.
    pub celsius: Option<f64>,
    /// The containers that were started again.
    pub restarts: usize,
    /// The requests in batches.
    pub running: Option<f64>,
    /// The requests in queues.
    pub queued: Option<f64>,
    /// The mean seconds that a request took.
    pub latency: Option<f64>,
    /// The training loss, which may be no number.
    pub loss: Option<f64>,
    /// The bytes a second that were downloaded or read.
    pub reads: Option<f64>,
}

/// The time on like machines at one price.
pub struct Charge<'a> {
    /// One of the nodes.
    pub node_ledger: &'a NodeLedger<'a>,
    /// How many there are.
    pub nodes: usize,
    /// How long the pods held GPUs there, or the nodes were there, summed.
    pub time: Millis,
    /// What was paid.
    pub totals: Totals,
}

impl Ledger<'_> {
    /// What passes `filter`, node by node.
    pub fn parts(&self, filter: &Filter) -> Vec<Part<'_>> {
        let (entries, is_whole): (Vec<Entry>, _) =
            (self.entries(filter).collect(), !filter.keys().any(|key| Key::is_of_holder(&key)));
        let chunks = entries.chunk_by(|a, b| ptr::eq(a.node_ledger, b.node_ledger)).map(|of_node| {
            let passing: BTreeSet<_> = of_node.iter().filter_map(|entry| entry.pod.map(ptr::from_ref)).collect();
            let pods =
                of_node[0].node_ledger.node.pods.iter().filter(|pod| passing.contains(&ptr::from_ref(*pod))).collect();
            Part {
                node_ledger: of_node[0].node_ledger,
                pods,
                is_whole,
                totals: of_node.iter().map(|entry| entry.totals).sum(),
            }
        });
        chunks.collect()
    }
}

impl Part<'_> {
    /// When it was there.
    pub fn time(&self) -> Spans {
        if self.is_whole { self.node_ledger.node.life.into() } else { self.pods.iter().map(|pod| pod.bound).collect() }
    }

    /// When the device with this index may have been one of its own.
    pub fn time_on(&self, device: usize) -> Spans {
        let holdings = || self.pods.iter().flat_map(|pod| &pod.holdings);
        let on = |wanted| {
            holdings().filter(|holding| holding.device == wanted).map(|holding| holding.span).collect::<Spans>()
        };
        if self.is_whole {
            self.time()
        } else {
            on(None).minus(&self.node_ledger.placed[device]).union(&on(Some(device)))
        }
    }
}

/// How the cost of `parts` was reached, the most expensive first.
pub fn charges<'a>(parts: &[Part<'a>]) -> Vec<Charge<'a>> {
    let mut by_price = BTreeMap::new();
    for Part { node_ledger, pods, is_whole, totals } in parts {
        let (machine, price) =
            (&node_ledger.node.machine, node_ledger.price.as_ref().map(|price| (price.gpu_hour, price.source)));
        let key = (&machine.gpu.name, &machine.instance_type, machine.capacity_type(), &machine.region, price);
        let charge = by_price.entry(key).or_insert(Charge {
            node_ledger,
            nodes: 0,
            time: Millis::ZERO,
            totals: Totals::default(),
        });
        let held = |pod: &&Pod| pod.holdings.iter().map(|holding| holding.span).collect::<Spans>().length();
        charge.nodes += 1;
        charge.time =
            charge.time + if *is_whole { node_ledger.node.life.length() } else { pods.iter().map(held).sum() };
        charge.totals += *totals;
    }
    let mut charges: Vec<Charge> = by_price.into_values().collect();
    charges.sort_by_key(|charge| std::cmp::Reverse(charge.totals.all().cost));
    charges
}

/// The periods from when `parts` came until they went.
pub fn timeline(parts: &[Part]) -> Vec<Point> {
    let Some(life) = parts.iter().flat_map(Part::time).reduce(Span::hull) else { return Vec::new() };
    let lengths = PERIOD_MINUTES.map(|minutes| Millis::MINUTE * minutes);
    let length = lengths.into_iter().find(|length| *length * MOST_PERIODS >= life.length()).unwrap_or(Millis::DAY);
    let (first, last) = (life.start.0.div_euclid(length.0), life.end.0.div_euclid(length.0));
    let spans = life.cut_at((first..=last).map(|number| Time(number * length.0)));
    let mut points: Vec<Point> = spans.into_iter().map(|span| Point { span, ..Point::default() }).collect();
    let index = |time: Time| (time.0.div_euclid(length.0) - first) as usize;
    parts.iter().for_each(|part| add_gpus(part, &mut points, index));
    add_app_metrics(
        &parts.iter().flat_map(|part| &part.pods).map(|pod| &*pod.app_metrics).collect::<Vec<_>>(),
        &mut points,
    );
    points
}

fn add_gpus(part: &Part, points: &mut [Point], index: impl Fn(Time) -> usize) {
    let node = part.node_ledger.node;
    let is_own: Vec<bool> = node.pods.iter().map(|pod| part.pods.iter().any(|other| ptr::eq(*other, pod))).collect();
    attribute(node, |allocation| {
        if part.is_whole {
            let point = &mut points[index(allocation.span.start)];
            let free =
                f64::from(node.machine.gpu_count) - allocation.usage_by_pod.iter().map(|paid| paid.paid()).sum::<f64>();
            *point.unallocated.get_or_insert(0.0) +=
                GpuTime::of(free.max(0.0), allocation.span.length()).mean_gpus(point.span.length());
        }
        for (_, paid) in allocation.pods.iter().zip(allocation.usage_by_pod).filter(|(pod, _)| is_own[**pod]) {
            let point = &mut points[index(allocation.span.start)];
            let mean = |gpu_count| GpuTime::of(gpu_count, allocation.span.length()).mean_gpus(point.span.length());
            let (requested, used) = (mean(paid.paid()), mean(paid.utilized));
            point.requested += requested;
            if paid.measured() > 0.0 {
                *point.used.get_or_insert(0.0) += used;
            }
        }
    });
    let raise = |most: &mut Option<f64>, value: Option<f64>| *most = most.iter().copied().chain(value).reduce(f64::max);
    for (number, device) in node.devices.iter().enumerate() {
        for (_, span, reading) in part.time_on(number).into_iter().flat_map(|span| device.usage.cells(span)) {
            let point = &mut points[index(span.start)];
            raise(&mut point.memory_gib, reading.memory().map(|memory| memory.gib()));
            raise(&mut point.celsius, reading.celsius().map(f64::from));
        }
    }
}

fn add_app_metrics(app_metrics: &[&AppMetrics], points: &mut [Point]) {
    let served = |track: fn(&Served) -> &Track| {
        Track::merged(app_metrics.iter().flat_map(|app_metrics| &app_metrics.served).map(track), Merge::Sum)
    };
    let (running, queued) = (served(|served| &served.running), served(|served| &served.waiting));
    let (latency, timed) = (served(|served| &served.latency), served(|served| &served.timed));
    let loss = Track::merged(app_metrics.iter().map(|app_metrics| &app_metrics.loss), Merge::Mean);
    let reads =
        Track::merged(&app_metrics.iter().map(|app_metrics| app_metrics.reads()).collect::<Vec<_>>(), Merge::Sum);
    for point in points {
        let span = point.span;
        point.restarts = app_metrics
            .iter()
            .flat_map(|app_metrics| &app_metrics.restarts)
            .filter(|time| span.contains(**time))
            .count();
        (point.running, point.queued, point.reads) = (running.mean(span), queued.mean(span), reads.mean(span));
        point.latency =
            latency.mean(span).map(|_| latency.total(span) / timed.total(span)).filter(|mean| mean.is_finite());
        point.loss = loss.mean(span).or(loss.all(span).next().map(|_| f64::NAN));
    }
}
