use model::Name;

use crate::{Map, Metadata, Quantity};

parts! {
    Node {
        metadata: Metadata,
        spec: NodeSpec,
        status: NodeStatus,
    }

    NodeSpec {
        #[serde(rename = "providerID")]
        provider_id: Option<Name>,
        taints: Vec<Taint>,
    }

    Taint {
        key: Name,
        effect: Name,
    }

    NodeStatus {
        capacity: Map<Quantity>,
        allocatable: Map<Quantity>,
        addresses: Vec<Address>,
        node_info: NodeInfo,
    }

    Address {
        r#type: Name,
        address: Name,
    }

    NodeInfo {
        #[serde(rename = "systemUUID")]
        system_uuid: Option<Name>,
    }
}
