//! Where a prefix of an S3-compatible bucket is, and the keys for it.

use std::env;

use credentials::Signer;
use percent_encoding::percent_decode_str;
use transport::Address;

use crate::error::BlobError;

/// Where a bucket is, if not at AWS in the region of the environment.
#[derive(Default)]
pub struct BucketOptions<'a> {
    /// The URL of the server.
    pub endpoint: Option<&'a str>,
    /// The bucket's region.
    pub region: Option<&'a str>,
}

pub(crate) struct Location {
    pub name: String,
    /// Empty, or with a slash at its end.
    pub prefix: String,
    /// The server, unless it is AWS.
    pub endpoint: Option<Address>,
    pub address: Address,
    pub signer: Signer,
}

impl Location {
    /// That of `s3://BUCKET/PREFIX`, or of `https://SERVER/BUCKET/PREFIX`.
    pub fn of(url: &str, options: &BucketOptions) -> Result<Self, BlobError> {
        let wrong = |what: &str| {
            BlobError::Address(format!(
                "{what}. Give s3://BUCKET/PREFIX, or https://SERVER/BUCKET/PREFIX if it is not at AWS"
            ))
        };
        let variable =
            |names: [&str; 2]| names.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (endpoint, path) = match (&*scheme.to_ascii_lowercase(), rest.split_once('/')) {
            ("s3" | "s3a", _) => (
                options.endpoint.map(str::to_owned).or_else(|| variable(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])),
                rest.into(),
            ),
            ("http" | "https", Some((host, path))) if !host.ends_with(".amazonaws.com") => {
                (Some(format!("{scheme}://{host}")), percent_decode_str(path).decode_utf8_lossy())
            }
            _ => return Err(wrong("that URL names no bucket of S3's kind")),
        };
        let (name, prefix) = path.split_once('/').unwrap_or((&path, ""));
        let is_name = |text: &str| {
            !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if !is_name(name) || prefix.contains(char::is_control) {
            return Err(wrong("the bucket's name or prefix is not valid"));
        }
        let region = options.region.map(str::to_owned).or_else(|| variable(["AWS_REGION", "AWS_DEFAULT_REGION"]));
        let region = Some(region.unwrap_or_else(|| "us-east-1".to_owned()))
            .filter(|region| is_name(region))
            .ok_or_else(|| wrong("the region is not valid"))?;
        let parse =
            |text: String| text.parse::<Address>().map_err(|_| wrong("the endpoint is not an http:// or https:// URL"));
        let endpoint = endpoint.map(parse).transpose()?;
        let address = endpoint.clone().map_or_else(|| parse(at_aws(&region)), Ok)?;
        // The keys of an instance are for AWS alone.
        let signer = Signer::new("s3", &region, endpoint.is_none())
            .map_err(|cause| BlobError::Unreadable { place: format!("s3://{path}"), cause })?;
        Ok(Self { name: name.to_owned(), prefix: Self::folder(prefix), endpoint, address, signer })
    }

    pub fn folder(prefix: &str) -> String {
        if prefix.is_empty() || prefix.ends_with('/') { prefix.to_owned() } else { format!("{prefix}/") }
    }
}

pub(crate) fn at_aws(region: &str) -> String {
    format!("https://s3.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
}
