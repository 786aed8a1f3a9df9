//! Graphs of models.
#![allow(clippy::unwrap_used)]

mod support;

use std::time::{Duration, Instant};

use larissa_backend::BackendError;
use larissa_engine::{Engine, ErrorKind, FailureReason, ModelState, Request};
use support::{Closure, Gate, VECTORS, add, echo, ensemble, eventually, gated, ints, row, y};

/// Has the models `echo`, `broken`, and `left` and `right`, whose runs wait at the gate.
fn engine() -> (Engine, Gate) {
    let ((gated, gate), broken) = (gated(), Closure::new(|_| Err(BackendError::invalid_input("no, thanks"))));
    let backends = [gated.named("gated"), Closure::new(echo).named("echo"), broken.named("broken")];
    let engine =
        backends.into_iter().fold(Engine::builder().response_cache(1 << 20), |it, backend| it.backend(backend)).build();
    for (name, backend) in [("left", "gated"), ("right", "gated"), ("echo", "echo"), ("broken", "broken")] {
        add(&engine, name, &format!("{VECTORS} backend: '{backend}'")).unwrap();
    }
    (engine, gate)
}

#[tokio::test]
async fn independent_steps_run_at_once_and_tensors_are_not_copied() {
    let (engine, gate) = engine();
    let model =
        add(&engine, "e", &ensemble(&["a", "b"], &[("left", "x", "t"), ("right", "x", "b"), ("echo", "t", "a")]));
    let x = ints(&[1, 2], &[4, 5]);
    let answer = model.unwrap().infer(Request::new().input("x", x.clone()));
    drop([gate.next_run(), gate.next_run()]);
    let outputs = answer.await.unwrap().outputs;
    assert!(outputs.len() == 2 && outputs.iter().all(|(_, it)| it.as_bytes().as_ptr() == x.as_bytes().as_ptr()));
}

#[tokio::test]
async fn every_subset_of_outputs_runs_only_the_steps_that_it_needs() {
    let (engine, names) = (engine().0, ["a", "b", "c", "d"]);
    let steps = [("echo", "x", "a"), ("echo", "a", "b"), ("echo", "x", "c"), ("echo", "b", "d")];
    let model = add(&engine, "e", &ensemble(&names, &steps)).unwrap();
    let runs = || engine.model("echo", None).unwrap().statistics().executions();
    for subset in 1..16 {
        let (wanted, before): (Vec<_>, _) =
            ((0..4).filter(|bit| subset & (1 << bit) > 0).map(|bit| names[bit]).collect(), runs());
        let outputs = model.infer(wanted.iter().fold(row(&[7]), |it, name| it.output(*name))).await.unwrap().outputs;
        assert_eq!(outputs, wanted.iter().map(|name| (*name, ints(&[1, 1], &[7]))).collect());
        let chain = ["a", "b", "d"].iter().rposition(|name| wanted.contains(name)).map_or(0, |last| last + 1);
        assert_eq!(runs() - before, (chain + usize::from(wanted.contains(&"c"))) as u64, "{wanted:?}");
    }
}

