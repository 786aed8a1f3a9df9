//! Triton's trace file: a JSON list. It is whole after every write, so it can be read at any time and survives a kill.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use larissa_engine::Span;
use serde_json::{Value, json};

pub(super) struct TraceFile {
    path: PathBuf,
    open: Option<Open>,
    numbered_files: u64,
    /// One moment on both clocks.
    origin: (Instant, Duration),
    has_failed: bool,
}

struct Open {
    file: File,
    /// Where the closing bracket is.
    end: u64,
    traces: u64,
    per_file: u64,
}

impl TraceFile {
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        let open = Some(Open::create(&path, 0)?);
        let origin = (Instant::now(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        Ok(Self { path, open, numbered_files: 0, origin, has_failed: false })
    }

    /// With `per_file` above 0, traces go to `PATH.0`, `PATH.1` and so on, that many in each.
    pub(super) fn record(&mut self, span: &Span<'_>, per_file: u64) {
        let outcome = self.append(span, per_file);
        if let Err(error) = &outcome
            && !self.has_failed
        {
            tracing::error!("traces are being lost: cannot write {}: {error}", self.path.display());
        }
        self.has_failed = outcome.is_err();
    }

    fn append(&mut self, span: &Span<'_>, per_file: u64) -> io::Result<()> {
        let records = self.records(span);
        // Once files are numbered they stay so, since the first would otherwise be written over.
        let has_room = |open: &Open| per_file == 0 || (open.per_file > 0 && open.traces < per_file);
        let open = match self.open.take().filter(has_room) {
            Some(open) => open,
            None => {
                self.numbered_files += 1;
                Open::create(&self.path.with_added_extension((self.numbered_files - 1).to_string()), per_file)?
            }
        };
        let open = self.open.insert(open);
        let text = format!("{}\n{records}]", if open.end > 1 { "," } else { "" });
        open.file.write_all_at(text.as_bytes(), open.end)?;
        open.end += text.len() as u64 - 1;
        open.traces += u64::from(span.parent_id.is_none());
        Ok(())
    }

    fn records(&self, span: &Span<'_>) -> String {
        let version = span.version.parse::<u64>().map_or_else(|_| span.version.into(), Value::from);
        let mut head = json!({"id": span.id, "model_name": span.model, "model_version": version});
        if !span.request_id.is_empty() {
            head["request_id"] = span.request_id.into();
        }
        span.parent_id.into_iter().for_each(|parent| head["parent_id"] = parent.into());
        let compute = span.stages.into_iter().flat_map(|stages| {
            let times = [span.arrived, stages.started, stages.merged, stages.ran, stages.finished];
            ["QUEUE_START", "COMPUTE_START", "COMPUTE_INPUT_END", "COMPUTE_OUTPUT_START", "COMPUTE_END"]
                .into_iter()
                .zip(times)
        });
        let stamps = [("REQUEST_START", span.arrived)].into_iter().chain(compute).chain([("REQUEST_END", span.ended)]);
        let nanoseconds = |at: Instant| (self.origin.1 + at.saturating_duration_since(self.origin.0)).as_nanos() as u64;
        let stamps: Vec<_> = stamps.map(|(name, at)| json!({"name": name, "ns": nanoseconds(at)})).collect();
        format!("{head},{}", json!({"id": span.id, "timestamps": stamps}))
    }
}

impl Open {
    fn create(path: &std::path::Path, per_file: u64) -> io::Result<Self> {
        let file = File::create(path)?;
        file.write_all_at(b"[]", 0)?;
        Ok(Self { file, end: 1, traces: 0, per_file })
    }
}
