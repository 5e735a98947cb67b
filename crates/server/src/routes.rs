//! Which handler answers which URL, and who may ask.

use std::collections::BTreeMap;
use std::sync::Arc;

use app::App;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, LOCATION, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use report::dashboard;
use report::html::{ICON, STYLE};

use crate::access::{Access, Grant};
use crate::reply::plain;
use crate::state::{Server, Visit, link};
use crate::{api, pages};

/// The dashboard, the API, the metrics and the MCP endpoint of `app`.
pub fn router(app: App, access: Access) -> Router {
    let server = Arc::new(Server::new(app.clone(), access));
    let mut open = Router::new()
        .route("/healthz", get(async || plain(StatusCode::OK, "ok")))
        .route("/readyz", get(api::readiness))
        .route("/style.css", get(async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], STYLE)))
        .route("/script.js", get(async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], dashboard::SCRIPT)))
        .route("/icon.svg", get(async || ([(CONTENT_TYPE, "image/svg+xml")], ICON)));
    let mut behind_token = Router::new()
        .route("/metrics", get(api::metrics))
        .route_service("/mcp", tools::mcp::over_http(app))
        .route_layer(from_fn(check_sees_all))
        .route("/api/v1/status", get(api::status))
        .route("/api/v1/openapi.json", get(api::openapi))
        .route("/api/v1/estimate", get(api::answer).post(api::estimate))
        .route("/estimated", post(pages::estimated).get(async || Redirect::to("estimate")))
        .route("/api/{*path}", get(api::answer))
        .fallback(pages::answer);
    for path in pages::paths() {
        open = open.route(&format!("/{path}"), post(sign_in));
        behind_token = behind_token.route(&format!("/{path}"), get(pages::answer));
    }
    open.merge(behind_token.layer(from_fn_with_state(server.clone(), check_token)))
        .method_not_allowed_fallback(async || plain(StatusCode::METHOD_NOT_ALLOWED, "This server only reads."))
        .layer(from_fn_with_state(server.clone(), check_site))
        .with_state(server)
}

/// Refuses what a page of another site makes a browser send.
async fn check_site(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if !server.access.knows_host(headers) {
        plain(StatusCode::MISDIRECTED_REQUEST, "This server does not go by that name. Start it with --allow-host NAME.")
    } else if has(headers, "sec-fetch-site", "cross-site") && !has(headers, "sec-fetch-dest", "document") {
        plain(StatusCode::FORBIDDEN, "Other sites may link here, and no more.")
    } else if request.uri().path() == "/mcp" && !server.access.knows_origin(headers) {
        plain(StatusCode::FORBIDDEN, "A page of another origin may not call this server.")
    } else {
        next.run(request).await
    }
}

async fn check_token(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    if let Some(grant) = server.access.grant(request.headers()) {
        let visible_teams = match grant {
            Grant::Everything => None,
            Grant::Teams(teams) if teams.is_empty() => {
                return plain(StatusCode::FORBIDDEN, "None of your groups may see a team.");
            }
            Grant::Teams(teams) => Some(teams),
        };
        let visit = Visit { link: link(request.uri()), visible_teams };
        request.extensions_mut().insert(visit);
        return next.run(request).await;
    }
    let (status, challenge) = (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]);
    if pages::paths().any(|path| request.uri().path().strip_prefix('/') == Some(path)) {
        (status, challenge, Html(dashboard::sign_in(false))).into_response()
    } else {
        (status, challenge, "Send the header Authorization: Bearer TOKEN.\n").into_response()
    }
}

/// For the routes that answer without a session, and so can't keep to some teams.
async fn check_sees_all(Extension(visit): Extension<Visit>, request: Request, next: Next) -> Response {
    match visit.visible_teams {
        Some(_) => plain(StatusCode::FORBIDDEN, &app::Error::Forbidden.to_string()),
        None => next.run(request).await,
    }
}

async fn sign_in(
    State(server): State<Arc<Server>>,
    uri: Uri,
    headers: HeaderMap,
    Form(form): Form<BTreeMap<String, String>>,
) -> Response {
    let is_encrypted = has(&headers, "x-forwarded-proto", "https");
    match form.get("token").and_then(|token| server.access.cookie_for(token, is_encrypted)) {
        Some(cookie) => {
            let headers = [(SET_COOKIE, cookie), (LOCATION, link(&uri).to_string())];
            (headers, plain(StatusCode::SEE_OTHER, "Signed in.")).into_response()
        }
        None => (StatusCode::UNAUTHORIZED, Html(dashboard::sign_in(true))).into_response(),
    }
}

fn has(headers: &HeaderMap, name: &str, value: &str) -> bool {
    headers.get(name).is_some_and(|header| header == value)
}
