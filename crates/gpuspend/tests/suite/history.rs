//! `collect` and `--store`, on a disk and in a real S3-compatible server.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use app::Round;
use loader::HistoryStore;
use model::{Millis, Span, fingerprint};
use reqwest::Method;
use serde_json::{Value, json};
use synth::START;

use crate::billing::stored;
use crate::support::bucket::{KEYS, Minio};
use crate::support::control_plane::user;
use crate::support::lab::Lab;
use crate::support::prometheus::Prometheus;
use crate::support::proxy::Proxy;
use crate::support::{
    Outcome, Sandbox, as_if_live, assert_has, assert_same, costs, duckdb, fleet, gap_codes, gap_text, repository,
    window_flags,
};

/// A job fails on the day after it began.
const FLEET: &str = r#"
    hours = 72
    scrape_seconds = 150
    node = [{ gpus = 3 }]
    pod = [
        { name = "serve/api", util = { from = [[9, 70], [17, 0]], every = 24, noise = 3 }, serves = {} },
        { name = "ml/crash", kind = "Job", hours = [20, 30], gpus = [1], ends = "Failed", trains = {} },
    ]
"#;
const PRICE: &str = "[[price]]\ngpu_hour = 4";
const SECOND_DAY: &str = "history/days/cluster=default/date=2026-11-03/day.parquet";

fn hours(from: i64, to: i64) -> String {
    window_flags(Span::new(START + Millis::HOUR * from, START + Millis::HOUR * to))
}

fn collected() -> (Prometheus, Sandbox) {
    let (prometheus, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::with_settings(PRICE));
    sandbox.run(&format!("collect --store history --prometheus {} {}", prometheus.url, hours(0, 72))).success();
    (prometheus, sandbox)
}

fn audit(sandbox: &Sandbox, source: &str) -> Value {
    Outcome::of(sandbox.command(&format!("audit {source} {} -o json", hours(0, 72))).envs(KEYS)).json()
}

#[test]
fn collectors_that_are_killed_or_run_at_once_give_the_live_answer() {
    let (prometheus, minio) =
        (Prometheus::of(&fleet(&format!("{FLEET}\noutage = [{{ hours = [46, 51] }}]"))), Minio::start());
    let sandbox = Sandbox::with_settings(PRICE);
    let live = audit(&sandbox, &format!("--prometheus {}", prometheus.url));
    for root in ["history".to_owned(), format!("{}/models", minio.url)] {
        let start = |store: &str, window: String| {
            let mut command =
                sandbox.command(&format!("collect --store {root}/{store} --prometheus {} {window}", prometheus.url));
            command.envs(KEYS).stdout(Stdio::null()).spawn().unwrap()
        };
        let began = Instant::now();
        assert!(start("timed", hours(0, 72)).wait().unwrap().success());
        let (whole_run, mut interrupted) = (began.elapsed(), 0);
        for seed in 0..6_u64 {
            let (store, random) = (format!("run-{seed}"), |salt: u64| {
                fingerprint(&fingerprint(&(seed * 99 + salt).to_le_bytes()).to_le_bytes()) >> 40
            });
            for attempt in 0..3 {
                let mut pair = [start(&store, hours(0, 72)), start(&store, hours(random(attempt) as i64 % 60, 61))];
                for (child, salt) in pair.iter_mut().zip([10, 20]) {
                    thread::sleep(whole_run.mul_f64((random(attempt + salt) % 50) as f64 / 100.0));
                    child.kill().unwrap();
                    interrupted += usize::from(child.wait().unwrap().code().is_none());
                }
            }
            for mut child in [(0, 40), (7, 72), (0, 72)].map(|(from, to)| start(&store, hours(from, to))) {
                assert!(child.wait().unwrap().success());
            }
            assert_same(
                &format!("{root}/{store}"),
                &as_if_live(audit(&sandbox, &format!("--store {root}/{store}"))),
                &live,
            );
        }
        assert!(interrupted > 0);
    }
}

