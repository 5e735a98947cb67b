//! What `doctor` says of each input: what it is, what its lack costs, and what turns it on.

use ledger::Input;
use model::{Node, Provider};
use report::documents::Fix;

use crate::analysis::Analysis;

pub(super) struct About {
    pub input: Input,
    pub name: &'static str,
    pub detail: &'static str,
    pub loses: &'static str,
    /// Whether it is named only where it is missing, since most fleets have no use for it.
    pub is_rare: bool,
}

const fn about(input: Input, name: &'static str, detail: &'static str, loses: &'static str) -> About {
    About { input, name, detail, loses, is_rare: matches!(input, Input::Claims | Input::Fractions) }
}

pub(super) const INPUTS: [About; 12] = [
    about(
        Input::Telemetry,
        "telemetry",
        "The activity of each GPU, from dcgm-exporter or AMD's exporter.",
        "Without it held GPUs are unmeasured: no utilization, no idle time, and no idle-gpu, wrong-gpu-type or no-autoscaling.",
    ),
    about(
        Input::Placement,
        "holder-labels",
        "Which GPU each pod is on, from the exporter's pod labels.",
        "Without it a pod's activity is inferred from its node's, so idle and busy pods can be mixed up.",
    ),
    about(Input::Memory, "gpu-memory", "The GPU memory in use.", "Without it wrong-gpu-type abstains."),
    about(
        Input::Requests,
        "requests",
        "The GPUs that each pod requests, from kube-state-metrics.",
        "Without them only the holder that telemetry names pays, sharers go unseen, and cpu-pods-on-gpu-nodes abstains.",
    ),
    about(
        Input::Phases,
        "phases",
        "When each pod finished, and how, from kube-state-metrics.",
        "Without them the failed bucket is empty, and a finished pod may pay until it is deleted.",
    ),
    about(
        Input::Owners,
        "owners",
        "The owner of each pod, from kube-state-metrics.",
        "Without them workloads are guessed from pods' names, and inherit no labels.",
    ),
    about(
        Input::NodeLabels,
        "node-labels",
        "The instance type, pool and sharing of each node.",
        "Without them prices and GPU counts are inferred, and there is no cost by pool.",
    ),
    about(
        Input::CapacityType,
        "capacity-type",
        "Whether each node is spot, from its labels.",
        "Without it a spot node is priced as on demand.",
    ),
    about(
        Input::Teams,
        "teams",
        "The team of each pod, from a label on it, its owner or its namespace.",
        "Without it that cost goes to the team (none).",
    ),
    about(
        Input::Prices,
        "prices",
        "A price for each node that is not an estimate.",
        "Without it costs are estimates, or are missing from the total.",
    ),
    about(
        Input::Claims,
        "dra-devices",
        "The devices that DRA claims were given.",
        "Without them a claimed GPU counts as unallocated or empty.",
    ),
    about(
        Input::Fractions,
        "kai-fractions",
        "The fractions that pods ask of KAI.",
        "Without them KAI's reservation pods pay in place of the pods that use their GPUs.",
    ),
];

const IN_OPERATOR: &str = "Set these values of NVIDIA's gpu-operator chart, keeping any list entries that are there:";
const IN_STACK: &str = "Set these values of kube-prometheus-stack, keeping any list entries that are there. Elsewhere they \
                        are kube-state-metrics' flags --metric-labels-allowlist and --metric-annotations-allowlist.";

pub(crate) fn yaml(summary: &str, snippet: impl Into<String>) -> Fix {
    Fix { summary: summary.to_owned(), snippet: Some(snippet.into()), language: "yaml" }
}

/// Azure's default scrape of AKS's exporter drops every label of a GPU but its index.
fn is_scraped_by_azure(node: &Node) -> bool {
    node.machine.provider == Some(Provider::Azure) && node.devices.iter().any(|device| device.gpu.contains('/'))
}

pub(crate) fn fix(input: Input, Analysis { settings, history, .. }: &Analysis) -> Fix {
    let variables = |names: &[&str]| {
        let entries: Vec<String> =
            names.iter().map(|name| format!("    - {{ name: {name}, value: \"true\" }}")).collect();
        yaml(IN_OPERATOR, format!("dcgmExporter:\n  env:\n{}", entries.join("\n")))
    };
    match input {
        Input::Telemetry => yaml(
            "Run the exporter on every GPU node, and have it scraped. kube-prometheus-stack takes only ServiceMonitors \
             with its own release's name, so put that in these values of NVIDIA's gpu-operator chart. For AMD, set \
             serviceMonitor.enabled and serviceMonitor.labels in device-metrics-exporter's chart.",
            "dcgmExporter:\n  enabled: true\n  serviceMonitor:\n    enabled: true\n    additionalLabels: { release: kube-prometheus-stack }",
        ),
        Input::Placement if history.nodes.iter().any(is_scraped_by_azure) => yaml(
            "On AKS, Azure's managed Prometheus drops the exporter's pod labels, and no setting of the exporter brings \
             them back. Turn that scrape off in the ConfigMap ama-metrics-settings-configmap in kube-system. Then \
             scrape port 19400 of the GPU nodes with a job of your own, which has no labelkeep.",
            "default-scrape-settings-enabled: |-\n  dcgmexporter = false",
        ),
        Input::Placement => variables(&["DCGM_EXPORTER_KUBERNETES", "KUBERNETES_VIRTUAL_GPUS"]),
        Input::Claims => variables(&["KUBERNETES_ENABLE_DRA"]),
        Input::Memory => yaml(
            "Have DCGM_FI_DEV_FB_USED in the exporter's list of counters, and in any keep-list of the scrape. In NVIDIA's \
             gpu-operator chart, this goes back to the default list, which has it:",
            "dcgmExporter:\n  config: { name: \"\" }",
        ),
        Input::Requests | Input::Phases | Input::Owners => yaml(
            "Scrape a kube-state-metrics that keeps kube_pod_info, kube_pod_owner, kube_pod_status_phase and \
             kube_pod_container_resource_requests. GKE's managed one does not. In kube-prometheus-stack:",
            "kubeStateMetrics:\n  enabled: true\nkube-state-metrics:\n  metricAllowlist: []\n  metricDenylist: []",
        ),
        Input::NodeLabels | Input::CapacityType => {
            yaml(IN_STACK, "kube-state-metrics:\n  metricLabelsAllowlist:\n    - nodes=[*]")
        }
        Input::Teams => {
            let keys = settings.teams.written_labels().join(",");
            let entries = ["pods", "namespaces"]
                .map(|kind| format!("    - {}", serde_json::Value::from(format!("{kind}=[{keys}]"))));
            yaml(
                &format!(
                    "Put the label on pods, owners or namespaces, or set teams.namespaces in gpuspend.toml. {IN_STACK}"
                ),
                format!("kube-state-metrics:\n  metricLabelsAllowlist:\n{}", entries.join("\n")),
            )
        }
        Input::Fractions => yaml(
            IN_STACK,
            "kube-state-metrics:\n  metricLabelsAllowlist:\n    - pods=[runai-gpu-group]\n  metricAnnotationsAllowList:\n    \
             - pods=[gpu-fraction,gpu-memory,gpu-fraction-num-devices]",
        ),
        Input::Prices => Fix {
            language: "toml",
            ..yaml(
                "`gpuspend prices --nodes` shows the machines. For each kind, put what you pay in gpuspend.toml:",
                "[[price]]\nmatch = { gpu_model = \"H100\" }   # or instance_type, pool, cluster\ngpu_hour = 2.50",
            )
        },
    }
}
