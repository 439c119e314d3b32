//! The table in `src/lib.rs` says that a module uses only those listed before it.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

#[test]
fn a_module_uses_only_those_listed_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let names = |pattern: &str, text: &str| -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        pattern
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect()
    };
    let library = fs::read_to_string(root.join("lib.rs")).unwrap();
    let order = names(r"\| \[`(\w+)`\]", &library);
    assert_eq!(order.len(), names(r"mod (\w+);", &library).len());
    for (at, module) in order.iter().enumerate() {
        let folder = root.join(module);
        let path = if folder.is_dir() {
            folder
        } else {
            folder.with_extension("rs")
        };
        for file in sources(&path) {
            let is_test = file
                .strip_prefix(&root)
                .unwrap()
                .to_string_lossy()
                .contains("test");
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let used = names(r"(?m)^[^/\n]*\bcrate::(\w+)", code);
            let later = used.iter().find(|name| order[at + 1..].contains(name));
            assert!(
                is_test || later.is_none(),
                "{} uses {later:?}",
                file.display()
            );
        }
    }
}
