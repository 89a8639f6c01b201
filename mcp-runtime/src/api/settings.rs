//! What application code knows of the deployment that it runs in.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BoxError;

/// A deployment's name and settings, given to `App::api_with`.
#[derive(Clone)]
pub struct DeploymentInfo(Arc<Inner>);

struct Inner {
    name: String,
    settings: Settings,
    shared: Mutex<HashMap<TypeId, Box<dyn Any + Send>>>,
}

impl DeploymentInfo {
    pub(crate) fn new(name: String, settings: Settings) -> Self {
        Self(Arc::new(Inner { name, settings, shared: Mutex::default() }))
    }

    /// The deployment's name in the config.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its `settings` table.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// This deployment's one value of type `T`, such as a pool. The first to ask for it makes it.
    pub async fn shared<T, Made>(&self, make: impl FnOnce() -> Made) -> Result<T, BoxError>
    where
        T: Clone + Send + 'static,
        Made: Future<Output = Result<T, BoxError>>,
    {
        // A deployment's objects are built one after another, so no two make the same value.
        let values = || self.0.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values().get(&TypeId::of::<T>()).and_then(|value| value.downcast_ref::<T>()) {
            return Ok(value.clone());
        }
        let value = make().await?;
        values().insert(TypeId::of::<T>(), Box::new(value.clone()));
        Ok(value)
    }
}

impl fmt::Debug for DeploymentInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeploymentInfo").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// The application's own table in the config, with its variables filled in.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Settings {
    pub(crate) values: serde_json::Map<String, Value>,
    /// The config file's folder.
    pub(crate) folder: std::path::PathBuf,
}

impl Settings {
    /// One setting. For one that may be left out, ask for an `Option`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, BoxError> {
        match self.values.get(key) {
            Some(value) => T::deserialize(value).map_err(|error| format!("`settings.{key}`: {error}").into()),
            None => T::deserialize(Value::Null)
                .map_err(|_| format!("`settings.{key}` is missing from the config").into()),
        }
    }

    /// One setting as a path. A relative one starts at the config file's folder.
    pub fn path(&self, key: &str) -> Result<std::path::PathBuf, BoxError> {
        Ok(self.folder.join(self.get::<String>(key)?))
    }

    /// The whole table, as a type of the application's.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, BoxError> {
        T::deserialize(&self.values).map_err(|error| format!("`settings`: {error}").into())
    }
}

impl fmt::Debug for Settings {
    // The values are often credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}
