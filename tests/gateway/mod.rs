mod chain;
mod classes;
mod fidelity;
mod streams;
