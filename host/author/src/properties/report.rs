//! Tries a property on cases, and shrinks one that breaks it.

use anyhow::Result;

/// How many smaller cases are tried, at most, once a law is broken.
const SHRINKING_TRIES: usize = 2000;

/// What a test found, a law at a time.
#[derive(Default)]
pub struct Report {
    pub text: String,
    pub broken: usize,
}

impl Report {
    /// Tries a law on each case. `violation` says how a case breaks it, if it does, and `show` prints a case.
    pub(super) fn check_property<T: Clone>(
        &mut self,
        check_property: &str,
        cases: &[Vec<T>],
        show: impl Fn(&[T]) -> String,
        violation: impl Fn(&[T]) -> Result<Option<String>>,
    ) -> Result<()> {
        for case in cases {
            if let Some(how) = violation(case)? {
                let (case, how) = shrink(case.clone(), how, &violation)?;
                self.text += &format!(
                    "  BROKEN  {check_property}\n    smallest case found: {}\n    {}\n",
                    show(&case),
                    how.replace('\n', "\n    ")
                );
                self.broken += 1;
                return Ok(());
            }
        }
        self.text += &format!("  ok      {check_property}\n");
        Ok(())
    }
}

/// Drops ever smaller runs of items, for as long as what is left still breaks the law.
fn shrink<T: Clone>(
    mut case: Vec<T>,
    mut how: String,
    violation: &impl Fn(&[T]) -> Result<Option<String>>,
) -> Result<(Vec<T>, String)> {
    let (mut length, mut start) = (case.len().div_ceil(2), 0);
    for _ in 0..SHRINKING_TRIES {
        if start >= case.len() {
            (length, start) = (length / 2, 0);
        }
        if length == 0 || case.len() == 1 {
            break;
        }
        let smaller = [&case[..start], &case[(start + length).min(case.len())..]].concat();
        match if smaller.is_empty() { None } else { violation(&smaller)? } {
            Some(still) => (case, how) = (smaller, still),
            None => start += length,
        }
    }
    Ok((case, how))
}

/// Says how two results differ, if they do.
pub fn differ(first: (&str, &[String]), second: (&str, &[String])) -> Option<String> {
    let same = first.1.iter().zip(second.1).take_while(|(a, b)| a == b).count();
    let show = |(name, all): (&str, &[String])| {
        let shown: Vec<_> = all[same.saturating_sub(1)..]
            .iter()
            .take(4)
            .map(|one| millrace_system::excerpt(one.as_bytes(), 100))
            .collect();
        format!("{name}: {}[{}]", if same > 1 { "… " } else { "" }, shown.join("], ["))
    };
    (first.1 != second.1).then(|| format!("{}\n{}", show(first), show(second)))
}
