//! `ask`, from the question to the sentence. How questions are read is tested in the crate `questions`.

mod mcp;
mod model;

use serde_json::json;

use crate::serving::{MARKUP, two_days};
use crate::support::served::Served;
use crate::support::{Outcome, Sandbox, assert_has, assert_same};

fn ask(sandbox: &Sandbox, question: &str, flags: &str) -> Outcome {
    Outcome::of(sandbox.command(&format!("ask --store history {flags}")).arg(question))
}

#[test]
fn the_answer_is_that_of_its_command_and_the_sentence_has_its_figures() {
    let (sandbox, window) = (two_days("[[budget]]\nteam = 'search'\nmonthly = 10"), "--window 2026-11-03");
    for (question, words) in [
        ("What did search spend?", "The cost for team search is $48.00."),
        ("What do we spend except on search?", "is $24.00. That also leaves out the time that no pod held."),
        ("How much are we wasting?", "is $48.00, or 50% of $96.00."),
        ("What share of the cost is search?", "has 50% of the cost: $48.00 of $96.00."),
        ("How many GPUs are idle?", "idle GPUs is 1, which cost $24.00."),
        ("How many GPU hours did search use?", "48.0 GPU-hours"),
        ("What does a GPU cost per hour?", "is $1.00."),
        (
            "How many pods are above 50% utilization?",
            "That is 2 pods, in the whole window. Together, the cost is $48.00.",
        ),
        ("Which namespace is the busiest?", "highest for search (60%), then lab (0%)."),
        ("Which is the cheapest namespace?", "lowest for lab ($24.00), then search ($48.00)."),
        ("Which namespaces spent over $30?", "One namespace fits that, by the cost: search ($48.00)."),
        ("Which namespaces spent over $48?", "No namespace fits that."),
        ("Which pods are idle?", "One pod fits that"),
        ("Which GPUs are idle?", "There is 1 finding of idle-gpu: lab/notebook ($24.00)."),
        ("What does a request cost?", "is not known"),
        ("Why did search go up?", "rose by $24.00, from $24.00 to $48.00"),
        ("Why did search go down?", "rose by $24.00"),
        ("Tell me about notebook", "StatefulSet lab/notebook cost $24.00, and was 0% utilized."),
        ("What would we save on spot?", "saves nothing"),
        ("Give me an overview", "GPUs cost $96.00, of which $48.00 was waste."),
        ("What share of the cost does each namespace have?", "search 50%"),
        ("How many GPUs are in use?", "GPUs is 3,"),
        ("What data is missing?", "Of the optional ones, these are incomplete"),
    ] {
        let asked = ask(&sandbox, question, &format!("{window} -o json")).json();
        assert_has(asked["sentence"].as_str().unwrap(), &[words]);
        let command: Vec<String> = serde_json::from_value(asked["command"].clone()).unwrap();
        let flags = format!("--store history {window} -o json");
        let direct = Outcome::of(sandbox.command("").args(command).args(flags.split(' '))).json();
        assert_same(question, &asked["answer"], &direct);
    }
    assert_has(
        &ask(&sandbox, "Is search over budget in November 2026?", "").success(),
        &["is over the budget of search"],
    );
}

#[test]
fn every_example_is_answered_for_the_demo() {
    let sandbox = Sandbox::new();
    let served = Served::ready(&sandbox, "--demo");
    for question in questions::EXAMPLES {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("question", question).finish();
        let asked = served.json(&format!("ask?{query}"));
        let schema = format!("gpuspend.{}/v1", asked["command"][0].as_str().unwrap());
        assert_eq!(asked["answer"]["schema"], schema, "{question}");
    }
    let asked = served.json("ask?question=What+does+a+million+tokens+cost+on+%60chat%60");
    let price = asked["answer"]["total"]["units"]["cost_per_1k_tokens"].as_f64().unwrap() * 1000.0;
    assert_has(asked["sentence"].as_str().unwrap(), &[&format!("for workload chat cost ${price:.2}")]);
    assert_has(
        &served.json("ask?question=spend+in+the+last+90+days")["notes"].to_string(),
        &["shorter than was asked for"],
    );
    assert_has(&served.json("ask?question=cost+of+support")["notes"].to_string(), &["pool support"]);
}

#[test]
fn what_is_not_understood_is_named_and_nothing_is_printed() {
    let sandbox = two_days("");
    ask(&sandbox, "What did serch spend?", "").assert_error(2, &["`serch`", "Did you mean:\n  What did search spend?"]);
    ask(&sandbox, "Cost by \u{1b}[31mcolour", "").assert_error(2, &["colour"]);
    assert!(!ask(&sandbox, "Cost by \u{1b}[31mcolour", "").stderr.contains('\u{1b}'));
    ask(&sandbox, &"cost ".repeat(200), "").assert_error(2, &["500 characters"]);
    // This is refused before any source is looked for.
    Sandbox::new().run("ask delete the idle notebooks").assert_error(2, &["`delete`", "only reads"]);
}

#[test]
fn flags_win_over_the_window_and_narrow_the_question() {
    let sandbox = two_days("");
    let question = "What did search spend on 2026-11-03?";
    let asked = ask(&sandbox, question, "-o json").json();
    assert_eq!(
        (&asked["answer"]["total"]["cost"], &asked["command"][5], &asked["notes"]),
        (&json!(48.0), &json!("--window"), &json!([]))
    );
    let overruled = ask(&sandbox, question, "--window 2026-11-02 -o json");
    assert_has(&overruled.stderr, &["flags win over the window in the question"]);
    assert_eq!(overruled.json()["answer"]["total"]["cost"], 24.0);
    assert_eq!(ask(&sandbox, question, "--where workload=api -o json").json()["answer"]["total"]["cost"], 24.0);
    ask(&sandbox, question, "--where team=other").assert_error(2, &["both a flag and the question choose a team"]);
}

#[test]
fn a_name_that_holds_markup_is_quoted_for_the_shell() {
    let sandbox = two_days("");
    let text = ask(&sandbox, &format!("What did `{MARKUP}` spend?"), "-o markdown").success();
    let line = text.lines().find_map(|line| line.strip_prefix("gpuspend ")).unwrap();
    let mut shell = std::process::Command::new("/bin/sh");
    let words =
        Outcome::of(shell.env_clear().current_dir(sandbox.path("")).args(["-c", &format!("printf '%s\\n' {line}")]))
            .success();
    assert_eq!(words.lines().last(), Some(&*format!("team={MARKUP}")));
}
