//! Works out the least that must change in a client's file for it to have the server.
//!
//! An entry of the server's name is brought up to date, and keeps whatever a person has added to it.

use serde_json::Value;

use crate::clients::TOKEN_VARIABLE;
use crate::schema::Map;

/// The keys with which any of the clients says how a server is reached. Clients refuse an entry that mixes
/// those of a URL with those of a command.
const TRANSPORT_KEYS: [&str; 14] = [
    "type",
    "url",
    "httpUrl",
    "headers",
    "oauth",
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "command",
    "args",
    "cwd",
    "env",
    "env_vars",
    "environment",
];

/// One change to the member `key` of the table that `path` leads to. Missing tables on the way are made.
pub(crate) struct Edit {
    pub path: Vec<String>,
    pub key: String,
    pub change: EditKind,
}

pub(crate) enum EditKind {
    Set(Value),
    /// Adds an item to a list that is there.
    Append(Value),
    Remove,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub edits: Vec<Edit>,
    /// What a person should know of an entry that was there before.
    pub notes: Vec<String>,
}

impl Edits {
    /// Fails if the file has something else where a table or a list must be.
    pub(super) fn between(file: &Value, wanted: &Value, servers_key: &str) -> Result<Self, String> {
        let mut edits = Self::default();
        let file = file.as_object().ok_or("it is not a JSON object")?;
        for (key, value) in wanted.as_object().into_iter().flatten() {
            if key != servers_key {
                edits.add_missing(&[], key, file.get(key), value)?;
                continue;
            }
            let servers = file.get(key).map(|servers| table(servers, key)).transpose()?;
            for (name, entry) in table(value, key)? {
                match servers.and_then(|servers| servers.get(name)) {
                    Some(old) => edits.update_entry(&[key, name], table(old, name)?, table(entry, name)?)?,
                    None => edits.add(&[key], name, EditKind::Set(entry.clone())),
                }
            }
        }
        Ok(edits)
    }

    fn update_entry(&mut self, path: &[&str], old: &Map, new: &Map) -> Result<(), String> {
        let other_transport: &[&str] =
            if new.contains_key("command") { &["url", "httpUrl"] } else { &["command"] };
        let changes_transport = other_transport.iter().any(|key| old.contains_key(*key));
        for key in TRANSPORT_KEYS.into_iter().filter(|key| old.contains_key(*key) && !new.contains_key(*key))
        {
            // Gemini CLI would take `httpUrl` in place of `url`, and Cursor would go by an old `type`.
            if changes_transport || matches!(key, "httpUrl" | "type") {
                self.add(path, key, EditKind::Remove);
                self.notes.push(format!(
                    "removed `{}`, which belonged to the earlier way to reach it",
                    dotted(path, key)
                ));
            } else if matches!(key, "headers" | "bearer_token_env_var") {
                // An old key in there would keep the client from signing in by OAuth.
                self.notes.push(format!("kept `{}`, though the server asks for none", dotted(path, key)));
            }
        }
        for (key, value) in new {
            match old.get(key) {
                Some(same) if same == value => {}
                Some(_) if !matches!(key.as_str(), "headers" | "env" | "env_vars") => {
                    self.add(path, key, EditKind::Set(value.clone()));
                    self.notes.push(format!("replaced `{}`", dotted(path, key)));
                }
                // A person may have written a key or a password in here, which must not be lost.
                own => self.add_missing(path, key, own, value)?,
            }
        }
        Ok(())
    }

    /// Adds the members or the items that `old` lacks, and changes none that could be a person's own.
    fn add_missing(
        &mut self,
        path: &[&str],
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<(), String> {
        match (old, new) {
            (None, _) => self.add(path, key, EditKind::Set(new.clone())),
            (Some(old), Value::Object(members)) => {
                let old = table(old, key)?;
                let path = [path, &[key]].concat();
                members
                    .iter()
                    .try_for_each(|(name, value)| self.add_missing(&path, name, old.get(name), value))?;
            }
            (Some(old), Value::Array(items)) => {
                let old = old.as_array().ok_or_else(|| format!("its `{key}` is not a list"))?;
                // An input of VS Code's is known by its id, and its prompt is the person's to change.
                let identity = |item: &Value| item.get("id").unwrap_or(item).clone();
                for item in items.iter().filter(|item| !old.iter().any(|own| identity(own) == identity(item)))
                {
                    self.add(path, key, EditKind::Append(item.clone()));
                }
            }
            // All servers that read this variable would be sent the same key, which only one of them takes.
            (Some(Value::String(old)), _) if key == "Authorization" && refers_to(old, TOKEN_VARIABLE) => {
                self.add(path, key, EditKind::Set(new.clone()));
                self.notes.push(format!("replaced `{}`, which read `{TOKEN_VARIABLE}`", dotted(path, key)));
            }
            (Some(old), _) => {
                self.notes
                    .extend((old != new).then(|| format!("kept the file's own `{}`", dotted(path, key))));
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &[&str], key: &str, change: EditKind) {
        self.edits.push(Edit {
            path: path.iter().map(|key| (*key).to_owned()).collect(),
            key: key.to_owned(),
            change,
        });
    }
}

/// Whether a text ends in a reference to this variable, in any client's syntax.
fn refers_to(text: &str, variable: &str) -> bool {
    let before = text.strip_suffix('}').and_then(|text| text.strip_suffix(variable));
    before.is_some_and(|before| before.ends_with(['{', ':']))
}

fn table<'a>(value: &'a Value, key: &str) -> Result<&'a Map, String> {
    value.as_object().ok_or_else(|| format!("its `{key}` is not a table of keys and values"))
}

fn dotted(path: &[&str], key: &str) -> String {
    format!("{}.{key}", path.join("."))
}