#[test]
fn only_what_is_missing_is_fetched_and_a_failed_read_is_not_kept() {
    let (prometheus, sandbox, requests) =
        (Prometheus::of(&fleet(FLEET)), Sandbox::with_settings(PRICE), Arc::new(AtomicUsize::new(0)));
    let (counter, is_broken) = (requests.clone(), Arc::new(AtomicUsize::new(1)));
    let fault = is_broken.clone();
    let proxy = Proxy::before(&prometheus, move |exchange| {
        counter.fetch_add(1, Ordering::SeqCst);
        if fault.load(Ordering::SeqCst) == 1 && exchange.request.contains("kube_pod_info") {
            exchange.answer(400, "text/plain", "no");
        }
    });
    let collect =
        |window: String| sandbox.run(&format!("collect --store history --prometheus {} {window} -o json", proxy.url));
    let failed = collect(hours(0, 24));
    assert_eq!((failed.status, sandbox.path("history/days").exists()), (1, false), "{}", failed.stderr);
    is_broken.store(0, Ordering::SeqCst);
    collect(hours(0, 10)).success();
    collect(hours(60, 72)).success();
    assert_has(&gap_text(&audit(&sandbox, "--store history"), "not-collected"), &["50.0 h from 2026-11-02T10:00:00Z"]);
    let rest = collect(hours(0, 72)).json();
    assert_eq!((&rest["clusters"][0]["hours"], &rest["skipped_hours"]), (&json!(50.0), &json!(22.0)));
    requests.store(0, Ordering::SeqCst);
    assert_eq!((&collect(hours(0, 72)).json()["clusters"], requests.load(Ordering::SeqCst)), (&json!([]), 0));
    // With no window, it ends where the store does.
    assert_eq!(sandbox.json("cost --store history --window 2d")["window"]["from"], "2026-11-03T00:00:00Z");
}

#[test]
fn a_hole_is_mentioned_and_asked_for_until_its_data_arrives() {
    let (behind, caught_up) = (fleet(&format!("{FLEET}\noutage = [{{ hours = [27, 40] }}]")), fleet(FLEET));
    let (sandbox, series_names) = (Sandbox::with_settings(PRICE), loader::series_names(&Default::default()));
    let history_store = HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap();
    let gaps_of = |fleet: &synth::Fleet| {
        let mut round = Round::new(&history_store, &series_names);
        round
            .fill(0, fleet.window(), false, |piece| loader::synthetic_piece(fleet, piece, &series_names, false))
            .unwrap();
        round.gaps.into_iter().map(|gap| gap.message).collect::<String>()
    };
    assert_has(&gaps_of(&behind), &["no data for 13.0 h", "2026-11-03T03:00:00Z"]);
    assert_eq!(gaps_of(&caught_up), "");
    let whole = audit(&stored(FLEET, PRICE), "--store history");
    assert_eq!(audit(&sandbox, "--store history")["buckets"], whole["buckets"]);
}

#[test]
fn a_whole_day_that_one_cluster_lacks_is_asked_for_again() {
    let with = |nodes: &str| fleet(&format!("hours = 72\nscrape_seconds = 150\nnode = [{{ cluster = 'a' }}, {nodes}]"));
    let behind =
        with("{ cluster = 'b', machine = 'm', hours = [-1, 20] }, { cluster = 'b', machine = 'm', hours = [52, 73] }");
    let (sandbox, series_names) = (Sandbox::with_settings(PRICE), loader::series_names(&Default::default()));
    let history_store = HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap();
    for (fleet, hole) in [(behind, "no data for 32.0 h"), (with("{ cluster = 'b', machine = 'm' }"), "")] {
        let mut round = Round::new(&history_store, &series_names);
        round
            .fill(0, fleet.window(), false, |piece| loader::synthetic_piece(&fleet, piece, &series_names, false))
            .unwrap();
        assert_eq!(round.gaps.len(), usize::from(!hole.is_empty()));
        round.gaps.iter().for_each(|gap| assert_has(&gap.message, &[hole]));
    }
    assert_eq!(audit(&sandbox, "--store history")["buckets"]["empty"]["gpu_hours"], 144.0);
}

