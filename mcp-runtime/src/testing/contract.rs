//! `contract diff`, as an assertion.

use std::path::Path;

use crate::app::App;
use crate::deployment::contract::Contract;
use crate::deployment::contract::diff::{ChangeKind, ContractChange, diff};
use crate::running::Plan;

/// Asserts that the application, under this config, still keeps the contract in this file.
///
/// ```
/// # use std::panic::{AssertUnwindSafe, catch_unwind};
/// use mcp_runtime::{App, testing::assert_contract};
/// # struct Orders;
/// # #[mcp_runtime::mcp_api(include_in_mcp)] impl Orders { #[mcp_tool] fn ship() {} }
///
/// # fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// # let contract = folder.path().join("contract.json");
/// # std::fs::write(&contract, r#"{"version": 1, "deployments": {"shop": {
/// #     "guards": ["enforced_confirm", "host_check", "origin_check"], "full_schemas": false,
/// #     "ignore_arguments": [], "default_scopes": [], "tools": {"ship": {
/// #         "method": "Orders.ship", "aliases": [], "read_only": false, "long_running": false, "scopes": [],
/// #         "any_scope": [], "input_schema": {"type": "object", "additionalProperties": false}}}}}}"#)?;
/// // `contract export` has written the contract, in which `shop` has the tool `ship`.
/// let app = App::new("shop", "1.0.0").api(Orders);
/// std::fs::write(&config, "deployments.shop.apis = ['Orders']")?;
/// assert_contract(&app, &config, &contract);
///
/// // A new name for the tool is a break.
/// std::fs::write(&config, "deployments.shop = { apis = ['Orders'], tools.'Orders.ship'.name = 'send' }")?;
/// let panic = catch_unwind(AssertUnwindSafe(|| assert_contract(&app, &config, &contract))).unwrap_err();
/// assert!(panic.downcast_ref::<String>().unwrap().contains("is broken"));
/// # Ok(()) }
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
