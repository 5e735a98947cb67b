//! Azure's retail prices.

use std::collections::BTreeMap;

use model::{Listing, Rate};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{PriceQuery, Server};

const PATH: &str = "/api/retail/prices?";
const GPU_SERIES: [&str; 4] = ["Standard_NC", "Standard_ND", "Standard_NG", "Standard_NV"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    items: Vec<Item>,
    next_page_link: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    arm_sku_name: String,
    sku_name: String,
    product_name: String,
    r#type: String,
    unit_of_measure: String,
    currency_code: String,
    effective_start_date: String,
    retail_price: f64,
}

pub(super) fn fetch(query: &PriceQuery, server: &Server) -> Result<Vec<Listing>, String> {
    let mut listings = BTreeMap::new();
    for region in query.regions {
        let filter = format!("serviceName eq 'Virtual Machines' and armRegionName eq '{region}'");
        let first =
            format!("{PATH}api-version=2023-01-01-preview&$filter={}", utf8_percent_encode(&filter, NON_ALPHANUMERIC));
        let mut items = Vec::new();
        server.pages(first, None, |page: Page| {
            items.extend(page.items.into_iter().filter(|item| item.is_plain_gpu_machine(query.today)));
            // Only the query is taken, so that a page can't send us to another host.
            Some(format!("{PATH}{}", page.next_page_link?.split_once('?')?.1.replace(' ', "%20")))
        })?;
        items.sort_by(|a, b| a.effective_start_date.cmp(&b.effective_start_date));
        for item in items {
            let listing = listings
                .entry((region, item.arm_sku_name.clone()))
                .or_insert_with(|| query.listing(region, &item.arm_sku_name));
            *if item.sku_name.contains("Spot") { &mut listing.spot } else { &mut listing.on_demand } =
                Some(Rate::hourly(item.retail_price));
        }
    }
    Ok(listings.into_values().collect())
}

impl Item {
    fn is_plain_gpu_machine(&self, today: &str) -> bool {
        let product = self.product_name.replace(' ', "");
        GPU_SERIES.iter().any(|series| self.arm_sku_name.starts_with(series))
            && [&self.r#type, &self.unit_of_measure, &self.currency_code] == ["Consumption", "1 Hour", "USD"]
            && !(product.contains("Windows")
                || product.ends_with("Win")
                || product.contains("CloudServices")
                || self.sku_name.contains("Low Priority"))
            && self.effective_start_date.split('T').next().is_some_and(|date| date <= today)
            && self.retail_price > 0.0
    }
}
