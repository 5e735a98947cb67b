//! Persistent volumes, as far as they tie a pod to a node.

use model::Name;

use crate::Metadata;
use crate::controls::Expression;

parts! {
    PersistentVolume {
        metadata: Metadata,
        spec: VolumeSpec,
    }

    VolumeSpec {
        claim_ref: Option<ClaimReference>,
        local: Option<Present>,
        host_path: Option<Present>,
        node_affinity: VolumeAffinity,
    }

    ClaimReference {
        namespace: Name,
        name: Name,
    }

    /// A part of which only the presence is read.
    Present {}

    VolumeAffinity {
        required: NodeSelector,
    }

    NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    NodeSelectorTerm {
        match_expressions: Vec<Expression>,
        match_fields: Vec<Expression>,
    }
}