#[test]
fn a_damaged_file_is_a_gap_until_it_is_collected_again() {
    let (prometheus, sandbox) = collected();
    let (whole, bytes) = (audit(&sandbox, "--store history"), fs::read(sandbox.path(SECOND_DAY)).unwrap());
    let flipped = |place: usize| {
        bytes.iter().enumerate().map(|(index, byte)| byte ^ u8::from(index == place)).collect::<Vec<u8>>()
    };
    for damaged in [flipped(100), flipped(bytes.len() - 200), bytes[..bytes.len() / 2].to_vec(), Vec::new()] {
        sandbox.write(SECOND_DAY, damaged);
        let holed = audit(&sandbox, "--store history");
        assert_eq!((&holed["complete"], &holed["total"]), (&json!(false), &whole["total"]));
        assert_has(&gap_text(&holed, "partial-read"), &[SECOND_DAY]);
    }
    assert_eq!(sandbox.run("cost --store history --fail-on incomplete").status, 3);
    sandbox.run("statement 2026-11 --store history --close").assert_error(1, &["was not closed"]);
    let again = sandbox.run(&format!("collect --store history --prometheus {} {}", prometheus.url, hours(0, 72)));
    assert_has(&again.stderr, &["was damaged", "history/damaged/"]);
    assert_same("mended", &audit(&sandbox, "--store history"), &whole);
}

#[test]
fn a_cluster_that_lags_is_asked_for_again_and_a_damaged_day_is_fetched_whole() {
    let (sandbox, series_names) = (Sandbox::with_settings(PRICE), loader::series_names(&Default::default()));
    let archive = HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap();
    let collect = |from: i64, lagging: &str| {
        let window = Span::new(START + Millis::HOUR * from, START + Millis::HOUR * 12);
        let fleets = [("a", "[-1, 13]"), ("b", lagging)].map(|(name, hours)| {
            fleet(&format!("hours = 12\nnode = [{{ cluster = '{name}', machine = '{name}', hours = {hours} }}]"))
        });
        let read = |piece| {
            let recordings =
                fleets.iter().flat_map(|fleet| loader::synthetic_piece(fleet, piece, &series_names, false).recordings);
            loader::Recorded { recordings: recordings.collect(), listed_at: window.end, ..Default::default() }
        };
        Round::new(&archive, &series_names).fill(0, window, false, read).unwrap();
        costs(&sandbox.json(&format!("cost --by cluster --store history {}", hours(0, 12))), "cluster")
    };
    assert_eq!(collect(0, "[-1, 10]"), json!({ "a": 48.0, "b": 40.0 }));
    assert_eq!(collect(0, "[-1, 13]"), json!({ "a": 48.0, "b": 48.0 }));
    sandbox.write("history/days/cluster=a/date=2026-11-02/day.parquet", "torn");
    assert_eq!(collect(11, "[-1, 13]"), json!({ "a": 48.0, "b": 48.0 }));
}

#[test]
fn a_window_may_start_in_a_hole_that_a_pod_ran_through() {
    let sandbox = stored(&format!("{FLEET}\noutage = [{{ hours = [22, 27] }}]"), PRICE);
    let audit = sandbox.json(&format!("audit --store history {}", hours(24, 48)));
    assert_eq!((&audit["total"]["cost"], &audit["plan"]["monthly_cost"]), (&json!(288.0), &json!(8760.0)));
}

#[test]
fn a_newer_format_a_full_disk_and_another_cluster_leave_the_store_as_it_was() {
    let (prometheus, sandbox) = collected();
    let line = |url: &str| format!("collect --store history --prometheus {url} {}", hours(0, 73));
    let contents = || [SECOND_DAY, &SECOND_DAY.replace("-03", "-04")].map(|path| fs::read(sandbox.path(path)).unwrap());
    let (before, whole) = (contents(), audit(&sandbox, "--store history"));

    let mut limited = Command::new("/bin/sh");
    limited.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f 1; exec {} {}", env!("CARGO_BIN_EXE_gpuspend"), line(&prometheus.url)),
    ]);
    Outcome::of(limited.env_clear().current_dir(sandbox.path(""))).assert_error(1, &["can't write history/days/"]);

    let stranger = Prometheus::of(&fleet("hours = 72\nscrape_seconds = 150\nnode = [{ name = 'other' }]"));
    let refused = sandbox.run(&line(&stranger.url).replace(&hours(0, 73), &hours(0, 72)));
    assert_eq!(refused.status, 1);
    assert_has(&refused.stdout, &["another cluster"]);
    sandbox.run("collect --store history --demo").assert_error(2, &["can't share"]);
    assert_same("afterwards", &audit(&sandbox, "--store history"), &whole);

    sandbox.write("history/gpuspend-store.json", r#"{"format": 2}"#);
    for line in [
        line(&prometheus.url),
        "audit --store history".to_owned(),
        "statement 2026-11 --store history --close".to_owned(),
    ] {
        sandbox.run(&line).assert_error(1, &["format 2", "Upgrade"]);
    }
    assert!(contents() == before && !sandbox.path("history/statements").exists());
    sandbox.run("audit --store nowhere").assert_error(1, &["no store at nowhere"]);
}

