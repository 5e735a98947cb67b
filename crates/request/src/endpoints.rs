//! The requests that a URL or a tool call can make, and how each is built from its parameters.
//!
//! None of them reads a file that the caller names, and none writes.

use std::num::NonZeroUsize;

use ledger::{Grouping, Key};
use model::WindowRequest;

use crate::parameters::*;
use crate::parse;
use crate::request::{CommitTerms, EstimateQuery, ForecastQuery, ManifestSource, QueueLimits, Request, WhatIf};
use crate::selection::Selection;

/// One kind of request, under `/api/v1/` and as a tool.
pub struct Endpoint {
    /// Its name in URLs and tool calls.
    pub name: &'static str,
    /// What it answers.
    pub summary: &'static str,
    parameters: &'static [&'static [Parameter]],
    build: fn(&Arguments, Selection) -> Result<Request, BadParameter>,
}

const TIME: &[Parameter] = &[WINDOW, FROM, TO];
const FILTERS: &[Parameter] = &[WHERE, CLUSTER, NAMESPACE, SELECTOR];
const GROUPING: &[Parameter] =
    &[BY, SORT, REVERSE, LIMIT, UTILIZATION_BELOW, UTILIZATION_ABOVE, ABOVE, BELOW, SHARE_UNALLOCATED];

/// Every endpoint.
pub static ENDPOINTS: &[Endpoint] = &[
    Endpoint {
        name: "audit",
        summary: "What the GPUs cost, who paid, which part was waste and why",
        parameters: &[&[RULES], TIME, FILTERS],
        build: |given, selection| Ok(Request::Audit(selection, given.with_commas(RULES, parse::rule)?)),
    },
    Endpoint {
        name: "cost",
        summary: "Who spent what",
        parameters: &[GROUPING, TIME, FILTERS],
        build: |given, selection| Ok(Request::Cost(selection, grouping(given)?)),
    },
    Endpoint {
        name: "profile",
        summary: "The spend over time, over the week, and by payer",
        parameters: &[TIME, FILTERS],
        build: |_, selection| Ok(Request::Profile(selection)),
    },
    Endpoint {
        name: "cards",
        summary: "Every GPU of every node",
        parameters: &[TIME, FILTERS],
        build: |_, selection| Ok(Request::Gpus(selection)),
    },
    Endpoint {
        name: "plan",
        summary: "What to change, in order, and what each change saves",
        parameters: &[&[ONLY, WITHOUT], TIME, FILTERS],
        build: |given, selection| Ok(Request::Plan(selection, what_if(given)?)),
    },
    Endpoint {
        name: "manifests",
        summary: "The files of `plan --write`, as a ZIP archive",
        parameters: &[&[STEP, ONLY, WITHOUT], TIME, FILTERS],
        build: |given, selection| {
            Ok(Request::Manifests { selection, what_if: what_if(given)?, step: given.optional(STEP, str::parse)? })
        },
    },
    Endpoint {
        name: "inspect",
        summary: "One workload, pod or node on one timeline",
        parameters: &[&[SUBJECT], TIME, FILTERS],
        build: |given, selection| Ok(Request::Inspect(selection, given.required(SUBJECT, str::parse)?)),
    },
    Endpoint {
        name: "compare",
        summary: "What changed since an earlier window",
        parameters: &[&[AGAINST], TIME, FILTERS],
        build: |given, selection| {
            Ok(Request::Compare(selection, given.optional(AGAINST, str::parse::<String>)?.into()))
        },
    },
    Endpoint {
        name: "statement",
        summary: "What each team is charged for a month",
        parameters: &[&[MONTH], FILTERS],
        build: |given, selection| {
            Ok(Request::Statement { selection, month: given.required(MONTH, str::parse)?, close: None })
        },
    },
    Endpoint {
        name: "commit",
        summary: "How many nodes of each type to reserve or renew",
        parameters: &[&[DISCOUNT, TERM], TIME, FILTERS],
        build: |given, selection| {
            let (discount, months) = (given.optional(DISCOUNT, parse::discount)?, given.optional(TERM, parse::months)?);
            Ok(Request::Commit(selection, CommitTerms::new(discount, months)))
        },
    },
    Endpoint {
        name: "forecast",
        summary: "Where the cost of a month or a quarter lands",
        parameters: &[&[PERIOD, BY, SHARE_UNALLOCATED], TIME, FILTERS],
        build: |given, selection| {
            let (period, keys) = (given.optional(PERIOD, str::parse)?, given.with_commas(BY, str::parse)?);
            let share_unallocated = given.switch(SHARE_UNALLOCATED)?;
            Ok(Request::Forecast(selection, ForecastQuery { period, keys, share_unallocated }))
        },
    },
    Endpoint {
        name: "estimate",
        summary: "What some manifests would change: their owners' charge, and the bill",
        parameters: &[&[MANIFESTS, BASE, CLUSTER, NAMESPACE], TIME],
        build: |given, selection| {
            let manifests = vec![ManifestSource::Text(given.required(MANIFESTS, str::parse)?)];
            let base = given.optional(BASE, str::parse)?.map(ManifestSource::Text).into_iter().collect();
            Ok(Request::Estimate(selection, EstimateQuery { manifests, base }))
        },
    },
    Endpoint {
        name: "queues",
        summary: "Each queue's quota, use and waits, and what other quotas or nodes would change",
        parameters: &[&[QUOTA, NODES], TIME, FILTERS],
        build: |given, selection| {
            let (quotas, nodes) =
                (given.with_commas(QUOTA, parse::named_count)?, given.with_commas(NODES, parse::named_count)?);
            Ok(Request::Queues(selection, QueueLimits { quotas, nodes }))
        },
    },
    Endpoint {
        name: "doctor",
        summary: "Which inputs were found, and how to turn on the others",
        parameters: &[TIME, FILTERS],
        build: |_, selection| Ok(Request::Doctor(selection)),
    },
    Endpoint {
        name: "explain",
        summary: "What a rule finds, and what to do about it",
        parameters: &[&[RULE]],
        build: |given, _| Ok(Request::Explain(given.optional(RULE, parse::rule)?)),
    },
    Endpoint {
        name: "ask",
        summary: "A question in plain English, as one of the other requests",
        parameters: &[&[QUESTION], TIME, FILTERS],
        build: |given, selection| {
            Ok(Request::Ask { selection, question: given.required(QUESTION, str::parse)?, window_wins: true })
        },
    },
];

