//! The requests that can be made of a history that is at hand. They have the commands' own flags, so a parameter means
//! and checks just what its flag does.

use std::error::Error;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, Parser};
use serde_json::{Value, json};

use super::{AuditOptions, CostOptions, Filters, PlanOptions, View};
use crate::answers::Wanted;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, disable_help_subcommand = true)]
pub(crate) enum Query {
    /// What the GPUs cost, who paid, which part was waste and why
    Audit {
        #[command(flatten)]
        options: AuditOptions,
        #[command(flatten)]
        view: View,
    },
    /// Who spent what
    Cost {
        #[command(flatten)]
        options: CostOptions,
        #[command(flatten)]
        view: View,
    },
    /// How the spend lies over time, over the week, and over those who paid
    Profile(View),
    /// Every card of every node
    Cards(View),
    /// What to change, in order, and what each change saves
    Plan {
        #[command(flatten)]
        options: PlanOptions,
        #[command(flatten)]
        view: View,
    },
    /// The files of `plan --write`, as a ZIP archive
    Manifests {
        /// Only those of the step with this ID
        #[arg(long, value_name = "ID")]
        step: Option<String>,
        #[command(flatten)]
        options: PlanOptions,
        #[command(flatten)]
        view: View,
    },
    /// One workload, pod or node on one timeline
    Inspect {
        /// Such as deployment/chat, pod/chat-0 or node/gpu-1
        #[arg(long)]
        subject: Wanted,
        #[command(flatten)]
        view: View,
    },
    /// What changed since an earlier window
    Compare {
        /// A month, a quarter, a day, FROM..TO, or a length before this window [default: the one before]
        #[arg(long)]
        against: Option<String>,
        #[command(flatten)]
        view: View,
    },
    /// What each team is charged for a month
    Statement {
        /// 2026-11, last-month or this-month
        #[arg(long)]
        month: String,
        #[command(flatten)]
        filters: Filters,
    },
    /// Which inputs were found, and how to turn on the others
    Doctor(View),
    /// What a rule finds, and what to do about it
    Explain {
        /// The rule [default: all]
        #[arg(long)]
        rule: Option<String>,
    },
    /// A question in plain English, as one of the other requests
    Ask {
        /// Such as "Which teams waste the most?"
        #[arg(long)]
        question: String,
        #[command(flatten)]
        view: View,
    },
}

/// One parameter of a request, for a program that reads about it.
pub(crate) struct Parameter {
    pub name: String,
    pub help: String,
    pub is_required: bool,
    /// Its JSON Schema.
    pub schema: Value,
}

/// A parameter that can't be used.
#[derive(Clone, Debug)]
pub(crate) struct BadParameter {
    pub name: String,
    pub problem: String,
}

impl BadParameter {
    pub fn new(name: &str, problem: impl ToString) -> Self {
        Self { name: name.to_owned(), problem: problem.to_string() }
    }
}

impl Query {
    /// Its window and filters, if it is about one window.
    pub fn view(&self) -> Option<&View> {
        match self {
            Self::Audit { view, .. }
            | Self::Cost { view, .. }
            | Self::Profile(view)
            | Self::Cards(view)
            | Self::Plan { view, .. }
            | Self::Manifests { view, .. }
            | Self::Inspect { view, .. }
            | Self::Compare { view, .. }
            | Self::Doctor(view)
            | Self::Ask { view, .. } => Some(view),
            Self::Statement { .. } | Self::Explain { .. } => None,
        }
    }

    pub fn parameters(request: &str) -> Vec<Parameter> {
        let parameter = |flag: &Arg| {
            let choices: Vec<String> = flag.get_possible_values().iter().map(|own| own.get_name().to_owned()).collect();
            let schema =
                match (flag.get_action(), flag.get_value_names().and_then(<[_]>::first).map(|own| own.as_str())) {
                    (ArgAction::SetTrue, _) => json!({ "type": "boolean" }),
                    (ArgAction::Append, _) => json!({ "type": "array", "items": { "type": "string" } }),
                    (_, Some("N")) => json!({ "type": "integer" }),
                    (_, Some("PERCENT" | "AMOUNT")) => json!({ "type": "number" }),
                    _ if choices.is_empty() => json!({ "type": "string" }),
                    _ => json!({ "type": "string", "enum": choices }),
                };
            let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
            let help = if schema["type"] == "number" && name_of(flag).starts_with("utilization") {
                help + ", in percent"
            } else {
                help
            };
            Parameter { name: name_of(flag), help, is_required: flag.is_required_set(), schema }
        };
        Self::command().find_subcommand(request).into_iter().flat_map(parameters_of).map(parameter).collect()
    }

    pub fn is_switch(request: &str, name: &str) -> bool {
        Self::parameters(request).iter().any(|own| own.name == name && own.schema["type"] == "boolean")
    }

    /// The request `name`, with parameters that are named as its flags are, but for `_` in place of `-`.
    pub fn of(name: &str, parameters: &[(String, String)]) -> Result<Self, BadParameter> {
        let all = Self::command();
        let flags: Vec<&Arg> = all.find_subcommand(name).into_iter().flat_map(parameters_of).collect();
        let mut words = vec![name.to_owned()];
        for (name, value) in parameters {
            let Some(flag) = flags.iter().find(|flag| name_of(flag) == *name) else {
                let known: Vec<String> = flags.iter().map(|flag| name_of(flag)).collect();
                return Err(BadParameter::new(
                    name,
                    format!("there is no such parameter. These are: {}", known.join(", ")),
                ));
            };
            let long = flag.get_long().unwrap_or_default();
            words.extend(match (flag.get_action().takes_values(), &*value.to_ascii_lowercase()) {
                (true, "") => return Err(BadParameter::new(name, "it is empty")),
                (true, _) => Some(format!("--{long}={value}")),
                (false, "" | "true" | "1") => Some(format!("--{long}")),
                (false, "false" | "0") => None,
                (false, _) => return Err(BadParameter::new(name, "give true or false")),
            });
        }
        Self::try_parse_from(words).map_err(|error| refused(&error))
    }
}

fn parameters_of(request: &clap::Command) -> impl Iterator<Item = &Arg> {
    request.get_arguments().filter(|flag| flag.get_id() != "all_namespaces")
}

fn name_of(flag: &Arg) -> String {
    flag.get_long().unwrap_or_default().replace('-', "_")
}

fn refused(error: &clap::Error) -> BadParameter {
    let told = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let name = |kind| told(kind).split(' ').next().unwrap_or_default().trim_start_matches('-').replace('-', "_");
    let problem = match (error.source(), error.kind()) {
        (Some(cause), _) => cause.to_string(),
        (_, ErrorKind::MissingRequiredArgument) => "it is needed".to_owned(),
        (_, ErrorKind::ArgumentConflict) if name(ContextKind::PriorArg) == name(ContextKind::InvalidArg) => {
            "it is given twice".to_owned()
        }
        (_, ErrorKind::ArgumentConflict) => format!("it can't go with `{}`", name(ContextKind::PriorArg)),
        _ => format!("give one of {}", told(ContextKind::ValidValue)),
    };
    BadParameter::new(&name(ContextKind::InvalidArg), problem)
}
