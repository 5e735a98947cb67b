//! List prices: the clouds' public lists, which are fetched only on request, and the CSV in which they are kept.

mod aws;
mod azure;
mod gcp;
mod query;
mod saved;

use model::{Listing, Provider};
use transport::{Address, Connection, Transport, excerpt};

pub use self::query::PriceQuery;
use self::query::{Server, is_price};
pub use self::saved::{read_price_list, write_price_list};

/// The prices of the GPU machines in the regions of `query`.
pub fn fetch_prices(query: &PriceQuery) -> Result<Vec<Listing>, String> {
    type Fetch = fn(&PriceQuery, &Server) -> Result<Vec<Listing>, String>;
    let (home, fetch): (&str, Fetch) = match query.provider {
        Provider::Aws => ("https://pricing.us-east-1.amazonaws.com", aws::fetch),
        Provider::Azure => ("https://prices.azure.com", azure::fetch),
        Provider::Gcp => ("https://cloudbilling.googleapis.com", gcp::fetch),
        Provider::Lambda => return Err("Lambda has no public list. Use `gpuspend prices import`".to_owned()),
    };
    let address =
        query.mirror.cloned().map_or_else(|| home.parse::<Address>(), Ok).map_err(|error| error.to_string())?;
    let connection = Connection::new(&address, &Transport::default()).map_err(|error| error.to_string())?;
    let listings = fetch(query, &Server { address, connection })?;
    let is_odd =
        |listing: &&Listing| listing.on_demand.into_iter().chain(listing.spot).any(|price| !is_price(price.per_hour()));
    if let Some(odd) = listings.iter().find(is_odd) {
        return Err(excerpt(&format!("its list has an impossible price for {} in {}", odd.instance_type, odd.region)));
    }
    match query.regions.iter().find(|region| listings.iter().all(|listing| listing.region != **region)) {
        Some(region) => Err(format!("its list has no GPU machine in {region}")),
        None => Ok(listings),
    }
}
