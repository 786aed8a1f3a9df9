//! Backends that take requests one by one, and answer any number of times.
#![allow(clippy::unwrap_used)]

mod support;

use std::sync::mpsc;

use futures_util::StreamExt;
use futures_util::stream::FusedStream;
use larissa_backend::{BackendError, Call, per_call};
use larissa_engine::{Engine, ErrorKind, Model, Parameter, Response, SequenceStep};
use support::{Closure, PATIENCE, VECTORS, add, echo, ensemble, eventually, ints, row, y};

const DECOUPLED: &str = "model_transaction_policy { decoupled: true }";

/// Has `echo`; `count`, which answers `[n]` with 0 to n - 1; and `manual`, whose calls the test answers.
fn engine(manual_config: &str) -> (Engine, Model, impl Fn() -> Call) {
    let (sender, calls) = mpsc::channel();
    let manual = move || {
        let sender = sender.clone();
        per_call(move |calls| calls.into_iter().for_each(|call| _ = sender.send(call)))
    };
    let count = |calls: Vec<Call>| {
        for mut call in calls {
            let last = call.inputs.require("x").unwrap().as_slice::<i32>().unwrap()[0];
            _ = (0..last).try_for_each(|number| call.responder.send(response(number)));
            call.responder.end();
        }
    };
    let builder = Engine::builder()
        .backend(Closure::of_instances(manual).named("manual"))
        .backend(Closure::new(echo).named("echo"));
    let engine = builder.backend(Closure::of_instances(move || per_call(count)).named("count")).build();
    add(&engine, "echo", &format!("{VECTORS} backend: 'echo' instance_group {{ count: 3 }}")).unwrap();
    add(&engine, "count", &format!("{VECTORS} backend: 'count' instance_group {{ count: 2 }} {DECOUPLED}")).unwrap();
    let manual = add(&engine, "manual", &format!("{VECTORS} backend: 'manual' {manual_config}")).unwrap();
    (engine, manual, move || calls.recv_timeout(PATIENCE).unwrap())
}

fn response(number: i32) -> Response {
    [("y", ints(&[1, 1], &[number]))].into()
}

async fn numbers(model: &Model, x: i32) -> Vec<i32> {
    model.stream(row(&[x])).unwrap().map(|outcome| y(outcome)[0]).collect().await
}

#[tokio::test]
async fn a_call_brings_its_context_and_fails_alone() {
    let (_engine, model, next_call) =
        engine("dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 60000000 }");
    let step = SequenceStep::new("chat").starting(true);
    let answers = [model.infer(row(&[1]).id("a").parameter("k", 3).sequence(step.clone())), model.infer(row(&[2]))];
    let (first, second) = (next_call(), next_call());
    assert_eq!((&*first.id, &first.parameters["k"], first.sequence), ("a", &Parameter::Int(3), Some(step)));
    let mut sent = response(10);
    sent.parameters.insert("note".into(), true.into());
    second.responder.finish(Err(BackendError::invalid_input("not this one")));
    first.responder.finish(Ok(sent.clone()));

    let [first, second] = answers;
    assert_eq!((first.await.unwrap(), second.await.unwrap_err().kind()), (sent, ErrorKind::InvalidInput));
    assert_eq!((model.statistics().executions(), model.statistics().rows()), (1, 1));
}

#[tokio::test]
async fn a_model_that_is_not_decoupled_must_answer_exactly_once() {
    let (_engine, model, next_call) = engine("");
    for (sends, ends, expected) in [(0, true, "gave no answer"), (2, true, "answered twice"), (1, false, "dropped")] {
        let (answer, mut call) = (model.infer(row(&[1])), next_call());
        (0..sends).for_each(|number| _ = call.responder.send(response(number)));
        if ends {
            call.responder.end()
        } else {
            drop(call)
        }
        assert!(answer.await.unwrap_err().to_string().contains(expected));
    }
    let (answer, mut call) = (model.infer(row(&[1])), next_call());
    call.responder.send(response(5)).unwrap();
    call.responder.end();
    assert_eq!(y(answer.await), [5]);
}

#[tokio::test]
async fn a_reader_holds_the_model_back_through_an_ensemble_and_leaving_frees_it() {
    let (engine, _, next_call) = engine(DECOUPLED);
    let model = add(&engine, "e", &ensemble(&["y"], &[("manual", "x", "t"), ("echo", "t", "y")])).unwrap();
    assert_eq!(model.infer(row(&[1])).await.unwrap_err().kind(), ErrorKind::Unsupported);
    let (mut responses, mut responder) = (model.stream(row(&[1])).unwrap(), next_call().responder);
    (0..32).for_each(|number| responder.send(response(number)).unwrap());
    eventually(|| engine.model("echo", None).unwrap().statistics().executions() == 32);
    assert!(!responder.has_room());

    assert_eq!(y(responses.next().await.unwrap()), [0]);
    responder.send(response(32)).unwrap();
    let blocked = std::thread::spawn(move || responder.send(response(33)));
    drop(responses);
    blocked.join().unwrap().unwrap_err();
}

