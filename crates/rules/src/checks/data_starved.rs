use ledger::{Amount, Optional};
use model::{GpuTime, Millis, Reading, Span};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder, gpu_count_of};
use crate::{Category, Estimate, Evidence, Finding, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::DataStarved,
    category: Category::DataPath,
    title: "A training job's GPUs wait for its data",
    subject: "workload",
    action: "advice",
    fires_when: "Between their first active step and their last, a training job's whole GPUs lose 20% of their time or \
                 more in repeated stalls, while its pod reads 5 MiB a second from disks or the network. A step has a stall if it \
                 is idle, or if it peaks at 50% or more and averages 70% of that peak or less. Bytes that the pod sends \
                 are taken off those that it receives, since ranks exchange as much as they get.",
    why: "A GPU computes faster than a bucket or a network volume delivers, and is paid for while it waits.",
    at_stake: "What the time in those stalls cost.",
    fix: "Add loader workers and prefetching, pack small files into shards, and stage the data on the node's own disk. \
          A profiler tells a slow source from slow decoding, which looks the same here.",
    settings: "[rules.data-starved]\nlost_at_least = 0.2\nreads_mib_per_second = 5",
    needs_history: true,
    needs_telemetry: true,
    optional: Some(Optional::Reads),
    check,
};

const MEBIBYTE: f64 = 1024.0 * 1024.0;
const LEAST_PEAK: f64 = 0.5;
const MOST_OF_PEAK: f64 = 0.7;
/// Fewer may be an evaluation, or the loading of a checkpoint.
const FEWEST_STALLS: usize = 4;

#[derive(Default)]
struct Waiting {
    working: Amount,
    lost: Amount,
    /// The most stalls of any GPU.
    stalls: usize,
    /// The bytes that were read in them, over that GPU-time.
    byte_hours: f64,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.workloads.iter().filter_map(|(subject, holders)| judge(subject, holders, fleet.settings)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], settings: &Settings) -> Option<Finding<'a>> {
    let (thresholds, mut waiting) = (&settings.rules.data_starved, Waiting::default());
    let pods: Vec<Holder> =
        holders.iter().filter(|holder| holder.pod.is_training() && holder.whole_gpus().is_some()).copied().collect();
    pods.iter().for_each(|holder| waiting.add(holder, thresholds.reads_mib_per_second.0 * MEBIBYTE));
    let Waiting { working, lost, stalls, byte_hours } = waiting;
    let share = lost.time.over(working.time).filter(|share| *share >= thresholds.lost_at_least.0)?;
    if stalls < FEWEST_STALLS || working.time < GpuTime::of(1.0, Millis::HOUR) {
        return None;
    }
    let speed = byte_hours / lost.time.hours() / MEBIBYTE;
    let summary =
        format!("Its GPUs waited for {} of their time, while each pod read {speed:.0} MiB a second.", percent(share));
    Some(Finding {
        evidence: vec![("lost_share", Evidence::Number(share)), ("read_mib_per_second", Evidence::Number(speed))],
        estimate: Estimate::of(
            lost,
            "if its GPUs never waited, and its nodes were removed when it finished".to_owned(),
        ),
        pods,
        ..Finding::new(RULE.name, subject, summary, lost)
    })
}

impl Waiting {
    fn add(&mut self, holder: &Holder, least_bytes: f64) {
        let reads = holder.pod.app_metrics.reads();
        let gpus: Vec<_> = gpu_count_of(holder).filter(|(_, spans)| !reads.is_empty() && !spans.is_empty()).collect();
        // A pod that telemetry does not place has only its part of the GPUs that it may be on.
        let part = (f64::from(holder.whole_gpus().unwrap_or(0)) / gpus.len() as f64).min(1.0);
        for (device, spans) in gpus {
            let cells: Vec<(Span, Reading)> = spans
                .iter()
                .flat_map(|span| device.usage.cells(span))
                .map(|(_, span, reading)| (span, reading))
                .collect();
            let is_active = |(_, reading): &(Span, Reading)| !reading.is_idle();
            let Some((first, last)) = cells.iter().position(is_active).zip(cells.iter().rposition(is_active)) else {
                continue;
            };
            let (mut stalls, mut was_idle) = (0, false);
            for (span, reading) in cells[first..=last].iter().skip(1) {
                let speed = reads.mean(*span).filter(|speed| *speed >= least_bytes);
                let lost = GpuTime::of(part * speed.map_or(0.0, |_| stalled_share(*reading)), span.length());
                stalls += usize::from(lost > GpuTime::ZERO && !(was_idle && reading.is_idle()));
                was_idle = reading.is_idle();
                self.working += holder.node_ledger.amount(GpuTime::of(part, span.length()));
                self.lost += holder.node_ledger.amount(lost);
                self.byte_hours += speed.unwrap_or(0.0) * lost.hours();
            }
            self.stalls = self.stalls.max(stalls);
        }
    }
}

fn stalled_share(reading: Reading) -> f64 {
    match (reading.utilization(), reading.peak()) {
        _ if reading.is_idle() => 1.0,
        (mean, peak) if peak >= LEAST_PEAK && mean <= peak * MOST_OF_PEAK => 1.0 - mean / peak,
        _ => 0.0,
    }
}
