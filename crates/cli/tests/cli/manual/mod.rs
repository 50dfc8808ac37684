//! The README and the manual: their commands run, and their links lead somewhere.

mod pages;
mod stage;

use std::path::Path;

use planwright_testbed::Server;

use pages::{Block, Page, checkout};
use stage::Stage;

/// Of a block that is not run, `planwright` must still accept each of its own lines.
fn commands(block: &Block) -> String {
    if block.is_run {
        return block.text.clone();
    }
    let joined = block.text.replace("\\\n", " ");
    let ours = joined.lines().filter(|line| line.starts_with("planwright "));
    ours.map(|line| format!("accepts {}\n", line.split(['>', '|']).next().unwrap())).collect()
}

#[test]
fn the_commands_of_each_page_run_in_order() {
    let server = Server::start(&["shared_preload_libraries=pg_stat_statements"]);
    let stage = Stage::on(&server);
    let (mut shown, mut failures) = (0, Vec::new());
    for page in Page::all() {
        let commands: String = page.blocks("sh").iter().map(commands).collect();
        shown += commands.lines().count();
        let ran = stage.run(&commands);
        if !ran.status.success() {
            let printed = [ran.stdout, ran.stderr].concat();
            failures.push(format!("{}:\n{}", page.path, String::from_utf8_lossy(&printed)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(shown > 40, "only {shown} commands were found");
    for stale in ["planwright check --no-such-flag", "accepts planwright check --no-such-flag"] {
        assert!(!stage.run(&format!("{stale}\ntrue")).status.success());
    }
}

#[test]
fn each_link_has_a_target_and_the_readme_lists_each_page() {
    let (pages, mut broken) = (Page::all(), Vec::new());
    for page in &pages {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.path.clone(),
                _ => Path::new(&page.path).with_file_name(file).display().to_string(),
            };
            let is_there = checkout().join(&target).exists()
                && (anchor.is_empty() || Page::at(&target).anchors().iter().any(|it| it == anchor));
            if !is_there {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert_eq!(broken, [""; 0]);

    let readme = Page::at("README.md");
    for page in pages.iter().filter(|page| page.path != readme.path) {
        assert!(readme.links().any(|link| link == page.path), "{} is not listed", page.path);
    }
}
