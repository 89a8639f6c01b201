//! The keys that an assistant's list of servers asks for: an icon, a website, and a proof of the domain.

use std::collections::BTreeMap;

use super::reader::TableReader;
use super::variables::NeededFor;
use crate::url::web_url;

/// Sizes are in bytes.
const MAX_ICON: usize = 64 << 10;
const MAX_TEXT: usize = 4 << 10;
const MAX_TEXTS: usize = 20;

#[derive(Clone)]
pub(crate) struct Directory {
    pub icon: Option<String>,
    pub website_url: Option<String>,
    /// The texts of `well_known`, by their paths.
    pub well_known: BTreeMap<String, String>,
}

impl Directory {
    pub(crate) fn read(table: &mut TableReader<'_>) -> Self {
        let icon = |url: &str| {
            let is_icon = |url: &&str| {
                url.starts_with("data:image/") || (url.starts_with("https://") && web_url(url).is_some())
            };
            Some(url).filter(is_icon).filter(|url| url.len() <= MAX_ICON).map(str::to_owned)
        };
        let website = |url: &str| web_url(url).map(|_| url.to_owned());
        Self {
            icon: table
                .key("icon")
                .filled("an https URL or a `data:image/` URI, of up to 64 KiB", icon)
                .optional(),
            website_url: table.key("website_url").filled("an http or https URL", website).optional(),
            well_known: table
                .key("well_known")
                .needed_for(NeededFor::Http)
                .table(well_known)
                .unwrap_or_default(),
        }
    }
}

fn well_known(table: &mut TableReader<'_>) -> Option<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for (at, (name, node)) in table.all_members().iter().enumerate() {
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let fix = if !is_name {
            Some("name it with letters, digits and `-._`".to_owned())
        } else if name.starts_with("oauth-") || name.starts_with("openid-") {
            Some("remove it, as clients take such a document for the deployment's own".to_owned())
        } else {
            (at == MAX_TEXTS).then(|| format!("keep to {MAX_TEXTS} texts"))
        };
        if let Some(fix) = fix {
            table.report(node.line, format_args!("`well_known` cannot have {name:?}"), fix);
        }
        let text = table
            .key(name)
            .filled("a text of up to 4 KiB", |text| (text.len() <= MAX_TEXT).then(|| text.to_owned()));
        texts.extend(text.optional().map(|text| (format!("/.well-known/{name}"), text)));
    }
    (!texts.is_empty()).then_some(texts)
}
