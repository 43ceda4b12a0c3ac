//! What stands for the workflow's Java classes: LevelMapper, and MaxReducer as both combiner and reducer.

use millrace::prelude::*;

#[derive(Options)]
struct HighestLevel;

impl Mapper for HighestLevel {
    type In = (Ignored, Text);
    type Out = (i32, i32);

    fn map(&self, _offset: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let mut columns = fields(line, ',');
        let year = columns.next().and_then(|date| fields(date, '-').next());
        let (Some(year), Some(level)) = (year, columns.next()) else { bail!("expected YYYY-MM-DD,level") };
        out.emit(year.parse()?, level.parse()?);
        Ok(())
    }
}

impl Combiner for HighestLevel {
    type Key = Ignored;
    type Value = i32;
    const ANY_ORDER: bool = true;

    fn combine(&self, _year: (), highest: &mut i32, level: i32) -> Result {
        *highest = level.max(*highest);
        Ok(())
    }
}

impl Reducer for HighestLevel {
    type In = (i32, i32);
    type Out = (i32, i32);

    fn reduce(&self, year: i32, levels: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        if let Some(highest) = levels.map(|level| level.value()).max() {
            out.emit(year, highest);
        }
        Ok(())
    }
}

export!(HighestLevel: Mapper + Combiner + Reducer);
