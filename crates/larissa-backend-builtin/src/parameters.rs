//! Reads `parameters`, and blames a mistake on its line.

use std::fmt::Display;
use std::ops::RangeInclusive;

use larissa_backend::config::{Problem, closest};
use larissa_backend::{BackendError, LoadContext};

pub(crate) fn problem(key: &str, what: impl Display) -> Problem {
    Problem::new(format!("parameters[{key:?}]"), format!("parameter {key:?} {what}"))
}

/// One of some words, in any letter case.
pub(crate) fn choice<T: Copy>(
    context: &LoadContext,
    key: &str,
    options: &[(&str, T)],
) -> Result<Option<T>, BackendError> {
    let Some(word) = context.parameter::<String>(key)? else { return Ok(None) };
    if let Some(&(_, value)) = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)) {
        return Ok(Some(value));
    }
    let names: Vec<_> = options.iter().map(|&(name, _)| name).collect();
    let problem = problem(key, format_args!("cannot be {word:?}; it must be one of {}", names.join(", ")));
    Err(match closest(&word, names) {
        Some(near) => problem.with_help(format!("did you mean {near:?}?")).into(),
        None => problem.into(),
    })
}

pub(crate) fn flag(context: &LoadContext, key: &str) -> Result<Option<bool>, BackendError> {
    choice(context, key, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

pub(crate) fn count(
    context: &LoadContext,
    key: &str,
    range: RangeInclusive<usize>,
) -> Result<Option<usize>, BackendError> {
    match context.parameter(key)? {
        Some(value) if !range.contains(&value) => {
            Err(problem(key, format_args!("is {value}; it must be from {} to {}", range.start(), range.end())).into())
        }
        value => Ok(value),
    }
}
