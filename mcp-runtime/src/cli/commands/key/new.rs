//! `key new`: makes a key, stores its hash, and prints its secret.

use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use serde_json::{Value, json};

use super::files::key_file_of;
use super::this_second;
use crate::auth::key_file::{self, KeyEntry};
use crate::cli::error::CommandError;
use crate::cli::flags::scope_flag;
use crate::cli::invocation::Invocation;
use crate::cli::output::{print, say};
use crate::config::sign_in::ProviderConfig;
use crate::deployment::table::Table;
use crate::running::Purpose;

#[derive(clap::Args)]
pub(crate) struct NewKeyArgs {
    /// The one deployment that takes the key
    deployment: String,
    /// Who holds it, as the audit log and `Caller` will name them
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// Separated by commas
    #[arg(long, value_delimiter = ',', value_parser = scope_flag)]
    scopes: Vec<String>,
    /// The organisation that the holder acts for
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tenant: Option<String>,
    /// Anything else that methods should know; can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = claim)]
    claim: Vec<(String, Value)>,
    /// Make a person's key, which signs in on the pages and calls no tool
    #[arg(long)]
    person: bool,
    /// How long it lasts, or `never`
    #[arg(long, default_value = "90d")]
    expires: String,
}

fn claim(text: &str) -> Result<(String, Value), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.into())).ok_or("write KEY=VALUE")
}

pub(super) fn run(invocation: &Invocation, args: NewKeyArgs) -> Result<(), CommandError> {
    let table = invocation.plan().take_one(&args.deployment, Purpose::Reading)?;
    let file = key_file_of(&table.config)?;
    if args.person
        && table.config.access.auth.sign_in().is_none_or(|sign_in| sign_in.provider != ProviderConfig::Keys)
    {
        return Err(CommandError::Usage(
            "a person's key is of no use here; add `auth.sign_in.provider = \"keys\"`".to_owned(),
        ));
    }
    let expires = expiry(&args.expires)?;
    warn_of_unknown_scopes(&args.scopes, &table);

    let (id, secret) = key_file::generate()?;
    let key = KeyEntry {
        id: id.clone(),
        deployment: args.deployment,
        sha256: key_file::hash(&secret),
        subject: args.subject,
        tenant: args.tenant,
        scopes: args.scopes,
        claims: args.claim.into_iter().collect(),
        created: this_second(),
        expires,
        revoked: None,
        person: args.person,
    };
    key_file::edit(&file, |keys| keys.push(key)).map_err(CommandError::Failed)?;
    say(format_args!("key {id} is in {}, as a hash; it cannot be shown again", file.display()));
    if invocation.format.is_data() {
        return invocation.format.print(&json!({ "id": id, "key": secret, "expires": expires }));
    }
    print(secret)
}

/// When a key ends, by the value of `--expires`. `None` is never.
fn expiry(written: &str) -> Result<Option<Timestamp>, CommandError> {
    const MISTAKE: &str = "`--expires` is not valid; write a time with its unit, such as 90d, or `never`";
    if written == "never" {
        return Ok(None);
    }
    time_after(written).map(Some).ok_or_else(|| CommandError::Usage(MISTAKE.to_owned()))
}

/// The end of a time that starts now. It is rounded up, so that a key never lasts less than was asked.
fn time_after(written: &str) -> Option<Timestamp> {
    let length = humantime::parse_duration(written).ok().filter(|length| !length.is_zero())?;
    let end = Timestamp::now().checked_add(SignedDuration::try_from(length).ok()?).ok()?;
    end.round(TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil)).ok()
}

/// Such a scope is most often misspelt. It is no mistake, since a method may check for it itself.
fn warn_of_unknown_scopes(scopes: &[String], table: &Table) {
    for remark in scopes.iter().filter_map(|scope| table.remark_on_unknown_scope(scope)) {
        say(format_args!("warning: {remark}"));
    }
}
