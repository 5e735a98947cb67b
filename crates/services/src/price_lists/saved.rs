//! List prices as CSV: what `prices -o csv` prints, what people type, and what updates are kept in.

use std::collections::BTreeMap;
use std::path::Path;

use files::{FileError, Row, Rows, read_sheet};
use jiff::tz::TimeZone;
use model::{Catalog, Listing, Name, Provider, Rate};

use super::is_price;

const HEADER: [&str; 6] = ["provider", "region", "instance_type", "node_hour", "spot_node_hour", "as_of"];
/// The spellings of those columns, and of two more.
const COLUMNS: [&[&str]; 8] = [
    &["provider", "cloud"],
    &["region"],
    &["instancetype", "machinetype"],
    &["nodehour", "ondemandusdhour", "ondemand", "price"],
    &["spotnodehour", "spotusdhour", "spot", "spotprice"],
    &["asof", "date"],
    &["currency"],
    &["spotisestimate"],
];

const PRICES: model::Limit = model::Limit::count("it", 200_000, "prices");

struct List<'a> {
    today: &'a str,
    listings: BTreeMap<(Name, String), Listing>,
}

/// The prices at `path`. Those with no date are of `today`.
pub fn read_price_list(path: &Path, today: &str) -> Result<Vec<Listing>, FileError> {
    let mut list = List { today, listings: BTreeMap::new() };
    read_sheet(path, &mut list).map(|()| list.listings.into_values().collect())
}

/// The same as CSV.
pub fn write_price_list<'a>(listings: impl Iterator<Item = &'a Listing>) -> String {
    let price = |price: Option<Rate>| price.map(|rate| rate.per_hour().to_string()).unwrap_or_default();
    let line = |listing: &Listing| {
        let Listing { provider, region, instance_type, as_of, .. } = listing;
        format!(
            "{},{region},{instance_type},{},{},{as_of}\n",
            provider.as_str(),
            price(listing.on_demand),
            price(listing.spot)
        )
    };
    [HEADER.join(",") + "\n"]
        .into_iter()
        .chain(listings.filter(|listing| listing.has_plain_names()).map(line))
        .collect()
}

impl Rows for List<'_> {
    fn header(&mut self, names: &[String]) -> Result<Vec<Option<usize>>, String> {
        let places =
            COLUMNS.map(|spellings| spellings.iter().find_map(|name| names.iter().position(|other| other == name)));
        let is_whole = places[1].and(places[2]).and(places[3].or(places[4])).is_some();
        is_whole.then(|| places.into()).ok_or(format!("it needs the columns {}", HEADER[..4].join(", ")))
    }

    fn row(&mut self, row: &Row) -> Result<(), String> {
        let [provider, region, instance_type, currency] = [0, 1, 2, 6].map(|column| row.text(column));
        if !currency.is_empty() && !currency.eq_ignore_ascii_case("USD") {
            return Err(format!("list prices are in USD, and this one is in {currency}. Set it in a [[price]]"));
        }
        let known = Catalog::built_in().of_type(&instance_type).first();
        let provider =
            Provider::named(&provider).or(known.filter(|_| provider.is_empty()).map(|listing| listing.provider));
        let provider =
            provider.ok_or("its provider is none of aws, gcp, azure and lambda. Set other prices in a [[price]]")?;
        let price = |column| match row.number(column)? {
            Some(price) if !is_price(price) => {
                Err(format!("{price} is no price. Leave the cell empty if there is none"))
            }
            price => Ok(price.map(Rate::hourly)),
        };
        let as_of = row.time(5)?.map(|time| TimeZone::UTC.to_datetime(time.timestamp()).date().to_string());
        let name = known.map_or(&*instance_type, |listing| &listing.instance_type);
        let listing = Listing {
            on_demand: price(3)?,
            spot: price(4)?.filter(|_| !row.text(7).eq_ignore_ascii_case("true")),
            ..Listing::unpriced(provider, &region.to_ascii_lowercase(), name, as_of.as_deref().unwrap_or(self.today))
        };
        if !listing.has_plain_names() {
            return Err("its region or instance type is empty, or has an odd character".to_owned());
        }
        let key = (listing.region.clone(), name.to_ascii_lowercase());
        match self.listings.get(&key) {
            Some(other) if *other != listing => return Err(format!("{name} in {region} has another price further up")),
            _ => self.listings.extend(listing.on_demand.or(listing.spot).map(|_| (key, listing))),
        }
        Ok(PRICES.check(self.listings.len())?)
    }
}
