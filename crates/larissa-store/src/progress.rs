//! What a download reports while it runs.

/// A step of a download, as given to [`Stores::on_progress`](crate::Stores::on_progress).
///
/// A download is the files of one fetch that are not in the cache. Several may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A download has begun.
    #[non_exhaustive]
    Started {
        /// Tells this download from the process's others.
        id: u64,
        /// The address of the file, or of the folder that holds the files.
        address: &'a str,
        /// How much will be fetched.
        total_bytes: u64,
    },
    /// More has arrived.
    #[non_exhaustive]
    Advanced {
        /// Which download.
        id: u64,
        /// How many bytes, since the last report.
        bytes: u64,
    },
    /// The download has ended, whether or not it succeeded. One follows every `Started`.
    #[non_exhaustive]
    Finished {
        /// Which download.
        id: u64,
    },
}

pub(crate) type Observer = dyn Fn(Progress<'_>) + Send + Sync;
