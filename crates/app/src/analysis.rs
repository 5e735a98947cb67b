//! What every document about a fleet is computed from.

use jiff::Zoned;
use ledger::{Filter, Key, Ledger};
use model::{Gap, History, Millis, Span, Time};
use report::documents::{Header, Window};
use settings::Settings;

use crate::convert::{bare_header, gap};
use crate::error::{Error, Result};

/// A history with its bill, the settings and a filter.
pub(crate) struct Analysis<'a> {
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
    /// The ledger of this history by day, if several requests share it.
    pub daily_ledger: Option<&'a Ledger<'a>>,
    /// What the rules make of that ledger.
    pub unfiltered: Option<&'a rules::Unfiltered<'a>>,
}

/// A ledger that requests share, or one that was built for this request.
pub(crate) enum LedgerRef<'a> {
    Shared(&'a Ledger<'a>),
    Own(Ledger<'a>),
}

impl<'a> std::ops::Deref for LedgerRef<'a> {
    type Target = Ledger<'a>;
    fn deref(&self) -> &Ledger<'a> {
        match self {
            Self::Shared(ledger) => ledger,
            Self::Own(ledger) => ledger,
        }
    }
}

impl<'a> Analysis<'a> {
    pub fn ledger(&self, keys: &[Key]) -> LedgerRef<'a> {
        let keys: Vec<Key> = keys.iter().cloned().chain(self.filter.keys()).collect();
        match self.daily_ledger.filter(|_| !keys.iter().any(Key::is_finer_than_day)) {
            Some(ledger) => LedgerRef::Shared(ledger),
            None => LedgerRef::Own(Ledger::as_of(self.last_day(), self.history, self.settings, self.bill, &keys)),
        }
    }

    /// What the rules find in `ledger`, of what passes `filter`.
    pub fn review<'l>(&'l self, ledger: &'l LedgerRef<'a>, filter: &Filter) -> rules::Review<'l> {
        match (ledger, self.unfiltered) {
            (LedgerRef::Shared(ledger), Some(unfiltered)) => unfiltered.review(ledger, filter),
            _ => rules::review(ledger, filter, self.last_day()),
        }
    }

    /// The time that has data. `what` needs that to be `least`, or in words `needed`.
    pub fn require_history(&self, what: &str, least: Millis, needed: &str) -> Result<Span> {
        let seen = self.history.seen();
        // A cluster's data starts with its first scrape, and ends with its last.
        if seen.length() + Millis::HOUR >= least {
            return Ok(seen);
        }
        let has = if self.history.is_one_instant() { "one instant".to_owned() } else { rules::duration(seen.length()) };
        Err(Error::parameter(
            "window",
            format!(
                "{what} needs at least {needed} of history, and there is data for {has} in {}. Give a --window that has more",
                self.history.window
            ),
        ))
    }

    pub fn is_undated(&self) -> bool {
        self.history.is_one_instant() && self.history.window.start == Time::default()
    }

    /// The day on which settings with an end are judged.
    pub fn last_day(&self) -> jiff::civil::Date {
        self.local(if self.is_undated() { self.now } else { self.history.window.end - Millis(1) }).date()
    }

    pub fn local(&self, time: Time) -> Zoned {
        time.timestamp().to_zoned(self.settings.zone().clone())
    }

    pub fn zone_name(&self) -> &str {
        self.settings.zone().iana_name().unwrap_or("UTC")
    }

    pub fn header(&self, schema: &'static str, mut gaps: Vec<Gap>) -> Header {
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

    pub fn title(&self, span: Span, timezone: &str) -> String {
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
