//! The named parameters of URLs and tool calls. A flag of the same name takes its help from here.
#![expect(missing_docs, reason = "each parameter has its help text")]

use std::fmt::Display;

use ledger::Sort;
use plan::Action;
use serde_json::{Value, json};

pub const WINDOW: Parameter = parameter(
    "window",
    Kind::Text,
    "A length (7d, 24h), a month (2026-11, last-month, this-month), a quarter (2026-Q4) or a day [default: 7d; for files, all]",
);
pub const FROM: Parameter = parameter("from", Kind::Text, "The start: a date or RFC 3339");
pub const TO: Parameter = parameter("to", Kind::Text, "The end, which is not included: a date or RFC 3339");
pub const WHERE: Parameter = parameter(
    "where",
    Kind::List,
    "KEY=VALUE or KEY!=VALUE, on any key of `cost --by`. Repeat it; several = on one key are alternatives",
);
pub const CLUSTER: Parameter = parameter("cluster", Kind::List, "Short for --where cluster=NAME");
pub const NAMESPACE: Parameter = parameter(
    "namespace",
    Kind::List,
    "Short for --where namespace=NAME. It is also where to look, if you may not list all namespaces",
);
pub const SELECTOR: Parameter = parameter("selector", Kind::List, "A label selector, as kubectl takes it");
pub const RULES: Parameter = parameter("rule", Kind::List, "List only the findings of this rule; several with commas");
pub const BY: Parameter = parameter(
    "by",
    Kind::List,
    "Group by cluster, team, namespace, workload, kind, pod, model, queue, node, pool, gpu-model, capacity-type, \
     label:NAME, hour, day, week, month or hour-of-day; several with commas",
);
pub const SORT: Parameter = parameter(
    "sort",
    Kind::Sort,
    "The least utilized first, or the most of any other figure [default: cost; by time, the earliest]",
);
pub const REVERSE: Parameter = parameter("reverse", Kind::Switch, "Reverse the order");
pub const LIMIT: Parameter = parameter("limit", Kind::Integer, "Show only the first N rows");
pub const UTILIZATION_BELOW: Parameter =
    parameter("utilization_below", Kind::Percent, "Show only the rows whose utilization is under this");
pub const UTILIZATION_ABOVE: Parameter =
    parameter("utilization_above", Kind::Percent, "Show only the rows whose utilization is over this");
pub const ABOVE: Parameter = parameter(
    "above",
    Kind::Number,
    "Show only the rows whose cost is over this. With --sort, this applies to the sorted column",
);
pub const BELOW: Parameter = parameter(
    "below",
    Kind::Number,
    "Show only the rows whose cost is under this. With --sort, this applies to the sorted column",
);
pub const SHARE_UNALLOCATED: Parameter = parameter(
    "share_unallocated",
    Kind::Switch,
    "Hand each pool's unallocated cost to its holders, in proportion to their cost",
);
pub const ONLY: Parameter = parameter("only", Kind::Actions, "Ask what these actions alone would save");
pub const WITHOUT: Parameter = parameter(
    "without",
    Kind::List,
    "Plan without the step of this ID, such as spot:prod/train; repeat it for several",
);
pub const STEP: Parameter = parameter("step", Kind::Text, "Only the files of the step with this ID");
pub const SUBJECT: Parameter =
    parameter("subject", Kind::Required, "Such as deployment/chat, pod/chat-0 or node/gpu-1");
pub const AGAINST: Parameter = parameter(
    "against",
    Kind::Text,
    "A month, a quarter, a day, FROM..TO, or a length before this window [default: the one before]",
);
pub const MONTH: Parameter = parameter("month", Kind::Required, "2026-11, last-month or this-month");
pub const DISCOUNT: Parameter = parameter(
    "discount",
    Kind::Number,
    "The fraction off the on-demand price, such as 0.4 [default: the published one of each machine type]",
);
pub const TERM: Parameter = parameter("term", Kind::Integer, "The term in months [default: 12]");
pub const PERIOD: Parameter = parameter(
    "period",
    Kind::Text,
    "A month (2026-12, next-month) or a quarter (2026-Q4, this-quarter) [default: the month in which the data ends]",
);
pub const MANIFESTS: Parameter = parameter("manifests", Kind::Required, "The YAML or JSON that would be applied");
pub const BASE: Parameter = parameter(
    "base",
    Kind::Text,
    "The same manifests before the change. What is equal in both is passed over, and what only these have is deleted",
);
pub const QUOTA: Parameter =
    parameter("quota", Kind::List, "QUEUE=GPUS: replay the jobs with this quota; repeat it for several queues");
