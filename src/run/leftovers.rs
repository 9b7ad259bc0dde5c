//! Finds the processes that a command has left running. They have the proxy in their variables, and need it to stay.

/// How to know them.
#[derive(Default)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux shows other processes in full")
)]
pub struct Leftovers {
    /// The process groups of the commands.
    pub groups: Vec<u32>,
    /// A text that only their environments hold.
    pub mark: String,
}

impl Leftovers {
    /// A daemon that forks and exits at that very moment can slip through one look.
    pub fn exist(&self) -> bool {
        self.are_seen() || self.are_seen()
    }

    /// The group shows those whose environment cannot be read, and the environment those that have left the group.
    #[cfg(target_os = "linux")]
    fn are_seen(&self) -> bool {
        let is_ours = |process: std::path::PathBuf| {
            let status = std::fs::read_to_string(process.join("stat")).ok()?;
            let mut fields = status.rsplit_once(") ")?.1.split(' ');
            let has_ended = fields.next()? == "Z";
            if self.groups.contains(&fields.nth(1)?.parse().ok()?) {
                return Some(!has_ended);
            }
            let variables = std::fs::read(process.join("environ")).ok()?;
            Some(memchr::memmem::find(&variables, self.mark.as_bytes()).is_some())
        };
        let mut processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.any(|entry| is_ours(entry.path()) == Some(true))
    }

    #[cfg(all(unix, not(target_os = "linux")))]
    fn are_seen(&self) -> bool {
        use rustix::process::{Pid, test_kill_process_group};
        let mut leaders = self
            .groups
            .iter()
            .filter_map(|group| Pid::from_raw((*group).try_into().ok()?));
        leaders.any(|leader| test_kill_process_group(leader) != Err(rustix::io::Errno::SRCH))
    }

    #[cfg(not(unix))]
    fn are_seen(&self) -> bool {
        false
    }
}
