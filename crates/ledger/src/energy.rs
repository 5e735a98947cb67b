//! The energy that GPUs drew, and which pod drew it.

use std::ops::{AddAssign, Sub};

use model::{GpuTime, Millis, Node, Span};

use crate::attribution::StepAllocation;

const JOULES_A_KWH: f64 = 3.6e6;

/// What some GPU time drew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Energy {
    joules: i64,
    /// The GPU time whose power was measured.
    pub time: GpuTime,
}

impl Energy {
    /// Its kilowatt-hours, if any power was measured.
    pub fn kwh(self) -> Option<f64> {
        (self.time > GpuTime::ZERO).then(|| self.joules as f64 / JOULES_A_KWH)
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self { joules: (self.joules as f64 * factor).round() as i64, time: self.time.scaled(factor) }
    }
}

impl AddAssign for Energy {
    fn add_assign(&mut self, other: Self) {
        self.joules += other.joules;
        self.time += other.time;
    }
}

impl Sub for Energy {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { joules: self.joules - other.joules, time: self.time - other.time }
    }
}

/// Some GPUs, and their watts together.
#[derive(Clone, Copy, Default)]
struct Draw {
    gpus: f64,
    watts: f64,
}

impl Draw {
    fn plus(self, other: Self) -> Self {
        Self { gpus: self.gpus + other.gpus, watts: self.watts + other.watts }
    }

    /// So many GPUs like these.
    fn of(self, gpus: f64) -> Self {
        if self.gpus > 0.0 { Self { gpus, watts: self.watts * gpus / self.gpus } } else { Self::default() }
    }

    fn during(self, length: Millis) -> Energy {
        Energy { joules: (self.watts * length.seconds()).round() as i64, time: GpuTime::of(self.gpus, length) }
    }
}

/// The energy of each pod of `allocation`, and then that of the rest of the node. Empty where no power was measured.
///
/// A pod draws what its devices draw, for the part of them that it pays for. Pods that telemetry does not place are
/// taken to be on the devices that draw most, of those that are no other pod's.
pub(crate) fn by_payer(node: &Node, allocation: &StepAllocation) -> Vec<Energy> {
    if node.machine.gpu_watts.is_none() {
        return Vec::new();
    }
    let span = allocation.span;
    let devices: Vec<Draw> = node.devices.iter().map(|device| draw(device, span)).collect();
    let holdings = |pod: usize| node.pods[pod].holdings.iter().filter(move |holding| holding.span.overlaps(span));
    let (mut free, mut unplaced_gpus) = (devices.clone(), 0.0);
    for holding in allocation.pods.iter().flat_map(|pod| holdings(*pod)) {
        match holding.device {
            Some(device) => free[device] = Draw::default(),
            None => unplaced_gpus += holding.share,
        }
    }
    free.sort_by(|a, b| b.of(1.0).watts.total_cmp(&a.of(1.0).watts));
    let take =
        |taken: Draw, device: &Draw| taken.plus(device.of(device.gpus.min((unplaced_gpus - taken.gpus).max(0.0))));
    let unplaced = free.iter().fold(Draw::default(), take);

    let all = devices.iter().copied().fold(Draw::default(), Draw::plus);
    let (mut left, mut energies) = (all, Vec::with_capacity(allocation.pods.len() + 1));
    for (pod, usage) in allocation.pods.iter().zip(allocation.usage_by_pod) {
        let of_holding = |holding: &model::Holding| match holding.device {
            Some(device) => devices[device].of(holding.share),
            None => unplaced.of(holding.share * unplaced.gpus / unplaced_gpus),
        };
        let measured = holdings(*pod).map(of_holding).fold(Draw::default(), Draw::plus);
        let held: f64 = holdings(*pod).map(|holding| holding.share).sum();
        let own = measured.of(measured.gpus * usage.paid() / held);
        let own = Draw { gpus: own.gpus.min(left.gpus), watts: own.watts.min(left.watts) };
        left = Draw { gpus: left.gpus - own.gpus, watts: left.watts - own.watts };
        energies.push(own.during(span.length()));
    }
    energies.push(left.during(span.length()));
    energies
}

fn draw(device: &model::Device, span: Span) -> Draw {
    let measured = device.watts.cells(span).filter(|(.., watts)| **watts > 0);
    let of_part = |(_, part, watts): (_, Span, &u16)| {
        Draw { gpus: 1.0, watts: f64::from(*watts) }.of(device.share() * part.length().hours() / span.length().hours())
    };
    measured.map(of_part).fold(Draw::default(), Draw::plus)
}
