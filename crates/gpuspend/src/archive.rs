//! The store as a whole: its format from `store`, on a shelf from `sources`.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use model::{Month, Span, Spans, fingerprint};
use report::documents::Statement;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sources::{Shelf, TreeError};
use store::{DAYS, DayFile, FORMAT, FormatError, MARKER, Marker, Receipt, STATEMENTS, Stretch};

use crate::BadUsage;

/// Each try that is lost was won by another collector, so this many mean that something else is wrong.
const MOST_TRIES: u32 = 30;

/// A store that is known to be of a format that can be read.
pub struct Archive {
    shelf: Box<dyn Shelf>,
    place: String,
    /// Whether it holds the demo's fleet.
    pub is_synthetic: bool,
}

/// The file of a closed statement.
#[derive(Deserialize, Serialize)]
struct Closed {
    format: u32,
    checksum: String,
    statement: Box<RawValue>,
}

impl Archive {
    /// The store at `place`.
    pub fn open(place: &Path, region: Option<&str>) -> Result<Self> {
        let mut archive = Self::at(place, region)?;
        match archive.marker()? {
            Some(marker) => archive.is_synthetic = marker.synthetic,
            None if !archive.day_files()?.is_empty() => {}
            None => bail!("there is no store at {}. `gpuspend collect --store` makes one", archive.place),
        }
        Ok(archive)
    }

    /// The same, which is made if it is not there.
    pub fn open_to_write(place: &Path, region: Option<&str>, is_synthetic: bool) -> Result<Self> {
        let archive = Self { is_synthetic, ..Self::at(place, region)? };
        if archive.marker()?.is_none() {
            archive.put(MARKER, serde_json::to_vec(&Marker { format: FORMAT, synthetic: is_synthetic })?, None)?;
        }
        if archive.marker()?.is_some_and(|marker| marker.synthetic != is_synthetic) {
            return Err(BadUsage::error(format!(
                "the demo and a real fleet can't share the store at {}. Give another",
                archive.place
            )));
        }
        Ok(archive)
    }

    fn at(place: &Path, region: Option<&str>) -> Result<Self> {
        let shelf = sources::open_shelf(place, region).map_err(bad_place)?;
        Ok(Self { shelf, place: place.to_string_lossy().trim_end_matches('/').to_owned(), is_synthetic: false })
    }

    fn marker(&self) -> Result<Option<Marker>> {
        let marker: Option<Marker> = self.json(MARKER)?;
        let refuse = || format!("the store at {} can't be used", self.place);
        marker.as_ref().map_or(Ok(()), |own| FormatError::check(own.format)).with_context(refuse)?;
        Ok(marker)
    }

