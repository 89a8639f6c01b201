//! A deployment that is running: how it starts, takes a new config, and stops.
//!
//! The command line, a host service and the test client all go the same way:
//!
//! 1. A [`Plan`] checks a config file against the [`Application`]'s code, and builds nothing.
//! 2. [`Application::start`] builds one deployment of the plan into a [`RunningDeployment`].
//! 3. For each request, a transport takes its current [`Generation`], and calls that one's pipeline.
//! 4. [`reload`] swaps in the generations of a new plan. A running method keeps the one it began
//!    with, and a request that has waited is checked again under the newest.
//! 5. [`RunningDeployment::drain`] refuses further calls, and waits for those that run.
//!
//! `lists.rs` tells clients what a reload has changed.
//!
//! Nothing here prints, listens for a signal or ends the process. Those are the command line's to
//! do, and a host would not want them.

mod application;
mod deployment;
mod error;
mod lists;
mod plan;
mod purpose;
mod reload;
mod shutdown;

pub(crate) use self::application::Application;
pub(crate) use self::deployment::{Generation, RunningDeployment};
pub(crate) use self::error::StartError;
pub(crate) use self::lists::{ChangedList, ListChanges};
pub(crate) use self::plan::Plan;
pub(crate) use self::purpose::Purpose;
pub(crate) use self::reload::{Reloaded, reload};
pub use self::shutdown::ShutdownError;
