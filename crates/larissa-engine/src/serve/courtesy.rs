//! How an instance's thread shares a processor with the threads that feed it.

/// Keeps this thread's share of the processor, but stops it from interrupting the thread that wakes it.
///
/// Where the two share a processor, the kernel would otherwise switch to the instance at the first request queued,
/// and every batch would hold one request. A policy that the operator has set is left alone.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn never_preempt_on_waking() {
    const THIS_THREAD: libc::pid_t = 0;
    // SAFETY: all zeros is a valid `sched_param`, and the calls only read it. If one fails, nothing changes.
    unsafe {
        if libc::sched_getscheduler(THIS_THREAD) == libc::SCHED_OTHER {
            libc::sched_setscheduler(THIS_THREAD, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn never_preempt_on_waking() {}
