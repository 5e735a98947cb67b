//! The query of a written ScaledObject, asked of a real Prometheus.

use std::fs;

use serde_json::{Value, json};
use synth::Fleet;

use super::applying::steps_in;
use crate::support::prometheus::{Prometheus, client};
use crate::support::{Sandbox, fleet, window_flags};

/// `chat` has a load of 160 in the end. A Deployment and a Job have pods that are named like its own.
fn crowded(top: &str, serves: &str) -> Fleet {
    let replica = |name: &str, gpu: u32, load: u32| {
        format!(
            "{{ name = 'ml/chat-7c9f8b6d5b-{name}', workload = 'chat', gpus = [{gpu}], util = {{ from = [[0, 5], [12, {load}]] }}{serves} }}"
        )
    };
    fleet(&format!(
        "{top}
         node = [{{ name = 'n1', gpus = 6 }}]
         pod = [
            {}, {}, {},
            {{ name = 'ml/chat-v2-7c9f8b6d5b-ccccc', workload = 'chat-v2', gpus = [3], util = 9{serves} }},
            {{ name = 'ml/chat-eval-q9w4z', workload = 'chat-eval', kind = 'Job', gpus = [4], util = 9{serves} }},
         ]",
        replica("bbbbb", 0, 60),
        replica("ccccc", 1, 50),
        replica("ddddd", 2, 50),
    ))
}

/// What KEDA would read as the window ends, from the server that the step names.
fn value_read(fleet: &Fleet) -> f64 {
    let (prometheus, sandbox) = (Prometheus::of(fleet), Sandbox::with_settings("price = [{ gpu_hour = 2 }]"));
    sandbox
        .run(&format!(
            "plan --only autoscale --write plan --prometheus {} {}",
            prometheus.url,
            window_flags(fleet.window())
        ))
        .success();
    let text = fs::read_to_string(steps_in(&sandbox.path("plan"))[0].join("scaledobject_ml_chat.yaml")).unwrap();
    let trigger = &serde_saphyr::from_str::<Value>(&text).unwrap()["spec"]["triggers"][0]["metadata"];
    let form = [("query", trigger["query"].as_str().unwrap().to_owned()), ("time", fleet.window().end.to_string())];
    let url = format!("{}/api/v1/query", trigger["serverAddress"].as_str().unwrap());
    let reply = client().post(url).form(&form).send().unwrap().text().unwrap();
    let result = &serde_json::from_str::<Value>(&reply).unwrap()["data"]["result"];
    assert_eq!(json!([result[0].is_object(), result[1]]), json!([true, null]), "{trigger}: {reply}");
    (result[0]["value"][1].as_str().unwrap().parse::<f64>().unwrap() * 10.0).round() / 10.0
}

#[test]
fn the_query_sums_the_gpu_load_of_the_deployment_alone_in_every_dialect() {
    let dialects =
        ["honor-labels", "old-holder-labels", "upgraded-midway", "utilization-as-ratio", "state-not-honored"];
    let without =
        ["'kube_replicaset_owner'", "'kube_pod_info'", "'kube_pod_info', 'kube_pod_owner', 'kube_replicaset'"];
    let tops = dialects
        .map(|name| format!("dialects = ['{name}']"))
        .into_iter()
        .chain(without.map(|names| format!("without = [{names}]")));
    for top in tops {
        assert_eq!(value_read(&crowded(&top, "")), 160.0, "{top}");
    }
}

#[test]
fn the_query_sums_the_requests_of_each_server() {
    for (server, top) in [("vllm", "dialects = ['two-replicas']"), ("sglang", ""), ("tgi", "")] {
        let serves =
            format!(", serves = {{ server = '{server}', running = {{ from = [[0, 2], [12, 40]] }}, waiting = 0.5 }}");
        assert_eq!(value_read(&crowded(top, &serves)), 121.5, "{server}");
    }
}

#[test]
fn the_query_leaves_out_a_namesake_in_another_cluster() {
    for (first, second) in [("prod", "staging"), ("", "staging"), ("prod", "")] {
        let (mut fleet, mut other) = (crowded("", ""), crowded("", ""));
        for (fleet, cluster) in [(&mut fleet, first), (&mut other, second)] {
            fleet
                .nodes
                .iter_mut()
                .for_each(|node| (node.cluster, node.machine) = (cluster.to_owned(), Some(format!("of-{cluster}"))));
            fleet.pods.iter_mut().for_each(|pod| pod.cluster = cluster.to_owned());
        }
        other.pods.iter_mut().for_each(|pod| pod.util = synth::Load::Flat(75.0));
        fleet.nodes.extend(other.nodes);
        fleet.pods.extend(other.pods);
        assert_eq!(value_read(&fleet), 160.0, "{first} beside {second}");
    }
}
