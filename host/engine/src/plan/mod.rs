//! A job resolved against its plugins and files, with every type checked. Only a plan can run.

mod build;
mod describe;
mod fragment;
mod guard;
mod inputs;
mod map_pipeline;
mod model;
mod pipeline;
mod prune;
mod query;
mod reduce;

pub use fragment::{MapPipelineSpec, PlanFragment};
pub use map_pipeline::MapPipeline;
pub use model::{Input, IntermediateOutput, Plan, Split};
pub use pipeline::Pipeline;
pub use reduce::Reduce;
