//! A plugin's options, and how it is made from them.

use crate::{Error, Result, Type};
use std::collections::BTreeMap;

/// What a job file may set in a plugin's table. Derive it on a struct.
///
/// A field's name, with `-` for `_`, is the option's, and its doc comment is the option's help.
/// `#[option(default = VALUE)]` gives a default. Without one, a `bool` is false, an `Option`, list
/// or table is empty, and anything else is required.
pub trait Options: Sized {
    /// Each option.
    fn describe() -> Vec<Info>;

    /// From what the job sets, which the host has checked against `describe`.
    fn parse(settings: &[(String, Setting)]) -> Result<Self>;
}

/// How a plugin is made. A struct that derives [`Options`] is its own options; implement this to do
/// work first, such as compiling a pattern or loading a [`lookup`](crate::lookup) file.
pub trait Plugin: Sized + 'static {
    /// What the job file may set; `()` for nothing.
    type Options: Options;

    /// Called once for each instance. An error is reported at the plugin's line in the job file.
    fn new(options: Self::Options) -> Result<Self>;
}

impl<T: Options + 'static> Plugin for T {
    type Options = Self;

    fn new(options: Self) -> Result<Self> {
        Ok(options)
    }
}

impl Options for () {
    fn describe() -> Vec<Info> {
        Vec::new()
    }

    fn parse(_: &[(String, Setting)]) -> Result {
        Ok(())
    }
}

/// An option's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any number.
    Number(f64),
    /// A string.
    Text(String),
    /// A list of strings.
    TextList(Vec<String>),
    /// A table of strings, in the order of the job file.
    TextTable(Vec<(String, String)>),
}

macro_rules! settings_from {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Setting {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

settings_from!(bool => Boolean, i64 => Integer, f64 => Number, &str => Text);

/// One option, as the host shows and checks it.
#[derive(Clone, Debug)]
pub struct Info {
    /// Its key in the job file.
    pub name: &'static str,
    /// Its help.
    pub about: &'static str,
    /// Any value of the kind that it holds.
    pub kind: Setting,
    /// Whether the job must set it.
    pub required: bool,
    /// What it is otherwise.
    pub default: Option<Setting>,
}

impl Info {
    /// For a field of type `T`.
    pub fn of<T: OptionType>(name: &'static str, about: &'static str, default: Option<Setting>) -> Self {
        Self { name, about, kind: T::KIND, required: default.is_none() && T::unset().is_none(), default }
    }
}

/// The value of the option `name`.
pub fn take<T: OptionType>(settings: &[(String, Setting)], name: &str, default: Option<Setting>) -> Result<T> {
    let value = match settings.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone()).or(default) {
        Some(setting) => T::from_setting(setting),
        None => T::unset().ok_or_else(|| Error::new("it is required")),
    };
    value.map_err(|reason| Error::new(format_args!("option `{name}`: {reason}")))
}

/// A type that an option may have.
pub trait OptionType: Sized {
    /// Any value of the kind that the job file gives.
    const KIND: Setting;

    /// The value when the job sets none; none if it must.
    fn unset() -> Option<Self> {
        None
    }

    /// From a setting of that kind.
    fn from_setting(setting: Setting) -> Result<Self>;
}

macro_rules! option_types {
    ($($($rust:ty),*: $variant:ident($sample:expr), $unset:expr, $convert:expr;)*) => {$($(
        impl OptionType for $rust {
            const KIND: Setting = Setting::$variant($sample);
            fn unset() -> Option<Self> {
                $unset
            }
            fn from_setting(setting: Setting) -> Result<Self> {
                match setting {
                    Setting::$variant(value) => $convert(value),
                    _ => Err(Error::new("it is of the wrong kind")),
                }
            }
        }
    )*)*};
}

fn in_range<T: TryFrom<i64>>(number: i64) -> Result<T> {
    T::try_from(number).map_err(|_| Error::new(format_args!("{number} is out of range")))
}

option_types! {
    bool: Boolean(false), Some(false), Ok;
    i32, i64, u8, u32, u64, usize: Integer(0), None, in_range;
    f64: Number(0.0), None, Ok;
    String: Text(String::new()), None, Ok;
    Type: Text(String::new()), None, |text: String| Ok(text.parse()?);
    Vec<String>: TextList(Vec::new()), Some(Vec::new()), Ok;
    Vec<(String, String)>, BTreeMap<String, String>:
        TextTable(Vec::new()), Some(Self::new()), |pairs| Ok(Self::from_iter(pairs));
}

impl<T: OptionType> OptionType for Option<T> {
    const KIND: Setting = T::KIND;

    fn unset() -> Option<Self> {
        Some(None)
    }

    fn from_setting(setting: Setting) -> Result<Self> {
        T::from_setting(setting).map(Some)
    }
}
