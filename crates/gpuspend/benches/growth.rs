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

use model::{Millis, Span};
use support::prometheus::Prometheus;
use support::server::{median, run_measured};
use support::{Sandbox, window_flags};
use synth::{Fleet, Pod};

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
    let (base, chosen) = (Served::of("base", BASE), env::var("GROWS").ok());
    for (name, size) in grown.into_iter().filter(|(name, _)| chosen.as_ref().is_none_or(|all| all.contains(name))) {
        let larger = Served::of(name, size);
        println!("ten times the {name}: the ratios of CPU time and of peak memory");
        for command in COMMANDS {
            // The base runs on both sides of the larger fleet, since the machine's speed drifts.
            let runs = [&base, &base, &larger, &base, &base].map(|served| served.measure(command));
            let [seconds, mib] = runs[2];
            let ratio = |figure: usize| runs[2][figure] / median([0, 1, 3, 4].into_iter().map(|run| runs[run][figure]));
            println!("  {:5.1} {:5.1}  {command} ({seconds:.2} s, {mib:.0} MiB)", ratio(0), ratio(1));
        }
    }
}

/// A fleet in a Prometheus and in a history store.
struct Served {
    prometheus: Prometheus,
    store: String,
    window: Span,
    home: Sandbox,
}

impl Served {
    fn of(name: &str, size: Size) -> Self {
        let fleet = fleet(size);
        let teams = (0..size.teams).map(|team| format!("teams.namespaces.team-{team} = 'team-{team}'\n"));
        let served = Self {
            prometheus: blocks::serving(&format!("growth-{name}"), &fleet),
            store: format!("--store {}/growth-{name}/history", env!("CARGO_TARGET_TMPDIR")),
            window: fleet.window(),
            home: Sandbox::with_settings(&format!("{}{}", mixed::SETTINGS, teams.collect::<String>())),
        };
        served.measure("collect LIVE STORE WINDOW");
        served
    }

    /// The CPU seconds and the peak MiB of `command`.
    fn measure(&self, command: &str) -> [f64; 2] {
        let half = Span::new(self.window.start + Millis(self.window.length().0 / 2), self.window.end);
        let line = command.replace("WINDOW", &window_flags(self.window)).replace("HALF", &window_flags(half));
        let line = line.replace("LIVE", &format!("--prometheus {}", self.prometheus.url)).replace("STORE", &self.store);
        let _ = fs::remove_dir_all(self.home.path("scratch"));
        let (before, (.., mib)) = (children_cpu(), run_measured(self.home.command(&line)));
        [children_cpu() - before, mib]
    }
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
