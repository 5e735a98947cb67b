//! Work in the dashboard, by clicks and keys, on a desktop and on a phone.

use super::{PAGES, WIDTHS, two_days};
use crate::billing::stored;
use crate::support::browser::{Browser, RIGHT, SHIFT};
use crate::support::served::Served;
use crate::support::{Sandbox, assert_has};

/// Does `work` at each width, from the page `start`.
fn at_each_width(served: &Served, start: &str, work: impl Fn(&Browser)) {
    let browser = Browser::start();
    // The test decides when a page's timer is due.
    browser.preload("window.setInterval = action => { window.whenDue = action }");
    served.text(start);
    for width in WIDTHS {
        browser.resize(width);
        browser.open(&format!("{}/{start}", served.url));
        work(&browser);
        assert_eq!(browser.console(), [""; 0]);
    }
}

fn first_figure(browser: &Browser) -> String {
    browser.texts(".figure").remove(0)
}

#[test]
fn a_window_and_a_filter_are_chosen_and_then_kept_by_every_link() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    served.text("?from=2026-11-03&to=2026-11-04");
    at_each_width(&served, "teams", |browser| {
        browser.click(".menu:has([name=from]) > summary");
        browser.press("[name=from]", "11032026");
        browser.press("[name=last_day]", "11032026\n");
        assert_eq!(first_figure(browser), "$96.00");
        browser.click(".menu:has([name=filter_key]) > summary");
        browser.press("[name=filter_value]", "search\n");
        assert_eq!(first_figure(browser), "$48.00");

        // The controls change the window and the filters, and a download takes only what its route can use.
        let dropping = "return [...document.querySelectorAll('a[href]')]
            .filter(link => !link.closest('.controls, .skip')).map(link => link.getAttribute('href'))
            .filter(url => !url.startsWith('api/') && !['from=2026-11-03', 'where=team%3Dsearch'].every(part => url.includes(part)))";
        for page in PAGES.into_iter().filter(|page| !["forecast", "compare", "statement"].contains(page)) {
            browser.click(&format!(".pages > [href^='{}?']", if page.is_empty() { "./" } else { page }));
            assert_eq!(browser.script(dropping, &[]), serde_json::json!([]), "/{page}");
        }
        assert_has(&browser.texts(".chip")[0], &["team=search", "not used here"]);
        browser.follow("Teams");
        browser.click(".chip > a");
        assert_eq!(first_figure(browser), "$96.00");
        assert_eq!(browser.texts(".chip"), [""; 0]);
        browser.follow("7d");
        assert!(browser.url().ends_with("/teams?window=7d"));
    });
}

#[test]
fn tables_sort_and_page() {
    let pod =
        |gpu: u32| format!("{{ name = 'a/p{gpu}', gpus = [{gpu}], util = {}, hours = [0, {}] }}", 99 - gpu, 1 + gpu);
    let pods: Vec<String> = (0..60).map(pod).collect();
    let fleet = format!("hours = 60\nnode = [{{ gpus = 60 }}]\npod = [{}]", pods.join(", "));
    let sandbox = stored(&fleet, "[[price]]\ngpu_hour = 100");
    let served = Served::ready(&sandbox, "--store history");
    served.text("statement?month=2026-11");
    at_each_width(&served, "explore?where=namespace%3Da", |browser| {
        let ends = |selector: &str| {
            let names: Vec<String> = browser.texts(selector);
            (names[0].clone(), names.len())
        };
        browser.follow("pod");
        assert_eq!(ends(".rows .name"), ("p59".to_owned(), 50));
        browser.follow("Next");
        assert_eq!(ends(".rows .name"), ("p9".to_owned(), 10));
        browser.follow("Cost");
        assert_eq!(ends(".rows .name"), ("p0".to_owned(), 50));
        assert_eq!(browser.texts("[aria-sort=ascending]"), ["Cost"]);

        // The script orders the tables that a page has whole, by their numbers and not by their letters.
        browser.open(&format!("{}/?window=2026-11-02", served.url));
        let (title, first_row) =
            ("table:has(.name) th:last-child > .order", "table:has(.name) tbody > :first-child .name");
        browser.click(title);
        let largest_first = browser.texts(first_row);
        browser.click(title);
        let least_first = browser.texts(first_row);
        assert_ne!(largest_first, least_first);
        browser.leave_by(|| drop(browser.script("location.reload()", &[])));
        assert_eq!(browser.texts(first_row), least_first);
    });
}

#[test]
fn the_box_takes_a_name_to_its_page_and_keeps_what_is_typed() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    at_each_width(&served, "", |browser| {
        browser.press(".ask > input", "sea");
        browser.script("window.isKept = true; window.whenDue()", &[]);
        browser.press(".ask > input", "rch");
        assert_eq!(browser.script("return window.isKept", &[]), true);
        browser.press(".ask > input", "\n");
        assert_eq!(browser.texts("h1"), ["Team search"]);
        // With nothing typed, it does load again.
        browser.leave_by(|| drop(browser.script("window.whenDue()", &[])));
        for (typed, title) in
            [("Notebook", "lab/notebook"), ("n1", "n1"), ("search/index", "search/index"), ("noteb", "Found")]
        {
            browser.press(".ask > input", &format!("{typed}\n"));
            assert_eq!(browser.texts("h1"), [title]);
        }
        browser.follow("lab/notebook");
        assert_eq!(first_figure(browser), "$48.00");
    });
}

