//! `key list`: the keys, without their secrets or their hashes.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::files::stored_keys;
use crate::auth::key_file::KeyEntry;
use crate::cli::error::CommandError;
use crate::cli::invocation::Invocation;
use crate::cli::output::{columns, print};

const HEADINGS: [&str; 7] = ["ID", "DEPLOYMENT", "SUBJECT", "TENANT", "SCOPES", "EXPIRES", "STATUS"];

pub(super) fn run(invocation: &Invocation, deployment: Option<&str>) -> Result<(), CommandError> {
    let stored = stored_keys(invocation, deployment)?;
    let keys = stored.iter().map(|stored| &stored.key);
    if invocation.format.is_data() {
        return invocation.format.print(&keys.map(as_json).collect());
    }
    let mut rows = vec![HEADINGS.map(str::to_owned).to_vec()];
    rows.extend(keys.map(as_row));
    print(columns(&rows))
}

fn as_json(key: &KeyEntry) -> Value {
    let mut shown = crate::schema::object(json!(key));
    shown.remove("sha256");
    shown.insert("status".into(), status(key).into());
    shown.into()
}

fn as_row(key: &KeyEntry) -> Vec<String> {
    let expires = key.expires.map_or_else(|| "never".to_owned(), |time| format!("{time:.0}"));
    let tenant = key.tenant.as_deref().unwrap_or("");
    let scopes = key.scopes.join(",");
    let subject = format!("{}{}", key.subject, if key.person { " (person)" } else { "" });
    let cells = [&key.id, &key.deployment, &subject, tenant, &scopes, &expires, status(key)];
    cells.into_iter().map(|cell| if cell.is_empty() { "-" } else { cell }).map(str::to_owned).collect()
}

fn status(key: &KeyEntry) -> &'static str {
    if key.revoked.is_some() {
        "revoked"
    } else if key.expires.is_some_and(|expires| expires <= Timestamp::now()) {
        "expired"
    } else {
        "active"
    }
}
