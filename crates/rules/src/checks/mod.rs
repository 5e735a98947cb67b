mod broken_gpu_node;
mod checkpoint_bloat;
mod cpu_pods_on_gpu_nodes;
mod data_starved;
mod duplicate_model;
mod empty_node;
mod failed_runs;
mod fragmentation;
mod idle_gpu;
mod manual_operations;
mod no_autoscaling;
mod oversized_request;
mod poor_batching;
mod quantization_candidate;
mod repeated_download;
mod shareable_gpu;
pub(crate) mod spend_jump;
mod spot_candidate;
mod stalled_training;
pub(crate) mod stranded_quota;
mod stuck_pod;
mod unowned_workload;
mod unrequested_use;
mod untainted_gpu_pool;
mod wrong_gpu_type;

use crate::Rule;

/// Every rule, in the order of [`settings::RuleName`].
pub static RULES: &[Rule] = &[
    broken_gpu_node::RULE,
    stuck_pod::RULE,
    stalled_training::RULE,
    data_starved::RULE,
    repeated_download::RULE,
    failed_runs::RULE,
    idle_gpu::RULE,
    empty_node::RULE,
    unrequested_use::RULE,
    oversized_request::RULE,
    poor_batching::RULE,
    duplicate_model::RULE,
    wrong_gpu_type::RULE,
    shareable_gpu::RULE,
    quantization_candidate::RULE,
    spot_candidate::RULE,
    no_autoscaling::RULE,
    fragmentation::RULE,
    stranded_quota::RULE,
    untainted_gpu_pool::RULE,
    cpu_pods_on_gpu_nodes::RULE,
    checkpoint_bloat::RULE,
    manual_operations::RULE,
    unowned_workload::RULE,
    spend_jump::RULE,
];
