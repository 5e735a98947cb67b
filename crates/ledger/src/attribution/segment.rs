//! One segment of a node's life: who holds what, and what is measured.

use std::collections::{BTreeMap, BTreeSet};

use model::{Device, Grant, Holding, Millis, Node, Reading, Span, Stepped};

use super::group::{Part, settle_active, settle_idle};
use super::{Demand, Moment, Use};

/// Less than any share, and more than any rounding error.
const NOTHING: f64 = 1e-9;

pub(super) struct Segment<'a> {
    cards: f64,
    pods: Vec<usize>,
    /// What each pod holds on devices that have no telemetry.
    blind: Vec<Use>,
    measured: Vec<Measured<'a>>,
    /// The holdings that telemetry does not place, by what they are.
    unplaced: BTreeMap<Grant, Vec<Part>>,
    /// The cards without telemetry that no placed pod holds.
    silent: f64,
    uses: Vec<Use>,
    group: Vec<Part>,
}

/// A device that has telemetry throughout the segment.
struct Measured<'a> {
    device: &'a Device,
    readings: &'a [Reading],
    holders: Vec<Part>,
    own_uses: Vec<Option<&'a Stepped<u16>>>,
    /// The part of it that no placed pod holds.
    room: f64,
    /// Whether, in the current step, it is settled together with unplaced pods.
    is_pooled: bool,
}

impl<'a> Segment<'a> {
    pub fn new(node: &'a Node, span: Span, holdings: impl Iterator<Item = (usize, &'a Holding)> + Clone) -> Self {
        let cards = f64::from(node.machine.cards);
        let pods: Vec<usize> = holdings.clone().map(|(pod, _)| pod).collect::<BTreeSet<_>>().into_iter().collect();
        let mut measured: BTreeMap<usize, Measured> = node
            .devices
            .iter()
            .enumerate()
            .filter_map(|(index, device)| Some((index, Measured::new(device, span)?)))
            .collect();
        let mut on_device = vec![0.0; node.devices.len()];
        for (index, holding) in holdings.clone().filter_map(|(_, holding)| Some((holding.device?, holding))) {
            on_device[index] += holding.share;
        }

        let (mut blind, mut unplaced) = (vec![Use::default(); pods.len()], BTreeMap::<Grant, Vec<Part>>::new());
        for (pod, holding) in holdings {
            let payer = pods.partition_point(|other| *other < pod);
            let part = |share: f64, size: f64| Part {
                payer,
                share,
                headroom: if size - holding.share > NOTHING { size - share } else { 0.0 },
                own: 0.0,
            };
            let Some(index) = holding.device else {
                let sizes =
                    measured.values().filter(|other| other.grant() == holding.grant).map(|other| other.device.share());
                unplaced
                    .entry(holding.grant)
                    .or_default()
                    .push(part(holding.share, sizes.reduce(f64::min).unwrap_or(0.0)));
                continue;
            };
            // A pod and its successor overlap for a scrape, and fractions can add up to more than the device.
            let size = node.devices[index].share();
            let share = holding.share * (size / on_device[index]).min(1.0);
            match measured.get_mut(&index) {
                Some(device) => device.add(part(share, size), holding.own_use.as_deref()),
                None => blind[payer].unmeasured += share,
            }
        }
        let heard: BTreeSet<_> = measured.values().map(|measured| &measured.device.card).collect();
        let silent = (cards - heard.len() as f64 - blind.iter().map(Use::paid).sum::<f64>()).max(0.0);
        Self {
            cards,
            pods,
            blind,
            measured: measured.into_values().collect(),
            unplaced,
            silent,
            uses: Vec::new(),
            group: Vec::new(),
        }
    }

    /// Settles the segment's step number `index`, of which `span` lies in the segment.
    pub fn settle(&mut self, index: usize, span: Span, demand: &Demand) -> Moment<'_> {
        self.uses.clone_from(&self.blind);
        self.measured.iter_mut().for_each(|device| device.begin_step(span));
        self.settle_unplaced(index, span, demand);
        let mut busy_unheld = 0.0;
        for device in self.measured.iter().filter(|device| !device.is_pooled) {
            let (reading, size) = (device.readings[index], device.device.share());
            if reading.is_idle() {
                settle_idle(&device.holders, reading.utilization() * size, &mut self.uses);
            } else if device.holders.is_empty() {
                busy_unheld += size;
            } else {
                settle_active(&device.holders, reading.utilization() * size, &mut self.uses);
            }
        }
        let paid: f64 = self.uses.iter().map(Use::paid).sum();
        if paid > self.cards + NOTHING {
            self.uses.iter_mut().for_each(|payer| shrink(payer, self.cards / paid));
        }
        Moment { span, pods: &self.pods, uses: &self.uses, busy_unheld }
    }

    /// Pods that telemetry does not place get the benefit of the doubt. They are taken to be on the active devices
    /// that have room, then on cards that export nothing, and only then on idle devices.
    fn settle_unplaced(&mut self, index: usize, span: Span, demand: &Demand) {
        let mut silent = self.silent;
        for (grant, parts) in &self.unplaced {
            let wanted: f64 = parts.iter().map(|part| part.share).sum();
            let taking = |cards: f64| parts.iter().map(move |part| part.scaled(cards / wanted));
            let (mut active, mut idle) = (Pool::default(), Pool::default());
            self.group.clear();
            for device in self.measured.iter_mut().filter(|device| device.grant() == *grant && device.room > NOTHING) {
                if device.readings[index].is_idle() {
                    idle.add(
                        device,
                        if device.holders.is_empty() { device.activity(index, span, demand) } else { 0.0 },
                    );
                } else {
                    active.add(device, device.activity(index, span, demand));
                    self.group.extend(&device.holders);
                    device.is_pooled = true;
                }
            }
            let on_active = wanted.min(active.room);
            let on_silent = (wanted - on_active).min(silent);
            let on_idle = (wanted - on_active - on_silent).min(idle.room);
            silent -= on_silent;

            self.group.extend(taking(on_active));
            settle_active(&self.group, active.activity.min(active.size), &mut self.uses);
            self.group.clear();
            self.group.extend(taking(on_idle));
            settle_idle(&self.group, idle.activity, &mut self.uses);
            let unmeasured = wanted - on_active - on_idle;
            if unmeasured > NOTHING {
                taking(unmeasured).for_each(|part| self.uses[part.payer].unmeasured += part.share);
            }
        }
    }
}

