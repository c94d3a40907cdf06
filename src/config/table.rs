//! Declares a struct together with the table that parses, shows and documents its fields.

use crate::text::value::ParseError;

/// One field of `T`. `about` says where its text comes from.
pub struct Entry<T, About> {
    pub about: About,
    pub help: &'static str,
    pub kind: fn() -> String,
    pub set: fn(&mut T, &str) -> Result<(), ParseError>,
    pub show: fn(&T) -> String,
    pub copy: fn(&mut T, &T),
}

macro_rules! table {
    (
        $(#[$meta:meta])*
        pub struct $name:ident: $about:ty { $($(#[$extra_meta:meta])* $extra:ident: $extra_type:ty,)* }
        $( $(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr, $source:expr; )*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$extra_meta])* pub $extra: $extra_type,)*
            $($(#[doc = $help])+ pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($extra: Default::default(),)* $($field: $default,)* }
            }
        }

        impl $name {
            pub const TABLE: &[$crate::config::table::Entry<$name, $about>] = &[$(
                $crate::config::table::Entry {
                    about: $source,
                    help: concat!($($help),+),
                    kind: <$type as $crate::text::value::Value>::kind,
                    set: |target, text| {
                        target.$field = $crate::text::value::Value::parse($crate::text::clean(text))?;
                        Ok(())
                    },
                    show: |target| $crate::text::value::Value::show(&target.$field),
                    copy: |target, source| target.$field.clone_from(&source.$field),
                },
            )*];
        }
    };
}
pub(crate) use table;
