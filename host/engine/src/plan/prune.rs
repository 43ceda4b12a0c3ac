//! Prunes `name=value` directories before any of their files is probed.
//!
//! A query's predicates are known only once it is bound to its tables' types. So it is first bound to the types of one
//! file of each input, and the result is kept only if binding it to all the remaining files gives the same predicates.

use super::inputs::Readers;
use super::model::{IntermediateOutput, Plan};
use crate::input::{Entry, Listing};
use crate::query::create_scan;
use anyhow::Result;
use millrace_query::Source;
use millrace_runtime::{InputFormat, Scan};
use std::os::unix::ffi::OsStrExt;

impl Plan {
    /// Adds the inputs in `listings`, without probing the files that the query cannot need. Returns false, having added
    /// nothing, if it finds none.
    pub(super) fn add_pruned_inputs(
        &mut self,
        readers: &[Readers],
        listings: &[Listing],
        steps: &[IntermediateOutput],
    ) -> Result<bool> {
        let is_partitioned = |listing: &Listing| {
            listing.entries.len() > 1 && listing.entries[0].path.as_os_str().as_bytes().contains(&b'=')
        };
        if self.job.query.is_none() || !listings.iter().any(is_partitioned) {
            return Ok(false);
        }
        // A sample may be unreadable, or lack a column.
        let sample_indexes: [fn(usize) -> usize; 3] = [|_| 0, |count| count - 1, |count| count / 2];
        let Some((get_sample_index, scans)) = sample_indexes.into_iter().find_map(|get_index| {
            let samples = listings.iter().map(|listing| Listing {
                entries: Vec::from_iter(
                    (!listing.entries.is_empty()).then(|| listing.entries[get_index(listing.entries.len())].clone()),
                ),
                ..Listing::default()
            });
            let samples = samples
                .zip(listings)
                .zip(&self.job.inputs)
                .map(|((sample, whole), input)| if input.step.is_some() { whole.clone() } else { sample });
            let mut trial = self.copy_without_inputs();
            trial.add_listed_inputs(readers, samples.collect(), steps).ok()?;
            Some((get_index, trial.get_scans()?))
        }) else {
            return Ok(false);
        };

        let mut kept_listings = listings.to_vec();
        let mut pruned_entries = vec![Vec::<Entry>::new(); listings.len()];
        for (input_index, listing) in
            kept_listings.iter_mut().enumerate().filter(|(_, listing)| is_partitioned(listing))
        {
            let Some(plugin) = readers[input_index].get_scanned_format() else { continue };
            let own_scans = scans.iter().filter(|(table_index, _)| *table_index == input_index);
            let mut formats =
                own_scans.map(|(_, scan)| InputFormat::open_scan(plugin, Some(scan))).collect::<Result<Vec<_>>>()?;
            let sample_index = get_sample_index(listing.entries.len());
            for (entry_index, entry) in std::mem::take(&mut listing.entries).into_iter().enumerate() {
                let mut is_kept = entry_index == sample_index;
                for format in &mut formats {
                    is_kept = is_kept || format.may_match(entry.shown(&self.job.directory))?;
                }
                if is_kept { &mut listing.entries } else { &mut pruned_entries[input_index] }.push(entry);
            }
        }
        if pruned_entries.iter().all(Vec::is_empty) {
            return Ok(false);
        }
        let mut pruned = self.copy_without_inputs();
        pruned.add_listed_inputs(readers, kept_listings, steps)?;
        let get_filters = |scans: &[(usize, Scan)]| {
            Vec::from_iter(scans.iter().map(|(index, scan)| format!("{index} {:?}", scan.filters)))
        };
        if pruned.get_scans().is_none_or(|final_scans| get_filters(&final_scans) != get_filters(&scans)) {
            return Ok(false);
        }
        // They have no splits, but the output must still not replace them.
        pruned.inputs.iter_mut().zip(pruned_entries).for_each(|(input, entries)| input.entries.extend(entries));
        *self = pruned;
        Ok(true)
    }

    fn copy_without_inputs(&self) -> Self {
        Self::create_empty(self.job.clone(), &self.env, self.outputs.clone(), self.destination.clone())
    }

    /// Returns each reading of a table, with its input's index, in an order that does not depend on the tables' sizes.
    fn get_scans(&self) -> Option<Vec<(usize, Scan)>> {
        let compiled = self.compile_query(self.job.query.as_ref()?).ok()?;
        let mut scans = Vec::new();
        for input in compiled.expected_stages.iter().flat_map(|stage| &stage.inputs) {
            if let Source::Table(scan) = &input.source {
                scans.push((scan.table_index, create_scan(&compiled.query.tables[scan.table_index], scan)));
            }
        }
        scans.sort_by_cached_key(|(input_index, scan)| (*input_index, format!("{:?}", scan.filters)));
        Some(scans)
    }
}
