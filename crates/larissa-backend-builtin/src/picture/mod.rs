//! From image files to the numbers that a vision model takes.

mod decode;
mod processor;
mod recipe;
mod resample;

use larissa_backend::tensor::{DataType, TensorMap};
use larissa_backend::{BackendError, LoadContext, Signature, TensorSpec};

pub(crate) use self::processor::FILE as PROCESSOR_FILE;
use self::recipe::{LONGEST_OUTPUT, Recipe, Size};
use crate::numbers::{FLOATS, floats, listed_type};
use crate::parameters::{choice, count};
use crate::step::{Step, bad_row, string_input};

pub(crate) const IMAGE: &str = "image";
pub(crate) const PIXELS: &str = "pixel_values";

/// Admits the 50-megapixel photographs of phones.
const USUAL_MAX_PIXELS: usize = 64_000_000;

pub(crate) struct PrepareImage {
    recipe: Recipe,
    levels: [[f32; 256]; 3],
    channels_last: bool,
    max_pixels: usize,
    datatype: DataType,
}

impl PrepareImage {
    pub(crate) fn load(context: &LoadContext) -> Result<Self, BackendError> {
        let recipe = Recipe::load(context)?;
        Ok(Self {
            recipe,
            levels: recipe.levels(),
            channels_last: choice(context, "layout", &[("nchw", false), ("nhwc", true)])?.unwrap_or(false),
            max_pixels: count(context, "max_pixels", 1..=1 << 30)?.unwrap_or(USUAL_MAX_PIXELS),
            datatype: listed_type(context.config(), PIXELS, FLOATS),
        })
    }

    /// Appends one image's numbers, and returns its size.
    fn prepare(&self, file: &[u8], values: &mut Vec<f32>) -> Result<Size, String> {
        let image = decode::decode(file, self.max_pixels)?;
        let original = Size { width: image.width() as usize, height: image.height() as usize };
        let resized = self.recipe.resized(original);
        let kept = self.recipe.fixed_size().unwrap_or(resized);
        if kept.width.max(kept.height) > LONGEST_OUTPUT {
            return Err(format!(
                "the image of {original} would give {kept}, and a side may be at most {LONGEST_OUTPUT}"
            ));
        }
        let bytes = resample::resize_and_crop(&image, self.recipe.filter, resized, kept);
        if self.channels_last {
            let levels = self.levels.iter().cycle();
            values.extend(bytes.iter().zip(levels).map(|(&byte, levels)| levels[usize::from(byte)]));
        } else {
            for (channel, levels) in self.levels.iter().enumerate() {
                values.extend(bytes.as_chunks::<3>().0.iter().map(|pixel| levels[usize::from(pixel[channel])]));
            }
        }
        Ok(kept)
    }

    fn shape<T: From<u8>>(&self, rows: T, height: T, width: T) -> [T; 4] {
        if self.channels_last { [rows, height, width, 3.into()] } else { [rows, 3.into(), height, width] }
    }
}

impl Step for PrepareImage {
    fn signature(&self) -> Signature {
        let (height, width) = self.recipe.fixed_size().map_or((-1, -1), |size| (size.height as i64, size.width as i64));
        let pixels = TensorSpec::new(PIXELS, self.datatype, self.shape(-1, height, width).to_vec());
        Signature::new([string_input(IMAGE)], [pixels])
    }

    fn run(&self, inputs: &TensorMap) -> Result<TensorMap, BackendError> {
        let files = inputs.require(IMAGE)?;
        let (mut values, mut shared_size) = (Vec::new(), self.recipe.fixed_size());
        for (row, file) in files.strings()?.enumerate() {
            let size = self.prepare(file, &mut values).map_err(|why| bad_row(IMAGE, row, why))?;
            let first = *shared_size.get_or_insert(size);
            if size != first {
                return Err(bad_row(IMAGE, row, format_args!("it gives {size}, but row 0 gives {first}")));
            }
        }
        let Size { width, height } = shared_size.unwrap_or(Size::square(0));
        Ok([(PIXELS, floats(self.datatype, &self.shape(files.len(), height, width), values)?)].into())
    }
}
