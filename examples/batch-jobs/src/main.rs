//! Batches look-ups in a database, where one query for many keys costs little more than a query for one.

use std::error::Error;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use larissa_scheduler::{BatchingOptions, DynamicBatcher, Job, QueueLimits, Scheduler};

const WORKERS: usize = 2;

type Failure = Box<dyn Error + Send + Sync>;
type Queue = Scheduler<DynamicBatcher<Lookup>>;

struct Lookup {
    table: &'static str,
    key: u32,
    reply: mpsc::Sender<Result<String, Failure>>,
}

impl Job for Lookup {
    /// A query reads one table.
    type Group = &'static str;

    fn group(&self) -> &'static str {
        self.table
    }
}

/// What a caller does. It knows nothing of batches.
fn look_up(queue: &Queue, table: &'static str, key: u32) -> Result<String, Failure> {
    let (reply, answer) = mpsc::channel();
    queue.submit(Lookup { table, key, reply })?;
    answer.recv()?
}

/// What a worker does, until the queue is closed.
fn work(queue: &Queue, worker: usize) {
    while let Some(batch) = queue.next_batch(worker) {
        let keys: Vec<_> = batch.iter().map(|lookup| lookup.key).collect();
        println!("worker {worker}: SELECT * FROM {} WHERE key IN {keys:?}", batch[0].table);
        for Lookup { table, key, reply } in batch {
            // The caller may have left.
            _ = reply.send(Ok(format!("{table}/{key}")));
        }
    }
}

fn run() -> Result<Vec<String>, Failure> {
    let limits = QueueLimits::new().max_jobs(100).timeout(Duration::from_secs(60));
    let options = BatchingOptions::new(4).max_delay(Duration::from_millis(5)).default_limits(limits);
    let turn_away = |lookup: Lookup| _ = lookup.reply.send(Err("it waited too long".into()));
    let queue = &Scheduler::new(DynamicBatcher::new(options), turn_away);

    thread::scope(|scope| {
        for worker in 0..WORKERS {
            scope.spawn(move || work(queue, worker));
        }
        let wanted = [("users", 1), ("orders", 7), ("users", 2), ("orders", 8), ("users", 3)];
        let callers = wanted.map(|(table, key)| scope.spawn(move || look_up(queue, table, key)));
        let rows = callers.map(|caller| caller.join().unwrap_or_else(|_| Err("a caller panicked".into())));
        queue.close();
        rows.into_iter().collect()
    })
}

fn main() -> Result<(), Failure> {
    println!("{:?}", run()?);
    Ok(())
}

#[test]
fn each_caller_gets_its_own_row() {
    assert_eq!(run().unwrap(), ["users/1", "orders/7", "users/2", "orders/8", "users/3"]);
}
