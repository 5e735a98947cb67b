//! Which device a series is about, as each vendor's exporter says it.

use model::{Gpu, Labels, MigProfile, Name};

use super::signals::{Field, PRESENCE};

pub(super) struct Device {
    /// What the series tells of it, which may be less than its metric promises.
    pub field: &'static Field,
    /// What names the card wherever it is scraped.
    pub card: Option<Name>,
    pub index: Option<Name>,
    pub instance: Option<(Name, MigProfile)>,
    pub model: Option<Name>,
    pub replica: Option<Name>,
    pub is_partition: bool,
}

impl Device {
    /// None for a series that says nothing true.
    pub fn of(field: &'static Field, labels: &Labels) -> Option<Self> {
        if field.is_amd() { Some(Self::of_amd(field, labels)) } else { Self::of_nvidia(field, labels) }
    }

    /// Azure Monitor may return names and values in lower case.
    fn of_nvidia(field: &'static Field, labels: &Labels) -> Option<Self> {
        let id = labels.first_of(&["GPU_I_ID", "gpu_i_id"]).cloned();
        let profile = labels.first_of(&["GPU_I_PROFILE", "gpu_i_profile"]).and_then(|name| MigProfile::find(name));
        if id.is_some() && (profile.is_none() || field.signal.is_whole_card_only()) {
            return None;
        }
        let uuid = labels.first_of(&["UUID", "uuid", "gpu_uuid"]);
        Some(Self {
            field,
            card: uuid.map(|uuid| uuid.strip_prefix("gpu-").map_or(uuid.clone(), |rest| format!("GPU-{rest}").into())),
            index: labels.get("gpu").cloned(),
            instance: id.zip(profile),
            model: labels.first_of(&["modelName", "model_name", "modelname"]).cloned(),
            replica: labels.get("vgpu").cloned(),
            is_partition: false,
        })
    }

    /// The partitions of a card have numbers and UUIDs of their own, and share only its serial number. The first
    /// has the whole card's activity, and each has its own memory.
    fn of_amd(field: &'static Field, labels: &Labels) -> Self {
        let get = |key: &str| labels.get(key).cloned();
        let is_partition = get("gpu_compute_partition_type")
            .is_some_and(|mode| ["dpx", "tpx", "qpx", "cpx"].iter().any(|split| split.eq_ignore_ascii_case(&mode)));
        // A virtual function has a placeholder for a serial number.
        let serial = get("serial_number").filter(|serial| serial.trim_matches(['0', 'x']).len() > 3);
        let partition = get("gpu_partition_id").filter(|_| is_partition && serial.is_some());
        let is_of_card = partition.as_deref().is_none_or(|id| id == "0" && field.signal.is_activity());
        // `card_model` is often a part number, and the node's labels then say more.
        let model = get("card_model").filter(|model| Gpu::identify(model, None).spec.is_some());
        Self {
            field: if is_of_card { field } else { &PRESENCE },
            card: match (&partition, serial) {
                (Some(_), serial) => serial,
                // The two dies of an MI250 are two devices with one serial number.
                (None, Some(serial)) => Some(format!("{serial}/{}", get("gpu_id").unwrap_or_default()).into()),
                (None, None) => None,
            },
            index: get("gpu_id").filter(|_| partition.is_none()),
            instance: None,
            model: get("card_series").or(model),
            is_partition: partition.is_some(),
            replica: partition,
        }
    }
}
