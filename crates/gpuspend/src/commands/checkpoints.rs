//! `checkpoints`, on a disk or in a bucket.

use anyhow::Result;
use report::{Detail, Document, Format};
use settings::{Medium, Retention};
use sources::{Bucket, BucketOptions, Disk};

use super::checkpoint_lists;
use super::session::Session;
use crate::answers::{self, Stock};
use crate::archive::bad_place;
use crate::cli::CheckpointsArgs;
use crate::output::Destination;
use crate::own_folder::OwnFolder;
use crate::{console, load};

pub(super) fn run(
    Session { settings, now, .. }: &Session,
    args: &CheckpointsArgs,
    destination: &Destination,
    detail: Detail,
) -> Result<()> {
    let folder = args.write.as_deref().map(|path| OwnFolder::new(path, "checkpoints")).transpose()?;
    let retention = &Retention {
        keep_last: args.keep_last.unwrap_or(settings.checkpoints.keep_last),
        ..settings.checkpoints.clone()
    };
    let options = BucketOptions { endpoint: args.endpoint.as_deref(), region: args.aws_region.as_deref() };
    let opened = args.place.to_str().filter(|place| place.contains("://")).map(|url| Bucket::open(url, &options));
    let mut bucket = opened.transpose().map_err(bad_place)?;
    let (medium, (survey, unreadable)) = match &mut bucket {
        Some(bucket) => (Medium::Bucket, load::survey(bucket, retention, *now)?),
        None => (Medium::Volume, load::survey(&mut Disk::open(&args.place)?, retention, *now)?),
    };
    let document = answers::checkpoints(
        &Stock { survey: &survey, medium, retention, unreadable: &unreadable },
        settings,
        args.all,
    );
    if let Some((folder, path)) = folder.zip(args.write.as_ref()) {
        folder.write(checkpoint_lists::files(
            &survey,
            bucket.as_mut(),
            &document.render(Format::Markdown, Detail::Full)?,
        ))?;
        console::note(&format!("wrote the lists to {}. Nothing was deleted or applied.", path.display()));
    }
    destination.warn_of_gaps(&document.header);
    destination.write(&document, detail)
}
