//! The reference of settings, and their JSON Schema.

use std::fs;

use serde_json::Value;
use settings::Settings;

use super::{assert_current, table};
use crate::support::repository;

/// A row for each key of `schema`, and of the tables in it.
fn rows(schema: &Value, path: &str, found: &mut Vec<[String; 4]>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_repeated = property["items"]["properties"].is_object();
        if is_repeated || property["properties"].is_object() {
            rows(
                if is_repeated { &property["items"] } else { property },
                &format!("{path}{key}{}.", if is_repeated { "[]" } else { "" }),
                found,
            );
            continue;
        }
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.iter().any(|required_key| required_key == key));
        let default = match property["default"].to_string() {
            _ if is_required => "required".to_owned(),
            text if ["null", "[]", "{}"].contains(&&*text) => String::new(),
            text => format!("`{}`", text.trim_end_matches(".0")),
        };
        let meaning = property["description"].as_str().unwrap_or_else(|| panic!("{path}{key} has no doc comment"));
        found.push([format!("`{path}{key}`"), kind(property), default, meaning.to_owned()]);
    }
}

fn kind(schema: &Value) -> String {
    let named = || schema["type"].as_str().or(schema["type"][0].as_str()).or(schema["oneOf"][0]["type"].as_str());
    match schema["title"].as_str().or_else(named).unwrap_or("string") {
        "object" => "table".to_owned(),
        "array" => format!("list of {}s", kind(&schema["items"])),
        other => other.to_owned(),
    }
}

#[test]
fn the_schema_and_the_page_are_current() {
    let (schema, mut found) = (Settings::schema(), Vec::new());
    assert_current("docs/schemas/settings.json", &(serde_json::to_string_pretty(&schema).unwrap() + "\n"));
    rows(schema.as_value(), "", &mut found);
    let start = "# Every setting\n\nThis is made from the program, as is [the JSON Schema](../schemas/settings.json), which \
                 editors take for TOML too.\n[Settings](../settings.md) has examples. `price[].discount` stands for \
                 `discount` in a `[[price]]`.\n";
    assert_current(
        "docs/reference/settings.md",
        &(start.to_owned() + &table(["Key", "Type", "Default", "Meaning"], found)),
    );
}

#[test]
fn the_examples_in_the_manual_are_valid() {
    let pages = super::pages().into_iter().filter(|path| !path.ends_with("CONTRIBUTING.md"));
    let text: String = pages.map(|path| fs::read_to_string(repository().join(path)).unwrap()).collect();
    let examples: Vec<&str> = super::blocks(&text, "toml").collect();
    assert!(examples.len() > 20);
    examples.into_iter().for_each(|example| drop(Settings::parse(example).unwrap()));
}
