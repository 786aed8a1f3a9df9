//! Calling a backend with no engine.

use larissa_backend::tensor::TensorMap;
use larissa_backend::{BackendError, Call, LoadContext, Response, Responses, per_call};

fn channel() -> (Call, Responses) {
    Call::channel(TensorMap::new(), ["y"])
}

#[test]
fn an_instance_may_stream_any_amount_on_the_readers_thread() {
    let mut instance = per_call(|calls| {
        for mut call in calls {
            for _ in 0..100 {
                assert!(call.responder.has_room());
                call.responder.send(Response::default()).unwrap();
            }
            call.responder.end();
        }
    });
    let (call, responses) = channel();
    instance.answer(vec![call]);
    assert_eq!(responses.map(Result::unwrap).count(), 100);
}

#[test]
fn once_reading_has_begun_a_slow_reader_holds_the_model_back() {
    let (mut call, mut responses) = channel();
    call.responder.send(Response::default()).unwrap();
    responses.next().unwrap().unwrap();
    (0..32).for_each(|_| call.responder.send(Response::default()).unwrap());
    assert!(!call.responder.has_room());
    responses.next().unwrap().unwrap();
    assert!(call.responder.has_room());
}

#[test]
fn dropping_the_responses_cancels_the_call() {
    let (mut call, responses) = channel();
    drop(responses);
    assert!(call.responder.is_cancelled() && call.responder.send(Response::default()).is_err());
}

#[test]
fn a_dropped_call_ends_its_responses_with_an_error() {
    let (call, responses) = channel();
    drop(call);
    assert_eq!(
        Vec::from_iter(responses),
        [Err(BackendError::internal("the model dropped the request before its end"))]
    );
}

#[test]
fn the_model_file_is_read_or_named() {
    let context = LoadContext::new(Default::default(), "tests");
    assert_eq!(context.read_model_file("direct.rs").unwrap(), include_bytes!("direct.rs"));
    assert!(context.read_model_file("weights").unwrap_err().to_string().starts_with("cannot read tests/weights: "));
}