#[test]
fn a_chart_shows_its_values_and_zooms() {
    let sandbox = two_days("");
    let served = Served::ready(&sandbox, "--store history");
    for zoomed in
        ["from=2026-11-03T01:00:00Z&to=2026-11-03T03:00:00Z", "from=2026-11-03T06:00:00Z&to=2026-11-03T12:00:00Z"]
    {
        served.text(&format!("?{zoomed}"));
    }
    at_each_width(&served, "?window=2026-11-03", |browser| {
        let start = browser.url();
        browser.press(".explorable", RIGHT);
        assert_has(&browser.texts(".tip")[0], &["01:00", "idle $1.00"]);
        browser.press(".explorable", &format!("{SHIFT}{RIGHT}\n"));
        assert_eq!(first_figure(browser), "$8.00");

        browser.open(&start);
        browser.drag(".explorable", &[6.5 / 24.0]);
        assert_has(&browser.texts(".tip")[0], &["06:00"]);
        browser.leave_by(|| browser.drag(".explorable", &[6.5 / 24.0, 11.5 / 24.0]));
        assert_eq!(first_figure(browser), "$24.00");
    });
}

#[test]
fn an_idle_gpu_leads_to_its_holder_and_a_free_one_to_its_node() {
    let fleet = "hours = 4
        node = [{ gpus = 2 }]
        pod = [
          { name = 'a/earlier', gpus = [0, 1], util = 2, hours = [0, 1] },
          { name = 'b/holder', gpus = [0], util = 0, hours = [1, 4] },
        ]";
    let sandbox = stored(fleet, "[[price]]\ngpu_hour = 1");
    let served = Served::ready(&sandbox, "--store history");
    at_each_width(&served, "cards?from=2026-11-02&to=2026-11-02T04:00:00Z", |browser| {
        browser.drag(".squares > a", &[0.5]);
        assert_has(&browser.texts(".tip")[0], &["Held by b/holder"]);
        browser.click(".squares > a");
        assert_eq!(browser.texts("h1"), ["b/holder"]);
        browser.follow("GPUs");
        browser.press(".squares > a + a", "\n");
        assert_eq!((browser.texts("h1"), first_figure(browser)), (vec!["n1".to_owned()], "$8.00".to_owned()));
        browser.drag(".explorable", &[0.9]);
        assert_has(&browser.texts(".tip")[0], &["1 requested", "1 unallocated"]);
    });
}

#[test]
fn a_team_sees_its_own_rows_its_pools_and_what_waste_and_unused_mean() {
    let sandbox = Sandbox::new();
    let served = Served::ready(&sandbox, "--demo");
    at_each_width(&served, "teams", |browser| {
        let row = browser.texts(".rows tr:has([href$='name=labs']) > td");
        browser.follow("labs");
        let (page, tiles) = (browser.texts("main").remove(0), browser.texts(".figure"));
        assert_eq!([&tiles[0], &tiles[1]], [&row[2], &row[5]]);
        assert_has(&page, &["Findings about its pools", "notebooks", "Unused is waste, and"]);
        assert!(
            !["assistant", "pretraining", "Llama", "image-scan"].iter().any(|other| page.contains(other)),
            "{page}"
        );
        browser.follow("Its workloads");
        assert_eq!(browser.texts(".figure")[1], row[6]);
        assert_has(&browser.texts(".tile")[1], &[&format!("{} of waste", row[5])]);
    });
}

#[test]
fn switching_a_step_off_shows_what_takes_its_place() {
    let sandbox = Sandbox::new();
    let served = Served::ready(&sandbox, "--demo");
    let whole = served.json("plan");
    let ids = |plan: &serde_json::Value| -> Vec<String> {
        plan["steps"].as_array().unwrap().iter().map(|step| step["id"].as_str().unwrap().to_owned()).collect()
    };
    let with_successor = |(place, id): (usize, String)| {
        let successor =
            ids(&served.json(&format!("plan?without={id}"))).into_iter().find(|other| !ids(&whole).contains(other));
        successor.map(|successor| (place, successor))
    };
    let (place, successor) = ids(&whole).into_iter().enumerate().find_map(with_successor).unwrap();
    at_each_width(&served, "plan", |browser| {
        assert_eq!(browser.texts(".additions"), [""; 0]);
        browser.click(&format!("tr:nth-child({} of :has(.switch)) .switch", place + 1));
        assert_has(&browser.texts(".additions .entries")[0], &[successor.split(':').next().unwrap(), " risk"]);
    });
}
