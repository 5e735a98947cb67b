//! What prepaid capacity saves at renewal, and how much of it to commit to.

use std::collections::BTreeSet;

use finance::Demand;
use model::{Millis, Span};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use report::documents::{Commit, Plan};
use request::{CommitTerms, Request};
use scenarios::Audited;
use settings::Settings;
use synth::START;

use crate::support::{Sandbox, assert_has, fleet};

const MONTH: f64 = 730.0;
const ONE_SPARE: &str = "node = [{ name = 'n1' }, { name = 'spare' }]\npod = [{ name = 'ml/a' }]";

pub fn audited(text: &str, settings: &str) -> Audited {
    let fleet = fleet(text);
    Audited::new(loader::synthetic(&fleet, fleet.window()), Settings::parse(settings).unwrap())
}

/// A fleet of `hours`, with one busy node of the namespace for each of `spans`.
pub fn busy(hours: u32, spans: impl IntoIterator<Item = (&'static str, u32, u32)>) -> String {
    let node = |(number, (namespace, from, to))| {
        format!(
            "[[node]]\nname = 'n{number}'\nhours = [{from}, {to}]\n\
             [[pod]]\nname = '{namespace}/p{number}'\nnode = 'n{number}'\nhours = [{from}, {to}]\n"
        )
    };
    format!("hours = {hours}\nscrape_seconds = 240\n{}", spans.into_iter().enumerate().map(node).collect::<String>())
}

/// Cash now and at renewal for an hour, and the day.
fn gains(text: &str, settings: &str) -> (f64, f64, Option<String>) {
    let Plan { totals, .. } = audited(text, settings).document(Request::Plan(Default::default(), Default::default()));
    let hourly = |monthly: f64| (monthly / MONTH * 100.0).round() / 100.0;
    (hourly(totals.monthly_saving), hourly(totals.monthly_saving_at_renewal), totals.renews_on)
}

fn commit(text: &str, settings: &str, discount: Option<f64>) -> Commit {
    audited(text, settings).document(Request::Commit(Default::default(), CommitTerms::new(discount, None)))
}

#[test]
fn a_prepaid_node_saves_at_renewal_and_not_now() {
    let dated = "price = [{ node_hour = 8, committed = true, until = 2027-06-30 }]";
    assert_eq!(gains(ONE_SPARE, dated), (0.0, 8.0, Some("2027-06-30".to_owned())));
    assert_eq!(gains(ONE_SPARE, "price = [{ node_hour = 8, committed = true }]"), (0.0, 8.0, None));
    assert_eq!(gains(ONE_SPARE, "price = [{ node_hour = 8 }]"), (8.0, 0.0, None));
}

#[test]
fn a_prepaid_node_that_some_hours_need_saves_nothing_at_renewal() {
    let text = "node = [{ name = 'n1' }, { name = 'n2' }]\n\
                pod = [{ name = 'ml/a' }, { name = 'ml/b', node = 'n2', hours = [2, 6] }]";
    assert_eq!(gains(text, "price = [{ node_hour = 8, committed = true }]"), (0.0, 0.0, None));
}

#[test]
fn under_a_savings_plan_the_spend_above_it_is_cash_and_the_rest_waits_for_its_end() {
    // It covers 15 of the 20 an hour. With one node, 5 of those are not used, for which 3 were paid.
    let settings = "price = [{ node_hour = 10 }]\ncommitment = [{ hourly = 9, discount = 0.4, until = 2027-03-31 }]";
    let renewed = settings.replace("31 }]", "31 }, { hourly = 9, discount = 0.4, from = 2027-04-01 }]");
    for settings in [settings, &renewed] {
        assert_eq!(gains(ONE_SPARE, settings), (5.0, 3.0, Some("2027-03-31".to_owned())));
    }
}

#[test]
fn a_commitment_of_next_year_takes_no_cash_from_the_plan() {
    let settings = "price = [{ node_hour = 10 }]\ncommitment = [{ hourly = 99, from = 2027-04-01 }]";
    assert_eq!(gains(ONE_SPARE, settings), (10.0, 0.0, None));
}

#[test]
fn what_is_prepaid_today_does_not_change_what_to_reserve() {
    let nodes = |settings: &str| {
        let commit = Sandbox::with_settings(settings).json("commit --demo --discount 0.4");
        let options = commit["options"].as_array().unwrap().iter();
        options.map(|option| (option["key"].to_string(), option["nodes"].as_u64())).collect::<BTreeSet<_>>()
    };
    let prepaid = "price = [{ match = { pool = 'a100' }, committed = true }]\n\
                   commitment = [{ match = { pool = 'h100' }, hourly = 280, discount = 0.3 }]";
    assert_eq!(nodes(prepaid), nodes(""));
}

#[test]
fn a_node_is_reserved_if_it_is_needed_for_long_enough() {
    let days = |from: u32, to: u32| (0..7).map(move |day| ("ml", 24 * day + from, 24 * day + to));
    let text = busy(168, [("ml", 0, 168)].into_iter().chain(days(6, 18)).chain(days(9, 15)));
    for (discount, nodes, savings) in [(0.4, 1, [4.0, 2.75, 1.5]), (0.6, 2, [7.0, 4.5, 0.75])] {
        let option = &commit(&text, "price = [{ node_hour = 10 }]", Some(discount)).options[0];
        let monthly = [option.monthly_saving, option.monthly_saving_at_three_quarters, option.monthly_saving_at_half];
        assert_eq!(option.nodes, Some(nodes));
        assert!(
            monthly.iter().zip(savings).all(|(monthly, hourly)| (monthly.unwrap() / MONTH - hourly).abs() < 0.05),
            "{monthly:?}"
        );
    }
}

#[test]
fn a_renewal_leaves_out_the_waste_and_names_its_discount() {
    let text = ONE_SPARE.replace("' }", "', instance_type = 'g5.xlarge' }").replacen(
        "'ml/a', instance_type = 'g5.xlarge'",
        "'ml/a'",
        1,
    );
    let Commit { options, expires, .. } =
        commit(&text, "price = [{ node_hour = 0.6, committed = true, until = 2027-06-30 }]", None);
    let option = &options[0];
    assert_eq!((option.nodes, option.nodes_without_plan, option.prepaid_nodes), (Some(1), Some(2), 2));
    assert_eq!(option.discount, Some(0.37));
    assert_has(option.discount_source.as_ref().unwrap(), &["g5.xlarge", "2026-01-21"]);
    assert_eq!((&*expires[0].until, expires[0].nodes, expires[0].monthly_cost), ("2027-06-30", Some(2), 876.0));
}

#[test]
fn owned_nodes_are_not_reserved_and_an_unknown_discount_is_not_guessed() {
    assert!(commit(ONE_SPARE, "price = [{ owned = { purchase = 1, years = 1 } }]", Some(0.4)).options.is_empty());
    let text = "node = [{ instance_type = 'acme' }]\npod = [{}]";
    assert_eq!(commit(text, "price = [{ node_hour = 1 }]", None).options[0].nodes, None);
}

#[test]
fn terms_and_windows_that_make_no_sense_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("commit --demo --discount 40").assert_error(2, &["0.4 or 40%"]);
    sandbox.run("commit --demo --term 0").assert_error(2, &["from 1 to 120"]);
    sandbox.run("commit --demo --window 6h").assert_error(2, &["at least a day", "6 h"]);
    sandbox.run("forecast --demo --window 3d").assert_error(2, &["at least a week", "72 h"]);
    sandbox.run("forecast 2026-13 --demo").assert_error(2, &["not a month or a quarter"]);
    sandbox.run("forecast 2031-01 --demo").assert_error(2, &["15 months"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 200, failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_count_of_nodes_costs_less_than_the_advised_one(
        nodes in prop::collection::vec((0..48_i64, 0..48_i64), 0..12),
        percent in 0..100_u32,
        scale in prop::sample::select(vec![0.5, 0.75, 1.0]),
    ) {
        let discount = f64::from(percent) / 100.0;
        let span = |(from, hours): &(i64, i64)| Span::starting(START + Millis::HOUR * *from, Millis::HOUR * *hours);
        let demand = Demand::of(nodes.iter().map(span), span(&(0, 48)));
        let needed = |hour: i64| nodes.iter().filter(|(from, hours)| (*from..from + hours).contains(&hour)).count() as f64;
        let cost = |reserved: usize, scale: f64| {
            let of_hour = |hour| reserved as f64 * (1.0 - discount) + (needed(hour) * scale - reserved as f64).max(0.0);
            (0..48).map(of_hour).sum::<f64>() / 48.0
        };
        let advised = demand.worth_reserving(discount);
        for reserved in 0..=nodes.len() + 1 {
            prop_assert!(cost(advised, 1.0) <= cost(reserved, 1.0) + 1e-6);
            prop_assert!((demand.saved(reserved, discount, scale) - (cost(0, scale) - cost(reserved, scale))).abs() < 1e-6);
        }
    }
}
