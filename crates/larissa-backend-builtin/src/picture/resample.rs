//! Resizes and crops in one go, to the same bytes as Pillow, which the models were trained with.
//!
//! Only the pixels inside the crop are computed, so a thin image costs no more than a square one.

use std::f64::consts::PI;

use image::RgbImage;

use super::recipe::Size;

/// Weights are fixed-point numbers with this many bits after the point.
const FRACTION_BITS: u32 = 22;
const HALF: i32 = 1 << (FRACTION_BITS - 1);

#[derive(Clone, Copy)]
pub(super) enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
}

impl Filter {
    fn radius(self) -> f64 {
        match self {
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let x = distance.abs();
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
        match self {
            _ if x >= self.radius() => 0.0,
            Self::Bilinear => 1.0 - x,
            // Keys' cubic, with a = -0.5.
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
            Self::Lanczos => sinc(x) * sinc(x / 3.0),
        }
    }
}

/// The run of source pixels that makes one output pixel. With no weights, it is black.
#[derive(Default)]
struct Taps {
    start: usize,
    weights: Vec<i32>,
}

/// The taps of the middle `kept` pixels, when `source` pixels are stretched to `resized`.
fn taps(filter: Filter, source: usize, resized: usize, kept: usize) -> Vec<Taps> {
    let scale = source as f64 / resized as f64;
    // Shrinking widens the filter, which is what prevents aliasing.
    let spread = scale.max(1.0);
    let reach = filter.radius() * spread;
    let margin = (resized as i64 - kept as i64).div_euclid(2);
    let of_pixel = |pixel: i64| {
        if !(0..resized as i64).contains(&pixel) {
            return Taps::default();
        }
        let centre = (pixel as f64 + 0.5) * scale;
        let run = (centre - reach + 0.5) as usize..((centre + reach + 0.5) as usize).min(source);
        let weights: Vec<_> = run.clone().map(|at| filter.weight((at as f64 + 0.5 - centre) / spread)).collect();
        let total: f64 = weights.iter().sum();
        let fixed = |weight: &f64| (weight / total * f64::from(1 << FRACTION_BITS)).round() as i32;
        Taps { start: run.start, weights: weights.iter().map(fixed).collect() }
    };
    (margin..margin + kept as i64).map(of_pixel).collect()
}

fn to_byte(sum: i32) -> u8 {
    (sum >> FRACTION_BITS).clamp(0, 255) as u8
}

/// Rows of RGB bytes: the middle `kept` of the image at the size `resized`, with black around it if that is smaller.
pub(super) fn resize_and_crop(image: &RgbImage, filter: Filter, resized: Size, kept: Size) -> Vec<u8> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let columns = taps(filter, width, resized.width, kept.width);
    let rows = taps(filter, height, resized.height, kept.height);
    let first_row = rows.iter().find(|taps| !taps.weights.is_empty()).map_or(0, |taps| taps.start);
    let end_row = rows.iter().map(|taps| taps.start + taps.weights.len()).max().unwrap_or_default();

    let stride = kept.width * 3;
    let mut narrowed = Vec::with_capacity((end_row - first_row) * stride);
    for row in image.as_raw().as_chunks::<3>().0.chunks(width).take(end_row).skip(first_row) {
        for Taps { start, weights } in &columns {
            let [mut red, mut green, mut blue] = [HALF; 3];
            for (pixel, weight) in row[*start..].iter().zip(weights) {
                red += i32::from(pixel[0]) * weight;
                green += i32::from(pixel[1]) * weight;
                blue += i32::from(pixel[2]) * weight;
            }
            narrowed.extend_from_slice(&[to_byte(red), to_byte(green), to_byte(blue)]);
        }
    }

    let mut output = Vec::with_capacity(kept.height * stride);
    let mut sums = vec![HALF; stride];
    for Taps { start, weights } in &rows {
        sums.fill(HALF);
        for (row, weight) in narrowed.chunks(stride).skip(start.saturating_sub(first_row)).zip(weights) {
            sums.iter_mut().zip(row).for_each(|(sum, &byte)| *sum += i32::from(byte) * weight);
        }
        output.extend(sums.iter().copied().map(to_byte));
    }
    output
}
