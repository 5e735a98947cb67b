//! What stands around the body of every HTML file.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::parts;
use crate::documents::Header;
use crate::render::plain;

/// The one stylesheet.
pub const STYLE: &str = include_str!("style.css");

/// The mark, as an SVG file.
pub const ICON: &str = include_str!("icon.svg");

pub(crate) fn file(title: &str, header: &Header, body: &Markup) -> String {
    bare_file(title, header.window.as_ref().map(|window| &*window.title), &html! { (parts::notices(header)) (body) })
}

pub(crate) fn bare_file(title: &str, subtitle: Option<&str>, body: &Markup) -> String {
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
        link rel="icon" href="data:,";
        style { (PreEscaped(STYLE)) }
    };
    let body = html! {
        main.file {
            header.top {
                div { h1 { (title) } @if let Some(subtitle) = subtitle { p.muted { (subtitle) } } }
                span.brand { (PreEscaped(ICON)) "gpuspend" }
            }
            (body)
        }
    };
    document(title, &head, &body)
}

pub(crate) fn document(title: &str, head: &Markup, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · gpuspend" }
                (head)
            }
            body { (body) }
        }
    };
    // Escaping leaves the characters that turn the direction of text.
    page.0.lines().map(|line| plain(line) + "\n").collect()
}
