use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Audit, Catalog, Checkpoints, Commit, Comparison, Cost, Digest, Doctor, Estimation, Files, Forecast, GpuMap, Header,
    Inspection, NodePrices, Plan, Profile, Queues, Rules, Statement,
};

/// A question in plain English, and its answer.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Asked {
    /// The common fields, which are those of `answer`.
    #[serde(flatten)]
    pub header: Header,
    /// As it was typed.
    pub question: String,
    /// The requests that a model made before the last.
    pub earlier: Vec<Told>,
    /// The request that answers it.
    #[serde(flatten)]
    pub told: Told,
    /// What was taken for granted.
    pub notes: Vec<String>,
    /// That command's document.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub answer: Box<Document>,
}

/// A request, and its answer in words.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Told {
    /// The arguments of `gpuspend` that it stands for, beside any flags that were given with the question.
    pub command: Vec<String>,
    /// What its document says.
    pub sentence: String,
    /// The command, quoted for a shell.
    #[serde(skip)]
    pub line: String,
}

impl Asked {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.ask/v1";
}

/// Lists each document once: the enum, its header, and the way back from the enum to one document.
macro_rules! documents {
    ($($name:ident),* $(,)?) => {
        /// The document of any request.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        #[expect(missing_docs, reason = "each holds the document of its name")]
        #[allow(clippy::large_enum_variant, reason = "there is one at a time")]
        pub enum Document {
            $($name($name)),*
        }

        impl Document {
            /// Its common fields.
            pub fn header(&self) -> &Header {
                match self {
                    $(Self::$name(document) => &document.header),*
                }
            }
        }

        $(impl TryFrom<Document> for $name {
            type Error = &'static str;
            fn try_from(document: Document) -> Result<Self, &'static str> {
                match document {
                    Document::$name(document) => Ok(document),
                    _ => Err("the request gave another kind of document"),
                }
            }
        })*
    };
}

documents! {
    Asked, Audit, GpuMap, Catalog, Checkpoints, Commit, Comparison, Cost, Digest, Doctor, Estimation, Files, Forecast, Inspection,
    NodePrices, Plan, Profile, Queues, Rules, Statement,
}
