//! What prompts, and the helpers of resources and prompts, may return.
//!
//! Each has a trait of its own, so that a wrong type gets a compile error that names the right ones.
#![allow(clippy::unused_self, reason = "generated code calls these on a value's probe")]

use std::borrow::Cow;
use std::fmt::Display;

use super::classify::Probe;
use super::output::{OutputCodec, OutputType, Returned};
use crate::api::message::Message;
use crate::api::resource::Resource;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be what a prompt returns",
    label = "return `String`, `Message` or `Vec<Message>`, or a `Result` of one of these"
)]
pub trait PromptOutput {
    fn into_messages(self) -> Vec<Message>;
}

#[diagnostic::do_not_recommend]
impl PromptOutput for Vec<Message> {
    fn into_messages(self) -> Vec<Message> {
        self
    }
}

#[diagnostic::do_not_recommend]
impl PromptOutput for Message {
    fn into_messages(self) -> Vec<Message> {
        vec![self]
    }
}

macro_rules! texts {
    ($($text:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl PromptOutput for $text {
            fn into_messages(self) -> Vec<Message> {
                vec![Message::user(String::from(self))]
            }
        }
    )*};
}
texts!(String, &str, Cow<'_, str>);

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be what a resource's `list` returns",
    label = "return `Vec<Resource>`, or a `Result` of it"
)]
pub trait ListOutput {
    fn into_resources(self) -> Vec<Resource>;
}

#[diagnostic::do_not_recommend]
impl ListOutput for Vec<Resource> {
    fn into_resources(self) -> Vec<Resource> {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be what a `complete` method returns",
    label = "return a `Vec` of texts or of other values that implement `Display`, or a `Result` of it"
)]
pub trait CompletionOutput {
    fn into_suggestions(self) -> Vec<String>;
}

#[diagnostic::do_not_recommend]
impl<T: Display> CompletionOutput for Vec<T> {
    fn into_suggestions(self) -> Vec<String> {
        self.iter().map(ToString::to_string).collect()
    }
}

impl<T> Probe<T> {
    pub fn prompt_output(&self) -> OutputCodec<T>
    where
        T: PromptOutput,
    {
        without_schema(|value| Returned::Messages(T::into_messages(value)))
    }

    pub fn list_output(&self) -> OutputCodec<T>
    where
        T: ListOutput,
    {
        without_schema(|value| Returned::Resources(T::into_resources(value)))
    }

    pub fn completion_output(&self) -> OutputCodec<T>
    where
        T: CompletionOutput,
    {
        without_schema(|value| Returned::Suggestions(T::into_suggestions(value)))
    }
}

fn without_schema<T>(write: fn(T) -> Returned) -> OutputCodec<T> {
    OutputCodec { describe: || OutputType::Content { is_list: true }, write }
}
