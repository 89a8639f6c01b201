//! Names in the store for what belongs to one caller.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::api::caller::Caller;

/// A hash of `thing` that no other subject or tenant arrives at.
///
/// It is part of the store's format: a change here would make every stored key unknown, and let
/// every keyed write run again.
pub(crate) fn owned_by(caller: &Caller, thing: &impl Serialize) -> String {
    let named = serde_json::json!([caller.subject(), caller.tenant(), thing]);
    URL_SAFE_NO_PAD.encode(Sha256::digest(named.to_string()))
}

/// A hash that all subjects of this caller's tenant arrive at, and no others.
pub(crate) fn of_tenant(member: &Caller) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(serde_json::json!([member.tenant()]).to_string()))
}

/// As [`owned_by`], for a name that others get to see. Without the secret, they could test guesses at `thing`.
pub(crate) fn secret_name(secret: &[u8], caller: &Caller, thing: &impl Serialize) -> String {
    let mut name = owned_by(caller, &(secret, thing));
    name.truncate(SECRET_NAME_LENGTH);
    name
}

pub(crate) const SECRET_NAME_LENGTH: usize = 22;

/// The key of the record which says that a reservation of `key` with this value was given back.
pub(super) fn void(key: &str, value: &str) -> String {
    format!("void:{}", URL_SAFE_NO_PAD.encode(Sha256::new_with_prefix(key).chain_update(value).finalize()))
}
