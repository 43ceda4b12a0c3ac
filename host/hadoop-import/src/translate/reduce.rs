//! The `[reduce]` table.

use super::translator::Translator;
use crate::hadoop::names::{self, COMBINER, PARTITIONER, REDUCER};
use crate::hadoop::{Setting, classes};
use crate::job::{Reduce, Types};
use crate::plugin::Plugin;

/// Where TotalOrderPartitioner finds the keys at which to cut.
const PARTITION_FILE: [&str; 2] = ["mapreduce.totalorderpartitioner.path", "total.order.partitioner.path"];

/// With no reduce tasks there is no shuffle, and Hadoop uses none of its classes.
pub fn reduce(translator: &mut Translator, tasks: i64) -> Option<Reduce> {
    if tasks == 0 {
        for role in [COMBINER, PARTITIONER, REDUCER] {
            translator.ignore(&[role.old, role.new]);
        }
        translator.ignore(&[names::SORT, names::GROUPING, names::MAP_KEY, names::MAP_VALUE]);
        return None;
    }
    let mut plugin = |role, switch| {
        let class = translator.class(role, switch)?;
        Some(translator.plugin(role, &class))
    };
    let reducer = plugin(REDUCER, names::NEW_REDUCER).unwrap_or(Plugin::named("identity"));
    let combiner = plugin(COMBINER, names::NEW_MAPPER).filter(|it| it.name != "identity");
    let partitioner = plugin(PARTITIONER, names::NEW_MAPPER).filter(|it| it.name != "hash");
    if partitioner.as_ref().is_some_and(|it| it.name == "range") {
        translator.ignore(&PARTITION_FILE);
        translator
            .note("`range` samples the keys itself: the order is Hadoop's, but parts may be cut elsewhere.".into());
    }
    let descending = descending(translator);
    Some(Reduce { reducer, combiner, partitioner, tasks, descending, types: Types::default() })
}

/// Reads the comparators, of which only a type's own order and its reverse have counterparts.
fn descending(translator: &mut Translator) -> bool {
    let mut descending = false;
    for (name, key) in [(names::SORT, "order"), (names::GROUPING, "group-by")] {
        let Some(Setting { name: written, value, place }) = translator.setting(name) else {
            continue;
        };
        if value == classes::DECREASING {
            descending |= name == names::SORT;
        } else if !classes::is_natural_order(&value) {
            translator.problems.add(
                &place,
                format!("comparator class `{value}` has no counterpart"),
                format!("add -D {written}= to drop it, then emit tuple keys and set `{key}` in [reduce]"),
            );
        }
    }
    descending
}
