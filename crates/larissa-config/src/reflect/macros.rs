/// Declares messages: plain structs that also know their own fields.
macro_rules! message {
    ($(
        $(#[$meta:meta])*
        $name:ident $(oneof($($exclusive:ident),+))? { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl $crate::reflect::Message for $name {
            fn names(&self) -> &'static [&'static str] {
                &[$(stringify!($field)),*]
            }

            fn oneof(&self) -> &'static [&'static str] {
                &[$($(stringify!($exclusive)),+)?]
            }

            fn fields(&self) -> Vec<&dyn $crate::reflect::Field> {
                vec![$(&self.$field),*]
            }

            fn fields_mut(&mut self) -> Vec<&mut dyn $crate::reflect::Field> {
                vec![$(&mut self.$field),*]
            }
        }

        impl $crate::reflect::Item for $name {
            const IS_MESSAGE: bool = true;

            fn from_text(reader: &mut $crate::text::Reader<'_>) -> Result<Self, $crate::ConfigError> {
                let mut message = Self::default();
                reader.message(&mut message).map(|()| message)
            }

            fn from_json(json: &serde_json::Value) -> Result<Self, String> {
                let mut message = Self::default();
                $crate::reflect::message_from_json(&mut message, json).map(|()| message)
            }

            fn json(&self, style: $crate::reflect::JsonStyle) -> serde_json::Value {
                $crate::reflect::message_to_json(self, style)
            }

            fn form(&self) -> $crate::reflect::Form<'_> {
                $crate::reflect::Form::Block(self)
            }
        }

        $crate::reflect::message!(@serde $name);
    )+};
    (@serde $name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::reflect::Item::json(self, $crate::reflect::JsonStyle::Proto3).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let json = serde_json::Value::deserialize(deserializer)?;
                $crate::reflect::Item::from_json(&json).map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares enums. Values are numbered from 0 in the order given, and the first is the default.
macro_rules! choice {
    ($($(#[$meta:meta])* $name:ident { $($(#[$value_meta:meta])* $value:ident = $text:literal,)+ })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$value_meta])* $value,)+
        }

        impl $name {
            const NAMES: &[&str] = &[$($text),+];
            const VALUES: &[Self] = &[$(Self::$value),+];
        }

        impl Default for $name {
            fn default() -> Self {
                Self::VALUES[0]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(Self::NAMES[*self as usize])
            }
        }

        impl $crate::reflect::Item for $name {
            fn from_text(reader: &mut $crate::text::Reader<'_>) -> Result<Self, $crate::ConfigError> {
                reader.choice(Self::NAMES).map(|number| Self::VALUES[number])
            }

            fn from_json(json: &serde_json::Value) -> Result<Self, String> {
                $crate::reflect::choice_from_json(Self::NAMES, json).map(|number| Self::VALUES[number])
            }

            fn json(&self, _: $crate::reflect::JsonStyle) -> serde_json::Value {
                self.to_string().into()
            }

            fn form(&self) -> $crate::reflect::Form<'_> {
                $crate::reflect::Form::Literal(self.to_string())
            }
        }

        $crate::reflect::message!(@serde $name);
    )+};
}

pub(crate) use {choice, message};
