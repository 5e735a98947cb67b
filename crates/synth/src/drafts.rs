//! All the series of a fleet.

use model::Millis;

use crate::draft::Value;
use crate::fleet::Fleet;
use crate::{Draft, applications, state, telemetry};

impl Fleet {
    /// Its series.
    pub fn drafts(&self) -> Vec<Draft> {
        let extras = self.extras.iter().map(|extra| {
            let span = self.span(extra.hours);
            let counter = extra.per_hour.map(|rate| Value::varying(move |time| (time - span.start).hours() * rate));
            Draft::new(&extra.name, span, counter.unwrap_or(Value::Constant(extra.value.unwrap_or(1.0))))
                .with_all(&extra.labels)
        });
        let skewed = |draft| Draft { offset: Millis::SECOND * self.skew_seconds, ..draft };
        let mut drafts: Vec<Draft> = state::drafts(self)
            .into_iter()
            .chain(telemetry::drafts(self).into_iter().map(skewed))
            .chain(applications::drafts(self))
            .chain(extras)
            .collect();
        drafts.retain(|draft| !self.without.iter().any(|prefix| draft.name().starts_with(prefix)));
        for outage in &self.outages {
            let hole = self.span(Some(outage.hours));
            let around = |draft: Draft| {
                let ([before, _], [_, after]) = (draft.split_at(hole.start), draft.split_at(hole.end));
                if draft.name().starts_with(&outage.of) { vec![before, after] } else { vec![draft] }
            };
            drafts = drafts.into_iter().flat_map(around).collect();
        }
        drafts.iter_mut().for_each(|draft| draft.interval = Millis::SECOND * self.scrape_seconds);
        for dialect in &self.dialects {
            drafts = drafts.into_iter().flat_map(|draft| dialect.rewrite(draft, self.window())).collect();
        }
        drafts.retain(|draft| !draft.span.is_empty());
        drafts
    }
}
