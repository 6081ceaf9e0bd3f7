//! A long task on its own thread, which R polls.
//!
//! Rust never calls into R, so an interrupt or an error in a user's function unwinds R frames
//! only. The task owns its data: closing the runner cancels it and need not wait for it.

use crate::input::{Arguments, malformed};
use crate::output::{Value, guarded};
use crate::tasks;
use ndarray::Array2;
use rankdep::{Activation, Control, Error, JointScreen, Result, Screen, Side};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

/// How long R's thread waits before it looks for an interrupt.
const POLL: Duration = Duration::from_millis(100);

enum Message {
    /// The user's `f` is wanted on this matrix.
    Apply(Array2<f64>, Sender<Array2<f64>>),
    Done(Result<Value>),
}

/// A task's way back to R's thread.
#[derive(Clone)]
pub struct Link(Sender<Message>);

impl Link {
    /// An activation that has R apply the user's function.
    pub fn activation(&self) -> Activation {
        let link = self.clone();
        Activation::Custom(Arc::new(move |projections| {
            let (answer, answered) = channel();
            link.0.send(Message::Apply(projections, answer)).map_err(|_| Error::Cancelled)?;
            answered.recv().map_err(|_| Error::Cancelled)
        }))
    }
}

pub struct Runner {
    control: Arc<Control>,
    pub link: Link,
    messages: Receiver<Message>,
    waiting: Option<Sender<Array2<f64>>>,
    screen: Option<Screen>,
    joint: Option<JointScreen>,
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
        let (sender, messages) = channel();
        Self {
            control: Control::with_threads(threads).into(),
            link: Link(sender),
            messages,
            waiting: None,
            screen: None,
            joint: None,
        }
    }

    /// Builds a screen, starts a task, polls it, answers it, or closes the runner.
    pub fn act(&mut self, action: &str, arguments: &Arguments) -> Result<Value> {
        match action {
            "new_screen" => {
                let (z, options) =
                    (arguments.optional("z", Arguments::variable)?, arguments.test_options(Some(&self.link))?);
                self.screen = Some(Screen::new(arguments.count("samples")?, z.as_ref(), options)?);
            }
            "new_joint_screen" => {
                let phenotype = arguments.list("y")?.owned_columns()?.pop().ok_or_else(|| malformed("y"))?;
                let (z, rdc) =
                    (arguments.optional("z", Arguments::variable)?, arguments.list("measure")?.rdc(Some(&self.link))?);
                self.joint =
                    Some(JointScreen::new(phenotype, z.as_ref(), rdc, arguments.list("null")?.permutations()?)?);
            }
            "add_features" => self.add_features(arguments)?,
            "poll" => return self.poll(),
            "answer" => {
                let task = self.waiting.take().ok_or_else(|| malformed("answer"))?;
                task.send(arguments.matrix("features")?.to_owned()).map_err(|_| Error::Cancelled)?;
            }
            "close" => *self = Self::new(1),
            task => {
                let task = tasks::prepare(task, arguments, Some(self))?;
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

    pub fn take_screen(&mut self) -> Result<Screen> {
        self.screen.take().ok_or_else(|| malformed("screen"))
    }

    pub fn take_joint_screen(&mut self) -> Result<JointScreen> {
        self.joint.take().ok_or_else(|| malformed("screen"))
    }

    fn add_features(&mut self, arguments: &Arguments) -> Result<()> {
        let side = if arguments.text("side")? == "x" { Side::X } else { Side::Y };
        let listed = arguments.optional("columns", Arguments::list)?;
        let columns = listed.as_ref().map(Arguments::columns).transpose()?;
        let matrix = || arguments.feature_matrix();
        match (&mut self.screen, &mut self.joint, columns) {
            (Some(screen), _, Some(columns)) => screen.add_columns(side, &columns, &self.control),
            (Some(screen), _, None) => screen.add_matrix(side, matrix()?, &self.control),
            (_, Some(joint), Some(columns)) => columns.iter().try_for_each(|column| joint.add(side, column)),
            (_, Some(joint), None) => {
                matrix()?.columns().into_iter().try_for_each(|column| joint.add(side, &column.into()))
            }
            _ => Err(malformed("screen")),
        }
    }

    fn poll(&mut self) -> Result<Value> {
        let field = match self.messages.recv_timeout(POLL) {
            Ok(Message::Done(outcome)) => ("done", outcome?),
            Ok(Message::Apply(projections, answer)) => {
                self.waiting = Some(answer);
                ("apply", Value::Matrix(projections))
            }
            Err(_) => ("progress", self.control.progress().into()),
        };
        Ok(Value::List(vec![field]))
    }
}
