//! Credentials from AWS, Google and Azure, and from the user's own command.

mod azure;
mod command;

use std::env;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Request};
use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::HttpRequestBody;
use serde::Deserialize;
use settings::Cloud;
use transport::{root_cause, shared_runtime};

pub use self::azure::azure_token;
use self::command::output;
pub use self::command::shell_output;

/// Away from the cloud, its metadata service takes minutes to fail.
const TIMEOUT: Duration = Duration::from_secs(30);
const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/monitoring.read";
/// With any of these set, AWS's own tools take their keys from the environment too.
const AWS_VARIABLES: [&str; 4] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];

/// The cloud whose managed backend is at `host`.
pub fn cloud_of_host(host: &str) -> Option<Cloud> {
    match host {
        "monitoring.googleapis.com" => Some(Cloud::Google),
        _ if host.ends_with(".prometheus.monitor.azure.com") => Some(Cloud::Azure),
        _ => region_in(host).map(|_| Cloud::Aws),
    }
}

fn region_in(host: &str) -> Option<&str> {
    let before =
        [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"].iter().find_map(|domain| host.strip_suffix(domain))?;
    before.split('.').skip_while(|part| !part.starts_with("aps-workspaces")).nth(1)
}

/// The region to sign for: the stated one, the one in `host`, or that of the environment.
pub fn aws_region(stated: Option<&str>, host: &str) -> Result<String, String> {
    let from_env = || ["AWS_REGION", "AWS_DEFAULT_REGION"].iter().find_map(|name| env::var(name).ok());
    let region = stated.or(region_in(host)).map(str::to_owned).or_else(from_env);
    let is_valid =
        |region: &String| !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    region.filter(is_valid).ok_or_else(|| "SigV4 needs a region. Give --aws-region, or set AWS_REGION".to_owned())
}

/// Signs requests for a service of Amazon's.
pub struct Signer {
    keys: AwsCredential,
    service: &'static str,
    /// The region that it signs for.
    pub region: String,
}

/// What `aws configure export-credentials` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Exported {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
}

impl Signer {
    /// Keys from the environment, else from the AWS CLI, which knows profiles and SSO, else if it `may_ask_instance` from that.
    pub fn new(service: &'static str, region: &str, may_ask_instance: bool) -> Result<Self, String> {
        let has_variables = AWS_VARIABLES.iter().any(|name| env::var_os(name).is_some());
        let export = || {
            output(Command::new("aws").args(["configure", "export-credentials"]), "`aws configure export-credentials`")
        };
        let keys = match if has_variables { None } else { export()? } {
            Some(json) => {
                let exported: Exported = serde_json::from_str(&json).map_err(|_| "the AWS CLI printed no keys")?;
                AwsCredential {
                    key_id: exported.access_key_id,
                    secret_key: exported.secret_access_key,
                    token: exported.session_token,
                }
            }
            None if !has_variables && !may_ask_instance => {
                return Err("there are no keys for it. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned());
            }
            None => within_timeout("AWS", async {
                // The library offers its chain of credentials only through a bucket, which is never asked.
                let bucket = AmazonS3Builder::from_env().with_region(region).with_bucket_name("none").build()?;
                let keys = bucket.credentials().get_credential().await?;
                let (key_id, secret_key, token) = (keys.key_id.clone(), keys.secret_key.clone(), keys.token.clone());
                Ok::<_, object_store::Error>(AwsCredential { key_id, secret_key, token })
            })?,
        };
        let signer = Self { keys, service, region: region.to_owned() };
        let is_sendable = signer.secrets().all(|text| HeaderValue::from_str(text).is_ok() && text.is_ascii());
        is_sendable.then_some(signer).ok_or_else(|| "an AWS key has a line break or another odd character".to_owned())
    }

    /// Its keys, so that a message can hide them.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        [&self.keys.key_id, &self.keys.secret_key].into_iter().chain(&self.keys.token)
    }

    /// Its keys, for the library's own client.
    pub fn credentials(&self) -> AwsCredentialProvider {
        let AwsCredential { key_id, secret_key, token } = &self.keys;
        let keys = AwsCredential { key_id: key_id.clone(), secret_key: secret_key.clone(), token: token.clone() };
        Arc::new(StaticCredentialProvider::new(keys))
    }

    /// Adds the signature to `request`.
    pub fn sign(&self, request: &mut Request<Vec<u8>>) -> Result<(), String> {
        let mut signed = request.clone().map(HttpRequestBody::from);
        AwsAuthorizer::new(&self.keys, self.service, &self.region)
            .try_authorize(&mut signed, None)
            .map_err(|error| root_cause(&error))?;
        *request.headers_mut() = std::mem::take(signed.headers_mut());
        Ok(())
    }
}

/// A bearer token for Google's Managed Service for Prometheus.
pub fn google_token() -> Result<String, String> {
    within_timeout("Google", async {
        Ok::<_, gcp_auth::Error>(gcp_auth::provider().await?.token(&[GOOGLE_SCOPE]).await?.as_str().to_owned())
    })
}

fn within_timeout<T, E: std::error::Error + 'static>(
    cloud: &str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, String> {
    match shared_runtime()?.block_on(async { tokio::time::timeout(TIMEOUT, work).await }) {
        Ok(result) => {
            result.map_err(|error| format!("{cloud} gave none ({})", transport::excerpt(&root_cause(&error))))
        }
        Err(_) => Err(format!("none for {cloud} was found in the environment, and no metadata service answers")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clouds_own_hosts_get_its_credentials() {
        let cases = [
            ("aps-workspaces.eu-west-1.amazonaws.com", Some(Cloud::Aws)),
            ("vpce-1.aps-workspaces.eu-west-1.vpce.amazonaws.com", Some(Cloud::Aws)),
            ("monitoring.googleapis.com", Some(Cloud::Google)),
            ("gpus-a1b2.eastus.prometheus.monitor.azure.com", Some(Cloud::Azure)),
            ("aps-workspaces.eu-west-1.example.com", None),
            ("prometheus.elb.eu-west-1.amazonaws.com", None),
            ("monitoring.googleapis.com.example.com", None),
        ];
        cases.into_iter().for_each(|(host, cloud)| assert_eq!(cloud_of_host(host), cloud, "{host}"));
        assert_eq!(aws_region(None, cases[1].0).unwrap(), "eu-west-1");
    }
}
