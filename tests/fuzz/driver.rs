//! What libFuzzer calls. It runs in a folder that holds `corpus` and `found`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use signal_hook::consts::{SIGUSR1, SIGXCPU};

use crate::Target;

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| crate::target(&std::env::var("HAYPILE_FUZZ_TARGET").unwrap_or_default()));
static IS_OUT_OF_TIME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The places in the source that have panicked.
static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
/// Where the input at hand belongs, if it has shown a new fault.
static NEW_FINDING: Mutex<Option<String>> = Mutex::new(None);

// SAFETY: nothing else has this name.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerInitialize(_count: *const i32, _arguments: *const u8) -> i32 {
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(format!("corpus/seed-{number}"), seed).unwrap();
    }
    signal_hook::flag::register(SIGXCPU, IS_OUT_OF_TIME.clone()).unwrap();
    // Each fault is reported once and the run goes on, so that one fault does not hide the next.
    std::panic::set_hook(Box::new(|panic| {
        let mut known = KNOWN.lock().unwrap();
        if known.insert(panic.location().unwrap().to_string()) {
            let path = format!("found/{}-{}", TARGET.name, known.len());
            let backtrace = std::backtrace::Backtrace::capture();
            eprintln!(
                "{path}: {}\n{backtrace}",
                panic.to_string().replace('\n', " ")
            );
            *NEW_FINDING.lock().unwrap() = Some(path);
        }
    }));
    0
}

// SAFETY: nothing else has this name.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(start: *const u8, length: usize) -> i32 {
    // SAFETY: libFuzzer lends so many bytes for the length of the call.
    let input = unsafe { std::slice::from_raw_parts(start, length) };
    if std::panic::catch_unwind(|| (TARGET.run)(input)).is_err()
        && let Some(path) = NEW_FINDING.lock().unwrap().take()
    {
        std::fs::write(path, input).unwrap();
    }
    if IS_OUT_OF_TIME.load(Ordering::Relaxed) {
        // This asks libFuzzer to print its figures and end.
        signal_hook::low_level::raise(SIGUSR1).unwrap();
    }
    0
}
