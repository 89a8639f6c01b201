//! The command line that every application gets.
//!
//! [`App::run`] takes the arguments through these steps:
//!
//! 1. `args.rs` parses them into the global options and one command.
//! 2. `process/` sets up stderr and the log, and `invocation.rs` finds the config file.
//! 3. The command's file in `commands/` does its work, and prints through `output.rs`, with `toon.rs`.
//!    What commands share is beside them, in `flags.rs` and `served.rs`.
//! 4. A [`CommandError`] is said on stderr, and decides the exit code.
//!
//! Nothing but a command's data may go to stdout, since programs read it, and under `stdio` it is the
//! protocol's channel. No rule about calls or deployments may live here, where a host that embeds
//! a deployment would miss it. Only [`App::run_from`] may end the process.

mod args;
mod commands;
mod error;
mod flags;
mod invocation;
mod output;
mod process;
mod served;
#[cfg(feature = "toon")]
mod toon;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::args::{Command, CommandLine};
use self::commands::serve::ServeArgs;
use self::commands::{call, catalog, check, config, connect, contract, doctor, key, serve, stdio, tools};
use self::error::CommandError;
use self::invocation::Invocation;
use self::process::{logging, stderr};
use crate::app::App;
use crate::running::{Application, ShutdownError};

impl App {
    /// Runs the command line. With no arguments, that is `serve`.
    pub async fn run(self) -> ExitCode {
        self.run_from(std::env::args_os()).await
    }

    /// As [`run`](Self::run), with these arguments. The first stands for the program's name.
    ///
    /// If a shutdown has to abandon calls, this ends the process, with the exit code 1. Returning would
    /// not do, as the Tokio runtime waits for a blocking method for as long as that runs.
    ///
    /// ```
    /// # use std::process::ExitCode;
    /// # struct Greeter;
    /// # #[mcp_runtime::mcp_api(include_in_mcp)]
    /// # impl Greeter {
    /// #     #[mcp_tool(read_only)]
    /// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
    /// # }
    /// # #[tokio::main] async fn main() {
    /// let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
    /// let code = app.run_from(["hello", "call", "default", "greet", r#"{"name": "Ann"}"#]).await;
    /// assert_eq!(code, ExitCode::SUCCESS);
    /// # }
    /// ```
    pub fn run_from(
        self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> impl Future<Output = ExitCode> + Send {
        let running = self.try_run_from(args);
        async move {
            running.await.unwrap_or_else(|error| {
                let must_exit = error.has_unfinished_work();
                let code = report(&CommandError::Shutdown(error));
                stderr::flush();
                if must_exit {
                    std::process::exit(1);
                }
                code
            })
        }
    }

    /// As [`run_from`](Self::run_from), but it never ends the process, for a program that has more to do.
    ///
    /// It fails if a shutdown has abandoned calls or lost audit lines. An abandoned blocking method
    /// may still be running then.
    ///
    /// ```
    /// # use std::process::ExitCode;
    /// # struct Greeter;
    /// # #[mcp_runtime::mcp_api(include_in_mcp)]
    /// # impl Greeter {
    /// #     #[mcp_tool(read_only)]
    /// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
    /// # }
    /// # #[tokio::main] async fn main() {
    /// let app = mcp_runtime::App::new("hello", "1.0.0").api(Greeter);
    /// // A call that fails, here for a missing argument, is only an exit code.
    /// let ended = app.try_run_from(["hello", "call", "default", "greet", "{}"]).await;
    /// assert_eq!(ended, Ok(ExitCode::FAILURE));
    /// # }
    /// ```
    pub fn try_run_from(
        self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> impl Future<Output = Result<ExitCode, ShutdownError>> + Send {
        let app = self.inner;
        let about = format!("Serves the tools of {} over MCP", app.name);
        let command = CommandLine::command().name(&app.name).version(&app.version).about(about);
        let given: Vec<OsString> = args.into_iter().map(Into::into).collect();
        let args =
            command.try_get_matches_from(&given).and_then(|found| CommandLine::from_arg_matches(&found));
        async move {
            let args = match args {
                Ok(args) => args,
                // clap gives `--help` and `--version` as errors too, which print to stdout.
                Err(error) => {
                    error.print().ok();
                    return Ok(ExitCode::from(if error.use_stderr() { 2 } else { 0 }));
                }
            };
            let ended = match Box::pin(execute(app, args, given)).await {
                Ok(()) => Ok(ExitCode::SUCCESS),
                Err(CommandError::Shutdown(error)) => Err(error),
                Err(error @ (CommandError::Failed(_) | CommandError::Found | CommandError::Usage(_))) => {
                    Ok(report(&error))
                }
            };
            stderr::flush();
            ended
        }
    }
}

/// Says what went wrong, and gives the exit code.
fn report(error: &CommandError) -> ExitCode {
    output::say_error(error);
    error.exit_code()
}

async fn execute(app: Application, args: CommandLine, given: Vec<OsString>) -> Result<(), CommandError> {
    if args.command.as_ref().is_none_or(Command::runs_tools) {
        process::stop_waiting_for_stderr()?;
    }
    let _exporter = logging::install(&app.name)?;
    let invocation = Invocation::new(app, args.config, args.format, given);
    let command = match args.command {
        Some(_) if args.listening.all || args.listening.listen.is_some() => {
            return Err(CommandError::Usage("write `--all` and `--listen` after `serve`".to_owned()));
        }
        Some(command) => command,
        None => Command::Serve(ServeArgs { deployments: Vec::new(), listening: args.listening }),
    };
    match command {
        Command::Serve(args) => serve::run(&invocation, args).await,
        Command::Stdio { deployment } => stdio::run(&invocation, &deployment).await,
        Command::Check { strict } => check::run(&invocation, strict),
        Command::Contract(command) => contract::run(&invocation, command),
        Command::Doctor(args) => doctor::run(args, invocation.format).await,
        Command::Tools(args) => tools::run(&invocation, &args),
        Command::Catalog => catalog::run(&invocation),
        #[cfg(feature = "rest")]
        Command::Openapi { deployment } => commands::openapi::run(&invocation, &deployment),
        Command::Call(args) => call::call(&invocation, args).await,
        Command::Read(args) => call::read(&invocation, args).await,
        Command::Prompt(args) => call::prompt(&invocation, args).await,
        Command::Connect(args) => connect::run(&invocation, &args),
        Command::Config(command) => config::run(&invocation, command),
        Command::Key(command) => key::run(&invocation, command),
        #[cfg(feature = "oauth")]
        Command::Connections(command) => commands::connections::run(&invocation, command).await,
    }
}
