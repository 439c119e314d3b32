//! Keeps the parts of the executable that a crawl does not use out of its resident set.
//!
//! Start-up touches megabytes that are never needed again. And for each page that is touched,
//! Linux maps from 64 KiB to 2 MiB of its neighbours, though never past the end of a mapping.

/// Unmaps the read-only pages of the program and its libraries. They stay in the page cache, and
/// come back a few at a time when they are next used.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn release_idle_code() {
    use std::ops::Range;
    use std::sync::atomic::{AtomicBool, Ordering};

    use libc::{c_int, c_void, dl_phdr_info};

    const STRIPE_BYTES: usize = 8 * 1024;
    static IS_STRIPED: AtomicBool = AtomicBool::new(false);

    fn advise(pages: Range<usize>, advice: c_int) {
        // SAFETY: only pages of a segment that is never written to are unmapped, so they read the
        // same when they are mapped again. The other advice changes no memory.
        unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), advice) };
    }

    unsafe extern "C" fn release(object: *mut dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description of a loaded object, with its headers.
        let (base, headers, page_bytes) = unsafe {
            let object = &*object;
            let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            (
                object.dlpi_addr as usize,
                headers,
                libc::sysconf(libc::_SC_PAGESIZE) as usize,
            )
        };
        for header in headers {
            let is_constant = header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W == 0;
            if !is_constant && header.p_type != libc::PT_GNU_RELRO {
                continue;
            }
            let start = base.wrapping_add(header.p_vaddr as usize);
            let end = (start + header.p_filesz as usize) / page_bytes * page_bytes;
            let pages = start.next_multiple_of(page_bytes)..end;
            if !IS_STRIPED.load(Ordering::Relaxed) {
                // A harmless flag on every other stripe makes each a mapping of its own.
                let stripe = STRIPE_BYTES.max(page_bytes);
                for first in pages.clone().step_by(2 * stripe) {
                    advise(first..end.min(first + stripe), libc::MADV_DONTDUMP);
                }
            }
            // The loader may have written to the other kind.
            if is_constant {
                advise(pages, libc::MADV_DONTNEED);
            }
        }
        0
    }

    // SAFETY: the callback keeps no pointer and cannot unwind.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
    IS_STRIPED.store(true, Ordering::Relaxed);
}

/// Does nothing on this system.
#[cfg(not(target_os = "linux"))]
pub fn release_idle_code() {}
