//! The docs that are made from the program. `UPDATE_DOCS=1 cargo test docs` writes them anew.

use std::{env, fs};

use settings::Settings;

use crate::support::{Sandbox, repository};

fn assert_current(path: &str, content: &str) {
    let path = repository().join(path);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, content).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == content,
        "{} is stale: run UPDATE_DOCS=1 cargo test docs",
        path.display()
    );
}

#[test]
fn the_schemas_are_current() {
    for (name, schema) in report::documents::schemas() {
        let path = format!("docs/schemas/{}.json", name.trim_start_matches("gpuspend.").replace('/', "."));
        assert_current(&path, &(serde_json::to_string_pretty(&schema).unwrap() + "\n"));
    }
}

#[test]
fn the_page_of_rules_is_current() {
    assert_current("docs/rules.md", &Sandbox::new().run("explain --all -o markdown").success());
}

#[test]
fn the_readmes_picture_is_real_output() {
    let output = Sandbox::new().command("audit --demo").env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    let report = String::from_utf8(output).unwrap();
    let first_screen = report[..report.find("Who paid").unwrap()].rsplit_once("\n\n").unwrap().0;
    let picture =
        anstyle_svg::Term::new().min_width_px(690).render_svg(&format!("$ gpuspend audit --demo\n{first_screen}"));
    assert_current("docs/audit.svg", &picture);
}

#[test]
fn the_settings_in_the_manual_are_valid() {
    let page = fs::read_to_string(repository().join("docs/settings.md")).unwrap();
    let examples: Vec<&str> = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!examples.is_empty());
    examples.into_iter().for_each(|example| drop(Settings::parse(example).unwrap()));
}
