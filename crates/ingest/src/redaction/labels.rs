//! Which labels keep their keys, and which their values.

use model::{Catalog, Gpu, InstanceType, Labels, Name};
use platform::{Registration, Resource, VENDORS, WORKLOAD_KINDS, node_labels, queues};
use series::NAME_LABEL;

use super::Redactor;
use crate::assemble::{KAI_GROUP, STAGES, names_ensemble};
use crate::record::CLUSTER_LABELS;
use crate::state::{METRICS, is_container_memory};
use crate::telemetry::{Telemetry, is_identity_label};

/// The labels of a series whose values are kinds of objects.
const KINDS: &str = "owner_kind created_by_kind scaletargetref_kind";
const API_KINDS: &str = "<none> Node Pod Namespace ResourceClaim ResourceSlice";
/// The labels that name a state or a rank. A scrape or a pod may use such a key too, so only a number or one of
/// `STATES` is kept as its value.
const STATE_KEYS: &str = "phase condition status effect owner_is_controller restart_policy when_scaled le finished_reason \
    engine dp_rank engine_type is_streaming source dynamo_component vgpu type job_state";
const STATES: &str = "true false succeeded failed ready noschedule prefernoschedule noexecute always delete abort error \
    prefill external_kv_transfer +inf hard used pending running";
/// The labels by which a GPU's exporter names hardware, in lower case.
const HARDWARE: &str = "gpu modelname gpu_i_id gpu_i_profile gpu_id card_model card_series gpu_partition_id \
    gpu_compute_partition_type instance_type neuroncore hw_gpu_task sub_dev pci_bdf";
/// The other labels that are read by name, beside those of objects, hosts, holders and clusters.
const KEPT_KEYS: &str = "uid provider_id system_uuid internal_ip pod_ip key owner_name created_by_name \
    scaletargetref_name volumename csi_driver local_path host_path interface device model_name model model_id version \
    flavor cohort user_name slurm_partition priority cache_source ReplicaId WorkerId instance_id accelerator_id UUID GPU_I_ID GPU_I_PROFILE Hostname";
/// The Kubernetes labels that say how GPUs are divided, and whose values are kept.
const SHARING_LABELS: [&str; 9] = [
    "nvidia_com_gpu_product",
    "nvidia_com_gpu_count",
    "nvidia_com_gpu_memory",
    "nvidia_com_gpu_replicas",
    "nvidia_com_gpu_present",
    "nvidia_com_mig_strategy",
    "cloud_google_com_gke_gpu_partition_size",
    "cloud_google_com_gke_max_shared_clients_per_gpu",
    "llm_d_ai_role",
];
/// The other Kubernetes labels and annotations that are read by name.
const KEPT_LABEL_KEYS: [&str; 3] = ["team", "kubernetes_io_hostname", "leaderworkerset_sigs_k8s_io_name"];
const KAI_ANNOTATIONS: [&str; 3] = ["gpu_fraction", "gpu_memory", "gpu_fraction_num_devices"];

fn names_queue(key: &str) -> bool {
    queues::QUEUE_LABELS.contains(&key) || queues::LOCAL_QUEUE_LABELS.contains(&key)
}

impl Redactor {
    pub(super) fn series_labels(&mut self, labels: &Labels) -> Labels {
        let redacted = |(key, value): &(Name, Name)| {
            if let Some(label) = key.strip_prefix("label_") {
                let (label, value) = self.label(label, value);
                return Some((format!("label_{label}").into(), value));
            } else if let Some(annotation) = key.strip_prefix("annotation_") {
                let (annotation, value) = self.annotation(annotation, value)?;
                return Some((format!("annotation_{annotation}").into(), value));
            }
            let names_object = METRICS.iter().any(|metric| metric.kind.name_labels().contains(&&**key));
            let value = match &**key {
                NAME_LABEL => value.clone(),
                "resource" => match value.strip_prefix("requests.") {
                    Some(of_quota) => format!("requests.{}", self.resource(of_quota)).into(),
                    None => self.resource(value),
                },
                key if is_among(KINDS, key) => self.kind(value),
                key if names_nobody(key, value, labels) => value.clone(),
                "model" if STAGES.contains(&&**value) => value.clone(),
                "model" if names_ensemble(value) => format!("ensemble-{}", self.hasher.name(value)).into(),
                "provider_id" => self.provider_id(value),
                "key" => self.taint(value),
                key if is_among(KEPT_KEYS, key)
                    || is_among(STATE_KEYS, key)
                    || names_object
                    || is_identity_label(key)
                    || CLUSTER_LABELS.contains(&key) =>
                {
                    self.hasher.name(value)
                }
                // The exporter may have copied it from the pod.
                key => return Some(self.label(&model::label_key(key), value)),
            };
            Some((key.clone(), value))
        };
        labels.iter().filter_map(redacted).collect()
    }

    /// A Kubernetes label, whose `key` is spelled as in metrics.
    pub(super) fn label(&mut self, key: &str, value: &Name) -> (Name, Name) {
        let is_own_type = node_labels::INSTANCE_TYPE.contains(&key) && !is_sold(value);
        let is_plain = (describes_machine(key) && !is_own_type)
            || matches!(&**value, "true" | "false")
            || (key, &**value) == ("gpu", "on");
        let hashed = if is_plain || node_labels::is_mark(key, value) { value.clone() } else { self.hasher.text(value) };
        if (node_labels::POOL.contains(&key) || is_own_type) && hashed != *value {
            self.places.insert((if is_own_type { "instance type" } else { "pool" }, value.clone(), hashed.clone()));
        }
        (if node_labels::is_mark(key, value) || key == "gpu" { key.into() } else { self.key(key) }, hashed)
    }

