use ledger::{NONE, Part};
use model::rounded;
use report::documents::{GpuMap, GpuStatus, NodeGpus, Subject};

use crate::analysis::Analysis;
use crate::convert::{amount, buckets};

/// Every GPU of the nodes that the filter touches. The money is what passes it.
pub(crate) fn gpus(analysis: &Analysis) -> Result<GpuMap, &'static str> {
    if analysis.filter.keys().any(|key| key.is_of_time()) {
        return Err("a GPU's utilization is of the whole window. Choose the time with window, or from and to");
    }
    let ledger = analysis.ledger(&[]);
    let gpu = |cluster: &str, gpu: ledger::PhysicalGpu| GpuStatus {
        holder: gpu.last_holder.filter(|_| gpu.is_held).map(|workload| Subject {
            kind: workload.kind.to_string(),
            name: workload.name.to_string(),
            namespace: Some(workload.namespace.to_string()),
            cluster: cluster.to_owned(),
        }),
        uuid: gpu.uuid.map(ToString::to_string),
        utilization: gpu.utilization.map(rounded),
        last_holder: gpu.last_holder.map(|workload| format!("{}/{}", workload.namespace, workload.name)),
    };
    let node = |Part { node_ledger, totals, .. }: Part| {
        let node = node_ledger.node;
        NodeGpus {
            cluster: node.cluster.name.to_string(),
            pool: node.machine.pool.as_deref().unwrap_or(NONE).to_owned(),
            name: node.name.to_string(),
            gpu_model: node.machine.gpu.name.to_string(),
            present: analysis.history.lasts_to_the_end(&node.cluster, node.life),
            amount: amount(totals.all()),
            buckets: buckets(&totals),
            cards: ledger::gpus(node).into_iter().map(|physical| gpu(&node.cluster.name, physical)).collect(),
        }
    };
    let mut nodes: Vec<NodeGpus> = ledger.parts(analysis.filter).into_iter().map(node).collect();
    nodes.sort_by(|a, b| (&a.cluster, &a.pool).cmp(&(&b.cluster, &b.pool)));
    Ok(GpuMap { header: analysis.header(GpuMap::SCHEMA, ledger.gaps(analysis.filter)), nodes })
}
