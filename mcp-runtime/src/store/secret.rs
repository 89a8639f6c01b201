//! The secret that seals what travels with a client, and that goes into names which others get to see.
//!
//! It must not outlive the store. A store that has forgotten which approvals were used would take their seals
//! again. So with memory each process has a random secret, whatever the config says.

use std::sync::OnceLock;

use rmcp::model::RequestStateCodec;

use super::handle::Store;

pub(crate) struct Secret {
    /// From the config or the store's file. It is not set while that file cannot be opened.
    lasting: OnceLock<SealingKey>,
    random: SealingKey,
    store: Store,
}

struct SealingKey {
    bytes: Vec<u8>,
    sealer: RequestStateCodec,
}

impl SealingKey {
    fn new(bytes: &[u8]) -> Result<Self, String> {
        let sealer = RequestStateCodec::try_new(bytes.to_vec()).map_err(|error| error.to_string())?;
        Ok(Self { bytes: bytes.to_vec(), sealer })
    }
}

impl Secret {
    pub(crate) fn new(configured: Option<&str>, store: Store) -> Result<Self, String> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| error.to_string())?;
        let lasting = match configured.filter(|_| store.is_shared()) {
            Some(secret) => SealingKey::new(secret.as_bytes())?.into(),
            None => OnceLock::new(),
        };
        Ok(Self { lasting, random: SealingKey::new(&random)?, store })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.key().bytes
    }

    /// Seals the state that goes out with a question, and an approver's cookie.
    pub(crate) fn sealer(&self) -> &RequestStateCodec {
        &self.key().sealer
    }

    /// False while the store's file cannot be opened, and this process has only a secret of its own.
    #[cfg(feature = "oauth")]
    pub(crate) async fn is_lasting(&self) -> bool {
        // Any request has the file opened again.
        self.lasting.get().is_some()
            || !self.store.is_shared()
            || self.store.secret().is_some()
            || self.store.get("").await.is_ok()
    }

    fn key(&self) -> &SealingKey {
        let kept =
            || SealingKey::new(&self.store.secret()?).ok().map(|kept| self.lasting.get_or_init(|| kept));
        self.lasting.get().or_else(kept).unwrap_or(&self.random)
    }
}
