use millrace::prelude::*;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct ByCount {
    /// The smallest count that goes in the directory `common`.
    #[option(default = 10)]
    common_from: i64,
}

impl Router for ByCount {
    type In = (Ignored, i64);

    fn route(&self, _word: (), count: i64, part: &str) -> Result<String> {
        let directory = if count >= self.common_from { "common" } else { "rare" };
        Ok(format!("{directory}/{part}"))
    }
}

export!(ByCount: Router);

#[test]
fn the_count_picks_the_directory() -> Result {
    let router = ByCount { common_from: 2 };
    assert_eq!(router.route((), 1, "part")?, "rare/part");
    assert_eq!(router.route((), 2, "part")?, "common/part");
    Ok(())
}
