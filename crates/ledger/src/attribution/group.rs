//! Divides the activity of a device, or of several pooled ones, among their holders.

use super::PodUsage;

/// One holder's part in a group, in GPUs.
#[derive(Clone, Copy, Debug)]
pub(super) struct HolderShare {
    /// The holder's place in the list of uses.
    pub payer: usize,
    pub share: f64,
    /// How far it can go beyond its share: the rest of its device.
    pub headroom: f64,
    /// Its own processes' activity, where that is measured.
    pub measured: f64,
}

/// Holders of a shared GPU pay for the larger of their shares and its activity.
pub(super) fn split_active(parts: &[HolderShare], activity: f64, usage_by_pod: &mut [PodUsage]) {
    let sum = |of: &dyn Fn(&HolderShare) -> f64| parts.iter().map(of).sum::<f64>();
    let held = sum(&|part| part.share);
    if activity > held {
        let excess = (activity - held).min(sum(&|part| part.headroom));
        let overuse = |part: &HolderShare| (part.measured - part.share).clamp(0.0, part.headroom);
        let elastic = |part: &HolderShare| if part.headroom > 0.0 { part.share } else { 0.0 };
        let (all_overuse, all_elastic) = (sum(&overuse), sum(&elastic));
        let traced = excess.min(all_overuse);
        for part in parts {
            let used = part.share
                + portion(traced, overuse(part), all_overuse)
                + portion(excess - traced, elastic(part), all_elastic);
            credit(&mut usage_by_pod[part.payer], used, 0.0);
        }
    } else {
        let all_measured = sum(&|part| part.measured);
        let traced = |part: &HolderShare| portion(activity, part.measured, all_measured).min(part.share);
        let all_traced = if all_measured > 0.0 { sum(&traced) } else { 0.0 };
        for part in parts {
            let used = traced(part) + portion(activity - all_traced, part.share - traced(part), held - all_traced);
            credit(&mut usage_by_pod[part.payer], used, (part.share - used).max(0.0));
        }
    }
}

pub(super) fn split_idle(parts: &[HolderShare], activity: f64, usage_by_pod: &mut [PodUsage]) {
    let held: f64 = parts.iter().map(|part| part.share).sum();
    for part in parts {
        usage_by_pod[part.payer].idle += part.share;
        usage_by_pod[part.payer].utilized += portion(activity.min(held), part.share, held);
    }
}

fn credit(payer: &mut PodUsage, used: f64, underused: f64) {
    payer.used += used;
    payer.utilized += used;
    payer.underused += underused;
}

pub(super) fn portion(amount: f64, weight: f64, all_weight: f64) -> f64 {
    if all_weight > 0.0 { amount * weight / all_weight } else { 0.0 }
}
