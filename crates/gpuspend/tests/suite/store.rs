//! Reading a real Prometheus.

use std::sync::{Arc, Mutex};

use model::{Millis, Span};
use scenarios::Audited;
use synth::{Dialect, Fleet, Pod, START};

use crate::support::prometheus::{Prometheus, Release};
use crate::support::proxy::Proxy;
use crate::support::{Outcome, Sandbox, assert_same, audit, fleet, gap_codes, window_flags};

/// A day of the demo's fleet, which has every kind of node and of pod.
fn demo_day() -> Fleet {
    let mut fleet = Fleet {
        hours: 20.0,
        scrape_seconds: 120,
        skew_seconds: 17,
        dialects: vec![Dialect::UpgradedMidway],
        ..synth::demo()
    };
    let clipped = |hours: Option<(f64, f64)>| hours.map(|(start, end)| (start.min(20.5), end.min(20.5)));
    fleet.nodes.iter_mut().for_each(|node| node.hours = clipped(node.hours));
    fleet.pods.iter_mut().for_each(|pod| pod.hours = clipped(pod.hours));
    fleet
}

#[test]
fn remote_read_and_queries_agree_with_each_other_and_with_all_series() {
    let (fleet, sandbox) = (demo_day(), Sandbox::new());
    let prometheus = Prometheus::of(&fleet);
    let window = Span::new(START + Millis(754_000), START + Millis::HOUR * 19 + Millis(61_000));
    let [remote, queried] = ["", "--no-remote-read"]
        .map(|flag| sandbox.json(&format!("audit --prometheus {} {} {flag}", prometheus.url, window_flags(window))));
    assert!(remote["total"]["cost"].as_f64().unwrap() > 10_000.0 && remote["findings"].as_array().unwrap().len() > 5);
    assert_same("remote read against queries", &remote, &queried);

    let unselected = audit(Audited::new(loader::synthetic(&fleet, window), Default::default()));
    assert_same("the series asked for against all", &remote, &unselected);
}

#[test]
fn victoria_metrics_gives_the_audit_that_prometheus_does() {
    let fleet = Fleet { hours: 8.0, ..demo_day() };
    let audit_of = |url: &str, flag: &str| {
        Sandbox::new().run(&format!("audit --prometheus {url} {} {flag} -o json", window_flags(fleet.window())))
    };
    let prometheus = audit_of(&Prometheus::of(&fleet).url, "").json();
    assert!(prometheus["total"]["cost"].as_f64().unwrap() > 1000.0);
    for release in Release::BOTH {
        let victoria = Prometheus::victoria_metrics(release, &fleet);
        let assert_read = |outcome: Outcome, said: &str| {
            assert!(outcome.stderr.contains(said), "{release:?}: {}", outcome.stderr);
            assert_same(&format!("VictoriaMetrics, {release:?}, {said}"), &outcome.json(), &prometheus);
        };
        assert_read(audit_of(&victoria.url, "--no-remote-read"), "");
        // As through the shipped role, and with no query to fall back on.
        let by_get = Proxy::before(&victoria, |exchange| {
            if exchange.method == "POST" || exchange.path.contains("/query") {
                exchange.answer(403, "text/plain", "");
            }
        });
        assert_read(audit_of(&by_get.url, ""), "");
        let damaging = Proxy::before(&victoria, |exchange| {
            if exchange.path.contains("/export") && exchange.body_has("kube_pod_info") {
                exchange.body.pop();
            }
            exchange.headers.push(("X-Server-Hostname", "victoria".to_owned()));
        });
        assert_read(audit_of(&damaging.url, ""), "by bulk export the metrics backend cut off its answer");
    }
}

#[test]
fn the_export_of_two_writers_is_deduplicated_as_queries_are() {
    let text = "hours = 6\nscrape_seconds = 120\nnode = [{}]\npod = [{ name = 'a/p', hours = [1, 5], util = { from = [[0, 0], [2, 60]], noise = 30 } }]";
    let (first, second) = (fleet(text), fleet(&format!("skew_seconds = 7\n{text}")));
    for release in Release::BOTH {
        let folder = tempfile::TempDir::new().unwrap();
        let empty = Prometheus::victoria_metrics_with(release, folder.path(), "-dedup.minScrapeInterval=120s");
        let victoria = empty.filled(&first).flushed().filled(&second).flushed();
        let audit = |flag: &str| {
            let window = window_flags(first.window());
            Sandbox::new().run(&format!("audit --prometheus {} {window} {flag} -o json", victoria.url))
        };
        let exported = audit("-v");
        assert!(exported.stderr.contains("/export/native") && exported.stderr.contains("/api/v1/query"));
        assert_same(&format!("{release:?}"), &exported.json(), &audit("--no-remote-read").json());
    }
}

