//! The resources that this process may use.

use rustix::process::{Resource, getrlimit};
use std::path::Path;

/// The bytes of memory that this process may use: the machine's, or fewer under a cgroup or `ulimit`.
pub fn get_machine_memory() -> u64 {
    let info = rustix::system::sysinfo();
    let own = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = Path::new(own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default());
    let files = group.ancestors().map(|group| group.join("memory.max")).chain(["memory/memory.limit_in_bytes".into()]);
    let read = |file| std::fs::read_to_string(Path::new("/sys/fs/cgroup").join(file)).ok()?.trim().parse().ok();
    let ulimit = get_address_space_limit().into_iter().chain(getrlimit(Resource::Data).current).map(|bytes| bytes / 2);
    files.filter_map(read).chain(ulimit).fold(info.totalram * u64::from(info.mem_unit), u64::min)
}

/// The limit from `ulimit -v` in bytes, if there is one.
pub fn get_address_space_limit() -> Option<u64> {
    getrlimit(Resource::As).current
}
