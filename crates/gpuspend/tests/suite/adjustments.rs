//! What corrects a closed month, and what only looks as if it did.

use model::{Millis, Span};
use serde_json::{Value, json};
use synth::START;

use crate::bill_rows::{Row, rows};
use crate::billing::stored_for;
use crate::support::prometheus::Prometheus;
use crate::support::{Sandbox, assert_has, fleet, gap_text};

const OCTOBER: Row = (-48, -24, "i-a,g5.xlarge,24,12");
const NOVEMBER: Row = (-24, 0, "i-a,g5.xlarge,24,6");
const PRICE: &str = "price = [{ gpu_hour = 1 }]";

/// The last day of October, and the first of November.
fn two_days(settings: &str) -> Sandbox {
    let fleet = r#"hours = 1
        node = [{ hours = [-48, 1], provider_id = "aws:///us-east-1a/i-a", instance_type = "g5.xlarge", model = "NVIDIA A10G" }]"#;
    stored_for(Span::new(START - Millis::DAY * 2, START), fleet, settings)
}

fn statement(sandbox: &Sandbox, words: &str, bill: &[Row]) -> Value {
    sandbox.write("bill.csv", rows(bill));
    sandbox.json(&format!("statement {words} --store history {}", if bill.is_empty() { "" } else { "--bill bill.csv" }))
}

#[test]
fn a_correction_is_not_taken_back_when_its_bill_is_no_longer_given() {
    let sandbox = two_days(PRICE);
    statement(&sandbox, "2026-10 --close --partial", &[]);
    assert_eq!(statement(&sandbox, "2026-11 --close --partial", &[OCTOBER, NOVEMBER])["total"]["adjustments"], -12.0);
    let december = statement(&sandbox, "2026-12", &[NOVEMBER]);
    assert_eq!(december["total"]["cost"], 0.0);
    assert_has(&gap_text(&december, "no-adjustment"), &["2026-10 is closed", "by a bill"]);
}

#[test]
fn a_correction_in_a_later_bill_is_not_the_whole_bill_of_its_month() {
    let (sandbox, correction) = (two_days(PRICE), (-48, -24, "i-a,g5.xlarge,24,5,Usage,Correction"));
    statement(&sandbox, "2026-10 --close --partial", &[OCTOBER]);
    let adjustments = |bill: &[_]| statement(&sandbox, "2026-11", bill)["total"]["adjustments"].clone();
    assert_eq!(adjustments(&[NOVEMBER, correction]), 0.0);
    assert_eq!(adjustments(&[NOVEMBER, (-48, -36, "i-a,g5.xlarge,12,1")]), 0.0);
    assert_eq!(adjustments(&[OCTOBER, NOVEMBER, correction]), 5.0);
}

#[test]
fn a_closed_month_keeps_its_list_prices_and_its_edges() {
    let sandbox = two_days("catalog_file = 'prices.csv'");
    assert_eq!(statement(&sandbox, "2026-10 --close --partial", &[])["total"]["cost"], 24.14);
    sandbox.write("prices.csv", "provider,region,instance_type,node_hour\naws,us-east-1,g5.xlarge,2\n");
    sandbox.write("gpuspend.toml", "catalog_file = 'prices.csv'\ntimezone = 'Asia/Kolkata'");
    let november = statement(&sandbox, "2026-11", &[]);
    assert_eq!(json!([november["total"]["cost"], november["period"][0]]), json!([48.0, "2026-11-01T00:00:00Z"]));
}

fn adjusted_under(sandbox: &Sandbox, month: &str, settings: &str) -> Value {
    sandbox.write("gpuspend.toml", settings);
    statement(sandbox, month, &[])["total"]["adjustments"].clone()
}

#[test]
fn a_closed_month_keeps_its_prices_unless_one_is_dated_into_it() {
    let sandbox = two_days(PRICE);
    statement(&sandbox, "2026-10 --close --partial", &[]);
    for (settings, adjustment) in [
        ("", 0.0),
        ("price = [{ gpu_hour = 3 }]", 0.0),
        ("price = [{ gpu_hour = 3, from = 2026-11-01 }]", 0.0),
        ("price = [{ gpu_hour = 3, committed = true, until = 2027-06-30 }]", 0.0),
        ("price = [{ gpu_hour = 3 }, { gpu_hour = 5, from = 2026-10-01 }]", 0.0),
        ("price = [{ gpu_hour = 1 }]\ncommitment = [{ hourly = 9, discount = 0.5 }]", 0.0),
        ("price = [{ gpu_hour = 3, from = 2026-10-01 }]", 48.0),
        ("price = [{ gpu_hour = 2, until = 2026-10-31 }, { gpu_hour = 3 }]", 24.0),
        ("commitment = [{ hourly = 0.5, discount = 0.5, from = 2026-10-31 }]", -12.0),
    ] {
        assert_eq!(adjusted_under(&sandbox, "2026-11", settings), adjustment, "{settings}");
    }
}

