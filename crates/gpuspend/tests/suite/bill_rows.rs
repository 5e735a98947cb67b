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

/// Two nodes of one type for a day, under a Cost and Usage Report with these rows. A row that ends in `@FROM..TO` is
/// for those hours.
fn under_report(all: &[&str]) -> Sandbox {
    let sandbox = stored(
        r#"scrape_seconds = 150
        node = [
            { gpus = 8, instance_type = "p5.48xlarge", provider_id = "aws:///z/i-a" },
            { name = "n2", gpus = 8, instance_type = "p5.48xlarge", provider_id = "aws:///z/i-b", hours = [0, 12] },
        ]"#,
        "",
    );
    let columns = "usage_start_date usage_end_date currency_code line_item_type resource_id usage_type usage_amount unblended_cost";
    let header: String = columns.split(' ').map(|name| format!("line_item_{name},")).collect();
    let row = |row: &&str| {
        let (Span { start, end }, row) = match row.split_once('@') {
            Some((row, hours)) => {
                let (from, to) = hours.split_once("..").unwrap();
                (span(from.parse().unwrap(), to.parse().unwrap()), row)
            }
            None => (span(0, 24), *row),
        };
        let row = row.replace("ARN", "arn:aws:ec2:us-east-1:1:capacity-reservation/cr-1");
        format!("{start},{end},USD,{row},Hrs,p5.48xlarge\n")
    };
    sandbox.write(
        "cur.csv",
        format!("{header}pricing_unit,product_instance_type\n{}", String::from_iter(all.iter().map(row))),
    );
    sandbox
}

#[test]
fn a_reservation_or_a_capacity_block_is_prepaid_and_its_unused_hours_are_unused_commitment() {
    let kept = "Usage,ARN,Reservation:p5.48xlarge,48,0";
    let reservation = [
        "Usage,i-a,BoxUsage:p5.48xlarge,24,240",
        "Usage,i-b,BoxUsage:p5.48xlarge,12,120",
        "Usage,ARN,UnusedBox:p5.48xlarge,12,120",
        kept,
    ];
    let block = [
        "Usage,i-a,BoxUsage:p5.48xlarge,24,0",
        "Usage,i-b,BoxUsage:p5.48xlarge,12,0",
        "Fee,ARN,CapacityBlockFee:p5.48xlarge,1,480",
        kept,
    ];
    for all in [reservation, block] {
        let (sandbox, flags) =
            (under_report(&all), format!("--store history --bill cur.csv {}", window_flags(span(0, 24))));
        let cost = sandbox.json(&format!("cost --by node {flags}"));
        assert_eq!(costs(&cost, "node"), json!({ "n1": 240.0, "n2": 120.0 }), "{all:?}");
        assert_eq!([&cost["bill"]["unused_commitment"], &cost["bill"]["unmatched"]], [120.0, 0.0], "{all:?}");
        assert_eq!(sandbox.json(&format!("plan {flags}"))["monthly_saving"], 0.0, "{all:?}");
    }
}

#[test]
fn each_block_is_paid_once_beside_its_extension_another_block_or_a_reservation() {
    let cost = |all: &[&str]| {
        let flags = format!("--store history --bill cur.csv {}", window_flags(span(0, 24)));
        under_report(all).json(&format!("cost --by node {flags}"))
    };
    let (fee, kept) = ("Fee,ARN,CapacityBlockFee:p5.48xlarge,1,240", "Usage,ARN,Reservation:p5.48xlarge,24,0");
    let (other_fee, other_kept) = (&fee.replace("ARN", "ARN2"), &kept.replace("ARN", "ARN2"));
    let second_node = "Usage,i-b,BoxUsage:p5.48xlarge,12,120";
    let cases: [(&[&str], f64); 4] = [
        (&[&format!("{fee}@-6..18"), &format!("{fee}@18..42"), second_node], 0.0),
        (&[&format!("{fee}@-6..18"), &format!("{other_fee}@18..42"), second_node], 0.0),
        (&[fee, kept, other_fee, other_kept], 120.0),
        (&[kept, second_node, other_fee, other_kept], 0.0),
    ];
    for (all, unused) in cases {
        let cost = cost(all);
        assert_eq!(costs(&cost, "node"), json!({ "n1": 240.0, "n2": 120.0 }), "{all:?}");
        assert_eq!(cost["bill"]["unused_commitment"], unused, "{all:?}");
    }
    assert!(gap_codes(&cost(&[fee, fee, kept])).contains(&"repeated-bill"));
}

#[test]
fn a_block_whose_fee_or_whose_end_is_not_in_the_bill_is_still_prepaid() {
    let flags = format!("--store history --bill cur.csv {}", window_flags(span(0, 24)));
    let sandbox = under_report(&["Usage,i-a,BoxUsage:p5.48xlarge,24,0", "Usage,ARN,Reservation:p5.48xlarge,48,0"]);
    assert_eq!(sandbox.json(&format!("plan {flags}"))["monthly_saving"], 0.0);

    let sandbox = under_report(&[
        "Fee,ARN,CapacityBlockFee:p5.48xlarge,1,9000@0..1",
        "Usage,ARN,Reservation:p5.48xlarge,40,0@0..20",
    ]);
    let bill = &sandbox.json(&format!("cost {flags}"))["bill"];
    assert_eq!([&bill["matched"], &bill["unmatched"]], [0.0, 9000.0]);
}

#[test]
fn a_daily_row_that_comes_twice_is_repeated_even_if_the_day_has_room_for_both() {
    let row = (0, 24, "i-s,g5.xlarge,6,60");
    assert!(gap_codes(&cost(&fleet(), span(0, 48), &[row, row])).contains(&"repeated-bill"));
}
