//! Cuts libtorch's errors down to the cause, and the line of the model that it came from.

const MOST_CHARACTERS: usize = 2000;

pub(crate) fn trim(message: &str) -> String {
    let is_native_trace = |line: &str| line.starts_with("Exception raised from ") || line.starts_with("frame #0");
    let lines: Vec<_> = message.lines().take_while(|line| !is_native_trace(line)).collect();
    let (traceback, cause) = lines.split_at(start_of_cause(&lines));
    let mut text: String =
        cause.join("\n").trim().trim_start_matches("builtins.").chars().take(MOST_CHARACTERS).collect();
    if let Some(frame) = traceback.iter().rev().find_map(|line| place(line)) {
        text.push_str(&format!(" ({frame})"));
    }
    text
}

/// The interpreter's traceback quotes code, indented, around a marked line. The cause is the next line that is not.
fn start_of_cause(lines: &[&str]) -> usize {
    let is_traceback = lines.iter().any(|line| line.starts_with("Traceback of TorchScript"));
    let marked = lines.iter().rposition(|line| line.ends_with("<--- HERE")).filter(|_| is_traceback);
    let is_cause = |&index: &usize| {
        let kind = lines[index].split_once(':').map_or("", |(kind, _)| kind);
        !kind.is_empty() && !kind.contains(char::is_whitespace)
    };
    marked.and_then(|marked| (marked + 1..lines.len()).find(is_cause)).unwrap_or(0)
}

/// `net.py, line 3, in forward`. The folder is on the machine that exported the model, and no business of a caller's.
fn place(line: &str) -> Option<String> {
    let (path, rest) = line.strip_prefix("  File \"")?.split_once('"')?;
    Some(format!("{}{rest}", path.rsplit(['/', '\\']).next()?))
}

#[cfg(test)]
mod tests {
    use super::trim;

    #[test]
    fn a_traceback_leaves_its_cause_and_last_place() {
        let message = r#"The following operation failed in the TorchScript interpreter.
Traceback of TorchScript, serialized code (most recent call last):
  File "code/__torch__.py", line 9, in forward
      ops.prim.RaiseException("negative", "builtins.ValueError")
      ~~~~~~~~~~~~~~~~~~~~~~~ <--- HERE

Traceback of TorchScript, original code (most recent call last):
  File "/home/someone/net.py", line 34, in forward
        if x.sum() < 0: raise ValueError("negative")
                        ~~~~~~~~~~~~~~~~~~~~~~~~~~~~ <--- HERE
        else: pass
builtins.ValueError: negative
try again
"#;
        assert_eq!(trim(message), "ValueError: negative\ntry again (net.py, line 34, in forward)");
    }

    #[test]
    fn a_native_backtrace_is_dropped() {
        assert_eq!(
            trim("no such thing\nException raised from f at a.cpp:1 (most recent call first):\nframe #0: f"),
            "no such thing"
        );
    }
}
