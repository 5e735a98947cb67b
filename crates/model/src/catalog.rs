//! List prices, in US dollars. `docs/prices.md` gives the sources of the built-in ones.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::{CapacityType, Gpu, InstanceType, Name, Provider, Rate};

const TABLES: [(Provider, &str); 4] = [
    (Provider::Aws, include_str!("catalog/aws.txt")),
    (Provider::Gcp, include_str!("catalog/gcp.txt")),
    (Provider::Azure, include_str!("catalog/azure.txt")),
    (Provider::Lambda, include_str!("catalog/lambda.txt")),
];

/// The list prices of four clouds.
#[derive(Clone, Debug, Default)]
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
    pub region: Name,
    /// What.
    pub instance_type: Name,
    /// Its shape, where known.
    pub shape: Option<&'static InstanceType>,
    /// Its price on demand.
    pub on_demand: Option<Rate>,
    /// Its price as a spot node.
    pub spot: Option<Rate>,
    /// Whether that is derived from a published saving, and was not observed.
    pub spot_is_estimate: bool,
    /// The date of the prices.
    pub as_of: Name,
}

impl Listing {
    /// One that has no price yet.
    pub fn unpriced(provider: Provider, region: &str, instance_type: &str, as_of: &str) -> Self {
        let (shape, region, instance_type) = (InstanceType::named(instance_type), region.into(), instance_type.into());
        Self {
            provider,
            region,
            instance_type,
            shape,
            on_demand: None,
            spot: None,
            spot_is_estimate: false,
            as_of: as_of.into(),
        }
    }

    /// Whether its region and its type are each one word, as all real ones are.
    pub fn has_plain_names(&self) -> bool {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:".contains(letter);
        [&self.region, &self.instance_type].iter().all(|name| !name.is_empty() && name.chars().all(is_plain))
    }

    /// Its price when bought as `capacity_type`.
    pub fn price(&self, capacity_type: CapacityType) -> Option<Rate> {
        if capacity_type == CapacityType::Spot { self.spot } else { self.on_demand }
    }

    /// The model of its GPUs, or the GPU that it is, among the parts of a Google N1 machine.
    pub fn gpu(&self) -> Option<Gpu> {
        let part =
            || Some(Gpu::identify(self.instance_type.strip_prefix("n1:")?, None)).filter(|gpu| gpu.spec.is_some());
        self.shape.map(|shape| shape.gpu.clone()).or_else(part)
    }
}

impl Catalog {
    /// The prices that this program was built with.
    pub fn built_in() -> &'static Self {
        static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
            Catalog::default().with(TABLES.into_iter().flat_map(|(provider, table)| parse(provider, table)))
        });
        &CATALOG
    }

    /// The same, with `newer` in place of its own. A price that a newer listing lacks stays, and an estimate of a spot
    /// price keeps its saving.
    pub fn with(mut self, newer: impl IntoIterator<Item = Listing>) -> Self {
        for new in newer {
            let all = self.listings.entry(new.instance_type.to_ascii_lowercase()).or_default();
            let Some(old) = all.iter_mut().find(|listing| listing.region == new.region) else {
                all.push(new);
                continue;
            };
            let change = new.on_demand.zip(old.on_demand).map(|(new, old)| new.per_hour() / old.per_hour());
            let spot = old.spot.map(|spot| spot.scaled(change.filter(|_| old.spot_is_estimate).unwrap_or(1.0)));
            let spot_is_estimate = new.spot.is_none() && old.spot_is_estimate;
            *old = Listing {
                on_demand: new.on_demand.or(old.on_demand),
                spot: new.spot.or(spot),
                spot_is_estimate,
                ..new
            };
        }
        self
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
    let (mut listings, mut as_of, mut regions) = (Vec::new(), "", Vec::<&str>::new());
    for mut words in table.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace) {
        let Some(first) = words.next() else { continue };
        if let Some(date) = first.strip_prefix('@') {
            (as_of, regions) = (date, words.collect());
            continue;
        }
        for (region, cell) in regions.iter().zip(words).filter(|(_, cell)| *cell != "-") {
            let mut prices = cell.split('/').map(|price| price.parse().ok().map(Rate::hourly));
            let (on_demand, spot) = (prices.next().flatten(), prices.next().flatten());
            let spot_is_estimate = provider == Provider::Aws && spot.is_some();
            listings.push(Listing {
                on_demand,
                spot,
                spot_is_estimate,
                ..Listing::unpriced(provider, region, first, as_of)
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
        let is_listed = |shape: &&InstanceType| {
            Catalog::built_in().of_type(shape.name).iter().any(|listing| listing.provider == shape.provider)
        };
        // Their clouds sell these only by reservation, and list no price on demand.
        let unlisted = InstanceType::all().iter().filter(|shape| !is_listed(shape)).map(|shape| shape.name);
        let reserved = ["p5e.48xlarge", "p6e-gb200.36xlarge", "trn2.48xlarge", "a4x-highgpu-4g", "a4x-maxgpu-4g-metal"];
        assert_eq!(Vec::from_iter(unlisted), reserved);
    }
}
