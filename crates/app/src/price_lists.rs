//! The file that brings the built-in list prices up to date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use files::folder_of;
use jiff::Timestamp;
use model::{Catalog, Listing, Name, Provider, counted, listed};
use services::{PriceQuery, fetch_prices};
use settings::Settings;
use tracing::{info, warn};
use transport::Address;

use crate::error::{Error, Result};

const KEY_VARIABLE: &str = "GOOGLE_API_KEY";

/// The file in which newer list prices are kept.
pub struct PriceFile {
    path: PathBuf,
    /// The date of the prices that state none.
    today: String,
}

impl PriceFile {
    /// The file that `settings` name, found from their folder, or else the one in the user's data folder.
    pub fn find(settings: &Settings, settings_path: Option<&Path>) -> Option<Self> {
        let folder = |name| env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
        let data_folder = || folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share")));
        let named = settings.catalog_file.as_ref().zip(settings_path).map(|(file, path)| folder_of(path).join(file));
        let path = named.or_else(|| Some(data_folder()?.join("gpuspend/prices.csv")))?;
        Some(Self { path, today: Timestamp::now().strftime("%F").to_string() })
    }

    /// Its prices. A file that is not there yet has none.
    pub fn read(&self) -> Result<Vec<Listing>> {
        if self.path.exists() { self.read_list(&self.path) } else { Ok(Vec::new()) }
    }

    /// Adds the prices of a CSV file.
    pub fn import(&self, list: &Path) -> Result<()> {
        let newer = self.read_list(list)?;
        let odd = newer.iter().filter(|listing| listing.on_demand.is_some() && listing.spot > listing.on_demand);
        let odd: Vec<&Name> = odd.map(|listing| &listing.instance_type).collect();
        if !odd.is_empty() {
            warn!("spot costs more than on-demand for {}. A decimal comma needs quotes or semicolons.", listed(odd));
        } else if newer.is_empty() {
            return Err(Error::Usage(format!("{} has no price", list.display())));
        }
        self.add(&list.display().to_string(), newer)
    }

    /// Adds the public prices of `providers` in `regions`. With none named, it takes those that `settings` know.
    pub fn update(
        &self,
        providers: &[Provider],
        regions: &[String],
        mirror: Option<&str>,
        settings: &Settings,
    ) -> Result<()> {
        if providers.len() != 1 && (mirror.is_some() || !regions.is_empty()) {
            return Err(Error::usage("--region and --mirror are for one cloud. Name it with --provider"));
        }
        let mirror: Option<Address> = mirror.map(str::parse).transpose().map_err(Error::usage)?;
        let key = env::var(KEY_VARIABLE).ok().filter(|key| !key.is_empty());
        let usual =
            [Provider::Aws, Provider::Azure].into_iter().chain(key.is_some().then_some(Provider::Gcp)).collect();
        if providers.is_empty() && key.is_none() {
            info!("Google's prices stay as they are, since {KEY_VARIABLE} is not set.");
        }
        let mut failures = Vec::new();
        for provider in if providers.is_empty() { usual } else { providers.to_vec() } {
            let known = settings.catalog().all().filter(|listing| listing.provider == provider);
            let regions: BTreeSet<Name> = match regions {
                [] => known.map(|listing| listing.region.clone()).collect(),
                named => named.iter().map(|region| region.as_str().into()).collect(),
            };
            let regions = &Vec::from_iter(regions);
            info!("fetching the prices of {} in {}.", provider.as_str(), regions.join(", "));
            let query =
                PriceQuery { provider, regions, mirror: mirror.as_ref(), key: key.as_deref(), today: &self.today };
            match fetch_prices(&query) {
                Ok(newer) => self.add(provider.as_str(), newer)?,
                Err(cause) => failures.push(format!("the prices of {} stay as they are: {cause}", provider.as_str())),
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Failed(failures.join("\n"))) }
    }

    fn read_list(&self, path: &Path) -> Result<Vec<Listing>> {
        services::read_price_list(path, &self.today).map_err(Error::usage)
    }

    fn add(&self, origin: &str, newer: Vec<Listing>) -> Result<()> {
        let (count, all) = (newer.len(), Catalog::default().with(self.read()?).with(newer));
        let text = services::write_price_list(all.all());
        fs::create_dir_all(folder_of(&self.path))
            .and_then(|()| files::replace(&self.path, &|out| out.write_all(text.as_bytes())))
            .map_err(|error| Error::Failed(format!("can't write {}: {error}", self.path.display())))?;
        info!("{} of {origin} went to {}.", counted(count, "price"), self.path.display());
        Ok(())
    }
}
