//! Times a drill-down beside a cold audit of the same real Prometheus, then loads the server and watches its memory.
//!
//! `GPUS`, `DAYS` and `REFRESHES` set the sizes. The first run at a size fills a database, which is kept under `target/tmp`.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

mod blocks;
mod mixed;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::Instant;
use std::{env, fs, thread};

use support::served::Served;
use support::server::{median, run_measured};
use support::{Sandbox, window_flags};

const TURNS: usize = 5;
const CLIENTS: usize = 50;
const TEAMS: usize = 20;

fn main() {
    let size = |name, usual: usize| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (gpus, days) = (size("GPUS", 1000), size("DAYS", 30));
    let fleet = mixed::fleet(gpus, days);
    let prometheus = blocks::serving(&format!("serve-{gpus}-{days}"), &fleet);
    let teams: String =
        (0..TEAMS).map(|number| format!("teams.namespaces.team-{number} = 'team-{number}'\n")).collect();
    let sandbox = Sandbox::with_settings(&format!("{}{teams}", mixed::SETTINGS));
    let source = format!("--prometheus {} {}", prometheus.url, window_flags(fleet.window()));
    let cold = median((0..TURNS).map(|_| run_measured(sandbox.command(&format!("audit {source}"))).1));
    sandbox.run(&format!("audit {source} --save report.html")).success();
    let kilobytes = fs::metadata(sandbox.path("report.html")).unwrap().len() / 1000;
    println!("{gpus} GPUs, {days} days: a cold audit takes {cold:.2} s, and its HTML is {kilobytes} kB");

    let served = Served::ready(&sandbox, &format!("{source} --refresh 1h"));
    let turns: Vec<Vec<f64>> =
        (0..TURNS).map(|turn| drill_down(turn).map(|page| seconds(&served, &page)).into()).collect();
    for (step, name) in ["clusters", "teams", "workloads", "pods", "timeline"].into_iter().enumerate() {
        let time = median(turns.iter().map(|turn| turn[step]));
        println!("  {name}: {:.0} ms, {:.3} of the audit", time * 1000.0, time / cold);
    }
    let began = Instant::now();
    let client = |number: usize| {
        let shared = ["", "teams", "cards", "findings", "plan", "metrics"].map(str::to_owned);
        let team = format!("team?name=team-{}", number % TEAMS);
        drill_down(TURNS + number).iter().chain(&shared).chain([&team]).map(|page| seconds(&served, page)).collect()
    };
    let times: Vec<Vec<f64>> = thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        clients.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (times, all) = (times.concat(), began.elapsed().as_secs_f64());
    let slowest = times.iter().copied().fold(0.0, f64::max);
    let (pages, ratio) = (times.len(), slowest / cold);
    println!(
        "{CLIENTS} clients: {pages} pages in {all:.1} s with no error, the slowest in {slowest:.2} s, {ratio:.2} of the audit"
    );
    drop(served);
    watch_memory(&mut Served::ready(&sandbox, &format!("{source} --refresh 1s")), size("REFRESHES", 100));
}

/// The pages of one drill-down. Those of two turns differ, so that none is answered from memory.
fn drill_down(turn: usize) -> [String; 5] {
    let (node, limit) = (turn % 5 * 4, format!("limit={}", 200 + turn));
    let cluster = format!("explore?{limit}&where=cluster%3Ddefault");
    let team = format!("{cluster}&where=team%3Dteam-{node}");
    let workload = format!("{team}&where=workload%3Dapi-{node}");
    [format!("explore?{limit}"), cluster, team, workload, format!("timeline?subject=pod/api-{node}-{}", turn / 5 % 7)]
}

fn seconds(served: &Served, page: &str) -> f64 {
    let (began, (status, body)) = (Instant::now(), served.get(page));
    assert!(status == 200 && !body.contains("Nothing matches"), "{page}: {status}");
    began.elapsed().as_secs_f64()
}

/// Each refresh is followed by a drill-down, whose replies are kept until the next.
fn watch_memory(served: &mut Served, refreshes: usize) {
    let after = |refresh: usize| {
        let status = served.wait_for(|status| status["refreshes"].as_u64().unwrap() > refresh as u64);
        assert_eq!(status["failures"], 0);
        drill_down(refresh).iter().for_each(|page| _ = seconds(served, page));
        served.server.memory()
    };
    let memory: Vec<f64> = (1..=refreshes).map(after).collect();
    let fifths: Vec<f64> = memory.chunks(refreshes.div_ceil(5)).map(|part| median(part.iter().copied())).collect();
    println!("{refreshes} refreshes, the median MiB of each fifth: {fifths:.0?}");
}
