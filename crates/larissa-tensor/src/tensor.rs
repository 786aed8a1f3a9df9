use std::fmt;

use bytes::Bytes;
use smallvec::SmallVec;

use crate::{DataType, Element, Strings, StringsBuilder, TensorError, match_element, storage, strings};

/// The most dimensions that a tensor can have.
pub const MAX_RANK: usize = 32;

/// The number of elements in a tensor of this shape, with overflow and [`MAX_RANK`] checked.
pub fn element_count(shape: &[usize]) -> Result<usize, TensorError> {
    if shape.len() > MAX_RANK {
        return Err(TensorError::RankTooHigh { rank: shape.len() });
    }
    // Zeros are left out so that every stride of an empty tensor can be computed too.
    let span = shape.iter().try_fold(size_of::<u64>(), |bytes, &dim| bytes.checked_mul(dim.max(1)));
    match span {
        Some(bytes) if isize::try_from(bytes).is_ok() => Ok(shape.iter().product()),
        _ => Err(TensorError::TooLarge { shape: shape.to_vec() }),
    }
}

/// An immutable, row-major array. Clones share their bytes, and equality compares bits.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    pub(crate) datatype: DataType,
    pub(crate) shape: SmallVec<[usize; 4]>,
    pub(crate) data: Bytes,
}

impl Tensor {
    /// Takes over `values` without copying them.
    pub fn from_vec<T: Element>(shape: impl AsRef<[usize]>, values: Vec<T>) -> Result<Self, TensorError> {
        let shape = shape.as_ref();
        check_count(shape, values.len())?;
        Ok(Self { datatype: T::DATATYPE, shape: shape.into(), data: storage::share(values) })
    }

    /// Makes a `BYTES` tensor.
    pub fn from_strings(
        shape: impl AsRef<[usize]>,
        elements: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Self, TensorError> {
        let mut builder = StringsBuilder::new();
        elements.into_iter().try_for_each(|element| builder.push(element))?;
        builder.finish(shape)
    }

    /// Reads the V2 protocol's raw form. The bytes are shared if they are aligned, and copied once if not.
    pub fn from_bytes(
        datatype: DataType,
        shape: impl AsRef<[usize]>,
        data: impl Into<Bytes>,
    ) -> Result<Self, TensorError> {
        let (shape, data) = (shape.as_ref(), data.into());
        let Some(size) = datatype.size() else {
            check_count(shape, strings::count(&data)?)?;
            return Ok(Self { datatype, shape: shape.into(), data });
        };
        let expected = element_count(shape)? * size;
        if data.len() != expected {
            return Err(TensorError::ByteCount { shape: shape.to_vec(), datatype, expected, found: data.len() });
        }
        if datatype == DataType::Bool
            && let Some(index) = data.iter().position(|&byte| byte > 1)
        {
            return Err(TensorError::NotBoolean { index, found: data[index] });
        }
        Ok(Self { datatype, shape: shape.into(), data: storage::aligned(data, size) })
    }

    /// A tensor of zeros, `false` or empty strings.
    pub fn zeros(datatype: DataType, shape: impl AsRef<[usize]>) -> Result<Self, TensorError> {
        let shape = shape.as_ref();
        let data = storage::zeroed(shape, datatype.size().unwrap_or(size_of::<u32>()))?;
        Self::from_bytes(datatype, shape, data)
    }

    /// The type of the elements.
    pub fn datatype(&self) -> DataType {
        self.datatype
    }

    /// The size of each dimension. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether some dimension is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The V2 protocol's raw form: little-endian elements in row-major order.
    pub fn as_bytes(&self) -> &Bytes {
        &self.data
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T], TensorError> {
        self.expect(T::DATATYPE)?;
        // Constructors check alignment and values, so only the dangling pointer of an empty buffer can be refused.
        Ok(bytemuck::checked::try_cast_slice(&self.data).unwrap_or_default())
    }

    /// The elements of a `BYTES` tensor.
    pub fn strings(&self) -> Result<Strings<'_>, TensorError> {
        self.expect(DataType::Bytes)?;
        Ok(Strings::new(&self.data))
    }

    /// The same elements under another shape.
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self, TensorError> {
        let shape = shape.as_ref();
        check_count(shape, self.len())?;
        Ok(Self { shape: shape.into(), ..self })
    }

    /// A copy with bytes of its own. A tensor may be a slice of a whole batch, and would keep all of that in memory.
    pub fn detached(&self) -> Self {
        Self { data: storage::join(std::iter::once(&self.data[..])), ..self.clone() }
    }

    pub(crate) fn expect(&self, expected: DataType) -> Result<(), TensorError> {
        let found = self.datatype;
        if found == expected { Ok(()) } else { Err(TensorError::WrongDataType { expected, found }) }
    }
}

fn check_count(shape: &[usize], found: usize) -> Result<(), TensorError> {
    let expected = element_count(shape)?;
    if found == expected { Ok(()) } else { Err(TensorError::ElementCount { shape: shape.to_vec(), expected, found }) }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        write!(f, "{}{:?} ", self.datatype, self.shape())?;
        let mut list = f.debug_list();
        match_element!(
            self.datatype,
            T => list.entries(self.as_slice::<T>().unwrap_or_default().iter().take(SHOWN)),
            _ => list.entries(Strings::new(&self.data).take(SHOWN).map(String::from_utf8_lossy)),
        );
        if self.len() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}
