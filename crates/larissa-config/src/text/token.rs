//! The words, numbers, strings and punctuation of the text format.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_till1, take_while, take_while_m_n, take_while1};
use nom::character::complete::{anychar, char, digit1, one_of, satisfy};
use nom::combinator::{cut, eof, opt, recognize, value};
use nom::multi::{fold_many0, many0_count};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// Anything that starts like a number. What it means depends on the field.
    Number(&'a str),
    Text(Vec<u8>),
    Symbol(char),
    End,
}

/// Skips white space and comments.
pub(super) fn skip_blank(input: &str) -> &str {
    let comment = preceded(char('#'), take_till(|c| c == '\n'));
    let skipped: IResult<_, _> = many0_count(alt((take_while1(char::is_whitespace), comment))).parse(input);
    skipped.map_or(input, |(rest, _)| rest)
}

/// Fails only inside a string, at the bad escape or at the end of the line.
pub(super) fn token(input: &str) -> IResult<&str, Token<'_>> {
    alt((
        value(Token::End, eof),
        word.map(Token::Word),
        number.map(Token::Number),
        alt((string('"'), string('\''))).map(Token::Text),
        anychar.map(Token::Symbol),
    ))
    .parse(input)
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn word(input: &str) -> IResult<&str, &str> {
    recognize((satisfy(|c| c.is_ascii_alphabetic() || c == '_'), take_while(is_word_char))).parse(input)
}

fn number(input: &str) -> IResult<&str, &str> {
    let signed_exponent = recognize((one_of("eE"), one_of("+-")));
    let part = alt((signed_exponent, recognize(satisfy(|c| is_word_char(c) || c == '.'))));
    recognize((opt(char('.')), digit1, many0_count(part))).parse(input)
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Plain(&'a str),
    Byte(u8),
    Char(char),
}

fn string<'a>(quote: char) -> impl Parser<&'a str, Output = Vec<u8>, Error = nom::error::Error<&'a str>> {
    let plain = take_till1(move |c| c == quote || c == '\\' || c == '\n').map(Piece::Plain);
    let pieces = fold_many0(alt((plain, preceded(char('\\'), escape))), Vec::new, |mut bytes, piece| {
        match piece {
            Piece::Plain(text) => bytes.extend_from_slice(text.as_bytes()),
            Piece::Byte(byte) => bytes.push(byte),
            Piece::Char(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        bytes
    });
    delimited(char(quote), pieces, cut(char(quote)))
}

fn escape(input: &str) -> IResult<&str, Piece<'_>> {
    let named = anychar.map_opt(|c| match c {
        'a' => Some(0x07),
        'b' => Some(0x08),
        'f' => Some(0x0C),
        'n' => Some(b'\n'),
        'r' => Some(b'\r'),
        't' => Some(b'\t'),
        'v' => Some(0x0B),
        '\\' | '\'' | '"' | '?' => Some(c as u8),
        _ => None,
    });
    let byte = alt((digits(1, 3, 8), preceded(one_of("xX"), digits(1, 2, 16)))).map_res(u8::try_from);
    let surrogate_pair = (preceded(char('u'), digits(4, 4, 16)), preceded(tag("\\u"), digits(4, 4, 16)))
        .map_opt(|(high, low)| char::decode_utf16([high as u16, low as u16]).next()?.ok().filter(|&c| c > '\u{FFFF}'));
    let code_point = alt((preceded(char('u'), digits(4, 4, 16)), preceded(char('U'), digits(8, 8, 16))));
    let character = alt((surrogate_pair, code_point.map_opt(char::from_u32)));
    alt((alt((named, byte)).map(Piece::Byte), character.map(Piece::Char))).parse(input)
}

fn digits<'a>(
    least: usize,
    most: usize,
    radix: u32,
) -> impl Parser<&'a str, Output = u32, Error = nom::error::Error<&'a str>> {
    take_while_m_n(least, most, move |c: char| c.is_digit(radix)).map_res(move |text| u32::from_str_radix(text, radix))
}

/// The value of a [`Token::Number`] written in decimal, octal or hexadecimal. One too large saturates.
pub(super) fn integer_value(text: &str) -> Option<i128> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    let valid = !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
    valid.then(|| i128::from_str_radix(digits, radix).unwrap_or(i128::MAX))
}

/// The value of a number, or of `inf`, `infinity` or `nan`.
pub(super) fn float_value(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| text.strip_suffix(['f', 'F'])?.parse().ok())
}
