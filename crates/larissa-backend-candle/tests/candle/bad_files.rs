use std::fs;

use larissa_backend::Backend;
use larissa_backend_candle::CandleBackend;
use serde_json::{Value, json};

use crate::tiny::{Tiny, assert_fails, load};

#[test]
fn an_unknown_architecture_gets_the_known_ones() {
    let with_type = |name: Value| Tiny::new("bert", "Model").with("model_type", name).load("");
    assert_fails(with_type("gpt2".into()), &["\"gpt2\"", "bert, distilbert, roberta, vit, xlm-roberta"]);
    assert_fails(with_type(Value::Null), &["no model_type", "xlm-roberta"]);
}

#[test]
fn a_wrong_field_is_named() {
    let cases = [
        ("bert", "num_attention_heads", json!(0), "nonzero"),
        ("bert", "num_attention_heads", json!(3), "8 and 3"),
        ("bert", "hidden_act", json!("mish"), "gelu_new"),
        ("bert", "position_embedding_type", json!("relative_key"), "absolute"),
        ("bert", "is_decoder", json!(true), "encoders"),
        ("bert", "quantization_config", json!({}), "floating-point"),
        ("bert", "id2label", json!({"0": "a", "1": "b"}), "3 classes"),
        ("roberta", "pad_token_id", json!(9), "max_position_embeddings"),
        ("vit", "patch_size", json!(0), "1 to 65535"),
    ];
    for (model_type, key, value, word) in cases {
        let task = if model_type == "vit" { "Model" } else { "ForSequenceClassification" };
        assert_fails(Tiny::new(model_type, task).with(key, value).load(""), &[key, word]);
    }
    let mut short = Tiny::new("bert", "Model");
    short.config.as_object_mut().unwrap().remove("vocab_size");
    assert_fails(short.load(""), &["config.json has no \"vocab_size\""]);
}

#[test]
fn weights_that_disagree_with_the_config_are_named() {
    let with = |key, value: u64| Tiny::new("bert", "Model").with(key, value).load("");
    assert_fails(with("vocab_size", u64::MAX), &["word_embeddings.weight", "[20, 8]"]);
    assert_fails(with("num_hidden_layers", u64::MAX), &["encoder.layer.2.attention.self.query.weight"]);
}

#[test]
fn a_pickle_is_recognised_and_its_owner_told_what_to_do() {
    let folder = Tiny::new("bert", "Model").save();
    fs::rename(folder.path().join("model.safetensors"), folder.path().join("pytorch_model.bin")).unwrap();
    assert!(CandleBackend::new().recognises(folder.path()));
    assert_fails(load(folder.path(), ""), &["pytorch_model.bin", "save_pretrained"]);
}

#[test]
fn a_folder_needs_both_a_config_and_weights() {
    for file in ["config.json", "model.safetensors"] {
        let folder = Tiny::new("bert", "Model").save();
        fs::remove_file(folder.path().join(file)).unwrap();
        assert!(!CandleBackend::new().recognises(folder.path()));
        assert_fails(load(folder.path(), ""), &[file]);
    }
}

#[test]
fn a_damaged_file_is_named() {
    let whole = fs::read(Tiny::new("bert", "Model").save().path().join("model.safetensors")).unwrap();
    let cases: [(_, &[u8], _); 4] = [
        ("config.json", b"{\n,", "line 2"),
        ("model.safetensors", b"", "as safetensors"),
        ("model.safetensors", &whole[..whole.len() - 1], "as safetensors"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ];
    for (file, content, word) in cases {
        let folder = Tiny::new("bert", "Model").save();
        fs::write(folder.path().join(file), content).unwrap();
        assert_fails(load(folder.path(), ""), &[file, word]);
    }
}

#[test]
fn shards_must_be_in_the_folder() {
    let (folder, other) = (Tiny::new("bert", "Model").save(), Tiny::new("bert", "Model").save());
    fs::remove_file(folder.path().join("model.safetensors")).unwrap();
    let outside = other.path().join("model.safetensors");
    let upwards = format!("../{}/model.safetensors", other.path().file_name().unwrap().display());
    for shard in ["absent.safetensors", outside.to_str().unwrap(), &upwards] {
        let index = json!({"weight_map": {"embeddings.word_embeddings.weight": shard}});
        fs::write(folder.path().join("model.safetensors.index.json"), index.to_string()).unwrap();
        assert_fails(load(folder.path(), ""), &[shard, "not a file in its folder"]);
    }
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_cpu_build_refuses_a_gpu_and_says_how_to_get_one() {
    use larissa_backend::{Device, LoadContext};

    let folder = Tiny::new("bert", "Model").save();
    let context = LoadContext::new(Default::default(), folder.path()).with_device(Device::Cuda(0));
    assert_fails(CandleBackend::new().load(&context), &["--features cuda"]);
    assert_fails(CandleBackend::new().gpus(), &["--features cuda"]);
}
