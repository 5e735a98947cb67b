//! List prices: the clouds' public lists, which are fetched only on request, and the CSV in which they are kept.

mod aws;
mod azure;
mod gcp;
mod saved;

use crate::capped::capped;
use http::{Request, StatusCode};
use model::{Limit, Listing, Name, Provider};
use serde::de::DeserializeOwned;

pub use saved::{read_price_list, write_price_list};

use crate::Address;
use crate::net::{READ_TIMEOUT, Response, excerpt};
use crate::store::{Connection, Transport};

/// No list has so many, so a server that goes on is going in circles.
const MOST_PAGES: usize = 1000;
const PAGE: Limit = Limit::mebibytes("a page", 64);

fn is_price(node_hour: f64) -> bool {
    node_hour > 0.0 && node_hour < 1e6
}

/// What to fetch.
pub struct PriceQuery<'a> {
    /// The cloud.
    pub provider: Provider,
    /// Its regions.
    pub regions: &'a [Name],
    /// A server that has the same paths, in place of the cloud's own.
    pub mirror: Option<&'a Address>,
    /// Google's API key.
    pub key: Option<&'a str>,
    /// The date of the prices.
    pub today: &'a str,
}

struct Server {
    address: Address,
    connection: Connection,
}

impl PriceQuery<'_> {
    /// The prices of the GPU machines in its regions.
    pub fn fetch(&self) -> Result<Vec<Listing>, String> {
        type Fetch = fn(&PriceQuery, &Server) -> Result<Vec<Listing>, String>;
        let (home, fetch): (&str, Fetch) = match self.provider {
            Provider::Aws => ("https://pricing.us-east-1.amazonaws.com", aws::fetch),
            Provider::Azure => ("https://prices.azure.com", azure::fetch),
            Provider::Gcp => ("https://cloudbilling.googleapis.com", gcp::fetch),
            Provider::Lambda => return Err("Lambda has no public list. Use `gpuspend prices import`".to_owned()),
        };
        let address =
            self.mirror.cloned().map_or_else(|| home.parse::<Address>(), Ok).map_err(|error| error.to_string())?;
        let connection = Connection::new(&address, &Transport::default()).map_err(|error| error.to_string())?;
        let listings = fetch(self, &Server { address, connection })?;
        let is_odd =
            |own: &&Listing| own.on_demand.into_iter().chain(own.spot).any(|price| !is_price(price.per_hour()));
        if let Some(odd) = listings.iter().find(is_odd) {
            return Err(excerpt(&format!(
                "its list has an impossible price for {} in {}",
                odd.instance_type, odd.region
            )));
        }
        match self.regions.iter().find(|region| listings.iter().all(|own| own.region != **region)) {
            Some(region) => Err(format!("its list has no GPU machine in {region}")),
            None => Ok(listings),
        }
    }

    fn listing(&self, region: &str, instance_type: &str) -> Listing {
        Listing::unpriced(self.provider, region, instance_type, self.today)
    }
}

impl Server {
    fn get(&self, target: &str, key: Option<&str>) -> Result<Response<'_>, String> {
        let request = key
            .iter()
            .fold(Request::get(format!("{}{target}", self.address)), |own, key| own.header("x-goog-api-key", *key));
        let request = request.body(Vec::new()).map_err(|error| error.to_string())?;
        let response =
            self.connection.send(request, READ_TIMEOUT).map_err(|error| format!("{} {error}", self.address))?;
        match response.status() {
            StatusCode::OK => Ok(response),
            status => {
                let words = String::from_utf8_lossy(&response.complaint()).into_owned();
                let words = key.filter(|key| !key.is_empty()).map_or(words.clone(), |key| words.replace(key, "…"));
                Err(excerpt(&format!("{} answered {status}. {words}", self.address)))
            }
        }
    }

    /// Hands each page to `take`, which returns the target of the next.
    fn pages<T: DeserializeOwned>(
        &self,
        first: String,
        key: Option<&str>,
        mut take: impl FnMut(T) -> Option<String>,
    ) -> Result<(), String> {
        let mut target = first;
        for _ in 0..MOST_PAGES {
            let page = serde_json::from_reader(std::io::BufReader::new(capped(self.get(&target, key)?, PAGE)));
            match take(page.map_err(|error| format!("{} sent no price list: {error}", self.address))?) {
                Some(next) => target = next,
                None => return Ok(()),
            }
        }
        Err(format!("the list at {} does not end", self.address))
    }
}
