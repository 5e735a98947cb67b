//! Runs every file in `tests/scenarios`. `CONTRIBUTING.md` describes their keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use gpuspend::archive::Archive;
use gpuspend::collect::Round;
use gpuspend::{answers, load};
use ledger::{Filter, Grouping};
use model::{History, Millis, Span};
use plan::Action;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::json;
use settings::Settings;
use synth::{Dialect, Fleet, SharedSeries};

use crate::support::prometheus::Prometheus;
use crate::support::{Sandbox, as_if_live, assert_same, question, repository, window_flags};

/// Every scenario must give its answer under each of these too.
const HARMLESS: [Dialect; 14] = [
    Dialect::HonorLabels,
    Dialect::OldHolderLabels,
    Dialect::HostIsExporterPod,
    Dialect::HostWithDomain,
    Dialect::NewNames,
    Dialect::UpgradedMidway,
    Dialect::TwoReplicas,
    Dialect::TwoStateExporters,
    Dialect::NoUids,
    Dialect::StateNotHonored,
    Dialect::UtilizationAsRatio,
    Dialect::EngineStuck,
    Dialect::ImpossibleSamples,
    Dialect::OtherClusterLabel,
];

type Figures = BTreeMap<String, f64>;

struct Scenario {
    name: String,
    fleet: Fleet,
    settings: String,
    /// Whether the API is read beside the metrics.
    is_live: bool,
    also_as: Vec<Variant>,
    expect: Expect,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
enum Variant {
    Dialect(Dialect),
    Shared(SharedSeries),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expect {
    hours: Option<Figures>,
    unpriced_hours: Option<f64>,
    cost: BTreeMap<String, Figures>,
    shared: BTreeMap<String, Figures>,
    /// By key, row and field. NaN stands for null.
    units: BTreeMap<String, BTreeMap<String, Figures>>,
    kpis: Figures,
    findings: BTreeMap<String, BTreeSet<String>>,
    says: Vec<String>,
    intended: Option<BTreeMap<String, String>>,
    at_stake: Figures,
    gaps: Option<BTreeSet<String>>,
    /// By the actions that are allowed, with commas between them, or `all`.
    saves: Figures,
    frees: Figures,
    plan_says: Vec<String>,
}

fn scenarios() -> Vec<Scenario> {
    let scenario = |path: std::path::PathBuf| -> Result<Scenario, toml::de::Error> {
        let mut table: toml::Table = fs::read_to_string(&path).unwrap().parse()?;
        Ok(Scenario {
            name: path.file_stem().unwrap().to_string_lossy().into_owned(),
            settings: table
                .remove("settings")
                .map(|settings| settings.as_table().unwrap().to_string())
                .unwrap_or_default(),
            is_live: table.remove("live").is_some_and(|live| live.as_bool().unwrap()),
            also_as: table.remove("also_as").map(|variants| variants.try_into()).transpose()?.unwrap_or_default(),
            expect: table.remove("expect").unwrap().try_into()?,
            fleet: table.try_into()?,
        })
    };
    let paths =
        fs::read_dir(repository().join("crates/gpuspend/tests/scenarios")).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<_> = paths
        .map(|path| scenario(path.clone()).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
        .collect();
    assert!(!all.is_empty());
    all
}

#[test]
fn every_scenario_gives_its_answer_in_every_dialect() {
    let check = |scenario: &Scenario| {
        // A scenario about a dialect is not crossed with the others, since some would undo it.
        let harmless = HARMLESS.map(Variant::Dialect).into_iter().filter(|_| scenario.fleet.dialects.is_empty());
        let variants = [None].into_iter().chain(harmless.chain(scenario.also_as.iter().copied()).map(Some));
        let complaints = variants.flat_map(|variant| {
            scenario
                .complaints(variant)
                .into_iter()
                .map(move |text| format!("{} as {variant:?}: {text}", scenario.name))
        });
        complaints.take(4).collect::<Vec<_>>()
    };
    let complaints: Vec<String> = scenarios().par_iter().flat_map_iter(check).collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

#[test]
fn every_scenario_gives_the_same_audit_from_prometheus_by_both_protocols_and_from_the_store() {
    for scenario in scenarios() {
        let (prometheus, sandbox) = (Prometheus::of(&scenario.fleet), Sandbox::with_settings(&scenario.settings));
        let (history, settings) = scenario.read(&scenario.fleet, false);
        let direct = serde_json::to_value(answers::audit(&question(&history, &settings, &Filter::default()))).unwrap();
        for protocol in ["", "--no-remote-read"] {
            let read = sandbox.json(&format!(
                "audit --prometheus {} {} {protocol}",
                prometheus.url,
                window_flags(history.window)
            ));
            assert_same(&format!("{} {protocol}", scenario.name), &read, &direct);
        }
        for piece in pieces(history.window) {
            sandbox.run(&format!("collect --store history --prometheus {} {}", prometheus.url, window_flags(piece)));
        }
        let stored = sandbox.json(&format!("audit --store history {}", window_flags(history.window)));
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
    let mut all = scenarios();
    all.retain(|own| own.is_live);
    all.into_par_iter().chain([demo]).for_each(|scenario| {
        let ((history, settings), sandbox) =
            (scenario.read(&scenario.fleet, true), Sandbox::with_settings(&scenario.settings));
        let (archive, vocabulary) =
            (Archive::open_to_write(&sandbox.path("history"), None, false).unwrap(), load::vocabulary(&settings));
        for piece in pieces(history.window) {
            let read = |piece| load::synthetic_piece(&scenario.fleet, piece, &vocabulary, true);
            Round::new(&archive, &vocabulary).fill(0, piece, false, read).unwrap();
        }
        let direct = serde_json::to_value(answers::audit(&question(&history, &settings, &Filter::default()))).unwrap();
        let stored = sandbox.json(&format!("audit --store history {}", window_flags(history.window)));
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
    let is_complete =
        |own: &Scenario| !own.is_live && own.fleet.without.is_empty() && own.fleet.nodes.iter().all(|node| !node.dra);
    for scenario in scenarios()
        .into_iter()
        .filter(is_complete)
        .filter(|own| own.fleet.dialects.iter().all(|own| *own != Dialect::GkeManaged))
    {
        let [without, with] = [false, true].map(|is_live| {
            let (history, settings) = scenario.read(&scenario.fleet, is_live);
            let keys = ["cluster", "node", "workload", "pod"].map(|key| key.parse().unwrap()).into();
            let grouping = Grouping { keys, ..Grouping::by(ledger::Key::Pod) };
            serde_json::to_value(answers::cost(&question(&history, &settings, &Filter::default()), &grouping).rows)
                .unwrap()
        });
        assert_same(&scenario.name, &with, &without);
    }
}

impl Scenario {
    fn read(&self, fleet: &Fleet, is_live: bool) -> (History, Settings) {
        let settings = Settings::parse(&self.settings).unwrap();
        (load::synthetic_as(fleet, fleet.window(), &load::vocabulary(&settings), is_live), settings)
    }

    fn complaints(&self, variant: Option<Variant>) -> Vec<String> {
        let mut fleet = self.fleet.clone();
        match variant {
            Some(Variant::Dialect(dialect)) => fleet.dialects.push(dialect),
            Some(Variant::Shared(series)) => fleet.shared_series = series,
            None => {}
        }
        let ((history, settings), filter) = (self.read(&fleet, self.is_live), Filter::default());
        let question = question(&history, &settings, &filter);
        let (audit, expect, mut notes) = (answers::audit(&question), &self.expect, Notes::default());

        if let Some(hours) = &expect.hours {
            notes.figures(
                "hours",
                hours,
                audit.buckets.iter().map(|(name, amount)| (name.to_string(), amount.gpu_hours)),
            );
        }
        expect
            .unpriced_hours
            .iter()
            .for_each(|hours| notes.near("unpriced hours", *hours, audit.total.unpriced_gpu_hours));
        for (share_unallocated, (key, costs)) in
            expect.cost.iter().map(|costs| (false, costs)).chain(expect.shared.iter().map(|costs| (true, costs)))
        {
            let cost = answers::cost(&question, &Grouping { share_unallocated, ..Grouping::by(key.parse().unwrap()) });
            notes.figures(key, costs, cost.rows.iter().map(|row| (row.key[key].clone(), row.total.amount.cost)));
        }
        expect
            .kpis
            .iter()
            .for_each(|(name, value)| notes.near(name, *value, audit.kpis[name.as_str()].value.unwrap_or(f64::NAN)));
        for (key, rows) in &expect.units {
            let cost = answers::cost(&question, &Grouping::by(key.parse().unwrap()));
            for (name, fields) in rows {
                let units = json!(cost.rows.iter().find(|row| row.key[key] == *name).unwrap().total.units);
                for (field, expected) in fields {
                    // The last scrape of a pod, and one at each reset, count nothing.
                    let is_near = units[field]
                        .as_f64()
                        .map_or(expected.is_nan(), |own| (own - expected).abs() <= expected * 0.005);
                    notes.0.extend(
                        (!is_near).then(|| format!("{field} of {name}: expected {expected}, got {}", units[field])),
                    );
                }
            }
        }
        let of_rule = |rule: &str| {
            audit
                .findings
                .iter()
                .filter(|finding| finding.rule == rule && finding.intended.is_none())
                .collect::<Vec<_>>()
        };
        for (rule, subjects) in &expect.findings {
            assert!(rules::RULES.iter().any(|known| known.name.as_str() == rule), "{}: no rule {rule}", self.name);
            notes.equal(rule, subjects, &of_rule(rule).iter().map(|finding| finding.subject.name.clone()).collect());
        }
        expect.at_stake.iter().for_each(|(rule, cost)| {
            notes.near(rule, *cost, of_rule(rule).iter().map(|finding| finding.at_stake.cost).sum())
        });
        let said = serde_json::to_string(&audit).unwrap();
        notes.0.extend(
            expect.says.iter().filter(|words| !said.contains(*words)).map(|words| format!("no `{words}` in {said}")),
        );
        let intended = audit
            .findings
            .iter()
            .filter_map(|finding| Some((finding.subject.name.clone(), finding.intended.clone()?)))
            .collect();
        notes.equal("intended", &expect.intended.clone().unwrap_or_default(), &intended);
        if let Some(gaps) = expect.gaps.as_ref().filter(|_| variant.is_none()) {
            // Nearly every scenario lacks some optional input.
            let codes = audit.header.gaps.iter().map(|gap| &*gap.code).filter(|code| *code != "missing-input");
            notes.equal("gaps", gaps, &codes.map(str::to_owned).collect());
        }
        let plan = |only: &str| {
            let action = |name| Action::ALL.into_iter().find(|action| action.as_str() == name).unwrap();
            answers::plan(
                &question,
                &answers::WhatIf {
                    only: only.split(',').filter(|name| *name != "all").map(action).collect(),
                    without: Vec::new(),
                },
            )
        };
        let hourly = |only| plan(only).totals.monthly_saving / Millis::MONTH.hours();
        expect.saves.iter().for_each(|(only, saving)| notes.near(&format!("saving of {only}"), *saving, hourly(only)));
        expect
            .frees
            .iter()
            .for_each(|(only, gpus)| notes.near(&format!("freed by {only}"), *gpus, plan(only).totals.gpus_freed));
        for words in &expect.plan_says {
            let said = serde_json::to_string(&plan("all")).unwrap();
            notes.0.extend((!said.contains(words)).then(|| format!("no `{words}` in {said}")));
        }
        notes.0
    }
}

#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    fn near(&mut self, what: &str, expected: f64, actual: f64) {
        let is_near = (actual - expected).abs() <= expected.abs() * 0.001 + 0.0005;
        self.0.extend((!is_near).then(|| format!("{what}: expected {expected}, got {actual}")));
    }

    /// A name that is not expected must have nothing.
    fn figures(&mut self, what: &str, expected: &Figures, actual: impl Iterator<Item = (String, f64)>) {
        let mut sums: Figures = expected.keys().map(|name| (name.clone(), 0.0)).collect();
        actual.for_each(|(name, figure)| *sums.entry(name).or_default() += figure);
        sums.iter().for_each(|(name, sum)| {
            self.near(&format!("{what} {name}"), expected.get(name).copied().unwrap_or(0.0), *sum)
        });
    }

    fn equal<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, expected: &T, actual: &T) {
        self.0.extend((expected != actual).then(|| format!("{what}: expected {expected:?}, got {actual:?}")));
    }
}
