//! What the official MCP conformance suite calls, with the names and results it asks for.
//! `mcp-runtime/tests/e2e/checks/conformance` runs the suite against them.
mod jobs;
mod prompts;
mod questions;
mod resources;

use std::time::Duration;
use std::{env, fs};

use mcp_runtime::{App, Content, Progress, ToolError, mcp_api};

const PIXEL: &[u8] = include_bytes!("../media/pixel.png");
const SILENCE: &[u8] = include_bytes!("../media/silence.wav");

struct Samples;

#[mcp_api(include_in_mcp = true, prefix = "test")]
impl Samples {
    /// Returns a sentence.
    #[mcp_tool(read_only)]
    fn simple_text() -> String {
        "This is a simple text response for testing.".into()
    }

    /// Returns an image of one red pixel.
    #[mcp_tool(read_only)]
    fn image_content() -> Content {
        Content::image(PIXEL, "image/png")
    }

    /// Returns a millisecond of silence.
    #[mcp_tool(read_only)]
    fn audio_content() -> Content {
        Content::audio(SILENCE, "audio/wav")
    }

    /// Returns a text file.
    #[mcp_tool(read_only)]
    fn embedded_resource() -> Content {
        Content::file("test://embedded-resource", "This is an embedded resource content.", "text/plain")
    }

    /// Returns a text, an image and a file.
    #[mcp_tool(read_only)]
    fn multiple_content_types() -> Vec<Content> {
        vec![
            Content::text("Multiple content types test:"),
            Self::image_content(),
            Content::file(
                "test://mixed-content-resource",
                r#"{"test":"data","value":123}"#,
                "application/json",
            ),
        ]
    }

    /// Always fails.
    #[mcp_tool(read_only)]
    fn error_handling() -> Result<(), ToolError> {
        Err(ToolError::shown("This tool intentionally returns an error for testing"))
    }

    /// Reports its start, its middle and its end.
    #[mcp_tool(read_only)]
    async fn tool_with_progress(#[mcp(inject)] progress: Progress) {
        progress.report(0, 100);
        for done in [50, 100] {
            tokio::time::sleep(Duration::from_millis(50)).await;
            progress.report(done, 100);
        }
    }

    /// Writes a line to the server's log, which must not reach the client.
    #[mcp_tool(read_only)]
    fn logging_tool() {
        tracing::info!("a tool wrote this line");
    }

    /// Changes this tool's description in the file that `MCP_CONFIG` names, which the server then reloads.
    #[mcp_tool]
    fn trigger_tool_change() -> Result<(), ToolError> {
        raise_revision("Changes the list of tools. Revision ")
    }

    /// Changes a prompt's description in the same way.
    #[mcp_tool]
    fn trigger_prompt_change() -> Result<(), ToolError> {
        raise_revision("One sentence. Revision ")
    }
}

/// Adds one to the number that follows `mark` in the config.
fn raise_revision(mark: &str) -> Result<(), ToolError> {
    let unfit = || ToolError::shown("set MCP_CONFIG to a copy of this example's mcp.toml");
    let file = env::var_os("MCP_CONFIG").ok_or_else(unfit)?;
    let text = fs::read_to_string(&file).map_err(ToolError::shown)?;
    let (head, rest) = text.split_once(mark).ok_or_else(unfit)?;
    let (revision, tail) = rest.split_once('.').ok_or_else(unfit)?;
    // A count and not a toggle, or two calls before one reload would cancel out.
    let next = revision.parse::<u64>().map_err(|_| unfit())?.wrapping_add(1);
    fs::write(&file, format!("{head}{mark}{next}.{tail}")).map_err(ToolError::shown)
}

/// The suite calls this tool without the prefix.
struct Greeter;

#[mcp_api(include_in_mcp = true)]
impl Greeter {
    /// Greets a person by name.
    #[mcp_tool(read_only)]
    fn greet(#[mcp(length(max = 80))] name: &str) -> String {
        format!("Hello, {name}!")
    }
}

#[tokio::main]
async fn main() -> std::process::ExitCode {
    App::new("conformance", env!("CARGO_PKG_VERSION"))
        .api(Samples)
        .api(Greeter)
        .api(jobs::Jobs)
        .api(questions::Questions)
        .api(resources::Resources)
        .api(prompts::Prompts)
        .run()
        .await
}
