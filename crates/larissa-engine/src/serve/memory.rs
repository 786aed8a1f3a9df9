/// Native runtimes allocate with glibc, which otherwise keeps what they free for as long as the process lives.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub(super) fn return_to_the_system() {
    // SAFETY: the call takes no pointer, and may be made from any thread.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn return_to_the_system() {}
