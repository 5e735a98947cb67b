//! A real Prometheus behind a proxy that fails in one way or another.

use std::net::TcpListener;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::prometheus::Prometheus;
use crate::support::proxy::{Exchange, Proxy};
use crate::support::{Outcome, Sandbox, assert_same, fleet, gap_codes, window_flags};

const UTILIZATION: &str = "DCGM_FI_DEV_GPU_UTIL";

struct Lab {
    prometheus: Prometheus,
    flags: String,
}

impl Lab {
    fn new() -> Self {
        let fleet = fleet(
            "hours = 5\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/x', util = 50 }, { name = 'b/x', gpus = [1], util = 0 }]",
        );
        Self { prometheus: Prometheus::of(&fleet), flags: format!("-o json {}", window_flags(fleet.window())) }
    }

    fn audit_at(&self, url: &str) -> Outcome {
        Sandbox::new().run(&format!("audit --prometheus {url} {}", self.flags))
    }

    fn audit(&self, meddle: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Outcome {
        self.audit_at(&Proxy::before(&self.prometheus, meddle).url)
    }

    /// The answer is the one without faults. Returns what was said on standard error.
    #[track_caller]
    fn assert_unmoved(&self, meddle: impl Fn(&mut Exchange) + Send + Sync + 'static) -> String {
        let outcome = self.audit(meddle);
        let stderr = outcome.stderr.clone();
        assert_same("the audit", &outcome.json(), &self.audit_at(&self.prometheus.url).json());
        stderr
    }
}

fn cut(exchange: &mut Exchange) {
    exchange.body.truncate(exchange.body.len().saturating_sub(9));
}

fn flip_a_bit(exchange: &mut Exchange) {
    exchange.body.last_mut().into_iter().for_each(|byte| *byte ^= 1);
}

#[test]
fn a_store_without_remote_read_is_read_by_queries() {
    let lab = Lab::new();
    for (status, content_type) in
        [(404, "text/plain"), (400, "text/plain"), (403, "text/html"), (200, "application/x-protobuf")]
    {
        let said = lab.assert_unmoved(move |exchange| {
            if exchange.is_remote_read {
                exchange.answer(status, content_type, "unsupported");
            }
        });
        assert_eq!(said, "");
    }
}

#[test]
fn a_damaged_stream_falls_back_to_queries_and_says_why() {
    let lab = Lab::new();
    for (damage, cause) in [(cut as fn(&mut Exchange), "cut off"), (flip_a_bit, "bad checksum")] {
        let said = lab.assert_unmoved(move |exchange| {
            if exchange.is_remote_read && exchange.request.contains(UTILIZATION) {
                damage(exchange);
            }
        });
        assert!(said.contains(cause) && said.contains("read by queries"), "{said}");
    }
}

#[test]
fn an_unknown_encoding_falls_back_to_queries() {
    // One series with one empty chunk of encoding 4.
    let payload = [0x0a, 0x04, 0x12, 0x02, 0x18, 0x04];
    let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32Iscsi, &payload) as u32;
    let said = Lab::new().assert_unmoved(move |exchange| {
        if exchange.is_remote_read && exchange.request.contains("kube_pod_info") {
            exchange.body.extend([6].into_iter().chain(checksum.to_be_bytes()).chain(payload));
        }
    });
    assert!(said.contains("unknown encoding (4)"), "{said}");
}

#[test]
fn passing_failures_are_retried() {
    let requests = AtomicUsize::new(0);
    let said = Lab::new().assert_unmoved(move |exchange| match requests.fetch_add(1, Ordering::SeqCst) {
        3 | 30 => exchange.answer(503, "text/plain", "starting up"),
        10 => exchange.answer(429, "text/plain", "slow down"),
        20 => exchange.body.push(0xff),
        _ => {}
    });
    assert_eq!(said, "note: the metrics backend throttled 1 request. Each was sent again after a wait.\n");
}

#[test]
fn retry_after_is_obeyed() {
    let (lab, refused_at) = (Lab::new(), Mutex::new(None));
    lab.assert_unmoved(move |exchange| {
        let since = refused_at.lock().unwrap().get_or_insert_with(Instant::now).elapsed();
        // Too early a retry is denied, which fails the audit.
        if since < Duration::from_millis(900) {
            exchange.answer(if since < Duration::from_millis(100) { 429 } else { 401 }, "text/plain", "slow down");
            exchange.headers.push(("Retry-After", "1".to_owned()));
        }
    });
}

#[test]
fn a_partial_read_never_passes_as_a_smaller_bill() {
    let lab = Lab::new();
    let warn = |exchange: &mut Exchange| match exchange.is_remote_read {
        true => exchange.answer(500, "text/plain", "one store is down"),
        false => exchange.answer(
            200,
            "application/json",
            r#"{"status":"success","data":{"result":[]},"warnings":["one store is down"]}"#,
        ),
    };
    for (metric, damage, cause) in [
        ("kube_pod_container_resource_requests", cut as fn(&mut Exchange), "cut off"),
        (UTILIZATION, warn, "one store is down"),
    ] {
        let outcome = lab.audit(move |exchange| {
            if exchange.request.contains(metric) && exchange.body_has(metric) {
                damage(exchange);
            }
        });
        assert!(outcome.stderr.contains("incomplete"), "{}", outcome.stderr);
        let audit = outcome.json();
        assert_eq!((&audit["complete"], gap_codes(&audit)[0]), (&false.into(), "partial-read"));
        let message = audit["gaps"][0]["message"].as_str().unwrap();
        assert!(message.contains(cause) && message.contains(metric), "{message}");
        assert_eq!(audit["findings"], Value::Array(Vec::new()));
    }
}

#[test]
fn a_store_that_gives_nothing_gets_one_message_with_the_cause_and_what_to_try() {
    let lab = Lab::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    lab.audit_at(&format!("http://{closed}")).assert_error(1, &["can't be reached", "refused", "port-forward"]);
    lab.audit_at(&format!("{}/wrong", lab.prometheus.url)).assert_error(1, &["404", "path"]);
    lab.audit(|exchange| exchange.answer(401, "text/plain", "no"))
        .assert_error(1, &["401 Unauthorized", "USER:PASSWORD"]);
    lab.audit(|exchange| exchange.answer(200, "text/html", "<html>Sign in")).assert_error(1, &["login page"]);
    lab.audit(|exchange| exchange.answer(200, "application/json", "{}"))
        .assert_error(1, &["does not answer as a Prometheus API"]);
    lab.audit(|exchange| {
        exchange.answer(302, "text/plain", "");
        exchange.headers.push(("Location", "/oauth2/start?state=1".to_owned()));
    })
    .assert_error(1, &["redirects to", "/oauth2/start,", "login page"]);
    lab.audit(
        |exchange| if exchange.is_remote_read { flip_a_bit(exchange) } else { exchange.answer(404, "text/plain", "") },
    )
    .assert_error(1, &["bad checksum", "Try again"]);
}

#[test]
fn credentials_in_the_url_are_sent_and_never_shown() {
    let lab = Lab::new();
    let proxy = Proxy::before(&lab.prometheus, |exchange| {
        if exchange.header("authorization") != "Basic bWU6c2VjcmV0" {
            exchange.answer(401, "text/plain", "no");
        }
    });
    let with = |credentials: &str| lab.audit_at(&proxy.url.replace("://", &format!("://{credentials}@")));
    assert!(!with("me:secret").success().contains("secret"));
    let refused = with("me:hunter2");
    refused.assert_error(1, &["401"]);
    assert!(!refused.stderr.contains("hunter2"));
}
