//! When a node was not ready, was cordoned, or did not offer its GPUs.

use model::{Health, Machine, Span, Spans};
use platform::Resource;

use super::DRA_GPUS;
use crate::is_short_outage;
use crate::state::{Fact, Values};

pub(super) fn of(facts: &[(&Fact, &Values)], life: Span, machine: &Machine, cluster_has_dra: bool) -> Health {
    let values = |wanted: Fact| facts.iter().filter(move |(fact, _)| **fact == wanted).map(|(_, values)| *values);
    let set = |fact| values(fact).flat_map(Values::set).collect::<Spans>();
    let known: Spans = values(Fact::Ready).flat_map(Values::spans).collect();
    Health {
        not_ready: known.minus(&set(Fact::Ready)).within(life).collect(),
        cordoned: set(Fact::Cordoned).within(life).collect(),
        withheld: withheld(facts, life, cluster_has_dra || machine.labels.get(DRA_GPUS).is_some()),
    }
}

/// A node whose driver never came up has no GPU resource at all. So has one under DRA, which is sound.
fn withheld(facts: &[(&Fact, &Values)], life: Span, may_be_dra: bool) -> Vec<(Span, f64)> {
    let (mut capacity, mut allocatable, mut described) = (Vec::new(), Vec::new(), Spans::default());
    for (fact, values) in facts {
        let (Fact::Capacity(name) | Fact::Allocatable(name)) = fact else { continue };
        match (Resource::named(name), matches!(fact, Fact::Capacity(_))) {
            (Some(Resource::Cpu), true) => described = values.seen(),
            (Some(resource), true) if resource.is_device() => capacity.push(*values),
            (Some(resource), false) if resource.is_device() => allocatable.push(*values),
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
