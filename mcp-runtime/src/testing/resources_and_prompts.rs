//! What the test client does with resources and prompts.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::Client;
use super::{CallError, reply};
use crate::api::content::Content;
use crate::api::message::Message;
use crate::api::resource::Resource;
use crate::call::browse::{self, CompletionRequest, Position};
use crate::call::{Failure, Items, Part, Reply, Target};
use crate::json::JsonText;

impl Client {
    /// The resources that this caller is shown, from every page of the list.
    ///
    /// ```
    /// # use mcp_runtime::{App, Content, Resource, mcp_api, testing::Client};
    /// struct Handbook;
    ///
    /// #[mcp_api(include_in_mcp)]
    /// impl Handbook {
    ///     #[mcp_resource(uri = "crm://handbook/{title}", list = articles)]
    ///     fn article(title: &str) -> Option<&'static str> {
    ///         (title == "returns").then_some("30 days.")
    ///     }
    ///
    ///     fn articles() -> Vec<Resource> {
    ///         vec![Resource::new("crm://handbook/returns", "returns")]
    ///     }
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let client = Client::new(&App::new("crm", "1.0.0").api(Handbook)).await?;
    /// assert_eq!(client.resource_templates(), ["crm://handbook/{title}"]);
    ///
    /// let uri = "crm://handbook/returns";
    /// assert_eq!(client.resources().await?[0].uri(), uri);
    /// assert_eq!(client.read::<String>(uri).await?, "30 days.");
    /// assert_eq!(client.read_content(uri).await?, [Content::file(uri, "30 days.", "text/plain")]);
    /// # Ok(()) }
    /// ```
    pub async fn resources(&self) -> Result<Vec<Resource>, CallError> {
        let generation = self.generation();
        let request = self.request(Target::Resource, "", None);
        let mut resources = Vec::new();
        let mut next = Some(Position::default());
        while let Some(from) = next {
            let page = browse::list_resources(&generation.pipeline, &request, from).await;
            resources.extend(page.resources);
            next = page.next;
        }
        Ok(resources)
    }

    /// The URI templates that this caller is shown, as they are written.
    pub fn resource_templates(&self) -> Vec<String> {
        let generation = self.generation();
        let templates = generation.pipeline.table.visible_templates(self.caller());
        templates.filter_map(|operation| Some(operation.resource()?.uri.written.to_owned())).collect()
    }

    /// The resource at this URI: its text as a `String`, or its data as the type that its method returns.
    ///
    /// A resource that does not exist, or is out of this caller's reach, fails with the code `not_found`.
    pub async fn read<T: DeserializeOwned>(&self, uri: &str) -> Result<T, CallError> {
        let files = self.files(uri).await?;
        let [Part::TextFile { text, mime_type, .. }] = &files[..] else {
            let mistake = "the resource is binary or has several files; use `read_content`";
            return Err(CallError::Mismatch(mistake.to_owned()));
        };
        reply::file_data(text, mime_type).map_err(|error| CallError::not_of_type::<T>(&error))
    }

    /// The resource at this URI. Whatever its method returns arrives as [`Content::file`]s.
    pub async fn read_content(&self, uri: &str) -> Result<Vec<Content>, CallError> {
        Ok(self.files(uri).await?.into_iter().map(reply::content).collect())
    }

    async fn files(&self, uri: &str) -> Result<Vec<Part>, CallError> {
        match self.send(&mut self.request(Target::Resource, uri, None)).await? {
            Some(Reply::Content(files)) => Ok(files),
            Some(_) => Err(CallError::Mismatch("the reply is not a resource's".to_owned())),
            None => Err(CallError::failed(&Failure::no_such_resource(uri))),
        }
    }

    /// The names of the prompts that this caller is shown.
    pub fn prompt_names(&self) -> Vec<String> {
        let generation = self.generation();
        let prompts = generation.pipeline.table.visible_prompts(self.caller());
        prompts.map(|operation| operation.name().to_owned()).collect()
    }

    /// The prompt's messages. One that returns a `String` gives one message of the user's.
    ///
    /// ```
    /// # use mcp_runtime::{App, Message, mcp_api, testing::Client};
    /// # use serde_json::json;
    /// struct Letters;
    ///
    /// #[mcp_api(include_in_mcp)]
    /// impl Letters {
    ///     #[mcp_prompt]
    ///     fn remind(#[mcp(complete = names)] name: &str) -> String {
    ///         format!("Draft a reminder for {name}.")
    ///     }
    ///
    ///     fn names(typed: &str) -> Vec<String> {
    ///         ["Ann", "Bob"].into_iter().filter(|name| name.starts_with(typed)).map(String::from).collect()
    ///     }
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
    /// let client = Client::new(&App::new("crm", "1.0.0").api(Letters)).await?;
    /// assert_eq!(client.prompt_names(), ["remind"]);
    /// assert_eq!(client.complete("remind", "name", "A", json!({})).await?, ["Ann"]);
    ///
    /// let messages = client.prompt("remind", json!({ "name": "Ann" })).await?;
    /// assert_eq!(messages, [Message::user("Draft a reminder for Ann.")]);
    /// # Ok(()) }
    /// ```
    pub async fn prompt(&self, name: &str, arguments: impl Serialize) -> Result<Vec<Message>, CallError> {
        let arguments = JsonText::of(&arguments).map_err(|error| CallError::not_json(&error))?;
        let reply = self.send(&mut self.request(Target::Prompt, name, Some(arguments))).await?;
        let Reply::Items(Items::Messages(messages)) = reply.ok_or(CallError::UnknownPrompt)? else {
            return Err(CallError::Mismatch("the reply is not a prompt's".to_owned()));
        };
        Ok(messages
            .into_iter()
            .map(|(speaker, part)| Message { speaker, content: reply::content(part) })
            .collect())
    }

    /// What a person is offered who has `typed` this for an argument of a prompt or of a URI template.
    ///
    /// `others` is an object of the arguments that are already filled in.
    /// [`prompt`](Self::prompt) has an example.
    pub async fn complete(
        &self,
        prompt_or_template: &str,
        argument: &str,
        typed: &str,
        others: impl Serialize,
    ) -> Result<Vec<String>, CallError> {
        let Value::Object(others) =
            serde_json::to_value(others).map_err(|error| CallError::not_json(&error))?
        else {
            return Err(CallError::Mismatch("the other arguments must be a JSON object".to_owned()));
        };
        let generation = self.generation();
        let name = prompt_or_template;
        let table = &generation.pipeline.table;
        // Every URI has a scheme, and no name has a colon.
        let (target, operation) = if name.contains(':') {
            let missing = || CallError::failed(&Failure::no_such_resource(name));
            (Target::Resource, table.find_template(name, self.caller()).ok_or_else(missing)?)
        } else {
            (Target::Prompt, table.find_prompt(name, self.caller()).ok_or(CallError::UnknownPrompt)?)
        };
        let request = self.request(target, name, None);
        let typing = CompletionRequest { argument: argument.to_owned(), typed: typed.to_owned(), others };
        let suggestions = browse::complete(&generation.pipeline, &request, operation, typing).await;
        Ok(suggestions.map_err(|failure| CallError::failed(&failure))?.values)
    }
}
