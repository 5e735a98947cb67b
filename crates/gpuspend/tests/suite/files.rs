//! `--file`.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use model::Time;
use serde_json::{Value, json};
use series::Series;
use synth::Fleet;

use crate::support::prometheus::{Prometheus, client};
use crate::support::{Sandbox, assert_has, assert_same, costs, fleet, gap_codes, gap_text, published, window_flags};

const SCRAPE: &str = r#"# HELP DCGM_FI_DEV_GPU_UTIL GPU utilization (in %).
DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",modelName="Tesla T4",Hostname="n1",namespace="ml",pod="api"} 40
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-b",modelName="Tesla T4",Hostname="n1",namespace="",pod=""} 0
DCGM_FI_DEV_MEMORY_TEMP{gpu="2", UUID="GPU-c",Hostname="n1"} 9223372036854775794
DCGM_FI_DEV_SM_CLOCK{gpu="2", UUID="GPU-c",Hostname="n1"} 300
go_goroutines 12
"#;

fn small_fleet() -> Fleet {
    fleet(
        "hours = 2\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/x', hours = [0.3, 1.5], kind = 'Job', ends = 'Failed' }, { name = 'b/x', gpus = [1], util = 30 }]",
    )
}

fn exposition(series: &[Series], timestamp: impl Fn(Time) -> String) -> String {
    let lines = series.iter().flat_map(|series| {
        let labels: Vec<_> = series
            .labels
            .iter()
            .filter(|(key, _)| &**key != "__name__")
            .map(|(key, value)| format!("{key}={value:?}"))
            .collect();
        series
            .samples
            .iter()
            .map(|(time, value)| {
                (time, format!("{}{{{}}} {value} {}\n", series.name(), labels.join(","), timestamp(time)))
            })
            .collect::<Vec<_>>()
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_kind_of_dump_gives_the_stores_audit() {
    let (fleet, sandbox) = (small_fleet(), Sandbox::new());
    let (prometheus, window) = (Prometheus::of(&fleet), window_flags(fleet.window()));
    let series: Vec<Series> = fleet.drafts().iter().map(|draft| draft.sampled()).collect();
    sandbox.write("scrapes.prom", exposition(&series, |time| time.0.to_string()));
    sandbox.write(
        "dump.om.gz",
        gzipped((exposition(&series, |time| format!("{}.000", time.0 / 1000)) + "# EOF\n").as_bytes()),
    );
    for (name, query) in [("gpu.json", "{__name__=~'DCGM.*'}[4h]"), ("state.json", "{__name__=~'kube.*'}[4h]")] {
        let form = [("query", query.to_owned()), ("time", (fleet.window().end.0 / 1000 + 3600).to_string())];
        sandbox.write(
            name,
            client().post(format!("{}/api/v1/query", prometheus.url)).form(&form).send().unwrap().bytes().unwrap(),
        );
    }
    let stored = sandbox.json(&format!("audit --prometheus {} {window}", prometheus.url));
    for files in ["scrapes.prom", "dump.om.gz", "gpu.json --file state.json", "gpu.json state.json scrapes.prom"] {
        assert_same(files, &sandbox.json(&format!("audit --file {files} {window}")), &stored);
    }
    assert_eq!(
        sandbox.json("audit --file scrapes.prom")["total"]["gpu_hours"],
        6.0,
        "without a window, all of the data"
    );
}

#[test]
fn one_instant_counts_as_an_hour_however_it_was_saved() {
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(SCRAPE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in
        [SCRAPE.into(), format!("\u{feff}{}", SCRAPE.replace('\n', "\r\n\r\n")).into_bytes(), gzipped(&utf16), utf16]
    {
        sandbox.write("scrape", saved);
        let audit = sandbox.json("audit --file scrape");
        assert_eq!(
            [&audit["total"]["cost"], &audit["buckets"]["used"]["cost"], &audit["buckets"]["unallocated"]["cost"]],
            [3.0, 0.4, 2.0]
        );
        assert!(
            ["one-instant", "dropped-samples", "rule-abstained"].iter().all(|code| gap_codes(&audit).contains(code))
        );
    }
}

#[test]
fn a_file_that_is_no_dump_is_named_with_the_cause() {
    let (sandbox, zipped) = (Sandbox::new(), gzipped(SCRAPE.as_bytes()));
    let cases: [(&[u8], &str); 14] = [
        (b"", "empty"),
        (b"m 50 1793577600000\nm 5", "line 2, has no line break"),
        (b"m 50 1793577600000\nm 50 17935", "line 2, has no line break"),
        (b"<!DOCTYPE html>", "web page"),
        (b"\x00\x01\x02", "not text"),
        (b"u\0p\0 \x001\0", "UTF-16 without a byte order mark"),
        (b"apiVersion: v1\nitems:\n- kind: Node\n", "cut off"),
        (b"apiVersion: v1\nkind: [List\n", "YAML can't be used"),
        (
            br#"{"kind": "Node", "metadata": {"name": "n"}, "status": {"capacity": {"cpu": "a few"}}}"#,
            "Node n: \"a few\" is not a quantity",
        ),
        (&SCRAPE.as_bytes()[..200], "line 3"),
        (&zipped[..zipped.len() - 12], "gzip"),
        (br#"{"name": "other"}"#, "not a query reply"),
        (br#"{"status":"error","error":"parse error"}"#, "parse error"),
        (br#"{"status":"success","data":{"result":[{"metric":{"#, "ends early"),
    ];
    for (content, cause) in cases {
        sandbox.write("bad", content);
        sandbox.run("audit --file bad").assert_error(1, &["can't read bad", cause]);
    }
    sandbox.run("audit --file missing").assert_error(1, &["can't read missing", "No such file"]);
    sandbox.write("other", "go_goroutines 12\n");
    sandbox.run("audit --file other").assert_error(1, &["1 sample,", "neither a GPU node nor GPU telemetry"]);
}

#[test]
fn lists_of_objects_are_an_instant_or_fill_in_a_history() {
    let text = "hours = 2\nwithout = ['kube_pod_labels']\nnode = [{ gpus = 4 }]\n\
                pod = [{ name = 'a/x', labels = { team = 'search' } }, { name = 'b/x', gpus = [1], hours = [0, 1], kind = 'Job', ends = 'Succeeded' }]";
    let (fleet, sandbox) = (fleet(text), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    let list = json!({ "apiVersion": "v1", "items": fleet.objects(""), "kind": "List" });
    let documents: Vec<String> =
        fleet.objects("").iter().map(|object| serde_saphyr::to_string(object).unwrap()).collect();
    sandbox.write("list.json", serde_json::to_string_pretty(&list).unwrap());
    sandbox.write("list.yaml.gz", gzipped(serde_saphyr::to_string(&list).unwrap().as_bytes()));
    sandbox.write("documents.yaml", documents.join("---\n"));
    let series: Vec<Series> = fleet.drafts().iter().map(|draft| draft.sampled()).collect();
    sandbox.write("history.prom", exposition(&series, |time| time.0.to_string()));
    sandbox.write("scrape", "DCGM_FI_DEV_GPU_UTIL{UUID=\"GPU-a\",Hostname=\"n1\",namespace=\"a\",pod=\"x\"} 25\n");

    for files in ["list.json", "list.yaml.gz", "documents.yaml", "list.json documents.yaml"] {
        let instant = sandbox.json(&format!("cost --by team --file {files}"));
        assert_eq!(costs(&instant, "team"), json!({ "search": 1.0, "(unallocated)": 3.0 }), "{files}");
        assert_eq!(gap_codes(&instant), ["unmeasured", "one-instant"]);
        assert_eq!(sandbox.json(&format!("audit --file scrape {files}"))["buckets"]["used"]["cost"], 0.25);
        let history =
            sandbox.json(&format!("cost --by team --file history.prom {files} {}", window_flags(fleet.window())));
        assert_eq!(costs(&history, "team"), json!({ "search": 2.0, "(none)": 1.0, "(unallocated)": 5.0 }));
    }
}

#[test]
fn amds_partitions_under_dra_are_parts_of_one_gpu() {
    let nvidia = fleet("node = [{ gpus = 8, dra = true }]\npod = [{ name = 'a/x' }]");
    let as_amd = Value::from(nvidia.objects("")).to_string().replace("gpu.nvidia.com", "gpu.amd.com");
    let mut objects: Vec<Value> = serde_json::from_str(&as_amd).unwrap();
    let slice = objects.iter_mut().find(|object| object["kind"] == "ResourceSlice").unwrap();
    for (index, device) in slice["spec"]["devices"].as_array_mut().unwrap().iter_mut().enumerate() {
        let address = format!("000{}:00:01.0", index / 4);
        device["attributes"] =
            json!({ "type": { "string": "amdgpu-partition" }, "parentPciAddr": { "string": address } });
    }
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let cost = |objects: &[Value]| {
        sandbox.write("list.json", json!({ "kind": "List", "items": objects }).to_string());
        sandbox.run("cost --file list.json -o json")
    };
    assert_eq!(costs(&cost(&objects).json(), "namespace"), json!({ "a": 0.25, "(unallocated)": 1.75 }));

    objects.retain(|object| !object["kind"].as_str().unwrap().starts_with("Resource"));
    objects.extend(fleet("node = [{ name = 'plain' }]").objects(""));
    assert_has(&gap_text(&cost(&objects).json(), "unread-objects"), &["1 pod with DRA claims, and no ResourceSlice"]);
}

#[test]
fn pods_of_one_name_make_neither_two_clusters_nor_two_machines_one() {
    let text = "hours = 2\nnode = [{ name = 'staging' }]\npod = [{ name = 'a/x', node = 'staging', labels = { team = 'lab' } }]";
    let (fleet, sandbox) = (fleet(text), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    sandbox.write("list.json", json!({ "kind": "List", "items": fleet.objects("") }).to_string());
    for host in ["prod", "staging"] {
        let times = (0..120).map(|minute| fleet.window().start.0 + minute * 60_000);
        let labels = format!(r#"UUID="GPU-{host}",Hostname="{host}",namespace="a",pod="x""#);
        sandbox
            .write(host, times.map(|time| format!("DCGM_FI_DEV_GPU_UTIL{{{labels}}} 50 {time}\n")).collect::<String>());
    }
    let cost = |files: &str| {
        sandbox.json(&format!("cost --by node --file list.json {files} {}", window_flags(fleet.window())))
    };
    assert_eq!(costs(&cost("prod"), "node"), json!({ "prod": 2.0 }));
    assert_has(&gap_text(&cost("prod"), "unread-objects"), &["No node or pod in the files"]);
    assert_eq!(costs(&cost("prod staging"), "node"), json!({ "prod": 2.0, "staging": 2.0 }));
}

#[test]
fn one_scrape_of_a_server_names_its_model_and_gives_no_rate() {
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let counter = |model: &str, reason: &str, count: u32| {
        format!("vllm:request_success_total{{model_name=\"{model}\",finished_reason=\"{reason}\"}} {count}\n")
    };
    sandbox
        .write("servers", counter("idle", "stop", 0) + &counter("busy", "stop", 900) + &counter("busy", "length", 0));
    let audit = sandbox.json("audit --file servers");
    let figures =
        |served: &Value| json!([served["model"], served["units"]["requests"], served["units"]["cost_per_request"]]);
    let models: Vec<Value> = audit["models"].as_array().unwrap().iter().map(figures).collect();
    assert_eq!(models, [json!(["busy", null, null]), json!(["idle", 0.0, null])]);
    assert!(gap_codes(&audit).contains(&"unmatched-servers"));
    assert!(!sandbox.run("audit --file servers").success().contains("Spent"));
}

/// Scrapes that others published. They are not part of this repository.
#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_published_scrapes_give_their_number_of_gpus() {
    let (folder, sandbox) = (published("dumps").unwrap(), Sandbox::new());
    let audit = |names: &[&str]| -> Value {
        names.iter().for_each(|name| sandbox.write(name, fs::read(folder.join(name)).unwrap()));
        sandbox.json(&format!("audit --file {}", names.join(" ")))
    };
    let gpus = [
        ("dcgm-1x-legacy-labels.prom", 2.0),
        ("dcgm-2020-blank-value.prom", 1.0),
        ("dcgm-aws-kops-l4.prom", 1.0),
        ("dcgm-aws-t4.prom", 1.0),
        ("dcgm-ericsson-t4.prom", 1.0),
        ("dcgm-h100x8-pod-labels.prom", 8.0),
        ("dcgm-mig-a100.prom", 1.0),
        ("dcgm-upcloud-l40s.prom", 1.0),
        ("dcgm-vsphere-vgpu-a100.prom", 1.0),
        ("promapi-h100-fb-used.json", 16.0),
        ("promapi-h100-gpu-util.json", 16.0),
    ];
    for (name, gpu_count) in gpus {
        let audit = audit(&[name]);
        assert_eq!(audit["total"]["gpu_hours"], gpu_count, "{name}");
        assert_eq!(gap_codes(&audit).contains(&"dropped-samples"), name.contains("blank"), "{name}");
    }
    let models = audit(&["vllm-v1-idle.prom"])["models"].clone();
    let units = &models[0]["units"];
    assert_eq!(models[0]["model"], "Qwen/Qwen2.5-0.5B-Instruct");
    assert!(units["requests"] == 0.0 && units["cost_per_request"].is_null() && units["cost_per_1k_tokens"].is_null());
    for name in ["ksm-k8s-1.35.prom", "ksm-k8s-1.8.prom"] {
        assert_eq!(audit(&[name, "dcgm-aws-t4.prom"])["total"]["gpu_hours"], 1.0, "{name}");
    }
}
