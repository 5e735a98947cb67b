//! One segment of a node's life: who holds what, and what is measured.

use std::collections::{BTreeMap, BTreeSet};

use model::{DeviceKind, Holding, Node, Span};

use super::group::{HolderShare, split_active, split_idle};
use super::measured::{MeasuredDevice, NOTHING};
use super::unplaced::{SpareCapacity, Unplaced};
use super::{PodUsage, StepAllocation, TimeStep};

pub(super) struct Segment<'a> {
    gpu_count: f64,
    pods: Vec<usize>,
    /// What each pod holds on devices that have no telemetry.
    unmeasured_by_pod: Vec<PodUsage>,
    measured: Vec<MeasuredDevice<'a>>,
    /// The holdings that telemetry does not place, by what they are.
    unplaced: Vec<Unplaced>,
    /// The GPUs without telemetry that no placed pod holds.
    unmeasured_gpus: f64,
    usage_by_pod: Vec<PodUsage>,
    group: Vec<HolderShare>,
}

impl<'a> Segment<'a> {
    pub fn new(node: &'a Node, span: Span, holdings: impl Iterator<Item = (usize, &'a Holding)> + Clone) -> Self {
        let gpu_count = f64::from(node.machine.gpu_count);
        let pods: Vec<usize> = holdings.clone().map(|(pod, _)| pod).collect::<BTreeSet<_>>().into_iter().collect();
        let mut measured: BTreeMap<usize, MeasuredDevice> = node
            .devices
            .iter()
            .enumerate()
            .filter_map(|(index, device)| Some((index, MeasuredDevice::new(device, span)?)))
            .collect();
        let mut on_device = vec![0.0; node.devices.len()];
        for (index, holding) in holdings.clone().filter_map(|(_, holding)| Some((holding.device?, holding))) {
            on_device[index] += holding.share;
        }

        let (mut unmeasured_by_pod, mut unplaced) =
            (vec![PodUsage::default(); pods.len()], BTreeMap::<DeviceKind, Vec<HolderShare>>::new());
        for (pod, holding) in holdings {
            let payer = pods.partition_point(|other| *other < pod);
            let part = |share: f64, size: f64| HolderShare {
                payer,
                share,
                headroom: if size - holding.share > NOTHING { size - share } else { 0.0 },
                measured: 0.0,
            };
            let Some(index) = holding.device else {
                let sizes = measured
                    .values()
                    .filter(|other| other.device_kind() == holding.device_kind)
                    .map(|other| other.device.share());
                unplaced
                    .entry(holding.device_kind)
                    .or_default()
                    .push(part(holding.share, sizes.reduce(f64::min).unwrap_or(0.0)));
                continue;
            };
            // A pod and its successor overlap for a scrape, and fractions can add up to more than the device.
            let size = node.devices[index].share();
            let share = holding.share * (size / on_device[index]).min(1.0);
            match measured.get_mut(&index) {
                Some(device) => device.add(part(share, size), holding.own_use.as_deref()),
                None => unmeasured_by_pod[payer].unmeasured += share,
            }
        }
        let unplaced = unplaced.into_iter().map(|(device_kind, parts)| Unplaced { device_kind, parts }).collect();
        let heard: BTreeSet<_> = measured.values().map(|measured| &measured.device.gpu).collect();
        let unmeasured_gpus =
            (gpu_count - heard.len() as f64 - unmeasured_by_pod.iter().map(PodUsage::paid).sum::<f64>()).max(0.0);
        Self {
            gpu_count,
            pods,
            unmeasured_by_pod,
            measured: measured.into_values().collect(),
            unplaced,
            unmeasured_gpus,
            usage_by_pod: Vec::new(),
            group: Vec::new(),
        }
    }

    /// Attributes one time step of the segment.
    pub fn attribute_step(&mut self, time_step: &TimeStep) -> StepAllocation<'_> {
        self.usage_by_pod.clone_from(&self.unmeasured_by_pod);
        self.measured.iter_mut().for_each(|device| device.begin_step(time_step.span));
        let mut spare = SpareCapacity {
            devices: &mut self.measured,
            unmeasured_gpus: self.unmeasured_gpus,
            busy_unheld: 0.0,
            usage_by_pod: &mut self.usage_by_pod,
        };
        self.unplaced.iter().for_each(|unplaced| unplaced.attribute_step(&mut spare, time_step, &mut self.group));
        let mut busy_unheld = spare.busy_unheld;
        for device in self.measured.iter().filter(|device| !device.is_attributed) {
            if device.is_idle(time_step) {
                split_idle(&device.holders, device.activity(time_step), &mut self.usage_by_pod);
            } else if device.holders.is_empty() {
                busy_unheld += device.device.share();
            } else {
                split_active(&device.holders, device.activity(time_step), &mut self.usage_by_pod);
            }
        }
        let paid: f64 = self.usage_by_pod.iter().map(PodUsage::paid).sum();
        if paid > self.gpu_count + NOTHING {
            self.usage_by_pod.iter_mut().for_each(|payer| shrink(payer, self.gpu_count / paid));
        }
        StepAllocation { span: time_step.span, pods: &self.pods, usage_by_pod: &self.usage_by_pod, busy_unheld }
    }
}

fn shrink(payer: &mut PodUsage, factor: f64) {
    for gpus in [&mut payer.used, &mut payer.underused, &mut payer.idle, &mut payer.unmeasured, &mut payer.utilized] {
        *gpus *= factor;
    }
}
