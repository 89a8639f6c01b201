use std::io;

use mcp_runtime::{BoxError, Content, Page, PageRequest, ToolError, mcp_api};
use schemars::JsonSchema;
use serde::Serialize;

use super::{listed, serve};

#[derive(Serialize, JsonSchema)]
struct Results(Vec<u8>);

type Fallible<T> = Result<T, String>;

#[mcp_api(include_in_mcp)]
impl Results {
    #[mcp_tool]
    fn own_type() -> Self {
        Self(Vec::new())
    }

    #[mcp_tool]
    async fn borrowed(&self) -> Option<&[u8]> {
        self.0.get(1..)
    }

    #[mcp_tool]
    fn content() -> Content {
        Content::text("a")
    }

    #[mcp_tool]
    async fn contents() -> Fallible<Vec<Content>> {
        Ok(Vec::new())
    }

    #[mcp_tool]
    fn page(&self) -> Page<&u8> {
        Page::from_all(&self.0, PageRequest::default())
    }

    #[mcp_tool(outputs(count, r#type))]
    fn parts() -> Fallible<(u32, &'static str)> {
        Ok((1, "a"))
    }

    #[mcp_tool(outputs(count))]
    fn part() -> u32 {
        1
    }

    #[mcp_tool]
    fn text_error() -> Result<(), &'static str> {
        Err("no")
    }

    #[mcp_tool]
    async fn any_error() -> anyhow::Result<u8> {
        anyhow::bail!("no")
    }

    #[mcp_tool]
    async fn boxed_error() -> Result<u8, BoxError> {
        Err("no".into())
    }

    #[mcp_tool]
    async fn local_error() -> Result<u8, Box<dyn std::error::Error>> {
        Err("no".into())
    }

    #[mcp_tool]
    fn display_error() -> Result<u8, u16> {
        Err(404)
    }
}

#[test]
fn results() {
    let tools = serve(Results(Vec::new()))[0].tools;
    assert_eq!(tools.len(), 12);
    assert_eq!((tools[5].outputs, tools[6].outputs), (&["count", "type"][..], &["count"][..]));
}

#[test]
fn map_err_on_blocks_and_tools() {
    struct Silent;
    struct Mapped;
    struct Shown;

    fn explain(error: io::Error) -> ToolError {
        ToolError::new("disk", error)
    }

    #[mcp_api(include_in_mcp, map_err = explain)]
    impl Mapped {
        #[mcp_tool]
        async fn fits() -> io::Result<()> {
            Ok(())
        }

        #[mcp_tool]
        fn unneeded() -> Fallible<()> {
            Ok(())
        }

        #[mcp_tool]
        fn infallible() {}

        #[mcp_tool(map_err = Self::silent)]
        fn own() -> Result<(), Silent> {
            Err(Silent)
        }

        #[mcp_tool(map_err = ToolError::shown)]
        async fn own_generic() -> Result<(), u16> {
            Err(404)
        }

        fn silent(_: Silent) -> ToolError {
            "no".into()
        }
    }

    #[mcp_api(include_in_mcp, map_err = ToolError::shown)]
    impl Shown {
        #[mcp_tool]
        fn disk() -> io::Result<()> {
            Ok(())
        }

        #[mcp_tool]
        async fn any() -> anyhow::Result<()> {
            Ok(())
        }

        #[mcp_tool]
        fn infallible() {}
    }

    assert_eq!(listed(Mapped), ["Mapped: fits unneeded infallible own own_generic"]);
    assert_eq!(listed(Shown), ["Shown: disk any infallible"]);
}
