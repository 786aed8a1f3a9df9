//! Finds the end of a field without understanding it, so that one mistake does not hide the next.

use super::token::{Token, skip_blank, token};

/// What follows the field that `input` starts with, or `None` where that would be a guess.
pub(super) fn past_field(input: &str) -> Option<&str> {
    let (rest, Token::Word(_)) = next(input)? else { return None };
    let after_colon = symbol(rest, ':').or_else(|| symbol(rest, '='));
    let value = after_colon.unwrap_or(rest);
    let rest = if value.starts_with(['{', '<', '[']) { past_brackets(value)? } else { past_scalar(after_colon?)? };
    let rest = symbol(rest, ';').or_else(|| symbol(rest, ',')).unwrap_or(rest);
    matches!(next(rest)?.1, Token::Word(_) | Token::End | Token::Symbol('}' | '>')).then_some(rest)
}

fn past_scalar(input: &str) -> Option<&str> {
    match next(symbol(input, '-').unwrap_or(input))? {
        // With no value at all, that word is the next field's name.
        (rest, Token::Word(_) | Token::Number(_)) => Some(rest).filter(|rest| !rest.starts_with([':', '{', '['])),
        (mut rest, Token::Text(_)) => {
            while let (after, Token::Text(_)) = next(rest)? {
                rest = after;
            }
            Some(rest)
        }
        _ => None,
    }
}

fn past_brackets(mut input: &str) -> Option<&str> {
    let mut expected = Vec::new();
    loop {
        let (rest, token) = next(input)?;
        match token {
            Token::Symbol('{') => expected.push('}'),
            Token::Symbol('<') => expected.push('>'),
            Token::Symbol('[') => expected.push(']'),
            Token::Symbol(closing @ ('}' | '>' | ']')) => _ = expected.pop().filter(|&wanted| wanted == closing)?,
            Token::End => return None,
            _ => {}
        }
        if expected.is_empty() {
            return Some(rest);
        }
        input = rest;
    }
}

fn next(input: &str) -> Option<(&str, Token<'_>)> {
    token(input).ok().map(|(rest, token)| (skip_blank(rest), token))
}

fn symbol(input: &str, symbol: char) -> Option<&str> {
    input.strip_prefix(symbol).map(skip_blank)
}
