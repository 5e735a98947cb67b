//! The flags that URLs and tools have as parameters. Their help is in `request::parameters`.

use std::num::NonZeroUsize;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser as _};
use ledger::{Condition, Grouping, Key, Sort};
use model::WindowRequest;
use plan::Action;
use request::parameters::*;
use request::{LabelSelector, Selection, WhatIf, parse};
use settings::RuleName;

#[derive(Args)]
pub(crate) struct SelectionFlags {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args)]
#[command(next_help_heading = "Window")]
struct Window {
    #[arg(long, conflicts_with_all = ["from", "to"], help = WINDOW.help())]
    window: Option<String>,
    #[arg(long, value_name = "TIME", help = FROM.help())]
    from: Option<String>,
    #[arg(long, value_name = "TIME", help = TO.help())]
    to: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    #[arg(long = "where", value_name = "CONDITION", help = WHERE.help())]
    conditions: Vec<Condition>,
    #[arg(long, value_name = "NAME", help = CLUSTER.help())]
    cluster: Vec<String>,
    #[arg(short, long, value_name = "NAME", help = NAMESPACE.help())]
    namespace: Vec<String>,
    /// Every namespace, which is the default; as for kubectl, it overrides -n
    #[arg(short = 'A', long, hide_short_help = true)]
    all_namespaces: bool,
    #[arg(short = 'l', long, help = SELECTOR.help())]
    selector: Vec<LabelSelector>,
}

#[derive(Args)]
pub(crate) struct AuditOptions {
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',', value_parser = parse::rule, help = RULES.help())]
    pub rules: Vec<RuleName>,
}

#[derive(Args)]
pub(crate) struct CostOptions {
    #[arg(long, value_name = "KEY", value_delimiter = ',', default_value = "namespace", help = BY.help())]
    by: Vec<Key>,
    #[arg(long, ignore_case = true, help = SORT.help())]
    #[arg(value_parser = PossibleValuesParser::new(Sort::NAMED.map(|(name, _)| name)).try_map(|name| parse::sort(&name)))]
    sort: Option<Sort>,
    #[arg(long, help = REVERSE.help())]
    reverse: bool,
    #[arg(long, value_name = "N", value_parser = parse::count, help = LIMIT.help())]
    limit: Option<NonZeroUsize>,
    #[arg(long, value_name = "PERCENT", value_parser = parse::percentage, help = UTILIZATION_BELOW.help())]
    utilization_below: Option<f64>,
    #[arg(long, value_name = "PERCENT", value_parser = parse::percentage, help = UTILIZATION_ABOVE.help())]
    utilization_above: Option<f64>,
    #[arg(long, value_name = "AMOUNT", value_parser = parse::amount, help = ABOVE.help())]
    above: Option<f64>,
    #[arg(long, value_name = "AMOUNT", value_parser = parse::amount, help = BELOW.help())]
    below: Option<f64>,
    #[arg(long, help = SHARE_UNALLOCATED.help())]
    share_unallocated: bool,
}

#[derive(Args)]
pub(crate) struct PlanOptions {
    #[arg(long, value_name = "ACTION", value_delimiter = ',', value_parser = parse::action, help = ONLY.help())]
    only: Vec<Action>,
    #[arg(long, value_name = "ID", help = WITHOUT.help())]
    without: Vec<String>,
}

impl SelectionFlags {
    pub fn selection(&self) -> Selection {
        let (Window { window, from, to }, filters) = (&self.window, &self.filters);
        Selection {
            visible_teams: None,
            window: WindowRequest { window: window.clone(), from: from.clone(), to: to.clone() },
            conditions: filters.conditions.clone(),
            clusters: filters.cluster.clone(),
            namespaces: if filters.all_namespaces { Vec::new() } else { filters.namespace.clone() },
            selectors: filters.selector.clone(),
        }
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
