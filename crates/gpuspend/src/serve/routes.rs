//! From a request to who answers it, and from that answer to a response.

use bytes::Bytes;
use hyper::header::{
    ALLOW, CONTENT_DISPOSITION, CONTENT_TYPE, HeaderName, LOCATION, REFRESH, RETRY_AFTER, SET_COOKIE, WWW_AUTHENTICATE,
};
use hyper::{Method, Request, Response, StatusCode};
use report::dashboard;
use report::html::{ICON, Link, STYLE};
use serde_json::json;

use super::{Server, api, openapi, pages};
use crate::desk::{Content, Desk, Refusal, Visit};
use crate::load::sentence;
use crate::tools::mcp;

pub(super) const API: &str = "api/v1/";
const HTML: &str = "text/html; charset=utf-8";
/// The pages that people keep open reload themselves. On the others it would close what they have opened.
const RELOADED: [&str; 4] = ["", "team", "teams", "cards"];
const QUICKEST_RELOAD: u64 = 60;

pub(super) fn answer(server: &Server, request: &Request<Bytes>) -> Response<Bytes> {
    let (headers, uri) = (request.headers(), request.uri());
    let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let here = Link { path: uri.path().strip_prefix('/').unwrap_or(uri.path()).to_owned(), parameters };
    let is_page = pages::exists(&here.path);
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|own| own == value);
    if !server.access.knows_host(headers) {
        return plain(
            StatusCode::MISDIRECTED_REQUEST,
            "This server does not go by that name. Start it with --allow-host NAME.",
        );
    } else if has("sec-fetch-site", "cross-site") && !has("sec-fetch-dest", "document") {
        return plain(StatusCode::FORBIDDEN, "Other sites may link here, and no more.");
    } else if request.method() == Method::POST && is_page {
        return sign_in(server, request, &here, has("x-forwarded-proto", "https"));
    } else if here.path == "mcp" && !server.access.knows_origin(headers) {
        return plain(StatusCode::FORBIDDEN, "A page of another origin may not call this server.");
    } else if here.path != "mcp" && ![Method::GET, Method::HEAD].contains(request.method()) {
        return with(plain(StatusCode::METHOD_NOT_ALLOWED, "This server only reads."), ALLOW, "GET, HEAD");
    }
    match &*here.path {
        "healthz" => plain(StatusCode::OK, "ok"),
        "readyz" if server.desk.library.main_state().edition.is_some() => plain(StatusCode::OK, "ok"),
        "readyz" => plain(StatusCode::SERVICE_UNAVAILABLE, "Nothing has been read yet."),
        "style.css" => response(StatusCode::OK, "text/css; charset=utf-8", STYLE),
        "icon.svg" => response(StatusCode::OK, "image/svg+xml", ICON),
        _ if !server.access.admits(headers) => {
            let refusal = if is_page {
                page(StatusCode::UNAUTHORIZED, dashboard::sign_in(false))
            } else {
                plain(StatusCode::UNAUTHORIZED, "Send the header Authorization: Bearer TOKEN.")
            };
            with(refusal, WWW_AUTHENTICATE, "Bearer")
        }
        "mcp" => mcp::over_http(server.desk, request),
        _ => admitted(server.desk, &here),
    }
}

fn admitted(desk: &'static Desk, here: &Link) -> Response<Bytes> {
    let is_for_programs = here.path.starts_with("api/") || here.path == "metrics";
    let mut visit = Visit::new(desk, if is_for_programs { api::PATIENCE } else { pages::PATIENCE });
    let content = match (&*here.path, here.path.strip_prefix(API)) {
        ("metrics", _) => api::metrics(desk),
        (_, Some("status")) => api::status(desk),
        (_, Some("openapi.json")) => Content::json(&openapi::document()),
        (_, Some(name)) => api::answer(&mut visit, name, here),
        _ => pages::answer(&mut visit, here),
    };
    let freshness = visit.freshness;
    let framed = |status, screen: &_| page(status, dashboard::framed(screen, here, &freshness));
    let response = match content {
        Ok(Content::Screen(screen)) if RELOADED.contains(&&*here.path) => with(
            framed(StatusCode::OK, &screen),
            REFRESH,
            &desk.library.refresh.as_secs().max(QUICKEST_RELOAD).to_string(),
        ),
        Ok(Content::Screen(screen)) => framed(StatusCode::OK, &screen),
        Ok(Content::Body(kind, bytes)) => response(StatusCode::OK, kind, bytes),
        Ok(Content::Download(kind, bytes, name)) => with(
            response(StatusCode::OK, kind, bytes),
            CONTENT_DISPOSITION,
            &format!("attachment; filename=\"{name}\""),
        ),
        Err(refusal) if is_for_programs => error(&refusal),
        Err(Refusal::Unclear(own)) => framed(StatusCode::BAD_REQUEST, &dashboard::unclear(&own, here)),
        Err(Refusal::Loading) => with(framed(StatusCode::ACCEPTED, &dashboard::loading()), REFRESH, "2"),
        Err(refusal) => {
            let (status, title, message) = refusal.told();
            let page = framed(status, &dashboard::failure(title, &sentence(&message)));
            if status.is_server_error() { with(page, REFRESH, &QUICKEST_RELOAD.to_string()) } else { page }
        }
    };
    freshness
        .age
        .into_iter()
        .fold(response, |own, age| with(own, HeaderName::from_static("gpuspend-age"), &age.to_string()))
}

fn sign_in(server: &Server, request: &Request<Bytes>, here: &Link, is_encrypted: bool) -> Response<Bytes> {
    let token = form_urlencoded::parse(request.body()).find(|(name, _)| name == "token");
    match token.and_then(|(_, token)| server.access.cookie_for(&token, is_encrypted)) {
        Some(cookie) => {
            with(with(plain(StatusCode::SEE_OTHER, "Signed in."), SET_COOKIE, &cookie), LOCATION, &here.to_string())
        }
        None => page(StatusCode::UNAUTHORIZED, dashboard::sign_in(true)),
    }
}

fn error(refusal: &Refusal) -> Response<Bytes> {
    let (status, _, message) = refusal.told();
    let parameter = match refusal {
        Refusal::Parameter(own) => Some(&*own.name),
        Refusal::Unclear(_) => Some("question"),
        _ => None,
    };
    let response =
        response(status, "application/json", json!({ "error": message, "parameter": parameter }).to_string() + "\n");
    if matches!(refusal, Refusal::Loading | Refusal::Busy) { with(response, RETRY_AFTER, "2") } else { response }
}

pub(crate) fn plain(status: StatusCode, words: &str) -> Response<Bytes> {
    response(status, "text/plain; charset=utf-8", format!("{words}\n"))
}

fn page(status: StatusCode, html: String) -> Response<Bytes> {
    response(status, HTML, html)
}

fn response(status: StatusCode, kind: &str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    with(response, CONTENT_TYPE, kind)
}

fn with(mut response: Response<Bytes>, name: HeaderName, value: &str) -> Response<Bytes> {
    response.headers_mut().extend(value.parse().ok().map(|value| (name, value)));
    response
}
