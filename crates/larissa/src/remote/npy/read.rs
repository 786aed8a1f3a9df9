use anyhow::{Context, Result, bail, ensure};
use larissa_client::protocol::Tensor;
use npyz::{DType, Endianness, NpyFile, NpyHeader, Order, TypeChar};

use super::{CODES, MAGIC};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

pub(in crate::remote) fn read(mut file: Vec<u8>) -> Result<Tensor> {
    let data_start = check_header(&file)?;
    let header = NpyHeader::from_reader(file.as_slice())?;
    let DType::Plain(element) = header.dtype() else { bail!("a structured array is not a tensor") };
    ensure!(
        !header.uses_pickled_array(),
        "it holds Python objects, which are pickled; save it with astype(str), astype(bytes) or a numeric type"
    );
    let shape = header.shape().iter().map(|&size| size.try_into()).collect::<Result<Vec<usize>, _>>()?;
    let size = element.num_bytes().filter(|&size| size > 0).with_context(|| format!("{element} has no size"))?;

    file.drain(..data_start);
    let (needed, found) = (u128::from(header.len()) * size as u128, file.len());
    ensure!(needed == found as u128, "shape {shape:?} of {element} needs {needed} bytes, but it has {found}");
    let mut data = if header.order() == Order::Fortran { in_row_order(&file, &header, size) } else { file };

    let code = format!("{}{}", element.type_char().to_str(), element.size_field());
    Ok(match (element.type_char(), CODES.iter().find(|(_, known)| *known == code)) {
        (_, Some(&(datatype, _))) => {
            if element.endianness() == Endianness::Big {
                data.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            Tensor::from_bytes(datatype, shape, data)?
        }
        (TypeChar::ByteStr, _) => Tensor::from_strings(shape, elements::<Vec<u8>>(header, &data)?)?,
        (TypeChar::UnicodeStr, _) => Tensor::from_strings(shape, elements::<String>(header, &data)?)?,
        _ => bail!("the protocol has no type for {element}; expected booleans, integers, floats or strings"),
    })
}

fn elements<T: npyz::Deserialize>(header: NpyHeader, data: &[u8]) -> Result<Vec<T>> {
    Ok(NpyFile::with_header(header, data).into_vec()?)
}

/// Returns where the data starts. npyz allocates the header's declared length, recurses into its brackets and
/// multiplies its sizes, all unchecked.
fn check_header(file: &[u8]) -> Result<usize> {
    let (length, rest) = match file.get(MAGIC.len()..).unwrap_or_default() {
        [1, _, a, b, rest @ ..] => (usize::from(u16::from_le_bytes([*a, *b])), rest),
        [_, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]).try_into()?, rest),
        _ => bail!("its header is cut short"),
    };
    ensure!(length <= MAX_HEADER_BYTES, "its header claims {length} bytes; expected at most {MAX_HEADER_BYTES}");
    let text = String::from_utf8_lossy(rest.get(..length).context("its header is cut short")?);

    let brackets: String = text.matches(['{', '(', '[']).collect();
    ensure!(brackets == "{(", "it is not a plain array; expected booleans, integers, floats or strings");
    let sizes = text.split(['(', ')']).nth(1).unwrap_or_default().split(',').map(str::trim).filter(|s| !s.is_empty());
    let product =
        sizes.into_iter().try_fold(1u64, |product, size| product.checked_mul(size.parse::<u64>().ok()?.max(1)));
    ensure!(product.is_some(), "its shape is malformed or too large");
    Ok(file.len() - rest.len() + length)
}

fn in_row_order(data: &[u8], header: &NpyHeader, size: usize) -> Vec<u8> {
    let mut rows = Vec::with_capacity(data.len());
    for position in 0..header.len() {
        let (mut rest, mut source) = (position, 0);
        for (length, stride) in header.shape().iter().zip(header.strides()).rev() {
            source += rest % length * stride;
            rest /= length;
        }
        rows.extend_from_slice(&data[source as usize * size..][..size]);
    }
    rows
}
