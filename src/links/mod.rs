//! Keeps links alive: detects changes, describes and announces them, follows others', and repairs files.

pub mod live;
pub mod vocabulary;
