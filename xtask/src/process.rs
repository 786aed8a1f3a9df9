//! Running other programs.

use std::{
    iter,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The two ways in which a chore runs a program.
pub(crate) trait Run {
    /// Prints the command line and runs it. Any exit status but zero is an error.
    fn run(&mut self) -> Result<()>;

    /// Whether the program exists and exits with zero. Its output is dropped.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let words = iter::once(self.get_program()).chain(self.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` failed ({status})");
        Ok(())
    }

    fn succeeds(&mut self) -> bool {
        self.stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
    }
}
