//! Names the tools by API, for a model whose words have found nothing that fits.

use crate::deployment::operation::Operation;
use crate::text::{count, listed};

/// About how many characters the names have in all, and the fewest that an API gets of them.
const MAX_LENGTH: usize = 3000;
const MIN_OF_AN_API: usize = 60;

/// `tools` are in the order of the code, in which those of one API stand together.
pub(super) fn of(tools: &[&Operation]) -> String {
    let apis: Vec<&[&Operation]> = tools.chunk_by(|one, other| one.api == other.api).collect();
    let fit_whole = tools.iter().map(|tool| tool.name().len() + 2).sum::<usize>() <= MAX_LENGTH;
    let share = if fit_whole { MAX_LENGTH } else { (MAX_LENGTH / apis.len()).max(MIN_OF_AN_API) };
    let mut text =
        "No tool matches these words well, and the server may have none for this. To see one of the \
        following in full, search for its name."
            .to_owned();
    let limit = text.len() + MAX_LENGTH;
    for (at, own) in apis.iter().enumerate() {
        if text.len() > limit {
            return format!("{text}\nAnd {}.", count(apis.len() - at, "more API"));
        }
        let mut length = 0;
        let fits = |name: &&str| {
            let has_room = length < share;
            length += name.len() + 2;
            has_room
        };
        let names: Vec<&str> = own.iter().map(|tool| tool.name()).take_while(fits).collect();
        let more = own.len() - names.len();
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        text.extend(["\n", own[0].api, ": ", &listed(names), &more]);
    }
    text
}
