//! One segment of a node's life: who holds what, and what is measured.

use std::collections::{BTreeMap, BTreeSet};

use model::{Grant, Holding, Node, Span};

use super::group::{Part, settle_active, settle_idle};
use super::measured::{Measured, NOTHING};
use super::unplaced::{Room, Unplaced};
use super::{Clock, Moment, Use};

pub(super) struct Segment<'a> {
    gpu_count: f64,
    pods: Vec<usize>,
    /// What each pod holds on devices that have no telemetry.
    blind: Vec<Use>,
    measured: Vec<Measured<'a>>,
    /// The holdings that telemetry does not place, by what they are.
    unplaced: Vec<Unplaced>,
    /// The GPUs without telemetry that no placed pod holds.
    silent: f64,
    uses: Vec<Use>,
    group: Vec<Part>,
}

impl<'a> Segment<'a> {
    pub fn new(node: &'a Node, span: Span, holdings: impl Iterator<Item = (usize, &'a Holding)> + Clone) -> Self {
        let gpu_count = f64::from(node.machine.gpu_count);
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
                measured: 0.0,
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
        let unplaced = unplaced.into_iter().map(|(grant, parts)| Unplaced { grant, parts }).collect();
        let heard: BTreeSet<_> = measured.values().map(|measured| &measured.device.gpu).collect();
        let silent = (gpu_count - heard.len() as f64 - blind.iter().map(Use::paid).sum::<f64>()).max(0.0);
        Self {
            gpu_count,
            pods,
            blind,
            measured: measured.into_values().collect(),
            unplaced,
            silent,
            uses: Vec::new(),
            group: Vec::new(),
        }
    }

    /// Settles one step of the segment.
    pub fn settle(&mut self, clock: &Clock) -> Moment<'_> {
        self.uses.clone_from(&self.blind);
        self.measured.iter_mut().for_each(|device| device.begin_step(clock.span));
        let mut room =
            Room { devices: &mut self.measured, silent: self.silent, busy_unheld: 0.0, uses: &mut self.uses };
        self.unplaced.iter().for_each(|unplaced| unplaced.settle(&mut room, clock, &mut self.group));
        let mut busy_unheld = room.busy_unheld;
        for device in self.measured.iter().filter(|device| !device.is_settled) {
            if device.is_idle(clock) {
                settle_idle(&device.holders, device.activity(clock), &mut self.uses);
            } else if device.holders.is_empty() {
                busy_unheld += device.device.share();
            } else {
                settle_active(&device.holders, device.activity(clock), &mut self.uses);
            }
        }
        let paid: f64 = self.uses.iter().map(Use::paid).sum();
        if paid > self.gpu_count + NOTHING {
            self.uses.iter_mut().for_each(|payer| shrink(payer, self.gpu_count / paid));
        }
        Moment { span: clock.span, pods: &self.pods, uses: &self.uses, busy_unheld }
    }
}

fn shrink(payer: &mut Use, factor: f64) {
    for gpu_count in
        [&mut payer.used, &mut payer.underused, &mut payer.idle, &mut payer.unmeasured, &mut payer.utilized]
    {
        *gpu_count *= factor;
    }
}