#[test]
fn watching_keeps_the_labels_of_what_is_gone() {
    let lab = Lab::start();
    let (home, window) = (lab.home(user("admin")), window_flags(lab.fleet.window()));
    let by_center = |source: &str| {
        let outcome = home.run(&lab.line(&format!("cost --by label:cost-center {source}")));
        (outcome.status == 0).then(|| costs(&outcome.json(), "label:cost-center"))
    };
    let mut watcher = home.command(&format!("collect --store history --watch --every 1s {window}"));
    let mut watcher = watcher.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let comes_to = |expected: &Option<Value>| {
        let deadline = Instant::now() + Duration::from_secs(120);
        while by_center("--store history") != *expected && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(200));
        }
        by_center("--store history") == *expected
    };
    let saw_first = comes_to(&by_center(""));
    let patch = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "lab", "labels": { "cost-center": "later" } } });
    lab.plane.send(Method::PUT, "/api/v1/namespaces/lab", &patch);
    let relabelled = by_center("");
    lab.plane.send(Method::DELETE, "/apis/kubeflow.org/v1/namespaces/vision/pytorchjobs/train", &json!({}));
    let saw_later = comes_to(&relabelled);
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert_eq!((saw_first, saw_later), (true, true));
    assert_eq!(relabelled, Some(json!({ "later": 3.0, "vision": 2.0, "(none)": 4.0, "(unallocated)": 3.0 })));
    assert_eq!(by_center("").unwrap()["vision"], Value::Null);
}

#[test]
fn duckdb_gets_our_totals_by_the_documented_sql() {
    let (_prometheus, sandbox) = collected();
    let ours = sandbox.json(&format!("cost --store history {}", hours(0, 72)));
    let theirs = duckdb::query(&sandbox, &duckdb::documented("store.md"));
    assert_eq!(theirs.as_array().unwrap().len(), 3);
    for row in theirs.as_array().unwrap() {
        let engine_rows = ours["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|our_row| our_row["key"]["namespace"] == row["namespace"])
            .unwrap();
        let pairs = [
            ("gpu_hours", &engine_rows["gpu_hours"]),
            ("cost", &engine_rows["cost"]),
            ("failed_hours", &engine_rows["buckets"]["failed"]["gpu_hours"]),
        ];
        assert!(
            pairs
                .iter()
                .all(|(name, expected)| (row[name].as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-6),
            "{row} {engine_rows}"
        );
    }
    assert_eq!(ours["total"]["buckets"]["failed"]["gpu_hours"], 10.0);
}

/// The store in `tests/stores/format-1` must never be written anew: it stands for those that users have.
#[test]
fn a_store_of_format_1_opens_whole() {
    let (sandbox, store) = (Sandbox::with_settings(PRICE), repository().join("crates/gpuspend/tests/stores/format-1"));
    let json = |line: &str| sandbox.json(&format!("{line} --store {}", store.display()));
    let audit = json(&format!("audit {}", hours(22, 26)));
    assert_eq!((&audit["complete"], &audit["total"]["cost"]), (&json!(true), &json!(48.0)));
    assert_eq!([&audit["buckets"]["failed"]["gpu_hours"], &audit["buckets"]["used"]["gpu_hours"]], [2.0, 2.0]);
    assert_eq!(audit["models"][0]["units"]["cost_per_request"], 0.004);
    assert!(!gap_codes(&audit).contains(&"not-collected"));
    assert_eq!(
        costs(&json(&format!("cost --by team {}", hours(22, 26))), "team"),
        json!({ "search": 16.0, "(none)": 8.0, "(unallocated)": 24.0 })
    );
    let statement = json("statement 2026-11");
    assert_eq!((&statement["total"]["cost"], statement["closed_at"].is_string()), (&json!(36.0), true));
}
