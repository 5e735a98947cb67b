//! The dashboard and the reports in a real browser.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::read_to_string;

use serde_json::Value;
use zip::ZipArchive;

use super::{MARKUP, PAGES, two_days};
use crate::support::browser::Browser;
use crate::support::served::Served;
use crate::support::{Sandbox, assert_has};

/// `shown` is `figure`, to its last digit. `slack` is in units of that digit.
#[track_caller]
fn assert_near(shown: &str, figure: &Value, slack: f64) {
    let digits: String = shown.chars().filter(|letter| letter.is_ascii_digit() || *letter == '.').collect();
    let unit = 0.1_f64.powi(digits.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32));
    let figure = figure.as_f64().unwrap() * if shown.ends_with('%') { 100.0 } else { 1.0 };
    assert!((digits.parse::<f64>().unwrap() - figure).abs() <= unit * slack + 1e-9, "{shown} is shown for {figure}");
}

#[track_caller]
fn assert_shows(shown: &str, figure: &Value) {
    assert_near(shown, figure, 0.5);
}

/// Figures that add up to a total are rounded so that they still do.
#[track_caller]
fn assert_parts<'a>(shown: &[String], figures: impl IntoIterator<Item = &'a Value>) {
    let figures: Vec<&Value> = figures.into_iter().collect();
    assert!(!shown.is_empty() && shown.len() == figures.len(), "{shown:?} are shown for {figures:?}");
    shown.iter().zip(figures).for_each(|(shown, figure)| assert_near(shown, figure, 1.0));
}

fn each<'a>(list: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    list.as_array().unwrap().iter().map(move |item| &item[field])
}

#[track_caller]
fn assert_is_of(browser: &Browser, audit: &Value) {
    let tiles = browser.texts(".figure");
    assert_shows(&tiles[0], &audit["total"]["cost"]);
    assert_shows(&tiles[1], &audit["waste"]["cost"]);
    assert_shows(&tiles[2], &audit["kpis"]["gpu_utilization"]["value"]);
    let buckets = browser.texts(".buckets > li > span:first-of-type");
    let costs = buckets.iter().map(|bucket| &audit["buckets"][bucket.lines().next().unwrap()]["cost"]);
    assert_parts(&browser.texts(".buckets strong"), costs);
}

#[track_caller]
fn assert_fits_a_phone(browser: &Browser) {
    browser.resize(390);
    let is_wider = "return document.documentElement.scrollWidth > document.documentElement.clientWidth";
    assert_eq!(browser.script(is_wider, &[]), false, "{}", browser.url());
    browser.resize(1440);
}

#[test]
fn a_drill_down_a_what_if_and_a_download_have_the_figures_of_the_json() {
    let (sandbox, mut browser) = (Sandbox::new(), Browser::start());
    let served = Served::ready(&sandbox, "--demo");
    browser.open(&served.url);
    assert_is_of(&browser, &sandbox.json("audit --demo"));

    browser.follow("Explore");
    let mut conditions = String::new();
    for key in ["cluster", "team", "workload", "pod"] {
        let cost = sandbox.json(&format!("cost --demo --by {key} {conditions}"));
        assert_shows(&browser.texts(".figure")[0], &cost["total"]["cost"]);
        assert_parts(&browser.texts(".rows td > strong"), each(&cost["rows"], "cost"));
        let names = browser.texts(".rows .name");
        assert_eq!(
            Value::from(names.clone()),
            each(&cost["rows"], "key").map(|row_key| row_key[key].clone()).collect::<Value>()
        );
        let name = names.iter().find(|name| !name.starts_with('(')).unwrap();
        browser.follow(name);
        conditions += &format!(" --where {key}={name}");
    }
    assert_has(&browser.url(), &["/timeline?", "subject=Pod"]);
    assert_fits_a_phone(&browser);

    browser.open(&format!("{}/plan", served.url));
    let whole = sandbox.json("plan --demo");
    assert_shows(&browser.texts(".figure")[0], &whole["monthly_saving"]);
    browser.press(".switch.on", "\n");
    let without = format!("plan --demo --without {}", whole["steps"][0]["id"].as_str().unwrap());
    let less = sandbox.json(&format!("{without} --write expected"));
    assert!(less["monthly_saving"].as_f64() < whole["monthly_saving"].as_f64());
    // The URL alone holds the view.
    browser.open(&browser.url());
    assert_shows(&browser.texts(".figure")[0], &less["monthly_saving"]);
    assert_parts(&browser.texts(".stake"), each(&less["steps"], "monthly_saving"));

    browser.follow("Download manifests");
    let mut archive = ZipArchive::new(File::open(browser.downloaded("gpuspend-plan.zip")).unwrap()).unwrap();
    let file = |place| {
        let file = archive.by_index(place).ok()?;
        Some((file.name().unwrap().replace("gpuspend-plan/", "expected/"), read_to_string(file).unwrap()))
    };
    let files: BTreeMap<String, String> = (0..).map_while(file).collect();
    assert!(files.len() > less["steps"].as_array().unwrap().len());
    files.iter().for_each(|(path, text)| assert_eq!(*text, fs::read_to_string(sandbox.path(path)).unwrap(), "{path}"));
    browser.press(".switch:not(.on)", "\n");
    assert_shows(&browser.texts(".figure")[0], &whole["monthly_saving"]);

    browser.follow("Teams");
    let team = browser.texts(".rows .name").into_iter().find(|name| !name.starts_with('(')).unwrap();
    browser.follow(&team);
    assert_is_of(&browser, &sandbox.json(&format!("audit --demo --where team={team}")));
    for page in PAGES {
        served.text(page);
        browser.open(&format!("{}/{page}", served.url));
        assert_fits_a_phone(&browser);
    }
    assert_eq!(browser.console(), [""; 0]);
}

