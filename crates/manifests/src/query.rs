//! The PromQL by which an autoscaler reads a Deployment's load, in the names under which that load was read.

use model::{ClusterMatcher, LoadMetric, Ownership, PodLabels, Provenance, Workload};

/// The letters of a pod template's hash.
const HASH: &str = "[bcdfghjklmnpqrstvwxz2456789]+";

/// The sum over the pods of their busiest GPU's load, in percent.
pub(crate) fn gpu_load(deployment: &Workload, read: &Provenance) -> String {
    let load = |LoadMetric { name, is_ratio, labels }: &LoadMetric| {
        let series = format!("{name}{{{}}}", of_pods(deployment, *labels, read));
        // The second half leaves out a pod that has just ended.
        let each = format!("max by ({}) (avg_over_time({series}[5m]) and {series})", labels.pod);
        format!("{}sum({each}{})", if *is_ratio { "100 * " } else { "" }, owned(deployment, *labels, read))
    };
    read.gpu_load.iter().map(load).collect::<Vec<_>>().join(" or ")
}

/// The sum of `gauges`. Each engine counts once, however often it is scraped.
pub(crate) fn requests(deployment: &Workload, gauges: [&str; 2], labels: PodLabels, read: &Provenance) -> String {
    let (matchers, owned) = (of_pods(deployment, labels, read), owned(deployment, labels, read));
    let sum =
        |gauge| format!(r#"sum(max by ({}, engine, dp_rank) ({{__name__=~"{gauge}",{matchers}}}){owned})"#, labels.pod);
    gauges.map(sum).join(" + ")
}

/// The matchers for the pods that may be the Deployment's. Without owners, its pods' names have to be enough.
fn of_pods(deployment: &Workload, labels: PodLabels, read: &Provenance) -> String {
    // Kubernetes cuts a long name short before it adds the last five letters.
    let start: String = deployment.name.chars().take(57).collect();
    let pattern = match read.ownership {
        None if deployment.name.len() <= 46 => format!("{}-{HASH}-{HASH}", escaped(&start)),
        _ => format!("{}.+", escaped(&start)),
    };
    format!("{},{}=~{}", in_namespace(deployment, labels, read), labels.pod, quoted(&pattern))
}

/// The join that keeps only the pods of the Deployment's ReplicaSets. A Job or another Deployment may be named alike.
fn owned(deployment: &Workload, labels: PodLabels, read: &Provenance) -> String {
    let Some(Ownership { labels: state, has_pod_owner, has_replica_set_owner }) = read.ownership else {
        return String::new();
    };
    let (metric, role) = if has_pod_owner { ("kube_pod_owner", "owner") } else { ("kube_pod_info", "created_by") };
    let place = in_namespace(deployment, state, read);
    let of_replica_sets = format!(r#"{place},{role}_kind="ReplicaSet""#);
    let pods = if has_replica_set_owner {
        let sets = format!(
            r#"kube_replicaset_owner{{{place},owner_kind="Deployment",owner_name={}}}"#,
            quoted(&deployment.name)
        );
        format!(
            "({metric}{{{of_replica_sets}}} and on ({role}_name) {})",
            copied(&sets, "replicaset", &format!("{role}_name"))
        )
    } else {
        format!(
            "{metric}{{{of_replica_sets},{role}_name=~{}}}",
            quoted(&format!("{}-[a-z0-9]+", escaped(&deployment.name)))
        )
    };
    let pods = if state.pod == labels.pod { pods } else { copied(&pods, state.pod, labels.pod) };
    format!(" and on ({}) {pods}", labels.pod)
}

fn in_namespace(deployment: &Workload, labels: PodLabels, read: &Provenance) -> String {
    let cluster = read.cluster_label.iter().map(|ClusterMatcher { key, value, may_be_absent }| {
        let is_plain = key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let key = if is_plain { key.to_string() } else { quoted(key) };
        if *may_be_absent {
            format!(",{key}=~{}", quoted(&(escaped(value) + "|")))
        } else {
            format!(",{key}={}", quoted(value))
        }
    });
    format!("{}={}{}", labels.namespace, quoted(&deployment.namespace), cluster.collect::<String>())
}

fn copied(series: &str, from: &str, to: &str) -> String {
    format!(r#"label_replace({series}, "{to}", "$1", "{from}", "(.+)")"#)
}

/// `text` as a regular expression that matches only itself.
fn escaped(text: &str) -> String {
    let escape = |letter: char| {
        (letter.is_ascii_punctuation() && !"-_".contains(letter)).then_some('\\').into_iter().chain([letter])
    };
    text.chars().flat_map(escape).collect()
}

/// `text` as a string of PromQL in plain ASCII, so that whoever reviews the query sees all that is in it.
fn quoted(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_string_has_no_hidden_character() {
        assert_eq!(super::quoted("a\"\\\n\u{202e}"), r#""a\"\\\U0000000a\U0000202e""#);
    }
}
