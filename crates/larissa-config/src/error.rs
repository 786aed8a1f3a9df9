use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::Problem;

/// A config that cannot be read, parsed or used. It displays the file, the line, a caret and the likely fix.
///
/// Where a file has several mistakes, this is the first, and it displays [the others](Self::each) after itself.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    help: Option<String>,
    file: Option<PathBuf>,
    place: Option<Place>,
    later: Vec<ConfigError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    line: usize,
    column: usize,
    excerpt: String,
    carets: Range<usize>,
}

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), help: None, file: None, place: None, later: Vec::new() }))
    }

    /// The first of `errors`, carrying the others.
    pub(crate) fn gather(errors: Vec<Self>) -> Option<Self> {
        let mut errors = errors.into_iter();
        let mut first = errors.next()?;
        first.0.later.extend(errors);
        Some(first)
    }

    /// This error alone, and then each of the later ones that were found in the same file.
    pub fn each(mut self) -> impl Iterator<Item = Self> {
        let later = std::mem::take(&mut self.0.later);
        std::iter::once(self).chain(later)
    }

    pub(crate) fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    pub(crate) fn in_file(mut self, file: Option<&Path>) -> Self {
        self.0.file = file.map(Path::to_owned);
        self.0.later = self.0.later.into_iter().map(|error| error.in_file(file)).collect();
        self
    }

    pub(crate) fn at(mut self, source: &str, span: Range<usize>) -> Self {
        const CONTEXT: usize = 60;
        let (before, after) = source.split_at(span.start);
        let line_start = before.rsplit('\n').next().unwrap_or_default();
        let line_end = after.lines().next().unwrap_or_default();
        let offset = line_start.chars().count();
        let lead = offset.min(CONTEXT);
        let shown = line_start.chars().skip(offset - lead).chain(line_end.chars().take(CONTEXT));
        let width = source[span].chars().count().min(line_end.chars().count()).clamp(1, CONTEXT);
        self.0.place = Some(Place {
            line: before.matches('\n').count() + 1,
            column: offset + 1,
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            carets: lead..lead + width,
        });
        self
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The likely fix.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The file, if the config came from one.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.place.as_ref().map(|place| place.line)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.place.as_ref().map(|place| place.column)
    }
}

/// An error with no file or line. [`ConfigFile::explain`](crate::ConfigFile::explain) makes one that has them.
impl From<Problem> for ConfigError {
    fn from(problem: Problem) -> Self {
        Self::new(problem.message()).with_help(problem.help().map(str::to_owned))
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, help, file, place, later } = &*self.0;
        match (file, place) {
            (Some(file), Some(place)) => write!(f, "{}:{}:{}: ", file.display(), place.line, place.column)?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(place)) => write!(f, "line {}, column {}: ", place.line, place.column)?,
            (None, None) => {}
        }
        f.write_str(message)?;
        if let Some(Place { line, excerpt, carets, .. }) = place {
            let gutter = " ".repeat(line.to_string().len());
            write!(f, "\n {line} | {excerpt}\n {gutter} | {}{}", " ".repeat(carets.start), "^".repeat(carets.len()))?;
        }
        help.iter().try_for_each(|help| write!(f, "\n help: {help}"))?;
        later.iter().try_for_each(|error| write!(f, "\n{error}"))
    }
}
