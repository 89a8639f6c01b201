//! A key that a call takes before its method starts, and gives back if the method never does.

use std::sync::Arc;
use std::time::Duration;

use super::account::Account;
use super::handle::{Put, Store, Unavailable, encode};
use super::lease::Lease;
use super::naming;

/// Dropping it gives the key back, unless [`keep`](Self::keep) was called.
pub(crate) struct Reservation(Option<Taken>);

struct Taken {
    store: Store,
    key: String,
    value: String,
    ttl: Duration,
    owner: Account,
    /// False until the store has answered the insert, which until then can still be on its way.
    is_acknowledged: bool,
    /// Held until the key is given back, so that nobody takes the call for one whose replica died.
    _lease: Option<Arc<Lease>>,
}

impl Reservation {
    /// `None` if another call has the key. The value must be unique to this call, as it is how the
    /// call tells its own key from another's.
    pub(crate) async fn take(
        store: &Store,
        put: Put<'_>,
        lease: Option<Arc<Lease>>,
    ) -> Result<Option<Self>, Unavailable> {
        // The reservation exists before the insert does. An insert can take effect although no answer
        // comes, or although this future is dropped, and the key has to be given back then too.
        let mut reservation = Self(Some(Taken {
            store: store.clone(),
            key: put.key.to_owned(),
            value: put.value.to_owned(),
            ttl: put.ttl,
            owner: put.owner,
            is_acknowledged: false,
            _lease: lease,
        }));
        match store.write_over(None, put).await {
            Ok(true) => {
                reservation.0.iter_mut().for_each(|taken| taken.is_acknowledged = true);
                Ok(Some(reservation))
            }
            Err(Unavailable::Down) => Err(Unavailable::Down),
            not_taken @ (Ok(false) | Err(Unavailable::Full)) => {
                reservation.0 = None;
                not_taken.map(|_| None)
            }
        }
    }

    /// The method is about to start, so the key stays taken however the call ends.
    pub(crate) fn keep(mut self) {
        self.0 = None;
    }

    /// As dropping it, but waits for the store's first answer.
    pub(crate) async fn give_back(mut self) {
        if let Some(taken) = &self.0
            && taken.give_back().await.is_ok()
        {
            self.0 = None;
        }
    }
}

impl Taken {
    async fn give_back(&self) -> Result<(), Unavailable> {
        self.store.remove(&self.key, &self.value).await?;
        if self.is_acknowledged {
            return Ok(());
        }
        // The insert can arrive after the removal. Whoever finds it then needs to know that it is void.
        let key = naming::void(&self.key, &self.value);
        self.store.set(Put { key: &key, value: &encode(&()), ttl: self.ttl, owner: self.owner }).await
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let Some(taken) = self.0.take().map(Arc::new) else { return };
        // The caller was told that nothing ran, so this goes on for as long as the key would last.
        taken.store.clone().keep_trying(taken.ttl, move || async move { taken.give_back().await });
    }
}
