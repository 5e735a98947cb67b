//! The settings of a process: the file, the saved list prices, and the demo's defaults.

use std::path::Path;

use files::folder_of;
use settings::Settings;
use tracing::warn;

use crate::error::{Error, Result};
use crate::price_lists::PriceFile;

/// The settings in the file at `path`, or with none the defaults.
pub fn read_settings(path: Option<&Path>) -> Result<Settings> {
    let Some(path) = path else { return Ok(Settings::default()) };
    let text = files::read_text(path).map_err(Error::usage)?;
    let mut settings = Settings::parse(&text).map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
    for model in &mut settings.models {
        let Some(config) = model.config.as_ref().map(|file| folder_of(path).join(file)) else { continue };
        let text = files::read_text(&config).map_err(Error::usage)?;
        model.complete_from(&text).map_err(|why| Error::Usage(format!("{}: {why}", config.display())))?;
    }
    let token_files = settings.access.viewers.iter_mut().filter_map(|viewer| viewer.token_file.as_mut());
    token_files.for_each(|file| *file = folder_of(path).join(&file));
    if settings.has_idle_rate() {
        warn!("usd_rate has no effect, since the currency is USD.");
    }
    Ok(settings)
}

/// Like [`read_settings`], with all that a fleet is priced by.
pub fn read_fleet_settings(path: Option<&Path>, is_demo: bool) -> Result<Settings> {
    let settings = read_settings(path)?;
    let newer = PriceFile::find(&settings, path).map(|file| file.read()).transpose()?.unwrap_or_default();
    let settings = if newer.is_empty() { settings } else { settings.with_list_prices(newer) };
    Ok(if is_demo { settings.or(Settings::parse(synth::DEMO_SETTINGS).map_err(Error::failed)?) } else { settings })
}
