//! What must hold for the plan of any fleet, and what real programs make of its files.

pub mod applying;
mod autoscaling;
mod checker;
mod components;
mod fleets;
mod hazards;
mod latency;
mod openb;
mod pools;
mod scheduling;
mod scripts;
mod writing;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ledger::{Filter, Ledger};
use model::{History, Money};
use plan::{Action, Plan};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use settings::Settings;
use synth::Fleet;

use crate::support::{Sandbox, repository};

fn with_plan<T>(history: &History, settings: &str, only: &[Action], finish: impl FnOnce(&Plan, &Settings) -> T) -> T {
    let (settings, filter, day) =
        (Settings::parse(settings).unwrap(), Filter::default(), "2026-11-02".parse().unwrap());
    let ledger = Ledger::new(history, &settings, &[]);
    let findings = rules::review(&ledger, &filter, day).findings;
    finish(&plan::plan(&ledger, &findings, &plan::Request { only, without: &[], filter: &filter, day }), &settings)
}

fn history(fleet: &Fleet) -> History {
    loader::synthetic(fleet, fleet.window())
}

/// Writes the one step that `action` gives for `fleet`, read with its objects or from its metrics alone.
fn write_step(home: &Sandbox, fleet: &Fleet, action: Action, has_objects: bool) -> PathBuf {
    let history = if has_objects { loader::synthetic_with_objects(fleet, fleet.window()) } else { history(fleet) };
    with_plan(&history, "price = [{ gpu_hour = 2, spot_node_hour = 1 }]", &[action], |plan, settings| {
        assert_eq!(
            plan.steps.len(),
            1,
            "{:?}",
            plan.declined.iter().map(|declined| &declined.reason).collect::<Vec<_>>()
        );
        manifests::files(plan, &history, settings)
            .iter()
            .for_each(|file| home.write(&format!("plan/{}", file.path), &file.text));
    });
    applying::steps_in(&home.path("plan")).remove(0)
}

/// A step's script, with the kubeconfig in `home`. The clouds' tools are stand-ins that note their arguments in `calls`.
fn script(home: &Sandbox, step: &Path, name: &str) -> Command {
    let noting = r#"echo "$*" >>"$HOME/calls"; [ ! -e "$HOME/answers.sh" ] || . "$HOME/answers.sh""#;
    ["aws", "az", "gcloud"].into_iter().for_each(|tool| stand_in(home, tool, noting));
    let path = format!("{}:{}:/usr/bin:/bin", home.path("bin").display(), repository().join(".servers/bin").display());
    let mut command = Command::new("/bin/bash");
    command
        .arg(step.join(name))
        .stdin(Stdio::null())
        .env_clear()
        .env("PATH", path)
        .env("HOME", home.path(""))
        .env("YES", "1");
    for prefix in ["", "PROD_EAST_", "RESEARCH_"] {
        let variables = ["CONTEXT", "CLUSTER", "LOCATION", "RESOURCE_GROUP", "PROMETHEUS_URL"];
        command.envs(variables.map(|variable| (format!("{prefix}{variable}"), "test")));
    }
    command
}

fn stand_in(home: &Sandbox, tool: &str, body: &str) {
    home.write(&format!("bin/{tool}"), format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(home.path(&format!("bin/{tool}")), fs::Permissions::from_mode(0o755)).unwrap();
}

fn config() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_placement_is_sound_and_the_steps_add_up(
        fleet in fleets::any(),
        only in prop::sample::subsequence(Action::ALL.to_vec(), 1..4),
    ) {
        let history = history(&fleet);
        for only in [&only[..], &[]] {
            with_plan(&history, fleets::SETTINGS, only, |plan, _| {
                checker::check(&fleet, &history, plan);
                assert!(plan.steps.iter().all(|step| step.monthly_saving >= Money::ZERO));
                assert!(only.is_empty() || plan.steps.iter().all(|step| only.contains(&step.action)));
            });
        }
    }
}

/// The search is greedy, and in fleets this small one node is a tenth of the bill. So the bound is on all together.
#[test]
fn planning_again_finds_next_to_nothing() {
    let mut runner = TestRunner::new(config());
    let mut savings = || {
        let fleet = fleets::any().new_tree(&mut runner).unwrap().current();
        with_plan(&history(&fleet), fleets::SETTINGS, &[], |first, _| {
            // On another model a workload has a new load, for which a second plan may do more, such as share that GPU.
            let moved =
                first.steps.iter().filter(|step| step.action == Action::CHANGE_GPU).flat_map(|step| &step.changes);
            let intended = moved
                .map(|change| format!("[[intended]]\nreason = 'other'\nmatch.workload = '{}'\n", change.subject.name));
            let settings = fleets::SETTINGS.to_owned() + &intended.collect::<String>();
            let second =
                with_plan(&history(&fleets::planned(&fleet, first)), &settings, &[], |plan, _| plan.monthly_saving());
            (first.monthly_saving().amount(), second.amount())
        })
    };
    let all: Vec<(f64, f64)> = (0..config().cases).map(|_| savings()).collect();
    let (first, second) = all.iter().fold((0.0, 0.0), |sum, (first, second)| (sum.0 + *first, sum.1 + *second));
    let with_more = all.iter().filter(|(_, second)| *second > 0.0).count();
    println!(
        "second plans save {:.2}% of what the first do, in {with_more} of {} fleets",
        second / first * 100.0,
        all.len()
    );
    assert!(second <= first * 0.01 && with_more * 10 <= all.len());
}

#[test]
fn the_demo_has_a_sound_step_for_every_action() {
    let fleet = synth::demo();
    let history = loader::synthetic_with_objects(&fleet, fleet.window());
    with_plan(&history, "", &[], |plan, _| {
        checker::check(&fleet, &history, plan);
        let missing: Vec<_> =
            Action::ALL.into_iter().filter(|action| plan.steps.iter().all(|step| step.action != *action)).collect();
        assert_eq!(missing, []);
    });
}
