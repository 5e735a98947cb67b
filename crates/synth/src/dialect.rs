use model::{Millis, Span};
use serde::Deserialize;
use series::NAME_LABEL;

use crate::Draft;
use crate::draft::Value;

/// A way in which an installation's series differ from those of NVIDIA's charts.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    /// The holder is in `pod`, and a free GPU names the exporter there.
    HonorLabels,
    /// The holder is in `pod_name`, as in exporter 1.x.
    OldHolderLabels,
    /// The exporter does not know the holder.
    NoHolderLabels,
    /// `Hostname` is the exporter's pod.
    HostIsExporterPod,
    /// `Hostname` has a domain that the node's name lacks.
    HostWithDomain,
    /// `Hostname` and the other labels lead to no node.
    HostIsUnknown,
    /// The names and units of exporter 4.9.
    NewNames,
    /// The exporter is upgraded to 4.9 within a step near the middle of the window.
    UpgradedMidway,
    /// Two Prometheus replicas scrape everything.
    TwoReplicas,
    /// A second kube-state-metrics runs, of a version without `uid`.
    TwoStateExporters,
    /// The only kube-state-metrics has no `uid`.
    NoUids,
    /// kube-state-metrics is scraped without `honorLabels`.
    StateNotHonored,
    /// The same, and the scrape adds its own `node` label.
    StateScrapeAddsNode,
    /// A collector rescales `GPU_UTIL` to a ratio.
    UtilizationAsRatio,
    /// Engine activity is stuck at zero.
    EngineStuck,
    /// `GPU_UTIL` now and then has an impossible value.
    ImpossibleSamples,
    /// Only kube-state-metrics' series have the `cluster` label.
    ClusterOnStateOnly,
    /// The cluster is in `k8s_cluster_name`.
    OtherClusterLabel,
    /// The cluster is in a label of the site's own.
    UnusualClusterLabel,
    /// Names and values come back in lower case, as from Azure Monitor. People's own labels are spared.
    Lowercased,
    /// Only GKE's managed packages are scraped: its dcgm-exporter, and pods' phases.
    GkeManaged,
    /// AMD's exporter and device plugin.
    Amd,
}

