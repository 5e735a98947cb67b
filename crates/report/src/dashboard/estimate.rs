//! A form for manifests, and what they would change.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::Estimation;
use crate::html::parts::{Width, gaps, notices, panel, with_code};
use crate::html::{Link, blocks};
use crate::page::Page;

/// The form with what was `typed`, after its estimate or the reason why there is none.
pub fn estimate(
    result: Option<Result<&Estimation, &str>>,
    typed: &[(String, String)],
    current_url: &Link,
) -> PageContent {
    let value = |name: &str| typed.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let form = html! {
        form.manifests action=(current_url.to("estimated")) method="post" {
            label { "Manifests" textarea name="manifests" rows="14" required spellcheck="false" { (value("manifests").map_or("", String::as_str)) } }
            label { "Namespace, for objects that name none" input name="namespace" value=[value("namespace")]; }
            label { "Cluster, if there are several" input name="cluster" value=[value("cluster")]; }
            button.button { "Estimate" }
        }
    };
    let answer: Markup = match result {
        Some(Ok(estimation)) => {
            let mut page = Page::default();
            estimation.add_figures(&mut page);
            html! { (blocks::panels(&page, Width::Whole)) (gaps(&estimation.header.gaps)) }
        }
        Some(Err(problem)) => panel(Width::Whole, "No estimate", "", html! { p role="alert" { (with_code(problem)) } }),
        None => html! {},
    };
    let about = "Paste the output of kustomize build or helm template. Nothing is applied or kept.";
    let body = html! {
        @if let Some(Ok(estimation)) = result { (notices(&estimation.header)) }
        div.grid { (answer) (panel(Width::Whole, "What would a change cost", about, form)) }
    };
    let filters = current_url.parameters.iter().filter(|(name, _)| Link::FILTERS.contains(&&**name));
    PageContent::bare("Estimate", body).leaving_out(filters.cloned().collect(), true)
}
