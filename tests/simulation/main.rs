//! Runs the real crawler on a simulated card, network and clock, with no sleeping.
//!
//! A [`device::Device`] joins the three. The other modules cut its power, count the wear on its
//! card, hold it to its budgets and spoil its network.

mod audit;
mod budgets;
mod card;
mod cut;
mod device;
mod flash;
mod handover;
mod manners;
mod network;
mod power_cuts;
mod publishing;
mod scenarios;
mod troubles;
mod web;
