//! The scripts' check of a server's latency. Shell functions stand in for kubectl, since no model server runs here.

use std::process::Command;

use crate::support::{Outcome, Sandbox, repository};

/// Checks a pod against a limit of 0.2 s. Each of its `series` grows by its number with every one of 100 requests.
fn check(series: &[(&str, f64)]) -> Outcome {
    let line = |(name, each): &(&str, f64)| {
        format!("awk -v n=\"$count\" 'BEGIN {{ printf \"%s %f\\n\", ARGV[1], n * {each} }}' '{name}'\n")
    };
    let script = format!(
        r#"source "$1/base.sh"; source "$1/latency.sh"
        pods_of() {{ echo 'ml|chat-0|n1|ready'; }}
        field() {{ echo 8000; }}
        kube() {{ echo >>scrapes; count=$(($(wc -l <scrapes) * 100)); {} }}
        require_latency ml deployment/chat request 0.1 0.2"#,
        series.iter().map(line).collect::<String>()
    );
    let (folder, mut bash) = (Sandbox::new(), Command::new("bash"));
    bash.env_clear().env("PATH", "/usr/bin:/bin").env("TIMEOUT", "1").current_dir(folder.path(""));
    Outcome::of(bash.args(["-euc", &script, "bash"]).arg(repository().join("crates/manifests/shell")))
}

#[track_caller]
fn assert_stops(outcome: &Outcome, words: &str) {
    assert!(outcome.status == 1 && outcome.stderr.contains(words), "{}", outcome.stderr);
}

#[test]
fn a_server_that_is_over_its_limit_stops_the_script() {
    let vllm =
        |seconds| [("vllm:e2e_request_latency_seconds_sum", seconds), ("vllm:e2e_request_latency_seconds_count", 1.0)];
    assert_eq!(check(&vllm(0.15)).status, 0);
    assert_stops(&check(&vllm(0.25)), "is 0.250 s");
}

#[test]
fn the_members_of_an_ensemble_do_not_hide_its_latency() {
    let series = [
        (r#"nv_inference_request_duration_us{model="ensemble"}"#, 300_000.0),
        (r#"nv_inference_request_success{model="ensemble"}"#, 1.0),
        (r#"nv_inference_request_duration_us{model="preprocessing"}"#, 5000.0),
        (r#"nv_inference_request_success{model="preprocessing"}"#, 1.0),
    ];
    assert_stops(&check(&series), "is 0.300 s");
    assert_eq!(check(&series[2..]).status, 0);
}
