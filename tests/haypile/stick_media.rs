//! Sync to real file systems, and to sticks that are full or fake.

use std::cell::Cell;
use std::process::Command;
use std::rc::Rc;
use std::{fs, io};

use haypile::storage::{Access, Disk, Folder, Medium, Space, Storage};

use crate::sticks::chain;
use crate::user::User;

/// A stick that takes only so many more bytes, and then refuses them or, if it is a fake, drops them.
#[derive(Clone)]
struct Small {
    disk: Disk,
    room_bytes: Rc<Cell<u64>>,
    claimed_bytes: u64,
    is_fake: bool,
}

struct SmallFile(Box<dyn Medium>, Small);

impl Storage for Small {
    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn Medium>> {
        Ok(Box::new(SmallFile(
            self.disk.open(name, access)?,
            self.clone(),
        )))
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.disk.rename(from, to)
    }
    fn remove(&self, name: &str) -> io::Result<()> {
        self.disk.remove(name)
    }
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.disk.list(folder)
    }
    fn create_folder(&self, folder: &str) -> io::Result<()> {
        self.disk.create_folder(folder)
    }
    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        self.disk.sync_folder(folder)
    }
    fn space(&self) -> io::Result<Space> {
        let (free_bytes, total_bytes) = (self.claimed_bytes, 1 << 30);
        Ok(Space {
            free_bytes,
            total_bytes,
        })
    }
    fn describe(&self, name: &str) -> String {
        self.disk.describe(name)
    }
}

impl embedded_io::ErrorType for SmallFile {
    type Error = io::Error;
}

impl embedded_io::Read for SmallFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl embedded_io::Seek for SmallFile {
    fn seek(&mut self, to: embedded_io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl embedded_io::Write for SmallFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.1.room_bytes.get().checked_sub(bytes.len() as u64) {
            Some(left) => self.1.room_bytes.set(left),
            None if self.1.is_fake => return self.0.write(&vec![0xFF; bytes.len()]),
            None => return Err(io::ErrorKind::StorageFull.into()),
        }
        self.0.write(bytes)
    }
    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Medium for SmallFile {
    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.0.truncate(len)
    }
}

#[test]
fn a_full_or_fake_stick_is_named_and_keeps_what_it_had() {
    let (user, site) = (User::new(), chain(9, 20_000));
    user.crawl_all(&site.url("/1"), &["--max-pages", "3"]);
    user.sync("stick", &[]);
    let index = user.read("stick/index.html");
    user.crawl(&[]);
    for (claimed_bytes, is_fake, said) in [
        (50_000, false, "the stick is full: the new pages need"),
        (1 << 30, false, "the stick is full;"),
        (1 << 30, true, "does not read back"),
    ] {
        let stick = Folder::new(Small {
            disk: Disk::new(user.path("stick")),
            room_bytes: Rc::new(Cell::new(50_000)),
            claimed_bytes,
            is_fake,
        });
        let pile = Folder::new(Disk::new(user.path("pile")));
        let error = haypile::handover::sync(&pile, &stick, Default::default()).unwrap_err();
        assert!(format!("{error:#}").contains(said), "{error:#}");
        assert!(user.run(&["verify", "stick"]).contains("3 records"));
        assert_eq!(user.read("stick/index.html"), index);
        assert_eq!(user.rows(&["list", "pile", "--new"]).len(), 6);
    }
    user.sync("stick", &[]);
    assert!(user.run(&["verify", "stick"]).contains("9 records"));
}

fn shell(user: &User, line: &str) {
    let output = Command::new("sh")
        .args(["-ec", line])
        .current_dir(user.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
}

/// Unmounts `stick` however the test ends.
struct Mounted<'a>(&'a User);

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        let unmount = "fusermount -u stick; [ ! -e device ] || /sbin/losetup -d $(cat device)";
        Command::new("sh")
            .args(["-c", unmount])
            .current_dir(self.0.path(""))
            .status()
            .ok();
    }
}

const AWKWARD_NAME: &str = "Vögel: 1850?";

/// One sync only, since fusefat 0.1a cannot be relied on to append to a file that was closed.
#[test]
#[ignore = "needs dosfstools, mtools, fusefat and /dev/fuse"]
fn a_fat32_image_takes_a_harvest_that_mtools_can_read() {
    let (user, site) = (User::new(), chain(9, 50_000));
    user.gather(AWKWARD_NAME, &site.url("/1"), &[]);
    shell(
        &user,
        "mkdir stick back; /sbin/mkfs.vfat -C -F 32 image 40000; flock lock fusefat -o rw+ image stick >/dev/null 2>&1",
    );
    let mounted = Mounted(&user);
    user.run(&["sync", AWKWARD_NAME, "stick", "--mark"]);
    drop(mounted);

    // fusefat goes on writing after it is unmounted, and holds the lock until it has done.
    shell(
        &user,
        "flock -w 120 lock /sbin/fsck.fat -n image; mcopy -s -i image '::*' back/",
    );
    user.run(&["verify", "back"]);
    user.run(&["merge", "desk", "back"]);
    assert_eq!(user.urls("desk"), user.urls(AWKWARD_NAME));
    assert!(user.read("back/index.html").contains(AWKWARD_NAME));
}

#[test]
#[ignore = "needs exfatprogs, exfat-fuse, /dev/fuse, and root for a loop device"]
fn an_exfat_image_fills_up_and_is_completed_once_there_is_room() {
    let (user, site) = (User::new(), chain(9, 50_000));
    let sync = ["sync", AWKWARD_NAME, "stick"];
    user.gather(AWKWARD_NAME, &site.url("/1"), &["--max-pages", "3"]);
    shell(
        &user,
        "mkdir stick; truncate -s 8M image; /sbin/mkfs.exfat image; /sbin/losetup -f --show image >device",
    );
    let mounted = Mounted(&user);
    shell(
        &user,
        "/sbin/mount.exfat-fuse $(cat device) stick >/dev/null 2>&1",
    );
    user.run(&sync);
    user.gather(AWKWARD_NAME, &site.url("/1"), &[]);
    let room = rustix::fs::statvfs(user.path("stick")).unwrap();
    user.write(
        "stick/holiday.mov",
        vec![1; (room.f_bavail * room.f_frsize - 100_000) as usize],
    );
    assert!(user.fail(&sync).contains("the stick is full"));
    assert!(user.run(&["verify", "stick"]).contains("3 records"));
    fs::remove_file(user.path("stick/holiday.mov")).unwrap();
    user.run(&sync);
    assert!(user.run(&["verify", "stick"]).contains("9 records"));
    drop(mounted);
    shell(&user, "/sbin/fsck.exfat -n image");
}
