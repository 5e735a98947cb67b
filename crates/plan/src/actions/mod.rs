//! One folder for each action: what it proposes, how it edits a replay, and its words.

mod definition;
mod pools;
mod relocation;
mod sharing;

mod autoscale;
mod change_gpu;
mod merge_models;
mod mig;
mod pack;
mod release;
mod scale_to_zero;
pub(crate) mod share_quota;
mod shrink;
mod spot;
mod stop_early;
mod taint;
mod time_slice;

use self::definition::Definition;
use crate::action::Action;

/// Makes each action a constant of [`Action`], and finds its [`Definition`].
macro_rules! actions {
    ($($constant:ident = $folder:ident :: $definition:ident),* $(,)?) => {
        enum Order { $($definition),* }

        const DEFINITIONS: &[&dyn Definition] = &[$(&$folder::$definition),*];

        #[expect(missing_docs, reason = "each folder describes its action")]
        impl Action {
            $(pub const $constant: Self = Self { order: Order::$definition as usize, about: &$folder::ABOUT };)*

            /// Every action, in the order in which they compose.
            pub const ALL: [Self; DEFINITIONS.len()] = [$(Self::$constant),*];
        }
    };
}

actions! {
    RELEASE = release::Release,
    STOP_EARLY = stop_early::StopEarly,
    SHRINK = shrink::Shrink,
    MERGE_MODELS = merge_models::MergeModels,
    CHANGE_GPU = change_gpu::ChangeGpu,
    TIME_SLICE = time_slice::TimeSlice,
    MIG = mig::Mig,
    SPOT = spot::Spot,
    AUTOSCALE = autoscale::Autoscale,
    TAINT = taint::Taint,
    PACK = pack::Pack,
    SCALE_TO_ZERO = scale_to_zero::ScaleToZero,
    SHARE_QUOTA = share_quota::ShareQuota,
}

pub(crate) fn definition(action: Action) -> &'static dyn Definition {
    DEFINITIONS[action.order]
}
