//! Google's catalog, which prices the parts of a machine and names them only in prose.

use std::collections::BTreeMap;

use model::{InstanceType, Listing, Rate};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use super::{PriceQuery, Server};

const COMPUTE_ENGINE: &str = "/v1/services/6F81-5844-456A/skus?currencyCode=USD";
/// How a machine's name starts, its host and its GPUs. The series that come with local SSD are left out: their
/// price has a further part.
const MACHINES: [(&str, &str, &str); 3] = [
    ("a2-highgpu", "A2", "Nvidia Tesla A100 GPU"),
    ("a2-megagpu", "A2", "Nvidia Tesla A100 GPU"),
    ("g2-standard", "G2", "Nvidia L4 GPU"),
];
const N1_PARTS: [(&str, &str); 6] = [
    ("n1:vcpu", "N1 Predefined Instance Core"),
    ("n1:gib", "N1 Predefined Instance Ram"),
    ("n1:T4", "Nvidia Tesla T4 GPU"),
    ("n1:P4", "Nvidia Tesla P4 GPU"),
    ("n1:P100", "Nvidia Tesla P100 GPU"),
    ("n1:V100", "Nvidia Tesla V100 GPU"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    skus: Vec<Sku>,
    next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sku {
    description: String,
    service_regions: Vec<String>,
    pricing_info: Value,
}

pub(super) fn fetch(query: &PriceQuery, server: &Server) -> Result<Vec<Listing>, String> {
    let key = query.key.ok_or("its catalog needs an API key. Set GOOGLE_API_KEY")?;
    // By region, part, and whether it is spot.
    let mut prices: BTreeMap<(String, String, bool), f64> = BTreeMap::new();
    server.pages(COMPUTE_ENGINE.to_owned(), Some(key), |page: Page| {
        for (sku, (part, is_spot, price)) in page.skus.iter().filter_map(|sku| Some((sku, sku.priced_part()?))) {
            prices.extend(sku.service_regions.iter().map(|region| ((region.clone(), part.to_owned(), is_spot), price)));
        }
        let token = page.next_page_token.filter(|token| !token.is_empty())?;
        Some(format!("{COMPUTE_ENGINE}&pageToken={}", utf8_percent_encode(&token, NON_ALPHANUMERIC)))
    })?;

    let machine = |shape: &'static InstanceType| {
        let (_, host, gpu) = MACHINES.iter().find(|(start, ..)| shape.name.starts_with(start))?;
        let host = [("Core", shape.capacity.cpus), ("Ram", shape.capacity.memory_gib)]
            .map(|(part, count)| (format!("{host} Instance {part}"), count));
        Some((shape.name, host.into_iter().chain([((*gpu).to_owned(), shape.gpus)]).collect()))
    };
    let parts = N1_PARTS.map(|(name, part)| (name, vec![(part.to_owned(), 1.0)]));
    let mut listings = Vec::new();
    for (name, parts) in InstanceType::all().iter().filter_map(machine).chain(parts) {
        for region in query.regions {
            let [on_demand, spot] = [false, true].map(|is_spot| {
                let price = |(part, count): &(String, f64)| {
                    Some(prices.get(&(region.to_string(), part.clone(), is_spot))? * count)
                };
                parts.iter().map(price).sum::<Option<f64>>().map(Rate::hourly)
            });
            listings.extend(on_demand.or(spot).map(|_| Listing { on_demand, spot, ..query.listing(region, name) }));
        }
    }
    Ok(listings)
}

impl Sku {
    /// From `Spot Preemptible A2 Instance Core running in Americas`, and the like.
    fn priced_part(&self) -> Option<(&str, bool, f64)> {
        let (words, _) = self.description.split_once(" running in ")?;
        let part = words.trim_start_matches("Spot Preemptible ").trim_end_matches(" attached to Spot Preemptible VMs");
        let price = &self.pricing_info[0]["pricingExpression"]["tieredRates"].as_array()?.last()?["unitPrice"];
        let price = price["units"].as_str().map_or(Ok(0.0), str::parse::<f64>).ok()?
            + price["nanos"].as_f64().unwrap_or(0.0) / 1e9;
        (price > 0.0).then_some((part, part != words, price))
    }
}
