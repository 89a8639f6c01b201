//! Holds the fingerprints and the shown texts to the values that stores already have.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::decode;
use super::fingerprint::Fingerprint;
use crate::api::generated::erased::erase;
use crate::api::generated::param::Param;
use crate::api::generated::schema_source::{SchemaOf, SchemaSource, Schemars};
use crate::api::generated::tool::Tool;
use crate::deployment::question::ConfirmTemplate;
use crate::json::JsonText;
use crate::schema::input::Input;

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Deserialize, Serialize, JsonSchema)] $item)* };
}

data! {
    struct Address {
        #[serde(alias = "town")]
        city: String,
        floor: Option<u8>,
    }

    enum Status {
        Open,
        #[serde(alias = "closed")]
        Done,
    }

    struct Ticket {
        status: Status,
        #[serde(default = "five", alias = "cost")]
        fee: u32,
    }

    #[serde(tag = "kind")]
    enum Payment {
        #[serde(alias = "plastic")]
        Card { #[serde(alias = "no")] number: u16, ticket: Option<Ticket> },
        #[serde(alias = "coins")]
        Cash { status: Status },
        Cheque { status: Status },
        Other {
            #[serde(default = "five", alias = "cost")]
            fee: u32,
            #[schemars(extend("writeOnly" = true))]
            pin: Option<String>,
            #[serde(flatten)]
            more: BTreeMap<String, Value>,
        },
    }

    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        #[serde(alias = "uno")]
        One(Status),
        Two(u8, f32),
    }

    enum External {
        Unit,
        #[serde(alias = "at")]
        To { address: Address },
    }

    #[serde(untagged)]
    enum Either {
        Host(Ipv4Addr),
        Status(Status),
        Place(Address),
        Ticket(Ticket),
        Many(Vec<Either>),
    }

    struct Letter {
        #[serde(alias = "pwd")]
        #[schemars(extend("writeOnly" = true))]
        password: Option<String>,
        #[serde(default = "five")]
        copies: u32,
        #[serde(flatten)]
        parts: BTreeMap<String, String>,
    }

    struct Parcel {
        #[serde(alias = "state")]
        status: Status,
        #[serde(flatten)]
        to: Address,
    }
}

fn five() -> u32 {
    5
}

const SCHEMARS: SchemaSource<Schemars> = SchemaOf::<()>::__MCP_SOURCE;

const PARAMS: &[Param] = &[
    SCHEMARS.argument::<Option<u64>>("owner", &[]),
    SCHEMARS.argument::<Option<Option<u8>>>("age", &[]),
    SCHEMARS.argument::<Option<f64>>("size", &[]),
    SCHEMARS.argument::<Option<Ipv4Addr>>("host", &[]),
    SCHEMARS.argument::<Option<Vec<Address>>>("places", &[]),
    SCHEMARS.argument::<bool>("dry_run", &[]).default(|| erase(true)),
];

fn fingerprint(arguments: &str) -> Fingerprint {
    let (input, _) = Input::new(&Tool::EMPTY, PARAMS.into(), Vec::new(), |_| false).unwrap();
    let arguments: &RawValue = serde_json::from_str(arguments).unwrap();
    decode(&input, &[], Some(&arguments.into())).unwrap().arguments.fingerprint(&input)
}

