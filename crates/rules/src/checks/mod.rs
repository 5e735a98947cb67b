mod cpu_pods_on_gpu_nodes;
mod empty_node;
mod idle_gpu;
mod no_autoscaling;
mod untainted_gpu_pool;
mod wrong_gpu_type;

use crate::Rule;

/// Every rule, in the order of [`settings::RuleName`].
pub static RULES: [Rule; 6] = [
    idle_gpu::RULE,
    empty_node::RULE,
    wrong_gpu_type::RULE,
    no_autoscaling::RULE,
    untainted_gpu_pool::RULE,
    cpu_pods_on_gpu_nodes::RULE,
];
