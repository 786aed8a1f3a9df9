//! The classification extension: the largest elements of each row, as `score:index[:label]`.

use std::cmp::Ordering;
use std::fmt::Display;

use larissa_tensor::{DataType, Element, StringsBuilder, Tensor, TensorError, match_element};

pub(super) fn classify(scores: &Tensor, batched: bool, count: usize, labels: &[String]) -> Result<Tensor, TensorError> {
    let rows = scores.shape().first().copied().filter(|_| batched);
    let classes = scores.len().checked_div(rows.unwrap_or(1)).unwrap_or(0);
    let count = count.min(classes);
    let mut entries = StringsBuilder::new();
    match_element!(
        scores.datatype(),
        T => for row in scores.as_slice::<T>()?.chunks(classes.max(1)) {
            push_best(&mut entries, row, count, labels)?;
        },
        _ => return Err(TensorError::WrongDataType { expected: DataType::Fp32, found: scores.datatype() }),
    );
    entries.finish(rows.into_iter().chain([count]).collect::<Vec<_>>())
}

fn push_best<T: Element + Display>(
    entries: &mut StringsBuilder,
    row: &[T],
    count: usize,
    labels: &[String],
) -> Result<(), TensorError> {
    let is_nan = |index: usize| row[index].partial_cmp(&row[index]).is_none();
    let best_first = |&a: &usize, &b: &usize| {
        is_nan(a).cmp(&is_nan(b)).then(row[b].partial_cmp(&row[a]).unwrap_or(Ordering::Equal)).then(a.cmp(&b))
    };
    let mut indices: Vec<usize> = (0..row.len()).collect();
    if count < indices.len() {
        indices.select_nth_unstable_by(count, best_first);
        indices.truncate(count);
    }
    indices.sort_unstable_by(best_first);
    // Integers ignore the precision.
    indices.into_iter().try_for_each(|index| match labels.get(index).filter(|label| !label.is_empty()) {
        Some(label) => entries.push(format!("{:.6}:{index}:{label}", row[index])),
        None => entries.push(format!("{:.6}:{index}", row[index])),
    })
}
