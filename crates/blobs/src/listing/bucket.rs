//! The three GET requests that are needed of S3. `object_store` shows neither storage classes nor lifecycle rules.

use credentials::Signer;
use http::{Request, StatusCode};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use transport::{Address, Connection, ConnectionError, READ_TIMEOUT, Retry, Transport, excerpt, retry};

use super::xml::Element;
use super::{Listed, Listing, read_small};
use crate::error::BlobError;
use crate::location::{BucketOptions, Location, at_aws};

const ATTEMPTS: u32 = 4;
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const COLD_CLASSES: [&str; 5] = ["GLACIER", "GLACIER_IR", "DEEP_ARCHIVE", "COLDLINE", "ARCHIVE"];

/// A prefix in a bucket.
pub struct Bucket {
    /// The bucket's name.
    pub name: String,
    /// Empty, or with a slash at its end.
    pub prefix: String,
    /// The server, unless it is AWS.
    pub endpoint: Option<Address>,
    connection: Connection,
    signer: Signer,
}

/// Why a request failed.
struct Refusal {
    /// S3's name for the error.
    code: Option<String>,
    cause: String,
    may_pass: bool,
}

impl Bucket {
    /// The prefix at `s3://BUCKET/PREFIX`, or at `https://SERVER/BUCKET/PREFIX`. Nothing is sent to it yet.
    pub fn open(url: &str, options: &BucketOptions) -> Result<Self, BlobError> {
        let Location { name, prefix, endpoint, address, signer } = Location::of(url, options)?;
        let connection = Connection::new(&address, &Transport::default()).map_err(|error| BlobError::Unreadable {
            place: format!("s3://{name}/{prefix}"),
            cause: error.to_string(),
        })?;
        Ok(Self { name, prefix, endpoint, connection, signer })
    }

    /// The bucket's lifecycle rules as the AWS CLI spells them, or why they can't be read.
    pub fn lifecycle(&mut self) -> Result<Vec<Value>, String> {
        match self.document("lifecycle=", "LifecycleConfiguration") {
            Ok(element) => Ok(element.all("Rule").map(Element::as_json).collect()),
            Err(refusal) if refusal.code.as_deref() == Some("NoSuchLifecycleConfiguration") => Ok(Vec::new()),
            Err(refusal) => Err(refusal.cause),
        }
    }

    fn document(&mut self, query: &str, root: &str) -> Result<Element, Refusal> {
        let parse = |bytes: Vec<u8>| Element::parse(&bytes).filter(|element| element.name == root);
        self.get(&format!("?{query}"), parse)
    }

    fn get<T>(&mut self, target: &str, parse: impl Fn(Vec<u8>) -> Option<T>) -> Result<T, Refusal> {
        let garbled =
            || Refusal { code: None, cause: "the server does not answer as S3 does".to_owned(), may_pass: true };
        retry(
            || self.get_once(target).and_then(|bytes| parse(bytes).ok_or_else(garbled)),
            |refusal| Retry { attempts: if refusal.may_pass { ATTEMPTS } else { 1 }, after: None },
        )
    }

    fn get_once(&mut self, target: &str) -> Result<Vec<u8>, Refusal> {
        let failed = |may_pass, cause: String| Refusal { code: None, cause, may_pass };
        let server = self.endpoint.as_ref().map_or_else(|| at_aws(&self.signer.region), Address::to_string);
        let request = Request::get(format!("{server}/{}{target}", self.name)).body(Vec::new());
        let mut request = request.map_err(|error| failed(false, error.to_string()))?;
        self.signer.sign(&mut request).map_err(|cause| failed(false, cause))?;
        let unanswered =
            |error: ConnectionError| failed(matches!(error, ConnectionError::CutOff(_)), format!("{server} {error}"));
        let response = self.connection.send(request, READ_TIMEOUT).map_err(unanswered)?;
        let status = response.status();
        if status == StatusCode::OK {
            return read_small(response).map_err(|error| failed(true, error.to_string()));
        }
        let is_elsewhere = |region: &&str| {
            *region != self.signer.region && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let region = response.header("x-amz-bucket-region").filter(is_elsewhere).map(str::to_owned);
        let may_pass = region.is_some()
            || status == StatusCode::TOO_MANY_REQUESTS
            || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED);
        region.into_iter().for_each(|region| self.signer.region = region);
        let error = Element::parse(&response.complaint()).unwrap_or_default();
        let words =
            [error.text_of("Code"), error.text_of("Message")].into_iter().flatten().collect::<Vec<_>>().join(": ");
        let words = self
            .signer
            .secrets()
            .filter(|secret| !secret.is_empty())
            .fold(words, |words, secret| words.replace(secret, "…"));
        let cause = excerpt(&format!("the server answered {status}. {words}"));
        Err(Refusal { code: error.text_of("Code").map(str::to_owned), cause, may_pass })
    }
}

impl Listing for Bucket {
    fn root(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix)
    }

    fn list(&mut self, visit: &mut dyn FnMut(Listed)) -> Result<(), BlobError> {
        let (root, prefix) = (self.root(), self.prefix.clone());
        let unreadable = |cause: &str| BlobError::Unreadable { place: root.clone(), cause: cause.to_owned() };
        let (first, mut tokens) = (
            format!("encoding-type=url&list-type=2&prefix={}", utf8_percent_encode(&prefix, IN_QUERY)),
            Vec::<String>::new(),
        );
        loop {
            let from =
                tokens.last().map(|token| format!("continuation-token={}&", utf8_percent_encode(token, IN_QUERY)));
            let page = self
                .document(&(from.unwrap_or_default() + &first), "ListBucketResult")
                .map_err(|refusal| unreadable(&refusal.cause))?;
            let is_encoded = page.text_of("EncodingType") == Some("url");
            for object in page.all("Contents") {
                let (key, bytes, modified) =
                    fields(object).ok_or_else(|| unreadable("an object is listed without its key, size or time"))?;
                let key = if is_encoded {
                    percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned()
                } else {
                    key.to_owned()
                };
                let is_cold = object.text_of("StorageClass").is_some_and(|class| COLD_CLASSES.contains(&class));
                // A key that ends in a slash only stands for a folder.
                if let Some(path) = key.strip_prefix(&prefix).filter(|path| !path.is_empty() && !path.ends_with('/')) {
                    visit(Listed::File { path, bytes, modified: modified.into(), is_cold });
                }
            }
            if page.text_of("IsTruncated") != Some("true") {
                return Ok(());
            }
            let next = page
                .text_of("NextContinuationToken")
                .filter(|next| !next.is_empty() && tokens.iter().all(|seen| seen != next));
            tokens.push(
                next.ok_or_else(|| unreadable("the listing is cut short, and does not say where it goes on"))?
                    .to_owned(),
            );
        }
    }

    fn read(&mut self, path: &str) -> Option<Vec<u8>> {
        self.get(&format!("/{}", utf8_percent_encode(&format!("{}{path}", self.prefix), IN_PATH)), Some).ok()
    }
}

fn fields(object: &Element) -> Option<(&str, u64, Timestamp)> {
    Some((object.text_of("Key")?, object.text_of("Size")?.parse().ok()?, object.text_of("LastModified")?.parse().ok()?))
}
