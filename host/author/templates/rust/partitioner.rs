use millrace::prelude::*;

/// Any fields would be options that the job file may set.
#[derive(Options)]
struct ByInitial;

/// Words with the same first letter go to the same task, and so to the same file.
impl Partitioner for ByInitial {
    type Key = Text;

    fn partition(&self, word: &str, tasks: u32) -> Result<u32> {
        Ok(word.chars().next().map_or(0, u32::from) % tasks)
    }
}

export!(ByInitial: Partitioner);

#[test]
fn the_first_letter_picks_the_task() -> Result {
    assert_eq!(ByInitial.partition("mill", 2)?, 1);
    assert_eq!(ByInitial.partition("race", 2)?, 0);
    Ok(())
}
