//! Buckets and hubs, with their downloads shown.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use indicatif::{DecimalBytes, MultiProgress, ProgressBar, ProgressStyle};
use larissa_repository::Store;
use larissa_store::{Progress, Stores};

/// A smaller download is over before anyone could wonder.
const SIZEABLE_BYTES: u64 = 1_000_000;

/// Models download side by side, from any number of stores.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Opens a store that logs each sizeable download, with a bar where there is a terminal to draw it on.
pub(crate) fn open(location: &str, offline: bool) -> anyhow::Result<Arc<dyn Store>> {
    let bars = Mutex::new(HashMap::new());
    let stores = Stores::new().offline(offline).on_progress(move |progress| {
        show(progress, &mut bars.lock().unwrap_or_else(PoisonError::into_inner));
    });
    Ok(stores.open(location)?)
}

fn show(progress: Progress<'_>, bars: &mut HashMap<u64, ProgressBar>) {
    match progress {
        Progress::Started { id, address, total_bytes, .. } if total_bytes >= SIZEABLE_BYTES => {
            BARS.suspend(|| tracing::info!("Downloading {address} ({})", DecimalBytes(total_bytes)));
            let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}");
            let bar = ProgressBar::new(total_bytes).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bars.insert(id, BARS.add(bar));
        }
        Progress::Advanced { id, bytes, .. } => {
            if let Some(bar) = bars.get(&id) {
                bar.inc(bytes);
            }
        }
        Progress::Finished { id, .. } => {
            if let Some(bar) = bars.remove(&id) {
                bar.finish_and_clear();
                BARS.remove(&bar);
            }
        }
        _ => {}
    }
}
