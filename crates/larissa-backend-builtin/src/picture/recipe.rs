//! What is done to an image, and the parameters that say so.

use std::fmt;
use std::str::FromStr;

use larissa_backend::{BackendError, LoadContext};

use super::processor;
use super::resample::Filter;
use crate::folder::Folder;
use crate::parameters::{choice, problem};

/// The longest side that a recipe may name, or an output may have.
pub(super) const LONGEST_OUTPUT: usize = 4096;

const FILTERS: [(&str, Filter); 3] =
    [("bilinear", Filter::Bilinear), ("bicubic", Filter::Bicubic), ("lanczos", Filter::Lanczos)];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Size {
    pub(super) width: usize,
    pub(super) height: usize,
}

impl Size {
    pub(super) const fn square(side: usize) -> Self {
        Self { width: side, height: side }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A size as a config writes it.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    Unchanged,
    /// The shortest edge of a resize, or both sides of a crop.
    Edge(usize),
    Exact(Size),
}

impl Extent {
    pub(super) fn checked(self) -> Result<Self, String> {
        let fits = |Size { width, height }| width.min(height) > 0 && width.max(height) <= LONGEST_OUTPUT;
        if self.as_box().is_none_or(fits) {
            Ok(self)
        } else {
            Err(format!("a side must be from 1 to {LONGEST_OUTPUT}"))
        }
    }

    pub(super) fn as_box(self) -> Option<Size> {
        match self {
            Self::Unchanged => None,
            Self::Edge(side) => Some(Size::square(side)),
            Self::Exact(size) => Some(size),
        }
    }
}

impl FromStr for Extent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |text: &str| text.trim().parse().map_err(|_| "expected a number, WIDTHxHEIGHT or none".to_owned());
        match text.split_once(['x', 'X']) {
            Some((width, height)) => Self::Exact(Size { width: side(width)?, height: side(height)? }).checked(),
            None if text.eq_ignore_ascii_case("none") => Ok(Self::Unchanged),
            None => Self::Edge(side(text)?).checked(),
        }
    }
}

/// A number each for red, green and blue.
#[derive(Clone, Copy)]
pub(super) struct PerChannel(pub(super) [f32; 3]);

impl PerChannel {
    pub(super) fn new(values: &[f32]) -> Option<Self> {
        let values = if let [all] = *values { [all; 3] } else { values.try_into().ok()? };
        values.iter().all(|value| value.is_finite()).then_some(Self(values))
    }
}

impl FromStr for PerChannel {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words = text.trim_matches(['[', ']', '(', ')']).split([',', ' ']).filter(|word| !word.is_empty());
        let values = words.map(str::parse).collect::<Result<Vec<_>, _>>();
        values.ok().and_then(|values| Self::new(&values)).ok_or("expected one number, or three separated by commas")
    }
}

#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub(super) resize: Extent,
    pub(super) filter: Filter,
    pub(super) crop: Extent,
    pub(super) rescale: f64,
    pub(super) mean: PerChannel,
    pub(super) std: PerChannel,
}

impl Recipe {
    /// Turns bytes into numbers from 0 to 1, and does nothing else.
    pub(super) const PLAIN: Self = Self {
        resize: Extent::Unchanged,
        filter: Filter::Bilinear,
        crop: Extent::Unchanged,
        rescale: 1.0 / 255.0,
        mean: PerChannel([0.0; 3]),
        std: PerChannel([1.0; 3]),
    };

    /// The folder's recipe, with each parameter in place of its part.
    pub(super) fn load(context: &LoadContext) -> Result<Self, BackendError> {
        let folder = Folder(context.version_folder());
        let (saved, resize) = (processor::read(folder)?, context.parameter("resize")?);
        if saved.is_none() && resize.is_none() {
            let what = format!("is needed, because {} has no {}", folder.0.display(), processor::FILE);
            return Err(problem("resize", what).with_help("write \"224x224\", a shortest edge, or \"none\"").into());
        }
        let saved = saved.unwrap_or(Self::PLAIN);
        let recipe = Self {
            resize: resize.unwrap_or(saved.resize),
            filter: choice(context, "resample", &FILTERS)?.unwrap_or(saved.filter),
            crop: context.parameter("crop")?.unwrap_or(saved.crop),
            rescale: context.parameter("rescale")?.unwrap_or(saved.rescale),
            mean: context.parameter("mean")?.unwrap_or(saved.mean),
            std: context.parameter("std")?.unwrap_or(saved.std),
        };
        if !recipe.rescale.is_normal() {
            return Err(problem("rescale", format_args!("is {}; it must be finite and not 0", recipe.rescale)).into());
        }
        if recipe.std.0.contains(&0.0) {
            return Err(problem("std", "holds a 0, which cannot be divided by").into());
        }
        Ok(recipe)
    }

    pub(super) fn resized(&self, image: Size) -> Size {
        match self.resize {
            Extent::Unchanged => image,
            Extent::Exact(size) => size,
            Extent::Edge(edge) if image.width <= image.height => {
                Size { width: edge, height: edge * image.height / image.width }
            }
            Extent::Edge(edge) => Size { width: edge * image.width / image.height, height: edge },
        }
    }

    /// The size of the output, unless it depends on the image.
    pub(super) fn fixed_size(&self) -> Option<Size> {
        self.crop.as_box().or(if let Extent::Exact(size) = self.resize { Some(size) } else { None })
    }

    /// For each channel, the number that each byte becomes.
    pub(super) fn levels(&self) -> [[f32; 256]; 3] {
        let level = |channel: usize, byte: usize| {
            ((byte as f64 * self.rescale) as f32 - self.mean.0[channel]) / self.std.0[channel]
        };
        std::array::from_fn(|channel| std::array::from_fn(|byte| level(channel, byte)))
    }
}
