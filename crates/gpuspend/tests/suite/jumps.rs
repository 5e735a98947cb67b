//! `spend-jump`: in the audit, and where it reads further back.

use ledger::DailyForecast;
use model::{Millis, Span};
use report::documents::{Audit, Finding};
use request::Request;
use settings::{RuleName, Settings};
use synth::START;

use crate::billing::stored_for;
use crate::forecasts::traces;
use crate::prepaid::{audited, busy};
use crate::support::assert_has;
use crate::support::served::Served;

const SETTINGS: &str =
    "price = [{ node_hour = 10 }]\nteams.namespaces = { office = 'office', lab = 'lab', new = 'new' }";

/// Three weeks. The office works from Monday to Friday, and the lab always has a node.
fn weeks(more: &[(&'static str, u32, u32)]) -> String {
    busy(504, (0..3).map(|week| ("office", 168 * week, 168 * week + 120)).chain([("lab", 0, 504)]).chain(more.to_vec()))
}

fn jumps(fleet: &str, settings: &str) -> Vec<Finding> {
    let audit: Audit = audited(fleet, settings).document(Request::Audit(Default::default(), vec![RuleName::SpendJump]));
    audit.findings
}

#[test]
fn a_jump_names_its_workloads_and_a_monday_is_none() {
    assert!(jumps(&weeks(&[]), SETTINGS).is_empty());
    let [jump] = &jumps(&weeks(&[("lab", 456, 504), ("lab", 456, 504)]), SETTINGS)[..] else { panic!() };
    assert_eq!((&*jump.subject.name, jump.at_stake.cost), ("lab", 480.0));
    assert_eq!(jump.summary, "On 2026-11-21 it spent 3.0 times its forecast. The rise is in lab/p4, lab/p5.");
    assert_eq!(jumps(&weeks(&[("new", 480, 504)]), SETTINGS).len(), 1);
    assert_eq!(
        jumps(&weeks(&[("lab", 456, 504)]), "currency = 'EUR'\nteams.namespaces = { lab = 'lab', office = 'o' }").len(),
        1
    );
}

#[test]
fn too_little_history_an_outage_and_a_new_name_are_no_jump() {
    assert!(jumps(&busy(312, [("lab", 0, 312), ("lab", 288, 312), ("lab", 288, 312)]), SETTINGS).is_empty());
    assert!(jumps(&(weeks(&[]) + "[[outage]]\nhours = [150, 400]"), SETTINGS).is_empty());
    assert!(jumps(&busy(504, [("lab", 0, 432), ("new", 432, 504)]), SETTINGS).is_empty());
}

#[test]
fn the_digest_the_dashboard_and_the_metrics_read_further_back() {
    let settings = format!("{SETTINGS}\nbudget = [{{ team = 'office', monthly = 1, quarterly = 2 }}]");
    let sandbox =
        stored_for(Span::starting(START, Millis::DAY * 21), &weeks(&[("lab", 480, 504), ("lab", 480, 504)]), &settings);
    assert!(!sandbox.json("audit --store history")["findings"].to_string().contains("spend-jump"));
    assert_has(&sandbox.run("digest --store history").success(), &["Its spend jumped, by $480"]);
    let served = Served::ready(&sandbox, "--store history");
    let has_jump = |_: &_| served.text("metrics").contains(r#"gpuspend_ongoing_waste_seconds{rule="spend-jump""#);
    assert!((0..600).any(|attempt| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        has_jump(&attempt)
    }));
    assert_has(
        &served.text("metrics"),
        &[r#"gpuspend_budget_forecast{team="office"} 5040"#, r#"quarter_budget_forecast{team="office"} 15840"#],
    );
    assert_has(&served.text("team?name=lab"), &["3.0 times its forecast"]);
    assert!(!served.text("team?name=office").contains("times its forecast"));
    assert_has(
        &sandbox.run("audit --store history --fail-on budget").stderr,
        &["1.00 for 2026-11", "2.00 for 2026-Q4"],
    );
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_jumps_on_ordinary_days_and_on_days_made_five_times_as_large() {
    let (Some(traces), limits) = (traces(), Settings::default().rules.spend_jump) else { return };
    let (mut judged, mut fired, mut large, mut found) = (0.0, 0.0, 0.0, 0.0);
    for (days, day) in traces.values().flat_map(|days| (7..days.len()).map(move |day| (days, day))) {
        let Some((hours, forecast)) = days[day].zip(DailyForecast::fit(&days[..day])) else { continue };
        let is_jump =
            |hours: f64| hours >= limits.gpu_hours.0 && hours > forecast.jump_above(day as i64, limits.factor.0);
        if days[..=day].iter().flatten().any(|hours| *hours > 0.0) {
            (judged, fired) = (judged + 1.0, fired + f64::from(is_jump(hours)));
        }
        if hours >= limits.gpu_hours.0 {
            (large, found) = (large + 1.0, found + f64::from(is_jump(hours * 5.0)));
        }
    }
    println!(
        "It fires on {fired} of {judged} days ({:.4}), and on {:.3} of {large} larger ones",
        fired / judged,
        found / large
    );
    assert!(fired / judged < 0.03 && found / large > 0.5);
}
