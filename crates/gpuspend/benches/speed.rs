//! Times a whole audit beside the four queries that people type by hand, on one real Prometheus: by remote read, by
//! queries, from the history store, and from a VictoriaMetrics with the same fleet.
//!
//! `GPUS` sets the size of the fleet. The first run at a size fills a database, which is kept under `target/tmp`.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

mod blocks;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use model::Millis;
use support::prometheus::{Prometheus, Release, client};
use support::server::{median, run_measured};
use support::{Sandbox, window_flags};
use synth::{Fleet, Load, Node, Pod, Shape};

const WEEK: f64 = 168.0;
const GPU_HOUR: f64 = 3.0;
const TURNS: usize = 5;
const BY_HAND: [&str; 4] = [
    "avg by (exported_namespace, exported_pod) (avg_over_time(DCGM_FI_DEV_GPU_UTIL[7d]))",
    "max by (exported_namespace, exported_pod) (max_over_time(DCGM_FI_DEV_FB_USED[7d]))",
    "max by (exported_namespace, exported_pod) (max_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE[7d]))",
    "count(kube_pod_info unless on (namespace, pod) kube_pod_container_resource_requests{resource='nvidia_com_gpu'})",
];

fn main() {
    let gpus: usize = env::var("GPUS").map_or(1000, |gpus| gpus.parse().unwrap()) / 8 * 8;
    let fleet = week(gpus);
    let server = blocks::serving(&format!("speed-{gpus}"), &fleet);
    let (home, window) =
        (Sandbox::with_settings(&format!("[[price]]\ngpu_hour = {GPU_HOUR}")), window_flags(fleet.window()));
    let live = format!("--prometheus {} {window}", server.url);
    let (collected, seconds, mib) = run_measured(home.command(&format!("collect --store history {live}")));
    let kilobytes =
        collected["clusters"][0]["bytes"].as_f64().unwrap() / 1000.0 / gpus as f64 * Millis::MONTH.hours() / WEEK;
    println!("collect {seconds:.1} s in {mib:.0} MiB, {kilobytes:.0} kB for a GPU-month");
    let audit = |source: &str| {
        let (audit, seconds, mib) = run_measured(home.command(&format!("audit {source}")));
        assert_eq!(audit["total"]["cost"], gpus as f64 * GPU_HOUR * WEEK);
        (seconds, mib)
    };
    let victoria_metrics = victoria_metrics(&format!("speed-victoria-{gpus}"), &fleet);
    let sources = [
        ("Prometheus, by remote read", live.clone()),
        ("Prometheus, by queries", format!("{live} --no-remote-read")),
        ("VictoriaMetrics, by bulk export", format!("--prometheus {} {window}", victoria_metrics.url)),
        ("the history store", format!("--store history {window}")),
    ];
    for (name, source) in sources {
        let turn = |_| {
            let (hand, (seconds, mib)) = (by_hand(&server, &fleet), audit(&source));
            [hand, seconds, seconds / hand, mib]
        };
        // The first turn warms the caches.
        let turns: Vec<[f64; 4]> = (0..=TURNS).map(turn).collect::<Vec<_>>().split_off(1);
        let [hand, seconds, ratio, mib] = std::array::from_fn(|column| median(turns.iter().map(|turn| turn[column])));
        println!(
            "{gpus} GPUs, 7 days, from {name}: {seconds:.2} s in {mib:.0} MiB, by hand {hand:.2} s, ratio {ratio:.2}"
        );
    }
}

/// A server with `fleet`. Its database is kept under `target/tmp/NAME` for the next run.
fn victoria_metrics(name: &str, fleet: &Fleet) -> Prometheus {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if folder.join("filled").exists() {
        return Prometheus::victoria_metrics_in(Release::Old, &folder);
    }
    let _ = fs::remove_dir_all(&folder);
    let server = Prometheus::victoria_metrics_in(Release::Old, &folder).filled(fleet).flushed();
    // Tests kill their servers, and this one keeps its newest samples in memory for a few seconds.
    thread::sleep(Duration::from_secs(10));
    fs::write(folder.join("filled"), "").unwrap();
    server
}

/// Nodes of eight GPUs. Half serve on a daily cycle, and half run jobs that each start with ten idle minutes.
fn week(gpus: usize) -> Fleet {
    let mut fleet = Fleet { hours: WEEK, scrape_seconds: 30, ..Fleet::default() };
    for index in 0..gpus / 8 {
        let node = Node { name: format!("n{index}"), gpus: 8, pool: format!("pool-{}", index % 4), ..Node::default() };
        let pod = |name: String| Pod {
            name: format!("team-{}/{name}", index % 20),
            node: node.name.clone(),
            ..Pod::default()
        };
        let level = |salt: usize| ((index * 7 + salt * 11) % 25 * 4) as f64;
        if index % 2 == 0 {
            fleet.pods.extend((0..4).map(|slot| Pod {
                gpus: vec![slot * 2, slot * 2 + 1],
                workload: Some(format!("api-{index}")),
                util: Load::Shaped(Shape {
                    from: vec![(8.0, level(0)), (20.0, (level(0) * 0.4).round())],
                    every: Some(24.0),
                    noise: 10.0,
                    ..Shape::default()
                }),
                ..pod(format!("api-{index}-{slot}"))
            }));
        } else {
            let (mut start, mut run) = (0.0, 0);
            while start < WEEK {
                let end = WEEK.min(start + ((index + run * 5) % 19 + 2) as f64);
                let util = Load::Shaped(Shape {
                    from: vec![(start, 0.0), (start + 1.0 / 6.0, level(run))],
                    noise: 10.0,
                    ..Shape::default()
                });
                fleet.pods.push(Pod {
                    hours: Some((start, end)),
                    gpus: (0..8).collect(),
                    kind: "Job".to_owned(),
                    util,
                    ..pod(format!("job-{index}-{run}"))
                });
                (start, run) = (end + 2.0, run + 1);
            }
        }
        fleet.nodes.push(node);
    }
    fleet
}

fn by_hand(server: &Prometheus, fleet: &Fleet) -> f64 {
    let (client, began) = (client(), Instant::now());
    for query in BY_HAND {
        let form = [("query", query.to_owned()), ("time", fleet.window().end.to_string())];
        let reply = client.post(format!("{}/api/v1/query", server.url)).form(&form).send().unwrap().text().unwrap();
        assert!(reply.contains("\"value\""), "{query}: {reply}");
    }
    began.elapsed().as_secs_f64()
}
