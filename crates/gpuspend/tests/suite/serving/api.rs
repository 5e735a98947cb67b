//! The routes for programs, and what becomes of them when the source fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::two_days;
use crate::support::prometheus::Prometheus;
use crate::support::proxy::Proxy;
use crate::support::served::Served;
use crate::support::{Sandbox, assert_has, assert_same, fleet, window_flags};

#[test]
fn each_route_gives_its_commands_document() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    for (route, command) in [
        ("audit", "audit"),
        ("audit?window=2026-11-03&where=team!%3Dsearch", "audit --window 2026-11-03 --where team!=search"),
        ("cost?by=team,day&share_unallocated=true&limit=3", "cost --by team,day --share-unallocated --limit 3"),
        ("cost?by=hour-of-day&selector=team%3Dsearch", "cost --by hour-of-day -l team=search"),
        ("cost?by=label:team&utilization_below=30%25", "cost --by label:team --utilization-below 30%"),
        ("audit?rule=idle-gpu", "audit --rule idle-gpu"),
        ("cost?by=pod&sort=idle&above=0&reverse=1", "cost --by pod --sort idle --above 0 --reverse"),
        ("plan?only=release", "plan --only release"),
        ("inspect?subject=sts/notebook&namespace=lab", "inspect sts/notebook -n lab"),
        ("compare?window=2026-11-03", "compare --window 2026-11-03"),
        ("statement?month=2026-11", "statement 2026-11"),
        ("commit?discount=40%25&term=36", "commit --discount 0.4 --term 36"),
        ("doctor", "doctor"),
    ] {
        assert_same(route, &served.json(route), &sandbox.json(&format!("{command} --store history")));
    }
    let csv = sandbox.run("cost --by team,day --store history -o csv").success();
    assert_eq!(served.text("api/v1/cost.csv?by=team,day"), csv);
    assert_same("explain", &served.json("explain?rule=idle-gpu"), &sandbox.json("explain idle-gpu"));

    let sum = |list: &Value| list.as_array().unwrap().iter().map(|row| row["cost"].as_f64().unwrap()).sum::<f64>();
    let (profile, gpus) = (served.json("profile"), served.json("cards"));
    let buckets = profile["periods"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|period| period["buckets"].as_object().unwrap().values());
    assert_eq!(
        [&buckets.cloned().collect(), &profile["payers"], &gpus["nodes"]].map(|list| sum(list).round()),
        [192.0; 3]
    );
    assert_eq!(sum(&served.json("cards?where=team%3Dsearch")["nodes"]), 72.0);
    let utilized = gpus["nodes"][0]["cards"].as_array().unwrap().iter().map(|gpu| gpu["utilization"].as_f64());
    assert_eq!(utilized.collect::<Vec<_>>(), [0.6, 0.3, 0.0, 0.0].map(Some));
}

#[test]
fn openapi_names_every_route_and_each_of_its_references_leads_somewhere() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history --window 1d");
    let (text, document) = (served.text("api/v1/openapi.json"), served.json("openapi.json"));
    for reference in text.split("\"$ref\": \"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    assert_eq!(document["paths"].as_object().unwrap().len(), 31);
    // A forecast needs more than these two days.
    for (path, route) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| !path.contains("/forecast")) {
        let parameters = route["get"]["parameters"].as_array().into_iter().flatten();
        let needed = parameters
            .filter(|parameter| parameter["required"] == true)
            .map(|parameter| parameter["name"].as_str().unwrap());
        let query: String = needed
            .map(|name| match name {
                "month" => "?month=2026-11",
                "question" => "?question=cost",
                "manifests" => r#"?manifests={"apiVersion":"v1","kind":"Service"}"#,
                _ => "?subject=node/n1",
            })
            .collect();
        served.text(&format!("{}{query}", &path[1..]));
    }
}

#[test]
fn a_bad_parameter_is_a_400_that_names_it() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    for (route, parameter) in [
        ("audit?windwo=7d", "windwo"),
        ("audit?window=soon", "window"),
        ("audit?window=", "window"),
        ("audit?window=1d&window=2d", "window"),
        ("audit?window=9999d", "window"),
        ("audit?from=2026-11-02&to=never", "to"),
        ("audit?where=colour%3Dred", "where"),
        ("audit?selector=a%20in%20(", "selector"),
        ("audit?file=/etc/passwd", "file"),
        ("cost?by=colour", "by"),
        ("cost?limit=-1", "limit"),
        ("cost?sort=best", "sort"),
        ("cost?share_unallocated=maybe", "share_unallocated"),
        ("cost?utilization_below=NaN", "utilization_below"),
        ("plan?only=magic", "only"),
        ("plan?without=no:step", "without"),
        ("plan?where=day%3D2026-11-02", "where"),
        ("cards?where=day%3D2026-11-02", "where"),
        ("manifests?step=no:step", "step"),
        ("ask?question=weather", "question"),
        ("inspect", "subject"),
        ("compare?against=whenever", "against"),
        ("statement?month=13", "month"),
        ("explain?rule=none", "rule"),
    ] {
        let (status, body) = served.get(&format!("api/v1/{route}"));
        let error: Value = serde_json::from_str(&body).unwrap();
        assert_eq!((status, &error["parameter"]), (400, &parameter.into()), "{route}: {body}");
    }
    let (status, page) = served.get("explore?by=%3Cb%3E");
    assert!(status == 400 && page.contains("<code>by</code>") && !page.contains("<b>"), "{page}");
    for missing in ["api/v1/inspect?subject=job/none", "api/v1/nothing", "api/v2/audit", "nothing"] {
        assert_eq!(served.get(missing).0, 404, "{missing}");
    }
}