#[test]
fn only_the_series_that_matter_are_fetched_and_few_at_once() {
    let mut fleet = fleet(
        r#"hours = 2
        node = [{ gpus = 2 }, { name = "web", gpus = 0 }]
        pod = [{ name = "a/always-busy" }, { name = "a/at-times-idle", gpus = [1], util = { from = [[0, 0], [1, 90]] } }]"#,
    );
    fleet.pods.extend((0..20).map(|index| Pod {
        name: format!("shop/storefront-{index}"),
        node: "web".to_owned(),
        gpus: Vec::new(),
        ..Pod::default()
    }));
    let prometheus = Prometheus::of(&fleet);
    for flag in ["", "--no-remote-read"] {
        let fetched = Arc::new(Mutex::new(Vec::new()));
        let log = fetched.clone();
        let proxy = Proxy::before(&prometheus, move |exchange| {
            let signal = if exchange.request.contains("TENSOR") { "tensor" } else { "other" };
            log.lock().unwrap().extend(
                ["storefront", "always-busy", "at-times-idle"]
                    .into_iter()
                    .filter(|pod| exchange.body_has(pod))
                    .map(|pod| (signal, pod)),
            );
        });
        Sandbox::new().json(&format!("audit --prometheus {} {} {flag}", proxy.url, window_flags(fleet.window())));
        let mut fetched = fetched.lock().unwrap().clone();
        fetched.sort_unstable();
        fetched.dedup();
        assert_eq!(fetched, [("other", "always-busy"), ("other", "at-times-idle"), ("tensor", "at-times-idle")]);
        assert!(proxy.most_at_once() <= 4);
    }
}

#[test]
fn a_query_that_hits_the_sample_limit_is_split() {
    let fleet = fleet(
        "hours = 8\nnode = [{ gpus = 8 }]\npod = [{ name = 'a/x', gpus = [0, 1, 2], util = { from = [[0, 50]], noise = 50 } }]",
    );
    let (prometheus, sandbox) = (Prometheus::start("", &["--query.max-samples=300"]).filled(&fleet), Sandbox::new());
    let refusals = Arc::new(Mutex::new(0));
    let count = refusals.clone();
    let proxy =
        Proxy::before(&prometheus, move |exchange| *count.lock().unwrap() += usize::from(exchange.status == 422));
    let [remote, queried] = ["", "--no-remote-read"]
        .map(|flag| sandbox.json(&format!("audit --prometheus {} {} {flag}", proxy.url, window_flags(fleet.window()))));
    assert!(*refusals.lock().unwrap() > 0);
    assert_same("split queries", &queried, &remote);
}

#[test]
fn series_that_span_frames_and_carry_external_labels_are_read_whole() {
    let fleet = fleet("hours = 8\nnode = [{}]\npod = [{ name = 'a/x', util = { from = [[0, 50]], noise = 50 } }]");
    let config = "global: { external_labels: { cluster: prod, prometheus_replica: a } }";
    let (prometheus, sandbox) =
        (Prometheus::start(config, &["--storage.remote.read-max-bytes-in-frame=100"]).filled(&fleet), Sandbox::new());
    let [remote, queried] = ["", "--no-remote-read"].map(|flag| {
        sandbox.json(&format!(
            "cost --by cluster --prometheus {} {} {flag}",
            prometheus.url,
            window_flags(fleet.window())
        ))
    });
    assert_same("queries against remote read", &queried, &remote);
    assert_eq!(remote["rows"][0]["key"]["cluster"], "prod");
}

#[test]
fn windows_that_are_cut_within_an_outage_add_up() {
    let fleet = fleet("hours = 12\noutage = [{ hours = [3, 9] }]\nnode = [{}]\npod = [{ name = 'a/x' }]");
    let prometheus = Prometheus::of(&fleet);
    let hours = fleet.window().cut_at([5, 7].map(|hour| START + Millis::HOUR * hour)).into_iter()
        .map(|half| Sandbox::new().json(&format!("cost -n a --prometheus {} {}", prometheus.url, window_flags(half)))["total"]["gpu_hours"].clone());
    assert_eq!(hours.collect::<Vec<_>>(), [5.0, 2.0, 5.0]);
}

#[test]
fn a_store_without_gpus_is_an_error_and_gpu_nodes_without_telemetry_are_not() {
    let audit = |text| {
        let fleet = fleet(text);
        let prometheus = Prometheus::of(&fleet);
        Sandbox::new().run(&format!("audit -o json --prometheus {} {}", prometheus.url, window_flags(fleet.window())))
    };
    audit("hours = 1").assert_error(1, &["neither a GPU node nor GPU telemetry", "retention"]);
    audit("hours = 1\nnode = [{ gpus = 0 }]").assert_error(1, &["neither a GPU node nor GPU telemetry", "GPU cluster"]);
    let blind =
        serde_json::from_str(&audit("hours = 1\nnode = [{ monitored = false }]\npod = [{ name = 'a/x' }]").success())
            .unwrap();
    assert!(gap_codes(&blind).contains(&"unmeasured"));
    assert_eq!((&blind["buckets"]["unmeasured"]["gpu_hours"], &blind["complete"]), (&1.0.into(), &true.into()));
}
