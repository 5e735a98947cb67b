//! Which prices to fetch, and the server that has them.

use http::{Request, StatusCode};
use model::{Limit, Listing, Name, Provider};
use serde::de::DeserializeOwned;
use transport::{Address, Connection, READ_TIMEOUT, Response, excerpt};
use wire::capped::capped;

/// No list has so many, so a server that goes on is going in circles.
pub(crate) const MOST_PAGES: usize = 1000;

pub(crate) const PAGE: Limit = Limit::mebibytes("a page", 64);

pub(crate) fn is_price(node_hour: f64) -> bool {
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

pub(crate) struct Server {
    pub(super) address: Address,
    pub(super) connection: Connection,
}

impl PriceQuery<'_> {
    pub(super) fn listing(&self, region: &str, instance_type: &str) -> Listing {
        Listing::unpriced(self.provider, region, instance_type, self.today)
    }
}

impl Server {
    pub(super) fn get(&self, target: &str, key: Option<&str>) -> Result<Response<'_>, String> {
        let request = key.iter().fold(Request::get(format!("{}{target}", self.address)), |builder, key| {
            builder.header("x-goog-api-key", *key)
        });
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
    pub(super) fn pages<T: DeserializeOwned>(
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
