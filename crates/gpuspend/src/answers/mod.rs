//! The typed requests. Each asks the ledger and the rules, and copies what they say into a document.

mod adjustments;
mod audit;
mod bill;
mod cards;
mod checkpoints;
mod collect;
mod compare;
mod cost;
mod digest;
mod doctor;
mod guard;
mod inputs;
mod inspect;
mod kpis;
mod names;
mod optional_inputs;
mod plan;
mod prices;
mod profile;
mod statement;
mod units;

use jiff::Zoned;
use ledger::{Bucket, Filter, Key, Ledger, Totals};
use model::{Gap, History, Millis, Money, Span, Time};
use report::documents::{self, Amount, Buckets, Explanation, Header, Rules, Window};
use rules::Rule;
use settings::Settings;

pub use self::guard::{Outcome, guarding, pauses};
pub use adjustments::adjusted;
pub use audit::{audit, of_rules};
pub use bill::budgets;
pub use cards::cards;
pub use checkpoints::{Stock, checkpoints};
pub use collect::collection;
pub use compare::{baseline, compare, span_between};
pub use cost::cost;
pub use digest::digest;
pub use doctor::doctor;
pub use inspect::{Unfound, Wanted, check_inspect_filter, inspect};
pub use kpis::indicators;
pub use names::names;
pub use plan::{WhatIf, can_replay, check_plan_filter, plan, with_plan};
pub use prices::{CatalogQuery, catalog, node_prices, unmatched_prices};
pub use profile::{payers_by_cluster, profile};
pub use statement::{of_teams, statement};

/// What every question about a fleet has.
pub struct Question<'a> {
    /// What the fleet did.
    pub history: &'a History,
    /// What the cloud charged for it, if that is known.
    pub bill: Option<&'a bills::Bill>,
    /// The user's settings.
    pub settings: &'a Settings,
    /// The part of the fleet that is asked about.
    pub filter: &'a Filter,
    /// Whether the fleet is the demo's.
    pub is_synthetic: bool,
    /// The present, for data that has no date of its own.
    pub now: Time,
    /// The books of this history by day, where many questions share them.
    pub daily_books: Option<&'a Ledger<'a>>,
}

/// Books that a question shares, or has drawn up.
enum Books<'a> {
    Shared(&'a Ledger<'a>),
    Own(Ledger<'a>),
}

impl<'a> std::ops::Deref for Books<'a> {
    type Target = Ledger<'a>;
    fn deref(&self) -> &Ledger<'a> {
        match self {
            Self::Shared(ledger) => ledger,
            Self::Own(ledger) => ledger,
        }
    }
}

impl<'a> Question<'a> {
    fn ledger(&self, keys: &[Key]) -> Books<'a> {
        let keys: Vec<Key> = keys.iter().cloned().chain(self.filter.keys()).collect();
        match self.daily_books.filter(|_| !keys.contains(&Key::HourOfDay)) {
            Some(ledger) => Books::Shared(ledger),
            None => Books::Own(Ledger::billed(self.history, self.settings, self.bill, &keys)),
        }
    }

    fn is_undated(&self) -> bool {
        self.history.is_one_instant() && self.history.window.start == Time::default()
    }

    /// The day on which settings with an end are judged.
    fn last_day(&self) -> jiff::civil::Date {
        self.local(if self.is_undated() { self.now } else { self.history.window.end - Millis(1) }).date()
    }

    fn local(&self, time: Time) -> Zoned {
        time.timestamp().to_zoned(self.settings.zone().clone())
    }

    fn zone_name(&self) -> &str {
        self.settings.zone().iana_name().unwrap_or("UTC")
    }

    fn header(&self, schema: &'static str, mut gaps: Vec<Gap>) -> Header {
        gaps.sort();
        let (span, timezone) = (self.history.window, self.zone_name().to_owned());
        Header {
            window: Some(Window {
                from: span.start.to_string(),
                to: span.end.to_string(),
                title: self.title(span, &timezone),
                hours: span.length().hours(),
                timezone,
            }),
            complete: self.history.is_complete(),
            synthetic: self.is_synthetic,
            filters: self.filter.conditions().iter().map(ToString::to_string).collect(),
            gaps: gaps.into_iter().map(gap).collect(),
            ..bare_header(schema, self.settings)
        }
    }

    fn title(&self, span: Span, timezone: &str) -> String {
        let (from, to) = (self.local(span.start), self.local(span.end));
        if self.history.is_one_instant() {
            let when =
                if self.is_undated() { String::new() } else { format!(" ({} {timezone})", from.strftime("%F %R")) };
            return format!("one instant{when}, counted as an hour");
        }
        let format =
            if [&from, &to].iter().all(|edge| edge.time() == jiff::civil::Time::midnight()) { "%F" } else { "%F %R" };
        let length = match span.length() {
            length if length >= Millis::DAY * 2 => format!("{} days", (length.hours() / 2.4).round() / 10.0),
            length => format!("{} h", (length.hours() * 100.0).round() / 100.0),
        };
        format!("{} to {} {timezone} ({length})", from.strftime(format), to.strftime(format))
    }
}

/// What `rules` find, and what to do about it.
pub fn explain(rules: &[Rule], settings: &Settings) -> Rules {
    let explanation = |rule: &Rule| {
        let Rule { title, subject, action, fires_when, why, at_stake, fix, settings, .. } = *rule;
        Explanation {
            rule: rule.name.as_str(),
            category: rule.category.as_str(),
            title,
            subject,
            action,
            fires_when,
            why,
            at_stake,
            fix,
            settings,
        }
    };
    Rules { header: bare_header(Rules::SCHEMA, settings), rules: rules.iter().map(explanation).collect() }
}

/// The header of a document that reads no history.
fn bare_header(schema: &'static str, settings: &Settings) -> Header {
    let (schema, currency) = (schema.into(), settings.currency.0.clone());
    Header { schema, window: None, currency, complete: true, synthetic: false, filters: Vec::new(), gaps: Vec::new() }
}

/// Six decimals: far below a cent, and above the noise of binary fractions.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6 + 0.0
}

/// Six digits, for a figure that may be far below a cent.
fn significant(number: f64) -> f64 {
    format!("{number:.5e}").parse::<f64>().unwrap_or(number) + 0.0
}

fn gap(Gap { code, message, remedy, affects }: Gap) -> documents::Gap {
    documents::Gap { code: code.as_str().into(), message, remedy, affects: affects.map(amount) }
}

fn money(amount: Money) -> f64 {
    rounded(amount.amount())
}

fn amount(amount: ledger::Amount) -> Amount {
    Amount {
        gpu_hours: rounded(amount.time.hours()),
        cost: rounded(amount.cost.amount()),
        unpriced_gpu_hours: rounded(amount.unpriced.hours()),
    }
}

fn subject(subject: &rules::Subject) -> documents::Subject {
    documents::Subject {
        kind: subject.kind.to_string(),
        name: subject.name.to_string(),
        namespace: subject.namespace.as_deref().map(str::to_owned),
        cluster: subject.cluster.to_string(),
    }
}

fn buckets(totals: &Totals) -> Buckets {
    Bucket::ALL.into_iter().map(|bucket| (bucket.as_str(), amount(totals[bucket]))).collect()
}
