//! The admission replay: one scenario for each of Kueue's documented rules, and seeded workloads against a simulator.

mod rules;
mod simulator;

use gpuspend_queues::admission::{JobSpec, NodeSpec, QueueSpec, QuotaSpec, Setup};
use model::{Millis, Span, Time};

const HOURS: i64 = 48;
/// The sets of classes: the first class, the second, and both.
const ANY_CLASS: usize = 2;

fn hour(number: i64) -> Time {
    Time(0) + Millis::HOUR * number
}

/// `nodes` has the class and the GPUs of each.
fn setup(nodes: &[(usize, u32)], queues: Vec<QueueSpec>, jobs: Vec<JobSpec>) -> Setup {
    Setup {
        window: Span::new(hour(0), hour(HOURS)),
        nodes: nodes.iter().map(|(class, gpus)| NodeSpec { class: *class, gpus: *gpus, from: hour(0) }).collect(),
        queues,
        class_sets: vec![vec![true, false], vec![false, true], vec![true, true]],
        jobs,
    }
}

/// A flavor is the class of nodes with its number.
fn quota(flavor: usize, gpus: u32) -> QuotaSpec {
    QuotaSpec { flavor, classes: flavor, nominal: vec![(hour(0), gpus)], ..QuotaSpec::default() }
}

fn job(queue: usize, submitted: i64, hours: i64, gpus: u32) -> JobSpec {
    let (submitted, length) = (hour(submitted), Millis::HOUR * hours);
    JobSpec { queue, submitted, length, pods: 1, each: gpus, classes: ANY_CLASS, ..JobSpec::default() }
}
