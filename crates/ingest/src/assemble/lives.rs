//! Tells apart the machines that bore one node name, and finds the time that each was paid for.

use std::collections::BTreeSet;

use model::{Millis, Name, Span, Spans, Time};

use super::{Context, Host};
use crate::state::{Fact, Identity, Object};
use crate::{is_brief, reach};

/// One machine under the name.
pub(super) struct Life {
    pub span: Span,
    pub identity: Identity,
}

pub(super) fn lives(object: Option<&Object>, host: &Host, context: &Context) -> Vec<Life> {
    let facts = || object.into_iter().flat_map(Object::facts);
    let mut sightings: Vec<Life> = Vec::new();
    for (fact, values) in facts() {
        if let Fact::Identity(identity) = fact {
            sightings.extend(values.seen().iter().map(|span| Life { span, identity: identity.clone() }));
        }
    }
    let identified: Spans = sightings.iter().map(|life| life.span).collect();
    let listed: Spans = match object {
        Some(_) => facts().flat_map(|(_, values)| values.spans()).collect(),
        None => host.pods.iter().filter(|pod| pod.requests_gpus()).map(|pod| pod.bound).collect(),
    };
    let measured: Spans = host.feeds.iter().flat_map(|feed| feed.series.trace.steps.stretches()).collect();
    // The two exporters are scraped at different moments, so one always outlasts the other by a little.
    let is_skew = |span: &Span| object.is_some() && is_brief(*span);
    let unlisted: Spans = measured.minus(&listed).iter().filter(|span| !is_skew(span)).collect();
    let anonymous = listed.union(&unlisted).minus(&identified);
    sightings.extend(anonymous.iter().map(|span| Life { span, identity: Identity::default() }));
    sightings.sort_by(|a, b| (a.span, &a.identity).cmp(&(b.span, &b.identity)));

    let witness = Witness { object, host, holes: &context.holes };
    let mut lives: Vec<Life> = Vec::new();
    for mut next in sightings {
        match lives.last_mut() {
            Some(last) if witness.is_same_machine(last, &next) => {
                last.span = last.span.hull(next.span);
                last.identity.provider_id = last.identity.provider_id.take().or(next.identity.provider_id);
                last.identity.system_uuid = last.identity.system_uuid.take().or(next.identity.system_uuid);
            }
            last => {
                next.span.start =
                    witness.start_within_hole(next.span, reach(context.window)).unwrap_or(next.span.start);
                if let Some(last) = last {
                    last.span = Span::new(last.span.start, last.span.end.min(next.span.start));
                }
                lives.push(next);
            }
        }
    }
    lives.iter_mut().for_each(|life| life.span = life.span.intersect(context.window));
    lives.retain(|life| !life.span.is_empty());
    lives
}

struct Witness<'a> {
    object: Option<&'a Object>,
    host: &'a Host<'a>,
    holes: &'a Spans,
}

impl Witness<'_> {
    fn is_same_machine(&self, last: &Life, next: &Life) -> bool {
        let (a, b) = (&last.identity, &next.identity);
        let agreements = [(&a.provider_id, &b.provider_id), (&a.system_uuid, &b.system_uuid)]
            .map(|(a, b)| a.as_ref().zip(b.as_ref()).map(|(a, b)| a.eq_ignore_ascii_case(b)));
        let gap = Span::new(last.span.end, next.span.start);
        let is_hole = self.holes.length_within(gap).0 * 2 >= gap.length().0;
        if agreements.contains(&Some(false)) {
            return false;
        }
        if is_brief(gap) {
            return true;
        }
        // While the rest of the cluster was in sight, a node object that was made anew had really been away.
        if !is_hole && self.created(next.span).is_some_and(|created| created >= gap.start) {
            return false;
        }
        let (before, after) = (self.cards(last.span), self.cards(next.span));
        agreements.contains(&Some(true))
            || if before.is_empty() || after.is_empty() { is_hole } else { !before.is_disjoint(&after) }
    }

    /// When a node was created, if it was first seen after a hole that has data before it too.
    fn start_within_hole(&self, seen: Span, reach: Span) -> Option<Time> {
        let hole = self.holes.around(seen.start - Millis::MINUTE).filter(|hole| hole.start > reach.start)?;
        self.created(seen).filter(|created| hole.contains(*created) && *created < seen.start)
    }

    fn created(&self, during: Span) -> Option<Time> {
        let facts = self.object?.facts().filter(|(fact, _)| **fact == Fact::Created);
        facts.filter_map(|(_, values)| values.time(during)).max()
    }

    fn cards(&self, during: Span) -> BTreeSet<&Name> {
        let feeds = self.host.feeds.iter().filter(|feed| feed.series.trace.steps.within(during).next().is_some());
        feeds.map(|feed| &feed.series.card).collect()
    }
}