pub const NODES: Parameter =
    parameter("nodes", Kind::List, "POOL=COUNT: replay the jobs with this many nodes; repeat it for several pools");
pub const RULE: Parameter = parameter("rule", Kind::Text, "The rule [default: all]");
pub const QUESTION: Parameter = parameter("question", Kind::Required, "Such as \"Which teams waste the most?\"");

/// One parameter.
#[derive(Clone, Copy)]
pub struct Parameter {
    /// The name of its flag, with `_` in place of `-`.
    pub name: &'static str,
    kind: Kind,
    help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    /// Text that must be given.
    Required,
    /// Text that may be given several times.
    List,
    Actions,
    Sort,
    Integer,
    Number,
    Percent,
    Switch,
}

/// A parameter that can't be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{name}`: {problem}")]
pub struct BadParameter {
    pub name: String,
    pub problem: String,
}

/// The names and values that a caller gave.
pub(crate) struct Arguments<'a>(pub &'a [(String, String)]);

const fn parameter(name: &'static str, kind: Kind, help: &'static str) -> Parameter {
    Parameter { name, kind, help }
}

impl Parameter {
    pub fn is_required(self) -> bool {
        self.kind == Kind::Required
    }

    pub fn is_switch(self) -> bool {
        self.kind == Kind::Switch
    }

    /// The help text of its flag.
    pub fn help(self) -> String {
        match (self.kind, Action::ALL.map(Action::as_str)) {
            (Kind::Actions, [others @ .., last]) => {
                format!("{}: {} or {last}; several with commas", self.help, others.join(", "))
            }
            _ => self.help.to_owned(),
        }
    }

    /// The help text for a program, which sees no name of the value.
    pub fn description(self) -> String {
        self.help() + if self.kind == Kind::Percent { ", in percent" } else { "" }
    }

    /// The JSON Schema of its value.
    pub fn schema(self) -> Value {
        match self.kind {
            Kind::Text | Kind::Required => json!({ "type": "string" }),
            Kind::List | Kind::Actions => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::Sort => json!({ "type": "string", "enum": Sort::NAMED.map(|(name, _)| name) }),
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number | Kind::Percent => json!({ "type": "number" }),
            Kind::Switch => json!({ "type": "boolean" }),
        }
    }
}

impl BadParameter {
    pub fn new(name: &str, problem: impl Display) -> Self {
        Self { name: name.to_owned(), problem: problem.to_string() }
    }
}

impl Arguments<'_> {
    /// Each value of `parameter`.
    pub fn all<T, E: Display>(
        &self,
        parameter: Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>, BadParameter> {
        let values = self.0.iter().filter(|(name, _)| name == parameter.name);
        values.map(|(name, value)| parse(value).map_err(|error| BadParameter::new(name, error))).collect()
    }

    /// Each value of a parameter that also takes several with commas.
    pub fn with_commas<T, E: Display>(
        &self,
        parameter: Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>, BadParameter> {
        let lists = self.all(parameter, |list| list.split(',').map(&parse).collect::<Result<Vec<T>, E>>())?;
        Ok(lists.into_iter().flatten().collect())
    }

    pub fn optional<T, E: Display>(
        &self,
        parameter: Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, BadParameter> {
        let mut values = self.all(parameter, parse)?;
        if values.len() > 1 { Err(BadParameter::new(parameter.name, "it is given twice")) } else { Ok(values.pop()) }
    }

    pub fn required<T, E: Display>(
        &self,
        parameter: Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T, BadParameter> {
        self.optional(parameter, parse)?.ok_or_else(|| BadParameter::new(parameter.name, "it is required"))
    }

    pub fn switch(&self, parameter: Parameter) -> Result<bool, BadParameter> {
        let parse = |value: &str| match &*value.to_ascii_lowercase() {
            "" | "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("give true or false"),
        };
        Ok(self.all(parameter, parse)?.contains(&true))
    }
}
