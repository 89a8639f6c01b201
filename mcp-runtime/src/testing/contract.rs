//! `contract diff`, as an assertion.

use std::path::Path;

use crate::app::App;
use crate::deployment::contract::Contract;
use crate::deployment::contract::diff::{ChangeKind, ContractChange, diff};
use crate::running::Plan;

/// Asserts that the application, under this config, still keeps the contract in this file.
///
/// ```no_run
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
/// mcp_runtime::testing::assert_contract(&app, "mcp.toml", "contract.json");
/// ```
///
/// # Panics
///
/// On every change that `contract diff` calls a break, and if either file is not valid.
#[track_caller]
pub fn assert_contract(app: &App, config: impl AsRef<Path>, contract: impl AsRef<Path>) {
    let changes = match changes_since(contract.as_ref(), app, config.as_ref()) {
        Ok(changes) => changes,
        Err(reason) => panic!("{reason}"),
    };
    assert!(
        changes.iter().all(|change| change.kind != ChangeKind::Break),
        "the contract {} is broken; if that is meant, write it again with `contract export`\n{}",
        contract.as_ref().display(),
        changes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
    );
}

fn changes_since(contract: &Path, app: &App, config: &Path) -> Result<Vec<ContractChange>, String> {
    let now = Plan::new(&app.inner, Some(config)).contract().map_err(|problems| problems.to_string())?;
    Ok(diff(&Contract::read(contract)?, &now))
}
