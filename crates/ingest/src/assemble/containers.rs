//! What a pod's containers request, and what the scheduler makes of that.

use std::collections::BTreeMap;

use model::{Name, Resources, Sidecar, Span};
use platform::Resource;

use crate::state::{Fact, Values};

const MESH_PROXIES: [&str; 6] =
    ["istio-proxy", "linkerd-proxy", "envoy", "envoy-sidecar", "consul-dataplane", "kuma-sidecar"];
const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

/// The requests of a pod's containers. Sidecars run beside the others, so they count among the running ones.
#[derive(Default)]
pub(crate) struct Containers<'a> {
    running: BTreeMap<&'a Name, Vec<Amount<'a>>>,
    init: BTreeMap<&'a Name, Vec<Amount<'a>>>,
}

/// One request of a container.
#[derive(Clone, Copy)]
pub(crate) struct Amount<'a> {
    pub name: &'a Name,
    pub resource: Resource,
    pub amount: f64,
}

/// Some devices that a container asks for.
pub(crate) struct Claim<'a> {
    /// `Unknown` where the container asks only for parts, which then say how many devices it has.
    pub resource: Resource,
    pub count: usize,
    /// The container's requests for accelerators, in order of name.
    pub beside: Vec<Amount<'a>>,
}

/// What a resource is on some node, given its name and what that alone says.
pub(crate) type Meaning<'m> = &'m dyn Fn(&Name, Resource) -> Option<Resource>;

impl<'a> Containers<'a> {
    /// Those of a pod with these `facts`, which `existed` then.
    pub fn of(facts: impl Iterator<Item = (&'a Fact, &'a Values)> + Clone, existed: Span) -> Self {
        let mut containers = Self::default();
        for (fact, values) in facts.clone() {
            let Fact::Request(request) = fact else { continue };
            let Some((resource, amount)) = Resource::named(&request.resource).zip(values.most(existed)) else {
                continue;
            };
            let is_sidecar =
                || facts.clone().any(|(fact, _)| matches!(fact, Fact::Sidecar(name) if *name == request.container));
            let group = if request.is_init && !is_sidecar() { &mut containers.init } else { &mut containers.running };
            let amounts = group.entry(&request.container).or_default();
            match amounts.binary_search_by(|known| known.name.cmp(&request.resource)) {
                Ok(place) => amounts[place].amount = amounts[place].amount.max(amount),
                Err(place) => amounts.insert(place, Amount { name: &request.resource, resource, amount }),
            }
        }
        containers
    }

    /// The scheduler's rule: all that run together, or the largest init container if that is more.
    ///
    /// Metrics don't give the order of init containers, so no sidecar is taken to start before one.
    pub fn host_requests(&self) -> Resources {
        host_resources(|resource| {
            let together = self.running.values().map(|amounts| amount_of(resource, amounts)).sum();
            self.init.values().map(|amounts| amount_of(resource, amounts)).fold(together, f64::max)
        })
    }

    pub fn mesh_sidecars(&self) -> Vec<Sidecar> {
        let proxies = self.running.iter().filter(|(name, _)| MESH_PROXIES.contains(&&****name));
        let requests = |amounts: &[Amount]| host_resources(|resource| amount_of(resource, amounts));
        proxies.map(|(name, amounts)| Sidecar { name: Name::clone(name), requests: requests(amounts) }).collect()
    }

    /// Whether any container asks for an accelerator that has no `meaning` on its node.
    pub fn asks_beyond(&self, meaning: Meaning) -> bool {
        let mut all = self.running.values().chain(self.init.values()).flatten();
        all.any(|request| request.amount > 0.0 && meaning(request.name, request.resource).is_none())
    }

    /// The effective request for devices: each running container's, then what an init container asks beyond them.
    pub fn claims(&self, meaning: Meaning) -> Vec<Claim<'a>> {
        let mut claims: Vec<Claim> = self.running.values().flat_map(|amounts| own_claims(amounts, meaning)).collect();
        for mut claim in self.init.values().flat_map(|amounts| own_claims(amounts, meaning)) {
            let held = claims.iter().filter(|held| held.resource == claim.resource).map(|held| held.count).sum();
            claim.count = claim.count.saturating_sub(held);
            claims.push(claim);
        }
        claims.retain(|claim| claim.count > 0);
        claims
    }
}

fn amount_of(resource: Resource, amounts: &[Amount]) -> f64 {
    amounts.iter().find(|request| request.resource == resource).map_or(0.0, |request| request.amount)
}

fn own_claims<'a>(amounts: &[Amount<'a>], meaning: Meaning) -> Vec<Claim<'a>> {
    let meant = amounts
        .iter()
        .filter_map(|request| Some(Amount { resource: meaning(request.name, request.resource)?, ..*request }));
    let beside: Vec<Amount> =
        meant.filter(|request| request.resource.is_accelerator() && request.amount > 0.0).collect();
    let claim =
        |resource, amount: f64| Claim { resource, count: amount.ceil() as u32 as usize, beside: beside.clone() };
    let devices = beside.iter().filter(|request| request.resource.is_device());
    let mut claims: Vec<Claim> = devices.map(|request| claim(request.resource, request.amount)).collect();
    if claims.is_empty() && !beside.is_empty() {
        claims.push(claim(Resource::Unknown, 1.0));
    }
    claims
}

/// CPUs and memory, from amounts in cores and bytes.
pub(super) fn host_resources(amount: impl Fn(Resource) -> f64) -> Resources {
    Resources { cpus: amount(Resource::Cpu), memory_gib: amount(Resource::Memory) / GIB }
}
