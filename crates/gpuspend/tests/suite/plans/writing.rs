//! `plan --write` as a user meets it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, assert_has};

const PLAN: &str = "plan --demo --window 24h --write out --only";

fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
    let of = |path: PathBuf| match path.is_dir() {
        true => contents(&path).into_iter().chain([(path, String::new())]).collect(),
        false => vec![(path.clone(), fs::read_to_string(path).unwrap())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

#[test]
fn a_second_plan_replaces_the_first_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{PLAN} mig")).success();
    sandbox.write("out/notes.txt", "mine");
    let only_mig = contents(&sandbox.path("out"));
    sandbox.run(&format!("{PLAN} shrink,pack")).success();
    assert_ne!(contents(&sandbox.path("out")), only_mig);
    sandbox.run(&format!("{PLAN} mig")).success();
    assert_eq!(contents(&sandbox.path("out")), only_mig);
}

#[test]
fn a_file_in_the_way_leaves_the_folder_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{PLAN} mig")).success();
    // The first is met only once the old plan has been moved aside.
    for (path, named) in
        [("out/01-shrink-prod-east-imaging", "nothing was written"), ("out/PLAN.md", "PLAN.md is in the way")]
    {
        sandbox.write(path, "mine");
        let before = contents(&sandbox.path("out"));
        sandbox.run(&format!("{PLAN} shrink")).assert_error(1, &[named]);
        assert_eq!(contents(&sandbox.path("out")), before);
    }
}

#[test]
fn what_can_not_be_planned_is_bad_usage() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    sandbox.run("plan --demo --only timeslice").assert_error(2, &["Did you mean `time-slice`?"]);
    sandbox.run("plan --demo --where hour-of-day=03").assert_error(2, &["--window"]);
    sandbox.run("plan --demo --write file").assert_error(2, &["not a folder"]);
    sandbox.run("plan --demo --write no/such").assert_error(2, &["does not exist"]);
}

#[test]
fn the_audit_has_the_plans_headline() {
    let sandbox = Sandbox::new();
    let [audit, plan] = ["audit", "plan"].map(|command| sandbox.json(&format!("{command} --demo --window 24h")));
    for key in ["monthly_cost", "monthly_saving", "gpus_freed"] {
        assert!(audit["plan"][key] == plan[key] && plan[key].as_f64().unwrap() > 0.0, "{key}");
    }
}

#[test]
fn names_from_a_cluster_stay_text() {
    let fleet = crate::support::fleet(
        r#"
        node = [{ name = "n'1 $(id)", pool = "../p`x\n```", labels = { "karpenter.sh/nodepool" = "", "eks.amazonaws.com/nodegroup" = "../p`x\n```" } }]
        pod = [{ name = "ml/api", workload = "<b>: [x]", node = "n'1 $(id)", util = 0 }]
        "#,
    );
    let history = super::history(&fleet);
    let files = super::with_plan(&history, "price = [{ gpu_hour = 2 }]", &[], |plan, settings| {
        manifests::files(plan, &history, settings)
    });
    assert!(files.iter().all(|file| file.path.starts_with("01-release-default-p-x/")));
    let readme = &files.iter().find(|file| file.path.ends_with("README.md")).unwrap().text;
    assert_has(readme, &[r"'node/n'\''1 $(id)'", r"ml/\<b\>: \[x\]", "--nodegroup-name='../p`x ```'"]);
}
