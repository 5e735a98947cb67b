//! Dynamic resource allocation.

use model::Name;

use crate::{Map, Metadata};

parts! {
    ResourceSlice {
        metadata: Metadata,
        spec: SliceSpec,
    }

    SliceSpec {
        driver: Name,
        node_name: Option<Name>,
        pool: Pool,
        devices: Vec<Device>,
    }

    Pool {
        name: Name,
        generation: i64,
    }

    Device {
        name: Name,
        attributes: Map<Attribute>,
        /// Where `v1beta1` has the attributes.
        basic: Option<Box<Device>>,
    }

    Attribute {
        string: Option<Name>,
    }

    ResourceClaim {
        metadata: Metadata,
        status: ClaimStatus,
    }

    ClaimStatus {
        allocation: Allocation,
        reserved_for: Vec<Consumer>,
    }

    Allocation {
        devices: Allocated,
    }

    Allocated {
        results: Vec<AllocatedDevice>,
    }

    AllocatedDevice {
        driver: Name,
        pool: Name,
        device: Name,
        admin_access: bool,
    }

    Consumer {
        uid: Name,
    }
}

impl Device {
    /// The attribute `name`, with or without its driver's domain before it.
    pub fn attribute(&self, name: &str) -> Option<&Name> {
        let attributes = &self.basic.as_deref().unwrap_or(self).attributes;
        attributes.iter().find(|(key, _)| key.rsplit('/').next() == Some(name))?.1.string.as_ref()
    }
}
