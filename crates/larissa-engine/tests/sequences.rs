//! State between requests: rows, controls and cancellation.
#![allow(clippy::unwrap_used)]

mod support;

use larissa_backend::{BackendError, Batch};
use larissa_engine::{ErrorKind, Request, SequenceId, SequenceStep, Tensor};
use support::{Bench, Closure, VECTORS, gated, ints, recording, row, serve, y};

const CONTROLS: &str = "max_sequence_idle_microseconds: 60000000
    control_input { name: 'ready' control { kind: CONTROL_SEQUENCE_READY int32_false_true: [0, 1] } }
    control_input { name: 'id' control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_INT32 } }";

fn step(id: impl Into<SequenceId>, starts: bool, values: &[i32]) -> Request {
    row(values).sequence(SequenceStep::new(id).starting(starts))
}

#[tokio::test]
async fn a_direct_sequence_keeps_its_row_and_the_oldest_strategy_packs_them() {
    for (strategy, expected) in [("direct {}", &[0, 0, 30][..]), ("oldest {}", &[30])] {
        let (backend, seen) = recording();
        let model = serve(&format!("{VECTORS} sequence_batching {{ {strategy} {CONTROLS} }}"), backend);
        for id in [10, 20, 30] {
            model.infer(step(id, true, &[1])).await.unwrap();
        }
        assert_eq!(y(model.infer(step(30, false, &[7])).await), [7]);
        let batch = seen.try_iter().last().unwrap();
        let ready: Vec<_> = expected.iter().map(|&id| i32::from(id > 0)).collect();
        assert_eq!(batch.get("id"), Some(&ints(&[expected.len(), 1], expected)));
        assert_eq!(batch.get("ready"), Some(&ints(&[expected.len(), 1], &ready)));

        for unfit in [SequenceId::from("text"), (1 << 40).into()] {
            assert!(model.infer(step(unfit, true, &[1])).await.unwrap_err().to_string().contains("ids are INT32"));
        }
    }
}

#[tokio::test]
async fn states_of_different_lengths_start_from_a_file_and_survive_a_failure() {
    let append = |batch: &Batch| {
        let (past, x) = (batch.input("past")?, batch.input("x")?.as_slice::<i32>()?);
        if x.contains(&-1) {
            return Err(BackendError::invalid_input("negative"));
        }
        let rows = past.as_slice::<i32>()?.chunks(past.shape()[1]).zip(x).flat_map(|(past, x)| [past, &[*x]].concat());
        Ok([("y", Tensor::from_vec([x.len(), past.shape()[1] + 1], rows.collect())?)].into())
    };
    let config = "sequence_batching { max_sequence_idle_microseconds: 60000000
        oldest { preferred_batch_size: 2 max_queue_delay_microseconds: 20000 }
        state { input_name: 'past' output_name: 'y' data_type: TYPE_INT32 dims: -1
                initial_state { data_type: TYPE_INT32 dims: 1 data_file: 'nine' } } }
        model_warmup { batch_size: 2 inputs { key: 'x' value { data_type: TYPE_INT32 dims: 1 zero_data: true } } }";
    let bench = Bench::new(Closure::new(append)).with("initial_state/nine", 9i32.to_le_bytes());
    let model = bench.load(&format!("{VECTORS}{config}")).unwrap();

    assert_eq!(y(model.infer(step(1, true, &[1])).await), [9, 1]);
    let (longer, shorter) = (model.infer(step(1, false, &[2])), model.infer(step("1", true, &[5])));
    assert_eq!((y(longer.await), y(shorter.await)), (vec![9, 1, 2], vec![9, 5]));
    model.infer(step(1, false, &[-1])).await.unwrap_err();
    assert_eq!(y(model.infer(step(1, false, &[3])).await), [9, 1, 2, 3]);
}

#[tokio::test]
async fn cancelling_a_queued_request_ends_its_sequence_and_passes_the_slot_on() {
    let (backend, gate) = gated();
    let model = serve(&format!("{} sequence_batching {{ {CONTROLS} }}", VECTORS.replace(": 4", ": 1")), backend);
    let (running, release) = (model.infer(step(1, true, &[1])), gate.next_run());
    let (cancelled, behind) = (model.infer(step(1, false, &[2])), model.infer(step(1, false, &[3])));
    let waiting = model.infer(step(2, true, &[4]));

    drop(cancelled);
    assert!(behind.await.unwrap_err().to_string().contains("an earlier request of it was cancelled"));
    assert_eq!(model.infer(step(1, false, &[5])).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    drop(release);
    assert_eq!(gate.next_run().0, [4]);
    assert_eq!((y(running.await), y(waiting.await)), (vec![1], vec![4]));
}
