//! The digest. Slack can't run here, so a stand-in takes the messages.

use std::collections::BTreeMap;
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use super::{MARKUP, two_days};
use crate::support::{Outcome, Sandbox, assert_has};

const DIGEST: &str = "digest --store history --window 2026-11-03";
const SETTINGS: &str = "[digest]\ndashboard = 'https://gpus.example/'\nwebhook_env = { search = 'SEARCH_HOOK' }";

/// The messages by path, of a chat that answers with `statuses` and then with 200.
fn sent(sandbox: &Sandbox, statuses: &[u16]) -> (Outcome, BTreeMap<String, Value>) {
    let chat = Server::http("127.0.0.1:0").unwrap();
    thread::scope(|scope| {
        let messages = scope.spawn(|| {
            let exchanges = chat.incoming_requests().zip(statuses.iter().copied().chain(std::iter::repeat(200)));
            let taken = exchanges.filter_map(|(mut request, status)| {
                let (path, message) = (request.url().to_owned(), serde_json::from_reader(request.as_reader()).unwrap());
                request.respond(Response::from_string(format!("about {path}")).with_status_code(status)).unwrap();
                (status == 200).then_some((path, message))
            });
            taken.collect()
        });
        let hooks = [("GPUSPEND_WEBHOOK", "shared-secret"), ("SEARCH_HOOK", "search-secret")];
        let hooks = hooks.map(|(name, path)| (name, format!("http://{}/{path}", chat.server_addr())));
        let outcome = Outcome::of(sandbox.command(&format!("{DIGEST} --send")).envs(hooks));
        chat.unblock();
        (outcome, messages.join().unwrap())
    })
}

#[test]
fn each_team_hears_its_spend_the_change_its_finding_and_what_was_left_on() {
    let sandbox = two_days(SETTINGS);
    let teams = sandbox.json(DIGEST)["teams"].take();
    let figures = |team: &Value| {
        json!([
            team["team"],
            team["cost"],
            team["cost_before"],
            team["largest_finding"]["rule"],
            team["overnight"][0]["nights"]
        ])
    };
    assert_eq!(figures(&teams[0]), json!(["search", 48.0, 24.0, null, null]));
    assert_eq!(figures(&teams[1]), json!([MARKUP, 24.0, 24.0, "idle-gpu", 1]));

    let (outcome, messages) = sent(&sandbox, &[429]);
    assert_eq!((outcome.status, messages.len()), (0, 2), "{}", outcome.stderr);
    let text = |path: &str| messages[path]["text"].as_str().unwrap();
    assert_has(text("/search-secret"), &["$48.00", "$24.00 more", "https://gpus.example/team?name=search&from="]);
    assert_has(text("/shared-secret"), &["idle-gpu", "lab/notebook", "overnight"]);
    assert!(!text("/shared-secret").contains(['<', '>']), "{}", text("/shared-secret"));
    let blocks = messages["/shared-secret"]["blocks"].as_array().unwrap();
    let marked_up: Vec<&Value> = blocks.iter().filter(|block| block["text"]["type"] != "plain_text").collect();
    assert_eq!((marked_up.len(), marked_up[0].to_string().matches('<').count()), (1, 1), "only our own link");
}

#[test]
fn one_refusal_is_named_without_its_secret_and_stops_no_other_message() {
    let (outcome, messages) = sent(&two_days(SETTINGS), &[404]);
    assert_eq!((outcome.status, Vec::from_iter(messages.keys().map(String::as_str))), (1, vec!["/shared-secret"]));
    assert_has(&outcome.stderr, &["404", "did not reach search"]);
    assert!(!outcome.stderr.contains("secret"), "{}", outcome.stderr);
}

#[test]
fn nothing_is_sent_that_is_old_or_only_a_part_of_a_teams_spend() {
    let sandbox = two_days("");
    sandbox.run(&format!("{DIGEST} --where workload=api")).assert_error(2, &["--where team=NAME"]);
    let hook = format!("http://127.0.0.1:{}/", crate::support::server::free_port());
    let old = Outcome::of(sandbox.command("digest --store history --send").env("GPUSPEND_WEBHOOK", hook));
    old.assert_error(1, &["nothing was sent", "2026-11-04"]);
}

#[test]
fn a_window_with_none_before_it_has_no_change() {
    let teams = two_days("").json("digest --store history --window 2026-11-02")["teams"].take();
    assert_eq!((&teams[0]["cost"], &teams[0]["cost_before"]), (&json!(24.0), &Value::Null));
}
