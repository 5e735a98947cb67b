use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{ClientOptions, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion};
use tokio::runtime::Runtime;
use transport::{CONNECT_TIMEOUT, READ_TIMEOUT, excerpt, root_cause, shared_runtime};

use super::{BlobStorage, Version, check_size};
use crate::error::BlobError;
use crate::location::{BucketOptions, Location};

pub(super) struct Prefix {
    bucket: Box<dyn ObjectStore>,
    /// Empty, or with a slash at its end.
    prefix: String,
    secrets: Vec<String>,
    runtime: &'static Runtime,
}

impl Prefix {
    pub fn open(url: &str, region: Option<&str>) -> Result<Self, BlobError> {
        let runtime = shared_runtime().map_err(BlobError::Address)?;
        let unusable = |error: Error| BlobError::Address(excerpt(&error.to_string()));
        let retry = RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        let options = ClientOptions::new().with_timeout(READ_TIMEOUT).with_connect_timeout(CONNECT_TIMEOUT);
        if let Some(path) = url.strip_prefix("gs://") {
            let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
            let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(name).with_retry(retry);
            let bucket = Box::new(builder.with_client_options(options).build().map_err(unusable)?);
            return Ok(Self { bucket, prefix: Location::folder(prefix), secrets: Vec::new(), runtime });
        }
        let Location { name, prefix, endpoint, signer, .. } =
            Location::of(url, &BucketOptions { endpoint: None, region })?;
        let builder = AmazonS3Builder::new().with_bucket_name(name).with_region(&signer.region).with_retry(retry);
        let builder = builder.with_client_options(options.with_allow_http(true)).with_credentials(signer.credentials());
        let builder = endpoint.iter().fold(builder, |builder, endpoint| builder.with_endpoint(endpoint.to_string()));
        let bucket = Box::new(builder.build().map_err(unusable)?);
        Ok(Self { bucket, prefix, secrets: signer.secrets().cloned().collect(), runtime })
    }

    /// Parsed, since the library would escape a name that is escaped already.
    fn key(&self, path: &str) -> Result<Path, String> {
        Path::parse(format!("{}{path}", self.prefix)).map_err(|error| error.to_string())
    }

    /// Runs one request, and logs it. `size` gives the bytes that it moved.
    fn send<T>(
        &self,
        verb: &str,
        key: &Path,
        request: impl Future<Output = Result<T, Error>>,
        size: impl FnOnce(&T) -> usize,
    ) -> Result<T, Error> {
        let (began, outcome) = (Instant::now(), self.runtime.block_on(request));
        let summary = outcome.as_ref().map_or("failed".to_owned(), |answer| format!("{} bytes", size(answer)));
        tracing::debug!("{verb} {:?} in the bucket: {summary}, {} ms", key.as_ref(), began.elapsed().as_millis());
        outcome
    }

    fn cause(&self, error: &Error) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        excerpt(&secrets.fold(root_cause(error), |words, secret| words.replace(secret, "…")))
    }
}

impl BlobStorage for Prefix {
    fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        let prefix = self.key(folder)?;
        let listing = self.bucket.list(Some(&prefix)).map_ok(|object| object.location).try_collect::<Vec<_>>();
        let keys = self.send("LIST", &prefix, listing, |keys| keys.iter().map(|key| key.as_ref().len()).sum());
        let keys = keys.map_err(|error| self.cause(&error))?;
        Ok(keys.iter().filter_map(|key| key.as_ref().strip_prefix(&self.prefix)).map(str::to_owned).collect())
    }

    fn get_within(&self, path: &str, limit: model::Limit) -> Result<Option<(Vec<u8>, Version)>, String> {
        let key = self.key(path)?;
        let request = async {
            let found = self.bucket.get(&key).await?;
            limit
                .check(found.meta.size)
                .map_err(|limit| Error::Generic { store: "the bucket", source: limit.into() })?;
            let version = Version { tag: found.meta.e_tag.clone(), generation: found.meta.version.clone() };
            Ok((Vec::from(found.bytes().await?), version))
        };
        match self.send("GET", &key, request, |(bytes, _)| bytes.len()) {
            Ok(found) => Ok(Some(found)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.cause(&error)),
        }
    }

    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&Version>) -> Result<bool, String> {
        check_size(&bytes)?;
        let update =
            |old: &Version| PutMode::Update(UpdateVersion { e_tag: old.tag.clone(), version: old.generation.clone() });
        let mode = old.map_or(PutMode::Create, update);
        let (key, size) = (self.key(path)?, bytes.len());
        match self.send("PUT", &key, self.bucket.put_opts(&key, bytes.into(), mode.into()), |_| size) {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(false),
            Err(error) => Err(self.cause(&error)),
        }
    }
}
