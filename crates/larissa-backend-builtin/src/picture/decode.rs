//! From what a caller sent to upright RGB pixels.

use std::borrow::Cow;
use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};

/// JPEG's own limit. It bounds the resize's tables, which grow with a side and not with the area.
pub(super) const LONGEST_SIDE: u32 = 65_535;

const FORMATS: [(ImageFormat, &str); 3] =
    [(ImageFormat::Jpeg, "JPEG"), (ImageFormat::Png, "PNG"), (ImageFormat::WebP, "WebP")];

/// The error says what is wrong with the caller's bytes.
pub(super) fn decode(sent: &[u8], max_pixels: usize) -> Result<RgbImage, String> {
    let file = unwrap(sent)?;
    let (format, name) = format_of(&file).ok_or_else(|| unexpected(&file))?;
    let damaged = |error| format!("the {name} cannot be decoded: {error}");
    let mut decoder = ImageReader::with_format(Cursor::new(&*file), format).into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > max_pixels as u64 {
        return Err(format!("the image is {width}x{height}, and the limit is {max_pixels} pixels"));
    }
    if width.max(height) > LONGEST_SIDE || width.min(height) == 0 {
        return Err(format!("the image is {width}x{height}, and a side must be from 1 to {LONGEST_SIDE}"));
    }
    if format == ImageFormat::Jpeg && !jpeg_has_end(&file) {
        return Err("the JPEG is cut short".to_owned());
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    Ok(image.into_rgb8())
}

fn format_of(file: &[u8]) -> Option<(ImageFormat, &'static str)> {
    let found = image::guess_format(file).ok()?;
    FORMATS.into_iter().find(|(format, _)| *format == found)
}

/// Takes off a `data:` prefix and base64, in either alphabet, with or without line breaks and padding.
fn unwrap(sent: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    if format_of(sent).is_some() {
        return Ok(sent.into());
    }
    let mut text = sent.trim_ascii();
    if text.starts_with(b"http://") || text.starts_with(b"https://") {
        return Err("it is a URL, which is not fetched; send the file itself, raw or in base64".to_owned());
    }
    if text.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"data:")) {
        text = text.splitn(2, |&byte| byte == b',').nth(1).unwrap_or_default();
    }
    let digits = text.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b'=').map(|&byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    STANDARD_NO_PAD.decode(digits.collect::<Vec<_>>()).map(Cow::Owned).map_err(|error| match text.is_ascii() {
        true => format!("it is not a JPEG, PNG or WebP, nor valid base64: {error}"),
        false => unexpected(sent),
    })
}

fn unexpected(file: &[u8]) -> String {
    let found = match image::guess_format(file) {
        Ok(format) => format!("is {}", format!("{format:?}").to_uppercase()),
        Err(_) if file.is_empty() => "is empty".to_owned(),
        Err(_) => format!("starts with \"{}\"", file[..file.len().min(12)].escape_ascii()),
    };
    format!("expected a JPEG, PNG or WebP, raw or in base64, but the file {found}")
}

/// The decoder would fill the rest of a half-sent file with grey, and the model would classify that.
fn jpeg_has_end(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    const END: [u8; 2] = [0xFF, 0xD9];
    // The headers are skipped, since a thumbnail among them has an end of its own.
    let mut rest = file.get(2..).unwrap_or_default();
    loop {
        rest = match *rest {
            [0xFF, marker, high, low, ..] if marker != START_OF_SCAN && marker != 0xFF => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            _ => return rest.windows(2).rev().any(|bytes| bytes == END),
        };
    }
}