impl Endpoint {
    /// The endpoint with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        ENDPOINTS.iter().find(|endpoint| endpoint.name == name)
    }

    /// The parameters that it takes.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.parameters.iter().copied().flatten().copied()
    }

    /// The request for the `given` names and values.
    pub fn request(&self, given: &[(String, String)]) -> Result<Request, BadParameter> {
        for (name, value) in given {
            let Some(parameter) = self.parameters().find(|parameter| parameter.name == name) else {
                let known: Vec<&str> = self.parameters().map(|parameter| parameter.name).collect();
                let problem = format!("there is no such parameter. These are: {}", known.join(", "));
                return Err(BadParameter::new(name, problem));
            };
            if value.is_empty() && !parameter.is_switch() {
                return Err(BadParameter::new(name, "it is empty"));
            }
        }
        let given = Arguments(given);
        (self.build)(&given, selection(&given)?)
    }
}

fn selection(given: &Arguments) -> Result<Selection, BadParameter> {
    let text = |parameter| given.optional(parameter, str::parse::<String>);
    let window = WindowRequest { window: text(WINDOW)?, from: text(FROM)?, to: text(TO)? };
    let edge = window.from.as_ref().map(|_| FROM).or(window.to.as_ref().map(|_| TO));
    if let Some(edge) = edge.filter(|_| window.window.is_some()) {
        return Err(BadParameter::new(WINDOW.name, format!("it can't go with `{}`", edge.name)));
    }
    Ok(Selection {
        window,
        conditions: given.all(WHERE, str::parse)?,
        clusters: given.all(CLUSTER, str::parse)?,
        namespaces: given.all(NAMESPACE, str::parse)?,
        selectors: given.all(SELECTOR, str::parse)?,
        visible_teams: None,
    })
}

fn grouping(given: &Arguments) -> Result<Grouping, BadParameter> {
    let keys: Vec<Key> = given.with_commas(BY, str::parse)?;
    Ok(Grouping {
        keys: if keys.is_empty() { vec![Key::Namespace] } else { keys },
        sort: given.optional(SORT, parse::sort)?,
        is_reversed: given.switch(REVERSE)?,
        limit: given.optional(LIMIT, parse::count)?.map(NonZeroUsize::get),
        utilization_below: given.optional(UTILIZATION_BELOW, parse::percentage)?,
        utilization_above: given.optional(UTILIZATION_ABOVE, parse::percentage)?,
        above: given.optional(ABOVE, parse::amount)?,
        below: given.optional(BELOW, parse::amount)?,
        share_unallocated: given.switch(SHARE_UNALLOCATED)?,
    })
}

fn what_if(given: &Arguments) -> Result<WhatIf, BadParameter> {
    Ok(WhatIf { only: given.with_commas(ONLY, parse::action)?, without: given.all(WITHOUT, str::parse)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(name: &str, query: &str) -> Result<Request, String> {
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let given: Vec<_> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Endpoint::named(name).unwrap().request(&given).map_err(|error| error.to_string())
    }

    #[test]
    fn a_request_is_told_as_the_command_that_makes_it() {
        let query = "window=3d&by=team&by=day,pod&sort=IDLE&reverse=&utilization_below=7&where=team===x&namespace=-a";
        let command = "cost --by team,day,pod --sort idle --reverse --utilization-below 7% --where team===x \
                       --namespace=-a --window 3d";
        assert_eq!(request("cost", query).unwrap().command().join(" "), command);
    }

    #[test]
    fn a_bad_parameter_is_named() {
        for (name, query, error) in [
            ("cost", "limit=1&limit=2", "`limit`: it is given twice"),
            ("cost", "reverse=maybe", "`reverse`: give true or false"),
            ("audit", "window=7d&to=2026-11-02", "`window`: it can't go with `to`"),
            ("audit", "where=", "`where`: it is empty"),
            ("inspect", "", "`subject`: it is required"),
            ("explain", "window=7d", "`window`: there is no such parameter. These are: rule"),
        ] {
            assert_eq!(request(name, query), Err(error.to_owned()));
        }
    }
}