/// Arguments, and the fingerprint that the first release's own code gives them.
const RELEASED: &[(&str, &str)] = &[
    (r"{}", "mNINse_lAgEzta7R3UCoeHiHTVBp0E7lXvCGiGEPtcQ"),
    (r#"{"dry_run":false}"#, "mNINse_lAgEzta7R3UCoeHiHTVBp0E7lXvCGiGEPtcQ"),
    (r#"{"dry_run":"False"}"#, "mNINse_lAgEzta7R3UCoeHiHTVBp0E7lXvCGiGEPtcQ"),
    (r#"{"dry_run":true}"#, "siEW6REXOc-at6R8JMsw7W0_bvxrfwMco4NH0pmEkdI"),
    (r#"{"owner":null}"#, "1Uz5erXZc7KoCifmwRP1pDMynh1nxKxkA8GyILixnuI"),
    (r#"{"Owner":null}"#, "1Uz5erXZc7KoCifmwRP1pDMynh1nxKxkA8GyILixnuI"),
    (r#"{"age":null,"host":null}"#, "G2Gf8RZpPZNTv4vwLhLZUQmhXiAbo9iMHDdwHWN5-2w"),
    (r#"{"owner":"1e3", "size":0.10000000000000000001}"#, "QvJhf6nzd-cAvwXtBNOvq0si8OyLA6T10fD3Kme3MkA"),
    (r#"{"size":-0.0}"#, "wv2d19SxiW61Z-qZkpmXmAOffWzdyqS_DsB76tCUM1U"),
    (r#"{"size":1e-500}"#, "4T5wruL3nsHAzKC4VnR38jT9kZQ5FekYRfnPXu0mqi0"),
    (
        r#"{"places":"[{\"town\":\"\\u00c5s\\n\",\"FLOOR\":null}]"}"#,
        "0dQSfIVu-fZtKRJHEeC2Y68lr2ebYET49jKd1SZfoMM",
    ),
];

#[test]
fn the_portable_fingerprint_is_that_of_the_first_release() {
    for (arguments, released) in RELEASED {
        assert_eq!(fingerprint(arguments).portable, *released, "{arguments}");
    }
}

#[test]
fn the_exact_fingerprint_stays_what_stores_have() {
    let arguments =
        r#"{"size":1e2,"age":null,"owner":"","places":[{"town":"Ås","floor":null}],"dry_run":false}"#;
    assert_eq!(fingerprint(arguments).exact, "HkzP_dFdhyvWHrHav0Se9SG0X19Tjkv-kno4JPt1Wvc");
}

const NAMED: &[Param] = &[
    SCHEMARS.argument::<Option<Ticket>>("ticket", &[]),
    SCHEMARS.argument::<Option<Payment>>("payment", &[]),
    SCHEMARS.argument::<Option<Adjacent>>("adjacent", &[]),
    SCHEMARS.argument::<Option<External>>("external", &[]),
    SCHEMARS.argument::<Option<Either>>("either", &[]),
    SCHEMARS.argument::<Option<Letter>>("letter", &[]),
    SCHEMARS.argument::<Option<Parcel>>("parcel", &[]),
    SCHEMARS.argument::<Option<(Status, Status)>>("pair", &[]),
    SCHEMARS.argument::<Option<BTreeMap<u8, Status>>>("map", &[]),
    SCHEMARS.argument::<Option<Value>>("any", &[]),
];
const FLATTENED: &[Param] = &[SCHEMARS.flatten::<Address>("to"), SCHEMARS.flatten::<Payment>("payment")];

/// Each line has arguments, with the hashes and the texts that stores have of them. Never write the file again.
const STORED: &str = include_str!("stored.jsonl");

#[test]
fn hashes_and_shown_texts_stay_what_stores_have() {
    for line in STORED.lines() {
        let stored: Value = line.parse().unwrap();
        let params = match stored["tool"].as_str().unwrap() {
            "named" => NAMED,
            "flattened" => FLATTENED,
            _ => PARAMS,
        };
        let (input, _) = Input::new(&Tool::EMPTY, params.into(), Vec::new(), |_| false).unwrap();
        let sent: &RawValue = serde_json::from_str(stored["sent"].as_str().unwrap()).unwrap();
        let arguments = decode(&input, &[], Some(&sent.into())).expect(line).arguments;
        let question =
            ConfirmTemplate::new(stored["question"].as_str().unwrap(), &input.shapes, None).unwrap();
        let Fingerprint { portable, exact } = arguments.fingerprint(&input);
        let made = serde_json::json!({
            "tool": stored["tool"],
            "sent": stored["sent"],
            "portable": portable,
            "exact": exact,
            "shown": arguments.show_all(&input),
            "question": stored["question"],
            "filled": question.fill(|name| arguments.quote(&input, name), |_| String::new()),
        });
        assert_eq!(made, stored);
    }
}

#[test]
fn an_argument_that_is_left_out_counts_in_no_hash() {
    let (input, _) = Input::new(&Tool::EMPTY, NAMED.into(), Vec::new(), |_| false).unwrap();
    let arguments =
        |json: &str| decode(&input, &[], Some(&JsonText::check(json).unwrap())).unwrap().arguments;
    let both = arguments(r#"{"any":[1],"either":{"town":"Oslo","floor":""}}"#);
    let one = arguments(r#"{"either":{"town":"Oslo","floor":""}}"#);
    assert_eq!(both.without("any").fingerprint(&input), one.fingerprint(&input));
}
