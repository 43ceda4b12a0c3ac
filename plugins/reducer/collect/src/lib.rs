//! The `collect` reducer.

use millrace::batch::{self, BatchBuilder, BatchReducer, Groups};
use millrace::prelude::*;

struct Collect(RecordType);

impl Plugin for Collect {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self(RecordType::default()))
    }
}

impl BatchReducer for Collect {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType, _: &[String]) -> Result<RecordType> {
        self.0 = RecordType::new(input.key.clone(), Type::nested(Kind::List, [input.value.clone()]));
        Ok(self.0.clone())
    }

    fn reduce(&mut self, batches: Groups) -> Result {
        let (mut out, batch_size) = (BatchBuilder::new(&self.0), batch::batch_size());
        let end_list = |out: &mut BatchBuilder, emit_from: usize| {
            if out.keys.rows() > out.values.rows() {
                out.values.end_row();
            }
            if out.bytes() >= emit_from {
                batch::emit(&out.batch());
                out.truncate(0);
            }
        };
        for groups in batches {
            for (rows, starts) in groups.groups() {
                if starts {
                    end_list(&mut out, batch_size);
                    out.keys.extend(&groups.batch().keys, rows.start..rows.start + 1);
                } else {
                    millrace::record_size(out.bytes().saturating_sub(batch_size) as u64)
                        .map_err(|reason| reason.at(0))?;
                }
                out.values.children[0].extend(&groups.batch().values, rows);
            }
        }
        end_list(&mut out, 0);
        Ok(())
    }
}

export!(Collect: BatchReducer);