const MEBIBYTE: f64 = 1024.0 * 1024.0;
const NEW_NAMES: [(&str, &str, f64); 9] = [
    ("DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_GPU_UTIL_RATIO", 0.01),
    ("DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_USED_BYTES", MEBIBYTE),
    ("DCGM_FI_DEV_FB_FREE", "DCGM_FI_DEV_FB_FREE_BYTES", MEBIBYTE),
    ("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", 1.0),
    ("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "DCGM_FI_PROF_TENSOR_UTIL_RATIO", 1.0),
    ("DCGM_FI_PROF_DRAM_ACTIVE", "DCGM_FI_PROF_DRAM_UTIL_RATIO", 1.0),
    ("DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_GPU_TEMP_CELSIUS", 1.0),
    ("DCGM_FI_DEV_XID_ERRORS", "DCGM_FI_DEV_XID_ERROR", 1.0),
    ("DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_BOARD_POWER_WATTS", 1.0),
];
const HOLDER: [&str; 3] = ["namespace", "pod", "container"];

impl Dialect {
    pub(crate) fn rewrite(self, mut draft: Draft, window: Span) -> Vec<Draft> {
        let (is_state, is_utilization) = (draft.name().starts_with("kube_"), draft.name() == NEW_NAMES[0].0);
        let is_application = draft.label("job") == crate::workloads::JOB;
        let move_holder = |draft, to: [&str; 3]| {
            HOLDER.iter().zip(to).fold(draft, |draft: Draft, (key, to)| draft.renamed(&format!("exported_{key}"), to))
        };
        vec![match self {
            Self::TwoReplicas => {
                return ["a", "b"].map(|replica| draft.clone().with("prometheus_replica", replica)).into();
            }
            _ if is_application
                && !matches!(self, Self::OtherClusterLabel | Self::UnusualClusterLabel | Self::ClusterOnStateOnly) =>
            {
                draft
            }
            Self::TwoStateExporters if is_state => {
                return vec![draft.clone().with("job", "cost-tool").with("uid", ""), draft];
            }
            Self::OtherClusterLabel => draft.renamed("cluster", "k8s_cluster_name"),
            Self::UnusualClusterLabel => draft.renamed("cluster", "site"),
            Self::Lowercased => {
                let lowered = |(key, value): (String, String)| {
                    let is_peoples = key.starts_with("label_") || key.starts_with("annotation_");
                    (key.to_lowercase(), if is_peoples { value } else { value.to_lowercase() })
                };
                Draft { labels: draft.labels.into_iter().map(lowered).collect(), ..draft }
            }
            Self::GkeManaged if is_state && draft.name() != "kube_pod_status_phase" => return Vec::new(),
            Self::GkeManaged => {
                let draft = draft.with_all([("project_id", "shop"), ("location", "us-central1"), ("cluster", "gke")]);
                if is_state {
                    return vec![draft];
                }
                let node = format!("{}:metrics", draft.label("Hostname"));
                let unscraped = draft.with_all(HOLDER.map(|key| (key, ""))).with("Hostname", "");
                move_holder(unscraped, HOLDER)
                    .with_all([("instance", node.as_str()), ("job", "gke-managed-dcgm-exporter")])
            }
            Self::Amd if is_state && draft.label("resource") == "nvidia_com_gpu" => {
                draft.with("resource", "amd_com_gpu")
            }
            Self::Amd if !is_state => return of_amd(move_holder(draft, HOLDER)).into_iter().collect(),
            Self::NoUids if is_state => draft.with("uid", ""),
            Self::StateNotHonored if is_state => {
                let pushed_aside =
                    HOLDER.iter().fold(draft, |draft, key| draft.renamed(key, &format!("exported_{key}")));
                pushed_aside.with_all(HOLDER.into_iter().zip([
                    "monitoring",
                    "kube-state-metrics-0",
                    "kube-state-metrics",
                ]))
            }
            Self::StateScrapeAddsNode if is_state => {
                return Self::StateNotHonored
                    .rewrite(draft.renamed("node", "exported_node").with("node", "monitoring"), window);
            }
            _ if is_state => draft,
            Self::HonorLabels => move_holder(draft, HOLDER),
            Self::OldHolderLabels => move_holder(draft, ["pod_namespace", "pod_name", "container_name"]),
            Self::NoHolderLabels => draft.with_all(HOLDER.map(|key| (format!("exported_{key}"), ""))),
            Self::HostIsExporterPod => {
                let pod = draft.label("pod").to_owned();
                draft.with("Hostname", &pod).with("instance", &format!("{pod}:9400"))
            }
            Self::HostWithDomain => {
                let host = format!("{}.ec2.internal", draft.label("Hostname").to_uppercase());
                draft.with_all([("Hostname", host.as_str()), ("instance", ""), ("pod", "")])
            }
            Self::HostIsUnknown => {
                let host = format!("other-{}", draft.label("Hostname"));
                draft.with_all([("Hostname", host.as_str()), ("instance", ""), ("pod", ""), ("exported_pod", "")])
            }
            Self::NewNames => with_new_name(draft),
            Self::UpgradedMidway => {
                let [before, after] = draft.split_at(window.start + Millis(window.length().0 / 2) + Millis::MINUTE * 2);
                return vec![before, with_new_name(after)];
            }
            Self::UtilizationAsRatio if is_utilization => Draft { value: draft.value.times(0.01), ..draft },
            Self::EngineStuck if draft.name() == NEW_NAMES[3].0 && draft.label("GPU_I_ID").is_empty() => {
                Draft { value: Value::Constant(0.0), ..draft }
            }
            Self::ImpossibleSamples if is_utilization => {
                let value = draft.value;
                draft.value = Value::varying(
                    move |time| if time.0 / 60_000 % 97 == 0 { 2_147_483_634.0 } else { value.at(time) },
                );
                draft
            }
            Self::ClusterOnStateOnly => draft.with("cluster", ""),
            _ => draft,
        }]
    }
}

fn of_amd(draft: Draft) -> Option<Draft> {
    let (name, factor) = match draft.name() {
        "DCGM_FI_DEV_GPU_UTIL" => ("amd_gpu_gfx_activity", 1.0),
        "DCGM_FI_PROF_DRAM_ACTIVE" => ("amd_gpu_umc_activity", 100.0),
        "DCGM_FI_DEV_FB_USED" => ("amd_gpu_used_vram", 1.0),
        _ => return None,
    };
    let names = [("UUID", "serial_number"), ("gpu", "gpu_id"), ("Hostname", "hostname"), ("modelName", "card_series")];
    let draft = names.into_iter().fold(draft, |draft, (from, to)| draft.renamed(from, to));
    let amd_labels = [
        (NAME_LABEL, name),
        ("card_model", "102-G30211-0C"),
        ("gpu_partition_id", "0"),
        ("gpu_compute_partition_type", "spx"),
    ];
    Some(Draft { value: draft.value.times(factor), ..draft }.with_all(amd_labels))
}

fn with_new_name(draft: Draft) -> Draft {
    let Some((_, name, factor)) = NEW_NAMES.iter().find(|(old, ..)| *old == draft.name()) else { return draft };
    Draft { value: draft.value.times(*factor), ..draft }.with(NAME_LABEL, name).renamed("Hostname", "hostname")
}
