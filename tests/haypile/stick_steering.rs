//! Steering by stick, and the script that udev runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sticks::{chain, tree};
use crate::texts::{BIRDS, prose};
use crate::user::{User, wait_until};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn instructions_are_read_as_typed_and_followed_once() {
    let (user, site) = (User::new(), chain(3, 0));
    user.crawl_all(&site.url("/1"), &[]);
    user.folder("stick/Haypile/Examples");
    user.write(
        "stick/Haypile/Irrelevant.TXT.txt",
        utf16(&format!("# no good\r\n{} \r\nwhat?\r\n", site.url("/2"))),
    );
    user.write(
        "stick/Haypile/seeds.csv",
        format!("\u{FEFF}Maps;{};x\r\n", site.url("/7")),
    );
    user.write(
        "stick/Haypile/terms.txt",
        utf16("heron\r\n\r\nwading bird,\r\n"),
    );
    user.write("stick/Haypile/Examples/Paper one.txt", prose(BIRDS, 1, 300));
    user.write(
        "stick/Haypile/Examples/Birds.url",
        format!("[InternetShortcut]\r\nURL={}\r\n", site.url("/8")),
    );
    user.write("stick/Haypile/relevant.docx", "PK");
    user.write("stick/Haypile/._seeds.csv", [0, 5, 22, 7]);
    user.sync("stick", &[]);
    let result = user.read("stick/haypile-result.txt");
    for said in [
        "2 examples, 2 terms, 1 seed, 1 mark.",
        "Irrelevant.TXT.txt, line 3",
        "relevant.docx: not read",
    ] {
        assert!(result.contains(said), "{result}");
    }
    assert_eq!(result.lines().count(), 4, "{result}");
    assert!(user.read("pile/haypile.toml").contains("\"wading bird\""));
    user.crawl(&[]);
    assert_eq!(
        user.urls("pile"),
        ["/1", "/3", "/7", "/8"].map(|path| site.url(path))
    );

    user.run(&["mark", "pile", &site.url("/2"), "--undo"]);
    assert!(user.sync("stick", &[]).contains("no new instructions"));
    assert!(user.urls("pile").contains(&site.url("/2")));
}

#[test]
fn terms_may_come_from_a_spreadsheet() {
    for (sheet, terms) in [
        (
            "sep=,\r\n\"heron\"\r\n\"bird, wading\"\r\n-golf\r\n",
            ["heron", "bird, wading", "-golf"],
        ),
        (
            "Term;Weight;Remarks\nheron;2,5;ask\nstork;;\negret;1;\n",
            ["heron^2.5", "stork", "egret"],
        ),
    ] {
        let user = User::new();
        user.folder("board");
        user.folder("stick/haypile");
        user.write("stick/haypile/seeds.txt", "http://127.0.0.1:9/");
        user.write("stick/haypile/terms.csv", sheet);
        user.run(&["sync", "--all", "board", "stick"]);
        let settings: haypile::settings::Settings =
            toml_edit::de::from_str(&user.read("board/harvest/haypile.toml")).unwrap();
        assert_eq!(settings.terms, terms);
    }
}

#[test]
fn a_running_crawl_takes_up_a_sticks_seed() {
    let (user, site, other) = (User::new(), chain(100_000, 0), chain(1, 0));
    let _crawl = user.start(&[
        "crawl",
        "pile",
        "--keep",
        "all",
        "--delay-ms",
        "100",
        "--seed",
        &site.url("/1"),
    ]);
    wait_until("it runs", || site.log().len() > 2);
    user.sync("stick", &["--mark"]);
    user.write("stick/haypile/seeds.txt", other.url("/1"));
    user.sync("stick", &[]);
    wait_until("the seed is fetched", || {
        other.paths().contains(&"/1".into())
    });
}

#[test]
fn a_stick_starts_piles_on_a_blank_board() {
    let (user, site) = (User::new(), chain(3, 0));
    let sync = ["sync", "--all", "board", "stick"];
    user.folder("board");
    user.folder("stick/haypile");
    user.write("stick/haypile/seeds.txt", site.url("/1"));
    user.fail(&sync);
    assert!(
        user.read("stick/haypile-result.txt")
            .contains("needs a topic")
    );
    assert_eq!(fs::read_dir(user.path("board")).unwrap().count(), 0);

    user.write("stick/haypile/examples.txt", site.url("/2"));
    user.write(
        "stick/haypile/haypile.toml",
        "delay_ms = 0\nkeep = 'all'\nexamples = ['../secret']",
    );
    user.run(&sync);
    user.run(&["crawl", "board/harvest"]);
    assert_eq!(user.urls("board/harvest").len(), 3);
    assert!(!user.read("board/harvest/haypile.toml").contains("secret"));

    user.folder("stick/haypile/Maps");
    user.write("stick/haypile/Maps/examples.txt", site.url("/3"));
    user.run(&sync);
    assert!(
        user.read("stick/haypile-result.txt")
            .contains("several harvests")
    );
    let settings = user.read("board/Maps/haypile.toml");
    assert!(settings.contains(&site.url("/3")) && !settings.contains(&site.url("/2")));
    assert!(user.read("stick/index.html").contains("3 stored pages"));
}

/// Runs the script, with stand-ins for the tools that need root. Says whether it succeeded.
fn plug(user: &User, verb: &str) -> bool {
    user.folder("bin");
    for (tool, body) in [
        (
            "mount",
            "echo \"$4\" >>mounts; rmdir \"$6\"; mv \"$5\" \"$6\"",
        ),
        ("umount", "mv \"$1\" sda1; mkdir \"$1\""),
        ("blkid", "echo vfat"),
        ("setpriv", "shift 5; exec \"$@\""),
    ] {
        let path = user.path("bin").join(tool);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut script = Command::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/targets/udev/haypile-stick"
    ));
    script
        .args([verb, "sda1"])
        .current_dir(user.path(""))
        .envs([
            (
                "PATH",
                format!("bin:{}", std::env::var("PATH").unwrap()).as_str(),
            ),
            ("HAYPILE_PROGRAM", env!("CARGO_BIN_EXE_haypile")),
            ("HAYPILE_PILES", "board"),
            ("HAYPILE_USER", "root"),
            ("HAYPILE_LEDS", "leds"),
            ("RUNTIME_DIRECTORY", "run"),
        ]);
    script.output().unwrap().status.success()
}

#[test]
#[cfg(target_os = "linux")]
fn the_script_writes_only_to_a_marked_stick_and_shows_the_result() {
    let (user, site) = (User::new(), chain(2, 0));
    user.gather("board/birds", &site.url("/1"), &[]);
    user.folder("sda1");
    user.folder("leds/led0");
    user.write("leds/led0/trigger", "none timer [mmc0]\n");
    assert!(plug(&user, "sync"));
    assert!(tree(&user.path("sda1")).is_empty());
    assert_eq!(user.read("mounts"), "ro,nosuid,nodev,noexec\n");
    assert!(user.read("leds/led0/trigger").contains("[mmc0]"));

    user.write("sda1/HAYPILE.txt", "");
    assert!(plug(&user, "sync"));
    assert!(user.read("sda1/haypile-result.txt").contains("2 pages"));
    assert_eq!(user.read("leds/led0/delay_on"), "2000\n");

    user.write("board/birds/catalog", "ruined");
    assert!(!plug(&user, "sync"));
    assert_eq!(
        [
            user.read("leds/led0/trigger"),
            user.read("leds/led0/delay_on")
        ],
        ["timer\n", "50\n"]
    );
    assert!(plug(&user, "forget"));
    assert_eq!(user.read("leds/led0/trigger"), "mmc0\n");
}
