//! The tools, through the official client for Python.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::serving::two_days;
use crate::support::prometheus::Prometheus;
use crate::support::proxy::Proxy;
use crate::support::served::Served;
use crate::support::{Outcome, Sandbox, assert_has, assert_same, fleet, tool, window_flags};

const TOKEN: &str = "0123456789abcdef";

/// The tools that `server` lists, and the result of each call.
fn session(sandbox: &Sandbox, server: Value, mode: &str, calls: &Value) -> (Vec<Value>, Vec<Value>) {
    let mut client = tool("python-mcp", sandbox);
    client.args(["crates/gpuspend/tests/mcp_client.py", mode, &server.to_string(), &calls.to_string()]);
    serde_json::from_value(Outcome::of(&mut client).json()).unwrap()
}

fn stdio(sandbox: &Sandbox, flags: &str) -> Value {
    let arguments: Vec<&str> = ["mcp"].into_iter().chain(flags.split(' ')).collect();
    json!({ "command": env!("CARGO_BIN_EXE_gpuspend"), "args": arguments, "cwd": sandbox.path("") })
}

#[test]
fn every_tool_gives_the_commands_figures_over_both_transports_and_both_protocols() {
    let sandbox = Sandbox::new();
    let plan = sandbox.json("plan --demo --only release --write expected");
    let manifest = crate::estimates::deployment("chat", 2, 1, json!({})).to_string().replace("serve", "assistant");
    sandbox.write("chat.json", &manifest);
    let manifest = manifest.as_str();
    let same = [
        ("audit", json!({}), "audit", "/total"),
        ("cost", json!({ "by": ["team"], "utilization_below": 30 }), "cost --by team --utilization-below 30", "/rows"),
        ("plan", json!({ "only": ["release"] }), "plan --only release", "/steps"),
        ("inspect", json!({ "subject": "deployment/chat" }), "inspect deployment/chat", "/total"),
        ("compare", json!({}), "compare", "/total"),
        ("commit", json!({ "discount": 0.4 }), "commit --discount 0.4", "/expires"),
        ("forecast", json!({ "by": ["team"] }), "forecast --by team", "/total"),
        ("estimate", json!({ "manifests": manifest }), "estimate chat.json", "/workloads"),
        ("queues", json!({ "quota": ["evals=8"] }), "queues --quota evals=8", "/what_if"),
        ("doctor", json!({}), "doctor", "/total"),
    ];
    let expected: Vec<Value> =
        same.iter().map(|(_, _, command, _)| sandbox.json(&format!("{} --demo", *command))).collect();
    let others = [
        json!(["manifests", { "only": ["release"], "step": plan["steps"][0]["id"] }]),
        json!(["explain", { "rule": "idle-gpu" }]),
    ];
    let calls: Value = same.iter().map(|(tool, arguments, _, _)| json!([*tool, *arguments])).chain(others).collect();

    let served = Served::start(&sandbox, Served::command(&sandbox, "--demo").env("GPUSPEND_AUTH_TOKEN", TOKEN));
    let http = json!({ "url": format!("{}/mcp", served.url), "token": TOKEN });
    for (server, mode) in [&stdio(&sandbox, "--demo"), &http]
        .into_iter()
        .flat_map(|transport| [(transport, "auto"), (transport, "legacy")])
    {
        let (tools, results) = session(&sandbox, server.clone(), mode, &calls);
        assert_eq!(tools.len(), results.len());
        for tool in &tools {
            assert!(
                calls.as_array().unwrap().iter().any(|call| call[0] == tool["name"]),
                "{} is not called",
                tool["name"]
            );
            assert!(tool["annotations"]["readOnlyHint"] == true && tool["outputSchema"].is_object());
        }
        let document = |place: usize| &results[place]["structuredContent"]["document"];
        for (place, (name, _, _, part)) in same.iter().enumerate() {
            assert_same(
                name,
                document(place).pointer(part).unwrap_or(&results[place]),
                expected[place].pointer(part).unwrap(),
            );
        }
        let files = document(same.len())["files"].as_array().unwrap();
        assert!(!files.is_empty());
        for file in files {
            assert_eq!(
                file["text"],
                std::fs::read_to_string(sandbox.path("expected").join(file["path"].as_str().unwrap())).unwrap()
            );
        }
        assert_eq!(document(same.len() + 1)["rules"], sandbox.json("explain idle-gpu")["rules"]);
        let lengths: Vec<usize> = results.iter().map(|result| result["structuredContent"].to_string().len()).collect();
        assert!(lengths.iter().all(|length| *length < 32_000), "a result is not short: {lengths:?}");
    }
}

