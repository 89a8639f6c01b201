//! Loads a server with a signed-in person's token, beside an API key, and times a revocation on two replicas.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::calls::{figures, load_at, prepare};
use crate::process::Setup;
use crate::report::{header, row};
use crate::servers::{BASE_TOOLS, Kind};
use crate::wire::{Client, PUBLIC_ORIGIN, Request};

/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub(crate) fn run(rounds: u8) -> anyhow::Result<()> {
    ensure!(!cfg!(debug_assertions), "run this with --release");
    let shared = TempDir::new()?;
    let [keys, store] = ["keys.json", "mcp.store"].map(|name| json!(shared.path().join(name)));
    let config = format!(
        "public_url = '{PUBLIC_ORIGIN}/mcp'\nallowed_origins = ['{PUBLIC_ORIGIN}']\nauth.keys = {keys}\nauth.sign_in.provider = 'keys'\nstore.file = {store}"
    );
    let setup = Setup::new(&config)?;
    let other_setup = Setup::new(&config)?;
    let agent = setup.key("agent")?;
    let person = setup.key_with(&["--subject", "ada", "--person"])?;
    let server = setup.start(&["taskset", "-c", "0"], Kind::Ours, BASE_TOOLS)?;
    let other = other_setup.start(&[], Kind::Ours, BASE_TOOLS)?;
    let replicas = [Client::new(&server), Client::new(&other)];
    let call = |credential: &str| Request::call("get_client", json!({ "client_id": 7 })).with_key(credential);

    let client = register(&replicas[0], "Benchmark")?;
    let token = connect(&replicas[0], &client, &person)?;
    let mut contenders = [("An API key", call(&agent), Vec::new()), ("A token", call(&token), Vec::new())];
    for _ in 0..rounds {
        for (_, request, measured) in &mut contenders {
            replicas[0].expect(request, "Client 7")?;
            measured.push(load_at(&server, &setup, "/mcp", &prepare(&setup, request)?, "2s")?);
        }
    }
    header(&["Credential", "Calls/s", "Against the key", "p99, ms"]);
    for (name, _, measured) in &contenders {
        let [rate, ratio, p99] = figures(measured, &contenders[0].2);
        row(&[(*name).to_owned(), rate, ratio, p99]);
    }

    // The worst case: the other replica has just looked the token up.
    replicas[1].expect(&call(&token), "Client 7")?;
    let began = Instant::now();
    replicas[0].visit("/mcp/oauth/revoke", "", Some(&format!("client_id={client}&token={token}")))?;
    for (number, replica) in replicas.iter().enumerate() {
        while replica.send(&call(&token))?.contains("Client 7") {
            ensure!(began.elapsed() < Duration::from_secs(5), "a revoked token still works");
        }
        println!("\nReplica {} refuses a revoked token after {:.2?}.", number + 1, began.elapsed());
    }
    Ok(())
}

/// Gives the new client's id.
pub(crate) fn register(server: &Client, name: &str) -> anyhow::Result<String> {
    let metadata = json!({ "client_name": name, "redirect_uris": ["http://localhost/back"], "token_endpoint_auth_method": "none" });
    member(server.visit("/mcp/oauth/register", "", Some(&metadata.to_string()))?.body(), "client_id")
}

pub(crate) fn authorize_path(client: &str) -> String {
    format!(
        "/mcp/oauth/authorize?response_type=code&client_id={client}&code_challenge={CHALLENGE}&code_challenge_method=S256"
    )
}

/// Does what a person and their assistant do, and gives the access token.
fn connect(server: &Client, client: &str, key: &str) -> anyhow::Result<String> {
    let signed_in = server.visit("/mcp/oauth/sign-in", "", Some(&format!("key={key}")))?;
    let cookie = between(signed_in.headers().get("set-cookie").context("no cookie")?.to_str()?, "", ';')?;
    let page = server.visit(&authorize_path(client), cookie, None)?;
    let request = between(page.body(), r#"name="request" value=""#, '"')?;
    let consented =
        server.visit("/mcp/oauth/consent", cookie, Some(&format!("request={request}&allow=true")))?;
    let code = between(consented.headers().get("location").context("no code")?.to_str()?, "code=", '&')?;
    let form =
        format!("grant_type=authorization_code&client_id={client}&code={code}&code_verifier={VERIFIER}");
    member(server.visit("/mcp/oauth/token", "", Some(&form))?.body(), "access_token")
}

fn between<'a>(text: &'a str, start: &str, end: char) -> anyhow::Result<&'a str> {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split(end).next());
    found.with_context(|| format!("no {start} in {text:.300}"))
}

fn member(json: &str, name: &str) -> anyhow::Result<String> {
    json.parse::<Value>()?[name].as_str().map(str::to_owned).with_context(|| format!("no {name} in {json}"))
}
