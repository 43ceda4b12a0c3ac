//! The `visits` workload's mapper and reducer.

use millrace::prelude::*;

/// A longer gap between clicks, in seconds, starts a new visit.
const GAP: i64 = 1800;

#[derive(Options)]
struct Visits;

impl Mapper for Visits {
    type In = (Text, Text);
    type Out = ((Text, i64), ());

    fn map(&self, user: &str, click: &str, out: &mut Emitter<Self::Out>) -> Result {
        let time = fields(click, '\t').next().ok_or("expected a time")?;
        out.emit((user, time.parse()?), ());
        Ok(())
    }
}

impl Reducer for Visits {
    type In = ((Text, i64), ());
    type Out = (Text, (i64, i64));

    fn reduce(
        &self,
        (user, first): (&str, i64),
        clicks: &mut Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        let (mut visits, mut count, mut last) = (1, 0, first);
        for click in clicks {
            let (_, time) = click.key();
            visits += i64::from(time - last > GAP);
            count += 1;
            last = time;
        }
        out.emit(user, (visits, count));
        Ok(())
    }
}

export!(Visits: Mapper + Reducer);
