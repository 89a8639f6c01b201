//! Encodes content for a client. This is the one place where bytes become base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::reply::Part;
use super::{OutputOptions, check_size};
use crate::api::content::{Content, Media};
use crate::call::failure::Failure;
use crate::deployment::operation::Operation;
use crate::media_type;

/// Gives one part for each item, in their order.
pub(super) fn parts(
    operation: &Operation,
    limits: OutputOptions,
    content: Vec<Content>,
) -> Result<Vec<Part>, Failure> {
    let mut text_size = 0;
    let mut binary_size = 0;
    for Content(media) in &content {
        match media {
            Media::Text(text) if limits.downloads => binary_size += text.len(),
            Media::Text(text) => text_size += text.len(),
            Media::Link { uri, name } => text_size += uri.len() + name.len(),
            Media::File { bytes, mime_type, .. }
                if !limits.downloads && as_text(bytes, mime_type).is_some() =>
            {
                text_size += bytes.len();
            }
            Media::Image { bytes, .. } | Media::Audio { bytes, .. } | Media::File { bytes, .. } => {
                binary_size += bytes.len();
            }
        }
    }
    check_size(operation, text_size, limits.result_size)?;
    check_size(operation, binary_size, limits.content_size)?;
    let part = |Content(media)| match media {
        Media::Text(text) => Part::Text(text),
        Media::Image { bytes, mime_type } => Part::Image { base64: STANDARD.encode(bytes), mime_type },
        Media::Audio { bytes, mime_type } => Part::Audio { base64: STANDARD.encode(bytes), mime_type },
        Media::Link { uri, name } => Part::Link { uri, name },
        Media::File { uri, bytes, mime_type } => match as_text(&bytes, &mime_type) {
            Some(text) => Part::TextFile { uri, text: text.to_owned(), mime_type },
            None => Part::BinaryFile { uri, base64: STANDARD.encode(bytes), mime_type },
        },
    };
    Ok(content.into_iter().map(part).collect())
}

fn as_text<'a>(bytes: &'a [u8], mime_type: &str) -> Option<&'a str> {
    media_type::is_text(mime_type).then(|| str::from_utf8(bytes).ok())?
}
