//! AWS's bulk list of a region: some hundred megabytes of CSV, with no spot prices.

use files::{Row, Rows, read_csv};
use model::{Listing, Rate};

use super::{PriceQuery, Server};

/// Each column, with the value that it has in the row of a plain Linux machine on demand.
const CONDITIONS: [(&str, &str); 8] = [
    ("termtype", "OnDemand"),
    ("operatingsystem", "Linux"),
    ("tenancy", "Shared"),
    ("preinstalledsw", "NA"),
    ("capacitystatus", "Used"),
    ("marketoption", "OnDemand"),
    ("unit", "Hrs"),
    ("currency", "USD"),
];
const VALUES: [&str; 3] = ["instancetype", "gpu", "priceperunit"];

struct Region<'a> {
    query: &'a PriceQuery<'a>,
    name: &'a str,
    listings: &'a mut Vec<Listing>,
}

pub(super) fn fetch(query: &PriceQuery, server: &Server) -> Result<Vec<Listing>, String> {
    let mut listings = Vec::new();
    for name in query.regions {
        let list = server.get(&format!("/offers/v1.0/aws/AmazonEC2/current/{name}/index.csv"), None)?;
        read_csv(list, &mut Region { query, name, listings: &mut listings })
            .map_err(|cause| format!("the list of {name}: {cause}"))?;
    }
    Ok(listings)
}

impl Rows for Region<'_> {
    fn header(&mut self, names: &[String]) -> Result<Vec<Option<usize>>, String> {
        let place = |name: &str| {
            names.iter().position(|other| other == name).map(Some).ok_or(format!("it has no column {name}"))
        };
        VALUES.into_iter().chain(CONDITIONS.map(|(name, _)| name)).map(place).collect()
    }

    fn row(&mut self, row: &Row) -> Result<(), String> {
        let is_plain = (VALUES.len()..).zip(CONDITIONS).all(|(column, (_, value))| row.text(column) == value);
        let listing = || self.query.listing(self.name, &row.text(0));
        if is_plain
            && !matches!(&*row.text(1), "" | "NA" | "0")
            && let Some(price) = row.number(2)?.filter(|price| *price > 0.0)
        {
            self.listings.push(Listing { on_demand: Some(Rate::hourly(price)), ..listing() });
        }
        Ok(())
    }
}
