//! The routes for programs.

use std::io::{self, Cursor, Write};
use std::sync::Arc;
use std::time::Duration;

use app::{Error, Result, Status};
use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use report::documents::{Document, File};
use report::{Detail, Format, Render};
use request::Endpoint;
use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::openapi;
use crate::reply::{Reply, plain, status_of};
use crate::state::{Exchange, Server, Visit};

/// For a window's first read. It is less than a request may take.
pub(crate) const READ_WAIT: Duration = Duration::from_secs(25);

/// The endpoints that also answer as `/api/v1/NAME.csv`.
pub(crate) const WITH_CSV: [&str; 10] =
    ["audit", "cost", "cards", "plan", "inspect", "compare", "statement", "commit", "forecast", "queues"];

/// `/api/v1/NAME`, for each endpoint.
pub(crate) async fn answer(State(server): State<Arc<Server>>, Extension(visit): Extension<Visit>) -> Response {
    respond(server, visit, |exchange| {
        let route = exchange.current_url.path.strip_prefix("api/v1/").unwrap_or_default().to_owned();
        let of_csv = route.strip_suffix(".csv").filter(|name| WITH_CSV.contains(name));
        let endpoint = Endpoint::named(of_csv.unwrap_or(&route));
        let unknown = || Error::NotFound("There is no such route. /api/v1/openapi.json lists them.".to_owned());
        let request = endpoint.ok_or_else(unknown)?.request(&exchange.current_url.parameters)?;
        exchange.cached(&request, |exchange| match exchange.execute(&request)? {
            Document::Files(document) => {
                let bytes = zipped(&document.files).map_err(Error::failed)?.into();
                Ok(Reply::Download { media_type: "application/zip", name: "gpuspend-plan.zip".to_owned(), bytes })
            }
            document if of_csv.is_some() => {
                let bytes = document.render(Format::Csv, Detail::Full).map_err(Error::failed)?.into();
                Ok(Reply::Download { media_type: "text/csv; charset=utf-8", name: format!("gpuspend-{route}"), bytes })
            }
            document => Reply::json(&document),
        })
    })
    .await
}

/// `POST /api/v1/estimate`, whose body is the manifests.
pub(crate) async fn estimate(
    State(server): State<Arc<Server>>,
    Extension(visit): Extension<Visit>,
    manifests: String,
) -> Response {
    respond(server, visit, move |exchange| {
        let given = exchange.current_url.clone().with("manifests", manifests).parameters;
        let request =
            Endpoint::named("estimate").ok_or_else(|| Error::failed("there is no such route"))?.request(&given)?;
        Reply::json(&exchange.execute(&request)?)
    })
    .await
}

pub(crate) async fn status(State(server): State<Arc<Server>>, Extension(visit): Extension<Visit>) -> Response {
    respond(server, visit, |exchange| {
        let Status { read_at, data_end, problem, refreshes, failures } = exchange.server.app.status();
        Reply::json(&json!({
            "version": env!("CARGO_PKG_VERSION"),
            "ready": read_at.is_some(),
            "read_at": read_at.map(|time| time.to_string()),
            "data_end": data_end.map(|time| time.to_string()),
            "trouble": problem.map(|cause| exchange.session.discreet(Error::Failed(cause)).to_string()),
            "refreshes": refreshes,
            "failures": failures,
        }))
    })
    .await
}

pub(crate) async fn openapi(State(server): State<Arc<Server>>, Extension(visit): Extension<Visit>) -> Response {
    respond(server, visit, |_| Reply::json(&openapi::document())).await
}

pub(crate) async fn metrics(State(server): State<Arc<Server>>, Extension(visit): Extension<Visit>) -> Response {
    let media_type = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    server.exchange(visit, READ_WAIT, |exchange| (media_type, exchange.server.app.metrics().0).into_response()).await
}

pub(crate) async fn readiness(State(server): State<Arc<Server>>) -> Response {
    match server.app.status().read_at {
        Some(_) => plain(StatusCode::OK, "ok"),
        None => plain(StatusCode::SERVICE_UNAVAILABLE, "Nothing has been read yet."),
    }
}

async fn respond(
    server: Arc<Server>,
    visit: Visit,
    answer: impl FnOnce(&mut Exchange) -> Result<Reply> + Send + 'static,
) -> Response {
    let response = move |exchange: &mut Exchange| match answer(exchange) {
        Ok(reply) => exchange.response(reply, None),
        Err(error) => error_response(&error),
    };
    server.exchange(visit, READ_WAIT, response).await
}

fn error_response(error: &Error) -> Response {
    let parameter = match error {
        Error::Parameter(bad) => Some(&*bad.name),
        Error::Unclear(_) => Some("question"),
        _ => None,
    };
    let retry = matches!(error, Error::Loading | Error::Busy).then_some([(RETRY_AFTER, "2")]);
    let body = json!({ "error": error.to_string(), "parameter": parameter }).to_string() + "\n";
    (status_of(error).0, retry, [(CONTENT_TYPE, "application/json")], body).into_response()
}

fn zipped(files: &[File]) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let mode = if manifests::is_executable(&file.text) { 0o755 } else { 0o644 };
        zip.start_file(format!("gpuspend-plan/{}", file.path), SimpleFileOptions::default().unix_permissions(mode))?;
        zip.write_all(file.text.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}
