//! Runs a command while watching, failing or killing it at its file system calls, in all its threads.
//!
//! A seccomp filter hands each such call to the test before the kernel runs it, so the binary under test
//! is the released one, with no hooks.

use crate::CommandOutput;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::Command;

const WATCHED: &[(&str, libc::c_long)] = &[
    ("open", libc::SYS_openat),
    ("read", libc::SYS_pread64),
    ("write", libc::SYS_write),
    ("write", libc::SYS_pwrite64),
    ("sync", libc::SYS_fsync),
    ("sync", libc::SYS_syncfs),
    ("mkdir", libc::SYS_mkdirat),
    ("rename", libc::SYS_renameat),
    ("renameat2", libc::SYS_renameat2),
    ("remove", libc::SYS_unlinkat),
    #[cfg(target_arch = "x86_64")]
    ("open", libc::SYS_open),
    #[cfg(target_arch = "x86_64")]
    ("mkdir", libc::SYS_mkdir),
    #[cfg(target_arch = "x86_64")]
    ("rename", libc::SYS_rename),
];

/// What becomes of a call.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// It goes ahead.
    Allow,
    /// It fails with this `errno`.
    Fail(i32),
    /// The process gets this signal first.
    Signal(i32),
}

/// Asks `judge` about each call by its name in `WATCHED`, from the first `mkdir` after the plugin cache's,
/// which makes the run's stage. The calling thread waits for the answer. Writes to standard error are left out.
pub fn run(mut command: Command, mut judge: impl FnMut(&'static str) -> Verdict) -> CommandOutput {
    let (sender, listener) = std::sync::mpsc::channel();
    // A filter holds for the thread that sets it and for that thread's children.
    let child = std::thread::spawn(move || {
        sender.send(install()).unwrap();
        command.output().unwrap()
    });
    let (listener, mut staged) = (listener.recv().unwrap(), false);
    while !child.is_finished() {
        let Some(call) = receive(&listener) else { continue };
        let name = WATCHED.iter().find(|(_, number)| *number == libc::c_long::from(call.data.nr)).unwrap().0;
        staged |= name == "mkdir" && path_of(&call).contains(".millrace-stage-");
        let verdict = if staged && !(name == "write" && call.data.args[0] <= 2) { judge(name) } else { Verdict::Allow };
        let mut answer = libc::seccomp_notif_resp {
            id: call.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        match verdict {
            Verdict::Allow => {}
            Verdict::Fail(errno) => (answer.error, answer.flags) = (-errno, 0),
            // SAFETY: the thread is the command's, and is waiting for this answer.
            Verdict::Signal(signal) => _ = unsafe { libc::kill(call.pid as i32, signal) },
        }
        // SAFETY: the request takes this struct. It fails harmlessly if the thread has died.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
    child.join().unwrap().into()
}

/// The start of the path that a `mkdir` names.
fn path_of(call: &libc::seccomp_notif) -> String {
    let address = call.data.args[usize::from(libc::c_long::from(call.data.nr) == libc::SYS_mkdirat)];
    let mut bytes = [0; 256];
    _ = std::fs::File::open(format!("/proc/{}/mem", call.pid))
        .and_then(|memory| std::os::unix::fs::FileExt::read_at(&memory, &mut bytes, address));
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap()).into()
}

fn install() -> OwnedFd {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (_, number) in WATCHED {
        program.extend([
            step(libc::BPF_JMP | libc::BPF_JEQ, *number as u32, 1),
            step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
        ]);
    }
    program.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // SAFETY: the program outlives the call, which returns a new descriptor.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        let listener = libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        );
        assert!(listener >= 0, "seccomp: {}", std::io::Error::last_os_error());
        OwnedFd::from_raw_fd(listener as i32)
    }
}

fn receive(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    let mut waiting = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: both calls take these structs, and the second wants its own zeroed.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        let ready = libc::poll(&mut waiting, 1, 2) == 1 && waiting.revents & libc::POLLIN != 0;
        (ready && libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0).then_some(call)
    }
}
