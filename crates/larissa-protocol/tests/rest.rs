//! The hand-written codec: refusals one by one, then seeded comparisons with serde and the standard library.
#![allow(clippy::unwrap_used)]

use fastrand::Rng;
use larissa_protocol::rest::{
    decode_request, decode_response, decode_tensor, encode_request, encode_response, parse_header_length,
};
use larissa_protocol::{
    BinaryOutputs, DataType, InferRequest, InferResponse, NamedTensor, Parameter, RequestedOutput, Tensor,
};

fn input(datatype: &str, shape: &str, data: &str) -> Result<Tensor, String> {
    let body = format!(r#"{{"inputs":[{{"name":"x","datatype":"{datatype}","shape":{shape},"data":{data}}}]}}"#);
    decode_request(body.into(), None).map(|mut request| request.inputs.remove(0).tensor).map_err(|e| e.to_string())
}

#[test]
fn bad_data_is_refused_by_name_with_what_was_expected() {
    let cases = [
        ("INT8", "[1]", "[300]", "an integer from -128 to 127 for INT8, found `300`"),
        ("INT32", "[1]", "[1099511627776]", "for INT32, found `1099511627776`"),
        ("UINT64", "[1]", "[18446744073709551616]", "for UINT64"),
        ("INT32", "[1]", "[1.0]", "found `1.0`"),
        ("INT32", "[1]", "[01]", "found `01`"),
        ("FP32", "[1]", "[1e39]", "within ±3.4028235e38 for FP32, found `1e39`"),
        ("FP16", "[1]", "[70000]", "for FP16"),
        ("FP64", "[1]", "[1e999999999999999999999]", "for FP64"),
        ("FP32", "[1]", "[1.]", "found `1.`"),
        ("FP32", "[1]", "[nan]", "found `nan`"),
        ("BOOL", "[1]", "[1]", "true or false"),
        ("BYTES", "[1]", r#"["\ud800"]"#, "valid UTF-8"),
        ("INT32", "[4]", "[[1],[2,3,4]]", "ragged: a list of 3 values follows one of 1 values"),
        ("INT32", "[2]", "[[1],[[2]]]", "ragged"),
        ("INT32", "[2]", "[[1],2]", "expected a list"),
        ("INT32", "[0]", "[1]", "needs 0 elements, but there are more"),
        ("BYTES", "[1]", r#"["a","b",oops"#, "needs 1 elements, but there are more"),
        ("INT32", "[1000000,1000000]", "[1]", "needs 1000000000000 elements"),
        ("INT32", "[4294967296,4294967296]", "[]", "too large"),
        ("INT32", "[2,-1]", "[]", "dimension 1 of `shape`, found `-1`"),
        ("INT32", "[1]", &"[".repeat(100_000), "at most 32 levels"),
        ("FLOAT", "[1]", "[1]", "unknown datatype \"FLOAT\"; expected one of BOOL"),
    ];
    for (datatype, shape, data, expected) in cases {
        let error = input(datatype, shape, data).unwrap_err();
        assert!(error.starts_with("input \"x\": ") && error.contains(expected), "{error}");
    }
}

#[test]
fn bad_envelopes_are_refused() {
    let many = format!(r#"{{"outputs":[{}]}}"#, vec![r#"{"name":"y"}"#; 5000].join(","));
    let cases = [
        ("", "expected an object, found the end of the text"),
        (r#"{"inputs":[{"data":[1.5],"shape":[1],"datatype":"INT8","name":"late"}]}"#, "input \"late\""),
        (r#"{"inputs":[{"shape":[-1],"name":"late"}]}"#, "input \"late\""),
        (r#"{"inputs":[{"name":"x","shape":[1],"shape":[2]}]}"#, "`shape` is given twice"),
        (&format!(r#"{{"other":{}"#, "[".repeat(100_000)), "at most 64 levels"),
        (&many, "at most 4096 entries"),
    ];
    for (body, expected) in cases {
        let error = decode_request(body.to_owned().into(), None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_byte_order_mark_and_nulls_change_nothing() {
    let body = "\u{FEFF}{\"id\": null, \"parameters\": null, \"outputs\": null,\r\n\"inputs\": []}\r\n";
    assert_eq!(decode_request(body.into(), None).unwrap(), InferRequest::default());
}

#[test]
fn bytes_that_are_not_text_point_to_binary() {
    let mut response = InferResponse::new("m", "1");
    response.outputs.push(NamedTensor::new("y", Tensor::from_strings([2], [&b"a"[..], b"\xff"]).unwrap()));
    let error = encode_response(&response, &BinaryOutputs::default()).unwrap_err().to_string();
    assert_eq!(error, "output \"y\": element 1 is not UTF-8, which JSON cannot carry; use binary_data");
}

#[test]
fn floats_parse_exactly_as_the_standard_library_does() {
    let mut rng = Rng::with_seed(3);
    let mut texts: Vec<String> =
        ["-0", "0e99", "1e22", "1E+23", "9007199254740993", "7.038531e-26"].map(Into::into).into();
    for _ in 0..20_000 {
        let single = f32::from_bits(rng.u32(0x2800_0000..0x5800_0000));
        let midpoint = f64::midpoint(single.into(), single.next_up().into());
        let digits: String = (0..rng.usize(1..30)).map(|_| rng.digit(10)).collect();
        texts.extend([
            format!("{single:?}"),
            format!("-{:?}", f64::from(single)),
            format!("{midpoint:.*e}", rng.usize(12..22)),
            format!("{}.{digits}e{}", rng.u16(..), rng.i32(-50..30)),
            format!("0.{}{digits}", "0".repeat(rng.usize(..25))),
        ]);
    }
    let (shape, data) = (format!("[{}]", texts.len()), format!("[{}]", texts.join(",")));
    let (singles, doubles) = (input("FP32", &shape, &data).unwrap(), input("FP64", &shape, &data).unwrap());
    for ((text, single), double) in
        texts.iter().zip(singles.as_slice::<f32>().unwrap()).zip(doubles.as_slice::<f64>().unwrap())
    {
        assert_eq!(single.to_bits(), text.parse::<f32>().unwrap().to_bits(), "{text}");
        assert_eq!(double.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
    }
}

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..5)).map(|_| rng.choice(['a', 'é', '"', '\\', '\n', '\0', '🙂']).unwrap()).collect()
}

/// Any bits at all, except that floats are finite.
fn random_tensor(rng: &mut Rng) -> NamedTensor {
    let datatype = *rng.choice(DataType::ALL).unwrap();
    let shape: Vec<usize> = (0..rng.usize(..3)).map(|_| rng.usize(..4)).collect();
    let count: usize = shape.iter().product();
    let tensor = match datatype.size() {
        None => Tensor::from_strings(shape, (0..count).map(|_| text(rng))),
        Some(size) => {
            let top_byte_mask = match datatype {
                DataType::Bool => 1,
                DataType::Fp16 | DataType::Bf16 | DataType::Fp32 | DataType::Fp64 => 0xF7,
                _ => 0xFF,
            };
            let byte = |i| rng.u8(..) & if i % size == size - 1 { top_byte_mask } else { 0xFF };
            Tensor::from_bytes(datatype, shape, (0..count * size).map(byte).collect::<Vec<_>>())
        }
    };
    let mut named = NamedTensor::new(text(rng), tensor.unwrap());
    let values = [true.into(), (-3).into(), u64::MAX.into(), 0.5.into(), Parameter::from(text(rng))];
    named.parameters.extend(rng.bool().then(|| (text(rng), rng.choice(values).unwrap())));
    named
}

fn random_request(rng: &mut Rng) -> InferRequest {
    let mut request = InferRequest::new((0..rng.usize(..4)).map(|_| random_tensor(rng)));
    request.id = text(rng);
    request.parameters = random_tensor(rng).parameters;
    request.outputs.extend(rng.bool().then(|| RequestedOutput::new(text(rng))));
    request
}

#[test]
fn messages_survive_both_codecs_in_every_combination() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let request = random_request(&mut rng);
        for binary in [false, true] {
            let encoded = encode_request(&request, binary).unwrap();
            let length = encoded.header_length();
            assert_eq!(decode_request(encoded.into_chunks().concat().into(), length).unwrap(), request);
        }
        let ours = encode_request(&request, false).unwrap().into_bytes();
        assert_eq!(serde_json::from_slice::<InferRequest>(&ours).unwrap(), request);
        // A `Value` sorts its keys, which puts `data` before `datatype` and `shape`.
        let sorted = serde_json::to_vec_pretty(&serde_json::to_value(&request).unwrap()).unwrap();
        assert_eq!(decode_request(sorted.into(), None).unwrap(), request);

        let mut response = InferResponse::new(text(&mut rng), text(&mut rng));
        (response.id, response.parameters, response.outputs) = (request.id, request.parameters, request.inputs);
        let encoded =
            encode_response(&response, &rng.choice([BinaryOutputs::all(), BinaryOutputs::default()]).unwrap());
        let length = encoded.as_ref().unwrap().header_length();
        assert_eq!(decode_response(encoded.unwrap().into_bytes(), length).unwrap(), response);
        assert_eq!(decode_response(serde_json::to_vec(&response).unwrap().into(), None).unwrap(), response);
    }
}

#[test]
fn damaged_json_is_refused_unless_serde_reads_the_same_request() {
    let mut rng = Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut body = encode_request(&random_request(&mut rng), false).unwrap().into_bytes().to_vec();
        let at = rng.usize(..body.len());
        match rng.u8(..3) {
            0 => drop(body.remove(at)),
            1 => body.insert(at, rng.choice(*b"[]{},:\" \\.e1").unwrap()),
            _ => body[at] = rng.u8(..),
        }
        let theirs = serde_json::from_slice::<InferRequest>(&body).ok();
        if let Ok(ours) = decode_request(body.clone().into(), None) {
            assert_eq!(Some(ours), theirs, "{}", String::from_utf8_lossy(&body));
            accepted += 1;
        }
    }
    assert!(accepted > 1000);
}

#[test]
fn a_bare_tensor_takes_its_shape_from_its_nesting() {
    let shape = |json: &str| decode_tensor(json.as_bytes(), DataType::Fp32).map(|tensor| tensor.shape().to_vec());
    for (json, expected) in [("NaN", &[][..]), ("[]", &[0]), ("[[],[]]", &[2, 0]), (" [[1, NaN, 3]]\r\n", &[1, 3])] {
        assert_eq!(shape(json).unwrap(), expected, "{json}");
    }
    for json in ["", "1,2", "1] [", "[1] 2", "[[1],[2,3]]", "[[1,2],[3]]", "[1,[2]]", "{}", &"[".repeat(100_000)] {
        assert!(shape(json).is_err(), "{json:.20}");
    }
    let words = decode_tensor(br#"[["a"], ["[b"]]"#, DataType::Bytes).unwrap();
    assert_eq!(words, Tensor::from_strings([2, 1], ["a", "[b"]).unwrap());
}

#[cfg(feature = "grpc")]
#[test]
fn requests_survive_protobuf_both_raw_and_typed() {
    use larissa_protocol::grpc::{pb, typed_request};

    let mut rng = Rng::with_seed(4);
    for _ in 0..2000 {
        let request = random_request(&mut rng);
        let typed = typed_request(request.clone());
        let is_half = |input: &NamedTensor| matches!(input.tensor.datatype(), DataType::Fp16 | DataType::Bf16);
        assert_eq!(typed.raw_input_contents.is_empty(), !request.inputs.iter().any(is_half));
        for wire in [typed, pb::ModelInferRequest::from(request.clone())] {
            assert_eq!(InferRequest::try_from(wire).unwrap(), request);
        }
    }
}

#[test]
fn parameters_that_are_not_finite_are_written_as_they_are_read() {
    let parameters = r#""parameters":{"a":NaN,"b":-Infinity,"c":2.0}"#;
    let body =
        format!(r#"{{{parameters},"inputs":[{{"name":"x","datatype":"BOOL","shape":[0],{parameters},"data":[]}}]}}"#);
    assert_eq!(encode_request(&decode_request(body.clone().into(), None).unwrap(), false).unwrap().into_bytes(), body);
}

#[test]
fn fractions_round_as_the_standard_library_does_even_beside_a_midpoint() {
    let mut rng = Rng::with_seed(11);
    let mut texts = vec!["-0.0".to_owned(), "1.5e3".to_owned(), "1.5E-3".to_owned()];
    for _ in 0..30_000 {
        let low = rng.f32() * 10f32.powi(rng.i32(-7..=1));
        let midpoint = (f64::from(low) + f64::from(low.next_up())) / 2.0;
        let near = f64::from_bits(midpoint.to_bits().saturating_add_signed(rng.i64(-40_000..40_000) >> rng.u32(..16)));
        texts.push(format!("{:.*}", rng.usize(1..=26), if rng.bool() { near } else { -near }));
    }
    let tensor = input("FP32", &format!("[{}]", texts.len()), &format!("[{}]", texts.join(","))).unwrap();
    for (text, value) in texts.iter().zip(tensor.as_slice::<f32>().unwrap()) {
        assert_eq!(value.to_bits(), text.parse::<f32>().unwrap().to_bits(), "{text}");
    }
    assert!(input("FP32", "[9]", "[1.,1.5,1.5,1.5,1.5,1.5,1.5,1.5,1.5]").is_err());
}

#[test]
fn a_tensor_is_found_by_name_or_blamed() {
    let x = Tensor::from_vec([1], vec![1u8]).unwrap();
    let request = InferRequest::new([NamedTensor::new("x", x.clone())]);
    assert_eq!(request.input("x"), Ok(&x));
    assert_eq!(request.input("y").unwrap_err().to_string(), r#"input "y": it is missing; there are ["x"]"#);
    let response = InferResponse::new("m", "1").with_output("y", x.clone());
    assert_eq!(response.output("y"), Ok(&x));
    assert_eq!(response.output("x").unwrap_err().to_string(), r#"output "x": it is missing; there are ["y"]"#);
}

#[test]
fn a_header_length_is_a_count_of_bytes() {
    assert_eq!(parse_header_length("42"), Ok(42));
    for wrong in [&b""[..], b"-1", b"4.2", b"\xff", b"99999999999999999999"] {
        assert!(parse_header_length(wrong).unwrap_err().to_string().contains("must be a count of bytes"));
    }
}
