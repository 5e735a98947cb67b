//! The manual is true. `UPDATE_DOCS=1 cargo test docs` writes anew the parts that are made from the program.

mod commands;
mod examples;
mod settings;

use std::path::PathBuf;
use std::{env, fs};

use platform::WorkloadKind;

use crate::support::control_plane::plural;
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

/// Every page, from the repository's root.
fn pages() -> Vec<PathBuf> {
    let within = |folder: &'static str| {
        let names = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        names
            .map(move |name| PathBuf::from(folder).join(name))
            .filter(|path| path.extension().is_some_and(|name| name == "md"))
    };
    ["", "docs", "docs/platforms", "docs/reference"].into_iter().flat_map(within).collect()
}

/// The content of each code block in `language`.
fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// What a link calls the section with this title.
fn anchor(title: &str) -> String {
    title
        .to_lowercase()
        .replace(' ', "-")
        .replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
}

/// A Markdown table after a blank line, or nothing if it has no rows.
fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    };
    let body: String = rows.into_iter().map(line).collect();
    if body.is_empty() { body } else { format!("\n{}|{}\n{body}", line(titles.map(str::to_owned)), "---|".repeat(N)) }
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
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages().into_iter().map(|path| repository().join(path)) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = |text: String| {
                text.lines()
                    .filter(|line| line.starts_with('#'))
                    .any(|heading| anchor(heading.trim_matches(['#', ' '])) == section)
            };
            if !target.exists() || !(section.is_empty() || fs::read_to_string(target).is_ok_and(has_section)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_shipped_roles_list_the_owners_in_the_table() {
    const HEADING: &str = "  # The usual owners of pods.\n";
    let rule = |group: &[&WorkloadKind]| {
        let (name, resources) = (group[0].group, group.iter().map(|row| plural(row.kind)).collect::<Vec<_>>());
        format!("  - {{ apiGroups: [{name}], resources: [{}], verbs: [list] }}\n", resources.join(", "))
    };
    let owners: Vec<_> = WorkloadKind::owners().collect();
    let rules: String = owners.chunk_by(|row, next| row.group == next.group).map(rule).collect();
    for path in ["deploy/rbac.yaml", "deploy/chart/templates/rbac.yaml"] {
        let role = fs::read_to_string(repository().join(path)).unwrap();
        let (before, rest) = role.split_once(HEADING).unwrap();
        assert_current(path, &format!("{before}{HEADING}{rules}\n{}", rest.split_once("\n\n").unwrap().1));
    }
}
