//! What holds for all arguments of all the tools in `types`.

use std::sync::{Arc, Mutex};

use mcp_runtime::{App, Call, Interceptor, ToolError};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Served, check, text};
use crate::types::Echo;

fn of<S: Strategy<Value: serde::Serialize> + 'static>(strategy: S) -> BoxedStrategy<Value> {
    strategy.prop_map(|value| json!(value)).boxed()
}

/// Text that looks like other things.
fn words() -> impl Strategy<Value = String> {
    prop_oneof![
        ".{0,6}",
        select(&["", "1", "true", "null", "[1]", "{\"city\":\"a\"}", "Done"][..]).prop_map(str::to_owned)
    ]
}

/// A tool, and a value of its type as serde writes it.
fn valid() -> impl Strategy<Value = (&'static str, Value)> {
    let address = || {
        prop_oneof![
            words().prop_map(|city| json!({ "city": city })),
            (words(), any::<u16>()).prop_map(|(city, code)| json!({ "city": city, "post_code": code })),
        ]
    };
    let status = || select(&["in_progress", "done"][..]);
    let payment = prop_oneof![
        any::<u16>().prop_map(|digits| json!({ "kind": "card", "last_digits": digits })),
        (words(), any::<bool>())
            .prop_map(|(iban, now)| json!({ "kind": "bank_transfer", "iban": iban, "instant": now })),
        Just(json!({ "kind": "cash" })),
    ];
    let filter = Just(json!({ "all": [], "min": null })).prop_recursive(5, 20, 3, |inner| {
        (vec(inner, 0..3), any::<Option<i32>>()).prop_map(|(all, min)| json!({ "all": all, "min": min }))
    });
    let line =
        ("[A-Z]{1,8}", 1..=u32::MAX).prop_map(|(sku, quantity)| json!({ "sku": sku, "quantity": quantity }));
    let all = [
        ("large", of(any::<u64>())),
        ("float", of(proptest::num::f64::NORMAL)),
        ("letter", of(any::<char>())),
        ("owner", of(any::<Option<u64>>())),
        ("body", of(proptest::option::of(words()))),
        ("tags", of(proptest::option::of(vec(words(), 0..3)))),
        ("any", noise().boxed()),
        ("tuple", of((words(), any::<u16>()))),
        ("amount", of("-?[1-9][0-9]{0,12}(\\.[0-9]{1,12})?")),
        ("address", address().boxed()),
        ("lines", of(vec(line, 0..3))),
        ("status", of(status())),
        ("payment", payment.boxed()),
        ("adjacent", (any::<u8>(), words()).prop_map(|pair| json!({ "t": "Two", "c": pair })).boxed()),
        ("external", address().prop_map(|to| json!({ "Named": { "to": to } })).boxed()),
        ("either", prop_oneof![of(any::<u64>()), of(words())].boxed()),
        ("filter", filter.boxed()),
        (
            "flat",
            (any::<u32>(), words())
                .prop_map(|(id, city)| json!({ "id": id, "city": city, "kind": "cash" }))
                .boxed(),
        ),
        ("map", of(btree_map(words(), vec(address(), 0..2), 0..3))),
        ("by_number", of(btree_map(any::<u8>(), status(), 0..3))),
    ];
    proptest::strategy::Union::new(all.map(|(tool, values)| values.prop_map(move |value| (tool, value))))
}

/// Any JSON, with keys that the types know.
fn noise() -> impl Strategy<Value = Value> {
    let keys = || {
        select(
            &["v", "id", "city", "town", "kind", "all", "next", "t", "c", "Pair", "sku", "MIN", "w", "1", ""]
                [..],
        )
    };
    let tags = select(&["card", "wire", "Two", "unit", "closed", "2026-01-31", "-0", "1e400"][..]);
    let leaf = prop_oneof![
        Just(Value::Null),
        of(any::<bool>()),
        of(-2..300),
        of(any::<f64>()),
        of(words()),
        of(tags)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            of(vec(inner.clone(), 0..3)),
            of(btree_map(keys(), inner.clone(), 0..4)),
            inner.prop_map(|value| value.to_string().into())
        ]
    })
}

/// The value as a careless model might send it.
fn blur(value: &Value, dice: &mut impl Iterator<Item = u8>) -> Value {
    let blurred = match value {
        Value::Array(items) => items.iter().map(|item| blur(item, dice)).collect(),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                (if dice.next() == Some(0) { key.to_uppercase() } else { key.clone() }, blur(value, dice))
            };
            Value::Object(members.iter().map(member).collect())
        }
        _ => value.clone(),
    };
    if dice.next() == Some(1) { blurred.to_string().into() } else { blurred }
}

/// Keeps the last call's arguments after repair.
#[derive(Clone, Default)]
struct Repaired(Arc<Mutex<String>>);

impl Interceptor for Repaired {
    async fn before(&self, call: &Call) -> Result<(), ToolError> {
        call.arguments().clone_into(&mut self.0.lock().unwrap());
        Ok(())
    }
}

#[test]
fn a_valid_value_arrives_unchanged_and_fits_both_schemas() {
    let runtime = Runtime::new().unwrap();
    for schemas in ["portable", "full"] {
        let served =
            runtime.block_on(Served::new(&App::new("t", "0").api(Echo), &format!("schemas = '{schemas}'")));
        let tools = runtime.block_on(served.tools());
        check(400, &valid(), |(tool, value)| {
            let (listed, sent) =
                (tools.iter().find(|listed| listed["name"] == tool).unwrap(), json!({ "v": value }));
            let result = runtime.block_on(served.data(tool, sent.clone()));
            assert_eq!(result, sent);
            assert!(jsonschema::is_valid(&listed["outputSchema"], &result), "{listed}");
            assert!(
                schemas == "portable" && sent.to_string().contains("null")
                    || jsonschema::is_valid(&listed["inputSchema"], &sent)
            );
        });
    }
}

#[test]
fn repairing_twice_equals_repairing_once() {
    let (runtime, repaired) = (Runtime::new().unwrap(), Repaired::default());
    let served = runtime.block_on(Served::new(&App::new("t", "0").api(Echo).intercept(repaired.clone()), ""));
    let changed = std::cell::Cell::new(0);
    check(800, &(valid(), vec(0..4_u8, 1..40)), |((tool, value), dice)| {
        let sent = blur(&json!({ "v": value }), &mut dice.into_iter());
        let first = runtime.block_on(served.call(tool, sent.clone()));
        if first["isError"] == false {
            let once = repaired.0.lock().unwrap().clone();
            assert_eq!(runtime.block_on(served.call_raw(tool, &once)), first);
            assert_eq!(*repaired.0.lock().unwrap(), once);
            changed.set(changed.get() + usize::from(once.parse::<Value>().unwrap() != sent));
        }
    });
    assert!(changed.get() > 100, "only {} cases were repaired", changed.get());
}

#[test]
fn any_json_is_served_or_refused() {
    let runtime = Runtime::new().unwrap();
    let served = runtime.block_on(Served::api(Echo));
    check(2000, &(select(runtime.block_on(served.tools())), noise(), 0..5), |(tool, value, bare)| {
        let sent = if bare == 0 { value } else { json!({ "v": value }) };
        let result = runtime.block_on(served.call(tool["name"].as_str().unwrap(), sent));
        if result["isError"] == true {
            assert!(text(&result).starts_with("invalid_arguments: "), "{result}");
        } else if let Some(schema) = tool.get("outputSchema") {
            assert!(jsonschema::is_valid(schema, &result["structuredContent"]), "{result}");
        }
    });
}
