//! The reference of commands, as a page and as a man page.

use clap::{Arg, Command};
use roff::{Roff, bold, roman};

use super::{anchor, assert_current, table};

/// Flags as they are spelled, each with its help.
type Flags = Vec<(String, String)>;

struct Entry {
    name: String,
    about: String,
    usage: String,
    own_flags: Flags,
    /// The groups of flags that it shares with other commands.
    groups: Vec<String>,
}

#[derive(Default)]
struct Reference {
    entries: Vec<Entry>,
    groups: Vec<(String, Flags)>,
}

impl Reference {
    fn new() -> Self {
        let (mut root, mut reference) = (gpuspend::command(), Self::default());
        root.build();
        reference.add_below(&root);
        reference
    }

    fn add_below(&mut self, parent: &Command) {
        for command in parent.get_subcommands().filter(|command| command.get_name() != "help") {
            let mut entry = Entry {
                name: command.get_bin_name().unwrap().trim_start_matches("gpuspend ").to_owned(),
                about: format!("{}.", command.get_about().unwrap()),
                usage: command.clone().render_usage().to_string().replace("Usage: ", "").replace("       ", ""),
                own_flags: Vec::new(),
                groups: Vec::new(),
            };
            for arg in command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help") {
                let Some(group) = arg.get_help_heading().and_then(|heading| heading.split([',', '[']).next()) else {
                    entry.own_flags.push(flag(arg));
                    continue;
                };
                let group = once(&mut entry.groups, group.trim().to_owned(), String::eq).clone();
                once(&mut once(&mut self.groups, (group, Vec::new()), |a, b| a.0 == b.0).1, flag(arg), |a, b| a == b);
            }
            self.entries.push(entry);
            self.add_below(command);
        }
    }
}

/// The item of `all` that is the same as `new`, which is added if there is none.
fn once<T>(all: &mut Vec<T>, new: T, is_same: impl Fn(&T, &T) -> bool) -> &mut T {
    let place = all.iter().position(|known| is_same(known, &new)).unwrap_or_else(|| {
        all.push(new);
        all.len() - 1
    });
    &mut all[place]
}

fn flag(arg: &Arg) -> (String, String) {
    let short = arg.get_short().filter(|_| arg.get_long().is_some()).map(|letter| format!("-{letter}, "));
    let takes_value = arg.get_action().takes_values();
    let listed = |title: &str, all: Vec<String>| {
        (takes_value && !all.is_empty()).then(|| format!("[{title}: {}]", all.join(", ")))
    };
    let help = [
        arg.get_help().map(ToString::to_string),
        listed(
            "one of",
            arg.get_possible_values().iter().map(|possible_value| possible_value.get_name().to_owned()).collect(),
        ),
        listed("default", arg.get_default_values().iter().map(|name| name.display().to_string()).collect()),
        arg.get_env().map(|name| format!("[variable: {}]", name.display())),
    ];
    (format!("{}{arg}", short.unwrap_or_default()), help.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

#[test]
fn the_page_is_current() {
    let Reference { entries, groups } = Reference::new();
    let rows = |flags: &Flags| {
        table(["Argument", "Meaning"], flags.iter().map(|(flag, meaning)| [format!("`{}`", *flag), meaning.clone()]))
    };
    let mut page =
        "# Every command and flag\n\nThis is made from the program. [Commands](../commands.md) explains windows, \
                    keys, filters and formats.\n"
            .to_owned();
    for Entry { name, about, usage, own_flags, groups } in &entries {
        let links: Vec<_> = groups.iter().map(|group| format!("[{group}](#{})", anchor(group))).collect();
        page += &format!(
            "\n## {name}\n\n{about}\n\n```text\n{usage}\n```\n{}\nIt also takes: {}.\n",
            rows(own_flags),
            links.join(", ")
        );
    }
    groups.iter().for_each(|(name, flags)| page += &format!("\n## {name}\n{}", rows(flags)));
    assert_current("docs/reference/commands.md", &page);
}

#[test]
fn the_man_page_is_current() {
    let (Reference { entries, groups }, root, mut page) = (Reference::new(), gpuspend::command(), Roff::new());
    let list = |page: &mut Roff, flags: &Flags| {
        flags.iter().for_each(|(name, help)| _ = page.control("TP", []).text([bold(name)]).text([roman(help)]))
    };
    page.control("TH", ["GPUSPEND", "1"]).control("SH", ["NAME"]);
    page.text([roman("gpuspend - audit the GPU bill of Kubernetes clusters")]).control("SH", ["SYNOPSIS"]);
    page.text([bold("gpuspend"), roman(" COMMAND [OPTIONS]")]).control("SH", ["DESCRIPTION"]);
    let after_help = root.get_after_help().unwrap().to_string();
    let (examples, statuses) = after_help.split_once("\n\nExit status: ").unwrap();
    page.text([roman(root.get_about().unwrap().to_string())]).control("PP", []).control("nf", []);
    page.text([roman(examples)]).control("fi", []).control("SH", ["COMMANDS"]);
    for Entry { usage, about, own_flags, groups, .. } in &entries {
        page.control("SS", usage.lines().take(1))
            .text([roman(format!("{about} It also takes: {}.", groups.join(", ")))]);
        list(&mut page, own_flags);
    }
    page.control("SH", ["SHARED OPTIONS"]);
    groups.iter().for_each(|(name, flags)| list(page.control("SS", [name.as_str()]), flags));
    page.control("SH", ["EXIT STATUS"]).text([roman(statuses)]);
    assert_current("docs/reference/gpuspend.1", &page.render());
}
