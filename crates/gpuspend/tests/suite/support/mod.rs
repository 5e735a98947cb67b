pub mod browser;
pub mod bucket;
pub mod certificates;
pub mod control_plane;
pub mod duckdb;
pub mod lab;
pub mod network;
pub mod prometheus;
pub mod proxy;
pub mod running;
pub mod served;
pub mod server;
pub mod traces;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use model::Span;
use report::documents::Audit;
use request::Request;
use serde_json::Value;
use synth::Fleet;
use tempfile::TempDir;

/// The binary, run in a folder of its own which is also its home, with no other environment.
pub struct Sandbox(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_settings(settings: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("gpuspend.toml", settings);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The words of `line` are the arguments.
    pub fn command(&self, line: &str) -> Command {
        self.through(&[], line)
    }

    /// The same, started by `launcher`, which takes it as its last arguments.
    pub fn through(&self, launcher: &[&str], line: &str) -> Command {
        let words = [launcher, &[env!("CARGO_BIN_EXE_gpuspend")]].concat();
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .args(line.split_whitespace())
            .env_clear()
            .env("HOME", self.0.path())
            .current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} -o json")).json()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    /// It printed no result and one error, which has each of `words`.
    #[track_caller]
    pub fn assert_error(&self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (status, ""), "{}", self.stderr);
        assert_eq!(self.stderr.lines().filter(|line| line.starts_with("error:")).count(), 1, "{}", self.stderr);
        assert_has(&self.stderr, words);
    }
}

/// Runs a program that `scripts/fetch` fetched, in the repository and with `home` for its files.
pub fn tool(name: &str, home: &Sandbox) -> Command {
    let mut command = Command::new(repository().join(".servers/bin").join(name));
    command.env_clear().env("HOME", home.path("")).current_dir(repository());
    command
}

pub fn fleet(text: &str) -> Fleet {
    toml::from_str(text).unwrap()
}

pub fn window_flags(window: Span) -> String {
    format!("--from {} --to {}", window.start, window.end)
}

pub fn gap_codes(document: &Value) -> Vec<&str> {
    document["gaps"].as_array().unwrap().iter().map(|gap| gap["code"].as_str().unwrap()).collect()
}

/// The messages of the gaps with `code`, joined.
pub fn gap_text(document: &Value, code: &str) -> String {
    let gaps = document["gaps"].as_array().unwrap().iter().filter(|gap| gap["code"] == code);
    gaps.map(|gap| gap["message"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// The cost of each row of a `cost` document, by its value for `key`.
pub fn costs(document: &Value, key: &str) -> Value {
    let rows = document["rows"].as_array().unwrap().iter();
    rows.map(|row| (row["key"][key].as_str().unwrap(), row["cost"].clone())).collect()
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(text.contains(word), "no `{word}` in: {text}"));
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Fails with the first line in which the two differ.
#[track_caller]
pub fn assert_same(what: &str, left: &Value, right: &Value) {
    let [left, right] = [left, right].map(|value| serde_json::to_string_pretty(value).unwrap());
    let (left, right): (Vec<_>, Vec<_>) = (left.lines().collect(), right.lines().collect());
    if let Some(line) = (0..left.len().max(right.len())).find(|line| left.get(*line) != right.get(*line)) {
        let around = |lines: &[&str]| lines[line.saturating_sub(8)..lines.len().min(line + 2)].join("\n");
        panic!("{what}:\n{}\n-- against --\n{}", around(&left), around(&right));
    }
}

/// Time for which the source had nothing is not in the store either, and it says so once more.
pub fn as_if_live(mut audit: Value) -> Value {
    audit["gaps"].as_array_mut().unwrap().retain(|gap| gap["code"] != "not-collected");
    audit
}

/// The JSON of an audit that reads no source.
pub fn audit(mut audited: scenarios::Audited) -> Value {
    serde_json::json!(audited.document::<Audit>(Request::Audit(Default::default(), Vec::new())))
}

/// A folder of published files within `GPUSPEND_DATA`, if that is set.
pub fn published(folder: &str) -> Option<PathBuf> {
    std::env::var_os("GPUSPEND_DATA").map(|data| Path::new(&data).join(folder))
}
