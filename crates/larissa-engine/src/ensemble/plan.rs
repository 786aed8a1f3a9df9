//! An ensemble's steps, in the order and the form in which they are run.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use larissa_config::{EnsembleStep, ModelConfig, Problem};

use super::wiring::{Wiring, field, title};
use crate::engine::Shared;
use crate::{Engine, Error, ErrorKind, Model};

const MOST_STEPS: usize = 1024;

pub(crate) enum Target {
    /// Looked up for each request, so that the step can be reloaded or shared between versions.
    Served { name: String, version: Option<String> },
    /// A model that only this ensemble has.
    Own(Model),
}

pub(super) struct Step {
    /// Its place in the config, from 1.
    pub(super) number: usize,
    target: Target,
    /// The model's names, and the numbers of the tensors.
    pub(super) inputs: Vec<(String, usize)>,
    pub(super) outputs: Vec<(String, usize)>,
    /// How many decoupled steps come before it. It runs once for each response of the last of them.
    pub(super) stage: usize,
    pub(super) is_decoupled: bool,
}

pub(crate) struct Plan {
    engine: Weak<Shared>,
    /// Each comes after those that it needs.
    pub(super) steps: Vec<Step>,
    /// For each tensor, the step that makes it.
    pub(super) producers: Vec<Option<usize>>,
    /// The tensor of each of the ensemble's outputs.
    pub(super) outputs: Vec<usize>,
}

impl Plan {
    /// `found` has a model for each step of the config.
    pub(crate) fn new(config: &ModelConfig, found: &[(Target, Model)], engine: &Engine) -> Result<Self, Vec<Problem>> {
        let written = config.ensemble_scheduling.iter().flat_map(|ensemble| &ensemble.step);
        let steps: Vec<_> = written.zip(found.iter().map(|(_, model)| model)).collect();
        if !(1..=MOST_STEPS).contains(&steps.len()) {
            let message = format!("an ensemble has 1 to {MOST_STEPS} steps, not {}", steps.len());
            return Err(vec![Problem::new("ensemble_scheduling", message)]);
        }
        let wiring = Wiring::new(config, &steps)?;
        let producers = wiring.producers();
        let needs = |(step, _): &(&EnsembleStep, _)| -> Vec<_> {
            step.input_map.values().filter_map(|tensor| producers[wiring.number(tensor)]).collect()
        };
        let needs: Vec<_> = steps.iter().map(needs).collect();
        let order = sort(&needs).map_err(|cycle| {
            let titles: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|&index| title(index, steps[index].0)).collect();
            vec![Problem::new(field(cycle[0]), format!("the steps form a cycle: {}", titles.join(" needs ")))]
        })?;
        let stages = stages(&steps, &needs, &order).map_err(|problem| vec![problem])?;

        let numbered = |(name, tensor): (&String, &String)| (name.clone(), wiring.number(tensor));
        let step = |&index: &usize| Step {
            number: index + 1,
            target: match &found[index].0 {
                Target::Served { name, version } => Target::Served { name: name.clone(), version: version.clone() },
                Target::Own(model) => Target::Own(model.clone()),
            },
            inputs: steps[index].0.input_map.iter().map(numbered).collect(),
            outputs: steps[index].0.output_map.iter().map(numbered).collect(),
            stage: stages[index],
            is_decoupled: steps[index].1.is_decoupled(),
        };
        let outputs: Vec<_> = config.output.iter().map(|output| wiring.number(&output.name)).collect();
        let place = |step: &Option<usize>| order.iter().position(|index| Some(*index) == *step);
        let (steps, producers) = (order.iter().map(step).collect(), producers.iter().map(place).collect());
        Ok(Self { engine: Arc::downgrade(&engine.shared), steps, producers, outputs })
    }

    /// The labels that an output has in the step that makes it. `in_use` gives the version that a request is using.
    pub(crate) fn labels(&self, output: usize, in_use: impl Fn(usize) -> Option<Model>) -> Option<Arc<[String]>> {
        let (tensor, index) = (self.outputs[output], self.producers[self.outputs[output]]?);
        let (name, _) = self.steps[index].outputs.iter().find(|(_, made)| *made == tensor)?;
        in_use(index).or_else(|| self.resolve("", &self.steps[index], Engine::main_version).ok())?.labels(name)
    }

    pub(crate) fn is_decoupled(&self) -> bool {
        self.steps.iter().any(|step| step.is_decoupled)
    }

    /// Differs once any model of the engine has changed.
    pub(crate) fn epoch(&self) -> u64 {
        self.engine.upgrade().map_or(0, |engine| engine.changes.load(Ordering::Relaxed))
    }

    /// The names of the steps that are models of the engine.
    pub(crate) fn served_steps(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match &step.target {
            Target::Served { name, .. } => Some(name.as_str()),
            Target::Own(_) => None,
        })
    }

    /// The version of each step that answers most requests.
    pub(crate) fn models(&self, ensemble: &str) -> impl Iterator<Item = Result<Model, Error>> {
        self.steps.iter().map(move |step| self.resolve(ensemble, step, Engine::main_version))
    }

    pub(super) fn resolve(
        &self,
        ensemble: &str,
        step: &Step,
        find: fn(&Engine, &str, Option<&str>) -> Result<Model, Error>,
    ) -> Result<Model, Error> {
        let unavailable = |why: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Unavailable, ensemble, format_args!("step {}: {why}", step.number))
        };
        let model = match (&step.target, self.engine.upgrade()) {
            (Target::Own(model), _) => model.clone(),
            (Target::Served { name, version }, Some(shared)) => {
                find(&Engine { shared }, name, version.as_deref()).map_err(|error| unavailable(&error))?
            }
            (Target::Served { .. }, None) => return Err(unavailable(&"its engine is gone")),
        };
        if model.is_decoupled() && !step.is_decoupled {
            return Err(unavailable(&format_args!("{:?} has become decoupled; load the ensemble again", model.name())));
        }
        Ok(model)
    }
}

/// An order in which each comes after those that it needs, or else a cycle.
fn sort(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; needs.len()]);
    for first in 0..needs.len() {
        let mut path = vec![first];
        while let Some(&step) = path.last().filter(|&&step| !is_placed[step]) {
            let Some(&need) = needs[step].iter().find(|&&need| !is_placed[need]) else {
                is_placed[step] = true;
                order.extend(path.pop());
                continue;
            };
            if let Some(start) = path.iter().position(|&earlier| earlier == need) {
                return Err(path.split_off(start));
            }
            path.push(need);
        }
    }
    Ok(order)
}

/// Decoupled steps must follow one another, since there is no telling how to pair the responses of two that do not.
fn stages(steps: &[(&EnsembleStep, &Model)], needs: &[Vec<usize>], order: &[usize]) -> Result<Vec<usize>, Problem> {
    let (mut stages, mut sources) = (vec![0; steps.len()], Vec::<usize>::new());
    for &index in order {
        let after = |&need: &usize| stages[need] + usize::from(steps[need].1.is_decoupled());
        stages[index] = needs[index].iter().map(after).max().unwrap_or(0);
        if steps[index].1.is_decoupled() {
            if let Some(&rival) = sources.get(stages[index]) {
                let [first, second] = [rival, index].map(|index| title(index, steps[index].0));
                let message = format!("{first} and {second} are both decoupled, and neither feeds the other");
                return Err(Problem::new(field(index), message));
            }
            sources.push(index);
        }
    }
    Ok(stages)
}
