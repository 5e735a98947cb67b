//! Nothing that was released goes away. `tests/released` lists it, and `UPDATE_DOCS=1` only ever adds to those lists.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::Value;
use settings::Settings;

use crate::support::served::Served;
use crate::support::{Sandbox, repository};

#[track_caller]
pub fn assert_kept(list: &str, offered: impl IntoIterator<Item = String>) {
    let (path, offered) =
        (repository().join(format!("crates/gpuspend/tests/released/{list}.txt")), BTreeSet::from_iter(offered));
    let mut released: BTreeSet<String> =
        fs::read_to_string(&path).unwrap_or_default().lines().map(str::to_owned).collect();
    if env::var_os("UPDATE_DOCS").is_some() {
        released.extend(offered.iter().cloned());
        fs::write(&path, released.iter().fold(String::new(), |all, name| all + name + "\n")).unwrap();
    }
    let (gone, new): (Vec<_>, Vec<_>) =
        (released.difference(&offered).collect(), offered.difference(&released).collect());
    assert!(gone.is_empty(), "these were released, and are gone: {gone:?}");
    assert!(new.is_empty() && !offered.is_empty(), "run UPDATE_DOCS=1 scripts/test to promise {new:?}");
}

/// Each metric of a scrape, with each of its labels.
pub fn metrics_in(scrape: &str) -> Vec<String> {
    let series = |line: &str| {
        let name = line.split(['{', ' ']).next().unwrap().to_owned();
        let labels = line.split(['{', ',']).skip(1).filter_map(|pair| pair.split_once("=\""));
        labels.map(|(label, _)| format!("{name} {}", label)).chain([name.clone()]).collect::<Vec<_>>()
    };
    scrape.lines().filter(|line| line.starts_with("gpuspend_")).flat_map(series).collect()
}

fn flags_of(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let help = sandbox.run(&format!("{command} --help")).success();
    let is_flag = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
    let flags = help.lines().filter(is_flag).flat_map(|line| {
        line.split([' ', ',']).filter(|word| !word.is_empty()).take_while(|word| word.starts_with('-'))
    });
    let mut parent = gpuspend::command();
    command.split_whitespace().for_each(|name| parent = parent.find_subcommand(name).unwrap().clone());
    let names: Vec<&str> = parent.get_subcommands().map(clap::Command::get_name).collect();
    assert!(names.iter().all(|name| help.contains(&format!("\n  {name} "))), "a command is not listed: {help}");
    let line = flags.map(|flag| format!("{command} {flag}").trim().to_owned());
    line.chain(names.iter().flat_map(|name| flags_of(sandbox, format!("{command} {name}").trim()))).collect()
}

#[test]
fn no_command_or_flag_goes_away() {
    assert_kept("flags", flags_of(&Sandbox::new(), ""));
}

/// The parser names the keys that it expected in place of one that it does not know.
fn keys_under(path: &str, wrap: &dyn Fn(&str) -> String) -> Vec<String> {
    let error = Settings::parse(&wrap("zz9 = 1")).err().map(|error| error.to_string()).unwrap_or_default();
    let expected =
        error.split_once("unknown field `zz9`").map_or("", |(_, rest)| rest).lines().next().unwrap_or_default();
    let with_its_own = |key: &str| {
        let inside = |open: &str, close: &str| {
            keys_under(&format!("{path}{key}."), &|inner| wrap(&format!("{key} = {open}{inner}{close}")))
        };
        let inner = Some(inside("{", "}")).filter(|keys| !keys.is_empty()).unwrap_or_else(|| inside("[{", "}]"));
        [vec![format!("{path}{key}")], inner].concat()
    };
    expected.split('`').skip(1).step_by(2).flat_map(with_its_own).collect()
}

#[test]
fn no_setting_goes_away() {
    assert_kept("settings", keys_under("", &str::to_owned));
}

/// The path of each field under `schema`.
fn fields(schema: &Value, root: &Value, path: &str, found: &mut Vec<String>) {
    if let Some(name) = schema["$ref"].as_str() {
        fields(root.pointer(&name[1..]).unwrap(), root, path, found);
    }
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    choices
        .chain(schema.get("items"))
        .chain(schema.get("additionalProperties"))
        .for_each(|branch| fields(branch, root, path, found));
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        found.push(format!("{path}.{name}"));
        // That is any of the other documents.
        if name != "answer" {
            fields(property, root, &format!("{path}.{name}"), found);
        }
    }
}

#[test]
fn no_json_field_goes_away() {
    let mut found = Vec::new();
    for (name, schema) in report::documents::schemas() {
        fields(schema.as_value(), schema.as_value(), name.trim_start_matches("gpuspend."), &mut found);
    }
    assert_kept("fields", found);
}

#[test]
fn no_route_metric_or_tool_goes_away() {
    let sandbox = Sandbox::with_settings("[[budget]]\nteam = 'search'\nmonthly = 10");
    let served = Served::ready(&sandbox, "--demo");
    let with_parameters = |name: &str, all: Vec<&str>| {
        all.iter().map(|parameter| format!("{name} {parameter}")).chain([name.to_owned()]).collect::<Vec<_>>()
    };
    let api = served.json("openapi.json");
    let routes = api["paths"].as_object().unwrap().iter().flat_map(|(path, route)| {
        with_parameters(
            path,
            route["get"]["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|parameter| parameter["name"].as_str().unwrap())
                .collect(),
        )
    });
    let others = [
        "",
        "explore",
        "teams",
        "cards",
        "findings",
        "plan",
        "compare",
        "ask",
        "team",
        "timeline",
        "report.html",
        "healthz",
        "readyz",
        "metrics",
    ];
    let answering = others.into_iter().filter(|other| served.get(other).0 != 404).map(|path| format!("/{path}"));
    assert_kept("routes", routes.chain(answering));
    assert_kept("metrics", metrics_in(&served.get("metrics").1));

    let request = served.client.post(format!("{}/mcp", served.url)).header("content-type", "application/json");
    let request = request
        .header("accept", "application/json, text/event-stream")
        .body(r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#);
    let listed: Value = serde_json::from_str(&request.send().unwrap().text().unwrap()).unwrap();
    let tools = listed["result"]["tools"].as_array().unwrap().iter().flat_map(|tool| {
        with_parameters(
            tool["name"].as_str().unwrap(),
            tool["inputSchema"]["properties"].as_object().unwrap().keys().map(String::as_str).collect(),
        )
    });
    assert_kept("tools", tools);
}
