//! Kubernetes objects, with only the fields that are read: what the API and saved lists deliver and ingest reads.

#![expect(missing_docs, reason = "a field has the name and the meaning that the Kubernetes API gives it")]

/// Declares parts of objects. Every field may be absent, and any other field is skipped.
macro_rules! parts {
    ($($(#[$about:meta])* $name:ident { $($(#[$detail:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$detail])* pub $field: $kind,)* }
    )*};
}

mod arguments;
mod controls;
mod definition;
mod devices;
mod kinds;
mod metadata;
mod node;
mod pod;
mod quantity;
mod queued;
mod snapshot;
mod storage;

pub use arguments::{CONTEXT_FLAGS, MEMORY_FLAGS, QUANTIZATION_FLAGS, flag_among};
pub use controls::{Autoscaler, DisruptionBudget, LabelSelector, NodePool};
pub use devices::{Device, ResourceClaim, ResourceSlice};
pub use kinds::ApiKind;
pub use metadata::{Manager, Map, Metadata, Moment, Owner, OwnerReference};
pub use node::Node;
pub use pod::{Container, Pod};
pub use quantity::Quantity;
pub use queued::QueuedWorkload;
pub use snapshot::{Object, Snapshot, drop_nulls};
pub use storage::PersistentVolume;
