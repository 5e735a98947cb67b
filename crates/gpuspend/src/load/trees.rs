//! Lists a disk or a bucket into a survey of its checkpoints.

use checkpoints::{File, Inventory, Survey};
use model::Time;
use settings::Retention;
use sources::{Listed, Tree, TreeError};

/// The survey of `tree`, and the folders of it that could not be listed.
pub fn survey(tree: &mut dyn Tree, retention: &Retention, now: Time) -> Result<(Survey, Vec<String>), TreeError> {
    let (mut inventory, mut unreadable) = (Inventory::default(), Vec::new());
    tree.list(&mut |listed| match listed {
        Listed::File { path, bytes, modified, is_cold } => inventory.add(File { path, bytes, modified, is_cold }),
        Listed::LinkTarget(target) => inventory.add_link(target),
        Listed::Unreadable(folder) => unreadable.push(folder),
    })?;
    inventory.read_states(|path| tree.read(path));
    Ok((inventory.survey(tree.root(), retention, now), unreadable))
}
