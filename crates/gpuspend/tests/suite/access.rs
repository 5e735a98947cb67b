//! What a store may need of a request. The proxy stands in for the gateways and the clouds that check it.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use ring::{digest, hmac};
use serde_json::json;

use crate::support::certificates::write_certificates;
use crate::support::prometheus::{Prometheus, Release};
use crate::support::proxy::{Exchange, Proxy};
use crate::support::{Outcome, Sandbox, fleet, window_flags};

const FLEET: &str = "hours = 1\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/x' }]";

fn line(flags: impl fmt::Display) -> String {
    format!("cost -o json {} {flags}", window_flags(fleet(FLEET).window()))
}

/// A store that refuses each request that is not `allowed`, and repeats its credential as it does.
fn guarded(store: &Prometheus, allowed: impl Fn(&Exchange) -> bool + Send + Sync + 'static) -> Proxy {
    Proxy::before(store, move |exchange| {
        if !allowed(exchange) {
            let complaint = format!("not this: {}", exchange.header("authorization"));
            exchange.answer(401, "text/plain", &complaint);
        }
    })
}

#[track_caller]
fn assert_read(outcome: Outcome) {
    assert!(!outcome.stderr.contains("hunter2") && !outcome.stdout.contains("hunter2"));
    let cost = outcome.json();
    assert_eq!((&cost["total"]["gpu_hours"], &cost["complete"]), (&json!(2.0), &json!(true)));
}

fn install(sandbox: &Sandbox, name: &str, script: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn tokens_passwords_tenants_and_headers_are_sent() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    sandbox.write("secret", "hunter2\r\n");
    install(&sandbox, "az", "test \"$4\" = https://prometheus.monitor.azure.com && echo hunter2");
    let (bearer, basic) = (("authorization", "Bearer hunter2"), ("authorization", "Basic bWU6aHVudGVyMg=="));
    let cases: [(&[&str], &str, (&str, &str)); 10] = [
        (&[], "GPUSPEND_PROMETHEUS_TOKEN", bearer),
        (&["--prometheus-token-file", "secret"], "", bearer),
        (&["--prometheus-token-command", "echo hunter2"], "", bearer),
        (&["--prometheus-header", "Authorization: Bearer hunter2"], "", bearer),
        (&["--prometheus-cloud", "azure"], "", bearer),
        (&["--prometheus-user", "me"], "GPUSPEND_PROMETHEUS_PASSWORD", basic),
        (&["--prometheus-user", "me", "--prometheus-password-file", "secret"], "", basic),
        (&["--tenant", "gpus"], "", ("x-scope-orgid", "gpus")),
        (&["--tenant", "gpus"], "", ("thanos-tenant", "gpus")),
        (&["--prometheus-header", "X-Key=a=b"], "", ("x-key", "a=b")),
    ];
    for (flags, variable, (name, value)) in cases {
        let proxy = guarded(&store, move |exchange| exchange.header(name) == value);
        let mut command = sandbox.command(&line(format_args!("--prometheus {}", proxy.url)));
        command
            .args(flags)
            .env("PATH", sandbox.path(""))
            .envs(Some((variable, "hunter2")).filter(|_| !variable.is_empty()));
        assert_read(Outcome::of(&mut command));
    }
}

#[test]
fn settings_give_credentials_only_when_they_are_named() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let proxy = guarded(&store, |exchange| exchange.header("authorization") == "Bearer hunter2");
    let settings = format!("[[cluster]]\nname = 'a'\nprometheus = '{}'\naccess.token_file = 'token'", proxy.url);
    sandbox.write("team/gpuspend.toml", &settings);
    sandbox.write("team/token", "hunter2");
    assert_read(sandbox.run(&line("--config team/gpuspend.toml")));
    sandbox.write("gpuspend.toml", &settings);
    sandbox.run(&line("")).assert_error(2, &["[[cluster]] a", "--config"]);
    sandbox.write("gpuspend.toml", settings.replace("token_file = 'token'", "insecure = true"));
    sandbox.run(&line("")).assert_error(2, &["certificates and proxies", "--config"]);
    sandbox.write("gpuspend.toml", settings.replace("access.token_file = 'token'", ""));
    let with_token = |flags| Outcome::of(sandbox.command(&line(flags)).env("GPUSPEND_PROMETHEUS_TOKEN", "hunter2"));
    with_token("").assert_error(2, &["your credentials go only", "--config"]);
    assert_read(with_token("--config gpuspend.toml"));
}

