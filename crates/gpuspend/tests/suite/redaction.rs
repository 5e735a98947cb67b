//! `collect --redact`: the same totals, and no name.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ingest::Redactor;
use ledger::{Bucket, Filter, Grouping, Key, Ledger};
use model::History;
use rayon::prelude::*;
use ring::digest;
use scenarios::Scenario;
use settings::Settings;

use crate::support::{Sandbox, duckdb};

/// The hours of each bucket and the cost, of each row under each key, without the rows' names.
fn totals(history: &History) -> Vec<Vec<String>> {
    let settings = Settings::default();
    let ledger = Ledger::new(history, &settings, &[]);
    let rows = |key: Key| {
        let table = ledger.group(&Grouping::by(key), &Filter::default());
        let figures = table.rows.iter().map(|row| {
            let hours = Bucket::ALL.map(|bucket| row.totals[bucket].time.hours());
            format!("{hours:.3?} {:.3} {:.0?}", row.totals.all().cost.amount(), row.output.count(ledger::Unit::Request))
        });
        let mut figures: Vec<String> = figures.collect();
        figures.sort();
        figures
    };
    [Key::Cluster, Key::Pool, Key::CapacityType, Key::Team, Key::Namespace, Key::Workload].map(rows).into()
}

#[test]
fn every_scenario_keeps_its_totals() {
    let differs = |scenario: &Scenario| {
        let (fleet, series_names) =
            (&scenario.fleet, loader::series_names(&Settings::parse(&scenario.settings).unwrap()));
        let [plain, redacted] = [false, true].map(|redacts| {
            let mut redactor = Redactor::new(|text| digest::digest(&digest::SHA256, text.as_bytes()).as_ref().to_vec());
            let recordings = loader::synthetic_piece(fleet, fleet.window(), &series_names, scenario.is_live).recordings;
            let (mut recordings, mut series_names) = (recordings, series_names.clone());
            if redacts {
                recordings = recordings.into_iter().map(|recording| redactor.redact(recording)).collect();
                series_names.resources.iter_mut().for_each(|(name, _)| *name = redactor.resource(name).to_string());
            }
            let sources = recordings.into_iter().map(|recording| recording.into_source(&series_names)).collect();
            totals(&ingest::combine(sources, &series_names, fleet.window(), Vec::new()).history)
        });
        let differing = plain.iter().zip(&redacted).find(|(plain, redacted)| plain != redacted);
        differing.map(|(plain, redacted)| format!("{}: {plain:?} became {redacted:?}", scenario.name))
    };
    let complaints: Vec<String> = Scenario::all().par_iter().filter_map(differs).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

/// The paths and the bytes of all files in `folder`, and every value in its Parquet files.
fn everything_in(sandbox: &Sandbox, folder: &str) -> String {
    fn files(path: &Path) -> String {
        let inner = || fs::read_dir(path).unwrap().map(|entry| files(&entry.unwrap().path())).collect();
        let is_text = path.extension().is_some_and(|extension| extension == "json");
        let text = if is_text { fs::read_to_string(path).unwrap() } else { String::new() };
        format!("{:?} {text} {}", path.file_name(), if path.is_dir() { inner() } else { String::new() })
    }
    let days = format!("'{folder}/days/*/*/day.parquet'");
    let texts = format!("SELECT DISTINCT value FROM (UNPIVOT (SELECT COLUMNS(*)::VARCHAR FROM {days}) ON COLUMNS(*))");
    let footers = format!("SELECT value::VARCHAR FROM parquet_kv_metadata({days})");
    format!("{} {} {}", files(&sandbox.path(folder)), duckdb::query(sandbox, &texts), duckdb::query(sandbox, &footers))
}

#[test]
fn a_search_of_a_redacted_store_finds_no_name_and_nothing_can_be_added() {
    let (sandbox, fleet) = (Sandbox::new(), synth::demo());
    let mut names: BTreeSet<String> = BTreeSet::new();
    for node in &fleet.nodes {
        names.extend([node.name.clone(), node.provider_id.rsplit('/').next().unwrap().to_owned()]);
        names.extend([&node.cluster, &node.pool].map(|name| format!("\"{name}\"")));
    }
    for pod in &fleet.pods {
        let words =
            pod.name.split('/').chain(pod.workload.as_deref()).chain(pod.labels.get("team").map(String::as_str));
        names.extend(words.map(|name| if name.contains('-') { name.to_owned() } else { format!("\"{name}\"") }));
        names.extend(pod.serves.iter().map(|serving| serving.model.clone()));
    }
    let [plain, redacted] = [("plain", ""), ("redacted", "--redact")].map(|(folder, flag)| {
        sandbox.run(&format!("collect --demo --window 1d --store {folder} {flag}")).success();
        let text = everything_in(&sandbox, folder).replace('\\', "");
        names.iter().filter(|name| name.len() > 2 && text.contains(*name)).collect::<Vec<_>>()
    });
    assert!(plain.len() > 50, "{plain:?}");
    assert_eq!(redacted, [""; 0]);

    let [plain, redacted] =
        ["plain", "redacted"].map(|folder| sandbox.json(&format!("audit --store {folder} --window 1d")));
    assert_eq!(redacted["total"], plain["total"]);
    // The hashes put the pods in another order, and that decides who gets the last microsecond of a step.
    for (bucket, amount) in plain["buckets"].as_object().unwrap() {
        let costs = [amount, &redacted["buckets"][bucket]].map(|amount| amount["cost"].as_f64().unwrap());
        assert!((costs[0] - costs[1]).abs() < 0.001, "{bucket}: {costs:?}");
    }
    sandbox.run("collect --demo --store redacted").assert_error(2, &["redacted"]);
    sandbox.run("collect --demo --store plain --redact").assert_error(2, &["new"]);
}
