//! Reads a JSON value of any type, and keeps only what its reader asks for.
//!
//! A derived reader stops at the first member of the wrong type, and so loses the `id` that the
//! refusal needs. These readers fail only on text that is not JSON. They build no arrays or maps, so
//! their memory does not grow with the number of values.

use std::borrow::Cow;
use std::fmt;

use rmcp::model::RequestId;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// Any JSON value, without what is inside an array or an object.
pub(super) enum Lenient<'a> {
    Null,
    Number(Number),
    Text(Cow<'a, str>),
    Object,
    /// An array or a boolean.
    Other,
}

/// The members that are kept of an object.
pub(super) trait Members<'a>: Default {
    /// Reads or [skips](skip) the value of `key`, which is the next in `map`.
    fn read<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
}

/// Unlike serde's `IgnoredAny`, this refuses `1e999` and half a surrogate pair, as rmcp does.
pub(super) fn skip<'a, M: MapAccess<'a>>(map: &mut M) -> Result<(), M::Error> {
    map.next_value::<Skipped>().map(drop)
}

impl<'a> Lenient<'a> {
    pub(super) fn borrowed_text(&self) -> Option<Cow<'a, str>> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A request's id or a progress token: a string or an integer. As in rmcp, `1.0` is `1`.
    pub(super) fn id(&self) -> Option<Value> {
        let Self::Number(number) = self else { return self.text().map(Value::from) };
        let from_float = || RequestId::deserialize(number).ok().map(RequestId::into_json_value);
        number.as_i64().map(Value::from).or_else(from_float)
    }
}

/// One member of an object. If its key is repeated, `value` is the last one.
pub(super) struct LenientMember<T> {
    pub value: Option<T>,
    pub is_repeated: bool,
}

impl<T> Default for LenientMember<T> {
    fn default() -> Self {
        Self { value: None, is_repeated: false }
    }
}

impl<'a, T: Deserialize<'a>> LenientMember<T> {
    pub(super) fn read<M: MapAccess<'a>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        self.is_repeated = self.value.is_some();
        self.value = Some(map.next_value()?);
        Ok(())
    }
}

impl<'a> LenientMember<Lenient<'a>> {
    fn only(&self) -> Option<&Lenient<'a>> {
        self.value.as_ref().filter(|_| !self.is_repeated)
    }

    /// `None` unless the member is there once, as a string.
    pub(super) fn text(&self) -> Option<&str> {
        self.only()?.text()
    }

    /// As [`text`](Self::text), for as long as the message lives.
    pub(super) fn borrowed_text(&self) -> Option<Cow<'a, str>> {
        self.only()?.borrowed_text()
    }

    pub(super) fn id(&self) -> Option<Value> {
        self.value.as_ref()?.id()
    }
}

/// A member that is an object if it is there. Its own members are read in place, as they are large to move.
#[derive(Default)]
pub(super) struct LenientObject<T> {
    pub members: T,
    is_present: bool,
    /// It is repeated, or is neither an object nor `null`.
    pub is_malformed: bool,
}

impl<'a, T: Members<'a>> LenientObject<T> {
    pub(super) fn read<M: MapAccess<'a>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        if self.is_present {
            self.members = T::default();
        }
        let value = map.next_value_seed(ObjectSeed(&mut self.members))?;
        self.is_malformed = self.is_present || !matches!(value, Lenient::Object | Lenient::Null);
        self.is_present = true;
        Ok(())
    }
}

impl<'a> Members<'a> for () {
    fn read<M: MapAccess<'a>>(&mut self, _: &str, map: &mut M) -> Result<(), M::Error> {
        skip(map)
    }
}

impl<'a> Deserialize<'a> for Lenient<'a> {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        ObjectSeed(&mut ()).deserialize(value)
    }
}

/// Reads any value. If that is an object, its members go into the `T`.
pub(super) struct ObjectSeed<'m, T>(pub &'m mut T);

impl<'a, T: Members<'a>> DeserializeSeed<'a> for ObjectSeed<'_, T> {
    type Value = Lenient<'a>;

    fn deserialize<D: Deserializer<'a>>(self, value: D) -> Result<Self::Value, D::Error> {
        value.deserialize_any(self)
    }
}

/// It is borrowed unless it has an escape.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

macro_rules! visit {
    ($($visit:ident($($name:tt: $ty:ty)?) => $value:expr),* $(,)?) => {
        $(fn $visit<E>(self $(, $name: $ty)?) -> Result<Self::Value, E> { Ok($value) })*
    };
}

impl<'a, T: Members<'a>> Visitor<'a> for ObjectSeed<'_, T> {
    type Value = Lenient<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        while let Some(Key(key)) = map.next_key()? {
            self.0.read(&key, &mut map)?;
        }
        Ok(Lenient::Object)
    }

    fn visit_seq<S: SeqAccess<'a>>(self, items: S) -> Result<Self::Value, S::Error> {
        Skipped.visit_seq(items).map(|_| Lenient::Other)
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

struct Skipped;

impl<'a> Deserialize<'a> for Skipped {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(Self)
    }
}

impl<'a> Visitor<'a> for Skipped {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self, M::Error> {
        while map.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Self, S::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    visit! {
        visit_unit() => Self,
        visit_bool(_: bool) => Self,
        visit_i64(_: i64) => Self,
        visit_u64(_: u64) => Self,
        visit_f64(_: f64) => Self,
        visit_str(_: &str) => Self,
    }
}
