//! A large catalog for `find_tools` to search: the names and descriptions of `./tools.json`.

use std::collections::BTreeMap;

use mcp_runtime::App;

use super::ours::Copies;

/// Past the file's own tools, it has them again under numbered names, up to `tools` in all.
pub(super) fn app(tools: usize) -> anyhow::Result<App> {
    let described: BTreeMap<String, String> = serde_json::from_str(&std::fs::read_to_string("tools.json")?)?;
    let described: Vec<(String, &str)> =
        described.into_iter().map(|(name, description)| (tool_name(&name), &*description.leak())).collect();
    let copy = |(number, (name, description)): (usize, &(String, &'static str))| {
        let round = number / described.len();
        (if round == 0 { name.clone() } else { format!("{name}_{round}") }, Some(*description))
    };
    let copies = described.iter().cycle().take(tools.max(described.len())).enumerate().map(copy);
    Ok(App::new("benchmark", "1.0.0").api(Copies::new(copies)))
}

/// The data has a few names that no client would take, such as one with `&`.
pub(crate) fn tool_name(in_data: &str) -> String {
    in_data.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}
