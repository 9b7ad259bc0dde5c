//! The tests of crons and of a run's timing that need snapshots, samples or a server.
//! The others are beside their code, in `crates/workflow`.

mod crons;
mod timing;
