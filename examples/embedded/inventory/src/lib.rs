//! What a warehouse can do. The annotations add no server to this crate's dependencies.

use async_trait::async_trait;
use mcp_runtime::{McpError, mcp_api};
use schemars::JsonSchema;
use serde::Serialize;

/// The stock of one product.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stock {
    /// The product's code.
    pub sku: String,
    /// Units that can still be reserved.
    pub available: u32,
    /// Units that are set aside.
    pub reserved: u32,
}

/// Why the warehouse refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error, McpError)]
pub enum InventoryError {
    /// The code is not in the catalogue.
    #[error("no product has the code {0:?}")]
    UnknownProduct(String),
    /// More was asked for than the number that is available.
    #[error("only {0} can be reserved")]
    OutOfStock(u32),
}

/// Stock levels and reservations in the warehouse.
#[mcp_api(include_in_mcp = true)]
#[async_trait]
pub trait Inventory: Send + Sync {
    /// Lists every product with its stock.
    #[mcp_tool(read_only)]
    async fn list_stock(&self) -> Vec<Stock>;

    /// Sets units of a product aside, and returns its stock afterwards.
    #[mcp_tool(destructive = false)]
    async fn reserve(
        &self,
        /// A code that `list_stock` returns.
        #[mcp(length(min = 1, max = 32))]
        sku: &str,
        /// How many units to set aside.
        #[mcp(range(min = 1, max = 1000))]
        quantity: u32,
    ) -> Result<Stock, InventoryError>;

    /// Records the result of a stock count. It has no `#[mcp_tool]`, so agents cannot call it.
    async fn set_available(&self, sku: &str, available: u32) -> Result<Stock, InventoryError>;
}
