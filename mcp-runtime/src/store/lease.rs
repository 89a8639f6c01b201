//! Lets any replica tell whether the one that runs a call is still alive.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::{Store, Unavailable, encode};

const TTL: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);

/// Renewed until it is dropped, and then left to lapse.
pub struct Lease {
    pub id: String,
    _renewal: AbortOnDropHandle<()>,
}

fn key(id: &str) -> String {
    format!("lease:{id}")
}

impl Lease {
    pub async fn take(store: &Arc<dyn Store>) -> Result<Arc<Self>, Unavailable> {
        let (id, store) = (ulid::Ulid::generate().to_string(), store.clone());
        let (key, value) = (key(&id), encode(&()));
        store.set(&key, &value, TTL).await?;
        let renewal = tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEW_EVERY).await;
                if store.prolong(&key, TTL).await == Ok(false) {
                    store.set(&key, &value, TTL).await.ok();
                }
            }
        });
        Ok(Arc::new(Self { id, _renewal: AbortOnDropHandle::new(renewal) }))
    }

    pub async fn is_held(store: &dyn Store, id: &str) -> Result<bool, Unavailable> {
        Ok(store.get(&key(id)).await?.is_some())
    }
}
