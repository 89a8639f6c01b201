//! An implementation of [`Inventory`]. It knows nothing of MCP.

use async_trait::async_trait;
use inventory::{Inventory, InventoryError, Stock};
use tokio::sync::Mutex;

/// Stock that is kept in memory.
pub struct Warehouse(Mutex<Vec<Stock>>);

impl Warehouse {
    /// A warehouse with three products of demo data.
    pub fn demo() -> Self {
        let products = [("BOLT-M8", 500), ("HINGE-90", 40), ("PALLET-EU", 12)];
        let stock = products.map(|(sku, available)| Stock { sku: sku.into(), available, reserved: 0 });
        Self(Mutex::new(stock.into()))
    }
}

#[async_trait]
impl Inventory for Warehouse {
    async fn list_stock(&self) -> Vec<Stock> {
        self.0.lock().await.clone()
    }

    async fn reserve(&self, sku: &str, quantity: u32) -> Result<Stock, InventoryError> {
        let mut products = self.0.lock().await;
        let stock = find(&mut products, sku)?;
        let most = stock.available.min(u32::MAX - stock.reserved);
        if quantity > most {
            return Err(InventoryError::OutOfStock(most));
        }
        stock.available -= quantity;
        stock.reserved += quantity;
        Ok(stock.clone())
    }

    async fn set_available(&self, sku: &str, available: u32) -> Result<Stock, InventoryError> {
        let mut products = self.0.lock().await;
        let stock = find(&mut products, sku)?;
        stock.available = available;
        Ok(stock.clone())
    }
}

fn find<'a>(products: &'a mut [Stock], sku: &str) -> Result<&'a mut Stock, InventoryError> {
    let found = products.iter_mut().find(|stock| stock.sku == sku);
    found.ok_or_else(|| InventoryError::UnknownProduct(sku.into()))
}
