//! Runs the commands that the manual shows. The demo, a stored month and a real cluster stand for the reader's own.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{blocks, pages};
use crate::support::control_plane::kubeconfig;
use crate::support::lab::Lab;
use crate::support::{Outcome, Sandbox, repository, window_flags};

/// These never end, or need a service outside this machine. They are only parsed here, and have tests of their own.
const ONLY_PARSED: [&str; 8] = ["serve", "mcp", "--watch", "--apply", "resume", "update", "--send", "s3://"];
const FILES: [(&str, &str); 7] = [
    ("after.yaml", MANIFEST),
    ("before.yaml", MANIFEST),
    ("token", "secret"),
    ("prices.csv", "provider,region,instance_type,node_hour\naws,eu-north-1,g5.xlarge,1.07"),
    ("focus.csv", BILL),
    ("exports/2026-11/part-1.csv", BILL),
    ("runs/a/checkpoint-1/model.safetensors", "weights"),
];
const MANIFEST: &str = "{ apiVersion: apps/v1, kind: Deployment, metadata: { name: ranker } }";
const BILL: &str =
    "ChargePeriodStart,ChargePeriodEnd,ResourceId,ChargeCategory,EffectiveCost\n2026-11-01,2026-12-01,disk,Usage,1";

/// The arguments of each `gpuspend` in a shell block of `text`.
fn commands(text: &str) -> Vec<Vec<String>> {
    let script = blocks(text, "sh").collect::<String>().replace("\\\n", " ");
    let words = script.lines().map(|line| shlex::split(line).unwrap_or_else(|| panic!("a shell would refuse: {line}")));
    let of_ours = |words: Vec<String>| {
        let mut words = words.into_iter().skip_while(|word| word.contains('='));
        (words.next()? == "gpuspend").then(|| words.collect())
    };
    words.filter_map(of_ours).collect()
}

/// The same command, with what is the reader's own replaced by what is here.
fn localized(words: &[String], lab: &Lab, home: &Sandbox) -> Command {
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_str()));
    let is_live = has(&["--prometheus", "--context", "--all-contexts", "--tenant"]);
    let looks_ahead = has(&["forecast", "commit"]);
    let mut command = home.command("");
    let mut rest = words.iter().map(String::as_str);
    while let Some(word) = rest.next() {
        match word {
            "--window" if is_live => _ = rest.next(),
            // The stored month has only a few hours.
            "--store" if looks_ahead => _ = command.args(rest.next().map(|_| "--demo")),
            "--prometheus" => _ = command.args([word, rest.next().map(|_| &*lab.prometheus.url).unwrap()]),
            "last-month" => _ = command.arg("2026-11"),
            "--close" => _ = command.args([word, "--partial"]),
            "2026-Q4" => _ = command.arg("2026-11-03"),
            "/mnt/runs" => _ = command.arg("runs"),
            "history" if words[0] == "collect" => _ = command.arg("collected"),
            "ID" => _ = command.arg(home.json("plan --demo")["steps"][0]["id"].as_str().unwrap()),
            _ => _ = command.arg(word),
        }
    }
    let needs_none = has(&["--demo", "checkpoints", "explain", "completions", "import"]);
    if is_live {
        command.args(window_flags(lab.fleet.window()).split(' '));
    } else if !needs_none && (words[0] == "collect" || !has(&["--store"])) {
        command.arg("--demo");
    }
    command
}

fn home(lab: &Lab) -> Sandbox {
    let (home, user) = (Sandbox::new(), json!({ "token": lab.plane.shipped_token() }));
    home.write(".kube/config", kubeconfig(&[("prod", &lab.plane.url, user)]));
    FILES.iter().for_each(|(name, content)| home.write(name, content));
    home.write("gpuspend.toml", "[[price]]\nmatch = { cluster = 'default' }\ngpu_hour = 1");
    let history = repository().join("crates/gpuspend/tests/stores/format-1");
    assert!(Command::new("cp").arg("-R").args([history, home.path("history")]).status().unwrap().success());
    fs::remove_dir_all(home.path("history/statements")).unwrap();
    home
}

#[test]
fn every_command_in_the_manual_works() {
    let (lab, mut run, mut failures) = (Lab::shared(), 0, Vec::new());
    for page in pages() {
        let all = commands(&fs::read_to_string(repository().join(&page)).unwrap());
        let home = home(&lab);
        for words in all {
            if words.iter().any(|word| ONLY_PARSED.iter().any(|start| word.starts_with(start))) {
                gpuspend::command().try_get_matches_from(["gpuspend".to_owned()].iter().chain(&words)).unwrap();
                continue;
            }
            let outcome = Outcome::of(&mut localized(&words, &lab, &home));
            run += 1;
            if outcome.status != 0 {
                failures.push(format!("{}: gpuspend {}\n{}", page.display(), words.join(" "), outcome.stderr));
            }
        }
    }
    assert!(failures.is_empty() && run > 50, "{run} were run:\n{}", failures.join("\n"));
}
