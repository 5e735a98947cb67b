//! Flags, formats and what reaches the terminal.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, assert_has};

const DAY: &str = "--demo --window 24h";

fn names(cost: &Value, key: &str) -> Vec<String> {
    cost["rows"].as_array().unwrap().iter().map(|row| row["key"][key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_first_screen_has_the_spend_the_waste_and_what_to_do() {
    let report = Sandbox::new().run("audit --demo").success();
    let screen = report.lines().take(24).collect::<Vec<_>>().join("\n");
    for words in
        ["Synthetic", "Spent $", "Wasted $", "█", "by hour", "Largest things to do", "Not seen", "no telemetry."]
    {
        assert!(screen.contains(words), "no `{words}` in:\n{screen}");
    }
}

#[test]
fn an_audit_points_to_the_commands_that_matter_for_its_fleet() {
    let commands = |sandbox: &Sandbox, source: &str| {
        let report = sandbox.run(&format!("audit {source}")).success();
        ["plan", "commit", "queues"].map(|name| report.contains(&format!("\n  gpuspend {name} ")))
    };
    assert_eq!(commands(&Sandbox::new(), "--demo"), [true; 3]);
    assert_eq!(commands(&crate::serving::two_days(""), "--store history"), [true, false, false]);
}

#[test]
fn the_demo_shows_every_bucket_rule_and_kpi_and_is_always_the_same() {
    let sandbox = Sandbox::new();
    let audit = sandbox.json("audit --demo");
    assert!(audit["buckets"].as_object().unwrap().values().all(|amount| amount["cost"].as_f64().unwrap() > 0.0));
    let with_weeks_before = sandbox.json("audit --demo --window 21d");
    for rule in rules::RULES {
        let audit = if rule.name == settings::RuleName::SpendJump { &with_weeks_before } else { &audit };
        assert!(
            audit["findings"].as_array().unwrap().iter().any(|finding| finding["rule"] == rule.name.as_str()),
            "{:?}",
            rule.name
        );
    }
    assert!(audit["kpis"].as_object().unwrap().values().all(|kpi| kpi["value"].is_number()));
    for healthy in ["maps", "data"] {
        let of_team = sandbox.json(&format!("audit --demo --where team={healthy}"));
        assert!(
            of_team["total"]["cost"].as_f64().unwrap() > 0.0 && of_team["findings"] == Value::Array(vec![]),
            "{healthy}"
        );
    }
    assert_eq!(audit["synthetic"], true);
    assert_eq!(sandbox.json("audit --demo"), audit);
}

#[test]
fn every_table_fits_80_columns_and_has_colour_only_when_asked() {
    let sandbox = Sandbox::new();
    for line in [
        "audit --all",
        "plan --all",
        "commit --all",
        "doctor",
        "cost --by pod --share-unallocated",
        "prices",
        "prices --all",
        "cost --by model",
        "inspect deploy/chat",
        "inspect job/segmenter",
    ]
    .map(|line| format!("{line} {DAY}"))
    .into_iter()
    .chain(["prices".into(), "explain --all".into(), "forecast this-quarter --by workload --demo".into()])
    {
        let text = sandbox.run(&line).success();
        assert_eq!(text.lines().find(|line| line.chars().count() > 80 || line.contains('\x1b')), None, "{line}");
    }
    let has_colour = |variables: &[&str]| {
        sandbox
            .command("explain")
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert_eq!([has_colour(&["CLICOLOR_FORCE"]), has_colour(&["CLICOLOR_FORCE", "NO_COLOR"])], [true, false]);
}

#[test]
fn filters_sorts_and_limits_choose_rows() {
    let sandbox = Sandbox::new();
    let teams = |flags: &str| names(&sandbox.json(&format!("cost --by team {DAY} {flags}")), "team");
    assert_eq!(teams("-n labs -n voice --sort utilization"), ["labs", "voice"]);
    assert_eq!(teams("--cluster prod-east -l team!=assistant --where gpu-model=a100"), ["search"]);
    assert_eq!(teams("--where pool=failover"), ["(unallocated)"]);
    assert!(!teams("--where namespace!=labs").contains(&"(unallocated)".to_owned()));
    assert_eq!(teams("--utilization-below 20%"), ["labs", "(none)"]);
    assert_eq!(teams("--sort unused --limit 2"), ["assistant", "(unallocated)"]);

    assert!(sandbox.run(&format!("audit {DAY} --cluster prdo")).success().contains("Nothing in the window matches"));

    let (limited, audit) = (sandbox.json(&format!("cost --limit 2 {DAY}")), sandbox.json(&format!("audit {DAY}")));
    assert_eq!(limited["total"]["cost"], audit["total"]["cost"]);
    let subjects = sandbox.json(&format!("audit {DAY} -n labs"))["findings"].as_array().unwrap().clone();
    assert!(!subjects.is_empty() && subjects.iter().all(|finding| finding["subject"]["namespace"] == "labs"));
}

#[test]
fn text_from_a_cluster_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "scrape",
        "DCGM_FI_DEV_GPU_UTIL{UUID=\"a\",Hostname=\"\x1b[2J\",namespace=\"=1+1|<b>[x](y)\",pod=\"two\\nlines\"} 50\n",
    );
    let output = |format: &str| sandbox.run(&format!("cost --by pod,node --file scrape -o {format}")).success();
    for format in ["table", "markdown", "csv", "json"] {
        assert!(!output(format).contains('\x1b') && !output(format).contains("two\nlines"), "{format}");
    }
    assert!(output("csv").contains(",'=1+1|<b>[x](y),"));
    assert!(output("markdown").contains(r"| =1+1\|&lt;b&gt;\[x\](y) |"));
}

#[test]
fn save_writes_the_format_of_the_extension_and_loses_nothing() {
    let sandbox = Sandbox::with_settings("currency = 'USD'");
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    for (name, format) in
        [("rules.json", "json"), ("rules.MD", "markdown"), ("rules.csv", "csv"), ("rules.txt", "table")]
    {
        assert_eq!(sandbox.run(&format!("explain --save {name}")).success(), "");
        assert_eq!(read(name), sandbox.run(&format!("explain -o {format}")).success());
    }
    let before = read("rules.json");
    sandbox.run("audit --file missing --save rules.json").assert_error(1, &["missing"]);
    assert_eq!(read("rules.json"), before);
    sandbox.run("explain --save rules.pdf").assert_error(2, &["names no format"]);
    sandbox.run("explain --save gpuspend.toml").assert_error(2, &["inputs"]);
    sandbox.run("explain --save nowhere/rules.json").assert_error(2, &["folder does not exist"]);
}

#[test]
fn bad_usage_exits_2_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.toml", "\n[teams]\nlables = ['team']\n");
    let cases: [(&str, &[&str]); 12] = [
        ("audit", &["--prometheus URL", "--demo"]),
        ("audit --demo --file x", &["cannot be used with"]),
        ("audit --demo --context x", &["cannot be used with"]),
        ("audit --context x", &["no context `x`"]),
        ("audit --kubeconfig missing", &["can't read the kubeconfig missing"]),
        ("audit --demo --from 2026-11-05 --to 2026-11-03", &["backwards"]),
        ("audit --demo --window fortnight", &["not a window"]),
        ("audit --demo --config typo.toml", &["typo.toml", "line 3", "Did you mean `labels`?"]),
        ("audit --prometheus ftp://x", &["http://"]),
        ("cost --demo --by namspace", &["Did you mean `namespace`?"]),
        ("cost --demo --utilization-below 0.3", &["ratio or a percentage"]),
        ("explain idle-gpus", &["Did you mean `idle-gpu`?"]),
    ];
    cases.into_iter().for_each(|(line, words)| sandbox.run(line).assert_error(2, words));
}

#[test]
fn every_nodes_price_names_its_source() {
    let sandbox = Sandbox::with_settings(
        "[[price]]\nmatch = { pool = 'chat' }\nnode_hour = 20\n[[price]]\nmatch = { pool = 'chta' }\nnode_hour = 1",
    );
    let outcome = sandbox.run(&format!("prices {DAY} -o json --where pool=chat --where pool=embeddings"));
    assert!(outcome.stderr.contains("no node matches [[price]] number 2"));
    let prices: Value = serde_json::from_str(&outcome.success()).unwrap();
    let mut sources: Vec<_> = prices["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|node| (node["source"].as_str().unwrap(), node["node_hour"].as_f64().unwrap()))
        .collect();
    sources.dedup();
    assert_eq!(sources, [("settings", 20.0), ("instance-type", 21.95764)]);

    let listed = sandbox.json("prices --instance-type G5.2xlarge --region us-east-1")["listings"].clone();
    assert_eq!(
        (&listed[0]["node_hour"], &listed[0]["spot_is_estimate"], &listed[1]),
        (&1.212.into(), &true.into(), &Value::Null)
    );
}

#[test]
fn it_runs_as_a_plugin_of_kubectl_and_completes_its_flags() {
    let plugin =
        Outcome::of(Command::new(env!("CARGO_BIN_EXE_kubectl-gpuspend")).env_clear().args(["explain", "idle"]));
    plugin.assert_error(2, &["`idle` is not a rule"]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&Sandbox::new().run(&format!("completions {shell}")).success(), &["doctor", "all-contexts"]);
    }
    assert_has(&Sandbox::new().run("completions bash").success(), &["hour-of-day", "idle-gpu", "scale-to-zero"]);
}
