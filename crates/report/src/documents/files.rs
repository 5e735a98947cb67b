//! Files that a command writes into a folder.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Header, Plan};

/// The files of a plan, or of one step.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Files {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// A step's README says how to apply it, and how to undo it.
    pub files: Vec<File>,
    /// The plan that the files are of.
    #[serde(skip)]
    pub plan: Plan,
}

/// One file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct File {
    /// Its path below the plan's folder.
    pub path: String,
    /// Its content.
    pub text: String,
}

impl Files {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.manifests/v1";
}
