mod chain;
mod classes;
mod fidelity;
mod padding;
mod streams;
mod unknown;
