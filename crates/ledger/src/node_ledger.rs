//! Sums a node's GPU time into one line for each pod and period, and notes what the rules will ask about.

use std::collections::HashMap;

use bills::BilledRates;
use model::{GpuTime, Millis, Money, Name, Node, Pod, Rate, Span, Spans, Time};

use crate::attribution::{PodUsage, StepAllocation, attribute};
use crate::meter::Meter;
use crate::periods::Periods;
use crate::pricing::NodePrices;
use crate::units::Counts;
use crate::{Amount, Bucket, Energy, Price, Totals, Unit, energy};

/// The ledger of one node.
pub struct NodeLedger<'a> {
    /// The node.
    pub node: &'a Node,
    /// Its price as the window ends, before the discounts of commitments. With a bill, that is its mean.
    pub price: Option<Price>,
    pub(crate) prices: NodePrices<'a>,
    /// All its time and what that cost, if it did not cost `price` throughout.
    varying: Option<Amount>,
    /// What each of its pods did, in the node's order.
    pub activity: Vec<Activity>,
    /// When a GPU was active that no pod held.
    pub busy_unheld: Spans,
    /// How much GPU time that was.
    pub busy_unheld_time: GpuTime,
    /// When each of its devices was held by a pod that telemetry places there.
    pub placed: Vec<Spans>,
    /// Whether it has several devices and had several holders at once, so that it matters which pod is on which.
    pub(crate) pools_activity: bool,
    pub(crate) meters: Vec<Meter>,
    lines: Vec<Line>,
}

/// What one pod did with its GPUs.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// When all of them were measured and idle.
    pub idle: Spans,
    /// When any of them was first active.
    pub first_worked: Option<Time>,
    /// Each hour in which it held any, in order.
    pub hours: Vec<HourlyLoad>,
}

/// GPU time in one hour.
#[derive(Clone, Copy, Debug, Default)]
pub struct HourlyLoad {
    /// The hour, counted from the Unix epoch.
    pub hour: i64,
    /// What was paid for.
    pub held: GpuTime,
    /// The part of that which has telemetry.
    pub measured: GpuTime,
    /// The utilized part of that.
    pub utilized: GpuTime,
}

/// The time of one payer in one period, in which its labels stayed the same.
#[derive(Clone)]
pub(crate) struct Line {
    pod: Option<usize>,
    at: Time,
    time: [GpuTime; Bucket::ALL.len()],
    /// The cost of that time and its unpriced part, if the node's rate varies.
    varying: Option<Box<[(Money, GpuTime); Bucket::ALL.len()]>>,
    measured: GpuTime,
    utilized: GpuTime,
    energy: Energy,
    pub counts: Option<Box<Counts>>,
}

impl<'a> NodeLedger<'a> {
    pub(crate) fn new(
        node: &'a Node,
        price: Option<Price>,
        prices: NodePrices<'a>,
        meters: Vec<Meter>,
        periods: &Periods,
    ) -> Self {
        let activity = vec![Activity::default(); node.pods.len()];
        let mut placed = vec![Vec::new(); node.devices.len()];
        for holding in node.pods.iter().flat_map(|pod| &pod.holdings) {
            holding.device.into_iter().for_each(|device| placed[device].push(holding.span));
        }
        let mut node_ledger = Self {
            node,
            varying: prices.differs_from(price.as_ref()).then(Amount::default),
            price,
            prices,
            activity,
            busy_unheld: Spans::default(),
            busy_unheld_time: GpuTime::ZERO,
            placed: placed.into_iter().map(Spans::from_iter).collect(),
            pools_activity: false,
            meters,
            lines: Vec::new(),
        };
        let mut index = LineIndex::new(node);
        attribute(node, |allocation| {
            node_ledger.add_step(allocation, periods.of(allocation.span.start.step()), &mut index)
        });
        // Asked to shrink a block by half or less, the allocator leaves it as it is.
        node_ledger.lines = node_ledger.lines.as_slice().into();
        node_ledger.activity.iter_mut().for_each(|activity| activity.hours = activity.hours.as_slice().into());
        node_ledger.varying = node_ledger.varying.map(|_| node_ledger.entries().map(|entry| entry.totals.all()).sum());
        node_ledger
    }

