//! Filters and projections.

use super::{Chunk, Downstream, Operator};
use crate::expr::{Evaluator, Expr};
use anyhow::Result;
use millrace_system::profile;

pub struct Evaluate {
    evaluator: Evaluator,
}

impl Evaluate {
    pub fn new(filters: &[Expr], outputs: &[Expr]) -> Self {
        Self { evaluator: Evaluator::new(filters, outputs) }
    }
}

impl Operator for Evaluate {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: filter and compute");
        let result = self.evaluator.evaluate(&chunk.columns, chunk.row_count, next.context.get_plugin_caller())?;
        next.reject(&chunk, &result.errors)?;
        let origins = match result.selection {
            Some(rows) if chunk.origins.is_some() => chunk.take_origins(&rows),
            Some(rows) => Some(rows.into()),
            None => chunk.origins,
        };
        next.push(Chunk { row_count: result.row_count, columns: result.columns, origins })
    }
}
