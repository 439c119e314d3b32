//! Keeps links alive: detects changes, describes and announces them, follows others', and repairs files.
