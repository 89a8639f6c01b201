//! What application code knows of the deployment that it runs in.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BoxError;

/// A deployment's name and settings, given to `App::api_with`.
///
/// ```
/// # use mcp_runtime::App;
/// # use tower::ServiceExt;
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let app = App::new("hello", "1.0.0").api_with(async |deployment| {
///     deployment.add_instructions(format!("You are talking to {}.", deployment.name()));
///     Ok(Greeter)
/// });
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// # std::fs::write(&config, "deployments.support = { apis = ['*'], auth = 'none' }")?;
/// let deployment = app.load(&config, "support").await?;
/// # let initialize = r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {},
/// #     "protocolVersion": "2025-11-25", "clientInfo": {"name": "agent", "version": "1"}}}"#;
/// # let request = http::Request::post("http://localhost/mcp").header("content-type", "application/json");
/// # let body = deployment.router().oneshot(request.body(initialize.to_owned())?).await?.into_body();
/// # let body = axum::body::to_bytes(body, usize::MAX).await?;
/// # let response: serde_json::Value = serde_json::from_slice(&body)?;
///
/// // A client reads this in the response to its `initialize`.
/// assert_eq!(response["result"]["instructions"], "You are talking to support.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct DeploymentInfo {
    values: Arc<DeploymentValues>,
    /// What the builder that was given this has added to the instructions.
    instructions: Arc<Mutex<Vec<String>>>,
}

struct DeploymentValues {
    name: String,
    settings: Settings,
    /// The values that [`DeploymentInfo::shared`] has made, by their types.
    shared: Mutex<HashMap<TypeId, Box<dyn Any + Send>>>,
    /// For each type, the lock that a call holds while it makes the value.
    turns: Mutex<HashMap<TypeId, Arc<tokio::sync::Mutex<()>>>>,
}

fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DeploymentInfo {
    pub(crate) fn new(name: String, settings: Settings) -> Self {
        let values = DeploymentValues { name, settings, shared: Mutex::default(), turns: Mutex::default() };
        Self { values: Arc::new(values), instructions: Arc::default() }
    }

    /// The deployment's name in the config.
    pub fn name(&self) -> &str {
        &self.values.name
    }

    /// Its `settings` table.
    pub fn settings(&self) -> &Settings {
        &self.values.settings
    }

    /// Adds a paragraph to the server's instructions, for the callers who can reach the object that is
    /// being built. Once its builder has returned, this does nothing.
    pub fn add_instructions(&self, text: impl Into<String>) {
        locked(&self.instructions).push(text.into());
    }

    /// The same deployment, for a builder whose instructions are kept apart from those of the others.
    pub(crate) fn for_builder(&self) -> Self {
        Self { values: self.values.clone(), instructions: Arc::default() }
    }

    pub(crate) fn take_instructions(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.instructions))
    }

    /// This deployment's one value of type `T`, such as a pool. The first to ask for it makes it.
    ///
    /// Two pools of one type need a wrapper type each. `Deployment::shared` has an example.
    pub async fn shared<T, Made>(&self, make: impl FnOnce() -> Made) -> Result<T, BoxError>
    where
        T: Clone + Send + 'static,
        Made: Future<Output = Result<T, BoxError>>,
    {
        if let Some(value) = self.made() {
            return Ok(value);
        }
        let value = make().await?;
        // No lock is held while a value is made, so two callers may each make one. Both get the first.
        let mut values = locked(&self.values.shared);
        let kept = values.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(value.clone()));
        Ok(kept.downcast_ref().cloned().unwrap_or(value))
    }

    /// As [`shared`](Self::shared), for calls. A server's first thousand must not each open a pool.
    pub(crate) async fn shared_in_turn<T, Made>(&self, make: impl FnOnce() -> Made) -> Result<T, BoxError>
    where
        T: Clone + Send + 'static,
        Made: Future<Output = Result<T, BoxError>>,
    {
        if let Some(value) = self.made() {
            return Ok(value);
        }
        let turn = locked(&self.values.turns).entry(TypeId::of::<T>()).or_default().clone();
        let _turn = turn.lock().await;
        self.shared(make).await
    }

    fn made<T: Clone + 'static>(&self) -> Option<T> {
        locked(&self.values.shared).get(&TypeId::of::<T>())?.downcast_ref().cloned()
    }
}

impl fmt::Debug for DeploymentInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeploymentInfo").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// The application's own table in the config, with its variables filled in.
///
/// ```
/// # use mcp_runtime::{App, testing::Client};
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// #[derive(serde::Deserialize)]
/// struct Options {
///     pool_size: u32,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// # let folder = tempfile::tempdir()?;
/// # let config = folder.path().join("mcp.toml");
/// std::fs::write(&config, r#"
///     [deployments.support]
///     apis = ["*"]
///     settings = { pool_size = 4, database = "crm.sqlite" }
/// "#)?;
/// let beside_config = config.with_file_name("crm.sqlite");
///
/// let app = App::new("hello", "1.0.0").api_with(async move |deployment| {
///     let settings = deployment.settings();
///     assert_eq!(settings.get::<u32>("pool_size")?, 4);
///     assert_eq!(settings.get::<Option<String>>("region")?, None);
///     assert_eq!(settings.path("database")?, beside_config);
///     assert_eq!(settings.parse::<Options>()?.pool_size, 4);
///     Ok(Greeter)
/// });
/// # let _ = Client::load(&app, &config, "support").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Settings {
    pub(crate) values: serde_json::Map<String, Value>,
    /// The config file's folder.
    pub(crate) folder: std::path::PathBuf,
}

impl Settings {
    /// One setting. For one that may be left out, ask for an `Option`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, BoxError> {
        let Some(value) = self.values.get(key) else {
            let missing = |_| format!("`settings.{key}` is missing from the config").into();
            return T::deserialize(Value::Null).map_err(missing);
        };
        T::deserialize(value).or_else(|error| {
            // A variable is always text, even where it stands for a number, so text is tried as JSON too.
            let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            parsed.ok_or_else(|| refusal(&format!("settings.{key}"), &error))
        })
    }

    /// One setting as a path. A relative one starts at the config file's folder.
    pub fn path(&self, key: &str) -> Result<std::path::PathBuf, BoxError> {
        Ok(self.folder.join(self.get::<String>(key)?))
    }

    /// The whole table, as a type of the application's.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, BoxError> {
        serde_path_to_error::deserialize(&self.values).map_err(|error| {
            refusal(format!("settings.{}", error.path()).trim_end_matches('.'), error.inner())
        })
    }
}

/// Rewords serde's error, which quotes the value that it refuses. That value may be a credential.
fn refusal(path: &str, error: &serde_json::Error) -> BoxError {
    match error.to_string().rsplit_once(", expected ") {
        Some((_, expected)) => format!("`{path}` is not valid: expected {expected}").into(),
        None => format!("`{path}`: {error}").into(),
    }
}

impl fmt::Debug for Settings {
    // Only the keys are shown, since the values are often credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}
