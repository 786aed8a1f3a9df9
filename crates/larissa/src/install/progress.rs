//! The progress bar that `larissa install` and `larissa serve` share.

use std::sync::{Mutex, PoisonError};

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use larissa_runtimes::{Installer, Progress};

use crate::terminal;

/// An installer that says what it is doing, with a bar where there is a terminal to draw it on.
pub(crate) fn installer(offline: bool) -> Installer {
    let bar = Mutex::new(ProgressBar::hidden());
    Installer::new().offline(offline).on_progress(move |progress| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Waiting { .. } => terminal::warn("Waiting for another process to finish the same download"),
            Progress::Started { file, total_bytes, .. } => {
                let size = total_bytes.map(|bytes| format!(" ({})", DecimalBytes(bytes))).unwrap_or_default();
                terminal::warn(format_args!("Downloading {file}{size}"));
                let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}");
                *bar = total_bytes.map_or_else(ProgressBar::no_length, ProgressBar::new);
                bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            }
            Progress::Advanced { done_bytes, .. } => bar.set_position(done_bytes),
            _ => bar.finish_and_clear(),
        }
    })
}
