//! `/metrics`, the alert rules and the Grafana dashboard, against promtool and a real Prometheus.

use std::collections::BTreeSet;
use std::fs::{self, File};

use serde_json::Value;

use super::{MARKUP, two_days};
use crate::billing::stored;
use crate::support::prometheus::Prometheus;
use crate::support::served::Served;
use crate::support::{Outcome, Sandbox, repository, tool};

fn shipped(name: &str) -> String {
    fs::read_to_string(repository().join("deploy/chart/files").join(name)).unwrap()
}

#[track_caller]
fn checked_metrics(sandbox: &Sandbox, served: &Served) -> String {
    let text = served.text("metrics");
    sandbox.write("metrics", &text);
    let input = File::open(sandbox.path("metrics")).unwrap();
    Outcome::of(tool("promtool", sandbox).args(["check", "metrics"]).stdin(input)).success();
    text
}

/// A Prometheus that has scraped `served`.
fn scraping(served: &mut Served) -> Prometheus {
    let target = &served.url["http://".len()..];
    let config =
        format!("scrape_configs: [{{ job_name: g, scrape_interval: 1s, static_configs: [targets: ['{target}']] }}]");
    let prometheus = Prometheus::start(&config, &[]);
    served.server.wait_for(|_| prometheus.query("gpuspend_ready").pop());
    prometheus
}

fn figure(series: &[Value]) -> f64 {
    series[0]["value"][1].as_str().unwrap().parse().unwrap()
}

#[test]
fn the_alert_rules_pass_their_tests() {
    Outcome::of(tool("promtool", &Sandbox::new()).args(["test", "rules", "deploy/alerts-test.yaml"])).success();
}

#[test]
fn every_query_of_grafana_and_every_metric_of_the_alerts_has_data() {
    let sandbox = Sandbox::with_settings(
        "[[budget]]\nteam = 'search'\nmonthly = 1000\n[[budget]]\nteam = 'voice'\nquarterly = 1000",
    );
    let mut served = Served::ready(&sandbox, "--demo");
    checked_metrics(&sandbox, &served);
    let (prometheus, audit) = (scraping(&mut served), served.json("audit"));
    let dashboard: Value = serde_json::from_str(&shipped("grafana.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    for panel in panels {
        let expression = panel["targets"][0]["expr"].as_str().unwrap().replace("$cluster", ".*").replace("$team", ".*");
        let series = prometheus.query(&expression);
        assert!(!series.is_empty() && panel["targets"][1].is_null(), "{expression}");
        let same = [
            ("Spent", "/total/cost"),
            ("Wasted", "/waste/cost"),
            ("The plan saves in a month", "/plan/monthly_saving"),
        ];
        for (_, place) in same.into_iter().filter(|(title, _)| panel["title"] == *title) {
            assert!((figure(&series) - audit.pointer(place).unwrap().as_f64().unwrap()).abs() < 0.001, "{expression}");
        }
    }
    for variable in
        dashboard["templating"]["list"].as_array().unwrap().iter().filter(|variable| variable["type"] == "query")
    {
        let arguments = variable["query"].as_str().unwrap().trim_start_matches("label_values(").trim_end_matches(')');
        let (metric, label) = arguments.split_once(", ").unwrap();
        assert!(prometheus.query(metric)[0]["metric"][label].is_string(), "{arguments}");
    }
    let alerts = shipped("alerts.yaml");
    let selectors: BTreeSet<&str> =
        alerts.split([' ', '(', '\n']).filter(|word| word.starts_with("gpuspend_")).collect();
    assert!(selectors.len() > 5);
    // The demo's jump in spend is over before its last day, so the test of that rule looks for its metric.
    for selector in selectors.into_iter().filter(|selector| !selector.contains('!') && !selector.contains("spend-jump"))
    {
        assert!(!prometheus.query(selector.trim_end_matches(')')).is_empty(), "{selector}");
    }
}

#[test]
fn a_label_that_holds_markup_arrives_as_it_is() {
    let sandbox = two_days("");
    let mut served = Served::ready(&sandbox, "--store history");
    checked_metrics(&sandbox, &served);
    assert_eq!(figure(&scraping(&mut served).query(&format!("sum(gpuspend_cost{{team={MARKUP:?}}})"))), 48.0);
}

#[test]
fn twice_the_teams_make_no_more_series_and_still_add_up() {
    let [fewer, more] = [120, 240].map(|teams: usize| {
        let pod = |number| {
            format!(
                "{{ name = 'lab/p{number}', node = 'n{}', gpus = [{}], util = 0, labels.team = 't{number}' }},",
                number / 8,
                number % 8
            )
        };
        let nodes: String = (0..teams / 8).map(|number| format!("{{ name = 'n{number}', gpus = 8 }},")).collect();
        let fleet = format!("hours = 6\nnode = [{nodes}]\npod = [{}]", (0..teams).map(pod).collect::<String>());
        let sandbox = stored(&fleet, "[[price]]\ngpu_hour = 1");
        let text = Served::ready(&sandbox, "--store history").text("metrics");
        let costs = text.lines().filter(|line| line.starts_with("gpuspend_cost{"));
        let total: f64 = costs.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
        assert_eq!(total, teams as f64 * 6.0);
        text.lines().count()
    });
    assert_eq!(fewer, more);
}
