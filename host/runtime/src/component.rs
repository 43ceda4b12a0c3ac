//! A plugin's bytes, and the same once compiled.

use crate::bindings::Description;
use crate::state::State;
use anyhow::{Result, ensure};
use millrace_job::{Role, format_roles};
use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::OnceLock;
use wasmtime::component::InstancePre;

/// A compiled and linked plugin.
pub struct Component {
    /// As in [`Wasm`].
    pub name: String,
    /// The SHA-256 of its `.wasm`, in hex.
    pub digest: String,
    /// The bytes of its `.wasm`.
    pub size: usize,
    /// The roles that it exports.
    pub roles: Vec<Role>,
    /// The full names of the interfaces that it imports.
    pub imports: Vec<String>,
    /// The same for those that it exports.
    pub exports: Vec<String>,
    /// Where it was read from, unless it is a stock or remote plugin.
    pub path: Option<PathBuf>,
    pub(crate) ready: InstancePre<State>,
    pub(crate) description: OnceLock<Description>,
}

impl Component {
    /// Fails unless it exports `role`.
    pub fn check_role(&self, role: Role) -> Result<()> {
        let reason = if role == Role::Combiner { ", which must be safe to apply any number of times" } else { "" };
        ensure!(
            self.roles.contains(&role),
            "`{}` is {}, not {}{reason}",
            self.name,
            format_roles(self.roles.iter().copied()),
            role.with_article()
        );
        Ok(())
    }
}

/// A plugin's bytes, not yet looked at.
#[derive(Clone, PartialEq)]
pub struct Wasm {
    /// As the user gave it, less any secret.
    pub name: String,
    /// Where it was read from, unless it is a stock or remote plugin.
    pub path: Option<PathBuf>,
    /// The component's binary.
    pub bytes: Cow<'static, [u8]>,
}
