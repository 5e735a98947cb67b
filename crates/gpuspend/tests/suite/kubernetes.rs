//! Reading a real API server, and the metrics backend that is found in it.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::certificates::{CERTIFICATES, write_certificates};
use crate::support::control_plane::{ControlPlane, kubeconfig, user};
use crate::support::lab::Lab;
use crate::support::prometheus::Prometheus;
use crate::support::proxy::{Exchange, Proxy};
use crate::support::{
    Outcome, Sandbox, assert_has, assert_same, costs, fleet, gap_codes, gap_text, repository, window_flags,
};

#[test]
fn with_no_flag_the_store_is_found_and_gives_the_figures_of_its_url() {
    let lab = Lab::shared();
    let shipped = json!({ "token": lab.plane.shipped_token() });
    for (user, way) in [
        (user("admin"), "(by the API server's proxy), with remote read"),
        (shipped, "(by the API server's proxy), with queries"),
        (user("forwarder"), "(by a port-forward), with remote read"),
    ] {
        let outcome = lab.home(user).run(&lab.line("audit"));
        assert_has(&outcome.stderr, &[&format!("note: read Prometheus monitoring/gpus:9090 {way}.\n")]);
        assert_same(way, &outcome.json(), &lab.direct());
    }
    assert_eq!(lab.direct()["total"]["cost"], 12.0);
}

#[test]
fn objects_give_the_labels_that_the_metrics_lack() {
    let lab = Lab::shared();
    let home = lab.home(json!({ "token": lab.plane.shipped_token() }));
    let by_center = |flags: &str| {
        costs(&home.run(&lab.line(&format!("cost --by label:cost-center {flags}"))).json(), "label:cost-center")
    };
    let with_objects = json!({ "research": 3.0, "vision": 2.0, "(none)": 4.0, "(unallocated)": 3.0 });
    assert_eq!(by_center(""), with_objects);
    assert_eq!(by_center(&format!("--prometheus {} --context default", lab.prometheus.url)), with_objects);
    assert_eq!(
        by_center(&format!("--prometheus {}", lab.prometheus.url)),
        json!({ "(none)": 9.0, "(unallocated)": 3.0 })
    );
}

#[test]
fn fewer_rights_give_a_partial_answer_that_says_so() {
    let lab = Lab::shared();
    let tenant = lab.home(user("tenant"));
    let outcome = tenant.run("cost -o json");
    assert_has(&outcome.stderr, &["incomplete"]);
    let instant = outcome.json();
    assert_eq!((&instant["complete"], costs(&instant, "namespace")), (&json!(false), json!({ "lab": 1.0 })));
    assert_has(
        &gap_text(&instant, "partial-read"),
        &["denied listing nodes, pods, services", "Only the pods in lab", "no history"],
    );

    let history = tenant.run(&lab.line(&format!("audit --context default --prometheus {}", lab.prometheus.url))).json();
    assert_eq!((&history["complete"], &history["buckets"]), (&json!(false), &lab.direct()["buckets"]));

    let unproxied = lab.home(user("viewer")).json("audit --sample 0");
    assert_has(&gap_text(&unproxied, "partial-read"), &["could not be reached", "services/proxy", "pods/portforward"]);
    assert_has(&gap_text(&unproxied, "unread-objects"), &["namespaces, replicasets"]);
    assert_eq!(unproxied["buckets"]["unmeasured"]["cost"], 4.0);
}

#[test]
fn the_rule_that_doctor_gives_is_the_one_that_was_lacking() {
    let lab = Lab::shared();
    let doctor = lab.home(user("viewer")).json("doctor --sample 0");
    let snippets = doctor["sources"].as_array().unwrap().iter().filter_map(|check| check["fix"]["snippet"].as_str());
    let mut rules: Vec<Value> =
        snippets.flat_map(|snippet| serde_saphyr::from_str::<Vec<Value>>(snippet).unwrap()).collect();
    assert!(rules.contains(&json!({ "apiGroups": ["kubeflow.org"], "resources": ["pytorchjobs"], "verbs": ["list"] })));
    rules.push(json!({ "apiGroups": [""], "resources": ["nodes", "pods", "services"], "verbs": ["list"] }));
    lab.plane.grant("dora", None, rules.into());
    assert_same("under those rules", &lab.home(user("admin")).run(&lab.line("audit --as dora")).json(), &lab.direct());
}

