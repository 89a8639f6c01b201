//! Sends requests to the merged router.

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use embedded::Warehouse;
use mcp_runtime::Deployment;
use serde_json::{Value, json};
use tower::ServiceExt;

struct Service {
    router: Router,
    mcp: Deployment,
}

impl Service {
    async fn start() -> Self {
        let config = Path::new(env!("CARGO_MANIFEST_DIR")).join("mcp.toml");
        let (router, mcp) = embedded::service(Arc::new(Warehouse::demo()), &config).await.unwrap();
        Self { router, mcp }
    }

    async fn send(&self, host: &str, method: &str, path: &str, body: &str) -> (StatusCode, String) {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("host", host)
            .header("content-type", "application/json")
            .header("accept", "application/json")
            .body(Body::from(body.to_owned()));
        let (head, body) = self.router.clone().oneshot(request.unwrap()).await.unwrap().into_parts();
        (head.status, String::from_utf8(to_bytes(body, 1 << 20).await.unwrap().into()).unwrap())
    }

    async fn json(&self, method: &str, path: &str, body: &str) -> Value {
        let (status, text) = self.send("localhost", method, path, body).await;
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{status}: {text}"))
    }

    async fn rpc(&self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.json("POST", "/mcp", &request.to_string()).await
    }

    async fn call(&self, name: &str, arguments: Value) -> Value {
        self.rpc("tools/call", json!({"name": name, "arguments": arguments})).await
    }
}

#[tokio::test]
async fn tools_and_routes_share_one_warehouse() {
    let service = Service::start().await;
    service.json("PUT", "/stock/BOLT-M8", "10").await;
    let answer = service.call("reserve", json!({"sku": "BOLT-M8", "quantity": 3})).await;
    let expected = json!({"sku": "BOLT-M8", "available": 7, "reserved": 3});
    assert_eq!(answer["result"]["structuredContent"], expected, "{answer}");
    assert_eq!(service.json("GET", "/stock", "").await[0], expected);
    service.mcp.shutdown().await;
}

#[tokio::test]
async fn only_marked_methods_are_tools() {
    let service = Service::start().await;
    let answer = service.rpc("tools/list", json!({})).await;
    let tools = answer["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["list_stock", "reserve"]);
    let answer = service.call("set_available", json!({"sku": "BOLT-M8", "available": 0})).await;
    assert_eq!(answer["error"]["code"], -32602);
}

#[tokio::test]
async fn agents_read_the_errors_of_the_library() {
    let service = Service::start().await;
    let answer = service.call("reserve", json!({"sku": "PALLET-EU", "quantity": 13})).await;
    assert_eq!(answer["result"]["isError"], true);
    assert_eq!(answer["result"]["content"][0]["text"], "out_of_stock: only 12 can be reserved");
}

#[tokio::test]
async fn the_host_keeps_its_fallback_and_only_mcp_is_guarded() {
    let service = Service::start().await;
    let missing = service.send("localhost", "GET", "/missing", "").await;
    assert_eq!(missing, (StatusCode::NOT_FOUND, "the warehouse has no such page".into()));
    assert_eq!(service.send("shop.example", "GET", "/stock", "").await.0, StatusCode::OK);
    assert_eq!(service.send("shop.example", "POST", "/mcp", "{}").await.0, StatusCode::FORBIDDEN);
}
