//! Which labels keep their keys, and which their values.

use model::{Labels, Name};
use platform::{Registration, VENDORS, node_labels};
use series::NAME_LABEL;

use super::Redactor;
use crate::assemble::{KAI_GROUP, STAGES, names_ensemble};
use crate::record::CLUSTER_LABELS;
use crate::state::{METRICS, is_container_memory};
use crate::telemetry::{Telemetry, is_identity_label};

/// The labels of a series whose values name a state, a kind or hardware.
const KEPT_VALUES: &str = "resource unit phase reason condition status effect owner_kind owner_is_controller \
    created_by_kind scaletargetref_kind restart_policy when_scaled le finished_reason engine dp_rank engine_type \
    is_streaming source dynamo_component";
/// The same for the series of a GPU's exporter, in lower case. A model server's `model_name` is a name.
const KEPT_DEVICE_VALUES: &str = "gpu modelname model_name model gpu_i_id gpu_i_profile vgpu gpu_id card_model \
    card_series gpu_partition_id gpu_compute_partition_type make instance_type neuroncore hw_gpu_task sub_dev pci_bdf";
/// The other labels that are read by name, beside those of objects, hosts, holders and clusters.
const KEPT_KEYS: &str = "uid provider_id system_uuid internal_ip pod_ip key owner_name created_by_name \
    scaletargetref_name volumename csi_driver local_path host_path interface device model_name model model_id version \
    priority ReplicaId WorkerId instance_id accelerator_id UUID GPU_I_ID GPU_I_PROFILE Hostname";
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

impl Redactor {
    pub(super) fn series_labels(&mut self, labels: &Labels) -> Labels {
        let is_of_device = labels.get(NAME_LABEL).is_some_and(|name| Telemetry::reads(name));
        let is_among = |words: &str, key: &str| words.split(' ').any(|word| word == key);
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
                key if is_among(KEPT_VALUES, key) => value.clone(),
                key if is_of_device && is_among(KEPT_DEVICE_VALUES, &key.to_ascii_lowercase()) => value.clone(),
                "model" if STAGES.contains(&&**value) => value.clone(),
                "model" if names_ensemble(value) => format!("ensemble-{}", self.hasher.name(value)).into(),
                "provider_id" => self.provider_id(value),
                "key" => self.taint(value),
                key if is_among(KEPT_KEYS, key)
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
        let is_plain =
            describes_machine(key) || matches!(&**value, "true" | "false") || (key, &**value) == ("gpu", "on");
        let hashed = if is_plain || node_labels::is_mark(key, value) { value.clone() } else { self.hasher.text(value) };
        if node_labels::POOL.contains(&key) && !value.is_empty() {
            self.places.insert(("pool", value.clone(), hashed.clone()));
        }
        (if node_labels::is_mark(key, value) || key == "gpu" { key.into() } else { self.key(key) }, hashed)
    }

    pub(super) fn key(&mut self, key: &str) -> Name {
        match key.strip_prefix(KAI_GROUP) {
            Some(rest) if !rest.is_empty() => format!("{KAI_GROUP}_{}", self.hasher.word(rest)).into(),
            Some(_) => key.into(),
            None if describes_machine(key) || KEPT_LABEL_KEYS.contains(&key) || node_labels::is_read(key) => key.into(),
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

    pub(super) fn taint(&mut self, key: &Name) -> Name {
        let is_public = node_labels::is_read_taint(key) || VENDORS.iter().any(|vendor| vendor.resource == &**key);
        if is_public { key.clone() } else { self.hasher.text(key) }
    }
}

fn describes_machine(key: &str) -> bool {
    SHARING_LABELS.contains(&key)
        || (key.starts_with("nvidia_com_mig_") && key.ends_with("_replicas"))
        || node_labels::describes_machine(key)
        || VENDORS.iter().any(|vendor| vendor.model_labels.contains(&key))
}
