//! The build script: links the binary for a fixed address under glibc, as the static ARM builds are.
//!
//! At a random address, the loader would have to rewrite over a megabyte of the dependencies' tables
//! in every process, which is a tenth of a crawl's memory. Libraries, heap and stack still move.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=targets/link.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_glibc = target("OS") == "linux" && target("ENV") == "gnu";
    if is_glibc && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
