//! The host as the rest of the SDK sees it: the real one in a component, and a stand-in natively.

#[cfg(target_family = "wasm")]
pub(crate) mod allocator;
#[cfg(target_family = "wasm")]
pub mod bindings;
#[cfg(target_family = "wasm")]
pub(crate) mod exports;
#[cfg(target_family = "wasm")]
mod imports;
#[cfg(not(target_family = "wasm"))]
mod native;

#[cfg(target_family = "wasm")]
pub(crate) use imports::*;
#[cfg(not(target_family = "wasm"))]
pub(crate) use native::*;