#[test]
fn a_token_that_expires_within_a_read_is_renewed_or_named() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let expiring = || {
        let requests = AtomicUsize::new(0);
        Proxy::before(&store, move |exchange| {
            if requests.fetch_add(1, Ordering::SeqCst) > 5 && exchange.header("authorization") == "Bearer first-token" {
                exchange.answer(401, "text/plain", "first-token has expired");
            }
        })
    };
    install(&sandbox, "renew", "test -e used && echo next-token || { : > used; echo first-token; }");
    let (renewed, fixed) = (expiring(), expiring());
    assert_read(sandbox.run(&line(format_args!("--prometheus {} --prometheus-token-command ./renew", renewed.url))));
    let outcome = sandbox.run(&line(format_args!("--prometheus {} --prometheus-token first-token", fixed.url)));
    let said = outcome.stdout + &outcome.stderr;
    assert!(said.contains("401 Unauthorized (expired)") && !said.contains("first-token"), "{said}");
}

#[test]
fn no_secret_is_shown_whatever_goes_wrong() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let echoing = Proxy::before(&store, |exchange| {
        let complaint = format!("bad request: {} {:?}", exchange.path, exchange.sent);
        exchange.answer(400, "text/plain", &complaint);
    });
    let cases: [(&[&str], i32, &str); 7] = [
        (&["--prometheus-token", "hunter2"], 1, "Bearer (hidden)"),
        (&["--prometheus-header", "X-Key: hunter2"], 1, "(hidden)"),
        (&["--prometheus-header", "X-Key hunter2"], 2, "Name: value"),
        (&["--prometheus-token-command", "echo hunter2; echo hunter2 >&2; exit 4"], 1, "exit status: 4"),
        (&["--prometheus-token", "hunter2 and more"], 2, "more than one word"),
        (&["--prometheus-token", "hunter2", "--prometheus-user", "me"], 2, "several credentials"),
        (&["--prometheus-proxy", "http://me:hunter2@"], 2, "proxy's URL"),
    ];
    for (flags, status, cause) in cases {
        let outcome =
            Outcome::of(sandbox.command(&line(format_args!("--prometheus {}?key=hunter2", echoing.url))).args(flags));
        outcome.assert_error(status, &[cause]);
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
}

#[test]
fn a_private_authority_a_client_certificate_and_a_prefix_reach_a_real_prometheus() {
    let sandbox = Sandbox::new();
    drop(Prometheus::start_in(Release::Current, &sandbox.path(""), "", &[]).filled(&fleet(FLEET)));
    write_certificates(&sandbox.path(""));
    let tls = json!({ "cert_file": "server.crt", "key_file": "server.key", "client_ca_file": "ca.crt", "client_auth_type": "RequireAndVerifyClientCert" });
    sandbox.write("web.yml", json!({ "tls_server_config": tls }).to_string());
    let store = Prometheus::start_in(
        Release::Current,
        &sandbox.path(""),
        "",
        &["--web.config.file=web.yml", "--web.route-prefix=/metrics/main"],
    );
    let run = |flags: &str| {
        sandbox.run(&line(format_args!("--prometheus https://127.0.0.1:{}/metrics/main {flags}", store.port())))
    };
    let client = "--prometheus-cert client.crt --prometheus-key client.key";
    assert_read(run(&format!("{client} --prometheus-ca ca.crt")));
    assert_read(run(&format!("{client} --prometheus-insecure --no-remote-read")));
    run(&format!("{client} --prometheus-ca client.crt")).assert_error(1, &["over TLS", "--prometheus-ca"]);
    run("--prometheus-ca server.key").assert_error(2, &["server.key has no certificate"]);
}

#[test]
fn a_forward_proxy_and_a_gateway_that_allows_only_get_are_passed() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let proxy = Proxy::before(&store, |exchange| {
        if exchange.method != "GET" {
            exchange.answer(405, "text/plain", "read only");
        }
    });
    let closed = crate::support::server::free_port();
    assert_read(
        sandbox.run(&line(format_args!("--prometheus http://127.0.0.1:{closed} --prometheus-proxy {}", proxy.url))),
    );
}

