//! A machine's price in the catalog, by the most exact thing that is known of it.

use model::{CapacityType, Catalog, InstanceType, Listing, Machine, Provider, Rate};

use super::{Estimate, Price, PriceSource};

/// The price in US dollars.
pub(super) fn find(catalog: &Catalog, machine: &Machine) -> Option<Price> {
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
        .or_else(|| of_model(catalog, machine, capacity))
        .or_else(|| is_spot.then(|| of_model(catalog, machine, CapacityType::OnDemand)).flatten().map(as_on_demand))
}

/// All that the price of `machine` depends on.
pub(super) fn kind_of(machine: &Machine) -> String {
    let names = [machine.provider.map(Provider::as_str), machine.region.as_deref(), machine.instance_type.as_deref()];
    let (names, bought) = (names.map(|name| name.unwrap_or("-")).join(" "), machine.capacity_type().as_str());
    format!("{names} {bought} {}x{} {:.0}cpu", machine.gpu_count, machine.gpu.name, machine.capacity.cpus)
}

fn of_type(catalog: &Catalog, name: &str, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let priced = catalog.of_type(name).iter().filter_map(|listing| Some((listing.price(capacity_type)?, listing)));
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
        ..Price::new(node_hour, machine, PriceSource::InstanceType)
    })
}

fn of_shape(catalog: &Catalog, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let shapes = InstanceType::shaped_like(machine.provider?, &machine.gpu, machine.capacity);
    let shape = shapes.into_iter().find(|shape| shape.gpus == f64::from(machine.gpu_count))?;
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

fn of_model<'a>(catalog: &'a Catalog, machine: &Machine, capacity_type: CapacityType) -> Option<Price> {
    let per_gpu = |listing: &'a Listing| {
        let shape = listing.shape.filter(|shape| shape.gpus >= 1.0 && shape.gpu.is_priced_like(&machine.gpu))?;
        Some((listing.price(capacity_type)?.scaled(1.0 / shape.gpus), listing))
    };
    let (gpu_hour, listing) = median(catalog.all().filter_map(per_gpu))?;
    let price = Price::new(gpu_hour.scaled(machine.gpu_count.into()), machine, PriceSource::Median);
    Some(Price { estimate: Some(Estimate::Median), as_of: Some(listing.as_of.clone()), ..price })
}

fn median<'a>(prices: impl Iterator<Item = (Rate, &'a Listing)>) -> Option<(Rate, &'a Listing)> {
    let mut prices: Vec<_> = prices.collect();
    prices.sort_by_key(|(price, _)| *price);
    let (lower, upper) = (prices.get(prices.len().checked_sub(1)? / 2)?, prices[prices.len() / 2]);
    Some(((lower.0 + upper.0).scaled(0.5), lower.1))
}
