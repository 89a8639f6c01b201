use std::sync::Arc;

use async_trait::async_trait;
use mcp_runtime::mcp_api;

use super::{listed, serve};

#[test]
fn trait_impl_for_a_foreign_type() {
    trait Lookup {
        type Found;
        async fn find(&self, word: &str) -> Self::Found;
        fn len(&self) -> u8;
    }

    #[mcp_api(include_in_mcp)]
    impl Lookup for String {
        type Found = bool;

        #[mcp_tool]
        async fn find(&self, word: &str) -> Self::Found {
            self.contains(word)
        }

        #[mcp_tool]
        fn len(&self) -> u8 {
            0
        }
    }

    assert_eq!(listed(String::new()), ["Lookup: find len"]);
}

#[test]
fn impl_above_and_below_async_trait() {
    #[async_trait]
    trait Echo {
        async fn echo(&self, text: &str, times: Option<u32>) -> Result<String, String>;
        async fn ping(&self);
    }
    struct Above;
    struct Below;

    #[mcp_api(include_in_mcp)]
    #[async_trait]
    impl Echo for Above {
        #[mcp_tool]
        async fn echo(&self, text: &str, #[mcp(default = 1)] times: Option<u32>) -> Result<String, String> {
            Ok(format!("{text}{times:?}"))
        }

        #[mcp_tool]
        async fn ping(&self) {}
    }

    #[async_trait]
    #[mcp_api(include_in_mcp)]
    impl Echo for Below {
        #[mcp_tool]
        async fn echo(
            &self,
            /// What to say.
            text: &str,
            #[mcp(default = 1)] mut times: Option<u32>,
        ) -> Result<String, String> {
            Ok(format!("{text}{:?}", times.take()))
        }

        #[mcp_tool]
        async fn ping(&self) {}
    }

    assert_eq!(listed(Above), ["Echo: echo ping"]);
    assert_eq!(listed(Below), ["Echo: echo ping"]);
    assert!(serve(Below)[0].tools.iter().all(|tool| !super::is_blocking(tool)));
}

#[test]
fn impl_of_a_trait_object() {
    trait Stock: Send + Sync {}
    impl Stock for () {}

    #[mcp_api(include_in_mcp)]
    impl dyn Stock {
        #[mcp_tool]
        async fn level(&self) -> u32 {
            0
        }
    }

    assert_eq!(listed(Arc::new(()) as Arc<dyn Stock>), ["Stock: level"]);
}

#[test]
fn trait_definitions() {
    #[mcp_api(include_in_mcp)]
    trait Plain {
        #[mcp_tool]
        fn get(
            &self,
            /// Which one.
            id: u32,
        ) -> u32;
    }

    #[mcp_api(include_in_mcp)]
    #[async_trait]
    trait Above: Send + Sync {
        #[mcp_tool]
        async fn get(&self, name: &str) -> usize {
            name.len()
        }
    }

    #[async_trait]
    #[mcp_api(include_in_mcp)]
    trait Below<T: serde::Serialize + schemars::JsonSchema>: Send + Sync {
        #[mcp_tool]
        async fn get(&self, #[mcp(length(max = 9))] name: &str) -> T;
    }

    impl Plain for () {
        fn get(&self, id: u32) -> u32 {
            id
        }
    }

    impl Above for () {}

    #[async_trait]
    impl Below<bool> for () {
        async fn get(&self, name: &str) -> bool {
            name.is_empty()
        }
    }

    assert_eq!(listed(Arc::new(()) as Arc<dyn Plain + Send + Sync>), ["Plain: get"]);
    assert_eq!(listed(Arc::new(()) as Arc<dyn Above>), ["Above: get"]);
    assert_eq!(listed(Arc::new(()) as Arc<dyn Below<bool>>), ["Below: get"]);
}

#[test]
fn a_trait_that_is_left_out_is_still_accepted() {
    #[mcp_api]
    trait Off: Send + Sync {
        #[mcp_tool]
        fn get(&self) {}
    }
    impl Off for () {}

    assert_eq!(listed(Arc::new(()) as Arc<dyn Off>), ["Off:"]);
}
