use ledger::{Entry, NodeLedger, PriceSource};
use model::{Gpu, Provider, Rate, listed, rounded};
use report::documents::{Catalog, Header, Listing, NodePrice, NodePrices};
use request::ListPriceQuery;
use settings::{Basis, Currency, Pattern, Settings};
use tracing::info;

use crate::analysis::Analysis;
use crate::convert::{amount, bare_header};

/// The price of each node, and where it came from.
pub(crate) fn node_prices(analysis: &Analysis) -> NodePrices {
    let ledger = analysis.ledger(&[]);
    let entries: Vec<Entry> = ledger.entries(analysis.filter).collect();
    let of_node =
        |entries: &[Entry]| node_price(entries[0].node_ledger, entries.iter().map(|entry| entry.totals.all()).sum());
    let nodes = entries.chunk_by(|a, b| std::ptr::eq(a.node_ledger, b.node_ledger)).map(of_node).collect();
    NodePrices { header: analysis.header(NodePrices::SCHEMA, ledger.gaps(analysis.filter)), nodes }
}

pub(crate) fn node_price(node_ledger: &NodeLedger, paid: ledger::Amount) -> NodePrice {
    let (node, machine, price) = (node_ledger.node, &node_ledger.node.machine, node_ledger.price.as_ref());
    let region = machine.region.as_deref().unwrap_or("region unknown");
    let (source, source_detail) = match price.map(|price| price.source) {
        Some(PriceSource::Bill) => ("bill", "amortized, the mean in the window".to_owned()),
        Some(PriceSource::Settings(index)) => ("settings", format!("[[price]] number {}", index + 1)),
        Some(PriceSource::InstanceType) => ("instance-type", format!("list, {region}")),
        Some(PriceSource::Shape(name)) => ("shape", format!("list, as {name}, {region}")),
        Some(PriceSource::Lowest) => ("lowest", "lowest for the model".to_owned()),
        Some(PriceSource::Median) => ("median", "median for the model".to_owned()),
        None => ("unpriced", "none found".to_owned()),
    };
    let varies = node_ledger.has_varying_rate() && node_ledger.billed_rates().is_none();
    let source_detail =
        source_detail + if varies { "; a date or a [[commitment]] changed it in the window" } else { "" };
    NodePrice {
        cluster: node.cluster.name.to_string(),
        node: node.name.to_string(),
        pool: machine.pool.as_deref().map(str::to_owned),
        provider: machine.provider.map(Provider::as_str),
        region: machine.region.as_deref().map(str::to_owned),
        instance_type: machine.instance_type.as_deref().map(str::to_owned),
        capacity_type: machine.capacity_type().as_str(),
        gpu_model: machine.gpu.name.to_string(),
        gpus: machine.gpu_count,
        node_hour: price.map(|price| rounded(price.node_hour.per_hour())),
        gpu_hour: price.map(|price| rounded(price.gpu_hour.per_hour())),
        source,
        source_detail,
        estimate: price.and_then(|price| price.estimate).map(|estimate| estimate.as_str()),
        as_of: price.and_then(|price| price.as_of.as_deref()).map(str::to_owned),
        committed: price.is_some_and(|price| price.committed),
        amount: amount(paid),
    }
}

/// The number, from 1, of each `[[price]]` that matches no node, and so may be mistyped.
fn unmatched_prices(analysis: &Analysis) -> Vec<usize> {
    let (rules, nodes) = (&analysis.settings.prices, &analysis.history.nodes);
    let is_unmatched = |number: &usize| {
        !nodes.iter().any(|node| rules[number - 1].matches.holds_for(&node.cluster.name, &node.machine))
    };
    (1..=rules.len()).filter(is_unmatched).collect()
}

/// The list prices, in the user's currency if there is a rate for it, and else in US dollars.
pub(crate) fn catalog(query: &ListPriceQuery, settings: &Settings) -> Catalog {
    let price = |price: Option<Rate>| {
        price.map(|price| rounded(price.scaled(settings.catalog_rate().unwrap_or(1.0)).per_hour()))
    };
    let [region, instance_type] = [&query.region, &query.instance_type].map(|text| text.clone().map(Pattern::from));
    let has_model =
        |gpu: Option<Gpu>| query.gpu_model.as_ref().is_none_or(|wanted| gpu.is_some_and(|gpu| gpu.is_named(wanted)));
    let mut chosen: Vec<_> = (settings.catalog().all())
        .filter(|listing| {
            query.provider.is_none_or(|provider| provider == listing.provider) && has_model(listing.gpu())
        })
        .filter(|listing| {
            Pattern::allows(&region, Some(&listing.region))
                && Pattern::allows(&instance_type, Some(&listing.instance_type))
        })
        .collect();
    chosen.sort_by_key(|listing| (listing.provider, &listing.instance_type, &listing.region));
    let listing = |listing: &model::Listing| Listing {
        provider: listing.provider.as_str(),
        region: listing.region.to_string(),
        instance_type: listing.instance_type.to_string(),
        gpu_model: listing.gpu().map(|gpu| gpu.name.to_string()),
        gpus: listing.shape.map(|shape| shape.gpus),
        vcpus: listing.shape.map(|shape| shape.capacity.cpus),
        memory_gib: listing.shape.map(|shape| shape.capacity.memory_gib),
        node_hour: price(listing.on_demand),
        spot_node_hour: price(listing.spot),
        spot_is_estimate: listing.spot_is_estimate,
        as_of: listing.as_of.to_string(),
    };
    let currency = if settings.catalog_rate().is_some() { settings.currency.clone() } else { Currency::default() };
    Catalog {
        header: Header { currency: currency.0, ..bare_header(Catalog::SCHEMA, settings) },
        listings: chosen.into_iter().map(listing).collect(),
    }
}

/// Points out the prices that may be mistyped.
pub(crate) fn note_odd_prices(analysis: &Analysis) {
    let unmatched = unmatched_prices(analysis);
    if !unmatched.is_empty() {
        let numbers = listed(unmatched);
        info!(
            "no node matches [[price]] number {numbers}. `gpuspend prices --nodes` shows where each price came from."
        );
    }
    let nodes = &analysis.history.nodes;
    for (number, commitment) in (1..).zip(&analysis.settings.commitments) {
        if !nodes.iter().any(|node| commitment.matches.holds_for(&node.cluster.name, &node.machine)) {
            info!("no node matches [[commitment]] number {number}. Check its `match`.");
        }
    }
    if analysis.settings.prices.iter().any(|price| price.basis == Basis::Discount(1.0)) {
        info!("a [[price]] has a discount of 100%, so its nodes are free. One percent is written \"1%\".");
    }
}