    /// Its rates in the bill.
    pub fn billed_rates(&self) -> Option<&'a BilledRates> {
        self.prices.billed
    }

    /// Whether it cost anything but `price` at any time.
    pub fn has_varying_rate(&self) -> bool {
        self.varying.is_some()
    }

    /// What `time` on this node cost, at its mean rate.
    pub fn amount(&self, time: GpuTime) -> Amount {
        let at_mean = |all: Amount| Some(Amount { time, ..all.scaled(time.over(all.time)?) });
        self.varying.filter(|_| self.prices.billed.is_none()).and_then(at_mean).unwrap_or(self.at_price(time))
    }

    /// What `time` on this node cost, at its rate during `span`.
    pub fn amount_during(&self, span: Span, time: GpuTime) -> Amount {
        if self.varying.is_none() {
            return self.at_price(time);
        }
        match self.prices.during(span.intersect(self.node.life)) {
            Some(rate) => {
                let cost = rate.scaled(1.0 / f64::from(self.node.machine.gpu_count)) * time;
                Amount { time, cost, unpriced: GpuTime::ZERO }
            }
            None => Amount { time, cost: Money::ZERO, unpriced: time },
        }
    }

    /// What `time` on this node costs at its `price`.
    pub fn at_price(&self, time: GpuTime) -> Amount {
        match &self.price {
            Some(price) => Amount { time, cost: price.gpu_hour * time, unpriced: GpuTime::ZERO },
            None => Amount { time, cost: Money::ZERO, unpriced: time },
        }
    }

    /// Its lines, priced.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.lines.iter().map(|line| self.entry(line))
    }

    pub(crate) fn entry<'e>(&'e self, line: &'e Line) -> Entry<'e> {
        let mut totals = Totals::default();
        (totals.measured, totals.utilized, totals.energy) = (line.measured, line.utilized, line.energy);
        for bucket in Bucket::ALL {
            let time = line.time[bucket as usize];
            totals[bucket] = match line.varying.as_ref().map(|varying| varying[bucket as usize]) {
                Some((cost, unpriced)) => Amount { time, cost, unpriced },
                None => self.at_price(time),
            };
        }
        let model = line.pod.and_then(|pod| self.meters[pod].model());
        Entry { node_ledger: self, pod: line.pod.map(|pod| &self.node.pods[pod]), at: line.at, totals, model, line }
    }

    fn add_step(&mut self, allocation: &StepAllocation, period: u32, index: &mut LineIndex) {
        let (span, length) = (allocation.span, allocation.span.length());
        let whole = self.node.gpu_time(span);
        let per_gpu = |rate: Rate| rate.scaled(1.0 / f64::from(self.node.machine.gpu_count));
        let rate = match self.varying {
            Some(_) => self.prices.during(span).map_or(StepRate::Unpriced, |rate| StepRate::Varying(per_gpu(rate))),
            None => StepRate::Flat,
        };
        // Rounding the running sum, and not each part, leaves nothing over and nothing missing.
        let (mut gpus, mut booked) = (0.0, GpuTime::ZERO);
        let mut take = |part: f64| {
            gpus += part;
            let before = std::mem::replace(&mut booked, GpuTime::of(gpus, length).min(whole));
            booked - before
        };
        let (mut held, mut energies) = (GpuTime::ZERO, energy::by_payer(self.node, allocation).into_iter());
        for (&pod, paid) in allocation.pods.iter().zip(allocation.usage_by_pod) {
            let PodUsage { used, underused, idle, unmeasured, utilized } = *paid;
            let parts = [
                (Bucket::Used, used),
                (Bucket::Underused, underused),
                (Bucket::Idle, idle),
                (Bucket::Unmeasured, unmeasured),
            ]
            .map(|(bucket, gpus)| (bucket, take(gpus)));
            let measured = parts[0].1 + parts[1].1 + parts[2].1;
            let load = HourlyLoad {
                hour: span.start.0.div_euclid(Millis::HOUR.0),
                held: measured + parts[3].1,
                measured,
                utilized: GpuTime::of(utilized, length).min(measured),
            };
            let has_failed = index.has_failed[pod];
            let line = index.line(&mut self.lines, Some(pod), period, span.start);
            for (bucket, time) in parts {
                line.add(if has_failed { Bucket::Failed } else { bucket }, time, rate);
            }
            line.measured += load.measured;
            line.utilized += load.utilized;
            let energy = energies.next().unwrap_or_default();
            line.energy += energy;
            held += load.held;
            if !self.meters[pod].is_blank() {
                let counts = line.counts.get_or_insert_default();
                let add = |unit, count, time: GpuTime| {
                    counts.add(unit, count, time, rate.varying());
                    if let Some(kwh) = energy.kwh().filter(|_| unit == Unit::Token) {
                        let powered = energy.time.over(load.held).unwrap_or(0.0);
                        counts.add(Unit::PoweredToken, count * powered, time, None);
                        counts.add(Unit::TokenKwh, kwh * time.over(load.held).unwrap_or(0.0), time, None);
                    }
                };
                self.meters[pod].read(&self.node.pods[pod], span, load.held, add);
            }
            if used + underused > 0.0 {
                self.activity[pod].first_worked.get_or_insert(span.start);
            }
            self.activity[pod].note(span, load, load.held == parts[2].1);
        }
        self.pools_activity |= allocation.pods.len() > 1 && self.node.devices.len() > 1;
        if held < whole {
            let is_empty = allocation.pods.is_empty() && !self.node.held_beside.overlaps(span);
            let bucket = if is_empty { Bucket::Empty } else { Bucket::Unallocated };
            let line = index.line(&mut self.lines, None, period, span.start);
            line.add(bucket, whole - held, rate);
            line.energy += energies.next().unwrap_or_default();
        }
        if allocation.busy_unheld > 0.0 {
            self.busy_unheld.push(span);
            self.busy_unheld_time += GpuTime::of(allocation.busy_unheld, length);
        }
    }
}

