//! The built-in list prices, in US dollars. `docs/prices.md` gives their sources.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::{CapacityType, Gpu, InstanceType, Provider, Rate, Resources};

const TABLES: [(Provider, &str); 4] = [
    (Provider::Aws, include_str!("catalog/aws.txt")),
    (Provider::Gcp, include_str!("catalog/gcp.txt")),
    (Provider::Azure, include_str!("catalog/azure.txt")),
    (Provider::Lambda, include_str!("catalog/lambda.txt")),
];

/// The list prices of four clouds.
pub struct Catalog {
    /// By instance type in lower case.
    listings: BTreeMap<String, Vec<Listing>>,
}

/// The prices of one instance type in one region.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// Who sells it.
    pub provider: Provider,
    /// Where.
    pub region: &'static str,
    /// What.
    pub instance_type: &'static str,
    /// Its shape, where known.
    pub shape: Option<&'static InstanceType>,
    /// Its price on demand.
    pub on_demand: Option<Rate>,
    /// Its price as a spot node.
    pub spot: Option<Rate>,
    /// The date of the prices.
    pub as_of: &'static str,
}

impl Listing {
    /// Its price when bought as `capacity_type`.
    pub fn price(&self, capacity_type: CapacityType) -> Option<Rate> {
        if capacity_type == CapacityType::Spot { self.spot } else { self.on_demand }
    }

    /// Whether its spot price is derived from a published saving, and was not observed.
    pub fn spot_is_estimate(&self) -> bool {
        self.provider == Provider::Aws
    }

    /// The model of its cards, or the card that it is, among the parts of a Google N1 machine.
    pub fn gpu(&self) -> Option<Gpu> {
        let part =
            || Some(Gpu::identify(self.instance_type.strip_prefix("n1:")?, None)).filter(|gpu| gpu.spec.is_some());
        self.shape.map(|shape| shape.gpu.clone()).or_else(part)
    }
}

/// The price of ordinary processors and memory.
#[derive(Clone, Copy, Debug)]
pub struct CpuRates {
    /// One vCPU.
    pub vcpu_hour: Rate,
    /// One GiB.
    pub gib_hour: Rate,
    /// Whether they are another cloud's.
    pub is_estimate: bool,
}

impl CpuRates {
    /// The rates of general-purpose machines in the provider's first region; AWS's where it has none.
    pub(crate) fn of(provider: Option<Provider>, exchange_rate: f64) -> Self {
        let (vcpu, gib) = if provider == Some(Provider::Gcp) { (0.031611, 0.004237) } else { (0.033, 0.00375) };
        let is_estimate = matches!(provider, None | Some(Provider::Lambda));
        Self { vcpu_hour: Rate::hourly(vcpu * exchange_rate), gib_hour: Rate::hourly(gib * exchange_rate), is_estimate }
    }

    /// What `resources` cost for an hour.
    pub fn for_resources(&self, resources: Resources) -> Rate {
        self.vcpu_hour.scaled(resources.cpus) + self.gib_hour.scaled(resources.memory_gib)
    }
}

impl Catalog {
    /// The prices that this program was built with.
    pub fn built_in() -> &'static Self {
        static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
            let mut listings: BTreeMap<String, Vec<Listing>> = BTreeMap::new();
            for listing in TABLES.into_iter().flat_map(|(provider, table)| parse(provider, table)) {
                listings.entry(listing.instance_type.to_ascii_lowercase()).or_default().push(listing);
            }
            Catalog { listings }
        });
        &CATALOG
    }

    /// Every listing.
    pub fn all(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values().flatten()
    }

    /// The listings of one instance type, in any letter case.
    pub fn of_type(&self, instance_type: &str) -> &[Listing] {
        self.listings.get(&instance_type.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }
}

fn parse(provider: Provider, table: &'static str) -> Vec<Listing> {
    let (mut listings, mut as_of, mut regions) = (Vec::new(), "", Vec::new());
    for mut words in table.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace) {
        let Some(first) = words.next() else { continue };
        if let Some(date) = first.strip_prefix('@') {
            (as_of, regions) = (date, words.collect());
            continue;
        }
        for (region, cell) in regions.iter().zip(words).filter(|(_, cell)| *cell != "-") {
            let mut prices = cell.split('/').map(|price| price.parse().ok().map(Rate::hourly));
            let (on_demand, spot) = (prices.next().flatten(), prices.next().flatten());
            listings.push(Listing {
                provider,
                region,
                instance_type: first,
                shape: InstanceType::named(first),
                on_demand,
                spot,
                as_of,
            });
        }
    }
    listings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_has_a_dated_price_and_every_shape_a_cell() {
        for listing in Catalog::built_in().all() {
            assert!(listing.on_demand.or(listing.spot).is_some_and(|price| price > Rate::default()), "{listing:?}");
            assert!(listing.as_of.parse::<jiff::civil::Date>().is_ok(), "{listing:?}");
        }
        for shape in InstanceType::all() {
            assert!(
                Catalog::built_in().of_type(shape.name).iter().any(|listing| listing.provider == shape.provider),
                "{shape:?}"
            );
        }
    }
}
