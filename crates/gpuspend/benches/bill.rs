//! Measures the memory and the time of `cost --bill` on a bill of ten million rows, as CSV and as Parquet.
//!
//! `ROWS` sets their number.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::env;
use std::fs::File;
use std::io::{BufWriter, Write};

use model::{Millis, Span};
use support::server::run_measured;
use support::{Sandbox, duckdb, window_flags};
use synth::START;

const NODES: usize = 1000;
const HOURS: usize = 720;
const MOST_MIB: f64 = 300.0;

fn main() {
    let (rows, home) = (env::var("ROWS").map_or(10_000_000, |text| text.parse().unwrap()), Sandbox::new());
    let month = Span::starting(START, Millis::HOUR * HOURS as i64);
    // Nodes of one GPU each, which is the most rows for a fleet of that size.
    let mut nodes = BufWriter::new(File::create(home.path("nodes.prom")).unwrap());
    for node in 0..NODES {
        let series = [
            format!(r#"kube_node_info{{node="n{node}",provider_id="aws:///us-east-1a/i-{node:017x}"}}"#),
            format!(r#"kube_node_status_capacity{{node="n{node}",resource="nvidia_com_gpu"}}"#),
        ];
        for (name, hour) in series.iter().flat_map(|name| (0..HOURS).map(move |hour| (name, hour as i64))) {
            writeln!(nodes, "{name} 1 {}", (START + Millis::HOUR * hour).0).unwrap();
        }
    }
    nodes.flush().unwrap();

    let mut bill = BufWriter::new(File::create(home.path("bill.csv")).unwrap());
    writeln!(bill, "ChargePeriodStart,ChargePeriodEnd,BillingCurrency,ChargeCategory,ResourceId,ChargeDescription,ConsumedQuantity,ConsumedUnit,EffectiveCost").unwrap();
    for row in 0..rows {
        let (resource, Span { start, end }) =
            (row / HOURS, Span::starting(START + Millis::HOUR * (row % HOURS) as i64, Millis::HOUR));
        let machine = if resource < NODES + 100 { "g5.xlarge" } else { "m5.large" };
        let cost = 1.0 + (row % 7) as f64 / 100.0;
        writeln!(bill, "{start},{end},USD,Usage,i-{resource:017x},Linux {machine} Instance Hour,1,Hours,{cost}")
            .unwrap();
    }
    bill.flush().unwrap();
    duckdb::query(&home, "COPY (FROM 'bill.csv') TO 'bill.parquet'");

    for flags in ["", "--bill bill.csv", "--bill bill.parquet"] {
        let (cost, seconds, mib) =
            run_measured(home.command(&format!("cost --file nodes.prom {} {flags}", window_flags(month))));
        println!("{flags:19} {} rows: {seconds:.1} s in {mib:.0} MiB", cost["bill"]["rows"].as_u64().unwrap_or(0));
        assert!(
            flags.is_empty()
                || (cost["bill"]["rows"] == rows && cost["bill"]["matched"] == cost["total"]["cost"] && mib < MOST_MIB)
        );
    }
}