/// What a GPU costs during one step.
#[derive(Clone, Copy)]
enum StepRate {
    /// The node's one price, which is applied when a line is read.
    Flat,
    Varying(Rate),
    Unpriced,
}

impl StepRate {
    fn varying(self) -> Option<Rate> {
        if let Self::Varying(rate) = self { Some(rate) } else { None }
    }
}

impl Line {
    fn add(&mut self, bucket: Bucket, time: GpuTime, rate: StepRate) {
        self.time[bucket as usize] += time;
        match rate {
            StepRate::Flat => {}
            StepRate::Varying(rate) => self.varying.get_or_insert_default()[bucket as usize].0 += rate * time,
            StepRate::Unpriced => self.varying.get_or_insert_default()[bucket as usize].1 += time,
        }
    }
}

impl Activity {
    /// Whether any of its GPUs was ever active.
    pub fn has_worked(&self) -> bool {
        self.first_worked.is_some()
    }

    fn note(&mut self, span: Span, load: HourlyLoad, is_idle: bool) {
        if is_idle {
            self.idle.push(span);
        }
        match self.hours.last_mut().filter(|last| last.hour == load.hour) {
            Some(last) => last.add(&load),
            None => self.hours.push(load),
        }
    }
}

impl HourlyLoad {
    /// Adds the times of `other`.
    pub fn add(&mut self, other: &HourlyLoad) {
        self.held += other.held;
        self.measured += other.measured;
        self.utilized += other.utilized;
    }
}

/// Finds the line of a payer, a period and a state of the payer's labels.
struct LineIndex {
    has_failed: Vec<bool>,
    relabelled: Vec<Vec<Time>>,
    all: HashMap<LineKey, usize>,
    /// Each payer's last line, which is nearly always the next one too. The last entry is for no pod.
    latest: Vec<Option<(LineKey, usize)>>,
}

type LineKey = (Option<usize>, u32, usize);

impl LineIndex {
    fn new(node: &Node) -> Self {
        Self {
            has_failed: node.pods.iter().map(|pod| pod.failed_run()).collect(),
            relabelled: node.pods.iter().map(|pod| pod.label_changes().collect()).collect(),
            all: HashMap::new(),
            latest: vec![None; node.pods.len() + 1],
        }
    }

    fn line<'a>(&mut self, lines: &'a mut Vec<Line>, pod: Option<usize>, period: u32, at: Time) -> &'a mut Line {
        let relabellings = pod.map_or(0, |pod| self.relabelled[pod].iter().filter(|time| **time <= at).count());
        let (key, payer) = ((pod, period, relabellings), pod.unwrap_or(self.relabelled.len()));
        let position = match self.latest[payer] {
            Some((latest, position)) if latest == key => position,
            _ => *self.all.entry(key).or_insert_with(|| {
                lines.push(Line {
                    pod,
                    at,
                    time: Default::default(),
                    varying: None,
                    measured: GpuTime::ZERO,
                    utilized: GpuTime::ZERO,
                    energy: Energy::default(),
                    counts: None,
                });
                lines.len() - 1
            }),
        };
        self.latest[payer] = Some((key, position));
        &mut lines[position]
    }
}

/// The time of one payer on one node in one period, priced.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The node's ledger.
    pub node_ledger: &'a NodeLedger<'a>,
    /// The pod that pays; none for time that no pod held.
    pub pod: Option<&'a Pod>,
    /// A moment of the period.
    pub at: Time,
    /// The time and its cost.
    pub totals: Totals,
    /// The model that the pod serves.
    pub model: Option<&'a Name>,
    pub(crate) line: &'a Line,
}
