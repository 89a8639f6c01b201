//! A key in the store that a call takes before its method starts, and gives back if it never does.

use std::sync::Arc;
use std::time::Duration;

use super::lasting::Lasting;
use crate::store::lease::Lease;
use crate::store::{Unavailable, persist};

pub struct Hold {
    pub lasting: Arc<Lasting>,
    pub key: String,
    /// Unique to this call.
    value: String,
    /// Kept alive until the key is given back, so that nobody takes the call for a lost one.
    lease: Option<Arc<Lease>>,
    started: bool,
}

impl Hold {
    /// `None` if another call has the key.
    pub async fn take(
        lasting: &Arc<Lasting>,
        key: String,
        value: String,
        ttl: Duration,
        lease: Option<Arc<Lease>>,
    ) -> Result<Option<Self>, Unavailable> {
        // Made before the insert, which can take effect even if it seems to fail.
        let hold = Self { lasting: lasting.clone(), key, value, lease, started: false };
        Ok(lasting.store.insert(&hold.key, &hold.value, ttl).await?.then_some(hold))
    }

    pub fn keep(&mut self) {
        self.started = true;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.started, tokio::runtime::Handle::try_current()) {
            let (store, key, value, lease) =
                (self.lasting.store.clone(), self.key.clone(), self.value.clone(), self.lease.take());
            let release = async move {
                persist(|| store.remove(&key, &value)).await;
                drop(lease);
            };
            self.lasting.unsettled.spawn_on(release, &runtime);
        }
    }
}
