//! Audits a month of a fleet with a hundred short pods for each GPU, and then one ten times as large.
//!
//! `GPUS` sets the size of the smaller, and `TURNS` how often each is audited.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

mod blocks;
mod mixed;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::env;

use support::server::{median, run_measured};
use support::{Sandbox, window_flags};
use synth::{Fleet, Load, Pod, Shape};

const DAYS: usize = 30;
/// A quarter of the GPUs run them.
const RUNS_ON_A_GPU: usize = 400;
const GPU_HOUR: f64 = 3.0;

fn main() {
    let size = |name, usual: usize| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let gpus = size("GPUS", 1000);
    let [small, large] = [gpus, gpus * 10].map(|gpus| seconds(gpus, size("TURNS", 3)));
    println!("ten times the fleet takes {:.1} times as long", large / small);
}

/// The median time of an audit, which has the plan in it.
fn seconds(gpus: usize, turns: usize) -> f64 {
    let fleet = churning(gpus);
    let (server, pods, window) = (blocks::serving(&format!("scale-{gpus}"), &fleet), fleet.pods.len(), fleet.window());
    let held = |pod: &Pod| {
        let (start, end) = pod.hours.unwrap_or((0.0, fleet.hours));
        (end.min(fleet.hours) - start) * pod.gpus.len() as f64
    };
    let held: f64 = fleet.pods.iter().map(held).sum();
    drop(fleet);
    let home = Sandbox::with_settings(mixed::SETTINGS);
    let turn = |_| {
        let (audit, seconds, mib) =
            run_measured(home.command(&format!("audit --prometheus {} {}", server.url, window_flags(window))));
        assert_eq!(audit["total"]["cost"], gpus as f64 * GPU_HOUR * window.length().hours());
        let hours = |bucket: &str| audit["buckets"][bucket]["gpu_hours"].as_f64().unwrap();
        // A pod is seen to start and end at a scrape.
        assert!(((hours("used") + hours("underused") + hours("idle")) / held - 1.0).abs() < 0.001);
        assert!(audit["complete"] == true && audit["plan"]["monthly_saving"].as_f64() > Some(0.0));
        (seconds, mib)
    };
    let turns: Vec<(f64, f64)> = (0..turns).map(turn).collect();
    let (seconds, mib) =
        (median(turns.iter().map(|(seconds, _)| *seconds)), turns.iter().map(|(_, mib)| *mib).fold(0.0, f64::max));
    println!("{gpus} GPUs, {DAYS} days, {pods} pods: {seconds:.1} s in at most {mib:.0} MiB");
    seconds
}

/// The mixed fleet with every signal. Its small jobs give way to runs of 20 to 100 minutes: half of them a CronJob's,
/// and half each a Job of its own.
fn churning(gpus: usize) -> Fleet {
    let mut fleet = Fleet { scrape_seconds: 120, without: Vec::new(), ..mixed::fleet(gpus, DAYS) };
    let nodes: Vec<String> =
        fleet.nodes.iter().filter(|node| node.pool == "pool-2").map(|node| node.name.clone()).collect();
    fleet.pods.retain(|pod| !nodes.contains(&pod.node));
    let every = fleet.hours / RUNS_ON_A_GPU as f64;
    for (index, node) in nodes.iter().enumerate() {
        for (gpu, run) in (0..8).flat_map(|gpu| (0..RUNS_ON_A_GPU).map(move |run| (gpu, run))) {
            let (start, dice) = (run as f64 * every + gpu as f64 / 60.0, index * 7 + gpu * 13 + run * 29);
            let load = Shape { from: vec![(0.0, (dice % 16 * 5 + 20) as f64)], noise: 10.0, ..Shape::default() };
            let is_scheduled = gpu < 4;
            fleet.pods.push(Pod {
                name: format!("team-{}/batch-{index}-{gpu}-{run}", index % 20),
                node: node.clone(),
                hours: Some((start, start + (20 + dice % 81) as f64 / 60.0)),
                gpus: vec![gpu],
                kind: if is_scheduled { "CronJob" } else { "Job" }.to_owned(),
                workload: is_scheduled.then(|| format!("batch-{index}-{gpu}")),
                util: Load::Shaped(load),
                ..Pod::default()
            });
        }
    }
    fleet
}
