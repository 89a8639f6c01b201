//! `cargo run -p embedded -- examples/embedded/mcp.toml [ADDRESS]`

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use embedded::{Warehouse, service};
use mcp_runtime::BoxError;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let (Some(config), address, None) = (arguments.next(), arguments.next(), arguments.next()) else {
        eprintln!("usage: embedded CONFIG [ADDRESS]");
        return ExitCode::from(2);
    };
    let address = address.unwrap_or_else(|| "127.0.0.1:3000".into());
    if let Err(error) = serve(Path::new(&config), &address.to_string_lossy()).await {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn serve(config: &Path, address: &str) -> Result<(), BoxError> {
    let (router, mcp) = service(Arc::new(Warehouse::demo()), config).await?;
    let listener =
        TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    eprintln!("warehouse: http://{0}/mcp (beside http://{0}/stock)", listener.local_addr()?);
    let interrupted = async {
        if let Err(error) = tokio::signal::ctrl_c().await {
            eprintln!("cannot wait for Ctrl-C: {error}");
        }
    };
    axum::serve(listener, router).with_graceful_shutdown(interrupted).await?;
    // A write goes on after its client has left, so the last connection closing is not the end.
    mcp.shutdown().await;
    Ok(())
}
