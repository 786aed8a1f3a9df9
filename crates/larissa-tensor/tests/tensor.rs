//! Construction, sharing, joining and splitting.

use larissa_tensor::{Bytes, DataType, Parameter, Tensor, TensorError, TensorMap};

#[test]
fn bytes_are_shared_when_aligned_and_copied_when_not() {
    let source = Tensor::from_vec([3], vec![0x0101_0101u32; 3]).unwrap().as_bytes().clone();
    for offset in 0..=4 {
        let window = source.slice(offset..offset + 8);
        let tensor = Tensor::from_bytes(DataType::Uint32, [2], window.clone()).unwrap();
        assert_eq!(tensor.as_slice::<u32>().unwrap(), [0x0101_0101; 2]);
        assert_eq!(tensor.as_bytes().as_ptr() == window.as_ptr(), offset % 4 == 0);
    }
}

#[test]
fn inconsistent_bytes_are_refused() {
    let refusal = |datatype, shape: &[usize], data: &'static [u8]| {
        Tensor::from_bytes(datatype, shape, Bytes::from_static(data)).unwrap_err().to_string()
    };
    assert_eq!(refusal(DataType::Int32, &[2], &[0; 7]), "shape [2] of INT32 needs 8 bytes, but there are 7");
    assert_eq!(refusal(DataType::Bool, &[2], &[1, 2]), "element 1 is 2, but a BOOL is 0 or 1");
    assert_eq!(refusal(DataType::Bytes, &[2], b"\x01\0\0\0a"), "shape [2] needs 2 elements, but there are 1");
    assert!(refusal(DataType::Bytes, &[1], b"\x05\0\0\0ab").starts_with("element 0 is cut short"));
    assert!(refusal(DataType::Int8, &[1 << 32, 1 << 32], &[]).ends_with("too large to address"));
    assert!(refusal(DataType::Int8, &[0, 1 << 40, 1 << 40], &[]).ends_with("too large to address"));
    assert!(refusal(DataType::Int8, &[1; 33], &[0]).ends_with("the limit is 32"));
}

#[test]
fn split_undoes_concatenate_for_every_type() {
    for &datatype in DataType::ALL {
        for width in [0, 3] {
            let part = |rows: usize| match datatype.size() {
                Some(size) => {
                    let data: Vec<u8> = (0..rows * width * size).map(|i| ((i + rows) % 2) as u8).collect();
                    Tensor::from_bytes(datatype, [rows, width], data).unwrap()
                }
                None => Tensor::from_strings([rows, width], (0..rows * width).map(|i| "x".repeat(i))).unwrap(),
            };
            let parts = [part(2), part(0), part(1)];
            let joined = Tensor::concatenate(&parts.each_ref()).unwrap();
            assert_eq!(joined.shape(), [3, width]);
            assert_eq!(joined.split(&[2, 0, 1]).unwrap(), parts);
        }
    }
}

#[test]
fn mismatched_parts_are_refused() {
    let zeros = |datatype, shape: &[usize]| Tensor::zeros(datatype, shape).unwrap();
    let row = zeros(DataType::Fp32, &[1, 2]);
    let join = |other: Tensor| Tensor::concatenate(&[&row, &other]).unwrap_err();
    assert!(matches!(join(zeros(DataType::Fp32, &[1, 3])), TensorError::CannotConcatenate { .. }));
    assert!(matches!(join(zeros(DataType::Fp32, &[])), TensorError::CannotConcatenate { .. }));
    assert!(matches!(join(zeros(DataType::Int32, &[1, 2])), TensorError::WrongDataType { .. }));
    assert!(matches!(row.split(&[1, 1]), Err(TensorError::CannotSplit { rows: 2, .. })));
}

#[test]
fn a_missing_name_lists_those_present() {
    let map = TensorMap::from([("a", Tensor::zeros(DataType::Bytes, [1]).unwrap())]);
    assert_eq!(map.require("b").unwrap_err().to_string(), r#"there is no tensor named "b"; there are ["a"]"#);
}

#[test]
fn a_tensor_too_large_for_memory_is_an_error() {
    let shape = [isize::MAX as usize / 8];
    for &datatype in DataType::ALL {
        for made in [Tensor::zeros(datatype, shape), Tensor::sample(datatype, shape, 0)] {
            assert_eq!(made, Err(TensorError::TooLarge { shape: shape.into() }));
        }
    }
}

#[test]
fn samples_hold_harmless_values() {
    let sample = |datatype| Tensor::sample(datatype, [64], 7).unwrap();
    let integers = sample(DataType::Int64).as_slice::<i64>().unwrap().to_vec();
    assert_eq!((integers.iter().min(), integers.iter().max()), (Some(&0), Some(&1)));
    assert!(sample(DataType::Fp64).as_slice::<f64>().unwrap().iter().all(|value| (0.0..1.0).contains(value)));
    assert!(sample(DataType::Bytes).strings().unwrap().all(|text| matches!(text, [b'0'..=b'9'])));
}

#[test]
fn a_map_extends_indexes_and_lends_its_tensors() {
    let [one, two] = [1u8, 2].map(|value| Tensor::from_vec([], vec![value]).unwrap());
    let mut map = TensorMap::from([("b", one.clone())]);
    map.extend([("a", one.clone()), ("b", two.clone())]);
    assert_eq!(map["b"], two);
    assert_eq!(Vec::from_iter(&map), [("b", &two), ("a", &one)]);
}

#[test]
fn a_number_reads_as_any_kind_that_holds_it() {
    let read = |parameter: Parameter| (parameter.as_i64(), parameter.as_u64(), parameter.as_f64());
    assert_eq!([read(3i64.into()), read(3u64.into())], [(Some(3), Some(3), Some(3.0)); 2]);
    assert_eq!(read((-1).into()), (Some(-1), None, Some(-1.0)));
    assert_eq!(Parameter::from(u64::MAX).as_i64(), None);
    assert_eq!(read(0.5.into()), (None, None, Some(0.5)));
    assert_eq!(read("3".into()), (None, None, None));
}