impl<'a> Measured<'a> {
    fn new(device: &'a Device, span: Span) -> Option<Self> {
        let (_, readings) = device.usage.within(span).next()?;
        Some(Self {
            device,
            readings,
            holders: Vec::new(),
            own_uses: Vec::new(),
            room: device.share(),
            is_pooled: false,
        })
    }

    fn grant(&self) -> Grant {
        self.device.grant()
    }

    fn add(&mut self, holder: Part, own_use: Option<&'a Stepped<u16>>) {
        self.room -= holder.share;
        self.holders.push(holder);
        self.own_uses.push(own_use);
    }

    fn begin_step(&mut self, span: Span) {
        self.is_pooled = false;
        for (holder, own_use) in self.holders.iter_mut().zip(&self.own_uses) {
            if let Some(own_use) = own_use {
                let own = own_use.cells(span).next().map_or(0, |(_, _, own)| *own);
                holder.own = f64::from(own) / f64::from(Reading::FULL) * self.device.share();
            }
        }
    }

    /// Its activity in `span`, in cards.
    fn activity(&self, index: usize, span: Span, demand: &Demand) -> f64 {
        let mean = self.readings[index].utilization() * self.device.share();
        if span.length() == Millis::STEP || !self.holders.is_empty() {
            return mean;
        }
        let mut parts = self.device.usage.within(span.whole_steps()).map(|(part, _)| part);
        mean * parts.find(|part| part.overlaps(span)).map_or(1.0, |whole| demand.weight(span, whole))
    }
}

#[derive(Default)]
struct Pool {
    size: f64,
    room: f64,
    activity: f64,
}

impl Pool {
    fn add(&mut self, device: &Measured, activity: f64) {
        self.size += device.device.share();
        self.room += device.room;
        self.activity += activity;
    }
}

impl Part {
    fn scaled(&self, factor: f64) -> Self {
        // Part of a pod is on an active card whenever any of it is, and can then take all the room there.
        let headroom =
            if factor > 0.0 && self.headroom > 0.0 { self.headroom + self.share * (1.0 - factor) } else { 0.0 };
        Self { share: self.share * factor, headroom, ..*self }
    }
}

fn shrink(payer: &mut Use, factor: f64) {
    for cards in [&mut payer.used, &mut payer.underused, &mut payer.idle, &mut payer.unmeasured, &mut payer.utilized] {
        *cards *= factor;
    }
}
