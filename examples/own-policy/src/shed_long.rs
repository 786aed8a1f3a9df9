//! A change to the stock policy: long inputs are refused while any request is waiting.

use std::time::Instant;

use larissa_engine::config::Problem;
use larissa_engine::scheduler::{DynamicBatcher, Layer, Layered, Policy, Refusal, Refused, Ticket};
use larissa_engine::{PolicyContext, QueuedRequest};

use crate::length;

type Stock = DynamicBatcher<QueuedRequest>;

pub(crate) struct ShedLong {
    longest: usize,
}

pub(crate) fn around_stock(model: &PolicyContext) -> Result<Layered<ShedLong, Stock>, Problem> {
    let longest = model.parameter("longest_when_busy")?.unwrap_or(128);
    Ok(Layered::new(ShedLong { longest }, DynamicBatcher::new(model.stock_options())))
}

impl Layer<Stock> for ShedLong {
    fn offer(
        &mut self,
        stock: &mut Stock,
        ticket: Ticket,
        request: QueuedRequest,
        now: Instant,
    ) -> Result<(), Refused<QueuedRequest>> {
        if length(&request) > self.longest && !stock.is_empty() {
            let why = format!("it is busy, and takes inputs of at most {} elements", self.longest);
            return Err(Refused::new(request, Refusal::Declined(why)));
        }
        stock.offer(ticket, request, now)
    }
}
