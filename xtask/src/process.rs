//! Running other programs.

use std::{
    iter,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The ways in which a chore runs a program.
pub(crate) trait Run {
    /// Prints the command line and runs it. Any exit status but zero is an error.
    fn run(&mut self) -> Result<()>;

    /// What the program prints to its standard output. Any exit status but zero is an error.
    fn read(&mut self) -> Result<String>;

    /// Whether the program exists and exits with zero. Its output is dropped.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let line = line(self);
        eprintln!("$ {line}");
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` failed ({status})");
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let line = line(self);
        let output = self.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(output.status.success(), "`{line}` failed ({})", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    fn succeeds(&mut self) -> bool {
        self.stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
    }
}

fn line(command: &Command) -> String {
    let words = iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