#[test]
fn pages_make_the_whole_list_and_a_mistake_is_told_to_the_caller() {
    let sandbox = two_days("");
    let page = |offset: usize| json!(["cost", { "by": "hour-of-day", "list": "/rows", "offset": offset }]);
    let mistakes = [
        json!(["cost", { "by": "colour" }]),
        json!(["cost", { "list": "/nothing" }]),
        json!(["plan", { "write": "x" }]),
    ];
    let calls = [0, 10, 20].map(page).into_iter().chain(mistakes).collect();
    let (_, results) = session(&sandbox, stdio(&sandbox, "--store history"), "auto", &calls);
    let pages = || results[..3].iter().map(|result| &result["structuredContent"]);
    let rows: Value = pages().flat_map(|page| page["document"]["rows"].as_array().unwrap().clone()).collect();
    assert_same("the rows", &rows, &sandbox.json("cost --store history --by hour-of-day")["rows"]);
    let next = pages().map(|page| {
        page["cut"].as_array().unwrap().iter().find(|cut| cut["list"] == "/rows").unwrap()["next_offset"].clone()
    });
    assert_eq!(next.collect::<Value>(), json!([10, 20, null]));
    for (result, name) in results[3..].iter().zip(["`by`", "`list`", "`write`"]) {
        assert_eq!(result["isError"], true);
        assert_has(&result["content"].to_string(), &[name]);
    }
}

#[test]
fn repeated_calls_read_the_source_once() {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    let fleet = fleet("hours = 2\nnode = [{ gpus = 2 }]\npod = [{ name = 'a/b' }]");
    let (prometheus, sandbox) = (Prometheus::of(&fleet), Sandbox::new());
    let proxy = Proxy::before(&prometheus, |_| _ = REQUESTS.fetch_add(1, SeqCst));
    let server = stdio(&sandbox, &format!("--prometheus {} {}", proxy.url, window_flags(fleet.window())));
    let [none, one, three] = [json!([]), json!([["cost", {}]]), json!([["cost", {}], ["audit", {}], ["plan", {}]])]
        .map(|calls| {
            assert!(session(&sandbox, server.clone(), "auto", &calls).1.iter().all(|result| result["isError"] != true));
            REQUESTS.swap(0, SeqCst)
        });
    // Two reads can differ by a few requests, and a second read would double them.
    assert!(none == 0 && one > 0 && three < one * 3 / 2, "{none} {one} {three}");
}

#[test]
fn over_http_it_wants_the_token_and_its_own_origin() {
    let sandbox = two_days("");
    let served =
        Served::start(&sandbox, Served::command(&sandbox, "--store history").env("GPUSPEND_AUTH_TOKEN", TOKEN));
    let status = |token: &str, origin: &str| {
        let request = served.client.post(format!("{}/mcp", served.url)).bearer_auth(token).header("origin", origin);
        let request =
            request.header("content-type", "application/json").header("accept", "application/json, text/event-stream");
        request.body(r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#).send().unwrap().status().as_u16()
    };
    assert_eq!([status(TOKEN, &served.url), status("wrong", &served.url)], [200, 401]);
    assert_eq!(["http://evil.example", "http://127.0.0.1:1", "null"].map(|origin| status(TOKEN, origin)), [403; 3]);
}
