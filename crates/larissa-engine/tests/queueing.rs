//! What happens to requests between arriving and running.

mod support;

use std::sync::mpsc::channel;
use std::time::Instant;

use larissa_engine::{ErrorKind, FailureReason};
use support::{Bench, Closure, PATIENCE, VECTORS, echo, gated, row, serve, y};

#[tokio::test]
async fn a_slow_model_refuses_past_its_limit_and_times_out_the_rest_without_running_them() {
    let (backend, gate) = gated();
    let policy = "default_queue_policy { max_queue_size: 2 allow_timeout_override: true }";
    let model = serve(&format!("{VECTORS} dynamic_batching {{ {policy} }}"), backend);
    let running = model.infer(row(&[1]));
    let (_, hold) = gate.next_run();

    let impatient = model.infer(row(&[2]).timeout(std::time::Duration::from_millis(5))).await.unwrap_err();
    assert!(impatient.kind() == ErrorKind::Unavailable && impatient.to_string().contains("timeout"), "{impatient}");
    let waiting = [model.infer(row(&[3])), model.infer(row(&[4]))];
    let refused = model.infer(row(&[5])).await.unwrap_err();
    assert_eq!(refused.to_string(), "model \"m\": the queue is full, with 2 requests waiting");

    drop(hold);
    assert_eq!(y(running.await), [1]);
    assert_eq!(gate.next_run().0, [3, 4]);
    for (answer, expected) in waiting.into_iter().zip([3, 4]) {
        assert_eq!(y(answer.await), [expected]);
    }
    assert_eq!(model.statistics().failures[&FailureReason::Rejected].count, 2);
}

#[tokio::test]
async fn cancelled_and_late_requests_never_run() {
    let (backend, gate) = gated();
    let model = serve(&format!("{VECTORS} dynamic_batching {{}}"), backend);
    let _running = model.infer(row(&[1]));
    let (_, hold) = gate.next_run();

    drop(model.infer(row(&[2])));
    let late = model.infer(row(&[3]).deadline(Instant::now()));
    let wanted = model.infer(row(&[4]));
    drop(hold);
    assert_eq!(gate.next_run().0, [4]);
    assert_eq!(late.await.unwrap_err().kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(y(wanted.await), [4]);
    assert_eq!(model.statistics().failures[&FailureReason::Cancelled].count, 2);
}

#[test]
fn preserve_ordering_holds_back_an_answer_that_overtook() {
    for (preserve, expected) in [(true, [1, 3]), (false, [3, 1])] {
        let (backend, gate) = gated();
        let config =
            format!("{VECTORS} instance_group {{ count: 2 }} dynamic_batching {{ preserve_ordering: {preserve} }}");
        let model = serve(&config, backend);
        let (answered, answers) = channel();
        let submit = |value| {
            let answered = answered.clone();
            model.submit(row(&[value]), move |outcome| answered.send(y(outcome)[0]).unwrap()).unwrap()
        };
        submit(1).detach();
        let (_, slow) = gate.next_run();
        submit(3).detach();
        let (_, quick) = gate.next_run();
        // A cancelled request gives up its place in line.
        drop(submit(9));
        submit(4).detach();
        drop(quick);
        // The second instance takes more work only after it has handed in its answer.
        let (_, last) = gate.next_run();
        drop(slow);
        assert_eq!([(); 2].map(|()| answers.recv_timeout(PATIENCE).unwrap()), expected);
        drop(last);
        assert_eq!(answers.recv_timeout(PATIENCE), Ok(4));
    }
}

#[tokio::test]
async fn unloading_answers_what_was_queued() {
    let bench = Bench::new(Closure::new(echo));
    let model = bench.load(&format!("{VECTORS} dynamic_batching {{ max_queue_delay_microseconds: 3600000000 }}"));
    let held = model.unwrap().infer(row(&[7]));
    assert!(bench.engine.unload("m"));
    assert_eq!(y(held.await), [7]);
    assert_eq!(bench.engine.model("m", None).unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_panic_in_one_callers_reply_does_not_stop_the_instance() {
    let model = serve(VECTORS, Closure::new(echo));
    model.submit(row(&[1]), |_| panic!("the caller's own bug")).unwrap().detach();
    assert_eq!(y(model.infer(row(&[2])).await), [2]);
}
