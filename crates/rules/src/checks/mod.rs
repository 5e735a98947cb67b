mod cpu_pods_on_gpu_nodes;
mod empty_node;
mod fragmentation;
mod idle_gpu;
mod no_autoscaling;
mod oversized_request;
mod shareable_gpu;
mod spot_candidate;
mod untainted_gpu_pool;
mod wrong_gpu_type;

use crate::Rule;

/// Every rule, in the order of [`settings::RuleName`].
pub static RULES: [Rule; 10] = [
    idle_gpu::RULE,
    empty_node::RULE,
    oversized_request::RULE,
    wrong_gpu_type::RULE,
    shareable_gpu::RULE,
    spot_candidate::RULE,
    no_autoscaling::RULE,
    fragmentation::RULE,
    untainted_gpu_pool::RULE,
    cpu_pods_on_gpu_nodes::RULE,
];
