//! Settles the pods whose devices telemetry does not name.
//!
//! They get the benefit of the doubt. They are taken to be on active devices that no placed pod holds, then beside
//! the holders of active ones, then on GPUs that export nothing, and only then on idle devices.

use model::DeviceKind;

use super::group::{HolderShare, portion, split_active, split_idle};
use super::measured::{MeasuredDevice, NOTHING};
use super::{PodUsage, TimeStep};

/// The unplaced holdings of one kind.
pub(super) struct Unplaced {
    pub device_kind: DeviceKind,
    pub parts: Vec<HolderShare>,
}

/// What is left of a node for them, in one step.
pub(super) struct SpareCapacity<'a, 'b> {
    pub devices: &'b mut [MeasuredDevice<'a>],
    /// The GPUs without telemetry that no other pod was taken to be on.
    pub unmeasured_gpus: f64,
    /// Active GPUs that no pod can be on, since there are more of them than pods.
    pub busy_unheld: f64,
    pub usage_by_pod: &'b mut [PodUsage],
}

impl Unplaced {
    pub fn attribute_step(&self, spare: &mut SpareCapacity, time_step: &TimeStep, group: &mut Vec<HolderShare>) {
        let wanted: f64 = self.parts.iter().map(|part| part.share).sum();
        let taking = |gpus: f64| self.parts.iter().map(move |part| part.scaled(gpus / wanted));
        let [mut free, mut shared, mut idle] = [DeviceTotals::default(); 3];
        let mut may_sleep = false;
        for device in spare.devices.iter().filter(|device| self.may_be_on(device)) {
            let (is_idle, is_free) = (device.is_idle(time_step), device.holders.is_empty());
            let pool = if is_idle {
                &mut idle
            } else if is_free {
                &mut free
            } else {
                &mut shared
            };
            pool.devices += 1;
            pool.spare += device.spare;
            pool.activity += if is_free {
                device.free_activity(time_step)
            } else if is_idle {
                0.0
            } else {
                device.unexplained(time_step)
            };
            may_sleep |= is_idle && !is_free;
        }
        let mut left = wanted;
        let [on_free, on_shared, on_unmeasured, on_idle] =
            [free.spare, shared.spare, spare.unmeasured_gpus, idle.spare].map(|spare| {
                let taken = left.min(spare);
                left -= taken;
                taken
            });
        spare.unmeasured_gpus -= on_unmeasured;
        if free.devices > self.parts.len() {
            spare.busy_unheld += free.spare * (1.0 - self.parts.len() as f64 / free.devices as f64);
        }

        group.clear();
        group.extend(taking(on_free));
        split_active(group, free.activity.min(free.spare), spare.usage_by_pod);
        for device in spare.devices.iter_mut().filter(|device| self.may_be_on(device) && !device.is_idle(time_step)) {
            device.is_attributed = true;
            if !device.holders.is_empty() {
                // They go first where there is work to account for, and then by spare capacity.
                let (unexplained, explaining) = (device.unexplained(time_step), on_shared.min(shared.activity));
                let on_device = portion(explaining, unexplained, shared.activity)
                    + portion(on_shared - explaining, device.spare - unexplained, shared.spare - shared.activity);
                // A pod that may be asleep on another GPU is not billed for a burst on this one.
                let unplaced_share =
                    |part: HolderShare| if may_sleep { HolderShare { headroom: 0.0, ..part } } else { part };
                group.clone_from(&device.holders);
                group.extend(taking(on_device).map(unplaced_share));
                split_active(group, device.activity(time_step), spare.usage_by_pod);
            }
        }
        group.clear();
        group.extend(taking(on_idle));
        split_idle(group, idle.activity, spare.usage_by_pod);
        if on_unmeasured + left > NOTHING {
            taking(on_unmeasured + left).for_each(|part| spare.usage_by_pod[part.payer].unmeasured += part.share);
        }
    }

    fn may_be_on(&self, device: &MeasuredDevice) -> bool {
        device.device_kind() == self.device_kind && device.spare > NOTHING
    }
}

#[derive(Clone, Copy, Default)]
struct DeviceTotals {
    devices: usize,
    spare: f64,
    /// The activity that placed pods' shares don't account for.
    activity: f64,
}

impl HolderShare {
    fn scaled(&self, factor: f64) -> Self {
        // Only a part of the share is on this device. The pod can still use the whole device, so its headroom grows.
        let headroom =
            if factor > 0.0 && self.headroom > 0.0 { self.headroom + self.share * (1.0 - factor) } else { 0.0 };
        Self { share: self.share * factor, headroom, ..*self }
    }
}
