//! The decode step: has `arguments/` make the parameters' values, and turns what it refuses into a failure.

use std::sync::Arc;

use super::caught::unwinding;
use super::failure::{Failure, Ran};
use super::request::Request;
use crate::arguments::presets::{bound_values, decode_with_presets, droppable};
use crate::arguments::{self, Decoded};
use crate::deployment::operation::Operation;

/// `ignored` has the top-level keys to drop, unless the operation takes them.
#[allow(clippy::unused_async)]
pub(super) async fn decode(
    operation: &Arc<Operation>,
    ignored: &[String],
    request: &Request,
) -> Result<Decoded, Failure> {
    let Operation { input, presets, .. } = &**operation;
    let (kind, sent) = (operation.id.kind, request.arguments.as_ref());
    let decode = || {
        let invalid = |faults| Failure::invalid_arguments(kind, faults);
        if presets.is_empty() {
            return arguments::decode(input, ignored, sent).map_err(invalid);
        }
        let bound = bound_values(input, presets, &request.caller)
            .map_err(|part| Failure::missing_claim(kind, part))?;
        let decoded = decode_with_presets(input, presets, &bound, ignored, sent).map_err(invalid)?;
        if let Some(name) = droppable(input, &bound, &decoded.arguments.json) {
            let cause = format!(
                "the config binds `{name}`, which its type can drop, as in a flattened `Option`: \
                bind a field that the type always reads"
            );
            return Err(Failure::hidden(&cause, Ran::No));
        }
        Ok(decoded)
    };
    // Decoding runs the application's `Deserialize` and `validate`, which can panic.
    unwinding(decode).map_err(|panic| Failure::of_application(&panic, Ran::No))?
}
