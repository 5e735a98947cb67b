//! The kinds of node that a replay can add.

use std::sync::Arc;

use ledger::{Offering, Price, Pricer};
use model::{CapacityType, Labels, Machine, MigProfile, Name, Rate, Resources, slug};
use rules::fit::ALLOCATABLE;
use settings::{Offering as Offered, Settings};

/// GKE allows the fewest letters, of the platforms that allow a readable name.
const LONGEST_POOL_NAME: usize = 40;

/// A machine, set up in one way, in one pool.
#[derive(Clone, Debug)]
pub struct NodeKind {
    /// The pool that it is in, or that its pool is modelled on.
    pub pool: Name,
    /// The name of its pool, if a step makes that.
    pub new_pool: Option<Name>,
    /// The machine.
    pub machine: Machine,
    /// How its GPUs are divided.
    pub division: Division,
    /// What is left to pods of its CPUs and memory, beside its DaemonSets. Zero where that is not known.
    pub room: Resources,
    /// What a node costs.
    pub cost: Cost,
    /// Whether that is only an estimate.
    pub is_estimate: bool,
    /// Whether its GPUs are of another model than those of the pool that it is modelled on.
    pub(crate) is_other_model: bool,
    /// The same as a spot node, where that is sold.
    pub(crate) on_spot: Option<Arc<NodeKind>>,
}

/// What having a node for an hour adds to the bill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// Nothing: it is owned or prepaid.
    Committed,
    /// It is not known, so no saving is claimed.
    Unpriced,
    /// Its price.
    Hourly(Rate),
}

/// How the GPUs of a node are divided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Division {
    /// Not at all.
    Whole,
    /// In time, among this many pods.
    Sliced(u32),
    /// Each into these instances.
    Mig(Vec<MigProfile>),
}

impl Cost {
    /// Its price, if cash follows the node.
    pub fn rate(self) -> Option<Rate> {
        if let Self::Hourly(rate) = self { Some(rate) } else { None }
    }
}

impl NodeKind {
    pub(crate) fn of(pool: &Name, machine: &Machine, price: Option<&Price>, room: Resources) -> Self {
        let cost = |price: &Price| if price.committed { Cost::Committed } else { Cost::Hourly(price.node_hour) };
        Self {
            pool: pool.clone(),
            new_pool: None,
            machine: machine.clone(),
            division: Division::Whole,
            room,
            cost: price.map_or(Cost::Unpriced, cost),
            is_estimate: price.is_some_and(|price| price.estimate.is_some()),
            is_other_model: false,
            on_spot: None,
        }
    }

    /// The same machine in a new pool, with its GPUs divided.
    pub(crate) fn divided(&self, division: Division) -> Self {
        let tag = match &division {
            Division::Whole => String::new(),
            Division::Sliced(replicas) => format!("x{replicas}"),
            Division::Mig(layout) if layout.iter().all(|profile| *profile == layout[0]) => layout[0].to_string(),
            Division::Mig(_) => "mig".to_owned(),
        };
        Self { new_pool: Some(self.pool_name(&self.machine, &tag)), division, on_spot: None, ..self.clone() }
    }

    /// Another machine in a new pool. `agents` is what the DaemonSets request.
    pub(crate) fn replaced_by(&self, offering: &Offering, agents: Resources) -> Self {
        let Offering { instance_type, gpu, gpu_count, capacity, node_hour } = offering.clone();
        let (instance_type, labels) = (Some(instance_type), Labels::default());
        // A reservation is of the old machine.
        let stated_capacity_type =
            self.machine.stated_capacity_type.filter(|capacity| *capacity != CapacityType::Reserved);
        let machine = Machine {
            instance_type,
            gpu,
            gpu_count,
            capacity,
            labels,
            stated_capacity_type,
            purchase: self.machine.purchase.filter(|purchase| *purchase != model::Purchase::CapacityBlock),
            pool: None,
            ..self.machine.clone()
        };
        Self {
            new_pool: Some(self.pool_name(&machine, "")),
            machine,
            room: less(capacity.scaled(ALLOCATABLE), agents),
            cost: Cost::Hourly(node_hour),
            is_other_model: true,
            on_spot: None,
            ..self.clone()
        }
    }

    /// Looks up whether it is sold as a spot node too.
    pub(crate) fn with_spot(self, cluster: &str, settings: &Settings, pricer: Pricer) -> Arc<Self> {
        let is_named = |name: &str| self.new_pool.is_some() && self.machine.instance_type.as_deref() == Some(name);
        let price = match settings.offerings.iter().find(|offering| is_named(&offering.instance_type)) {
            Some(Offered { spot_node_hour: Some(price), .. }) => Some((price.0, false)),
            // A price that was not meant for this machine says nothing of its spot price either.
            Some(_) if pricer.price(cluster, &self.machine).map(|price| price.node_hour) != self.cost.rate() => None,
            _ => pricer.spot_price(cluster, &self.machine).map(|price| (price.node_hour, price.estimate.is_some())),
        };
        let is_on_demand = self.machine.capacity_type() == CapacityType::OnDemand && self.cost.rate().is_some();
        let on_spot = price.filter(|_| is_on_demand).map(|(rate, is_estimate)| {
            let machine = Machine { stated_capacity_type: Some(CapacityType::Spot), ..self.machine.clone() };
            let new_pool = Some(self.pool_name(&machine, "spot"));
            Arc::new(Self { new_pool, machine, cost: Cost::Hourly(rate), is_estimate, ..self.clone() })
        });
        Arc::new(Self { on_spot, ..self })
    }

    /// The name of the pool that its nodes are in.
    pub fn pool_shown(&self) -> &Name {
        self.new_pool.as_ref().unwrap_or(&self.pool)
    }

    /// Whether its nodes can be taken back at any time.
    pub fn is_spot(&self) -> bool {
        self.machine.capacity_type() == CapacityType::Spot
    }

    /// Its instance type, or else its GPUs.
    pub fn machine_name(&self) -> String {
        name_of(&self.machine)
    }

    /// Whether a pod has less of the host to itself there than on the machine that it comes from.
    pub(crate) fn is_resized(&self) -> bool {
        self.is_other_model || self.division != Division::Whole
    }

    /// Whether an empty node has the CPUs and memory for `requests`.
    pub(crate) fn has_room_for(&self, requests: Resources) -> bool {
        requests.share_of(self.room) <= 1.0
    }

    fn pool_name(&self, machine: &Machine, tag: &str) -> Name {
        let spot = if tag != "spot" && machine.capacity_type() == CapacityType::Spot { "spot" } else { "" };
        slug(&format!("{} {} {spot} {tag}", self.pool, name_of(machine)), LONGEST_POOL_NAME).into()
    }
}

fn name_of(machine: &Machine) -> String {
    machine
        .instance_type
        .as_deref()
        .map_or_else(|| format!("{}x {}", machine.gpu_count, machine.gpu.name), str::to_owned)
}

/// What is left of `room`. A resource that is not known stays so, and a known one never becomes zero.
pub(crate) fn less(room: Resources, taken: Resources) -> Resources {
    let left = |all: f64, taken: f64| if all > 0.0 { (all - taken).max(0.001) } else { 0.0 };
    Resources { cpus: left(room.cpus, taken.cpus), memory_gib: left(room.memory_gib, taken.memory_gib) }
}
