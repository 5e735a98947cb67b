//! Every scenario file through a real Prometheus and through the history store. The crate `scenarios` checks their answers.

use app::Round;
use ledger::Grouping;
use loader::HistoryStore;
use model::{Millis, Span};
use rayon::prelude::*;
use report::documents::Cost;
use request::{Request, Selection};
use scenarios::{Expect, Scenario};
use serde_json::json;
use settings::Settings;
use synth::Dialect;

use crate::support::prometheus::{Prometheus, Release};
use crate::support::{Sandbox, as_if_live, assert_same, audit, window_flags};

#[test]
fn every_fifth_scenario_gives_the_same_audit_from_prometheus_2_by_both_protocols() {
    assert_same_from_prometheus_2(5);
}

#[test]
#[ignore = "it takes minutes, and the suite reads a fifth of them"]
fn every_scenario_gives_the_same_audit_from_prometheus_2_by_both_protocols() {
    assert_same_from_prometheus_2(1);
}

fn assert_same_from_prometheus_2(step: usize) {
    for scenario in Scenario::all().into_iter().step_by(step) {
        let prometheus = Prometheus::start_release(Release::Old, "", &[]).filled(&scenario.fleet);
        assert_same_by_both_protocols(&scenario, &prometheus, &audit(scenario.read(&scenario.fleet, false)));
    }
}

#[test]
#[ignore = "it takes minutes, and the suite reads the demo's fleet from VictoriaMetrics too"]
fn every_scenario_gives_the_same_audit_from_victoria_metrics_by_both_protocols() {
    // It stores no NaN.
    let has_nan = |scenario: &Scenario| {
        scenario.fleet.drafts().iter().any(|draft| draft.sampled().samples.runs().iter().any(|run| run.value.is_nan()))
    };
    Scenario::all().into_par_iter().filter(|scenario| !has_nan(scenario)).for_each(|scenario| {
        let expected = audit(scenario.read(&scenario.fleet, false));
        for release in Release::BOTH {
            assert_same_by_both_protocols(
                &scenario,
                &Prometheus::victoria_metrics(release, &scenario.fleet),
                &expected,
            );
        }
    });
}

fn assert_same_by_both_protocols(scenario: &Scenario, prometheus: &Prometheus, expected: &serde_json::Value) {
    let (sandbox, window) = (Sandbox::with_settings(&scenario.settings), window_flags(scenario.fleet.window()));
    for protocol in ["", "--no-remote-read"] {
        let read = sandbox.json(&format!("audit --prometheus {} {window} {protocol}", prometheus.url));
        assert_same(&format!("{} {protocol}", scenario.name), &read, expected);
    }
}

#[test]
fn every_scenario_gives_the_same_audit_from_prometheus_3_by_both_protocols_and_from_the_store() {
    for scenario in Scenario::all() {
        let (prometheus, sandbox) = (Prometheus::of(&scenario.fleet), Sandbox::with_settings(&scenario.settings));
        let (window, direct) = (scenario.fleet.window(), audit(scenario.read(&scenario.fleet, false)));
        assert_same_by_both_protocols(&scenario, &prometheus, &direct);
        for piece in pieces(window) {
            sandbox.run(&format!("collect --store history --prometheus {} {}", prometheus.url, window_flags(piece)));
        }
        let stored = sandbox.json(&format!("audit --store history {}", window_flags(window)));
        assert_same(&format!("{} from the store", scenario.name), &as_if_live(stored), &direct);
    }
}

#[test]
fn every_scenario_keeps_its_audit_and_its_objects_through_the_store() {
    let demo = Scenario {
        name: "demo".to_owned(),
        fleet: synth::demo(),
        settings: synth::DEMO_SETTINGS.to_owned(),
        is_live: true,
        also_as: Vec::new(),
        expect: Expect::default(),
    };
    let mut all = Scenario::all();
    all.retain(|scenario| scenario.is_live);
    all.into_par_iter().chain([demo]).for_each(|scenario| {
        let (window, sandbox) = (scenario.fleet.window(), Sandbox::with_settings(&scenario.settings));
        let settings = Settings::parse(&scenario.settings).unwrap();
        let (archive, series_names) = (
            HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap(),
            loader::series_names(&settings),
        );
        for piece in pieces(window) {
            let read = |piece| loader::synthetic_piece(&scenario.fleet, piece, &series_names, true);
            Round::new(&archive, &series_names).fill(0, piece, false, read).unwrap();
        }
        let direct = audit(scenario.read(&scenario.fleet, true));
        let stored = sandbox.json(&format!("audit --store history {}", window_flags(window)));
        assert_same(&scenario.name, &as_if_live(stored), &direct);
    });
}

/// A part from the middle, and then all of it with what lies beyond any hole at its edges.
fn pieces(window: Span) -> [Span; 2] {
    let third = Millis(window.length().0 / 3);
    [Span::starting(window.start + third, third).whole_steps(), window.whole_steps().widened(Millis::HOUR * 12)]
}

#[test]
fn objects_that_agree_with_complete_metrics_move_no_figure() {
    let is_complete = |scenario: &Scenario| {
        !scenario.is_live && scenario.fleet.without.is_empty() && scenario.fleet.nodes.iter().all(|node| !node.dra)
    };
    for scenario in Scenario::all()
        .into_iter()
        .filter(is_complete)
        .filter(|scenario| scenario.fleet.dialects.iter().all(|dialect| *dialect != Dialect::GkeManaged))
    {
        let [without, with] = [false, true].map(|is_live| {
            let keys = ["cluster", "node", "workload", "pod"].map(|key| key.parse().unwrap()).into();
            let grouping = Grouping { keys, ..Grouping::by(ledger::Key::Pod) };
            let cost: Cost =
                scenario.read(&scenario.fleet, is_live).document(Request::Cost(Selection::default(), grouping));
            json!(cost.rows)
        });
        assert_same(&scenario.name, &with, &without);
    }
}
