//! Holds the fingerprints to the values that stores already have.

use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Fingerprint, decode};
use crate::api::generated::erased::erase;
use crate::api::generated::param::Param;
use crate::api::generated::tool::Tool;
use crate::schema::input::Input;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "it is only decoded")]
struct Address {
    #[serde(alias = "town")]
    city: String,
    floor: Option<u8>,
}

const PARAMS: &[Param] = &[
    Param::argument::<Option<u64>>("owner", &[]),
    Param::argument::<Option<Option<u8>>>("age", &[]),
    Param::argument::<Option<f64>>("size", &[]),
    Param::argument::<Option<Ipv4Addr>>("host", &[]),
    Param::argument::<Option<Vec<Address>>>("places", &[]),
    Param::argument::<bool>("dry_run", &[]).default(|| erase(true)),
];

fn fingerprint(arguments: &str) -> Fingerprint {
    let (input, _) = Input::new(&Tool { params: PARAMS, ..Tool::EMPTY }, Vec::new()).unwrap();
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
