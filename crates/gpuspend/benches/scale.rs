//! Audits a month of a fleet with a hundred short pods for each GPU, from Prometheus and from the history store.
//!
//! `GPUS` lists the sizes, and `TURNS` sets how often each is audited.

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
    let turns = env::var("TURNS").map_or(3, |text| text.parse().unwrap());
    let sizes = env::var("GPUS").unwrap_or("1000,10000".to_owned());
    let all: Vec<[f64; 2]> = sizes.split(',').map(|gpus| live_audit(gpus.parse().unwrap(), turns)).collect();
    for [small, large] in all.array_windows() {
        println!(
            "the larger takes {:.1} times as long, in {:.1} times the memory",
            large[0] / small[0],
            large[1] / small[1]
        );
    }
}

/// The median seconds and the peak MiB of an audit from Prometheus, which has the plan in it.
fn live_audit(gpus: usize, turns: usize) -> [f64; 2] {
    let fleet = churning(gpus);
    let (server, pods, window) = (blocks::serving(&format!("scale-{gpus}"), &fleet), fleet.pods.len(), fleet.window());
    let held = |pod: &Pod| {
        let (start, end) = pod.hours.unwrap_or((0.0, fleet.hours));
        (end.min(fleet.hours) - start) * pod.gpus.len() as f64
    };
    let held: f64 = fleet.pods.iter().map(held).sum();
    drop(fleet);
    let home = Sandbox::with_settings(mixed::SETTINGS);
    let live = format!("--prometheus {} {}", server.url, window_flags(window));
    // What an earlier run has collected is kept.
    let store = format!("--store {}/scale-{gpus}/history", env!("CARGO_TARGET_TMPDIR"));
    let (_, seconds, mib) = run_measured(home.command(&format!("collect {store} {live}")));
    println!("{gpus} GPUs, {DAYS} days, {pods} pods. collect: {seconds:.1} s in {mib:.0} MiB");
    let audit = |source: &str| {
        let (audit, seconds, mib) = run_measured(home.command(&format!("audit {source}")));
        assert_eq!(audit["total"]["cost"], gpus as f64 * GPU_HOUR * window.length().hours());
        let hours = |bucket: &str| audit["buckets"][bucket]["gpu_hours"].as_f64().unwrap();
        // A pod is seen to start and end at a scrape.
        assert!(((hours("used") + hours("underused") + hours("idle")) / held - 1.0).abs() < 0.001);
        assert!(audit["complete"] == true && audit["plan"]["monthly_saving"].as_f64() > Some(0.0));
        (seconds, mib)
    };
    let [live, stored] = [live, format!("{store} {}", window_flags(window))].map(|source| {
        let turns: Vec<(f64, f64)> = (0..turns).map(|_| audit(&source)).collect();
        [median(turns.iter().map(|(seconds, _)| *seconds)), turns.iter().map(|(_, mib)| *mib).fold(0.0, f64::max)]
    });
    println!("from Prometheus: {:.1} s in at most {:.0} MiB", live[0], live[1]);
    println!(
        "from the store: {:.1} s in at most {:.0} MiB, {:.2} of the time",
        stored[0],
        stored[1],
        stored[0] / live[0]
    );
    live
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
