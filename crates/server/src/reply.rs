//! The bodies of responses, and their headers.

use std::sync::Arc;

use app::{Error, Result};
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use report::dashboard::{self, Frame, PageContent};
use report::html::Link;
use serde::Serialize;

/// A successful answer.
#[derive(Clone)]
pub(crate) enum Reply {
    /// A page. It is framed for each request, since the age of its data moves on.
    PageContent(Arc<PageContent>),
    /// JSON.
    Json(Bytes),
    /// A file to save.
    Download { media_type: &'static str, name: String, bytes: Bytes },
    /// Another page.
    Redirect(Link),
}

impl Reply {
    pub fn json(document: &impl Serialize) -> Result<Self> {
        Ok(Self::Json(report::json_text(document).map_err(Error::failed)?.into()))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::PageContent(content) => content.size(),
            Self::Json(bytes) | Self::Download { bytes, .. } => bytes.len(),
            Self::Redirect(_) => 0,
        }
    }

    pub fn into_response(self, frame: &Frame) -> Response {
        match self {
            Self::PageContent(content) => Html(dashboard::render_page(&content, frame)).into_response(),
            Self::Redirect(link) => Redirect::to(&link.to_string()).into_response(),
            Self::Json(bytes) => ([(CONTENT_TYPE, "application/json")], bytes).into_response(),
            Self::Download { media_type, name, bytes } => {
                let disposition = format!("attachment; filename=\"{name}\"");
                ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
            }
        }
    }
}

impl From<PageContent> for Reply {
    fn from(content: PageContent) -> Self {
        Self::PageContent(Arc::new(content))
    }
}

/// The HTTP status of `error`, and the title of its page.
pub(crate) fn status_of(error: &Error) -> (StatusCode, &'static str) {
    match error {
        Error::Usage(_) | Error::Parameter(_) => (StatusCode::BAD_REQUEST, "That can't be shown"),
        Error::Unclear(_) => (StatusCode::BAD_REQUEST, "No answer"),
        Error::Forbidden => (StatusCode::FORBIDDEN, "Not yours to see"),
        Error::NotFound(_) => (StatusCode::NOT_FOUND, "Not found"),
        Error::Loading => (StatusCode::SERVICE_UNAVAILABLE, "One moment"),
        Error::Busy => (StatusCode::TOO_MANY_REQUESTS, "Too busy"),
        Error::Failed(_) | Error::GateTripped(_) => (StatusCode::BAD_GATEWAY, "The history could not be read"),
    }
}

/// One line of text.
pub(crate) fn plain(status: StatusCode, words: &str) -> Response {
    (status, format!("{words}\n")).into_response()
}
