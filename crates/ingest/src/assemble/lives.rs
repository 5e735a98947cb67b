//! Tells apart the machines that bore one node name, and finds the time that each was paid for.

use std::collections::{BTreeMap, BTreeSet};

use model::{Labels, Millis, Name, Span, Spans, Time, Timeline};
use platform::node_labels;

use super::{Context, NodeInputs};
use crate::state::{Fact, Identity, Object, Values};
use crate::{is_short_outage, state};

/// A backend without stale markers shows a machine for some minutes beside its successor.
const LONGEST_HANDOVER: Millis = Millis(4 * Millis::STEP.0);

/// One machine under the name, for as long as it was bought in one way.
pub(super) struct NodeLifetime {
    /// The time that is paid for.
    pub span: Span,
    /// The time whose facts describe it: `span`, or more if all of that lies in a hole.
    pub described: Span,
    pub identity: Identity,
}

struct NodeIdentity {
    span: Span,
    identity: Identity,
}

pub(super) fn lives(object: Option<&Object>, host: &NodeInputs, context: &Context) -> Vec<NodeLifetime> {
    let facts = || object.into_iter().flat_map(Object::facts);
    let mut sightings: Vec<NodeIdentity> = Vec::new();
    for (identity, values) in object.into_iter().flat_map(Object::identities) {
        sightings.extend(values.seen().iter().map(|span| NodeIdentity { span, identity: identity.clone() }));
    }
    let identified: Spans = sightings.iter().map(|life| life.span).collect();
    let listed: Spans = match object {
        Some(_) => facts().flat_map(|(_, values)| values.spans()).collect(),
        // A finished pod can date from before the first data, and that time is in no total.
        None => {
            let holders = host.pods.iter().filter(|pod| pod.requests_gpus());
            holders.map(|pod| pod.bound.intersect(context.cluster.extent.unwrap_or(context.window))).collect()
        }
    };
    let measured: Spans = host.signals.iter().flat_map(|signal_series| signal_series.measured()).collect();
    // The two exporters are scraped at different moments, so one always outlasts the other by a little.
    let is_skew = |span: &Span| object.is_some() && is_short_outage(*span);
    let unlisted: Spans = measured.minus(&listed).iter().filter(|span| !is_skew(span)).collect();
    let anonymous = listed.union(&unlisted).minus(&identified);
    sightings.extend(anonymous.iter().map(|span| NodeIdentity { span, identity: Identity::default() }));
    sightings.sort_by(|a, b| (a.span, &a.identity).cmp(&(b.span, &b.identity)));

    let witness = Witness { object, host, holes: &context.node_holes };
    let mut lives: Vec<NodeIdentity> = Vec::new();
    for mut next in sightings {
        match lives.last_mut() {
            Some(last) if witness.is_same_machine(last, &next) => {
                last.span = last.span.hull(next.span);
                last.identity.provider_id = last.identity.provider_id.take().or(next.identity.provider_id);
                last.identity.system_uuid = last.identity.system_uuid.take().or(next.identity.system_uuid);
            }
            last => {
                next.span.start = witness.start_within_hole(next.span, context.bounds).unwrap_or(next.span.start);
                if let Some(last) = last {
                    last.span = Span::new(last.span.start, last.span.end.min(next.span.start));
                }
                lives.push(next);
            }
        }
    }
    let (mut found, stopped) = (Vec::new(), stopped(facts()).minus(&measured).lasting(Millis::STEP));
    for NodeIdentity { span, identity } in lives {
        let parts = span.cut_at(repricings(&state::meta(facts(), span).labels, span));
        for whole in parts.into_iter().flat_map(|part| Spans::from(part).minus(&stopped)) {
            let span = whole.intersect(context.window);
            let described = if object.is_none() || listed.overlaps(span) { span } else { whole };
            found.extend((!span.is_empty()).then(|| NodeLifetime { span, described, identity: identity.clone() }));
        }
    }
    found
}

/// When the cloud had stopped the machine, and kept its node.
fn stopped<'a>(facts: impl Iterator<Item = (&'a Fact, &'a Values)>) -> Spans {
    let is_shutdown = |fact: &Fact| matches!(fact, Fact::Taint(taint) if &*taint.key == node_labels::SHUTDOWN_TAINT);
    facts
        .filter(|(fact, _)| is_shutdown(fact))
        .flat_map(|(_, values)| values.set())
        .collect::<Spans>()
        .joined_across(is_short_outage)
}

/// Whether two machines bore the name at one time, which they can only do in two clusters.
pub(super) fn has_namesake(object: &Object) -> bool {
    let all: Vec<_> = object.identities().map(|(identity, values)| (identity, values.seen())).collect();
    all.iter().enumerate().any(|(index, (identity, seen))| {
        let mut others = all[..index].iter().filter(|(other, _)| identity.agrees_with(other) == Some(false));
        others.any(|(_, other)| !seen.intersect(other).lasting(LONGEST_HANDOVER).is_empty())
    })
}

/// The moments at which a label that decides the price took another value. One that only arrives late is no change.
fn repricings(labels: &Timeline<Labels>, life: Span) -> Vec<Time> {
    let (mut known, mut times) = (BTreeMap::new(), Vec::new());
    for (period, labels) in labels.periods(life) {
        let changes = node_labels::of_price(labels)
            .filter(|(key, value)| known.insert(*key, *value).is_some_and(|old| old != *value));
        times.extend((changes.count() > 0).then_some(period.start));
    }
    times
}

struct Witness<'a> {
    object: Option<&'a Object>,
    host: &'a NodeInputs<'a>,
    holes: &'a Spans,
}

impl Witness<'_> {
    fn is_same_machine(&self, last: &NodeIdentity, next: &NodeIdentity) -> bool {
        let agreement = last.identity.agrees_with(&next.identity);
        let gap = Span::new(last.span.end, next.span.start);
        let is_hole = self.holes.length_within(gap).0 * 2 >= gap.length().0;
        if agreement == Some(false) {
            return false;
        }
        if is_short_outage(gap) {
            return true;
        }
        // While the rest of the cluster had data, it had really been away, unless its object dates from before.
        if !is_hole && self.created(next.span).is_none_or(|created| created >= gap.start) {
            return false;
        }
        let (before, after) = (self.gpus(last.span), self.gpus(next.span));
        agreement == Some(true)
            || if before.is_empty() || after.is_empty() { is_hole } else { !before.is_disjoint(&after) }
    }

    /// When a node was created, if it was first seen after a hole that has data before it too.
    fn start_within_hole(&self, seen: Span, bounds: Span) -> Option<Time> {
        let hole = self.holes.around(seen.start - Millis::MINUTE).filter(|hole| hole.start > bounds.start)?;
        self.created(seen).filter(|created| hole.contains(*created) && *created < seen.start)
    }

    fn created(&self, during: Span) -> Option<Time> {
        let facts = self.object?.facts().filter(|(fact, _)| **fact == Fact::Created);
        facts.filter_map(|(_, values)| values.time(during)).max()
    }

    fn gpus(&self, during: Span) -> BTreeSet<&Name> {
        let signals =
            self.host.signals.iter().filter(|signal_series| signal_series.cells.steps.within(during).next().is_some());
        signals.map(|signal_series| &signal_series.identity.gpu).collect()
    }
}
