//! The history store as a whole: the format of the crate `store`, in the blob storage of the crate `blobs`.

use std::path::Path;
use std::thread;
use std::time::Duration;

use blobs::BlobStorage;
use model::{Limit, Month, Span, Spans, fingerprint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use store::{DAYS, DayFile, FORMAT, FormatError, MARKER, Marker, Receipt, STATEMENTS, Stretch};

use crate::error::{Error, Result};

/// Each try that is lost was won by another collector, so this many mean that something else is wrong.
const MOST_TRIES: u32 = 30;
/// Some stores have statements with a line for each node and team, which are larger than any file that is written.
const CLOSED_MONTH: Limit = Limit::mebibytes("it", 16 * 1024);

/// A store that is known to be of a format that can be read.
pub struct HistoryStore {
    storage: Box<dyn BlobStorage>,
    place: String,
    /// Whether it holds the demo's fleet.
    pub is_synthetic: bool,
}

/// The file of a closed statement.
#[derive(Deserialize, Serialize)]
struct Closed<'a> {
    format: u32,
    checksum: String,
    #[serde(borrow)]
    statement: &'a RawValue,
}

impl HistoryStore {
    /// The store at `place`.
    pub fn open(place: &Path, region: Option<&str>) -> Result<Self> {
        let mut history_store = Self::at(place, region)?;
        match history_store.marker()? {
            Some(marker) => history_store.is_synthetic = marker.synthetic,
            None if !history_store.day_files()?.is_empty() => {}
            None => {
                return Err(Error::Failed(format!(
                    "there is no store at {}. `gpuspend collect --store` makes one",
                    history_store.place
                )));
            }
        }
        Ok(history_store)
    }

    /// The same, which is made if it is not there.
    pub fn open_to_write(place: &Path, region: Option<&str>, is_synthetic: bool) -> Result<Self> {
        let history_store = Self { is_synthetic, ..Self::at(place, region)? };
        match history_store.marker()? {
            None => _ = history_store.mark(false)?,
            Some(Marker { redacted: true, .. }) => {
                let place = &history_store.place;
                return Err(Error::usage(format!(
                    "the store at {place} is redacted, and takes nothing more. Give another"
                )));
            }
            Some(_) => {}
        }
        if history_store.marker()?.is_some_and(|marker| marker.synthetic != is_synthetic) {
            return Err(Error::usage(format!(
                "the demo and a real fleet can't share the store at {}. Give another",
                history_store.place
            )));
        }
        Ok(history_store)
    }

    /// A new store for a redacted history.
    pub fn create_redacted(place: &Path, region: Option<&str>, is_synthetic: bool) -> Result<Self> {
        let history_store = Self { is_synthetic, ..Self::at(place, region)? };
        if history_store.day_files()?.is_empty() && history_store.mark(true)? {
            return Ok(history_store);
        }
        let place = &history_store.place;
        Err(Error::usage(format!(
            "there is a store at {place} already, and --redact writes a new one. Give another place"
        )))
    }

    /// Writes the marker, and returns whether there was none.
    fn mark(&self, redacted: bool) -> Result<bool> {
        let marker = Marker { format: FORMAT, synthetic: self.is_synthetic, redacted };
        self.put(MARKER, serde_json::to_vec(&marker).map_err(Error::failed)?, None)
    }

    fn at(place: &Path, region: Option<&str>) -> Result<Self> {
        let storage = blobs::open_storage(place, region)?;
        Ok(Self { storage, place: place.to_string_lossy().trim_end_matches('/').to_owned(), is_synthetic: false })
    }

