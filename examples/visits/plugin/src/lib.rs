//! From access log lines to each client's visits and requests.

use millrace::prelude::*;

const MONTHS: [&str; 12] = ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];

#[derive(Options)]
struct Visits {
    /// A longer pause, in seconds, starts a new visit.
    #[option(default = 1800)]
    gap: i64,
}

#[derive(Row)]
struct Request<'a> {
    client: &'a str,
    time: i64,
}

/// `[10/Oct/2024:13:55:36` and `+0200]` as seconds since some day long ago. Years start in March, so leap days come last.
fn seconds(time: &str, zone: &str) -> Option<i64> {
    let (number, month) = (|at: usize, digits: usize| time.get(at..at + digits)?.parse::<i64>().ok(), time.get(4..7)?);
    let month = MONTHS.iter().position(|name| *name == month)? as i64;
    let (year, zone) = (number(8, 4)? - i64::from(month >= 10), zone.strip_suffix(']')?.parse::<i64>().ok()?);
    let day = year * 365 + year / 4 - year / 100 + year / 400 + (month * 306 + 5) / 10 + number(1, 2)?;
    Some(((day * 24 + number(13, 2)? - zone / 100) * 60 + number(16, 2)? - zone % 100) * 60 + number(19, 2)?)
}

impl Mapper for Visits {
    type In = (Ignored, Text);
    type Out = (Request<'static>, ());

    fn map(&self, (): (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let mut parts = words(line);
        let (Some(client), Some(time), Some(zone)) = (parts.next(), parts.nth(2), parts.next()) else {
            bail!("expected a line in the Common Log Format");
        };
        out.emit(Request { client, time: seconds(time, zone).ok_or("the time is not valid")? }, ());
        Ok(())
    }
}

impl Reducer for Visits {
    type In = (Request<'static>, ());
    type Out = (Text, (i64, i64));

    fn reduce(&self, first: Request<'_>, requests: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let (mut visits, mut count, mut last) = (1, 0, first.time);
        for request in requests {
            let time = request.key().time;
            visits += i64::from(time - last > self.gap);
            (count, last) = (count + 1, time);
        }
        out.emit(first.client, (visits, count));
        Ok(())
    }
}

export!(Visits: Mapper + Reducer);
