//! A question on its way to being a request.

use request::Request;

use crate::filters::Filters;
use crate::period::Period;
use crate::terms::Terms;
use crate::{Context, Focus, Refusal};

/// A question on its way to being a request.
pub(crate) struct Draft<'a> {
    pub(crate) terms: Terms,
    pub(crate) context: Context<'a>,
    pub(crate) filters: Filters,
    pub(crate) period: Option<Period>,
}

/// A request without the filters and the window of its draft, and what to tell first.
pub(crate) type Intent = Result<(Request, Focus), Refusal>;
