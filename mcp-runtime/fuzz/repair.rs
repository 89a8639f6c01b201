//! Any JSON is served or refused, and repairing twice equals repairing once.
//!
//! An input is a tool's name, a space, and its arguments.
#![no_main]

#[path = "../tests/it/types.rs"]
mod types;

use std::sync::{LazyLock, Mutex};

use mcp_runtime::testing::Client;
use mcp_runtime::{App, Call, Interceptor, ToolError};
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    RUNTIME.block_on(Client::new(&App::new("fuzz", "0").api(types::Echo).intercept(Keep))).unwrap()
});
static REPAIRED: Mutex<String> = Mutex::new(String::new());

struct Keep;

impl Interceptor for Keep {
    async fn before(&self, call: &Call) -> Result<(), ToolError> {
        call.arguments().clone_into(&mut REPAIRED.lock().unwrap());
        Ok(())
    }
}

fn check(input: &[u8]) -> Option<()> {
    let (tool, arguments) = str::from_utf8(input).ok()?.split_once(' ')?;
    // The first letter picks a tool when the name is none, so that every input reaches one.
    let tools = CLIENT.tool_names();
    let tool = tools.iter().find(|name| *name == tool).unwrap_or(&tools[usize::from(input[0]) % tools.len()]);
    let call = |arguments: &RawValue| RUNTIME.block_on(CLIENT.content(tool, arguments));
    match call(serde_json::from_str(arguments).ok()?) {
        Ok(first) => {
            let once = REPAIRED.lock().unwrap().clone();
            assert_eq!(call(serde_json::from_str(&once).unwrap()), Ok(first));
            assert_eq!(*REPAIRED.lock().unwrap(), once);
        }
        Err(refusal) => assert_eq!(refusal.code(), Some("invalid_arguments"), "{refusal}"),
    }
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(input);
});
