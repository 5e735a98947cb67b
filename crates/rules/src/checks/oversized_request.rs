use model::{GpuTime, Millis, counted};
use settings::RuleName;

use crate::fleet::{Fleet, Holder, gpu_count_of};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::OversizedRequest,
    category: Category::Compute,
    title: "A workload requests GPUs that it never uses",
    subject: "workload",
    action: "shrink",
    fires_when: "Over an hour or more, each of a workload's pods worked on fewer whole GPUs than it held. A GPU \
                 counts as unused only if it was measured for 90% of the pod's time, and was idle in every step.",
    why: "A request is often copied from a larger job, or the code was never told to use more than one device.",
    at_stake: "What the GPUs cost that its busiest pod did not need.",
    fix: "Lower the request, or make the code use all its GPUs. Some frameworks keep data in the memory of a GPU on \
          which they never compute, so check that what is left has room.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

const LEAST_MEASURED: f64 = 0.9;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.workloads.iter().filter_map(|(subject, holders)| judge(subject, holders)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>]) -> Option<Finding<'a>> {
    let held = holders.iter().map(Holder::whole_gpus).collect::<Option<Vec<u32>>>()?;
    // A request that was lowered within the window has been mended.
    let (_, latest) =
        holders.iter().zip(&held).max_by_key(|(holder, gpu_count)| (holder.pod.bound.end, **gpu_count))?;
    let ran: Millis = holders.iter().map(|holder| holder.pod.bound.length()).sum();
    if *latest < 2 || ran < Millis::HOUR || !holders.iter().any(|holder| holder.activity.has_worked()) {
        return None;
    }
    let needed = holders.iter().zip(&held).map(|(holder, gpu_count)| needed(holder, *gpu_count)).max()?.max(1);
    if needed >= *latest {
        return None;
    }
    let larger: Vec<_> = holders.iter().zip(&held).filter(|(_, gpu_count)| **gpu_count > needed).collect();
    let spare = |(holder, gpu_count): &(&Holder, &u32)| {
        holder.node_ledger.amount(GpuTime::of(f64::from(**gpu_count - needed), holder.held().length()))
    };
    let summary = format!("Each pod holds {}, and worked on at most {needed}.", counted(*latest as usize, "GPU"));
    Some(Finding {
        evidence: vec![
            ("gpus_requested", Evidence::Number((*latest).into())),
            ("gpus_used", Evidence::Number(needed.into())),
        ],
        pods: larger.iter().map(|(holder, _)| **holder).collect(),
        remedy: Some(Remedy::Shrink(needed)),
        ..Finding::new(RULE.name, subject, summary, larger.iter().map(spare).sum())
    })
}

/// How many of its GPUs a pod may have worked on.
fn needed(holder: &Holder, held: u32) -> u32 {
    let (time, mut seen, mut active) = (holder.held().length().hours(), 0, 0);
    for (device, spans) in gpu_count_of(holder).filter(|(_, spans)| !spans.is_empty()) {
        let parts = || spans.iter().flat_map(|span| device.usage.within(span));
        let measured: Millis = parts().map(|(span, _)| span.length()).sum();
        let is_active = parts().flat_map(|(_, cells)| cells).any(|reading| !reading.is_idle());
        active += u32::from(is_active);
        seen += u32::from(is_active || measured.hours() >= time * LEAST_MEASURED);
    }
    // It may also have worked on the GPUs that were not seen.
    let unseen = if holder.pod.holdings.iter().all(|holding| holding.device.is_some()) {
        held.saturating_sub(seen)
    } else {
        let taken = holder
            .node_ledger
            .placed
            .iter()
            .filter(|spans| spans.length_within(holder.pod.bound) == holder.pod.bound.length());
        holder.node_ledger.node.machine.gpu_count.saturating_sub(seen + taken.count() as u32)
    };
    (active + unseen).min(held)
}
