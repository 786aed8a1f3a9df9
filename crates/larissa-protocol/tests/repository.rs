//! The messages of the model repository extension, in JSON and in protobuf.

use larissa_protocol::{IndexEntry, IndexRequest, LoadRequest, UnloadRequest};
use serde_json::{from_str, to_string};

fn upload() -> LoadRequest {
    let mut request = LoadRequest::default();
    request.config = Some("{}".into());
    request.files.insert("1/model.onnx".into(), "weights".into());
    request
}

#[test]
fn json_is_tritons() {
    let json = r#"{"parameters":{"config":"{}","file:1/model.onnx":"d2VpZ2h0cw=="}}"#;
    assert_eq!(to_string(&upload()).unwrap(), json);
    assert_eq!(from_str::<LoadRequest>(json).unwrap(), upload());
    assert_eq!(from_str::<LoadRequest>(&json.replace("d2Vp", r"d2Vp\r\n")).unwrap(), upload());
    for empty in ["{}", r#"{"parameters":null}"#, r#"{"parameters":{},"other":1}"#] {
        assert_eq!(from_str::<LoadRequest>(empty).unwrap(), LoadRequest::default());
        assert_eq!(from_str::<UnloadRequest>(empty).unwrap(), UnloadRequest::default());
        assert_eq!(from_str::<IndexRequest>(empty).unwrap(), IndexRequest::default());
    }

    let json = r#"{"parameters":{"unload_dependents":true}}"#;
    assert_eq!(to_string(&from_str::<UnloadRequest>(json).unwrap()).unwrap(), json);
    let json = r#"[{"name":"a"},{"name":"b","version":"1","state":"UNAVAILABLE","reason":"unloaded"}]"#;
    assert_eq!(to_string(&from_str::<Vec<IndexEntry>>(json).unwrap()).unwrap(), json);
}

#[test]
fn a_wrong_parameter_is_refused_by_name() {
    let load = |members| from_str::<LoadRequest>(&format!(r#"{{"parameters":{{{members}}}}}"#)).unwrap_err();
    let unload = |members| from_str::<UnloadRequest>(&format!(r#"{{"parameters":{{{members}}}}}"#)).unwrap_err();
    let cases = [
        (load(r#""confg":"{}""#), r#"parameter "confg": unknown; expected config or file:"#),
        (load(r#""config":{}"#), r#"parameter "config": invalid type: map, expected a string"#),
        (load(r#""file:1/a":"!""#), r#"parameter "file:1/a": expected base64"#),
        (unload(r#""config":"{}""#), r#"parameter "config": unknown; expected unload_dependents"#),
        (unload(r#""unload_dependents":1"#), r#"parameter "unload_dependents": invalid type: integer"#),
    ];
    for (error, expected) in cases {
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn debug_shows_sizes_in_place_of_contents() {
    assert_eq!(format!("{:?}", upload()), r#"LoadRequest { config: Some("{}"), file_sizes: {"1/model.onnx": 7} }"#);
}

#[cfg(feature = "grpc")]
#[test]
fn protobuf_converts_there_and_back_and_names_what_is_wrong() {
    use larissa_protocol::grpc::pb;

    let wire = pb::RepositoryModelLoadRequest::from(upload());
    assert_eq!(LoadRequest::try_from(wire.clone()).unwrap(), upload());
    let unload = from_str::<UnloadRequest>(r#"{"parameters":{"unload_dependents":true}}"#).unwrap();
    assert_eq!(UnloadRequest::try_from(pb::RepositoryModelUnloadRequest::from(unload.clone())).unwrap(), unload);

    let refusal = |name: &str| {
        let mut wrong = pb::RepositoryModelLoadRequest::default();
        wrong.parameters.insert(name.to_owned(), wire.parameters["config"].clone());
        LoadRequest::try_from(wrong).unwrap_err()
    };
    assert_eq!(refusal("file:a").to_string(), r#"parameter "file:a": expected bytes_param, found string_param"#);
    assert!(refusal("other").to_string().starts_with(r#"parameter "other": unknown"#));
    let mut named = pb::RepositoryIndexRequest::default();
    named.repository_name = "r".into();
    assert!(IndexRequest::try_from(named).unwrap_err().to_string().starts_with(r#"repository_name is "r""#));
}
