//! The path through a language model. A stand-in with scripted replies injects the faults.

use std::thread;

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::serving::two_days;
use crate::support::{Outcome, Sandbox, assert_has};

const OPEN: &str = "Audit everything and tell me what to do first";

fn calling(name: &str, arguments: &str) -> (u16, String) {
    let call = json!({ "function": { "name": name, "arguments": arguments } });
    (
        200,
        json!({ "choices": [{ "message": { "content": null, "tool_calls": [call] }, "finish_reason": "stop" }] })
            .to_string(),
    )
}

fn saying(words: &str) -> (u16, String) {
    (200, json!({ "choices": [{ "message": { "content": words } }] }).to_string())
}

/// The outcome, and what the model was sent. Its last reply repeats.
fn ask(sandbox: &Sandbox, question: &str, flags: &str, replies: &[(u16, String)]) -> (Outcome, Vec<Value>) {
    let model = Server::http("127.0.0.1:0").unwrap();
    thread::scope(|scope| {
        let sent = scope.spawn(|| {
            let reply = |(place, mut request): (usize, tiny_http::Request)| {
                assert_eq!(request.url(), "/v1/chat/completions");
                assert!(request.headers().iter().any(|header| header.value == "Bearer key-secret"));
                let (sent, (status, body)) =
                    (serde_json::from_reader(request.as_reader()).unwrap(), &replies[place.min(replies.len() - 1)]);
                let _ = request.respond(Response::from_string(body).with_status_code(*status));
                sent
            };
            model.incoming_requests().enumerate().map(reply).collect()
        });
        let line = format!("ask --store history --model m --model-url http://{}/v1 {flags}", model.server_addr());
        let outcome = Outcome::of(sandbox.command(&line).arg(question).env("GPUSPEND_MODEL_KEY", "key-secret"));
        model.unblock();
        (outcome, sent.join().unwrap())
    })
}

#[test]
fn it_chooses_over_several_steps_and_none_of_its_words_is_shown() {
    let replies = [
        calling("audit", ""),
        calling("cost", "{\"by\": \"colour\"}"),
        calling("cost", r#"{"by": ["team"], "window": "30d"}"#),
        saying("You spent $999."),
    ];
    let (outcome, sent) = ask(&two_days(""), OPEN, "--window 2026-11-03 --show-sent -o json", &replies);
    assert!(!outcome.stdout.contains("999") && !outcome.stderr.contains("secret"));
    sent.iter().for_each(|request| assert_has(&outcome.stderr, &[&request.to_string()]));
    let asked = outcome.json();
    assert_eq!(
        (&asked["earlier"][0]["command"], &asked["command"]),
        (&json!(["audit"]), &json!(["cost", "--by", "team"]))
    );
    assert_eq!(asked["answer"]["total"]["cost"], 96.0);
    let messages = sent[3]["messages"].as_array().unwrap();
    assert_eq!(messages[2]["tool_calls"][0]["id"], messages[3]["tool_call_id"]);
    assert_has(&messages[5].to_string(), &["`colour` is not a key"]);
}

#[test]
fn it_is_not_asked_what_the_parser_knows_or_what_would_change_something() {
    let (sandbox, replies) = (two_days(""), [calling("audit", "{}")]);
    for (question, flags, status) in
        [("What did search spend?", "", 0), ("Delete everything", "", 2), (OPEN, "--no-model", 0)]
    {
        let (outcome, sent) = ask(&sandbox, question, flags, &replies);
        assert_eq!((outcome.status, sent.len()), (status, 0), "{question}: {}", outcome.stderr);
    }
    let (declined, _) = ask(&sandbox, "What is the weather?", "", &[saying("Sunny")]);
    declined.assert_error(2, &["`weather`", "chose no request"]);
}

#[test]
fn each_fault_ends_in_an_error_that_names_it() {
    let sandbox = two_days("");
    for (replies, words) in [
        (vec![calling("audit", "{}")], "more than 8 calls"),
        (vec![calling("delete_pod", "{}")], "no such tool"),
        (vec![calling("cost", "{\"by\": ")], "no JSON object"),
        (vec![calling("cost", "[1]")], "no JSON object"),
        (vec![calling("plan", r#"{"write": "here"}"#)], "`write`: there is no such parameter"),
        (vec![calling("cost", r#"{"where": "team=invented"}"#)], "Nothing in the window matches"),
        (vec![calling("cost", r#"{"where": "team!=invented"}"#)], "has no team `invented`"),
        (vec![calling("key-secret", "{}")], "…: there is no such tool"),
        (
            vec![calling("audit", "{}"), calling("cost", r#"{"limit": {}}"#), saying("Done")],
            "gave up after a call that failed",
        ),
        (vec![(401, "bad key key-secret".to_owned())], "answered 401 Unauthorized. bad key …"),
        (vec![(200, "<html>".to_owned())], "no JSON"),
        (vec![(200, "{}".to_owned())], "chat completion"),
        (vec![(200, format!("\"{}\"", "a".repeat(2 << 20)))], "its reply is larger than 1 MiB"),
    ] {
        ask(&sandbox, OPEN, "", &replies).0.assert_error(1, &[words]);
    }
    assert!(!sandbox.path("here").exists());
}
