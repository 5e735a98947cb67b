//! Runs each command on a fleet, and on that fleet with ten times the nodes, teams, pending pods, pools or days.
//!
//! `GROWS` lists the rows to run. The first run fills a database and a history store for each, under `target/tmp`.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

mod blocks;
mod mixed;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::{env, fs};

use support::server::{median, run_measured};
use support::{Sandbox, window_flags};
use synth::{Fleet, Pod};

const TURNS: usize = 3;
const BASE: Size = Size { nodes: 100, teams: 20, pending: 1000, pools: 4, days: 3 };
/// `WINDOW` stands for the fleet's time, `HALF` for its second half, and `LIVE` and `STORE` for the two sources.
const COMMANDS: [&str; 12] = [
    "audit LIVE WINDOW",
    "audit LIVE WINDOW --no-remote-read",
    "audit STORE WINDOW",
    "cost STORE WINDOW --by team,pool,day --share-unallocated",
    "plan STORE WINDOW",
    "inspect node/n0 STORE WINDOW",
    "compare STORE HALF",
    "statement 2026-11 STORE",
    "digest STORE HALF",
    "prices STORE WINDOW",
    "doctor STORE WINDOW",
    "collect LIVE WINDOW --store scratch",
];

#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    teams: usize,
    pending: usize,
    pools: usize,
    days: usize,
}

fn main() {
    let Size { nodes, teams, pending, pools, days } = BASE;
    let grown = [
        ("teams", Size { teams: teams * 10, ..BASE }),
        ("pending", Size { pending: pending * 10, ..BASE }),
        ("pools", Size { pools: pools * 10, ..BASE }),
        ("days", Size { days: days * 10, ..BASE }),
        ("nodes", Size { nodes: nodes * 10, ..BASE }),
        ("fleet", Size { nodes: nodes * 10, teams: teams * 10, pending: pending * 10, pools: pools * 10, days }),
    ];
    let (base, chosen) = (measure("base", BASE), env::var("GROWS").ok());
    for (name, size) in grown.into_iter().filter(|(name, _)| chosen.as_ref().is_none_or(|all| all.contains(name))) {
        println!("ten times the {name}: the ratios of CPU time and of peak memory");
        for (command, (large, small)) in COMMANDS.iter().zip(measure(name, size).iter().zip(&base)) {
            let [cpu, memory] = [0, 1].map(|figure| large[figure] / small[figure]);
            println!("  {cpu:5.1} {memory:5.1}  {command} ({:.2} s, {:.0} MiB)", large[0], large[1]);
        }
    }
}

/// The CPU seconds and the peak MiB of each command.
fn measure(name: &str, size: Size) -> [[f64; 2]; COMMANDS.len()] {
    let fleet = fleet(size);
    let (server, window) = (blocks::serving(&format!("growth-{name}"), &fleet), fleet.window());
    let teams = (0..size.teams).map(|team| format!("teams.namespaces.team-{team} = 'team-{team}'\n"));
    let home = Sandbox::with_settings(&format!("{}{}", mixed::SETTINGS, teams.collect::<String>()));
    let half = model::Span::new(window.start + model::Millis(window.length().0 / 2), window.end);
    let line = |command: &str| {
        let command = command.replace("WINDOW", &window_flags(window)).replace("HALF", &window_flags(half));
        let store = format!("--store {}/growth-{name}/history", env!("CARGO_TARGET_TMPDIR"));
        command.replace("LIVE", &format!("--prometheus {}", server.url)).replace("STORE", &store)
    };
    home.run(&line("collect LIVE STORE WINDOW")).success();
    COMMANDS.map(|command| {
        let turn = |_| {
            let _ = fs::remove_dir_all(home.path("scratch"));
            let (before, (.., mib)) = (children_cpu(), run_measured(home.command(&line(command))));
            [children_cpu() - before, mib]
        };
        let turns: Vec<[f64; 2]> = (0..if name == "base" { TURNS } else { 1 }).map(turn).collect();
        [0, 1].map(|figure| median(turns.iter().map(|turn| turn[figure])))
    })
}

/// The CPU seconds of the children that have ended. Linux counts them in hundredths.
fn children_cpu() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// The mixed fleet with its teams in every pool, and with pods that wait for an hour for a whole node.
fn fleet(size: Size) -> Fleet {
    let mut fleet = mixed::fleet(size.nodes * 8, size.days);
    fleet.nodes.iter_mut().enumerate().for_each(|(index, node)| node.pool = format!("pool-{}", index % size.pools));
    for pod in &mut fleet.pods {
        let name = pod.name.split_once('/').unwrap().1;
        let team = model::fingerprint(pod.workload.as_deref().unwrap_or(name).as_bytes()) as usize % size.teams;
        pod.name = format!("team-{team}/{name}");
    }
    let last_start = fleet.hours - 1.0;
    fleet.pods.extend((0..size.pending).map(|index| {
        let start = last_start * index as f64 / size.pending as f64;
        Pod {
            name: format!("team-{}/pending-{index}", index % size.teams),
            node: String::new(),
            hours: Some((start, start + 1.0)),
            gpus: Vec::new(),
            requests: Some([("nvidia.com/gpu".to_owned(), 8.0)].into()),
            phase: "Pending".to_owned(),
            kind: "Job".to_owned(),
            ..Pod::default()
        }
    }));
    fleet
}
