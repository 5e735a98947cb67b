use schemars::JsonSchema;
use serde::Serialize;

use super::{Audit, Cards, Comparison, Cost, Doctor, Header, Inspection, Plan, Profile, Rules, Statement};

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
    pub answer: Answer,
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

/// The files of a plan, or of one step.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Files {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// A step's README says how to apply it, and how to undo it.
    pub files: Vec<File>,
}

/// One file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct File {
    /// Its path below the plan's folder.
    pub path: String,
    /// Its content.
    pub text: String,
}

/// The document of any request.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "each holds the document of its name")]
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Answer {
    Audit(Audit),
    Cost(Cost),
    Profile(Profile),
    Cards(Cards),
    Plan(Plan),
    Files(Files),
    Inspection(Inspection),
    Comparison(Comparison),
    Statement(Statement),
    Doctor(Doctor),
    Rules(Rules),
}

impl Asked {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.ask/v1";
}

impl Files {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.manifests/v1";
}

impl Answer {
    /// Its common fields.
    pub fn header(&self) -> &Header {
        match self {
            Self::Audit(Audit { header, .. })
            | Self::Cost(Cost { header, .. })
            | Self::Profile(Profile { header, .. })
            | Self::Cards(Cards { header, .. })
            | Self::Plan(Plan { header, .. })
            | Self::Files(Files { header, .. })
            | Self::Inspection(Inspection { header, .. })
            | Self::Comparison(Comparison { header, .. })
            | Self::Statement(Statement { header, .. })
            | Self::Doctor(Doctor { header, .. })
            | Self::Rules(Rules { header, .. }) => header,
        }
    }
}
