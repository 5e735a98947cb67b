//! Times the plan of a month for a fleet, and for one ten times as large in the same four pools.
//!
//! `GPUS` sets the size of the smaller. Reading the history and drawing up its ledger are not timed.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

mod mixed;

use std::env;
use std::time::Instant;

use ledger::{Filter, Ledger};
use settings::Settings;

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TURNS: usize = 3;

fn main() {
    let gpus: usize = env::var("GPUS").map_or(1000, |gpus| gpus.parse().unwrap());
    let [small, large] = [gpus, gpus * 10].map(seconds);
    println!("ten times the fleet takes {:.1} times as long", large / small);
}

/// The median time of the rules and the plan.
fn seconds(gpus: usize) -> f64 {
    let (fleet, settings, filter) =
        (mixed::fleet(gpus, 30), Settings::parse(mixed::SETTINGS).unwrap(), Filter::default());
    let (history, day) = (loader::synthetic(&fleet, fleet.window()), "2026-12-01".parse().unwrap());
    let (ledger, mut steps) = (Ledger::new(&history, &settings, &[]), 0);
    let mut turns = [0.0; TURNS].map(|_| {
        let (began, findings) = (Instant::now(), rules::review(&ledger, &filter, day).findings);
        steps = plan::plan(&ledger, &findings, &plan::Request { only: &[], without: &[], filter: &filter, day })
            .steps
            .len();
        began.elapsed().as_secs_f64()
    });
    turns.sort_by(f64::total_cmp);
    println!("{gpus} GPUs, 30 days, {} pods: {steps} steps in {:.2} s", fleet.pods.len(), turns[TURNS / 2]);
    turns[TURNS / 2]
}
