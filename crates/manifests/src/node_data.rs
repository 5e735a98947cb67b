//! Keeps the autoscaler off the nodes that hold data.

use platform::NodeProvider;

use crate::call::Call;
use crate::folder::Folder;
use crate::text::{code, line};

/// The plan may not have seen a node's data, so the script looks for it before the pool may shrink.
pub(crate) fn keep_data(folder: &mut Folder, provider: NodeProvider, pool: &str) {
    let about = format!(
        "Keeps the autoscaler off any node of pool {} that has a local volume or a `hostPath` in use.",
        code(pool)
    );
    let arguments = [&*selector(provider, pool), NodeProvider::keep_annotation(Some(provider))];
    folder.call(Call::new(about, line("keep_nodes_with_data", arguments)));
}

pub(crate) fn selector(provider: NodeProvider, pool: &str) -> String {
    format!("{}={pool}", provider.pool_label())
}
