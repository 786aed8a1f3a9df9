//! Brings what a worker prints to the log.

use std::io::{self, BufRead, BufReader, PipeWriter, Read};

/// A longer line is logged in pieces.
const LONGEST_LINE: u64 = 16 << 10;

/// The thread ends when every copy of the pipe's end has been closed.
pub(super) fn to_log(model: &str) -> io::Result<PipeWriter> {
    let ((reader, writer), model) = (io::pipe()?, model.to_owned());
    std::thread::Builder::new().name("worker-output".into()).spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            // A progress bar redraws its line, of which the last state is enough.
            let text = String::from_utf8_lossy(&line);
            let last = text.trim_end().rsplit('\r').next().filter(|last| !last.is_empty());
            last.into_iter().for_each(|last| tracing::info!("model {model:?}: {last}"));
            line.clear();
        }
    })?;
    Ok(writer)
}
