//! What an installation reports while it runs.

/// A step of an installation, as given to [`Installer::on_progress`](crate::Installer::on_progress).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// Another process is installing the same runtime. If it succeeds, nothing follows.
    #[non_exhaustive]
    Waiting,
    /// A download has begun. If an index cannot resume it, it begins again from zero, with another `Started`.
    #[non_exhaustive]
    Started {
        /// The name of the file.
        file: &'a str,
        /// How much of it will be fetched, if known.
        total_bytes: Option<u64>,
    },
    /// More of the file has arrived.
    #[non_exhaustive]
    Advanced {
        /// All the bytes received since `Started`.
        done_bytes: u64,
    },
    /// The download has ended, whether or not it succeeded. One follows every `Started`.
    #[non_exhaustive]
    Finished,
}

pub(crate) type Observer = dyn Fn(Progress<'_>) + Send + Sync;
