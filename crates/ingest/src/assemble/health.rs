//! When a node was not ready, was cordoned, or did not offer its GPUs.

use model::{Health, Machine, Span, Spans};
use platform::Resource;

use super::DRA_GPUS;
use super::resources::NodeResources;
use crate::is_short_outage;
use crate::state::{Fact, Values};

pub(super) fn of(
    facts: &[(&Fact, &Values)],
    offered: &NodeResources,
    life: Span,
    machine: &Machine,
    cluster_has_dra: bool,
) -> Health {
    Health {
        not_ready: not_ready(facts).within(life).collect(),
        cordoned: values_of(facts, Fact::Cordoned).flat_map(Values::set).collect::<Spans>().within(life).collect(),
        withheld: withheld(facts, offered, life, cluster_has_dra || machine.labels.get(DRA_GPUS).is_some()),
    }
}

/// When a node was not ready, even if it was not paid for then.
pub(super) fn not_ready(facts: &[(&Fact, &Values)]) -> Spans {
    let known: Spans = values_of(facts, Fact::Ready).flat_map(Values::spans).collect();
    known.minus(&values_of(facts, Fact::Ready).flat_map(Values::set).collect())
}

fn values_of<'a>(facts: &[(&Fact, &'a Values)], wanted: Fact) -> impl Iterator<Item = &'a Values> {
    facts.iter().filter(move |(fact, _)| **fact == wanted).map(|(_, values)| *values)
}

/// A node whose driver never came up has no GPU resource at all. So has one under DRA, which is sound.
fn withheld(facts: &[(&Fact, &Values)], offered: &NodeResources, life: Span, may_be_dra: bool) -> Vec<(Span, f64)> {
    let (mut capacity, mut allocatable, mut described) = (Vec::new(), Vec::new(), Spans::default());
    // Amounts of memory would swamp a count of devices.
    let counts_devices = offered.resources().any(|(_, resource)| resource.is_device());
    let is_counted = |resource: Resource| if counts_devices { resource.is_device() } else { resource.is_accelerator() };
    for (fact, values) in facts {
        let (Fact::Capacity(name) | Fact::Allocatable(name)) = fact else { continue };
        match (offered.resource(name), matches!(fact, Fact::Capacity(_))) {
            (Some(Resource::Cpu), true) => described = values.seen(),
            (Some(resource), true) if is_counted(resource) => capacity.push(*values),
            (Some(resource), false) if is_counted(resource) => allocatable.push(*values),
            _ => {}
        }
    }
    let edges = capacity.iter().chain(&allocatable).flat_map(|values| values.spans()).chain(described.iter());
    let mut withheld: Vec<(Span, f64)> = Vec::new();
    for period in life.cut_at(edges.flat_map(Span::edges)) {
        let units =
            |all: &[&Values]| all.iter().filter_map(|values| values.most(period)).reduce(|sum, amount| sum + amount);
        let share = match (units(&capacity), units(&allocatable)) {
            (Some(has), Some(offers)) if has > 0.0 => 1.0 - offers / has,
            (Some(has), None) if has > 0.0 => 0.0,
            _ if may_be_dra => 0.0,
            (has, _) => f64::from(has.is_some() || described.overlaps(period)),
        };
        match withheld
            .last_mut()
            .filter(|(last, last_share)| *last_share == share && is_short_outage(Span::new(last.end, period.start)))
        {
            Some((last, _)) => last.end = period.end,
            None => withheld.extend((share > 0.0).then_some((period, share))),
        }
    }
    withheld
}