#[test]
fn each_report_is_one_file_without_scripts() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    for (command, figure) in [
        ("plan", "/monthly_saving"),
        ("statement 2026-11", "/total/cost"),
        ("compare", "/total/after/cost"),
        ("audit", "/total/cost"),
    ] {
        sandbox.run(&format!("{command} --demo --save report.html")).success();
        browser.open(&format!("file://{}", sandbox.path("report.html").display()));
        let document = sandbox.json(&format!("{command} --demo"));
        let tile = usize::from(command == "compare");
        assert_shows(&browser.texts(".figure")[tile], document.pointer(figure).unwrap_or_else(|| panic!("{document}")));
        assert_eq!(browser.texts("script, [src], [href]:not([href^='#'], [href^='data:'])"), [""; 0], "{command}");
        assert_fits_a_phone(&browser);
    }
    assert_is_of(&browser, &sandbox.json("audit --demo"));
    assert_eq!(browser.console(), [""; 0]);
}

#[test]
fn a_label_that_holds_markup_stays_text_and_still_leads_to_its_page() {
    let (sandbox, browser) = (two_days(""), Browser::start());
    let served = Served::ready(&sandbox, "--store history --window 1d");
    sandbox.run("audit --store history --save report.html").success();
    let pages = PAGES.into_iter().filter(|page| *page != "forecast");
    let pages = pages.chain(["timeline?subject=sts/notebook"]).inspect(|page| drop(served.text(page)));
    let file = format!("file://{}", sandbox.path("report.html").display());
    for url in pages.map(|page| format!("{}/{page}", served.url)).chain([file]) {
        browser.open(&url);
        assert_eq!(browser.texts("img"), [""; 0], "{url}");
    }
    browser.open(&format!("{}/teams", served.url));
    browser.follow(MARKUP);
    assert_eq!(browser.texts("h1"), [format!("Team {MARKUP}")]);
    assert_shows(&browser.texts(".figure")[0], &24.into());
    browser.follow("Its workloads");
    assert_has(&browser.texts(".chip")[0], &[MARKUP]);
    browser.press(".ask > input", "<img\n");
    assert_eq!((browser.texts("td .name"), browser.texts("img")), (vec![MARKUP.to_owned()], vec![]));
    assert_eq!(browser.console(), [""; 0]);
}

#[test]
fn the_question_box_answers_or_suggests() {
    let (sandbox, browser) = (two_days(""), Browser::start());
    let served = Served::ready(&sandbox, "--store history");
    browser.open(&format!("{}/?window=2026-11-03", served.url));
    browser.press(".ask > input", "What did search spend?\n");
    assert_eq!(browser.texts(".said"), ["The cost for team search is $48.00."]);
    assert_eq!(browser.console(), [""; 0]);
    assert_fits_a_phone(&browser);

    // The question's team takes the place of the page's.
    assert_has(&served.text("ask?question=what+did+search+spend&where=team%3Dother"), &["$72.00", "are not used"]);

    browser.open(&format!("{}/teams", served.url));
    browser.press(".ask > input", "Which teams waste <b>time</b>?\n");
    assert_has(&browser.texts(".said")[0], &["<b>time</b>"]);
    browser.follow("Which teams waste the most?");
    assert_has(&browser.texts(".said")[0], &[MARKUP, "$48.00"]);
    assert_eq!(browser.texts(".rows td:has(.bar)").len(), 1);
    browser.follow(MARKUP);
    assert_eq!(browser.texts(".rows .name"), ["notebook"]);
}

#[test]
fn a_browser_signs_in_once_and_lands_where_it_was_going() {
    let (sandbox, browser) = (two_days(""), Browser::start());
    sandbox.write("token", "0123456789abcdef\n");
    let served = Served::start(&sandbox, &mut Served::command(&sandbox, "--store history --auth-token-file token"));
    browser.open(&format!("{}/teams?sort=unused", served.url));
    browser.press("#token", "wrong\n");
    assert_eq!(browser.texts("[role=alert]"), ["That token is not known."]);
    browser.press("#token", "0123456789abcdef\n");
    assert_has(&browser.url(), &["/teams?sort=unused"]);
    browser.follow("GPUs");
    assert_eq!(browser.texts(".pages [aria-current]"), ["GPUs"]);
    assert_eq!(browser.script("return document.cookie", &[]), "");
}
