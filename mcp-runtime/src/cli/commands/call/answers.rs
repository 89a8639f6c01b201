//! The flags that stand in for a person, in the commands that make a call.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use crate::api::BoxFuture;
use crate::call::{Answer, ClientLink, Failure, InputRequest, InputResponse, Request, scripted_response};
use crate::cli::output::say;
use crate::running::RunningDeployment;
use crate::schema::ordered;

#[derive(clap::Args)]
pub(super) struct AnswerArgs {
    /// Approve the call, if it asks a person to
    #[arg(long)]
    yes: bool,
    /// Answer the form or the request with this key; `false` declines
    #[arg(long = "answer", value_name = "KEY=JSON", value_parser = key_and_json)]
    answers: Vec<(String, Value)>,
}

fn key_and_json(flag: &str) -> Result<(String, Value), String> {
    let (key, json) = flag.split_once('=').ok_or("write it as KEY=JSON")?;
    Ok((key.to_owned(), json.parse().map_err(|error| format!("the answer is not JSON: {error}"))?))
}

impl AnswerArgs {
    /// Makes the call, and answers its questions from the flags.
    pub(super) async fn call(&self, deployment: &RunningDeployment, request: &mut Request) -> Answer {
        if !self.yes {
            request.abilities.forms = Err("on the command line that takes `--yes`");
            request.abilities.may_confirm_itself = true;
        }
        request.client = Some(Arc::new(Flags { answers: self.answers.clone(), used: Mutex::default() }));
        deployment.current().pipeline.call(request).await
    }
}

struct Flags {
    answers: Vec<(String, Value)>,
    /// The keys of the forms and requests that have been answered.
    used: Mutex<HashSet<String>>,
}

impl ClientLink for Flags {
    fn ask<'a>(
        &'a self,
        key: &'a str,
        question: &'a InputRequest,
    ) -> BoxFuture<'a, Result<InputResponse, Failure>> {
        Box::pin(std::future::ready(Ok(self.answer(key, question))))
    }
}

impl Flags {
    fn answer(&self, key: &str, question: &InputRequest) -> InputResponse {
        let given = self.answers.iter().rfind(|(own, _)| own == key).map(|(_, answer)| answer.clone());
        let wanted = match question {
            InputRequest::Confirmation { message } => {
                let answer = given.unwrap_or(Value::Bool(true));
                say(format_args!("{message} {}", if answer == true { "yes" } else { "no" }));
                return scripted_response(question, answer);
            }
            InputRequest::Form { form, .. } => format!("fits {}", ordered::to_text(&form.schema)),
            InputRequest::Other { params, .. } => format!("is the result for {params}"),
        };
        // A form that comes again has refused the flag's answer, which is the only one.
        let Some(answer) = given.filter(|_| self.used.lock().insert(key.to_owned())) else {
            say(question.text());
            return InputResponse::Missing(format!("it takes `--answer '{key}=JSON'`, where JSON {wanted}"));
        };
        say(format_args!("{} {answer}", question.text()));
        scripted_response(question, answer)
    }
}
