//! Hashes that name what belongs to one caller, and that tell one call's arguments from another's.
//!
//! They are part of the store's format: a change here would make every stored key unknown.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::decode::json::{Json, MAX_DEPTH, Node, Type};
use super::decode::number::Exact;
use crate::api::caller::Caller;
use crate::api::context::Call;

/// The same for no other subject or tenant.
pub fn of_caller(caller: &Caller, thing: &impl Serialize) -> String {
    URL_SAFE_NO_PAD
        .encode(Sha256::digest(serde_json::json!([caller.subject(), caller.tenant(), thing]).to_string()))
}

/// The same whatever the order of keys, the spacing, or the spelling of strings and numbers.
pub fn of_arguments(call: &Call) -> String {
    let mut hash = Sha256::new();
    match Json::parse(&call.arguments, MAX_DEPTH) {
        Ok(json) => write(json.root(), &mut hash),
        Err(_) => hash.update(&call.arguments),
    }
    URL_SAFE_NO_PAD.encode(hash.finalize())
}

fn write(node: Node<'_>, hash: &mut Sha256) {
    match node.ty() {
        Type::Object => {
            let mut members: Vec<_> = node.members().collect();
            // Said or not, it is no preview: those never come here.
            members.retain(|(key, value)| {
                node.index > 0 || (key.text(), value.text()) != ("\"dry_run\"", "false")
            });
            members.sort_by_cached_key(|(key, _)| key.string());
            hash.update("{");
            members.into_iter().flat_map(<[_; 2]>::from).for_each(|part| write(part, hash));
            hash.update("}");
        }
        Type::Array => {
            hash.update("[");
            node.items().for_each(|item| write(item, hash));
            hash.update("]");
        }
        Type::String => hash.update(
            node.string().map_or_else(|| node.text().to_owned(), |text| Value::from(text).to_string()),
        ),
        Type::Number => hash.update(
            Exact::read(node.text())
                .map_or_else(|| node.text().to_owned(), |number| number.reduced().plain()),
        ),
        Type::Null | Type::Bool => hash.update(node.text()),
    }
    hash.update(",");
}
