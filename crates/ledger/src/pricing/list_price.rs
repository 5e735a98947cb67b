//! A machine's price in the catalog, by the most exact thing that is known of it.

use std::collections::BTreeSet;

use model::{CapacityType, Catalog, InstanceType, Listing, Machine, Name, Provider, Purchase, Rate};

use super::{Estimate, Price, PriceSource};

/// The types that AWS sells only as Capacity Blocks, with their price an hour there.
const CAPACITY_BLOCKS: [(&str, f64); 2] = [("p5e.48xlarge", 39.80), ("p6e-gb200.36xlarge", 42.328)];
/// What a GPU costs an hour at Nebius, which is below the catalog's clouds.
const GPU_CLOUD: [(&str, f64); 3] = [("H100", 2.95), ("H200", 3.50), ("B200", 5.50)];
const AUTO_MODE_FEE: f64 = 0.12;

/// What a GPU costs at one provider.
pub struct OtherSeller {
    /// The provider.
    pub provider: &'static str,
    /// Its instance type, if the price is of one.
    pub instance_type: Option<Name>,
    /// The price of one GPU.
    pub gpu_hour: Rate,
    /// The date of the price.
    pub as_of: Option<Name>,
}

pub(super) fn other_sellers(catalog: &Catalog, machine: &Machine) -> Vec<OtherSeller> {
    let listed = catalog.all().filter(|listing| Some(listing.provider) != machine.provider).filter_map(|listing| {
        Some(OtherSeller {
            provider: listing.provider.as_str(),
            instance_type: Some(listing.instance_type.clone()),
            gpu_hour: per_gpu(listing, machine, CapacityType::OnDemand)?,
            as_of: Some(listing.as_of.clone()),
        })
    });
    let nebius = |gpu_hour| OtherSeller { provider: "nebius", instance_type: None, gpu_hour, as_of: None };
    let (mut all, mut seen): (Vec<_>, _) = (listed.chain(at_gpu_cloud(machine).map(nebius)).collect(), BTreeSet::new());
    all.sort_by_key(|seller| seller.gpu_hour);
    all.retain(|seller| seen.insert(seller.provider));
    all
}

/// The price of one GPU in `listing`, if that has whole GPUs like those of `machine`.
fn per_gpu(listing: &Listing, machine: &Machine, capacity_type: CapacityType) -> Option<Rate> {
    let shape = listing.shape.filter(|shape| shape.gpus >= 1.0 && shape.gpu.is_priced_like(&machine.gpu))?;
    Some(listing.price(capacity_type)?.scaled(1.0 / shape.gpus))
}

fn at_gpu_cloud(machine: &Machine) -> Option<Rate> {
    let family = machine.gpu.spec?.family;
    GPU_CLOUD.into_iter().find(|(listed, _)| *listed == family).map(|(_, gpu_hour)| Rate::hourly(gpu_hour))
}

/// The price in US dollars.
pub(super) fn find(catalog: &Catalog, machine: &Machine) -> Option<Price> {
    let price = of_machine(catalog, machine)?;
    let Some(purchase) = machine.purchase else { return Some(price) };
    let node_hour = match purchase {
        Purchase::FlexStart => price.node_hour.scaled(0.5),
        Purchase::CapacityBlock => price.node_hour,
        Purchase::AutoMode => {
            let on_demand = Machine { stated_capacity_type: None, ..machine.clone() };
            price.node_hour + of_machine(catalog, &on_demand)?.node_hour.scaled(AUTO_MODE_FEE)
        }
        Purchase::HyperPod => {
            let is_g_series = machine.instance_type.as_ref().is_some_and(|name| name.starts_with("ml.g"));
            price.node_hour.scaled(if is_g_series { 1.25 } else { 1.15 })
        }
    };
    Some(Price { estimate: Some(Estimate::Purchase(purchase)), ..price.at(node_hour, machine) })
}

fn of_machine(catalog: &Catalog, machine: &Machine) -> Option<Price> {
    let exact = |capacity_type| {
        let by_type = machine.instance_type.as_ref().and_then(|name| of_type(catalog, name, machine, capacity_type));
        by_type
            .or_else(|| of_n1_parts(catalog, machine, capacity_type))
            .or_else(|| of_shape(catalog, machine, capacity_type))
    };
    let as_on_demand = |price: Price| Price { estimate: Some(Estimate::OnDemandForSpot), ..price };
    let (capacity, is_spot) = (machine.capacity_type(), machine.capacity_type() == CapacityType::Spot);
    exact(capacity)
        .or_else(|| is_spot.then(|| exact(CapacityType::OnDemand)).flatten().map(as_on_demand))
        .or_else(|| of_capacity_block(machine))
        .or_else(|| of_model(catalog, machine, capacity))
        .or_else(|| is_spot.then(|| of_model(catalog, machine, CapacityType::OnDemand)).flatten().map(as_on_demand))
}

