//! Finds a node's price: the bill's, else the user's own, else the catalog's. A missing price is never zero.

mod cpu_rates;
mod list_price;
mod node_prices;
mod price;

use bills::BilledRates;
use jiff::civil::Date;
use model::{CapacityType, Gpu, Labels, Machine, Name, Purchase, Rate, Resources};
use settings::{Basis, PriceRule, Settings};

pub use self::cpu_rates::CpuRates;
pub use self::list_price::OtherSeller;
pub(crate) use self::node_prices::{NodePrices, PaidShares};
pub use self::price::{Estimate, Price, PriceSource};

/// A machine that work may move to.
#[derive(Clone, Debug)]
pub struct Offering {
    /// Its name.
    pub instance_type: Name,
    /// The model of its GPUs.
    pub gpu: Gpu,
    /// How many GPUs it has.
    pub gpu_count: u32,
    /// Its CPUs and memory.
    pub capacity: Resources,
    /// Its price.
    pub node_hour: Rate,
}

/// Prices machines on one day, under the user's settings.
#[derive(Clone, Copy)]
pub struct Pricer<'a> {
    settings: &'a Settings,
    day: Date,
}

impl<'a> Pricer<'a> {
    /// A pricer for `settings` on `day`.
    pub fn new(settings: &'a Settings, day: Date) -> Self {
        Self { settings, day }
    }

    /// The price of `machine` in `cluster`, if one can be found.
    pub fn price(&self, cluster: &str, machine: &Machine) -> Option<Price> {
        let listed = || self.listed(machine);
        let by_rule = |(index, rule): (usize, &PriceRule)| {
            let from_settings = |node_hour| Price::new(node_hour, machine, PriceSource::Settings(index));
            let price =
                match (rule.spot_node_hour.filter(|_| machine.capacity_type() == CapacityType::Spot), rule.basis) {
                    (Some(node_hour), _) | (None, Basis::NodeHour(node_hour)) => {
                        let by_power = rule.gpu_power.and_then(|power| power.applied_to(node_hour, machine));
                        from_settings(by_power.unwrap_or(node_hour).scaled(machine.share_of_host()))
                    }
                    (None, Basis::GpuHour(gpu_hour)) => from_settings(gpu_hour.scaled(machine.gpu_count.into())),
                    (None, Basis::Discount(off)) => {
                        listed().map(|price| price.at(price.node_hour.scaled(1.0 - off), machine))?
                    }
                };
            Some(Price { source: PriceSource::Settings(index), ..price }.bought_as(rule))
        };
        // A discount off no price is no price, so the next match is tried.
        let [own, newer] = self.rule_lists_for(cluster, machine);
        let price = { own }.find_map(by_rule).or_else(listed).or_else(|| { newer }.find_map(by_rule))?;
        Some(Price { committed: price.committed || is_reserved(machine), ..price })
    }

    /// The catalog's price.
    pub fn listed(&self, machine: &Machine) -> Option<Price> {
        let (price, exchange_rate) = (self.listed_in_dollars(machine)?, self.settings.catalog_rate()?);
        Some(price.at(price.node_hour.scaled(exchange_rate), machine))
    }

    /// The lowest on-demand list price for the GPUs of `machine` at each other provider, the cheapest first.
    pub fn other_sellers(&self, machine: &Machine) -> Vec<OtherSeller> {
        let Some(exchange_rate) = self.settings.catalog_rate() else { return Vec::new() };
        let converted = |seller: OtherSeller| OtherSeller { gpu_hour: seller.gpu_hour.scaled(exchange_rate), ..seller };
        list_price::other_sellers(self.settings.catalog(), machine).into_iter().map(converted).collect()
    }

    /// The kind of `machine`, and what a closed month keeps as the list price of that.
    pub fn list_price_to_keep(&self, machine: &Machine) -> Option<(String, Rate)> {
        Some((list_price::kind_of(machine), self.listed_in_dollars(machine)?.node_hour))
    }

    fn listed_in_dollars(&self, machine: &Machine) -> Option<Price> {
        let (price, kept) = (list_price::find(self.settings.catalog(), machine)?, &self.settings.kept.list_prices);
        // When the month was closed, the way in which this machine is bought may not have been known.
        let plain = |stated_capacity_type| Machine { purchase: None, stated_capacity_type, ..machine.clone() };
        let kinds = || [machine.clone(), plain(machine.stated_capacity_type), plain(None)];
        let kept =
            (!kept.is_empty()).then(|| kinds().iter().find_map(|kind| kept.get(&list_price::kind_of(kind)))).flatten();
        Some(kept.map(|node_hour| price.at(*node_hour, machine)).unwrap_or(price))
    }