    /// The full name of the file at `path`.
    pub fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.place)
    }

    /// The file of each cluster and day, in that order.
    pub fn day_files(&self) -> Result<Vec<DayFile>> {
        let mut files: Vec<DayFile> = self.list(DAYS)?.iter().filter_map(|path| DayFile::at(path)).collect();
        files.sort();
        Ok(files)
    }

    /// What `decode` makes of a file, or why it can't be read. One of a newer format is an error of the whole.
    pub fn read<T>(&self, file: &DayFile, decode: fn(Vec<u8>) -> Result<T, FormatError>) -> Result<Result<T, String>> {
        match self.shelf.get(&file.path()) {
            Ok(Some((bytes, _))) => self.unless_newer(file, decode(bytes)),
            Ok(None) => Ok(Err("it is gone".to_owned())),
            Err(cause) => Ok(Err(cause)),
        }
    }

    fn unless_newer<T>(&self, file: &DayFile, decoded: Result<T, FormatError>) -> Result<Result<T, String>> {
        match decoded {
            Err(FormatError::Damaged(cause)) => Ok(Err(cause)),
            other => other.map(Ok).with_context(|| format!("{} can't be used", self.name_of(&file.path()))),
        }
    }

    /// Replaces a file by what `change` makes of it, again and again until no other collector has come between.
    /// Returns where a damaged file was put.
    pub fn update(
        &self,
        file: &DayFile,
        mut change: impl FnMut(Stretch) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<String>> {
        let mut set_aside = None;
        self.rewrite(&file.path(), |old| {
            let Some(old) = old else { return change(Stretch::default()) };
            let stored = self.unless_newer(file, Stretch::decode(old.clone()))?;
            if stored.is_err() {
                let aside = format!("damaged/{:016x}.parquet", fingerprint(&old));
                self.put(&aside, old, None)?;
                set_aside = Some(self.name_of(&aside));
            }
            change(stored.unwrap_or_default())
        })?;
        Ok(set_aside)
    }

    /// The time of `day` that was fetched from `source`, and is still stored whole.
    pub fn collected(&self, source: u64, day: Span) -> Result<Spans> {
        let receipt = self.receipt(source, day)?;
        let mut stored = std::collections::BTreeMap::new();
        for cluster in receipt.clusters() {
            let file = DayFile { cluster: cluster.clone(), day };
            stored.insert(cluster, self.read(&file, Stretch::covered_by)?.unwrap_or_default());
        }
        Ok(receipt.honoured(|cluster| stored.get(cluster).cloned().unwrap_or_default()))
    }

    /// What was fetched from `source` for `day`.
    pub fn receipt(&self, source: u64, day: Span) -> Result<Receipt> {
        Ok(receipt(self.get(&store::receipt_path(source, day))?))
    }

    /// Notes that `span` was fetched from `source`, and is in the files of `clusters`.
    pub fn note(&self, source: u64, span: Span, clusters: &[model::Name]) -> Result<()> {
        self.rewrite(&store::receipt_path(source, store::day_of(span.start)), |old| {
            let mut receipt = receipt(old);
            receipt.add(span, clusters.to_vec());
            Ok(Some(serde_json::to_vec(&receipt)?))
        })
    }

    /// The months that are closed.
    pub fn closed_months(&self) -> Result<Vec<Month>> {
        let month = |path: &String| Month::parse(path.rsplit('/').next()?.strip_suffix(".json")?);
        Ok(self.list(STATEMENTS)?.iter().filter_map(month).collect())
    }

    /// The statement of `month`, if it is closed.
    pub fn closed(&self, month: Month) -> Result<Option<Statement>> {
        let path = store::statement_path(&month.to_string());
        let Some(Closed { format, checksum, statement }) = self.json(&path)? else { return Ok(None) };
        FormatError::check(format).with_context(|| format!("{} can't be used", self.name_of(&path)))?;
        let statement =
            Some(statement).filter(|own| sum(own) == checksum).and_then(|own| serde_json::from_str(own.get()).ok());
        statement
            .map(Some)
            .ok_or_else(|| anyhow!("{} was changed after it was closed. Restore it from a backup", self.name_of(&path)))
    }

    /// Freezes `statement`, unless its month is closed already.
    pub fn close(&self, statement: &Statement) -> Result<()> {
        let own = serde_json::value::to_raw_value(statement)?;
        let closed = Closed { format: FORMAT, checksum: sum(&own), statement: own };
        self.put(&store::statement_path(&statement.month), serde_json::to_vec(&closed)?, None).map(drop)
    }

    fn rewrite(&self, path: &str, mut change: impl FnMut(Option<Vec<u8>>) -> Result<Option<Vec<u8>>>) -> Result<()> {
        for tries in 0..MOST_TRIES {
            let (old, version) = self.shelf.get(path).map_err(|cause| self.failed("read", path, cause))?.unzip();
            let Some(new) = change(old)? else { return Ok(()) };
            if self.put(path, new, version.as_ref())? {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(20) * tries);
        }
        Err(self.failed("write", path, "it changes all the time. Run fewer collectors".to_owned()))
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let parsed = self.get(path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        parsed.map_err(|error| self.failed("read", path, format!("it is damaged ({error})")))
    }

    fn get(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.shelf.get(path).map_err(|cause| self.failed("read", path, cause))?.map(|(bytes, _)| bytes))
    }

    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&sources::Version>) -> Result<bool> {
        self.shelf.put(path, bytes, old).map_err(|cause| self.failed("write", path, cause))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.shelf.list(folder).map_err(|cause| self.failed("list", folder, cause))
    }

    fn failed(&self, verb: &str, path: &str, cause: String) -> anyhow::Error {
        anyhow!("can't {verb} {}: {cause}", self.name_of(path))
    }
}

/// A place that is named wrongly is bad usage, and one that can't be reached a failure.
pub(crate) fn bad_place(error: TreeError) -> anyhow::Error {
    if let TreeError::Address(cause) = error { BadUsage::error(cause) } else { error.into() }
}

/// One that is damaged only makes its day be fetched again.
fn receipt(bytes: Option<Vec<u8>>) -> Receipt {
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn sum(statement: &RawValue) -> String {
    format!("{:016x}", fingerprint(statement.get().as_bytes()))
}
