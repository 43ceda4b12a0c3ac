//! What all of one shuffle's writers and readers share.

use crate::settings::Settings;
use crate::speeds;
use millrace_system::Count;
use std::sync::OnceLock;

pub struct Context {
    pub settings: Settings,
    /// Their bytes, and how many they are.
    pub spilled: Count,
    pub spills: Count,
    /// Set if records are to be dropped as they are written.
    pub discards: OnceLock<()>,
    pub speeds: speeds::SpillCostModel,
}