#[test]
fn the_shipped_role_only_lists_and_queries() {
    let shipped: Vec<Value> =
        serde_saphyr::from_multiple(&fs::read_to_string(repository().join("deploy/rbac.yaml")).unwrap()).unwrap();
    let rules = shipped.iter().find_map(|object| object["rules"].as_array()).unwrap();
    assert!(
        rules.iter().all(|rule| rule["verbs"] == json!(["list"]) || rule["resources"] == json!(["services/proxy"]))
    );
}

fn with_plugin(lab: &Lab, script: &str) -> Sandbox {
    let home = lab.home(json!({ "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "interactiveMode": "Never" } }));
    home.write(".kube/plugin", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(home.path(".kube/plugin"), fs::Permissions::from_mode(0o755)).unwrap();
    home
}

#[test]
fn every_kind_of_credential_is_taken() {
    let lab = Lab::shared();
    let plugin = |status: Value| {
        with_plugin(&lab, &format!("printf %s '{}'", json!({ "kind": "ExecCredential", "status": status })))
    };
    let (certificate, key) = &CERTIFICATES.client;
    let homes = [
        (lab.home(json!({ "client-certificate": "../client.crt", "client-key": "../client.key" })), String::new()),
        (lab.home(json!({ "tokenFile": "../token" })), String::new()),
        (plugin(json!({ "token": "admin-secret", "expirationTimestamp": "2099-01-01T00:00:00Z" })), String::new()),
        (plugin(json!({ "clientCertificateData": certificate, "clientKeyData": key })), String::new()),
        (lab.home(user("nobody")), "--token admin-secret".to_owned()),
        (
            Sandbox::new(),
            format!(
                "-s {} --certificate-authority ca.crt --client-certificate client.crt --client-key client.key",
                lab.plane.url
            ),
        ),
        (
            Sandbox::new(),
            format!("--server {} --insecure-skip-tls-verify --token admin-secret --request-timeout 1m", lab.plane.url),
        ),
    ];
    for (home, flags) in homes {
        write_certificates(&home.path(""));
        home.write("token", "admin-secret\n");
        assert_eq!(home.run(&lab.line(&format!("cost {flags}"))).json()["total"]["gpu_hours"], 12.0, "{flags}");
    }
    let home = lab.home(user("admin"));
    let mut merged = home.command(&lab.line("cost"));
    assert_eq!(Outcome::of(merged.env("HOME", "/").env("KUBECONFIG", "missing:.kube/config")).json()["complete"], true);
}

#[test]
#[ignore = "needs user namespaces, to mount a service account where a pod has it"]
fn in_a_pod_the_shipped_role_reaches_remote_read() {
    let (lab, sandbox) = (Lab::start(), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    // Its backend's pod is on loopback, so that the audit needs no pod network.
    let monitoring = "/api/v1/namespaces/monitoring";
    lab.plane.send(Method::DELETE, &format!("{monitoring}/services/apps"), &json!({}));
    let ports = json!([{ "name": "web", "port": 9090, "targetPort": lab.prometheus.port() }]);
    lab.plane.send(Method::PATCH, &format!("{monitoring}/services/gpus"), &json!({ "spec": { "ports": ports } }));
    let status = json!({ "status": { "podIP": "127.0.0.1", "podIPs": [{ "ip": "127.0.0.1" }] } });
    lab.plane.send(Method::PATCH, &format!("{monitoring}/pods/gpus-0/status"), &status);
    let folder = "run/secrets/kubernetes.io/serviceaccount";
    for (name, text) in [
        ("token", lab.plane.shipped_token()),
        ("ca.crt", CERTIFICATES.authority.clone()),
        ("namespace", "gpuspend".into()),
    ] {
        sandbox.write(&format!("{folder}/{name}"), text);
    }
    let script = format!("/bin/mount --bind run /var/run && {} {}", env!("CARGO_BIN_EXE_gpuspend"), lab.line("audit"));
    let mut command = Command::new("/usr/bin/unshare");
    command.args(["-rm", "/bin/sh", "-c", &script]).env_clear().current_dir(sandbox.path(""));
    command.envs([
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", lab.plane.url.rsplit(':').next().unwrap()),
    ]);
    let outcome = Outcome::of(&mut command);
    assert_has(&outcome.stderr, &["(by its pod's address), with remote read"]);
    assert_eq!(outcome.json()["buckets"], lab.direct()["buckets"]);
}

#[test]
fn a_credential_that_fails_is_named_and_never_shown() {
    let lab = Lab::shared();
    let broken = Sandbox::new();
    broken.write(".kube/config", "users:\n- name: a\n  user: { token: hunter2-secret ]\n");
    let cases = [
        (lab.home(user("hunter2")), 1, "has expired or is not valid"),
        (with_plugin(&lab, "echo hunter2; exit 3"), 1, "plugin` failed (exit status: 3)"),
        (with_plugin(&lab, "echo '{ hunter2'"), 1, "printed no credential"),
        (lab.home(json!({ "token": "hunter2\nmore" })), 1, "more than one line"),
        (broken, 2, "line 3"),
        (with_plugin(&lab, "exec /bin/sleep 9 2>&-"), 1, "plugin` does not finish in time"),
    ];
    for (home, status, cause) in cases {
        let outcome = home.run("audit --request-timeout 5s");
        outcome.assert_error(status, &[cause]);
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
    let line = lab.line(&format!("audit --context default --prometheus {}", lab.prometheus.url));
    let beside_store = lab.home(user("expired")).run(&line).json();
    assert_has(&gap_text(&beside_store, "partial-read"), &["has expired", "None of its objects"]);
    assert_eq!(beside_store["buckets"], lab.direct()["buckets"]);
}

/// Cuts the list of all pods into pages of two, and lets `meddle` at each exchange with the number of its page.
fn paged(lab: &Lab, meddle: impl Fn(&mut Exchange, usize) + Send + Sync + 'static) -> Outcome {
    let (client, url, pages) = (lab.plane.client.clone(), lab.plane.url.clone(), AtomicUsize::new(0));
    let line = lab.line(&format!("cost --by label:cost-center --context default --prometheus {}", lab.prometheus.url));
    meddled(lab, &line, move |exchange| {
        if exchange.path.starts_with("/api/v1/pods?") {
            let request = client
                .get(format!("{url}{}", exchange.path.replace("limit=500", "limit=2")))
                .bearer_auth("admin-secret");
            exchange.body = request.send().unwrap().bytes().unwrap().into();
            meddle(exchange, pages.fetch_add(1, Ordering::SeqCst));
        }
    })
}

#[test]
fn a_list_outlives_an_expired_token_and_throttling() {
    let lab = Lab::shared();
    let expire = |exchange: &mut Exchange, next: &str| {
        let status = json!({ "kind": "Status", "code": 410, "reason": "Expired", "metadata": { "continue": next } });
        exchange.answer(410, "application/json", &status.to_string());
    };
    let whole = paged(&lab, |_, _| {}).json();
    let restarted = paged(&lab, move |exchange, page| match page {
        1 => exchange.answer(429, "text/plain", "slow down"),
        3 => expire(exchange, ""),
        _ => {}
    });
    assert_has(
        &restarted.stderr,
        &["continue token of the list of pods expired", "the API server throttled 1 request"],
    );
    assert_same("after starting over", &restarted.json(), &whole);

    let endless = paged(&lab, move |exchange, _| {
        if !exchange.path.ends_with("continue=") {
            expire(exchange, "");
        }
    })
    .json();
    assert_has(&gap_text(&endless, "partial-read"), &["list of pods", "continue token expire", "after 2 objects"]);
    assert_eq!((&endless["complete"], &endless["total"]["cost"]), (&json!(false), &whole["total"]["cost"]));
}

/// Runs `line` as the administrator, and lets `meddle` at each exchange with the API server.
fn meddled(lab: &Lab, line: &str, meddle: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Outcome {
    let (proxy, home) = (Proxy::to(&lab.plane.url, lab.plane.client.clone(), meddle), lab.home(json!({})));
    home.write(".kube/config", kubeconfig(&[("default", &proxy.url, user("admin"))]));
    home.run(line)
}

#[test]
fn a_search_for_the_store_that_falters_goes_on_or_says_so() {
    let lab = Lab::shared();
    let (line, probes) = (lab.line("audit --sample 0"), AtomicUsize::new(0));
    let is_probe = |exchange: &Exchange| exchange.path.contains("gpus:9090/proxy/api/v1/label");
    let once_busy = meddled(&lab, &line, move |exchange| {
        if is_probe(exchange) && probes.fetch_add(1, Ordering::SeqCst) == 0 {
            exchange.answer(503, "text/plain", "starting");
        }
    });
    assert_has(&once_busy.stderr, &["by the API server's proxy"]);
    let warned = meddled(&lab, &lab.line("doctor --sample 0"), move |exchange| {
        if is_probe(exchange) {
            exchange.answer(200, "application/json", r#"{"data":[],"warnings":["a store is down"]}"#);
        }
    });
    assert_has(&warned.stdout, &["may be partial: a store is down"]);
    let unlisted = meddled(&lab, &line, |exchange| {
        if exchange.path.starts_with("/api/v1/namespaces/monitoring/pods?") {
            exchange.answer(500, "text/plain", "etcd");
        }
    });
    assert_has(&gap_text(&unlisted.json(), "partial-read"), &["If it has shards"]);
}

#[test]
fn a_tenants_service_that_asks_for_a_secret_gets_none() {
    let (server, seen) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), std::sync::Arc::new(Mutex::new(String::new())));
    let (port, log) = (server.server_addr().to_ip().unwrap().port(), seen.clone());
    thread::spawn(move || {
        for request in server.incoming_requests() {
            *log.lock().unwrap() += &format!("{:?}", request.headers());
            let _ = request.respond(tiny_http::Response::empty(401));
        }
    });
    let (plane, home) = (ControlPlane::start(), Sandbox::new());
    plane.apply("{ apiVersion: v1, kind: Namespace, metadata: { name: tenant } }");
    plane.serve("tenant", "prometheus", json!({}), &[(port, json!({}))]);
    home.write(".kube/config", kubeconfig(&[("default", &plane.url, user("admin"))]));
    for secret in ["--prometheus-header X-Key=hunter2", "--prometheus-token hunter2"] {
        home.run(&format!("audit --tenant ours {secret}")).assert_error(1, &["gets no credential", "--prometheus"]);
    }
    let seen = seen.lock().unwrap();
    assert!(seen.contains("ours") && !seen.contains("hunter2") && !seen.contains("admin-secret"), "{seen}");
}

#[test]
fn the_present_does_not_stand_in_for_a_past_that_the_store_has_forgotten() {
    let outcome = Lab::shared().home(user("admin")).run("cost --window 2020-01");
    outcome.assert_error(1, &["in the window", "retention"]);
}

#[test]
fn only_lists_and_queries_are_sent() {
    let (lab, sent) = (Lab::shared(), std::sync::Arc::new(Mutex::new(BTreeSet::new())));
    let log = sent.clone();
    let keep = move |exchange: &mut Exchange| {
        log.lock().unwrap().extend((exchange.method != "GET").then(|| exchange.path.clone()));
    };
    meddled(&lab, &lab.line("doctor"), keep).success();
    assert_eq!(
        *sent.lock().unwrap(),
        ["/api/v1/namespaces/monitoring/services/gpus:9090/proxy/api/v1/read".to_owned()].into()
    );
}

/// A stand-in for dcgm-exporter, which needs a GPU. The GPU `GPU-a` is busy in one scrape of three.
fn exporter() -> u16 {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let port = server.server_addr().to_ip().unwrap().port();
    thread::spawn(move || {
        for (number, request) in server.incoming_requests().enumerate() {
            let line = |gpu, pod, value| {
                format!("DCGM_FI_DEV_GPU_UTIL{{UUID=\"{gpu}\",Hostname=\"x\",namespace=\"a\",pod=\"{pod}\"}} {value}\n")
            };
            let body = line("GPU-a", "busy", if number % 3 == 0 { 90 } else { 0 }) + &line("GPU-b", "idle", 0);
            let _ = request.respond(tiny_http::Response::from_string(body));
        }
    });
    port
}

/// One control plane gains its monitoring piece by piece.
#[test]
fn a_cluster_is_read_by_whatever_monitoring_it_has() {
    let mut fleet = fleet(
        r#"hours = 2
        node = [{ gpus = 3 }, { name = "n2", gpus = 2, dra = true, monitored = false }, { name = "web", gpus = 0 }]
        pod = [{ name = "a/busy" }, { name = "a/idle", gpus = [1], util = 0 }, { name = "b/claimant", node = "n2" }]"#,
    );
    let (plane, home) = (ControlPlane::start(), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    plane.apply_shipped("rbac.yaml");
    home.write(".kube/config", kubeconfig(&[("default", &plane.url, json!({ "token": plane.shipped_token() }))]));
    home.run("audit").assert_error(1, &["has no GPU node", "no metrics backend was found"]);
    let hours = |audit: &Value, buckets: &[&str]| {
        buckets.iter().map(|name| audit["buckets"][name]["gpu_hours"].as_f64().unwrap()).collect::<Vec<_>>()
    };

    plane.populate(&mut fleet);
    let pod = fleet.objects("").into_iter().rfind(|object| object["kind"] == "Pod").unwrap()["metadata"]["name"].take();
    let path = format!("/api/v1/namespaces/gpu-operator/pods/{}/status", pod.as_str().unwrap());
    plane.send(Method::PATCH, &path, &json!({ "status": { "phase": "Pending" } }));
    let blind = home.json("audit");
    assert_eq!((hours(&blind, &["unmeasured", "unallocated"]), &blind["complete"]), (vec![3.0, 2.0], &json!(true)));

    plane.send(
        Method::PATCH,
        &path,
        &json!({ "status": { "phase": "Running", "podIP": plane.network.attach("exporter", exporter()) } }),
    );
    assert_has(
        &gap_text(&home.json("audit"), "partial-read"),
        &["1 of 1 GPU exporter could not be scraped", "pods/proxy"],
    );
    plane.apply_shipped("rbac-sampling.yaml");
    let sampled = home.json("audit --sample 1s");
    assert_eq!(hours(&sampled, &["used", "underused", "idle", "unmeasured", "unallocated"]), [0.3, 0.7, 1.0, 1.0, 2.0]);
    assert_eq!(gap_codes(&sampled)[..2], ["unmeasured", "one-instant"]);

    // Each shard has one exporter's series.
    let window = window_flags(fleet.window());
    let shards = ["DCGM", "kube"]
        .map(|without| Prometheus::of(&synth::Fleet { without: vec![without.to_owned()], ..fleet.clone() }));
    let pods: Vec<_> = (0..2)
        .map(|shard| (shards[shard].port(), json!({ "operator.prometheus.io/shard": shard.to_string() })))
        .collect();
    plane.serve("gpu-operator", "sharded", json!({ "operated-prometheus": "true" }), &pods);
    let history = [3.6 / 2.0, 2.0, 2.0, 4.0];
    assert_eq!(hours(&home.json(&format!("audit {window}")), &["used", "idle", "unmeasured", "unallocated"]), history);
    plane.send(Method::DELETE, "/api/v1/namespaces/gpu-operator/services/sharded", &json!({}));

    let whole = Prometheus::of(&fleet);
    plane.apply("apiVersion: v1\nkind: Namespace\nmetadata: { name: monitoring }");
    plane.serve("monitoring", "prometheus", json!({}), &[(whole.port(), json!({}))]);
    plane.apply_shipped("rbac-remote-read.yaml");
    assert_has(&home.run(&format!("audit {window}")).stderr, &["monitoring/prometheus:9090", "with remote read"]);
    plane.send(Method::DELETE, "/api/v1/namespaces/monitoring/services/prometheus", &json!({}));

    // OpenShift's wants the user's own token, over TLS.
    let guard = plane.network.guard(whole.port(), "Bearer viewer-secret".to_owned());
    plane.define("route.openshift.io", "Route", "Namespaced");
    for name in ["openshift-monitoring", "openshift-config-managed"] {
        plane.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }));
    }
    plane.serve("openshift-monitoring", "thanos-querier", json!({}), &[(guard, json!({}))]);
    plane.create(&json!({
        "apiVersion": "route.openshift.io/v1", "kind": "Route", "spec": { "host": format!("127.0.0.1:{guard}") },
        "metadata": { "namespace": "openshift-monitoring", "name": "thanos-querier" },
    }));
    plane.create(&json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": { "ca-bundle.crt": CERTIFICATES.authority },
        "metadata": { "namespace": "openshift-config-managed", "name": "default-ingress-cert" },
    }));
    let rule = |resources: &[&str], verb| json!({ "apiGroups": ["*"], "resources": resources, "verbs": [verb] });
    plane.grant("viewer", None, json!([rule(&["*"], "list"), rule(&["routes", "configmaps"], "get")]));
    home.write(".kube/config", kubeconfig(&[("default", &plane.url, user("viewer"))]));
    for way in ["its route", "a port-forward"] {
        let outcome = home.run(&format!("audit {window} -o json"));
        assert_has(&outcome.stderr, &[&format!("thanos-querier:9091 (by {way})")]);
        assert_eq!(hours(&outcome.json(), &["used", "idle", "unmeasured", "unallocated"]), history);
        if way == "its route" {
            plane.grant("viewer", Some("openshift-monitoring"), json!([rule(&["pods/portforward"], "*")]));
        }
    }
}