    fn marker(&self) -> Result<Option<Marker>> {
        let marker: Option<Marker> = self.json(MARKER)?;
        let refuse = |error| Error::Failed(format!("the store at {} can't be used: {error}", self.place));
        marker.as_ref().map_or(Ok(()), |marker| FormatError::check(marker.format)).map_err(refuse)?;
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
    pub fn read<T>(
        &self,
        file: &DayFile,
        decode: impl FnOnce(Vec<u8>) -> Result<T, FormatError>,
    ) -> Result<Result<T, String>> {
        match self.storage.get(&file.path()) {
            Ok(Some((bytes, _))) => self.unless_newer(file, decode(bytes)),
            Ok(None) => Ok(Err("it is gone".to_owned())),
            Err(cause) => Ok(Err(cause)),
        }
    }

    fn unless_newer<T>(&self, file: &DayFile, decoded: Result<T, FormatError>) -> Result<Result<T, String>> {
        match decoded {
            Err(FormatError::Damaged(cause)) => Ok(Err(cause)),
            other => other.map(Ok).map_err(|error| self.unusable(&file.path(), error)),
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

    /// The time of `day` that was fetched from `source`, is still stored whole, and has data for each of its clusters.
    pub fn collected(&self, source: u64, day: Span) -> Result<Spans> {
        let receipt = self.receipt(source, day)?;
        let mut stored = std::collections::BTreeMap::new();
        for cluster in receipt.clusters() {
            let file = DayFile { cluster: cluster.clone(), day };
            let stretch = self.read(&file, Stretch::decode)?.unwrap_or_default();
            let covered = stretch.covered.clone();
            stored.insert(cluster, ingest::time_with_data(&stretch.into_parts().0, &covered));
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
            Ok(Some(serde_json::to_vec(&receipt).map_err(Error::failed)?))
        })
    }

    /// The months that are closed.
    pub fn closed_months(&self) -> Result<Vec<Month>> {
        let month = |path: &String| Month::parse(path.rsplit('/').next()?.strip_suffix(".json")?);
        Ok(self.list(STATEMENTS)?.iter().filter_map(month).collect())
    }

    /// The statement of `month`, if it is closed.
    pub fn closed<S: DeserializeOwned>(&self, month: Month) -> Result<Option<S>> {
        let path = store::statement_path(&month.to_string());
        let file = self.storage.get_within(&path, CLOSED_MONTH).map_err(|cause| self.failed("read", &path, cause))?;
        let Some((bytes, _)) = file else { return Ok(None) };
        let Closed { format, checksum, statement } = self.parsed(&path, &bytes)?;
        FormatError::check(format).map_err(|error| self.unusable(&path, error))?;
        let statement =
            Some(statement).filter(|json| sum(json) == checksum).and_then(|json| serde_json::from_str(json.get()).ok());
        statement.map(Some).ok_or_else(|| {
            Error::Failed(format!("{} was changed after it was closed. Restore it from a backup", self.name_of(&path)))
        })
    }

    /// Freezes `statement`, unless its month is closed already.
    pub fn close(&self, month: Month, statement: &impl Serialize) -> Result<()> {
        let json = serde_json::value::to_raw_value(statement).map_err(Error::failed)?;
        let closed = Closed { format: FORMAT, checksum: sum(&json), statement: &json };
        self.put(&store::statement_path(&month.to_string()), serde_json::to_vec(&closed).map_err(Error::failed)?, None)
            .map(drop)
    }

    fn rewrite(&self, path: &str, mut change: impl FnMut(Option<Vec<u8>>) -> Result<Option<Vec<u8>>>) -> Result<()> {
        for tries in 0..MOST_TRIES {
            let (old, version) = self.storage.get(path).map_err(|cause| self.failed("read", path, cause))?.unzip();
            let Some(new) = change(old)? else { return Ok(()) };
            if self.put(path, new, version.as_ref())? {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(20) * tries);
        }
        Err(self.failed("write", path, "it changes all the time. Run fewer collectors".to_owned()))
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.get(path)?.map(|bytes| self.parsed(path, &bytes)).transpose()
    }

    fn parsed<'b, T: Deserialize<'b>>(&self, path: &str, bytes: &'b [u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|error| self.failed("read", path, format!("it is damaged ({error})")))
    }

    fn get(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.storage.get(path).map_err(|cause| self.failed("read", path, cause))?.map(|(bytes, _)| bytes))
    }

    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&blobs::Version>) -> Result<bool> {
        self.storage.put(path, bytes, old).map_err(|cause| self.failed("write", path, cause))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.storage.list(folder).map_err(|cause| self.failed("list", folder, cause))
    }

    fn unusable(&self, path: &str, error: FormatError) -> Error {
        Error::Failed(format!("{} can't be used: {error}", self.name_of(path)))
    }

    fn failed(&self, verb: &str, path: &str, cause: String) -> Error {
        Error::Failed(format!("can't {verb} {}: {cause}", self.name_of(path)))
    }
}

/// One that is damaged only makes its day be fetched again.
fn receipt(bytes: Option<Vec<u8>>) -> Receipt {
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn sum(statement: &RawValue) -> String {
    format!("{:016x}", fingerprint(statement.get().as_bytes()))
}