    pub(super) fn key(&mut self, key: &str) -> Name {
        match key.strip_prefix(KAI_GROUP) {
            Some(rest) if !rest.is_empty() => format!("{KAI_GROUP}_{}", self.hasher.word(rest)).into(),
            Some(_) => key.into(),
            None if describes_machine(key)
                || KEPT_LABEL_KEYS.contains(&key)
                || names_queue(key)
                || node_labels::is_read(key) =>
            {
                key.into()
            }
            None => self.hasher.word(&format!("key {key}")),
        }
    }

    /// An annotation, if it bears on the totals.
    pub(super) fn annotation(&mut self, key: &str, value: &Name) -> Option<(Name, Name)> {
        let is_amount = value.len() < 24 && value.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        if KAI_ANNOTATIONS.contains(&key) && is_amount {
            return Some((key.into(), value.clone()));
        } else if is_container_memory(key) && is_amount {
            let (container, bound) = key.rsplit_once("_gpu_memory_")?;
            return Some((
                format!("nvidia_com_container_{}_gpu_memory_{bound}", self.hasher.word(container)).into(),
                value.clone(),
            ));
        }
        let Registration { gpu_count, model, memory } =
            Registration::among(&[(key.into(), value.clone())].into_iter().collect())?;
        Some((key.into(), format!("GPU,1,{},100,{model}:", memory.0).repeat(gpu_count as usize).into()))
    }

    /// It keeps its cloud and its zone.
    pub(super) fn provider_id(&mut self, id: &str) -> Name {
        let (scheme, path) = id.split_once("://").unwrap_or_default();
        let (zone, hashed) = (path.rsplit('/').nth(1).unwrap_or_default(), self.hasher.word(&id.to_ascii_lowercase()));
        match scheme {
            "aws" | "gce" => format!("{scheme}:///{zone}/{hashed}").into(),
            "azure" | "lambda" => format!("{scheme}:///{hashed}").into(),
            _ => hashed,
        }
    }

    /// The name of a resource in the redacted history.
    pub fn resource(&mut self, name: &str) -> Name {
        let key = Resource::key(name);
        let anonymous = Resource::anonymous(&key, || self.hasher.word(&key).to_string());
        if anonymous == key { name.into() } else { anonymous.into() }
    }

    /// A kind that is in no table may be a site's own.
    pub(super) fn kind(&mut self, kind: &str) -> Name {
        let known = WORKLOAD_KINDS.iter().map(|row| row.kind).chain(API_KINDS.split(' '));
        if known.into_iter().any(|known| known.eq_ignore_ascii_case(kind)) {
            kind.into()
        } else {
            self.hasher.name(kind)
        }
    }

    pub(super) fn taint(&mut self, key: &Name) -> Name {
        let is_public = node_labels::is_read_taint(key) || VENDORS.iter().any(|vendor| vendor.resource == &**key);
        if is_public { key.clone() } else { self.hasher.text(key) }
    }
}

/// Whether the label `key` of a series with these `labels` is its exporter's own, and says what something is.
fn names_nobody(key: &str, value: &str, labels: &Labels) -> bool {
    let metric = labels.get(NAME_LABEL).map_or("", |name| name);
    match key {
        "reason" => metric.ends_with("_reason"),
        "submit_time" | "start_time" => metric == "slurm_job_info" && value.parse::<u32>().is_ok(),
        "job_state_reason" => queues::SLURM_HOLDS.contains(&value),
        "make" | "model" => metric.starts_with("duty_cycle"),
        "model_name" => {
            Telemetry::reads(metric) && Gpu::identify(value, None).spec.is_some() && labels.get("modelName").is_none()
        }
        _ if is_among(STATE_KEYS, key) => {
            is_among(STATES, &value.to_ascii_lowercase()) || (value.len() < 8 && value.parse::<f64>().is_ok())
        }
        _ => Telemetry::reads(metric) && is_among(HARDWARE, &key.to_ascii_lowercase()),
    }
}

/// Whether a cloud has an instance type of this name.
fn is_sold(instance_type: &str) -> bool {
    let is_n1 = instance_type.starts_with("n1-");
    let name = instance_type.trim_start_matches("ml.");
    is_n1 || InstanceType::named(name).is_some() || !Catalog::built_in().of_type(name).is_empty()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn describes_machine(key: &str) -> bool {
    SHARING_LABELS.contains(&key)
        || (key.starts_with("nvidia_com_mig_") && key.ends_with("_replicas"))
        || node_labels::describes_machine(key)
        || VENDORS.iter().any(|vendor| vendor.model_labels.contains(&key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scrape_or_a_pod_that_uses_a_known_key_shows_no_name() {
        let keys = format!(
            "{STATE_KEYS} owner_kind label_node_kubernetes_io_instance_type reason resource unit make model model_name"
        );
        for metric in ["DCGM_FI_DEV_GPU_UTIL", "kube_node_info", "vllm:request_success_total"] {
            let labels =
                keys.split(' ').map(|key| (key.into(), "acme".into())).chain([(NAME_LABEL.into(), metric.into())]);
            let redacted =
                Redactor::new(|text| text.bytes().cycle().take(32).collect()).series_labels(&labels.collect());
            assert_eq!(redacted.iter().find(|(_, value)| value.contains("acme")), None, "{metric}");
        }
    }
}
