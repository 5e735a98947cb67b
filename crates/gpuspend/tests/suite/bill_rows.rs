//! The rows that real bills have beside a machine's plain hours.

use model::{Millis, Span};
use serde_json::{Value, json};
use synth::START;

use crate::billing::stored;
use crate::support::{Sandbox, costs, gap_codes, window_flags};

const SET: &str = "/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachinescalesets/set";
const HEADER: &str = "ChargePeriodStart,ChargePeriodEnd,ResourceId,ChargeDescription,ConsumedQuantity,EffectiveCost,ChargeCategory,\
                      ChargeClass,ConsumedUnit";

/// Its hours, and then its resource, description, quantity, cost and perhaps category and class.
pub type Row = (i64, i64, &'static str);

fn fleet() -> Sandbox {
    let text = format!(
        r#"hours = 48
        scrape_seconds = 150
        node = [
            {{ name = "aws", provider_id = "aws:///z/i-a" }},
            {{ name = "short", provider_id = "aws:///z/i-s", hours = [6, 12] }},
            {{ name = "set", provider_id = "azure://{SET}/virtualMachines/0" }},
            {{ name = "google", provider_id = "gce://mine/z/vm", hours = [2, 8] }},
        ]"#
    );
    stored(&text, "price = [{ gpu_hour = 100 }]")
}

fn span(from: i64, to: i64) -> Span {
    Span::new(START + Millis::HOUR * from, START + Millis::HOUR * to)
}

pub fn rows(all: &[Row]) -> String {
    let row = |(from, to, rest): &Row| {
        let (Span { start, end }, rest) = (span(*from, *to), rest.replace("SET", SET));
        let rest = rest.replace("GCE/", "//compute.googleapis.com/projects/");
        format!("{start},{end},{rest}{},Hours\n", ",".repeat(5 - rest.matches(',').count()))
    };
    [format!("{HEADER}\n")].into_iter().chain(all.iter().map(row)).collect()
}

fn cost(sandbox: &Sandbox, window: Span, all: &[Row]) -> Value {
    sandbox.write("bill.csv", rows(all));
    sandbox.json(&format!("cost --by node --store history --bill bill.csv {}", window_flags(window)))
}

#[test]
fn extras_corrections_and_discounts_change_the_cost_and_not_the_hours() {
    let sandbox = fleet();
    let cases: [(&str, &[Row], f64); 9] = [
        ("short", &[(0, 24, "i-s,g5.xlarge,6,60"), (0, 24, "i-s,Marketplace software g5.xlarge,6,6")], 66.0),
        ("set", &[(0, 48, "SET,NC4as T4,48,24"), (0, 48, "SET,Ubuntu Pro,192,5"), (0, 48, "SET,Public IP,48,1")], 30.0),
        ("set", &[(0, 48, "SET,NC4as T4,48,24"), (0, 48, "SET,NC4as T4,48,-4,Usage,Correction")], 20.0),
        ("aws", &[(0, 48, "i-a,g5.xlarge,48,48"), (3, 4, "i-a,g5.xlarge,1,5,Usage,Correction")], 53.0),
        ("aws", &[(0, 48, "i-a,g5.xlarge,48,48"), (0, 48, "i-a,g5.xlarge,-48,-48")], 0.0),
        ("aws", &[(0, 24, "i-a,g5.xlarge,24,24"), (24, 48, "i-a,g5.xlarge,24,0")], 24.0),
        ("aws", &[(0, 48, "i-a,g5.xlarge,48,48"), (0, 48, "i-a,A gift,,-9,Credit")], 48.0),
        ("google", &[(0, 24, "GCE/mine/vm,L4 GPU,6,10"), (0, 24, "GCE/mine/vm,Sustained use,,-3,Credit")], 7.0),
        ("google", &[(0, 24, "GCE/mine/vm,L4 GPU,6,10"), (0, 24, "GCE/other/vm,L4 GPU,6,10")], 10.0),
    ];
    for (node, all, expected) in cases {
        let cost = cost(&sandbox, span(0, 48), all);
        assert_eq!([&costs(&cost, "node")[node], &cost["bill"]["matched"]], [expected; 2], "{all:?}");
        assert!(!gap_codes(&cost).contains(&"repeated-bill"), "{all:?}");
    }
    let beside =
        [(0, 24, "i-s,g5.xlarge,6,6"), (0, 48, "i-a,A gift,,-9,Credit"), (0, 4, "i-a,g5.xlarge,4,2,Usage,Correction")];
    let bill = &cost(&sandbox, span(0, 48), &beside)["bill"];
    assert_eq!([&bill["credits"], &bill["billed"]], [-7.0, 6.0]);
}

#[test]
fn a_daily_row_that_the_window_cuts_counts_for_its_part() {
    // The machine at Google ran again later that day, and i-late only then.
    let all = [
        (0, 24, "GCE/mine/vm,L4 GPU,12,12"),
        (0, 24, "i-late,g5.xlarge,9,9"),
        (0, 24, "GCE/mine/x,G2 Instance Core,96,8"),
    ];
    let cost = cost(&fleet(), span(0, 12), &all);
    assert_eq!(json!([costs(&cost, "node")["google"], cost["bill"]["unmatched"]]), json!([6.0, 4.0]));
}

#[test]
fn two_exports_of_one_time_are_refused_and_two_parts_of_one_are_not() {
    let sandbox = fleet();
    let run = |first: Row, second| {
        sandbox.write("two/a.csv", rows(&[first]));
        sandbox.write("two/b.csv", rows(&[second]));
        sandbox.run(&format!("cost --store history --bill two {} -o json", window_flags(span(0, 24))))
    };
    for (first, second) in [
        ((0, 24, "i-a,$1 per g5.xlarge,24,24"), (0, 24, "i-a,$2 per g5.xlarge,24,48")),
        ((0, 24, "i-a,g5.xlarge,24,24"), (5, 6, "i-a,g5.xlarge,1,1")),
        ((0, 24, "i-s,g5.xlarge,6,6"), (0, 24, "i-s,g5.xlarge,6,5")),
        ((0, 24, "SET,NC4as T4,24,12"), (0, 24, "SET,NC4as T4,24,12")),
        ((0, 24, "GCE/mine/vm,L4 GPU,6,10"), (0, 24, "GCE/mine/vm,L4 GPU,6,9")),
    ] {
        run(first, second).assert_error(2, &["two/a.csv and two/b.csv", "count twice"]);
    }
    let half = (0, 24, "i-a,g5.xlarge,12,12");
    assert_eq!(run(half, half).json()["bill"]["matched"], 24.0);
    assert!(gap_codes(&cost(&sandbox, span(0, 24), &[(0, 24, "i-a,g5.xlarge,24,24"); 2])).contains(&"repeated-bill"));
}
