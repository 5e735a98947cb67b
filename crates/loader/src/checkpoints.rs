//! Lists a disk or a bucket into a survey of its checkpoints.

use blobs::{BlobError, Listed, Listing};
use checkpoints::{File, Inventory, Survey};
use model::Time;
use settings::Retention;

/// The survey of `listing`, and the folders of it that could not be listed.
pub fn survey(listing: &mut dyn Listing, retention: &Retention, now: Time) -> Result<(Survey, Vec<String>), BlobError> {
    let (mut inventory, mut unreadable) = (Inventory::default(), Vec::new());
    listing.list(&mut |listed| match listed {
        Listed::File { path, bytes, modified, is_cold } => inventory.add(File { path, bytes, modified, is_cold }),
        Listed::LinkTarget(target) => inventory.add_link(target),
        Listed::Unreadable(folder) => unreadable.push(folder),
    })?;
    inventory.read_states(|path| listing.read(path));
    Ok((inventory.survey(listing.root(), retention, now), unreadable))
}