    /// The mean of `billed_rates`, if the machine has one, and else its price.
    pub(crate) fn billed(&self, cluster: &str, machine: &Machine, billed_rates: Option<&BilledRates>) -> Option<Price> {
        let Some(billed_rates) = billed_rates else { return self.price(cluster, machine) };
        // A `[[commitment]]` says how far the spend may fall. Without one, none of what a commitment paid can be saved.
        let is_described =
            self.settings.commitments.iter().any(|commitment| commitment.matches.holds_for(cluster, machine));
        let mut price = Price::new(billed_rates.mean, machine, PriceSource::Bill);
        if let Some((_, rule)) = self.rules_for(cluster, machine).next() {
            price = price.bought_as(rule);
        }
        price.committed |= is_reserved(machine) || (billed_rates.is_committed && !is_described);
        Some(price)
    }

    /// Each `[[price]]` that matches, with its index.
    fn rules_for(&self, cluster: &str, machine: &Machine) -> impl Iterator<Item = (usize, &'a PriceRule)> {
        let [own, _] = self.rule_lists_for(cluster, machine);
        own
    }

    fn rule_lists_for(&self, cluster: &str, machine: &Machine) -> [impl Iterator<Item = (usize, &'a PriceRule)>; 2] {
        let applies = move |rule: &PriceRule| rule.term.includes(self.day) && rule.matches.holds_for(cluster, machine);
        let lists = self.settings.price_lists(self.day, applies);
        lists.map(|rules| rules.iter().enumerate().filter(move |(_, rule)| applies(rule)))
    }

    /// The machines that the work of `from` may move to: the user's offerings, and whole-GPU machines of its own
    /// cloud and region, bought in the same way and priced as a new node of them would be.
    pub fn offerings(&self, cluster: &str, from: &Machine) -> Vec<Offering> {
        let is_spot = from.capacity_type() == CapacityType::Spot;
        let configured = self.settings.offerings.iter().map(|offering| Offering {
            instance_type: offering.instance_type.as_str().into(),
            gpu: offering.gpu().clone(),
            gpu_count: offering.gpu_count(),
            capacity: offering.capacity(),
            node_hour: offering.spot_node_hour.filter(|_| is_spot).unwrap_or(offering.node_hour).0,
        });
        let nearby = self.settings.catalog().all().filter(|listing| {
            Some(listing.provider) == from.provider
                && from.region.as_ref().is_some_and(|region| region.eq_ignore_ascii_case(&listing.region))
                && listing.price(from.capacity_type()).is_some()
        });
        let listed = nearby.filter_map(|listing| listing.shape).filter(|shape| shape.gpus >= 1.0).filter_map(|shape| {
            let (instance_type, gpu, gpu_count, capacity) =
                (Name::from(shape.name), shape.gpu.clone(), shape.gpu_count(), shape.capacity);
            let machine = Machine {
                instance_type: Some(instance_type.clone()),
                gpu: gpu.clone(),
                gpu_count,
                capacity,
                other_gpu_count: 0,
                gpu_watts: None,
                pool: None,
                labels: Labels::default(),
                ..from.clone()
            };
            // A flat price for a whole cluster or region was set with today's machines in mind, not this one.
            let rule = self.rules_for(cluster, &machine).next().map(|(_, rule)| rule);
            if rule.is_some_and(|rule| !rule.matches.names_hardware() && !matches!(rule.basis, Basis::Discount(_))) {
                return None;
            }
            Some(Offering {
                instance_type,
                gpu,
                gpu_count,
                capacity,
                node_hour: self.price(cluster, &machine)?.node_hour,
            })
        });
        configured.chain(listed).collect()
    }

    /// What `machine` would cost as a spot node, if it is sold so.
    pub fn spot_price(&self, cluster: &str, machine: &Machine) -> Option<Price> {
        let spot = Machine { stated_capacity_type: Some(CapacityType::Spot), ..machine.clone() };
        let price = self.price(cluster, &spot)?;
        // The median for a model says nothing of whether this machine's seller has spot at all.
        let is_sold = !matches!(price.estimate, Some(Estimate::Median | Estimate::Lowest | Estimate::OnDemandForSpot))
            && matches!(machine.purchase, None | Some(Purchase::AutoMode));
        (is_sold && price.node_hour < self.price(cluster, machine)?.node_hour)
            .then_some(Price { committed: false, ..price })
    }

    /// What CPUs and memory cost apart from a GPU node, in the cloud of `machine`.
    pub fn cpu_rates(&self, machine: &Machine) -> Option<CpuRates> {
        Some(CpuRates::of(machine.provider, self.settings.catalog_rate()?))
    }
}

/// A reservation is billed whether a node runs in it or not.
fn is_reserved(machine: &Machine) -> bool {
    machine.capacity_type() == CapacityType::Reserved
}
