use millrace::prelude::*;

/// Any fields would be options that the job file may set.
#[derive(Options)]
struct Add;

/// The host may combine values in any grouping, so the result must not depend on that.
impl Combiner for Add {
    type Key = Ignored;
    type Value = i64;
    const ANY_ORDER: bool = true;

    fn combine(&self, _key: (), total: &mut i64, next: i64) -> Result {
        *total = total.checked_add(next).ok_or("the total is too large")?;
        Ok(())
    }
}

export!(Add: Combiner);

#[test]
fn values_are_added() -> Result {
    assert_eq!(testing::combine(Add, (), [3, 9, 4])?, "16");
    Ok(())
}
