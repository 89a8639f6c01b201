//! Messages of 4 MB whose bulk is outside the arguments, in small objects that take far more room as values.

use anyhow::ensure;

use super::scene::Scene;
use super::stop::Stop;
use super::{Figures, Table, list_of, stdio};
use crate::wire::Request;

const INVALID_REQUEST: &str = "-32600";
const PARSE_ERROR: &str = "-32700";
const COPIES: usize = 3;

pub(crate) fn run(table: &mut Table) {
    let bulk = list_of(r#"{"a":1}"#, 500_000);
    let ping = Request::new("ping", "").replacing(r#""_meta":{"#, &format!(r#""_meta":{{"bulk":{bulk},"#));
    let call = || Request::call("get_client", r#"{"client_id":7}"#);
    let in_capabilities = call().with_capabilities(&format!(r#"{{"experimental":{{"a":{{"b":{bulk}}}}}}}"#));
    let in_id = call().replacing(r#""id":1"#, &format!(r#""id":{bulk}"#));
    let in_answers = call().replacing(r#""_meta""#, &format!(r#""inputResponses":{{"a":{bulk}}},"_meta""#));
    let broken = Request { body: format!("{}]", &ping.body[..ping.body.len() - 1]), ..ping.clone() };
    let batch =
        Request { body: list_of(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, 97_000), ..ping.clone() };
    // Arguments are outside the envelope's limit, whichever method they come with.
    let prompt = Request::new("prompts/get", &format!(r#""name":"a","arguments":{{"b":{bulk}}},"#))
        .with("Mcp-Name", "a");

    for (case, request, code) in [
        ("A `ping` with 4 MB of small objects in `_meta`, 3 at once", &ping, INVALID_REQUEST),
        ("The same bulk in a call's capabilities", &in_capabilities, INVALID_REQUEST),
        ("In its `id`", &in_id, INVALID_REQUEST),
        ("In its `inputResponses`", &in_answers, INVALID_REQUEST),
        ("In the arguments of `prompts/get`", &prompt, "-32601"),
        ("The `ping`, with invalid JSON at its end", &broken, PARSE_ERROR),
        ("A batch of 97,000 pings, 3 at once", &batch, INVALID_REQUEST),
    ] {
        table.add(case, send(request, code));
    }
    for (case, request, code) in [
        ("On stdio: the `ping`, 3 times", &ping, INVALID_REQUEST),
        ("On stdio: with invalid JSON at its end", &broken, PARSE_ERROR),
        ("On stdio: the batch", &batch, INVALID_REQUEST),
    ] {
        table.add(case, stdio::send_refused(COPIES, request, code));
    }
}

fn send(request: &Request, code: &str) -> anyhow::Result<Figures> {
    Scene::new("")?.play(Stop::Idle, |scene| {
        for answer in scene.send_at_once(COPIES, request)? {
            ensure!(answer.contains(code), "expected {code}, got {answer:.300}");
        }
        Ok(code.to_owned())
    })
}
