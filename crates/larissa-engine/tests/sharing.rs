//! What models share: the rate limiter's resources, and the response cache.
#![allow(clippy::unwrap_used)]

mod support;

use std::time::Duration;

use larissa_engine::{Engine, EngineBuilder, Model, Request};
use support::{Closure, Gate, VECTORS, add, echo, gated, row, y};

fn needing(units: u32) -> String {
    let group = format!("instance_group {{ rate_limiter {{ resources {{ name: 'R' count: {units} }} }} }}");
    format!("{VECTORS} backend: 'gated' {group}")
}

fn two_models(builder: EngineBuilder) -> (Engine, [Model; 2], Gate) {
    let (backend, gate) = gated();
    let engine = builder.backend(backend.named("gated")).build();
    let models = [("a", 4), ("b", 3)].map(|(name, units)| add(&engine, name, &needing(units)).unwrap());
    (engine, models, gate)
}

#[tokio::test]
async fn the_rate_limiter_makes_two_models_take_turns() {
    let (_engine, [a, b], gate) = two_models(Engine::builder().rate_limit(true));
    let mut answers: Vec<_> = (0..4).map(|_| a.infer(row(&[1]))).collect();
    let (mut order, mut running) = (Vec::new(), gate.next_run());
    answers.extend((0..4).map(|_| b.infer(row(&[2]))));
    for left in (0..8).rev() {
        // Time for the other model to ask for its turn, and to take it wrongly.
        std::thread::sleep(Duration::from_millis(100));
        assert_eq!(a.statistics().queued + b.statistics().queued, left);
        order.extend(running.0.clone());
        if left > 0 {
            drop(running);
            running = gate.next_run();
        }
    }
    drop(running);
    assert_eq!(order, [1, 2, 1, 2, 1, 2, 1, 2]);
    for answer in answers {
        answer.await.unwrap();
    }
}

#[test]
fn with_enough_for_both_or_no_limiter_they_run_together() {
    for builder in [Engine::builder(), Engine::builder().rate_limit(true).resource("R", 7, None)] {
        let (_engine, models, gate) = two_models(builder);
        let _answers = models.each_ref().map(|model| model.infer(row(&[1])));
        drop([gate.next_run(), gate.next_run()]);
    }
}

#[test]
fn a_model_that_could_never_run_does_not_load() {
    let (engine, ..) = two_models(Engine::builder().rate_limit(true).resource("R", 4, None));
    assert!(add(&engine, "c", &needing(5)).unwrap_err().to_string().contains("needs 5 of the resource \"R on cpu\""));
}

#[tokio::test]
async fn the_cache_tells_requests_apart_and_forgets_the_least_recently_used() {
    let engine = Engine::builder().backend(Closure::new(echo).named("echo")).response_cache(10_000).build();
    let model = add(&engine, "m", &format!("{VECTORS} backend: 'echo' response_cache {{ enable: true }}")).unwrap();
    let is_hit = async |request: Request| {
        let before = model.statistics().cache_hits.count;
        model.infer(request).await.unwrap();
        model.statistics().cache_hits.count > before
    };
    let one = || row(&[1]);
    for (request, expected) in [
        (one(), false),
        (one().id("other").priority(2), true),
        (one().parameter("temperature", 0.5), false),
        (one().top_classes("y", 1), false),
    ] {
        assert_eq!(is_hit(request).await, expected);
    }
    // Two of these fit.
    let mut hits = Vec::new();
    for value in [1, 2, 1, 3, 1, 2] {
        hits.push(is_hit(row(&[value; 1000])).await);
    }
    assert_eq!(hits, [false, false, true, false, true, false]);
    assert_eq!(y(model.infer(row(&[2; 1000])).await), [2; 1000]);
}
