//! A request as the command or the URL that makes it, for a reader who wants to run it again.

use std::fmt::Display;

use ledger::{Condition, Grouping, Sort};
use model::rounded;

use crate::parameters::*;
use crate::request::{Against, Request, WhatIf};
use crate::selection::Selection;

/// The arguments of `gpuspend`, and the same as the parameters of a URL.
#[derive(Default)]
struct Command(Vec<String>, Vec<(String, String)>);

impl Request {
    /// The arguments of `gpuspend` that give this request's document. It is empty for the requests that no question
    /// and no tool makes.
    pub fn command(&self) -> Vec<String> {
        self.spelled().0
    }

    /// The same as the parameters of the endpoint that is named like the command.
    pub fn parameters(&self) -> Vec<(String, String)> {
        self.spelled().1
    }

    fn spelled(&self) -> Command {
        let command = match self {
            Self::Audit(_, rules) => Command::of(["audit"]).list(RULES, rules.iter().map(|rule| rule.as_str())),
            Self::Cost(_, grouping) => Command::of(["cost"]).grouping(grouping),
            Self::Plan(_, what_if) => Command::of(["plan"]).what_if(what_if),
            Self::Manifests { what_if, .. } => Command::of(["plan", "--write", "changes"]).what_if(what_if),
            Self::Inspect(_, subject) => Command::of(["inspect"]).operand(SUBJECT, Some(&subject.text)),
            Self::Compare(_, Against::WindowBefore) => Command::of(["compare"]),
            Self::Compare(_, Against::Window(window)) => Command::of(["compare"]).each(AGAINST, [window]),
            Self::Statement { month, .. } => Command::of(["statement"]).operand(MONTH, Some(month)),
            Self::Commit(_, terms) => Command::of(["commit"]).each(DISCOUNT, terms.discount).each(TERM, [terms.months]),
            Self::Forecast(_, query) => Command::of(["forecast"])
                .operand(PERIOD, query.period.as_ref())
                .list(BY, &query.keys)
                .switch(SHARE_UNALLOCATED, query.share_unallocated),
            Self::Estimate(_, query) => {
                Command::of(["estimate", "-"]).each(BASE, query.base.first().map(|_| "base.yaml"))
            }
            Self::Queues(_, limits) => {
                let typed = |(name, count): &(String, u32)| format!("{name}={count}");
                Command::of(["queues"])
                    .each(QUOTA, limits.quotas.iter().map(typed))
                    .each(NODES, limits.nodes.iter().map(typed))
            }
            Self::Doctor(_) => Command::of(["doctor"]),
            Self::Explain(rule) => Command::of(["explain"]).operand(RULE, rule.map(|rule| rule.as_str())),
            _ => return Command::default(),
        };
        self.selection().into_iter().fold(command, Command::selection)
    }
}

impl Command {
    fn of<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self(words.into_iter().map(str::to_owned).collect(), Vec::new())
    }

    fn operand(mut self, parameter: Parameter, value: Option<impl Display>) -> Self {
        self.0.extend(value.as_ref().map(ToString::to_string));
        self.1.extend(value.map(|value| (parameter.name.to_owned(), value.to_string())));
        self
    }

    fn grouping(self, grouping: &Grouping) -> Self {
        let percent = |ratio: f64| format!("{}%", rounded(ratio * 100.0));
        self.list(BY, &grouping.keys)
            .switch(SHARE_UNALLOCATED, grouping.share_unallocated)
            .each(SORT, grouping.sort.map(Sort::as_str))
            .switch(REVERSE, grouping.is_reversed)
            .each(UTILIZATION_ABOVE, grouping.utilization_above.map(percent))
            .each(UTILIZATION_BELOW, grouping.utilization_below.map(percent))
            .each(ABOVE, grouping.above)
            .each(BELOW, grouping.below)
            .each(LIMIT, grouping.limit)
    }

    fn what_if(self, WhatIf { only, without }: &WhatIf) -> Self {
        self.list(ONLY, only.iter().map(|action| action.as_str())).each(WITHOUT, without)
    }

    fn selection(self, Selection { window, conditions, clusters, namespaces, selectors, .. }: &Selection) -> Self {
        self.each(WHERE, conditions.iter().flat_map(typed))
            .each(CLUSTER, clusters)
            .each(NAMESPACE, namespaces)
            .each(SELECTOR, selectors.iter().map(|selector| &selector.text))
            .each(WINDOW, &window.window)
            .each(FROM, &window.from)
            .each(TO, &window.to)
    }

    fn each(mut self, parameter: Parameter, values: impl IntoIterator<Item = impl Display>) -> Self {
        for value in values {
            self.1.push((parameter.name.to_owned(), value.to_string()));
            match (flag(parameter), value.to_string()) {
                (flag, value) if value.starts_with('-') => self.0.push(format!("{flag}={value}")),
                (flag, value) => self.0.extend([flag, value]),
            }
        }
        self
    }

    fn list(self, parameter: Parameter, values: impl IntoIterator<Item = impl Display>) -> Self {
        let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        self.each(parameter, (!values.is_empty()).then(|| values.join(",")))
    }

    fn switch(mut self, parameter: Parameter, is_on: bool) -> Self {
        self.0.extend(is_on.then(|| flag(parameter)));
        self.1.extend(is_on.then(|| (parameter.name.to_owned(), is_on.to_string())));
        self
    }
}

fn flag(parameter: Parameter) -> String {
    format!("--{}", parameter.name.replace('_', "-"))
}

/// A second `=` is part of the operator, so a value that starts with one needs a third.
fn typed(Condition { key, is_among, values }: &Condition) -> impl Iterator<Item = String> {
    let operator = if *is_among { "=" } else { "!=" };
    values.iter().map(move |value| format!("{key}{operator}{}{value}", if value.starts_with('=') { "=" } else { "" }))
}
