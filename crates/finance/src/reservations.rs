//! How many nodes of each type to reserve or renew, once the plan has taken the waste out.

use std::collections::{BTreeMap, HashMap};
use std::ptr;

use jiff::civil::Date;
use ledger::{Ledger, NodeLedger, OtherSeller, Price, PriceSource};
use model::{CapacityType, Machine, Millis, Money, Name, Node, Rate, Span};
use plan::Host;

use crate::demand::Demand;
use crate::published_discounts::published;

/// What can be reserved of one machine type in one region.
pub struct Reservable {
    /// The instance type, or else the GPUs.
    pub machine: String,
    /// The region.
    pub region: Option<Name>,
    /// The GPUs of one node.
    pub gpu_count: u32,
    /// The demand after the plan.
    pub demand: Demand,
    /// The demand as it was recorded.
    pub recorded: Demand,
    /// The nodes that are prepaid as the window ends.
    pub prepaid: usize,
    /// The fraction off, and where that comes from.
    pub discount: Option<(f64, String)>,
    /// What a node costs on demand.
    pub on_demand: Option<Rate>,
    /// What its GPUs cost at other providers.
    pub elsewhere: Vec<OtherSeller>,
}

/// Something prepaid that ends.
pub struct Expiry {
    /// Its last day.
    pub until: Date,
    /// The machine type, or which commitment it is.
    pub name: String,
    /// The number of its nodes. None for a commitment of spend.
    pub nodes: Option<usize>,
    /// What a month of it costs.
    pub monthly: Money,
}

/// The types of the `hosts` of a plan, the most expensive first. Spot nodes and owned ones can't be reserved.
pub fn reservable(ledger: &Ledger, hosts: &[Host], discount: Option<f64>, months: u32) -> Vec<Reservable> {
    let by_node: HashMap<*const Node, &NodeLedger> =
        ledger.node_ledgers.iter().map(|node_ledger| (ptr::from_ref(node_ledger.node), node_ledger)).collect();
    let recorded = |host: &Host| by_node.get(&ptr::from_ref(host.recorded?)).copied();
    let is_owned =
        |host: &Host| recorded(host).and_then(|node| node.price.as_ref()).is_some_and(|price| price.is_owned);
    let owned: Vec<_> = hosts.iter().filter(|host| is_owned(host)).map(|host| &host.kind.pool).collect();
    let mut types: BTreeMap<_, Vec<&Host>> = BTreeMap::new();
    for host in hosts.iter().filter(|host| !host.kind.is_spot() && !is_owned(host)) {
        // A prepaid node that a replay adds is a recorded one that is set up anew.
        if host.recorded.is_some() || host.kind.cost.rate().is_some() || !owned.contains(&&host.kind.pool) {
            types.entry((host.kind.machine_name(), host.machine().region.clone())).or_default().push(host);
        }
    }
    let of_type = |((name, region), hosts): ((String, Option<Name>), Vec<&Host>)| {
        let (nodes, machine): (Vec<_>, _) =
            (hosts.iter().filter_map(|host| recorded(host)).collect(), hosts[0].machine());
        let (prepaid, rented): (Vec<&NodeLedger>, Vec<&NodeLedger>) = nodes.iter().partition(|node| is_prepaid(node));
        let prepaid_rate = mean_rate(&prepaid);
        let added = hosts.iter().filter(|_| nodes.is_empty()).find_map(|host| host.kind.cost.rate());
        let on_demand = mean_rate(&rented).or(added).or_else(|| listed_on_demand(ledger, machine));
        let own = on_demand.zip(prepaid_rate).filter(|(on_demand, prepaid)| prepaid < on_demand);
        let own = own.map(|(on_demand, prepaid)| 1.0 - prepaid.per_hour() / on_demand.per_hour());
        let discount = (discount.map(|discount| (discount, "as given".to_owned())))
            .or_else(|| published(&name, months))
            .or(own.map(|discount| (discount, "that of the prepaid nodes today".to_owned())));
        let implied =
            prepaid_rate.zip(discount.as_ref()).map(|(rate, (discount, _))| rate.scaled(1.0 / (1.0 - discount)));
        let windows = nodes.iter().map(|node_ledger| ledger.history.window_of(&node_ledger.node.cluster));
        let window = windows.reduce(Span::hull).unwrap_or_else(|| ledger.history.seen());
        Reservable {
            machine: name,
            region,
            gpu_count: machine.gpu_count,
            demand: Demand::of(hosts.iter().flat_map(|host| host.paid.iter()), window),
            recorded: Demand::of(nodes.iter().map(|node_ledger| node_ledger.node.life), window),
            prepaid: prepaid.iter().filter(|node_ledger| is_there_at_the_end(ledger, node_ledger)).count(),
            discount,
            on_demand: on_demand.or(implied),
            elsewhere: ledger.pricer().other_sellers(machine),
        }
    };
    let mut all: Vec<Reservable> = types.into_iter().map(of_type).collect();
    all.sort_by_key(|option| std::cmp::Reverse(option.monthly(option.demand.mean())));
    all
}

