//! `plan --write` as a user meets it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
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
fn a_second_plan_moves_the_steps_of_the_first_aside_whole() {
    let sandbox = Sandbox::new();
    let below = |folder: &str| -> BTreeMap<PathBuf, String> {
        let root = sandbox.path(folder);
        contents(&root).into_iter().map(|(path, text)| (path.strip_prefix(&root).unwrap().to_owned(), text)).collect()
    };
    sandbox.run(&format!("{PLAN} mig")).success();
    let step = super::applying::steps_in(&sandbox.path("out"))[0].file_name().unwrap().to_str().unwrap().to_owned();
    sandbox.write("out/notes.txt", "mine");
    sandbox.write(&format!("out/{step}/before/gpu"), "2 8");
    let (whole, first) = (below("out"), below(&format!("out/{step}")));
    assert_eq!(fs::metadata(sandbox.path(&format!("out/{step}/undo.sh"))).unwrap().permissions().mode() & 0o100, 0o100);
    sandbox.run(&format!("{PLAN} mig")).success();
    assert_eq!(below("out"), whole);

    assert_has(&sandbox.run(&format!("{PLAN} shrink,pack")).stderr, &[&format!("earlier/1/{step}")]);
    sandbox.run(&format!("{PLAN} mig")).success();
    assert_eq!(below(&format!("out/earlier/1/{step}")), first);
    assert_eq!(fs::read_to_string(sandbox.path("out/notes.txt")).unwrap(), "mine");
    assert!(!below("out/earlier/2").is_empty() && sandbox.path(&format!("out/{step}/apply.sh")).exists());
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
    let text = |name: &str| &files.iter().find(|file| file.path.ends_with(name)).unwrap().text;
    assert_has(text("README.md"), &[r"ml/\<b\>: \[x\]"]);
    assert_has(text("apply.sh"), &[r"cordon 'n'\''1 $(id)'", "eks_resize '../p`x ```'", "'deployment.apps/<b>: [x]'"]);
}
