//! `${VAR}` and `${VAR:-fallback}`.

/// One use of a variable.
#[derive(Clone)]
pub struct Variable {
    /// The keys that lead to it from the deployment's table.
    pub keys: Vec<String>,
    pub name: String,
    pub has_fallback: bool,
    pub is_set: bool,
}

impl Variable {
    pub fn is_missing(&self) -> bool {
        !self.has_fallback && !self.is_set
    }

    pub fn is_under(&self, keys: &[&str]) -> bool {
        self.keys.first().is_some_and(|key| keys.contains(&key.as_str()))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unfilled {
    Unset(Vec<String>),
    Malformed,
}

/// `$${` stands for `${` itself. As in a shell, an empty variable takes its fallback.
/// `lookup` is told the name, and whether there is a fallback.
pub fn fill(text: &str, mut lookup: impl FnMut(&str, bool) -> Option<String>) -> Result<String, Unfilled> {
    let (mut filled, mut unset, mut rest) = (String::new(), Vec::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').ok_or(Unfilled::Malformed)?;
        let (name, fallback) =
            inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
        if name.is_empty()
            || inside.contains("${")
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Err(Unfilled::Malformed);
        }
        let value = lookup(name, fallback.is_some()).filter(|value| !value.is_empty() || fallback.is_none());
        match value.as_deref().or(fallback) {
            Some(value) => filled.extend([before, value]),
            None => unset.push(name.to_owned()),
        }
        rest = after;
    }
    if unset.is_empty() { Ok(filled + rest) } else { Err(Unfilled::Unset(unset)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_falls_back_and_escapes() {
        let fill = |text| {
            fill(text, |name, _| {
                [("A", "${B}"), ("EMPTY", "")].iter().find(|v| v.0 == name).map(|v| v.1.into())
            })
        };
        assert_eq!(fill("x${A}y${B:-h:1}${EMPTY:-z}${EMPTY}"), Ok("x${B}yh:1z".into()));
        assert_eq!(fill("$${A} costs $5"), Ok("${A} costs $5".into()));
        assert_eq!(fill("${B}${C}"), Err(Unfilled::Unset(vec!["B".into(), "C".into()])));
        for text in ["${", "${}", "${A B}", "${B:-${A}}"] {
            assert_eq!(fill(text), Err(Unfilled::Malformed), "{text}");
        }
    }
}
