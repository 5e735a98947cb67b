//! What the resources of one node stand for. That can depend on what else it offers.

use std::collections::BTreeMap;

use model::{Name, Span};
use platform::Resource;

use crate::state::{Fact, Values};

/// The resources that a node offers, besides CPUs and memory.
pub(super) struct NodeResources<'a> {
    offered: BTreeMap<&'a Name, Resource>,
    /// Whether it has GPUs and offers no accelerator, so that its unlisted resources must be those GPUs.
    is_renamed: bool,
    /// Whether it offers NVIDIA's or AMD's GPUs, beside which other hardware is not in the books.
    has_gpus: bool,
}

impl<'a> NodeResources<'a> {
    /// Those of a node that has GPUs. Under DRA it offers them by no resource.
    pub fn of(facts: &[(&'a Fact, &Values)], life: Span, may_be_dra: bool) -> Self {
        let capacity = facts.iter().filter_map(|(fact, values)| match fact {
            Fact::Capacity(name) if values.most(life)? > 0.0 => Some((name, Resource::named(name)?)),
            _ => None,
        });
        let offered: BTreeMap<_, _> = capacity.collect();
        let mut accelerators = offered.iter().filter(|(_, resource)| resource.is_accelerator()).peekable();
        let is_renamed = accelerators.peek().is_none() && !may_be_dra;
        let has_gpus = accelerators.any(|(name, _)| Resource::may_be_gpus(name));
        Self { offered, is_renamed, has_gpus }
    }

    /// What the resource `name` is on this node. None for other hardware than its GPUs.
    pub fn resource(&self, name: &Name) -> Option<Resource> {
        self.meaning(name, Resource::named(name)?)
    }

    /// The same, given what its name alone says.
    pub fn meaning(&self, name: &Name, resource: Resource) -> Option<Resource> {
        match resource {
            Resource::Unlisted if self.is_renamed && self.offered.contains_key(name) => Some(Resource::Unknown),
            Resource::Part(_) | Resource::Unknown if self.has_gpus && !Resource::may_be_gpus(name) => None,
            _ => Some(resource),
        }
    }

    /// Those by which it offers its GPUs.
    pub fn resources(&self) -> impl Iterator<Item = (&'a Name, Resource)> {
        let meant = self.offered.iter().filter_map(|(name, resource)| Some((*name, self.meaning(name, *resource)?)));
        meant.filter(|(_, resource)| resource.is_accelerator())
    }

    /// Those that are taken for its GPUs, although no table has them.
    pub fn guessed(&self) -> impl Iterator<Item = &'a Name> {
        self.resources().filter(|(_, resource)| *resource == Resource::Unknown).map(|(name, _)| name)
    }

    /// Its accelerators that are not in the books.
    pub fn left_out(&self) -> impl Iterator<Item = &'a Name> {
        self.offered.iter().filter(|(name, resource)| self.meaning(name, **resource).is_none()).map(|(name, _)| *name)
    }

    /// The model that their names imply.
    pub fn implied_model(&self) -> Option<Name> {
        self.resources().find_map(|(name, _)| Resource::model_in(name)).map(Name::from)
    }
}
