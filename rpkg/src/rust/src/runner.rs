//! A long task on its own thread, which R polls.
//!
//! Rust never calls into R, so an interrupt or an error in a user's function unwinds R frames
//! only. The task owns its data: closing the runner cancels it and need not wait for it.

use crate::arguments::{Arguments, malformed};
use crate::link::{Link, Message};
use crate::tasks;
use crate::value::{Value, guarded};
use ndarray::Array2;
use rankdep::{Block, Control, Error, Result};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

/// How long R's thread waits before it looks for an interrupt.
const POLL: Duration = Duration::from_millis(100);

pub struct Runner {
    control: Arc<Control>,
    link: Link,
    messages: Receiver<Message>,
    awaits_features: Option<Sender<Array2<f64>>>,
    awaits_block: Option<Sender<Block<'static>>>,
}

impl std::fmt::Debug for Runner {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Runner")
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.control.cancel();
    }
}

impl Runner {
    pub fn new(threads: usize) -> Self {
        let (control, (sender, messages)) = (Control::with_threads(threads).into(), channel());
        Self { control, link: Link(sender), messages, awaits_features: None, awaits_block: None }
    }

    /// Starts a task, polls it, answers it, or closes the runner.
    pub fn act(&mut self, action: &str, arguments: &Arguments) -> Result<Value> {
        match action {
            "poll" => return self.poll(),
            "applied" => answer(&mut self.awaits_features, arguments.owned_matrix("features")?)?,
            "read" => answer(&mut self.awaits_block, arguments.block()?)?,
            "close" => *self = Self::new(1),
            task => {
                let task = tasks::prepare(task, arguments, Some(&self.link))?;
                let (control, link) = (self.control.clone(), self.link.clone());
                // A send fails only once the runner is closed and nobody is waiting.
                let work = move || drop(link.0.send(Message::Done(guarded(|| task(&control)))));
                std::thread::Builder::new()
                    .spawn(work)
                    .map_err(|cause| Error::Failed(format!("A thread could not be started: {cause}")))?;
            }
        }
        Ok(Value::Null)
    }

    fn poll(&mut self) -> Result<Value> {
        let mut news = match self.messages.recv_timeout(POLL) {
            Ok(Message::Done(outcome)) => vec![("done", outcome?)],
            Ok(Message::Apply(projections, answer)) => {
                self.awaits_features = Some(answer);
                vec![("apply", Value::Matrix(projections))]
            }
            Ok(Message::Read(source, features, answer)) => {
                self.awaits_block = Some(answer);
                vec![("read", Value::integers(&features, |index| index + 1)), ("source", Value::Text(source.into()))]
            }
            Err(_) => Vec::new(),
        };
        news.push(("progress", self.control.progress().into()));
        Ok(Value::List(news))
    }
}

fn answer<T>(task: &mut Option<Sender<T>>, value: T) -> Result<()> {
    task.take().ok_or_else(|| malformed("answer"))?.send(value).map_err(|_| Error::Cancelled)
}
