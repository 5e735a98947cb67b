//! Runs each file in `../files` as one test, in every dialect and without any server.
//!
//! `cargo test --test scenarios idle` runs those with `idle` in their names.
#![expect(clippy::unwrap_used, reason = "a panic fails the test")]

use gpuspend_scenarios::{Figures, Scenario, Variant};
use ledger::Grouping;
use libtest_mimic::{Arguments, Trial};
use model::Millis;
use report::documents::{Audit, Cost, Plan};
use request::{Request, Selection, WhatIf, parse};
use serde_json::json;
use synth::Dialect;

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

fn main() {
    let trial = |scenario: Scenario| Trial::test(scenario.name.clone(), move || Ok(check(&scenario)?));
    libtest_mimic::run(&Arguments::from_args(), Scenario::all().into_iter().map(trial).collect()).exit()
}

fn check(scenario: &Scenario) -> Result<(), String> {
    // A scenario about a dialect is not crossed with the others, since some would undo it.
    let harmless = HARMLESS.map(Variant::Dialect).into_iter().filter(|_| scenario.fleet.dialects.is_empty());
    let variants = [None].into_iter().chain(harmless.chain(scenario.also_as.iter().copied()).map(Some));
    let complaints = variants.flat_map(|variant| {
        complaints(scenario, variant).into_iter().map(move |complaint| format!("as {variant:?}: {complaint}"))
    });
    let complaints: Vec<String> = complaints.take(4).collect();
    if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n")) }
}

fn complaints(scenario: &Scenario, variant: Option<Variant>) -> Vec<String> {
    let mut fleet = scenario.fleet.clone();
    match variant {
        Some(Variant::Dialect(dialect)) => fleet.dialects.push(dialect),
        Some(Variant::Shared(series)) => fleet.shared_series = series,
        None => {}
    }
    let (mut audited, expect, mut notes) =
        (scenario.read(&fleet, scenario.is_live), &scenario.expect, Notes::default());
    let audit: Audit = audited.document(Request::Audit(Selection::default(), Vec::new()));

    if let Some(hours) = &expect.hours {
        notes.figures("hours", hours, audit.buckets.iter().map(|(name, amount)| (name.to_string(), amount.gpu_hours)));
    }
    expect.unpriced_hours.iter().for_each(|hours| notes.near("unpriced hours", *hours, audit.total.unpriced_gpu_hours));
    for (share_unallocated, (key, costs)) in
        expect.cost.iter().map(|costs| (false, costs)).chain(expect.shared.iter().map(|costs| (true, costs)))
    {
        let cost: Cost = audited.document(Request::Cost(
            Selection::default(),
            Grouping { share_unallocated, ..Grouping::by(key.parse().unwrap()) },
        ));
        notes.figures(key, costs, cost.rows.iter().map(|row| (row.key[key].clone(), row.total.amount.cost)));
    }
    expect
        .kpis
        .iter()
        .for_each(|(name, value)| notes.near(name, *value, audit.kpis[name.as_str()].value.unwrap_or(f64::NAN)));
    for (key, rows) in &expect.units {
        let cost: Cost = audited.document(Request::Cost(Selection::default(), Grouping::by(key.parse().unwrap())));
        for (name, fields) in rows {
            let total = json!(cost.rows.iter().find(|row| row.key[key] == *name).unwrap().total);
            for (field, expected) in fields {
                let units = if total[field].is_null() { &total["units"] } else { &total };
                // The last scrape of a pod, and one at each reset, count nothing.
                let is_near = units[field]
                    .as_f64()
                    .map_or(expected.is_nan(), |actual| (actual - expected).abs() <= expected * 0.005);
                notes.0.extend(
                    (!is_near).then(|| format!("{field} of {name}: expected {expected}, got {}", units[field])),
                );
            }
        }
    }
    let of_rule = |rule: &str| {
        audit.findings.iter().filter(|finding| finding.rule == rule && finding.intended.is_none()).collect::<Vec<_>>()
    };
    for (rule, subjects) in &expect.findings {
        assert!(rules::RULES.iter().any(|known| known.name.as_str() == rule), "{}: no rule {rule}", scenario.name);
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
    let mut plan = |only: &str| -> Plan {
        let only = only.split(',').filter(|name| *name != "all").map(|name| parse::action(name).unwrap()).collect();
        audited.document(Request::Plan(Selection::default(), WhatIf { only, without: Vec::new() }))
    };
    for (only, saving) in &expect.saves {
        notes.near(&format!("saving of {only}"), *saving, plan(only).totals.monthly_saving / Millis::MONTH.hours());
    }
    for (only, gpus) in &expect.frees {
        notes.near(&format!("freed by {only}"), *gpus, plan(only).totals.gpus_freed);
    }
    for words in &expect.plan_says {
        let said = serde_json::to_string(&plan("all")).unwrap();
        notes.0.extend((!said.contains(words)).then(|| format!("no `{words}` in {said}")));
    }
    notes.0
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
