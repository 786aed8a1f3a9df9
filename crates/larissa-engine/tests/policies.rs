//! Batching policies that an embedder adds.
#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeMap;
use std::time::Instant;

use larissa_engine::config::{ConfigParser, Problem};
use larissa_engine::scheduler::{DynamicBatcher, Next, Policy, Refused, Ticket};
use larissa_engine::{Deployment, Engine, ErrorKind, ModelFolder, PolicyContext, QueuedRequest};
use support::{Closure, VECTORS, add, echo, recording, row, y};

/// Holds every request until it is hurried, and then runs them all at once, whatever they are.
#[derive(Default)]
struct Careless {
    waiting: BTreeMap<Ticket, QueuedRequest>,
    is_hurried: bool,
    pins: bool,
}

impl Policy for Careless {
    type Job = QueuedRequest;

    fn offer(&mut self, ticket: Ticket, job: QueuedRequest, _: Instant) -> Result<(), Refused<QueuedRequest>> {
        self.waiting.insert(ticket, job);
        Ok(())
    }

    fn withdraw(&mut self, ticket: Ticket, _: Instant) -> Option<QueuedRequest> {
        self.waiting.remove(&ticket)
    }

    fn expire(&mut self, _: Instant) -> Vec<QueuedRequest> {
        Vec::new()
    }

    fn next_expiry(&self) -> Option<Instant> {
        None
    }

    fn next(&mut self, _: usize, _: Instant) -> Next<QueuedRequest> {
        if self.waiting.is_empty() || !self.is_hurried {
            return Next::Idle;
        }
        Next::Run(std::mem::take(&mut self.waiting).into_values().collect())
    }

    fn pins_jobs(&self) -> bool {
        self.pins
    }

    fn hurry(&mut self) {
        self.is_hurried = true;
    }

    fn len(&self) -> usize {
        self.waiting.len()
    }
}

fn engine(backend: Closure, capacity: usize) -> Engine {
    let choosy = |model: &PolicyContext| {
        model.honour("dynamic_batching.default_queue_policy");
        model.parameter::<u8>("share").map(|_| Careless::default())
    };
    Engine::builder()
        .backend(backend)
        .queue_capacity(capacity)
        .policy("careless", |_| Ok(Careless::default()))
        .policy("pinning", |_| Ok(Careless { pins: true, ..Careless::default() }))
        .policy("choosy", choosy)
        .policy("stock", |model| Ok(DynamicBatcher::new(model.stock_options())))
        .policy("faulty", |_| -> Result<Careless, Problem> { panic!("its own bug") })
        .build()
}

fn config(policy: &str, rest: &str) -> String {
    format!(
        "backend: 'closure' {VECTORS} parameters {{ key: 'larissa.policy' value {{ string_value: '{policy}' }} }} {rest}"
    )
}

#[tokio::test]
async fn a_model_gets_only_batches_that_it_can_take() {
    let (backend, seen) = recording();
    let engine = engine(backend, 100);
    let model = add(&engine, "m", &config("careless", "dynamic_batching {}")).unwrap();
    let late = model.infer(row(&[0]).deadline(Instant::now()));
    let rows: [&[i32]; 6] = [&[1], &[2], &[3], &[4], &[5], &[6, 7]];
    let answers = rows.map(|values| model.infer(row(values)));
    engine.drain();
    for (answer, values) in answers.into_iter().zip(rows) {
        assert_eq!(y(answer.await), values);
    }
    assert_eq!(late.await.unwrap_err().kind(), ErrorKind::DeadlineExceeded);
    let shapes: Vec<_> = seen.try_iter().map(|batch| batch.require("x").unwrap().shape().to_vec()).collect();
    assert_eq!(shapes, [[4, 1], [1, 1], [1, 2]]);
}

#[test]
fn the_engine_bounds_the_queue_and_leaves_room_for_a_max_queue_size() {
    let batching =
        "dynamic_batching { max_queue_delay_microseconds: 3600000000 default_queue_policy { max_queue_size: 3 } }";
    for (policy, expected) in [("careless", 2), ("stock", 3), ("choosy", 5)] {
        let model = add(&engine(Closure::new(echo), 2), "m", &config(policy, batching)).unwrap();
        let accepted: Vec<_> = (0..9).filter_map(|value| model.submit(row(&[value]), drop).ok()).collect();
        assert_eq!(accepted.len(), expected, "{policy}");
    }
}

#[test]
fn settings_that_a_policy_does_not_act_on_are_reported() {
    let rest = "parameters { key: 'share' value { string_value: '2' } }
        dynamic_batching { preferred_batch_size: 4 preserve_ordering: true default_queue_policy { max_queue_size: 3 } }";
    let reported = |policy| -> Vec<String> {
        let folder = ModelFolder::from_files("m", [("config.pbtxt", &*config(policy, rest)), ("1/.keep", "")]).unwrap();
        let findings = engine(Closure::new(echo), 100).check(&folder, &[]);
        findings.iter().map(|it| it.message().split(" has no effect").next().unwrap().to_owned()).collect()
    };
    let (share, sizes) = ("parameters[\"share\"]", "dynamic_batching.preferred_batch_size");
    assert_eq!(reported("careless"), [share, sizes, "dynamic_batching.default_queue_policy"]);
    assert_eq!(reported("choosy"), [sizes]);
    assert_eq!(reported("stock"), [share]);
}

#[test]
fn a_policy_that_cannot_be_had_fails_the_load() {
    let engine = engine(Closure::new(echo), 100);
    for (config, expected) in [
        (config("carless", ""), "did you mean \"careless\"?"),
        (config("choosy", "parameters { key: 'share' value { string_value: 'half' } }"), "cannot be \"half\""),
        (config("careless", "sequence_batching {}"), "with sequence_batching cannot"),
        (config("faulty", ""), "its own bug"),
    ] {
        let error = add(&engine, "m", &config).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("config.pbtxt"), "{error}");
    }
    let pinning = ConfigParser::new().parse(config("pinning", "name: 'm'")).unwrap();
    let error = engine.deploy(Deployment::new(pinning.config().clone(), "1", "")).unwrap_err().to_string();
    assert!(error.contains("does not suit a model that scales"), "{error}");
}