/// Checks a signature as AWS documents it, with none of the signer's code.
fn is_signed(exchange: &Exchange, secret: &str) -> bool {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let hash = |text: &str| hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref());
    let field =
        |name: &str| exchange.header("authorization").split(name).nth(1).unwrap_or_default().split(',').next().unwrap();
    let (date, names) = (exchange.header("x-amz-date"), field("SignedHeaders="));
    let scope = format!("{}/eu-west-1/aps/aws4_request", date.get(..8).unwrap_or_default());
    let headers: String = names.split(';').map(|name| format!("{name}:{}\n", exchange.header(name))).collect();
    let canonical =
        format!("{}\n{}\n\n{headers}\n{names}\n{}", exchange.method, exchange.path, hash(&exchange.request));
    let signed = format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{}", hash(&canonical));
    let sign = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    };
    let signature = scope.split('/').chain([signed.as_str()]).fold(format!("AWS4{secret}").into_bytes(), sign);
    names.contains("host")
        && field("Credential=") == format!("AKIDTEST/{scope}")
        && field("Signature=") == hex(&signature)
}

#[test]
fn requests_for_amazon_are_signed() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let proxy = guarded(&store, |exchange| {
        is_signed(exchange, "hunter2") && exchange.header("x-amz-security-token") == "session"
    });
    let command = || {
        sandbox.command(&line(format_args!("--prometheus {} --prometheus-cloud aws --aws-region eu-west-1", proxy.url)))
    };
    let with_keys = |secret| {
        let keys =
            [("AWS_ACCESS_KEY_ID", "AKIDTEST"), ("AWS_SECRET_ACCESS_KEY", secret), ("AWS_SESSION_TOKEN", "session")];
        Outcome::of(command().envs(keys))
    };
    assert_read(with_keys("hunter2"));
    with_keys("another").assert_error(1, &["401"]);
    let exported =
        json!({ "Version": 1, "AccessKeyId": "AKIDTEST", "SecretAccessKey": "hunter2", "SessionToken": "session" });
    install(&sandbox, "aws", &format!("echo '{exported}'"));
    assert_read(Outcome::of(command().env("PATH", sandbox.path("")).env("AWS_METADATA_ENDPOINT", &proxy.url)));
}

#[test]
fn azures_workload_identity_trades_the_pods_token_for_one_of_entra() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    let workspace = guarded(&store, |exchange| exchange.header("authorization") == "Bearer hunter2");
    let entra = Proxy::before(&store, |exchange| {
        let wanted = ["client_id=me", "client_assertion=of-the-pod&", "prometheus.monitor.azure.com%2F.default"];
        match exchange.path == "/ours/oauth2/v2.0/token" && wanted.iter().all(|part| exchange.request.contains(part)) {
            true => exchange.answer(200, "application/json", r#"{"access_token": "hunter2"}"#),
            false => exchange.answer(401, "application/json", r#"{"error_description": "AADSTS70021: no match"}"#),
        }
    });
    let run = |token: &str| {
        sandbox.write("token", token);
        let mut command =
            sandbox.command(&line(format_args!("--prometheus {} --prometheus-cloud azure", workspace.url)));
        command.envs([("AZURE_FEDERATED_TOKEN_FILE", "token"), ("AZURE_CLIENT_ID", "me"), ("AZURE_TENANT_ID", "ours")]);
        Outcome::of(command.env("AZURE_AUTHORITY_HOST", format!("{}/", entra.url)))
    };
    assert_read(run("of-the-pod\n"));
    run("of-another").assert_error(1, &["workload identity", "AADSTS70021"]);
}

#[test]
fn a_backend_is_asked_for_no_partial_response_unless_it_rejects_that() {
    let (store, sandbox) = (Prometheus::of(&fleet(FLEET)), Sandbox::new());
    for wants_it in [true, false] {
        let proxy = Proxy::before(&store, move |exchange| {
            if exchange.path.ends_with("/query") && exchange.request.contains("&partial_response=false") != wants_it {
                exchange.answer(
                    400,
                    "application/json",
                    r#"{"status": "error", "errorType": "bad_data", "error": "no"}"#,
                );
            }
        });
        assert_read(sandbox.run(&line(format_args!("--prometheus {} --no-remote-read", proxy.url))));
    }
}
