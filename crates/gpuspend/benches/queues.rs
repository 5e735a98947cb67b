//! Measures the admission replay on four weeks of Microsoft's Philly trace, which `GPUSPEND_DATA` must hold.
//!
//! The trace has no nodes, so a replay on 312 nodes of eight GPUs makes the record that a real Prometheus is given.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::Instant;

use model::{Millis, Span};
use queues::admission::{JobSpec, NodeSpec, QueueSpec, QuotaSpec, Setup};
use support::prometheus::Prometheus;
use support::server::{median, run_measured};
use support::traces::{Row, number, rows};
use support::{Sandbox, window_flags};
use synth::{Extra, Fleet, Node, Pod, START};

const NODES: usize = 312;
const FIRST_SECOND: f64 = 1_506_902_400.0;
const MOST_GROWTH: f64 = 13.0;

fn main() {
    let trace = rows("philly.csv.gz").unwrap();
    let [usual, tenfold] = [1, 10].map(|copies| setup(&trace, copies));
    let seconds = |setup: &Setup| {
        let start = Instant::now();
        assert_eq!(setup.replay().len(), setup.jobs.len());
        start.elapsed().as_secs_f64()
    };
    let rounds = Vec::from_iter((0..5).map(|_| [&usual, &tenfold].map(seconds)));
    let (replay, growth) =
        (median(rounds.iter().map(|[one, _]| *one)), median(rounds.iter().map(|[one, ten]| ten / one)));
    println!(
        "{} jobs replay in {replay:.3} s. Ten times the jobs and nodes take {growth:.1} times as long",
        trace.len()
    );

    let (fleet, home) = (record(&usual), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    let prometheus = Prometheus::of(&fleet);
    let run = |command: &str| {
        run_measured(home.command(&format!(
            "{command} --prometheus {} {}",
            prometheus.url,
            window_flags(fleet.window())
        )))
    };
    let ((_, reading, _), (answer, with_replays, mib)) = (run("cost --by cluster"), run("queues --nodes gpu=280"));
    println!("`cost` reads them in {reading:.1} s, so a replay takes {:.3} of that", replay / reading);
    println!("`queues --nodes`, with its two replays, takes {:.2} of it, in {mib:.0} MiB", with_replays / reading);
    println!("It saw {} jobs: {}", answer["queues"][0]["jobs"], answer["what_if"]);
    assert!(replay < reading && growth <= MOST_GROWTH);
}

/// Each copy of the trace is submitted a second after the one before.
fn setup(trace: &[Row], copies: usize) -> Setup {
    let job = |row: &Row, copy: usize| {
        let (gpus, seconds) = (number(row, "gpus") as u32, |seconds: f64| Millis::SECOND * seconds as i64);
        JobSpec {
            submitted: START + seconds(number(row, "submit") - FIRST_SECOND + copy as f64),
            length: seconds(number(row, "duration_s").max(1.0)),
            pods: gpus.div_ceil(8),
            each: gpus.min(8),
            ..JobSpec::default()
        }
    };
    let quota = QuotaSpec { nominal: vec![(START, (NODES * 8 * copies) as u32)], ..QuotaSpec::default() };
    let mut jobs: Vec<JobSpec> = trace.iter().flat_map(|row| (0..copies).map(move |copy| job(row, copy))).collect();
    jobs.sort_by_key(|job| job.submitted);
    Setup {
        window: Span::starting(START, Millis::DAY * 28),
        nodes: vec![NodeSpec { class: 0, gpus: 8, from: START }; NODES * copies],
        queues: vec![QueueSpec { quotas: vec![quota], ..QueueSpec::default() }],
        class_sets: vec![vec![true]],
        jobs,
    }
}

/// With no telemetry and few series of state, which only makes the reading quicker.
fn record(setup: &Setup) -> Fleet {
    let without = ["kube_pod_status_phase", "kube_pod_annotations"].map(str::to_owned).into();
    let mut fleet = Fleet { hours: setup.window.length().hours(), scrape_seconds: 240, without, ..Fleet::default() };
    fleet.nodes.extend((0..NODES).map(|node| Node {
        name: format!("n{node}"),
        gpus: 8,
        monitored: false,
        ..Node::default()
    }));
    let pair = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
    for (number, (job, outcome)) in setup.jobs.iter().zip(setup.replay()).enumerate() {
        let Some(attempt) = outcome.attempts.first() else { continue };
        let [start, end] = attempt.span.edges().map(|time| (time - START).hours().min(fleet.hours + 0.5));
        fleet.pods.extend(attempt.nodes.iter().enumerate().map(|(rank, node)| Pod {
            name: format!("ml/job-{number}-{rank}"),
            workload: Some(format!("job-{number}")),
            kind: "Job".to_owned(),
            node: format!("n{node}"),
            hours: Some((start, end)),
            waited: (rank == 0).then_some(outcome.waited.hours()),
            gpus: (0..job.each as usize).collect(),
            cpus: 0.0,
            memory_gib: 0.0,
            labels: [pair(("kueue.x-k8s.io/cluster-queue-name", "all"))].into(),
            ..Pod::default()
        }));
    }
    fleet.extras.push(Extra {
        name: "kueue_cluster_queue_nominal_quota".to_owned(),
        labels: [("cluster_queue", "all"), ("flavor", "gpu"), ("resource", "nvidia.com/gpu")].map(pair).into(),
        value: Some((NODES * 8) as f64),
        per_hour: None,
        hours: None,
    });
    fleet
}