#[tokio::test]
async fn responses_keep_their_order_through_later_steps_and_other_streams() {
    let (engine, ..) = engine("");
    let simple = add(&engine, "simple", &ensemble(&["y"], &[("count", "x", "t"), ("echo", "t", "y")])).unwrap();
    assert_eq!(numbers(&simple, 300).await, Vec::from_iter(0..300));
    assert_eq!(numbers(&simple, 0).await, [0; 0]);
    let twice = add(&engine, "twice", &ensemble(&["y"], &[("simple", "x", "t"), ("count", "t", "y")])).unwrap();
    assert_eq!(numbers(&twice, 4).await, [0, 0, 1, 0, 1, 2]);

    let side_by_side = add(&engine, "e", &ensemble(&["a", "b"], &[("count", "x", "a"), ("simple", "x", "b")]));
    assert!(
        side_by_side.unwrap_err().to_string().contains(r#"step 1 ("count") and step 2 ("simple") are both decoupled"#)
    );
}

#[tokio::test]
async fn an_unloaded_model_finishes_its_streams() {
    let (engine, model, next_call) = engine(DECOUPLED);
    let (mut responses, call) = (model.stream(row(&[1])).unwrap(), next_call());
    drop(model);
    let stopping = std::thread::spawn(move || engine.shut_down());
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(!stopping.is_finished());
    call.responder.finish(Ok(response(9)));
    assert_eq!((y(responses.next().await.unwrap()), responses.is_terminated()), (vec![9], true));
    stopping.join().unwrap();
}

#[tokio::test]
async fn a_reader_holds_back_the_first_of_two_decoupled_steps() {
    let (engine, _, next_call) = engine(DECOUPLED);
    let model = add(&engine, "e", &ensemble(&["y"], &[("manual", "x", "t"), ("count", "t", "y")])).unwrap();
    let (mut responses, mut responder) = (model.stream(row(&[1])).unwrap(), next_call().responder);
    (0..32).for_each(|_| responder.send(response(1)).unwrap());
    eventually(|| engine.model("count", None).unwrap().statistics().executions() == 32);
    assert!(!responder.has_room());
    assert_eq!(y(responses.next().await.unwrap()), [0]);
    assert!(responder.has_room());
}

#[tokio::test]
async fn a_decoupled_steps_error_comes_after_its_responses() {
    let (engine, _, next_call) = engine(DECOUPLED);
    let model = add(&engine, "e", &ensemble(&["y"], &[("manual", "x", "t"), ("echo", "t", "y")])).unwrap();
    let (responses, mut responder) = (model.stream(row(&[1])).unwrap(), next_call().responder);
    (0..30).for_each(|number| responder.send(response(number)).unwrap());
    responder.finish(Err(BackendError::internal("ran dry")));
    let mut outcomes: Vec<_> = responses.collect().await;
    assert!(outcomes.pop().unwrap().unwrap_err().to_string().contains("ran dry"));
    assert_eq!(Vec::from_iter(outcomes.into_iter().flat_map(y)), Vec::from_iter(0..30));
}

#[tokio::test]
async fn a_model_is_told_to_stop_once_its_request_has_failed() {
    let (_engine, model, next_call) = engine("");
    let (answer, mut responder) = (model.infer(row(&[1])), next_call().responder);
    let sent: Vec<_> = (0..3).map(|number| responder.send(response(number)).is_ok()).collect();
    assert_eq!(sent, [true, true, false]);
    assert!(answer.await.unwrap_err().to_string().contains("answered twice"));
}

#[tokio::test]
async fn a_sequence_waits_for_an_answer_from_another_thread_and_keeps_only_states_that_succeed() {
    let (_engine, model, next_call) = engine(
        "sequence_batching { max_sequence_idle_microseconds: 60000000
            state { input_name: 'past' output_name: 'y' data_type: TYPE_INT32 dims: -1 } }",
    );
    let send = |starts| model.infer(row(&[1]).sequence(SequenceStep::new(1).starting(starts)));
    let _answers = [send(true), send(false), send(false)];
    let first = next_call();
    std::thread::sleep(std::time::Duration::from_millis(20));
    first.responder.finish(Ok(response(7)));
    let mut second = next_call();
    assert_eq!(second.inputs.get("past"), Some(&ints(&[1, 1], &[7])));
    second.responder.send(response(8)).unwrap();
    second.responder.finish(Err(BackendError::internal("on second thoughts")));
    assert_eq!(next_call().inputs.get("past"), Some(&ints(&[1, 1], &[7])));
}
