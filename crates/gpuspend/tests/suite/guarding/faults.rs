//! Kills, conflicts and rivals.

use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

use reqwest::Method;
use serde_json::json;
use synth::Fleet;

use super::{OPTED_IN, Site, path, present, steps};
use crate::support::server::free_port;
use crate::support::{Outcome, assert_has};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/gpus/leases/gpuspend-guard";
/// Of a round with one step: the lease twice, a rehearsal, the lease, the Event, the workload, and the lease again.
const WRITES: usize = 7;

/// `s0` and so on, and then one that works.
pub(super) fn idle_sets(count: usize) -> Fleet {
    let set = |number| {
        format!(
            "{{ name = 'lab/s{number}-0', workload = 's{number}', kind = 'StatefulSet', gpus = [{number}], util = 0 }},"
        )
    };
    let sets: String = (0..count).map(set).collect();
    // The server would put one in place of a count that was lost.
    let size = |number| {
        format!(
            "{{ kind = 'StatefulSet', metadata = {{ namespace = 'lab', name = 's{number}' }}, spec.replicas = 3 }},"
        )
    };
    let sizes: String = (0..count).map(size).collect();
    present(&format!(
        "node = [{{ gpus = {} }}]\npod = [{sets} {{ name = 'lab/api', gpus = [{count}] }}]\nobject = [{OPTED_IN}, {sizes}]",
        count + 1
    ))
}

fn set(name: &str) -> String {
    path("apps/v1", "StatefulSet", name)
}

/// Since the last look, it was paused once and after a warning, and it can be resumed.
#[track_caller]
fn assert_paused_once(site: &Site, name: &str) {
    let writes = site.take_writes();
    let is_pause = |(_, body): &(String, String)| body.contains("\"replicas\":0");
    assert_eq!(writes.iter().filter(|write| is_pause(write)).count(), 1, "{name}: {writes:?}");
    assert!(
        writes.iter().take_while(|write| !is_pause(write)).any(|(_, body)| body.contains("GuardWarning")),
        "{name}: {writes:?}"
    );
    site.resume(&format!("statefulset/{name}")).success();
    assert_eq!(site.get(&set(name))["spec"]["replicas"], 3, "{name}");
}

#[test]
fn a_kill_after_any_write_causes_no_second_pause_and_keeps_the_way_back() {
    let site = Site::of(idle_sets(2 * WRITES));
    for number in 0..2 * WRITES {
        let flags = format!("--apply --where workload=s{number}");
        if number >= WRITES {
            site.round(&flags);
        }
        // The proxy keeps the answer back until the process is dead.
        let ((reach, reached), (kill, killed), mut seen) = (mpsc::channel(), mpsc::channel::<()>(), 0);
        site.meddle(move |exchange| {
            seen += usize::from(exchange.method != "GET");
            if exchange.method != "GET" && seen == number % WRITES + 1 {
                _ = (reach.send(()), killed.recv());
            }
        });
        let mut guard = site.command(&format!("--once {flags}")).stdout(Stdio::null()).spawn().unwrap();
        let reached = reached.recv_timeout(std::time::Duration::from_secs(120));
        _ = (guard.kill(), guard.wait(), drop(kill));
        reached.unwrap();
        site.plane.send(Method::PATCH, LEASE, &json!({ "spec": { "renewTime": "2020-01-01T00:00:00.000000Z" } }));
        (0..3).for_each(|_| drop(site.round(&flags)));
        assert_paused_once(&site, &format!("s{number}"));
    }
}

#[test]
fn a_conflict_a_lost_lease_or_a_rival_causes_no_second_pause() {
    let site = Site::of(idle_sets(4));
    let once_judged = |path: String, patch: serde_json::Value| {
        let (plane, mut patch) = (site.plane.clone(), Some(patch));
        site.meddle(move |exchange| {
            if let Some(patch) = patch.take_if(|_| exchange.path.contains("/lab/horizontalpodautoscalers")) {
                plane.send(Method::PATCH, &path, &patch);
            }
        });
    };
    let first = "--apply --where workload=s0";
    let undelivered = Outcome::of(
        site.command(&format!("--once {first}"))
            .env("GPUSPEND_GUARD_WEBHOOK", format!("http://127.0.0.1:{}", free_port())),
    );
    assert_has(&undelivered.stderr, &["was not delivered"]);
    assert_eq!((undelivered.status, steps(&site.round(first))), (1, json!({ "s0": "warn" })));

    once_judged(set("s0"), json!({ "metadata": { "labels": { "touched": "yes" } } }));
    assert_eq!(steps(&site.round(first)), json!({ "s0": "changed" }));
    once_judged(LEASE.to_owned(), json!({ "spec": { "holderIdentity": null } }));
    assert_has(
        &Outcome::of(&mut site.command(&format!("--once {first}"))).stderr,
        &["Another instance took the lease"],
    );
    assert_eq!(site.get(&set("s0"))["spec"]["replicas"], 3);
    // The answer to the pause is lost.
    site.meddle(|exchange| {
        if exchange.request.contains("\"replicas\":0") && !exchange.path.contains("dryRun") {
            exchange.answer(504, "text/plain", "")
        }
    });
    assert_eq!(Outcome::of(&mut site.command(&format!("--once {first}"))).status, 1);
    assert_eq!(steps(&site.round(first)), json!({ "s0": "paused" }));
    assert_paused_once(&site, "s0");

    site.meddle(|_| {});
    site.plane.grant("viewer", None, json!([{ "apiGroups": ["*"], "resources": ["*"], "verbs": ["*"] }]));
    // With leases of their own, only the object's version keeps them apart.
    for (name, leases) in [("s1", ["gpuspend-guard"; 2]), ("s2", ["a", "b"]), ("s3", ["a", "b"])] {
        let run =
            |lease| {
                Outcome::of(&mut site.command(&format!(
                    "--once --apply --token viewer-secret --where workload={name} --lease gpus/{lease}"
                )))
                .success()
            };
        for _ in 0..3 {
            thread::scope(|scope| leases.into_iter().for_each(|lease| drop(scope.spawn(move || run(lease)))));
        }
        assert_paused_once(&site, name);
    }
}