impl Reservable {
    /// What a month of so many nodes costs on demand, if that is known.
    pub fn monthly(&self, nodes: f64) -> Option<Money> {
        Some(self.on_demand?.for_length(Millis::MONTH).scaled(nodes))
    }
}

/// What is prepaid among the `hosts` of a plan and ends on `today` or later, the earliest first.
pub fn expiries(ledger: &Ledger, hosts: &[Host], today: Date) -> Vec<Expiry> {
    let names: HashMap<*const Node, String> =
        hosts.iter().filter_map(|host| Some((ptr::from_ref(host.recorded?), host.kind.machine_name()))).collect();
    let mut terms: BTreeMap<(Date, &String), (usize, Money)> = BTreeMap::new();
    for node_ledger in ledger.node_ledgers.iter().filter(|node_ledger| is_there_at_the_end(ledger, node_ledger)) {
        let (price, name) = (&node_ledger.price, names.get(&ptr::from_ref(node_ledger.node)));
        if let (Some(Price { committed: true, until: Some(until), node_hour, .. }), Some(name)) = (price, name) {
            let term = terms.entry((*until, name)).or_default();
            *term = (term.0 + 1, term.1 + node_hour.for_length(Millis::MONTH));
        }
    }
    let of_nodes = terms.into_iter().map(|((until, name), (nodes, monthly))| Expiry {
        until,
        name: name.clone(),
        nodes: Some(nodes),
        monthly,
    });
    let of_spend = (1..).zip(&ledger.settings.commitments).filter_map(|(number, commitment)| {
        let (name, monthly) =
            (format!("[[commitment]] number {number}"), commitment.hourly.0.for_length(Millis::MONTH));
        Some(Expiry { until: commitment.term.until?, name, nodes: None, monthly })
    });
    let mut all: Vec<Expiry> = of_nodes.chain(of_spend).filter(|expiry| today <= expiry.until).collect();
    all.sort_by_key(|expiry| expiry.until);
    all
}

fn is_prepaid(node_ledger: &NodeLedger) -> bool {
    node_ledger.price.as_ref().is_some_and(|price| price.committed)
        || node_ledger.billed_rates().is_some_and(|rates| rates.is_committed)
}

fn is_there_at_the_end(ledger: &Ledger, NodeLedger { node, .. }: &NodeLedger) -> bool {
    ledger.history.lasts_to_the_end(&node.cluster, node.life)
}

/// The mean over the time of those that have a price.
fn mean_rate(nodes: &[&NodeLedger]) -> Option<Rate> {
    let priced: Vec<(Rate, Span)> = nodes
        .iter()
        .filter_map(|node_ledger| Some((node_ledger.price.as_ref()?.node_hour, node_ledger.node.life)))
        .collect();
    let cost: Money = priced.iter().map(|(rate, life)| rate.for_length(life.length())).sum();
    let hours = priced.iter().map(|(_, life)| life.length()).sum::<Millis>().hours();
    (hours > 0.0).then(|| Rate::hourly(cost.amount() / hours))
}

/// The list price of this very machine. That of its GPU model says too little.
fn listed_on_demand(ledger: &Ledger, machine: &Machine) -> Option<Rate> {
    let on_demand = Machine { stated_capacity_type: Some(CapacityType::OnDemand), purchase: None, ..machine.clone() };
    let price = ledger.pricer().listed(&on_demand)?;
    matches!(price.source, PriceSource::InstanceType | PriceSource::Shape(_)).then_some(price.node_hour)
}
