use mcp_runtime::mcp_api;

use super::{listed, serve};

const TEXT: &str = "From a constant.";

#[test]
fn keys() {
    struct Keys;

    #[mcp_api(include_in_mcp)]
    impl Keys {
        /// Not this.
        #[mcp_tool(description = TEXT, name = "remove-all", title = "Remove", aliases = ["purge"])]
        #[mcp_tool(destructive, idempotent = true, open_world = false, timeout = "2m")]
        async fn clear(&self) {}

        #[doc = include_str!("description.txt")]
        #[mcp_runtime::mcp_tool(read_only)]
        fn r#move() {}
    }

    let [all, few] = serve(Keys)[0].tools else { panic!("two tools are marked") };
    assert_eq!((all.method, all.name, all.title), ("clear", "remove-all", Some("Remove")));
    assert_eq!((all.docs, all.aliases, all.timeout_ms), (&[TEXT][..], &["purge"][..], Some(120_000)));
    assert_eq!((all.destructive, all.idempotent, all.open_world), (Some(true), Some(true), Some(false)));
    assert_eq!((all.read_only, super::is_blocking(all)), (false, false));
    assert_eq!((few.name, few.docs.concat().trim()), ("move", "Read from a file."));
    assert_eq!((few.read_only, super::is_blocking(few), few.destructive), (true, true, None));
}

#[test]
fn tools_and_parameters_follow_cfg() {
    struct Gated;

    #[mcp_api(include_in_mcp)]
    impl Gated {
        #[cfg(test)]
        #[mcp_tool]
        fn present(&self, #[cfg(not(test))] _gone: Missing, #[cfg(test)] _id: u32) {}

        #[cfg(not(test))]
        #[mcp_tool]
        fn present(&self, _gone: Missing) {}

        #[mcp_tool]
        #[cfg(not(test))]
        fn absent(&self) -> Missing {}

        #[cfg_attr(test, mcp_tool(read_only), inline)]
        fn marked(&self) {}

        #[cfg_attr(not(test), mcp_tool)]
        fn unmarked(&self) {}
    }

    Gated.unmarked();
    assert_eq!(listed(Gated), ["Gated: present marked"]);
    assert_eq!(serve(Gated)[0].tools[0].params.len(), 1);
}

#[test]
fn other_attributes_stay() {
    struct Traced;

    #[mcp_api(include_in_mcp)]
    impl Traced {
        #[tracing::instrument(skip(self))]
        #[mcp_tool]
        async fn above(&self, #[mcp(default = 1)] id: u32) -> u32 {
            id
        }

        #[mcp_tool]
        #[tracing::instrument(skip(self), err)]
        fn below(&self, name: &str) -> Result<usize, String> {
            Ok(name.len())
        }

        #[mcp_tool]
        #[deprecated = "use `above`"]
        #[must_use]
        const fn old(&self) -> u32 {
            0
        }
    }

    assert_eq!(listed(Traced), ["Traced: above below old"]);
}

#[test]
fn questions_and_long_work() {
    struct Careful;

    #[mcp_api(include_in_mcp)]
    impl Careful {
        #[mcp_tool(confirm = "Delete {id} of {type} from {{all}}?")]
        fn delete(
            &self,
            #[mcp(rename = "id")] _key: u32,
            r#type: &str,
            #[mcp(sensitive)] _pin: &str,
        ) -> usize {
            r#type.len()
        }

        #[mcp_tool(long_running, confirm = "Rebuild?")]
        async fn rebuild(&self) {}

        #[mcp_tool(long_running = false)]
        fn count(&self) {}
    }

    let found: Vec<_> =
        serve(Careful)[0].tools.iter().map(|tool| (tool.confirm, tool.long_running)).collect();
    assert_eq!(
        found,
        [(Some("Delete {id} of {type} from {{all}}?"), false), (Some("Rebuild?"), true), (None, false)]
    );
}
