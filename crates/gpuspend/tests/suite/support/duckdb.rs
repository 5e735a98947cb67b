//! The real DuckDB, on files in a sandbox.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::{Outcome, Sandbox, repository};

/// The rows of the last statement of `sql`.
pub fn query(sandbox: &Sandbox, sql: &str) -> Value {
    let mut command = Command::new(repository().join(".servers/bin/duckdb"));
    let offline = "SET autoinstall_known_extensions = false;";
    command
        .args(["-bail", "-json", "-c", offline, "-c", sql])
        .env_clear()
        .env("HOME", sandbox.path(""))
        .current_dir(sandbox.path(""));
    let text = Outcome::of(&mut command).success();
    if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() }
}

/// The first block of SQL in a page of the manual.
pub fn documented(page: &str) -> String {
    let text = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    text.split_once("```sql\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}
