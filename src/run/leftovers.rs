//! Finds out whether a command has left processes running. Their variables lead to the gateway, the guard's local
//! server and proxy for model requests, so the gateway has to stay for as long as they do.

#[derive(Default)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux shows other processes in full")
)]
/// The signs by which a command's processes are recognised.
pub struct Leftovers {
    /// The process groups of the commands.
    pub groups: Vec<u32>,
    /// A text that only the environments of those processes hold, such as the gateway's URL.
    pub mark: String,
}

impl Leftovers {
    /// Whether any is running. It looks twice, because a daemon that forks and exits at that very moment can slip
    /// through one look.
    pub fn exist(&self) -> bool {
        self.are_seen() || self.are_seen()
    }

    #[cfg(target_os = "linux")]
    fn are_seen(&self) -> bool {
        let Ok(entries) = std::fs::read_dir("/proc") else {
            return false;
        };
        entries
            .flatten()
            .any(|entry| self.is_running_leftover(&entry.path()) == Some(true))
    }

    /// `process` is a folder in `/proc`, and `None` means that it cannot be read. Either sign is enough: the group
    /// gives away a process whose environment is hidden from us, and the mark gives away one that has left the group.
    #[cfg(target_os = "linux")]
    fn is_running_leftover(&self, process: &std::path::Path) -> Option<bool> {
        let status = std::fs::read_to_string(process.join("stat")).ok()?;
        // The state, the parent and the group follow the program's name, which is in brackets.
        let (_, behind_name) = status.rsplit_once(") ")?;
        let mut fields = behind_name.split(' ');
        let is_zombie = fields.next()? == "Z";
        let group = fields.nth(1)?.parse().ok()?;
        if self.groups.contains(&group) {
            return Some(!is_zombie);
        }
        let variables = std::fs::read(process.join("environ")).ok()?;
        Some(memchr::memmem::find(&variables, self.mark.as_bytes()).is_some())
    }

    #[cfg(all(unix, not(target_os = "linux")))]
    fn are_seen(&self) -> bool {
        use rustix::process::{Pid, test_kill_process_group};
        let mut leaders = self
            .groups
            .iter()
            .filter_map(|group| Pid::from_raw((*group).try_into().ok()?));
        // This sends no signal. `SRCH` means that the group has no process left.
        leaders.any(|leader| test_kill_process_group(leader) != Err(rustix::io::Errno::SRCH))
    }

    #[cfg(not(unix))]
    fn are_seen(&self) -> bool {
        false
    }
}