/// All that the price of `machine` depends on.
pub(super) fn kind_of(machine: &Machine) -> String {
    let names = [machine.provider.map(Provider::as_str), machine.region.as_deref(), machine.instance_type.as_deref()];
    let (names, bought) = (names.map(|name| name.unwrap_or("-")).join(" "), machine.capacity_type().as_str());
    let purchase = machine.purchase.map(|purchase| format!(" {purchase:?}")).unwrap_or_default();
    format!("{names} {bought} {}x{} {:.0}cpu{purchase}", machine.gpu_count, machine.gpu.name, machine.capacity.cpus)
}

fn of_capacity_block(machine: &Machine) -> Option<Price> {
    let known = machine.instance_type.as_deref().map_or_else(|| machine.shape(), InstanceType::named)?;
    let (_, node_hour) = CAPACITY_BLOCKS.into_iter().find(|(name, _)| *name == known.name)?;
    let price = Price::new(Rate::hourly(node_hour), machine, PriceSource::InstanceType);
    Some(Price { estimate: Some(Estimate::Purchase(Purchase::CapacityBlock)), ..price })
}

fn of_type(catalog: &Catalog, name: &str, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let priced = catalog
        .of_type(name.trim_start_matches("ml."))
        .iter()
        .filter_map(|listing| Some((listing.price(capacity_type)?, listing)));
    let is_local =
        |listing: &Listing| machine.region.as_ref().is_some_and(|region| region.eq_ignore_ascii_case(&listing.region));
    let ((node_hour, listing), estimate) = match priced.clone().find(|(_, listing)| is_local(listing)) {
        Some(local) => {
            (local, (capacity_type == CapacityType::Spot && local.1.spot_is_estimate).then_some(Estimate::AwsSpot))
        }
        // Lambda has one price everywhere.
        None => median(priced)
            .map(|other| (other, (other.1.provider != Provider::Lambda).then_some(Estimate::OtherRegion)))?,
    };
    Some(Price {
        estimate,
        as_of: Some(listing.as_of.clone()),
        ..Price::new(node_hour.scaled(machine.share_of_host()), machine, PriceSource::InstanceType)
    })
}

fn of_shape(catalog: &Catalog, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let shape = machine.shape()?;
    Some(Price { source: PriceSource::Shape(shape.name), ..of_type(catalog, shape.name, machine, capacity_type)? })
}

/// Google attaches its older GPUs to N1 machines of any size, and bills each part.
fn of_n1_parts(catalog: &Catalog, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let family =
        machine.gpu.spec.filter(|_| machine.provider == Some(Provider::Gcp) && machine.capacity.cpus > 0.0)?.family;
    let cpus = machine.capacity.cpus.ceil();
    let words: Vec<&str> = machine.instance_type.as_deref().unwrap_or_default().split('-').collect();
    let memory_gib = match words[..] {
        ["n1", "standard", _] => cpus * 3.75,
        ["n1", "highmem", _] => cpus * 6.5,
        ["n1", "highcpu", _] => cpus * 0.9,
        ["custom", _, mib, ..] | ["n1", "custom", _, mib, ..] => mib.parse::<u32>().map(f64::from).ok()? / 1024.0,
        _ => machine.capacity.memory_gib,
    };
    let part = |name: &str| of_type(catalog, &format!("n1:{name}"), machine, capacity_type);
    let (gpus, vcpu, gib) = (part(family)?, part("vcpu")?, part("gib")?);
    let node_hour = gpus.node_hour.scaled(machine.gpu_count.into())
        + vcpu.node_hour.scaled(cpus)
        + gib.node_hour.scaled(memory_gib);
    let source = if machine.instance_type.is_some() { PriceSource::InstanceType } else { PriceSource::Shape("n1") };
    Some(Price { source, ..gpus.at(node_hour, machine) })
}

fn of_model(catalog: &Catalog, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let all = catalog.all().filter_map(|listing| Some((per_gpu(listing, machine, capacity_type)?, listing)));
    let price = |gpu_hour: Rate, source| Price::new(gpu_hour.scaled(machine.gpu_count.into()), machine, source);
    if machine.provider.is_some() {
        let (gpu_hour, listing) = median(all)?;
        let as_of = Some(listing.as_of.clone());
        return Some(Price { estimate: Some(Estimate::Median), as_of, ..price(gpu_hour, PriceSource::Median) });
    }
    // Owners and the smaller clouds pay a fraction of what the large clouds ask.
    let listed = all.map(|(gpu_hour, listing)| (gpu_hour, Some(listing.as_of.clone())));
    let (gpu_hour, as_of) = listed.chain(at_gpu_cloud(machine).map(|gpu_hour| (gpu_hour, None))).min()?;
    Some(Price { estimate: Some(Estimate::Lowest), as_of, ..price(gpu_hour, PriceSource::Lowest) })
}

fn median<'a>(prices: impl Iterator<Item = (Rate, &'a Listing)>) -> Option<(Rate, &'a Listing)> {
    let mut prices: Vec<_> = prices.collect();
    prices.sort_by_key(|(price, _)| *price);
    let (lower, upper) = (prices.get(prices.len().checked_sub(1)? / 2)?, prices[prices.len() / 2]);
    Some(((lower.0 + upper.0).scaled(0.5), lower.1))
}
