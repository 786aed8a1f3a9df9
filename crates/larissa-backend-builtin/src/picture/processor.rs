//! Reads a `preprocessor_config.json` as the image processor that it names would.

use larissa_backend::BackendError;
use serde::Deserialize;
use serde_json::Value;

use super::recipe::{Extent, PerChannel, Recipe, Size};
use super::resample::Filter;
use crate::architecture::Architecture;
use crate::folder::Folder;

pub(crate) const FILE: &str = "preprocessor_config.json";

/// From this size up, ConvNeXt's processor squashes an image in place of cropping it.
const CONVNEXT_SQUASHES_FROM: usize = 384;

#[derive(Deserialize)]
struct Saved {
    image_processor_type: Option<String>,
    feature_extractor_type: Option<String>,
    do_resize: Option<bool>,
    size: Option<Value>,
    default_to_square: Option<bool>,
    resample: Option<u8>,
    crop_pct: Option<f64>,
    do_center_crop: Option<bool>,
    crop_size: Option<Value>,
    do_rescale: Option<bool>,
    rescale_factor: Option<f64>,
    do_normalize: Option<bool>,
    image_mean: Option<Value>,
    image_std: Option<Value>,
    do_pad: Option<bool>,
}

/// What a processor does where its file is silent.
struct Defaults {
    recipe: Recipe,
    uses_crop_pct: bool,
}

impl Defaults {
    /// `family` is a processor's name or a `model_type`, in lower case.
    fn of(family: &str) -> Option<Self> {
        let (half, square) = (PerChannel([0.5; 3]), |side| Extent::Exact(Size::square(side)));
        let vit = Recipe { resize: square(224), mean: half, std: half, ..Recipe::PLAIN };
        let cubic = Recipe { filter: Filter::Bicubic, ..vit };
        let uses_crop_pct = matches!(family, "convnext" | "convnextv2" | "resnet" | "regnet" | "cvt");
        let recipe = match family {
            _ if uses_crop_pct => Recipe { resize: Extent::Edge(384), ..cubic },
            "" | "vit" | "swin" | "swinv2" => vit,
            "beit" | "siglip" => cubic,
            "deit" => Recipe { resize: square(256), crop: square(224), ..cubic },
            "mobilenetv1" | "mobilenetv2" => Recipe { resize: Extent::Edge(256), crop: square(224), ..vit },
            "bit" | "clip" | "dinov2" => Recipe {
                resize: Extent::Edge(224),
                crop: square(224),
                mean: PerChannel([0.481_454_66, 0.457_827_5, 0.408_210_73]),
                std: PerChannel([0.268_629_54, 0.261_302_6, 0.275_777_1]),
                ..cubic
            },
            _ => return None,
        };
        Some(Self { recipe, uses_crop_pct })
    }
}

/// `None` if there is no such file.
pub(super) fn read(folder: Folder<'_>) -> Result<Option<Recipe>, BackendError> {
    let Some(saved) = folder.json::<Saved>(FILE)? else { return Ok(None) };
    let name = match saved.image_processor_type.as_ref().or(saved.feature_extractor_type.as_ref()) {
        Some(class) => class.clone(),
        None => Architecture::read(folder)?.model_type,
    };
    let family = name.split("ImageProcessor").next().unwrap_or_default().trim_end_matches("FeatureExtractor");
    let defaults = Defaults::of(&family.replace('_', "").to_lowercase()).ok_or_else(|| {
        let known = "ViT, DeiT, BEiT, BiT, CLIP, SigLIP, ConvNeXt and MobileNet";
        folder.fault(FILE, format_args!("is for {name:?}, and the image step knows only the processors of {known}"))
    })?;
    saved.recipe(&defaults).map(Some).map_err(|what| folder.fault(FILE, what))
}