#[test]
fn steps_that_do_not_fit_are_both_named_at_their_line() {
    let (engine, _) = engine();
    add(&engine, "floats", &format!("{} backend: 'echo'", VECTORS.replace("INT32", "FP32"))).unwrap();
    add(&engine, "grid", &format!("{} backend: 'echo'", VECTORS.replace("dims: -1", "dims: [2, 2]"))).unwrap();
    add(&engine, "outer", &ensemble(&["y"], &[("echo", "x", "y")])).unwrap();
    add(&engine, "inner", &ensemble(&["y"], &[("outer", "x", "y")])).unwrap();
    let cases: [(&[_], _, _); 8] = [
        (
            &[("left", "b", "y"), ("right", "y", "b")],
            2,
            r#"step 1 ("left") needs step 2 ("right") needs step 1 ("left")"#,
        ),
        (
            &[("echo", "x", "y"), ("floats", "y", "z")],
            3,
            r#"TYPE_INT32 as output "y" of step 1 ("echo"), but TYPE_FP32 as input "x" of step 2 ("floats")"#,
        ),
        (
            &[("echo", "x", "y"), ("grid", "y", "z")],
            3,
            r#"[-1, -1] as output "y" of step 1 ("echo"), but [-1, 2, 2] as input "x" of step 2 ("grid")"#,
        ),
        (
            &[("left", "x", "y"), ("right", "x", "y")],
            3,
            r#"both output "y" of step 1 ("left") and output "y" of step 2"#,
        ),
        (&[("echo", "x", "wire"), ("echo", "wier", "y")], 3, r#"did you mean "wire"?"#),
        (&[("ecko", "x", "y")], 2, r#"did you mean "echo"?"#),
        (&[("outer", "x", "y")], 2, "a step of itself"),
        (&[("inner", "x", "y")], 2, r#""inner" has "outer" among its own steps"#),
    ];
    for (steps, line, expected) in cases {
        let error = add(&engine, "outer", &ensemble(&["y"], steps)).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains(&format!("config.pbtxt:{line}:")), "{error}");
    }
}

#[tokio::test]
async fn a_failing_step_is_named_through_every_level() {
    let (engine, _) = engine();
    add(&engine, "inner", &ensemble(&["y"], &[("echo", "x", "t"), ("broken", "t", "y")])).unwrap();
    let error =
        add(&engine, "outer", &ensemble(&["y"], &[("inner", "x", "y")])).unwrap().infer(row(&[1])).await.unwrap_err();
    assert_eq!(error.to_string(), r#"model "outer": step 1: model "inner": step 2: model "broken": no, thanks"#);
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn cancellation_and_deadlines_reach_a_step_that_is_queued() {
    let (engine, gate) = engine();
    add(&engine, "inner", &ensemble(&["y"], &[("echo", "x", "t"), ("left", "t", "y")])).unwrap();
    let (outer, left) = (
        add(&engine, "outer", &ensemble(&["y"], &[("inner", "x", "y")])).unwrap(),
        engine.model("left", None).unwrap(),
    );
    let (blocker, _release) = (left.infer(row(&[0])), gate.next_run());

    let cancelled = outer.infer(row(&[1]));
    eventually(|| left.statistics().queued == 1);
    drop(cancelled);
    eventually(|| left.statistics().queued == 0 && outer.statistics().failures.contains_key(&FailureReason::Cancelled));

    let late = outer.infer(row(&[2]).deadline(Instant::now() + Duration::from_millis(30))).await;
    assert_eq!(late.unwrap_err().kind(), ErrorKind::DeadlineExceeded);
    drop(_release);
    assert_eq!((y(blocker.await), left.statistics().executions()), (vec![0], 1));
}

#[tokio::test]
async fn a_request_under_way_outlives_its_steps_unloading_and_the_ensemble_returns_with_them() {
    let (engine, gate) = engine();
    let model = add(&engine, "e", &ensemble(&["y"], &[("left", "x", "t"), ("echo", "t", "y")])).unwrap();
    let (answer, release) = (model.infer(row(&[3])), gate.next_run());
    engine.unload("echo");
    drop(release);
    assert_eq!(y(answer.await), [3]);

    let why = r#"model "e": step 2: model "echo": it is not loaded"#;
    assert_eq!(model.infer(row(&[3])).await.unwrap_err().to_string(), why);
    assert!(engine.statuses().iter().any(|row| row.state == ModelState::Incomplete(why.into())));
    assert!(!model.is_ready() && engine.all_models_ready());
    add(&engine, "echo", &format!("{VECTORS} backend: 'echo'")).unwrap();
    assert!(model.is_ready());
}

#[tokio::test]
async fn an_ensembles_cached_answers_go_when_a_step_changes() {
    let (engine, _) = engine();
    let model =
        add(&engine, "e", &(ensemble(&["y"], &[("echo", "x", "y")]) + " response_cache { enable: true }")).unwrap();
    assert_eq!([y(model.infer(row(&[3])).await), y(model.infer(row(&[3])).await)], [[3], [3]]);
    assert_eq!(model.statistics().cache_hits.count, 1);
    add(&engine, "echo", &format!("{VECTORS} backend: 'broken'")).unwrap();
    model.infer(row(&[3])).await.unwrap_err();
}

#[tokio::test]
async fn a_model_that_does_not_batch_can_be_a_step_of_an_ensemble_that_does() {
    let (engine, _) = engine();
    add(&engine, "flat", &format!("{} backend: 'echo'", VECTORS.replace("max_batch_size: 4", ""))).unwrap();
    let model =
        add(&engine, "e", &ensemble(&["y"], &[("flat", "x", "t"), ("echo", "t", "u"), ("flat", "u", "y")])).unwrap();
    assert_eq!(model.infer(row(&[1, 2])).await.unwrap().outputs, [("y", ints(&[1, 2], &[1, 2]))].into());
}

#[tokio::test]
async fn labels_follow_a_step_that_is_reloaded_even_through_another_ensemble() {
    let engine = Engine::builder().backend(Closure::new(echo)).build();
    let label = |labels: &str| {
        let config = VECTORS.replace("name: 'y'", "name: 'y' label_filename: 'labels.txt'");
        let files = [("config.pbtxt", &*config), ("1/model.closure", ""), ("labels.txt", labels)];
        engine.load(&larissa_engine::ModelFolder::from_files("m", files).unwrap()).unwrap();
    };
    label("cat");
    add(&engine, "inner", &ensemble(&["y"], &[("m", "x", "y")])).unwrap();
    let outer = add(&engine, "outer", &ensemble(&["y"], &[("inner", "x", "y")])).unwrap();
    label("horse");
    let response = outer.infer(row(&[1]).top_classes("y", 1)).await.unwrap();
    assert!(response.outputs.require("y").unwrap().as_bytes().ends_with(b":0:horse"));
}
