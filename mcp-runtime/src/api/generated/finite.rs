//! Finds a NaN or an infinity in a result, which JSON would turn into null in silence.

use std::fmt::{self, Display};

use serde::ser::{self, Serialize, Serializer};

use crate::api::error::ToolError;

pub(super) fn check(value: &impl Serialize) -> Result<(), ToolError> {
    value.serialize(Finder::default()).map_err(|found| {
        let location = match found.path.trim_start_matches('.') {
            "" => "the result".to_owned(),
            path => format!("`{path}` in the result"),
        };
        ToolError::new("invalid_result", format!("{location} is {}, which JSON cannot hold", found.what))
    })
}

#[derive(Debug)]
struct Found {
    path: String,
    what: String,
}

impl Found {
    fn under(self, step: impl Display) -> Self {
        Self { path: format!("{step}{}", self.path), ..self }
    }
}

impl Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)
    }
}

impl std::error::Error for Found {}

impl ser::Error for Found {
    fn custom<T: Display>(_: T) -> Self {
        Self { path: String::new(), what: "a value".to_owned() }
    }
}

#[derive(Default)]
struct Finder {
    index: usize,
    key: String,
}

type Search = Result<(), Found>;

macro_rules! harmless {
    ($($method:ident($($ty:ty),*);)*) => { $(fn $method(self $(, _: $ty)*) -> Search { Ok(()) })* };
}

macro_rules! opens {
    ($($method:ident($($ty:ty),*);)*) => { $(fn $method(self $(, _: $ty)*) -> Result<Self, Found> { Ok(self) })* };
}

impl Serializer for Finder {
    type Ok = ();
    type Error = Found;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    harmless! {
        serialize_bool(bool); serialize_char(char); serialize_str(&str); serialize_bytes(&[u8]);
        serialize_i8(i8); serialize_i16(i16); serialize_i32(i32); serialize_i64(i64); serialize_i128(i128);
        serialize_u8(u8); serialize_u16(u16); serialize_u32(u32); serialize_u64(u64); serialize_u128(u128);
        serialize_none(); serialize_unit(); serialize_unit_struct(&'static str);
        serialize_unit_variant(&'static str, u32, &'static str);
    }

    opens! {
        serialize_seq(Option<usize>); serialize_tuple(usize); serialize_map(Option<usize>);
        serialize_tuple_struct(&'static str, usize); serialize_struct(&'static str, usize);
        serialize_tuple_variant(&'static str, u32, &'static str, usize);
        serialize_struct_variant(&'static str, u32, &'static str, usize);
    }

    fn serialize_f32(self, number: f32) -> Search {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Search {
        if number.is_finite() {
            return Ok(());
        }
        let what = if number.is_nan() { "not a number (NaN)" } else { "infinite" };
        Err(Found { path: String::new(), what: what.to_owned() })
    }

    fn serialize_some<T: ?Sized + Serialize>(self, value: &T) -> Search {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: ?Sized + Serialize>(self, _: &'static str, value: &T) -> Search {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized + Serialize>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Search {
        field(variant, value)
    }

    fn collect_str<T: ?Sized + Display>(self, _: &T) -> Search {
        Ok(())
    }
}

fn field<T: ?Sized + Serialize>(key: &str, value: &T) -> Search {
    value.serialize(Finder::default()).map_err(|found| found.under(format_args!(".{key}")))
}

macro_rules! compound {
    ($($kind:ident { $($method:item)* })*) => {$(
        impl ser::$kind for Finder {
            type Ok = ();
            type Error = Found;

            $($method)*

            fn end(self) -> Search {
                Ok(())
            }
        }
    )*};
    (by index: $($kind:ident $method:ident),*) => {
        compound! {$($kind {
            fn $method<T: ?Sized + Serialize>(&mut self, value: &T) -> Search {
                self.index += 1;
                value.serialize(Self::default()).map_err(|found| found.under(format_args!("[{}]", self.index - 1)))
            }
        })*}
    };
    (by name: $($kind:ident),*) => {
        compound! {$($kind {
            fn serialize_field<T: ?Sized + Serialize>(&mut self, key: &'static str, value: &T) -> Search {
                field(key, value)
            }
        })*}
    };
}

compound!(by index: SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field);
compound!(by name: SerializeStruct, SerializeStructVariant);
compound! {
    SerializeMap {
        fn serialize_key<T: ?Sized + Serialize>(&mut self, key: &T) -> Search {
            self.key = serde_json::to_string(key).unwrap_or_default();
            Ok(())
        }

        fn serialize_value<T: ?Sized + Serialize>(&mut self, value: &T) -> Search {
            field(self.key.trim_matches('"'), value)
        }
    }
}
