//! What `doctor` says of each input that only some rules need.

use ledger::Optional;

pub(super) struct About {
    pub input: Optional,
    pub name: &'static str,
    pub detail: &'static str,
    pub loses: &'static str,
    pub fix: &'static str,
}

pub(super) const OPTIONAL: [About; 6] = [
    About {
        input: Optional::Servers,
        name: "model-servers",
        detail: "Requests, tokens, queues and KV caches, from vLLM, SGLang, TGI or Triton.",
        loses: "Without them there is no cost of a request or a token, and a server is taken to need all the memory that it holds.",
        fix: "Scrape /metrics of each server's pods with a PodMonitor, which adds the labels namespace and pod. SGLang needs \
              --enable-metrics, and Triton has them on port 8002.",
    },
    About {
        input: Optional::Loss,
        name: "training-loss",
        detail: "The loss of each training job.",
        loses: "Without it stalled-training abstains.",
        fix: "Have trainers export their loss and step as gauges, and scrape them with a PodMonitor. If they are not called \
              train_loss and train_step, set loss_metric and step_metric under [training] in gpuspend.toml.",
    },
    About {
        input: Optional::Reads,
        name: "pod-reads",
        detail: "The bytes that training pods download and read, from the kubelet.",
        loses: "Without them data-starved and repeated-download abstain.",
        fix: "Scrape the kubelet's /metrics/cadvisor, and keep container_network_receive_bytes_total, \
              container_network_transmit_bytes_total and container_fs_reads_bytes_total.",
    },
    About {
        input: Optional::Volumes,
        name: "volumes",
        detail: "The bytes on the volumes that training pods mount.",
        loses: "Without them checkpoint-bloat abstains. If no job mounts a volume, nothing is lost.",
        fix: "Keep the kubelet's kubelet_volume_stats_used_bytes, and kube-state-metrics' \
              kube_pod_spec_volumes_persistentvolumeclaims_info.",
    },
    About {
        input: Optional::Faults,
        name: "gpu-faults",
        detail: "The XID errors and the temperature of each GPU.",
        loses: "Without them broken-gpu-node sees only nodes that are not ready or offer no GPU.",
        fix: "Have DCGM_FI_DEV_XID_ERRORS and DCGM_FI_DEV_GPU_TEMP in the exporter's list of counters, and in any keep-list.",
    },
    About {
        input: Optional::Managers,
        name: "field-managers",
        detail: "Who wrote each workload's spec, from the cluster's API.",
        loses: "Without them manual-operations abstains.",
        fix: "Read the cluster too, with --context. Save a list of objects with `kubectl get --show-managed-fields`.",
    },
];