#[test]
fn a_correction_stays_when_its_price_is_tidied_away() {
    let sandbox = two_days(PRICE);
    statement(&sandbox, "2026-10 --close --partial", &[]);
    let corrected = "price = [{ gpu_hour = 2, until = 2026-10-31 }, { gpu_hour = 1 }]";
    assert_eq!(adjusted_under(&sandbox, "2026-11 --close --partial", corrected), 24.0);
    assert_eq!(adjusted_under(&sandbox, "2026-12", PRICE), 0.0);
}

#[test]
fn a_dated_price_that_was_there_already_corrects_nothing() {
    let sandbox = two_days("price = [{ gpu_hour = 1 }, { gpu_hour = 5, from = 2026-07-01 }]");
    statement(&sandbox, "2026-10 --close --partial", &[]);
    assert_eq!(
        adjusted_under(&sandbox, "2026-11", "price = [{ gpu_hour = 5, from = 2026-07-01, until = 2027-01-31 }]"),
        0.0
    );
}

#[test]
fn a_commitment_corrects_only_what_it_says_anew_of_the_month() {
    let plan = |hourly: f64, until: &str| format!("{{ hourly = {hourly}, from = 2026-07-01, until = {until} }}");
    let with = |entries: String| format!("{PRICE}\ncommitment = [{entries}]");
    let sandbox = two_days(&with(format!("{{ hourly = 1, until = 2026-10-31 }}, {}", plan(2.0, "2026-12-31"))));
    statement(&sandbox, "2026-10 --close --partial", &[]);
    assert_eq!(adjusted_under(&sandbox, "2026-11", &with(plan(2.0, "2027-12-31"))), 0.0);
    let typo = with(format!("{{ hourly = 1, until = 2026-10-31 }}, {}", plan(20.0, "2026-10-31")));
    assert_eq!(adjusted_under(&sandbox, "2026-11 --close --partial", &typo), 432.0);
    assert_eq!(adjusted_under(&sandbox, "2026-12", &typo.replace("hourly = 20", "hourly = 2")), -432.0);
}

#[test]
fn a_closed_month_keeps_its_exchange_rate() {
    let sandbox = two_days("currency = 'EUR'\nusd_rate = 0.9");
    statement(&sandbox, "2026-10 --close --partial", &[]);
    assert_eq!(adjusted_under(&sandbox, "2026-11", "currency = 'EUR'\nusd_rate = 0.8"), 0.0);
}

#[test]
fn a_month_that_was_never_collected_is_not_closed() {
    let sandbox = stored_for(
        Span::new(START - Millis::DAY * 2, START - Millis::DAY),
        "hours = 1\nnode = [{ hours = [-48, 1] }]",
        PRICE,
    );
    statement(&sandbox, "2026-10 --close --partial", &[]);
    sandbox
        .run("statement 2026-11 --store history --close --partial")
        .assert_error(1, &["nothing of it is in the store"]);
}

/// October 2026, on one GPU.
fn october(outage: &str) -> Sandbox {
    let fleet = format!("hours = 1\nscrape_seconds = 240\nnode = [{{ hours = [-769, 1] }}]\noutage = [{outage}]");
    stored_for(Span::new(START - Millis::DAY * 32, START - Millis::DAY), &fleet, PRICE)
}

#[test]
fn a_month_closes_only_if_it_is_whole_or_on_purpose() {
    let close = "statement 2026-10 --store history --close";
    for hours in ["[-800, -700]", "[-400, -390]", "[-30, 2]"] {
        let sandbox = october(&format!("{{ hours = {hours} }}"));
        sandbox.run(close).assert_error(1, &["was not closed", "has no data for", "--partial"]);
        assert!(sandbox.json(&format!("{close} --partial"))["closed_at"].is_string());
    }
    assert_eq!(october("{ hours = [-400, -399.5] }").json(close)["total"]["cost"], 744.0);
}

#[test]
fn a_bill_with_repeated_rows_closes_no_month() {
    let (sandbox, row) = (october(""), (-768, -24, "n1,g5.xlarge,744,744"));
    sandbox.write("bill.csv", rows(&[row, row]));
    sandbox.run("statement 2026-10 --store history --bill bill.csv --close").assert_error(1, &["repeated rows"]);
}

#[test]
fn a_source_that_has_forgotten_most_of_the_month_does_not_beat_the_store() {
    let prometheus = Prometheus::of(&fleet("starts = -30\nhours = 7\nnode = [{}]"));
    let closed =
        october("").json(&format!("statement 2026-10 --store history --prometheus {} --close", prometheus.url));
    assert_eq!(closed["total"]["cost"], 744.0);
}
