//! Reads a JSON value of any type, and keeps only what its reader asks for.
//!
//! A derived reader stops at the first member of the wrong type, and so loses the `id` that the
//! refusal needs. These readers fail only on text that is not JSON. They build no arrays or maps, so
//! their memory does not grow with the number of values.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use rmcp::model::RequestId;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// Any JSON value. If it is an object, `T` picks its members.
pub(super) enum Lenient<'a, T = ()> {
    Null,
    Number(Number),
    Text(Cow<'a, str>),
    Object(T),
    /// An array or a boolean.
    Other,
}

/// The members that are kept of an object.
pub(super) trait Members<'a>: Default {
    /// Reads or [skips](skip) the value of `key`, which is the next in `map`.
    fn read<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
}

impl<'a> Members<'a> for () {
    fn read<M: MapAccess<'a>>(&mut self, _: &str, map: &mut M) -> Result<(), M::Error> {
        skip(map)
    }
}

/// Unlike serde's `IgnoredAny`, this refuses `1e999` and half a surrogate pair, as rmcp does.
pub(super) fn skip<'a, M: MapAccess<'a>>(map: &mut M) -> Result<(), M::Error> {
    map.next_value::<Lenient<'_>>().map(drop)
}

impl<T> Lenient<'_, T> {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A request's id or a progress token: a string or an integer. As in rmcp, `1.0` is `1`.
    pub(super) fn id(&self) -> Option<Value> {
        let Self::Number(number) = self else { return self.text().map(Value::from) };
        RequestId::deserialize(number).ok().map(RequestId::into_json_value)
    }
}

/// One member of an object. If its key is repeated, `value` is the last one.
pub(super) struct Member<T> {
    pub value: Option<T>,
    pub is_repeated: bool,
}

impl<T> Default for Member<T> {
    fn default() -> Self {
        Self { value: None, is_repeated: false }
    }
}

impl<'a, T: Deserialize<'a>> Member<T> {
    pub(super) fn read<M: MapAccess<'a>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        self.is_repeated = self.value.is_some();
        self.value = Some(map.next_value()?);
        Ok(())
    }
}

impl<T: Default> Member<Lenient<'_, T>> {
    /// `None` unless the member is there once, as a string.
    pub(super) fn text(&self) -> Option<&str> {
        self.value.as_ref().filter(|_| !self.is_repeated)?.text()
    }

    pub(super) fn id(&self) -> Option<Value> {
        self.value.as_ref()?.id()
    }

    /// Returns the members of an optional object, and whether it is valid as one.
    pub(super) fn take_object(&mut self) -> (T, bool) {
        match self.value.take() {
            Some(Lenient::Object(members)) => (members, !self.is_repeated),
            Some(Lenient::Null) | None => (T::default(), !self.is_repeated),
            Some(Lenient::Number(_) | Lenient::Text(_) | Lenient::Other) => (T::default(), false),
        }
    }
}

impl<'a, T: Members<'a>> Deserialize<'a> for Lenient<'a, T> {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(LenientVisitor(PhantomData))
    }
}

struct LenientVisitor<T>(PhantomData<T>);

macro_rules! visit {
    ($($visit:ident($($name:tt: $ty:ty)?) => $value:expr),* $(,)?) => {
        $(fn $visit<E>(self $(, $name: $ty)?) -> Result<Self::Value, E> { Ok($value) })*
    };
}

impl<'a, T: Members<'a>> Visitor<'a> for LenientVisitor<T> {
    type Value = Lenient<'a, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut members = T::default();
        while let Some(key) = map.next_key::<Lenient<'_>>()? {
            members.read(key.text().unwrap_or_default(), &mut map)?;
        }
        Ok(Lenient::Object(members))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Self::Value, S::Error> {
        while items.next_element::<Lenient<'_>>()?.is_some() {}
        Ok(Lenient::Other)
    }

    visit! {
        visit_unit() => Lenient::Null,
        visit_bool(_: bool) => Lenient::Other,
        visit_i64(number: i64) => Lenient::Number(number.into()),
        visit_u64(number: u64) => Lenient::Number(number.into()),
        visit_f64(number: f64) => Number::from_f64(number).map_or(Lenient::Other, Lenient::Number),
        visit_borrowed_str(text: &'a str) => Lenient::Text(text.into()),
        visit_str(text: &str) => Lenient::Text(text.to_owned().into()),
    }
}
