//! A token for Azure Monitor, from a pod's workload identity or from the Azure CLI.

use std::io::Read;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use http::Request;
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use transport::{Address, Connection, Transport, excerpt};

use crate::command::output;

const RESOURCE: &str = "https://prometheus.monitor.azure.com";
const AUTHORITY: &str = "https://login.microsoftonline.com";
const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_REPLY: u64 = 1 << 20;

#[derive(Deserialize)]
struct Reply {
    access_token: Option<String>,
    error_description: Option<String>,
}

/// A bearer token for Azure Monitor.
pub fn azure_token() -> Result<String, String> {
    if let Ok(path) = env::var("AZURE_FEDERATED_TOKEN_FILE") {
        return exchange(&path).map_err(|cause| format!("Azure's workload identity gave no token: {cause}"));
    }
    let arguments = ["account", "get-access-token", "--resource", RESOURCE, "--query", "accessToken", "-o", "tsv"];
    output(Command::new(if cfg!(windows) { "az.cmd" } else { "az" }).args(arguments), "`az account get-access-token`")?
        .ok_or_else(|| "the Azure CLI, `az`, is not on PATH, and there is no workload identity".to_owned())
}

/// Trades the service account's token in the file at `path` for one of Entra's.
fn exchange(path: &str) -> Result<String, String> {
    let variable = |name: &str| env::var(name).map_err(|_| format!("{name} is not set"));
    let assertion = fs::read_to_string(path).map_err(|error| format!("{path} can't be read: {error}"))?;
    let authority = env::var("AZURE_AUTHORITY_HOST").unwrap_or_else(|_| AUTHORITY.to_owned());
    let address = authority.parse::<Address>().ok().filter(|address| address.is_encrypted() || address.is_loopback());
    let address = address.ok_or("AZURE_AUTHORITY_HOST is not an https URL")?;
    let form = form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "client_credentials")
        .append_pair("client_id", &variable("AZURE_CLIENT_ID")?)
        .append_pair("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
        .append_pair("client_assertion", assertion.trim())
        .append_pair("scope", &format!("{RESOURCE}/.default"))
        .finish();
    let url = format!("{}/{}/oauth2/v2.0/token", authority.trim_end_matches('/'), variable("AZURE_TENANT_ID")?);
    let request = Request::post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.into_bytes());
    let failed = |cause: &dyn std::fmt::Display| format!("{address} {cause}");
    let connection = Connection::new(&address, &Transport::default()).map_err(|error| failed(&error))?;
    let request = request.map_err(|_| "AZURE_TENANT_ID is not a tenant's ID")?;
    let response = connection.send(request, TIMEOUT).map_err(|error| failed(&error))?;
    let status = response.status();
    let reply: Reply = serde_json::from_reader(response.take(LONGEST_REPLY))
        .map_err(|_| failed(&format_args!("answered {status}, and not with a token")))?;
    let refusal = reply.error_description.unwrap_or_default().replace(assertion.trim(), "(hidden)");
    reply.access_token.ok_or_else(|| failed(&format_args!("answered {status}. {}", excerpt(&refusal))))
}
