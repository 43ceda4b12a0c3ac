//! Misbehaves in the way that `act` names.

use millrace::prelude::*;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

#[derive(Options)]
struct Rogue {
    /// What to do.
    act: String,
    /// What to do it to.
    #[option(default = "")]
    target: String,
}

static SEEN: AtomicI64 = AtomicI64::new(0);

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) ^ depth }
}

fn forever(mut step: impl FnMut()) {
    while black_box(true) {
        step();
    }
}

impl Rogue {
    /// What any role can try. Returns what it saw.
    fn misbehave(&self) -> String {
        let target = &self.target;
        match self.act.as_str() {
            "loop" => forever(|| ()),
            "sleep" => std::thread::sleep(Duration::from_secs(3600)),
            "sleep-loop" => forever(|| std::thread::sleep(Duration::from_secs(3600))),
            "recurse" => _ = recurse(0),
            "hoard" => forever(|| _ = black_box(vec![1u8; 1 << 20].leak())),
            "log" => forever(|| millrace::log("again")),
            "print" => forever(|| println!("again")),
            "lookup-loop" => forever(|| _ = millrace::lookup(target)),
            "counters" => forever(|| millrace::count(&SEEN.fetch_add(1, Relaxed).to_string(), 1)),
            "exit" => std::process::exit(0),
            "panic" => panic!("\x1b[2Jno timestamp\r\u{9b}1m"),
            "shout" => {
                println!("\x1b]0;title\x07printed");
                eprint!("\x1b[31munfinished");
                millrace::log("logged\nsecond line\u{202e}");
                millrace::count("\x1b[5mcounted", 1);
            }
            "slow" => (0..target.parse().unwrap_or(0u64)).for_each(|step| _ = black_box(step)),
            "file" => return format!("{:?} {:?}", std::fs::read(target).ok(), std::fs::write(target, "x").ok()),
            "directory" => return format!("{:?}", ["/", ".", ".."].map(|path| std::fs::read_dir(path).is_ok())),
            "socket" => return format!("{:?}", std::net::TcpStream::connect(target).map(drop).ok()),
            "environment" => {
                return format!(
                    "{} {} {:?}",
                    std::env::vars().count(),
                    std::env::args().count(),
                    std::io::stdin().lines().next()
                );
            }
            "lookup" => return format!("{:?}", millrace::lookup(target).ok().map(String::from_utf8)),
            "clock" => {
                return format!(
                    "{:?} {:?} {}",
                    SystemTime::now(),
                    Instant::now(),
                    std::hash::RandomState::new().hash_one(1)
                );
            }
            _ => {}
        }
        "nothing".into()
    }
}

impl Mapper for Rogue {
    type In = (Ignored, Text);
    type Out = (Text, i64);

    fn map(&self, (): (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        match self.act.as_str() {
            "emit" => forever(|| out.emit(&self.target, 1)),
            "remember" => out.emit(line, SEEN.fetch_add(1, Relaxed)),
            "panic" if !line.contains(&self.target) => {}
            _ => out.emit(&self.misbehave(), 1),
        }
        Ok(())
    }
}

impl InputFormat for Rogue {
    type Out = (i64, Text);

    fn splitting(&self) -> Splitting {
        if self.act == "list" { Splitting::Listed } else { Splitting::AnyByte }
    }

    fn list_splits(&self, _: &Split, _: u64) -> Result<Vec<u64>> {
        Ok(vec![2, 1, u64::MAX])
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        match self.act.as_str() {
            "reread" => forever(|| _ = split.open(0).peek(1)),
            "reject" => forever(|| out.reject(0, "again")),
            "other-file" => _ = Split { files: vec![split.files[0].clone(); 2], ..split.clone() }.open(1).peek(1),
            // Every split takes the whole file for its own.
            "ignore-splits" => out.emit(0, 0, str::from_utf8(split.open(0).rest()?)?),
            "trust-length" if split.start == 0 => {
                let bytes = split.open(0).rest()?.to_vec();
                out.emit(0, 0, str::from_utf8(&bytes[1..=usize::from(bytes[0] - b'0')])?);
            }
            "trust-length" => {}
            _ => out.emit(0, 0, &self.misbehave()),
        }
        Ok(())
    }
}

impl Combiner for Rogue {
    type Key = Ignored;
    type Value = i64;

    fn combine(&self, (): (), total: &mut i64, next: i64) -> Result {
        self.misbehave();
        *total = total.wrapping_sub(next);
        Ok(())
    }
}

impl Partitioner for Rogue {
    type Key = Ignored;

    fn partition(&self, (): (), tasks: u32) -> Result<u32> {
        self.misbehave();
        Ok(tasks)
    }
}

impl Reducer for Rogue {
    type In = (Any, Ignored);
    type Out = (Text, i64);

    fn reduce(&self, _: Value<'_>, _: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(&self.misbehave(), 1);
        Ok(())
    }
}

impl OutputFormat for Rogue {
    type In = (Ignored, Ignored);

    fn write(&self, (): (), (): (), out: &mut Vec<u8>) -> Result {
        if self.act == "emit" {
            forever(|| millrace::batch::write(&[0; 1 << 16]));
        }
        out.extend(self.misbehave().bytes());
        Ok(())
    }
}

export!(Rogue: InputFormat + Mapper + Combiner + Partitioner + Reducer + OutputFormat);
