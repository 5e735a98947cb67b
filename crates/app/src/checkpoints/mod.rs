//! `checkpoints`, on a disk or in a bucket.

mod lists;

use blobs::{Bucket, BucketOptions, Disk};
use model::Time;
use report::documents::Checkpoints;
use report::{Detail, Format, Render};
use request::CheckpointQuery;
use settings::{Medium, Retention, Settings};

use crate::answers::checkpoints::{Surveyed, checkpoints};
use crate::error::{Error, Result};

pub(crate) fn run(query: &CheckpointQuery, settings: &Settings, now: Time) -> Result<Checkpoints> {
    let keep_last = query.keep_last.unwrap_or(settings.checkpoints.keep_last);
    let retention = &Retention { keep_last, ..settings.checkpoints.clone() };
    let options = BucketOptions { endpoint: query.endpoint.as_deref(), region: query.region.as_deref() };
    let opened = query.place.to_str().filter(|place| place.contains("://")).map(|url| Bucket::open(url, &options));
    let mut bucket = opened.transpose().map_err(loader::Error::from)?;
    let (medium, listed) = match &mut bucket {
        Some(bucket) => (Medium::Bucket, loader::survey(bucket, retention, now)),
        None => {
            (Medium::Volume, Disk::open(&query.place).and_then(|mut disk| loader::survey(&mut disk, retention, now)))
        }
    };
    let (survey, unreadable) = listed.map_err(Error::failed)?;
    let surveyed = Surveyed { survey: &survey, medium, retention, unreadable: &unreadable };
    let mut document = checkpoints(&surveyed, settings, query.with_each);
    if query.with_files {
        let report = document.render(Format::Markdown, Detail::Full).map_err(Error::failed)?;
        document.lists = lists::files(&survey, bucket.as_mut(), &report);
    }
    Ok(document)
}
