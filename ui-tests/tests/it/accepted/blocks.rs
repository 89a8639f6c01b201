use std::sync::Arc;

use mcp_runtime::{blocks, mcp_api};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{listed, serve};

struct Clients;

/// Customer records.
#[mcp_api(include_in_mcp = true, prefix = "clients")]
impl Clients {
    const COUNT: u32 = 1;

    #[mcp_tool]
    fn count(&self) -> u32 {
        Self::helper()
    }

    fn helper() -> u32 {
        Self::COUNT
    }
}

#[mcp_api(include_in_mcp, name = "Admin")]
impl Clients {
    #[mcp_tool]
    async fn reindex(&self) {}
}

#[test]
fn blocks_are_chosen_by_name() {
    assert_eq!(listed(blocks!(Clients, "Clients", "Admin")), ["Clients: count", "Admin: reindex"]);
    assert_eq!(listed(blocks!(Arc::new(Clients), "Admin")), ["Admin: reindex"]);
    let block = serve(blocks!(Clients, "Clients"))[0];
    assert_eq!((block.prefix, block.docs), (Some("clients"), &[" Customer records."][..]));
}

#[test]
fn a_block_that_is_left_out_is_still_accepted() {
    struct NoSchema;
    struct Off;
    struct Unsaid;

    #[mcp_api(include_in_mcp = false)]
    impl Off {
        #[mcp_tool]
        fn get(&self, #[mcp(sensitive)] key: NoSchema) -> NoSchema {
            key
        }
    }

    #[mcp_api]
    impl Unsaid {}

    for block in [serve(Off)[0], serve(Unsaid)[0]] {
        assert!(!block.included && block.tools.is_empty());
    }
}

trait Store {
    type Id: DeserializeOwned + JsonSchema + Send;
    type Row: Serialize + JsonSchema;
    type Error: std::error::Error;

    fn row(&self, id: Self::Id) -> Result<Self::Row, Self::Error>;
}

impl Store for u8 {
    type Id = u8;
    type Row = bool;
    type Error = std::io::Error;

    fn row(&self, id: u8) -> std::io::Result<bool> {
        Ok(*self == id)
    }
}

struct Rows<S, const N: usize>(S);

#[mcp_api(include_in_mcp)]
impl<S: Store, const N: usize> Rows<S, N>
where
    S: Clone,
{
    #[mcp_tool]
    async fn get(&self, id: S::Id) -> Result<S::Row, S::Error> {
        self.0.clone().row(id)
    }

    #[mcp_tool]
    fn size() -> usize {
        N
    }
}

#[test]
fn generic_impl() {
    assert_eq!(listed(Rows::<u8, 3>(1)), ["Rows: get size"]);
}

#[test]
fn impl_with_a_lifetime() {
    struct Label<'a>(&'a str);
    struct Elided<'a>(&'a str);

    #[mcp_api(include_in_mcp)]
    impl<'a> Label<'a> {
        #[mcp_tool]
        fn text(&self) -> &'a str {
            self.0
        }
    }

    #[mcp_api(include_in_mcp)]
    impl Elided<'_> {
        #[mcp_tool]
        fn text(&self) -> &str {
            self.0
        }
    }

    assert_eq!(listed(Label("a")), ["Label: text"]);
    assert_eq!(listed(Elided("a")), ["Elided: text"]);
}

#[test]
fn library_with_a_renamed_runtime() {
    assert_eq!(listed(ui_tests::Glossary(Vec::new())), ["Glossary: find count"]);
}
