use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};
use larissa_backend::tensor::Tensor;

use crate::support::{assert_close, assert_fails, column, config, load, run};

fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let image = RgbImage::from_fn(width, height, |x, y| Rgb([(x * 10) as u8, (y * 10) as u8, 255]));
    image.write_to(&mut file, format).expect("an image");
    file.into_inner()
}

fn pixels(parameters: &str, files: &[(&str, &str)], width: u32, height: u32) -> Tensor {
    let inputs = [("image", column(&[encoded(width, height, ImageFormat::Png)]))];
    let outputs = run(&config(&format!("step=image {parameters}")), files, inputs).expect("pixels");
    outputs.require("pixel_values").expect("that output").clone()
}

#[test]
fn crops_normalises_and_lays_out() {
    let planes = pixels("resize=none crop=2x1 rescale=1 mean=0,0,55 std=10", &[], 5, 3);
    assert_eq!(planes.shape(), [1, 3, 1, 2]);
    assert_close(planes.as_slice().unwrap(), &[1.0, 2.0, 1.0, 1.0, 20.0, 20.0]);
    let padded = pixels("resize=none crop=2x1 rescale=1 layout=NHWC", &[], 1, 1);
    assert_close(padded.as_slice().unwrap(), &[0.0, 0.0, 0.0, 0.0, 0.0, 255.0]);
}

#[test]
fn a_thin_image_is_cropped_without_being_stretched_whole() {
    for (width, height) in [(65_535, 1), (1, 65_535)] {
        let cropped = pixels("resize=4096 crop=8", &[], width, height);
        assert_close(&cropped.as_slice().unwrap()[128..], &[1.0; 64]);
        let inputs = [("image", column(&[encoded(width, height, ImageFormat::Png)]))];
        assert_fails(run(&config("step=image resize=224"), &[], inputs), "at most 4096");
    }
}

#[test]
fn reads_each_form_of_size() {
    let shape = |json| pixels("", &[("preprocessor_config.json", json)], 20, 10).shape()[2..].to_vec();
    assert_eq!(shape(r#"{"size": 8}"#), [8, 8]);
    assert_eq!(shape(r#"{"size": [4, 6]}"#), [4, 6]);
    assert_eq!(shape(r#"{"size": {"height": 4, "width": 6}}"#), [4, 6]);
    assert_eq!(shape(r#"{"size": {"shortest_edge": 4}}"#), [4, 8]);
    assert_eq!(shape(r#"{"size": 8, "feature_extractor_type": "ConvNextFeatureExtractor"}"#), [8, 8]);
    assert_eq!(shape(r#"{"size": 8, "crop_size": 6, "image_processor_type": "CLIPImageProcessorFast"}"#), [6, 6]);
}

#[test]
fn refuses_a_processor_that_it_cannot_follow() {
    let refuses = |json, why| assert_fails(load(&config("step=image"), &[("preprocessor_config.json", json)]), why);
    refuses(r#"{"image_processor_type": "DetrImageProcessor"}"#, "Detr");
    refuses(r#"{"size": {"shortest_edge": 8, "longest_edge": 9}}"#, "longest_edge");
    refuses(r#"{"size": 0}"#, "from 1 to 4096");
    refuses(r#"{"size": 8, "crop_pct": 0, "image_processor_type": "ConvNextImageProcessor"}"#, "crop_pct");
    refuses(r#"{"image_mean": [1, 2]}"#, "image_mean");
}

#[test]
fn a_file_cut_anywhere_in_its_pixels_is_refused() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::WebP] {
        let file = encoded(24, 24, format);
        let prepare = |file: &[u8]| run(&config("step=image resize=4x4"), &[], [("image", column(&[file]))]);
        assert!(prepare(&file).is_ok());
        (0..file.len() - 20).step_by(7).for_each(|end| assert_fails(prepare(&file[..end]), "\"image\", row 0"));
    }
}