fn refusing_while(is_down: Arc<AtomicBool>, prometheus: &Prometheus) -> Proxy {
    Proxy::before(prometheus, move |exchange| {
        if is_down.load(Ordering::SeqCst) {
            exchange.answer(403, "text/plain", "not today");
        }
    })
}

#[test]
fn the_last_good_answer_outlasts_its_source() {
    let fleet = fleet("hours = 2\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/b' }]");
    let (prometheus, is_down) = (Prometheus::of(&fleet), Arc::new(AtomicBool::new(true)));
    let proxy = refusing_while(is_down.clone(), &prometheus);
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let flags = format!("--prometheus {} {} --refresh 1s", proxy.url, window_flags(fleet.window()));
    let mut served = Served::start(&sandbox, &mut Served::command(&sandbox, &flags));
    served.wait_for(|status| status["trouble"].is_string());
    assert_eq!(["healthz", "readyz", "api/v1/audit", ""].map(|path| served.get(path).0), [200, 503, 502, 502]);
    assert_has(&served.get("").1, &["403"]);
    assert_has(&served.text("metrics"), &["gpuspend_ready 0"]);
    assert!(!served.text("metrics").contains("gpuspend_cost"));

    is_down.store(false, Ordering::SeqCst);
    served.wait_for(|status| status["ready"] == true && status["trouble"].is_null());
    let good = served.json("audit");
    assert_eq!(good["total"]["cost"], 4.0);

    is_down.store(true, Ordering::SeqCst);
    served.wait_for(|status| status["trouble"].is_string());
    assert_same("the audit", &served.json("audit"), &good);
    assert_has(&served.text(""), &["This is the last good answer, read ", "403"]);
    assert_has(&served.text("report.html"), &["This is the last good answer, read ", "Its data was read at 20"]);
    assert!(served.request("api/v1/audit").send().unwrap().headers().contains_key("gpuspend-age"));
    assert_eq!(served.get("readyz").0, 200);
}

#[test]
fn different_windows_wait_their_turn_and_an_outage_evicts_none() {
    let fleet = fleet("hours = 12\nnode = [{}]");
    let (prometheus, is_down) = (Prometheus::of(&fleet), Arc::new(AtomicBool::new(false)));
    let proxy = refusing_while(is_down.clone(), &prometheus);
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let served = Served::ready(&sandbox, &format!("--prometheus {} {}", proxy.url, window_flags(fleet.window())));
    let route = |hours: u32| format!("cost?from=2026-11-02&to=2026-11-02T{hours:02}:00:00Z");
    let assert_read = |hours: u32| assert_eq!(served.json(&route(hours))["total"]["cost"], f64::from(hours));
    std::thread::scope(|scope| (1..=8).for_each(|hours| drop(scope.spawn(move || assert_read(hours)))));

    assert_read(9);
    is_down.store(true, Ordering::SeqCst);
    for minute in 1..=5 {
        assert_eq!(served.get(&format!("api/v1/cost?from=2026-11-02&to=2026-11-02T10:{}:00Z", minute * 10)).0, 502);
    }
    assert_read(9);
}

#[test]
fn a_page_says_what_its_figures_are_of() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    assert_has(
        &served.text("team?name=search&where=team%3Dother&where=day%3D2026-11-03"),
        &["day=2026-11-03<", "$48.00"],
    );
    let week = served.text("");
    assert_has(&week[..week.find("Spent").unwrap()], &["The data ends ", "no data for 120.0 h"]);
    assert!(!served.text("?window=2026-11-03").contains("notice bad"));
}

#[test]
fn a_server_with_a_store_and_a_source_collects() {
    let fleet = fleet("hours = 2\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/b' }]");
    let (prometheus, sandbox) = (Prometheus::of(&fleet), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    let window = window_flags(fleet.window());
    let served = Served::ready(&sandbox, &format!("--prometheus {} --store history {window}", prometheus.url));
    assert_eq!(served.json("audit")["total"]["cost"], 4.0);
    drop((served, prometheus));
    assert_eq!(sandbox.json(&format!("audit --store history {window}"))["total"]["cost"], 4.0);
}
