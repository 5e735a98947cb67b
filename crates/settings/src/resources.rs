use schemars::JsonSchema;
use serde::Deserialize;

/// `[[resource]]`: a resource of nodes and pods that gpuspend does not know.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    /// Its name, such as `example.com/npu`.
    pub name: String,
    /// The amount of it that makes one GPU. With 0 it is no accelerator, and is passed over.
    pub per_gpu: u32,
}
