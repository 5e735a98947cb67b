//! The flags that say which part of a history is asked about, and how. The API has them as parameters.

use std::num::NonZeroUsize;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser as _};
use ledger::{Bucket, Condition, Filter, FilterError, Grouping, Key, Sort};
use model::WindowRequest;
use plan::Action;

use crate::answers::WhatIf;

#[derive(Args, Default)]
pub(crate) struct View {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Window")]
struct Window {
    /// A length (7d, 24h), a month (2026-11, last-month, this-month), a quarter (2026-Q4) or a day [default: 7d; for files, all]
    #[arg(long, conflicts_with_all = ["from", "to"])]
    window: Option<String>,
    /// The start: a date or RFC 3339
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// The end, which is not included: a date or RFC 3339
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filters {
    /// KEY=VALUE or KEY!=VALUE, on any key of `cost --by`. Repeat it; several = on one key are alternatives
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Short for --where cluster=NAME
    #[arg(long, value_name = "NAME")]
    cluster: Vec<String>,
    /// Short for --where namespace=NAME. It is also where to look, if you may not list all namespaces
    #[arg(short, long, value_name = "NAME")]
    namespace: Vec<String>,
    /// Every namespace, which is the default; as for kubectl, it overrides -n
    #[arg(short = 'A', long, hide_short_help = true)]
    all_namespaces: bool,
    /// A label selector, as kubectl takes it
    #[arg(short = 'l', long, value_parser = selector)]
    selector: Vec<Selector>,
}

#[derive(Clone)]
struct Selector {
    text: String,
    conditions: Vec<Condition>,
}

#[derive(Args)]
pub(crate) struct AuditOptions {
    /// List only the findings of this rule; several with commas
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    pub rules: Vec<&'static str>,
}

#[derive(Args)]
pub(crate) struct CostOptions {
    /// Group by cluster, team, namespace, workload, kind, pod, model, node, pool, gpu-model, capacity-type,
    /// label:NAME, day, month or hour-of-day; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',', default_value = "namespace")]
    by: Vec<Key>,
    /// The least utilized first, or the most of any other figure [default: cost; by time, the earliest]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(SORTS.map(|(name, _)| name)).try_map(sort))]
    sort: Option<Sort>,
    /// Turn the order round
    #[arg(long)]
    reverse: bool,
    /// Show only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Show only the rows whose utilization is under this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    utilization_below: Option<f64>,
    /// Show only the rows whose utilization is over this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    utilization_above: Option<f64>,
    /// Show only the rows whose cost is over this; with --sort, whose figure of that order is
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    above: Option<f64>,
    /// The same, under this
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    below: Option<f64>,
    /// Hand each pool's unallocated cost to its tenants, in proportion to their cost
    #[arg(long)]
    share_unallocated: bool,
}

#[derive(Args)]
pub(crate) struct PlanOptions {
    /// Ask what these actions alone would save: release, stop-early, shrink, merge-models, change-gpu, time-slice, mig,
    /// spot, autoscale, taint, pack or scale-to-zero; several with commas
    #[arg(long, value_name = "ACTION", value_delimiter = ',', value_parser = action)]
    only: Vec<Action>,
    /// Plan without the step of this ID, such as spot:prod/train; repeat it for several
    #[arg(long, value_name = "ID")]
    without: Vec<String>,
}

impl View {
    pub fn window(&self) -> WindowRequest {
        let Window { window, from, to } = &self.window;
        WindowRequest { window: window.clone(), from: from.clone(), to: to.clone() }
    }

    pub fn filter(&self) -> Filter {
        self.filters.filter()
    }

    /// As the API takes it.
    pub fn parameters(&self) -> Vec<(String, String)> {
        let (Window { window, from, to }, filters) = (&self.window, &self.filters);
        let lists = [
            ("window", Vec::from_iter(window.clone())),
            ("from", Vec::from_iter(from.clone())),
            ("to", Vec::from_iter(to.clone())),
            ("where", filters.conditions.iter().map(ToString::to_string).collect()),
            ("cluster", filters.cluster.clone()),
            ("namespace", filters.namespaces().to_vec()),
            ("selector", filters.selector.iter().map(|own| own.text.clone()).collect()),
        ];
        lists.into_iter().flat_map(|(name, all)| all.into_iter().map(move |own| (name.to_owned(), own))).collect()
    }
}

impl Filters {
    pub fn namespaces(&self) -> &[String] {
        if self.all_namespaces { &[] } else { &self.namespace }
    }

    pub fn filter(&self) -> Filter {
        let clusters = self.cluster.iter().map(|name| Condition::equal(Key::Cluster, name));
        let namespaces = self.namespaces().iter().map(|name| Condition::equal(Key::Namespace, name));
        Filter::new(
            self.conditions.iter().cloned().chain(clusters).chain(namespaces),
            self.selector.iter().flat_map(|selector| selector.conditions.clone()),
        )
    }
}

impl CostOptions {
    pub fn grouping(&self) -> Grouping {
        let Self { sort, utilization_below, utilization_above, above, below, share_unallocated, .. } = *self;
        Grouping {
            keys: self.by.clone(),
            sort,
            limit: self.limit.map(Into::into),
            is_reversed: self.reverse,
            utilization_below,
            utilization_above,
            above,
            below,
            share_unallocated,
        }
    }
}

impl PlanOptions {
    pub fn what_if(&self) -> WhatIf {
        WhatIf { only: self.only.clone(), without: self.without.clone() }
    }
}

const SORTS: [(&str, Sort); 12] = [
    ("cost", Sort::Cost),
    ("unused", Sort::Unused),
    ("utilization", Sort::Utilization),
    ("hours", Sort::Hours),
    ("waste", Sort::Waste),
    ("unheld", Sort::Unheld),
    ("used", Sort::Bucket(Bucket::Used)),
    ("underused", Sort::Bucket(Bucket::Underused)),
    ("idle", Sort::Bucket(Bucket::Idle)),
    ("failed", Sort::Bucket(Bucket::Failed)),
    ("unmeasured", Sort::Bucket(Bucket::Unmeasured)),
    ("empty", Sort::Bucket(Bucket::Empty)),
];

fn sort(name: String) -> Result<Sort, &'static str> {
    SORTS.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(&name)).map(|(_, sort)| sort).ok_or("it is not an order")
}

fn action(text: &str) -> Result<Action, String> {
    let (name, names) = (text.trim().to_ascii_lowercase().replace('_', "-"), Action::ALL.map(Action::as_str));
    Action::ALL.into_iter().find(|action| action.as_str() == name).ok_or_else(|| {
        match settings::nearest(&name, names) {
            Some(near) => format!("it is not an action. Did you mean `{near}`?"),
            None => format!("the actions are {}", names.join(", ")),
        }
    })
}

fn selector(text: &str) -> Result<Selector, FilterError> {
    Ok(Selector { text: text.to_owned(), conditions: Condition::selector(text)? })
}

fn rule(name: &str) -> Result<&'static str, String> {
    crate::commands::named_rule(name).map(|own| own.name.as_str()).map_err(|error| error.to_string())
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|own: &f64| own.is_finite() && *own >= 0.0)
        .ok_or("give a plain number, such as 1500.50")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim().trim_end_matches('%').trim().parse::<f64>().ok().filter(|number| (0.0..=100.0).contains(number));
    match number.ok_or("give a percentage from 0 to 100, such as 30 or 30%")? {
        number if number > 0.0 && number < 1.0 && !text.contains('%') => {
            Err("this could be a ratio or a percentage: write 30 for 30%, or 0.3% for that")
        }
        number => Ok(number / 100.0),
    }
}
