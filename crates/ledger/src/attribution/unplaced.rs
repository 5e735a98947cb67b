//! Settles the pods whose devices telemetry does not name.
//!
//! They get the benefit of the doubt. They are taken to be on active devices that no placed pod holds, then beside
//! the holders of active ones, then on GPUs that export nothing, and only then on idle devices.

use model::Grant;

use super::group::{Part, portion, settle_active, settle_idle};
use super::measured::{Measured, NOTHING};
use super::{Clock, Use};

/// The unplaced holdings of one kind.
pub(super) struct Unplaced {
    pub grant: Grant,
    pub parts: Vec<Part>,
}

/// What is left of a node for them, in one step.
pub(super) struct Room<'a, 'b> {
    pub devices: &'b mut [Measured<'a>],
    /// The GPUs without telemetry that no other pod was taken to be on.
    pub silent: f64,
    /// Active GPUs that no pod can be on, since there are more of them than pods.
    pub busy_unheld: f64,
    pub uses: &'b mut [Use],
}

impl Unplaced {
    pub fn settle(&self, room: &mut Room, clock: &Clock, group: &mut Vec<Part>) {
        let wanted: f64 = self.parts.iter().map(|part| part.share).sum();
        let taking = |gpu_count: f64| self.parts.iter().map(move |part| part.scaled(gpu_count / wanted));
        let [mut free, mut shared, mut idle] = [Pool::default(); 3];
        let mut may_sleep = false;
        for device in room.devices.iter().filter(|device| self.may_be_on(device)) {
            let (is_idle, is_free) = (device.is_idle(clock), device.holders.is_empty());
            let pool = if is_idle {
                &mut idle
            } else if is_free {
                &mut free
            } else {
                &mut shared
            };
            pool.devices += 1;
            pool.room += device.room;
            pool.activity += if is_free {
                device.free_activity(clock)
            } else if is_idle {
                0.0
            } else {
                device.unexplained(clock)
            };
            may_sleep |= is_idle && !is_free;
        }
        let mut left = wanted;
        let [on_free, on_shared, on_silent, on_idle] = [free.room, shared.room, room.silent, idle.room].map(|room| {
            let taken = left.min(room);
            left -= taken;
            taken
        });
        room.silent -= on_silent;
        if free.devices > self.parts.len() {
            room.busy_unheld += free.room * (1.0 - self.parts.len() as f64 / free.devices as f64);
        }

        group.clear();
        group.extend(taking(on_free));
        settle_active(group, free.activity.min(free.room), room.uses);
        for device in room.devices.iter_mut().filter(|device| self.may_be_on(device) && !device.is_idle(clock)) {
            device.is_settled = true;
            if !device.holders.is_empty() {
                // They go first where there is work to account for, and then by room.
                let (unexplained, explaining) = (device.unexplained(clock), on_shared.min(shared.activity));
                let here = portion(explaining, unexplained, shared.activity)
                    + portion(on_shared - explaining, device.room - unexplained, shared.room - shared.activity);
                // A pod that may be asleep on another GPU is not billed for a burst on this one.
                let guest = |part: Part| if may_sleep { Part { headroom: 0.0, ..part } } else { part };
                group.clone_from(&device.holders);
                group.extend(taking(here).map(guest));
                settle_active(group, device.activity(clock), room.uses);
            }
        }
        group.clear();
        group.extend(taking(on_idle));
        settle_idle(group, idle.activity, room.uses);
        if on_silent + left > NOTHING {
            taking(on_silent + left).for_each(|part| room.uses[part.payer].unmeasured += part.share);
        }
    }

    fn may_be_on(&self, device: &Measured) -> bool {
        device.grant() == self.grant && device.room > NOTHING
    }
}

#[derive(Clone, Copy, Default)]
struct Pool {
    devices: usize,
    room: f64,
    /// The activity that placed pods' shares don't account for.
    activity: f64,
}

impl Part {
    fn scaled(&self, factor: f64) -> Self {
        // Part of a pod is on an active GPU whenever any of it is, and can then take all the room there.
        let headroom =
            if factor > 0.0 && self.headroom > 0.0 { self.headroom + self.share * (1.0 - factor) } else { 0.0 };
        Self { share: self.share * factor, headroom, ..*self }
    }
}