impl Saved {
    fn recipe(&self, defaults: &Defaults) -> Result<Recipe, String> {
        if self.do_pad == Some(true) {
            return Err("sets do_pad, which the image step cannot do".to_owned());
        }
        let mut recipe = defaults.recipe;
        (recipe.resize, recipe.crop) = self.sizes(defaults)?;
        recipe.filter = match self.resample {
            None => recipe.filter,
            Some(1) => Filter::Lanczos,
            Some(2) => Filter::Bilinear,
            Some(3) => Filter::Bicubic,
            Some(other) => return Err(format!("has resample {other}; expected 1, 2 or 3")),
        };
        recipe.rescale = if self.do_rescale == Some(false) { 1.0 } else { self.rescale_factor.unwrap_or(1.0 / 255.0) };
        if self.do_normalize == Some(false) {
            return Ok(Recipe { mean: Recipe::PLAIN.mean, std: Recipe::PLAIN.std, ..recipe });
        }
        recipe.mean = self.image_mean.as_ref().map_or(Ok(recipe.mean), |mean| per_channel("image_mean", mean))?;
        recipe.std = self.image_std.as_ref().map_or(Ok(recipe.std), |std| per_channel("image_std", std))?;
        Ok(recipe)
    }

    /// The resize, and then the crop.
    fn sizes(&self, defaults: &Defaults) -> Result<(Extent, Extent), String> {
        let usual = defaults.recipe;
        let crop = match (self.do_center_crop.unwrap_or(usual.crop.as_box().is_some()), &self.crop_size) {
            (false, _) => Extent::Unchanged,
            (true, Some(size)) => extent("crop_size", size, true)?,
            (true, None) => Extent::Edge(224),
        };
        if self.do_resize == Some(false) {
            return Ok((Extent::Unchanged, crop));
        }
        let is_square = self.default_to_square.unwrap_or(matches!(usual.resize, Extent::Exact(_)));
        Ok(match self.size.as_ref().map_or(Ok(usual.resize), |size| extent("size", size, is_square))? {
            Extent::Edge(edge) if defaults.uses_crop_pct && edge >= CONVNEXT_SQUASHES_FROM => {
                (Extent::Exact(Size::square(edge)), crop)
            }
            Extent::Edge(edge) if defaults.uses_crop_pct => {
                let share = self.crop_pct.unwrap_or(0.875);
                let resize = Extent::Edge((edge as f64 / share) as usize).checked();
                let resize = resize.map_err(|why| format!("has crop_pct {share}, but {why}"))?;
                (resize, crop.as_box().map_or(Extent::Edge(edge), Extent::Exact))
            }
            resize => (resize, crop),
        })
    }
}

fn extent(key: &str, value: &Value, is_square: bool) -> Result<Extent, String> {
    let side = |value: &Value| usize::try_from(value.as_u64()?).ok();
    let exact = |height, width| Some(Extent::Exact(Size { height: side(height)?, width: side(width)? }));
    let read = match value {
        Value::Number(_) if is_square => exact(value, value),
        Value::Number(_) => side(value).map(Extent::Edge),
        Value::Array(sides) if sides.len() == 2 => exact(&sides[0], &sides[1]),
        Value::Object(fields) => match fields.values().filter(|field| !field.is_null()).count() {
            1 => side(&value["shortest_edge"]).map(Extent::Edge),
            2 => exact(&value["height"], &value["width"]),
            _ => None,
        },
        _ => None,
    };
    let read = read.ok_or_else(|| "expected a number, a height and a width, or a shortest_edge".to_owned());
    read.and_then(Extent::checked).map_err(|why| format!("has {key} {value}; {why}"))
}

fn per_channel(key: &str, value: &Value) -> Result<PerChannel, String> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let values: Option<Vec<_>> = values.iter().map(|value| Some(value.as_f64()? as f32)).collect();
    let read = values.and_then(|values| PerChannel::new(&values));
    read.ok_or_else(|| format!("has {key} {value}; expected one number or three"))
}
