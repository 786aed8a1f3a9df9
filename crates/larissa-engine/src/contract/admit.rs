//! The one check of a request against its model, whichever front end it came through.

use larissa_tensor::{DataType, Tensor};
use smallvec::{SmallVec, smallvec};

use super::shape::{matches, variable_sizes};
use super::{Admitted, Contract, InputPort, Wanted};

/// Equal for requests whose inputs can be merged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShapeGroup(SmallVec<[usize; 4]>);

impl Contract {
    pub(crate) fn admit(
        &self,
        given: Vec<(String, Tensor)>,
        asked: Vec<(String, Option<usize>)>,
    ) -> Result<Admitted, String> {
        if self.is_open {
            return super::open::admit(given, asked);
        }
        let ports = &self.inputs[..self.visible_inputs];
        let mut inputs: SmallVec<[Option<Tensor>; 3]> = smallvec![None; self.inputs.len()];
        let mut first: Option<(&str, usize)> = None;
        for (name, tensor) in given {
            let index = self.input_names.place("input", &name)?;
            let port = &self.inputs[index];
            let rows = self.check_input(port, &tensor).map_err(|problem| format!("input {name:?} {problem}"))?;
            let (other, other_rows) = *first.get_or_insert((&port.name, rows));
            if rows != other_rows {
                return Err(format!("input {name:?} has a batch size of {rows}, but {other:?} has {other_rows}"));
            }
            let tensor = port.layout.to_inside(tensor).map_err(|error| format!("input {name:?}: {error}"))?;
            if inputs[index].replace(tensor).is_some() {
                return Err(format!("input {name:?} is given twice"));
            }
        }
        if let Some((port, _)) = ports.iter().zip(&inputs).find(|(port, given)| !port.optional && given.is_none()) {
            let InputPort { name, datatype, layout, .. } = port;
            return Err(format!("input {name:?} is missing; expected {datatype} of shape {:?}", layout.outside));
        }
        Ok(Admitted { inputs, wanted: self.wanted(asked)?, unlisted: None, rows: first.map_or(1, |(_, rows)| rows) })
    }

    pub(crate) fn group_of(&self, request: &Admitted) -> ShapeGroup {
        let mut group = SmallVec::new();
        let class = self.length_class(request);
        if self.pads() {
            group.push(class.unwrap_or(usize::MAX));
        }
        for (index, (port, tensor)) in self.inputs.iter().zip(&request.inputs).enumerate() {
            if port.optional {
                group.push(tensor.is_some().into());
            }
            if let Some(tensor) = tensor.as_ref().filter(|_| self.batches() && !port.ragged) {
                let shared = 1 + usize::from(class.is_some() && self.is_padded(index));
                group.extend(variable_sizes(tensor.shape(), &port.layout.inside).skip(shared));
            }
        }
        ShapeGroup(group)
    }

    /// Returns the number of rows.
    fn check_input(&self, port: &InputPort, tensor: &Tensor) -> Result<usize, String> {
        let (shape, expected) = (tensor.shape(), &port.layout.outside);
        if tensor.datatype() != port.datatype {
            return Err(format!("is {}, but the model expects {}", tensor.datatype(), port.datatype));
        }
        if !matches(shape, expected) {
            let lacks_batch = self.batches() && matches(shape, &expected[1..]);
            let hint = if lacks_batch { "; the first dimension is the batch, so put a 1 in front" } else { "" };
            return Err(format!("has shape {shape:?}, but the model expects {expected:?}{hint}"));
        }
        match shape.first().filter(|_| self.batches()) {
            None => Ok(1),
            Some(&rows) if (1..=self.max_rows).contains(&rows) => Ok(rows),
            Some(rows) => Err(format!("has a batch size of {rows}, but the model takes 1 to {}", self.max_rows)),
        }
    }

    fn wanted(&self, asked: Vec<(String, Option<usize>)>) -> Result<SmallVec<[Wanted; 3]>, String> {
        if asked.is_empty() {
            return Ok((0..self.visible_outputs).map(|output| Wanted { output, top_classes: None }).collect());
        }
        let mut wanted = SmallVec::<[Wanted; 3]>::new();
        let mut earlier: SmallVec<[Option<Option<usize>>; 3]> = smallvec![None; self.visible_outputs];
        for (name, top_classes) in asked {
            let output = self.output_names.place("output", &name)?;
            let datatype = self.outputs[output].datatype;
            if top_classes.is_some() && matches!(datatype, DataType::Bytes | DataType::Bool) {
                return Err(format!("output {name:?} is {datatype}, and classification needs numbers"));
            }
            match earlier[output].replace(top_classes) {
                None => wanted.push(Wanted { output, top_classes }),
                Some(earlier) if earlier == top_classes => {}
                Some(_) => return Err(format!("output {name:?} is asked for twice, with different classification")),
            }
        }
        Ok(wanted)
    }
}
