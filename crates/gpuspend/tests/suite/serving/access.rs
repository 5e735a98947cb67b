//! What a caller gets who may see only some teams.

use std::collections::BTreeMap;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName};
use serde_json::Value;

use super::PAGES;
use crate::billing::stored;
use crate::support::prometheus::client_builder;
use crate::support::served::Served;
use crate::support::{Sandbox, assert_has};

const ADMIN: &str = "the-token-of-the-server";
const SEARCH: &str = "the-token-of-team-search";
/// Both teams waste, serve a model, and share a node, a pool and a namespace. All that is the other's is called `zebra`.
const FLEET: &str = r#"
    hours = 360
    node = [{ gpus = 8 }, { name = "zebra-node", pool = "zebra-pool", gpus = 2 }]
    pod = [
      { name = "search/api", gpus = [0], util = 60, labels = { team = "search" }, serves = { model = "own-model" } },
      { name = "common/notebook", gpus = [1], util = 0, kind = "StatefulSet", labels = { team = "search" } },
      { name = "common/zebra-notebook", gpus = [2, 3], util = 0, kind = "StatefulSet", labels = { team = "zebra" } },
      { name = "zebra/zebra-job", gpus = [4], util = 0, kind = "Job", hours = [200, 211], ends = "Failed", labels = { team = "zebra" } },
      { name = "zebra/zebra-api", node = "zebra-node", gpus = [0, 1], util = 9, labels = { team = "zebra" }, serves = { model = "zebra-model" } },
    ]"#;
const SETTINGS: &str = r#"
    price = [{ gpu_hour = 1.37 }]
    budget = [{ team = "zebra", monthly = 4321 }, { team = "search", monthly = 100 }]
    [access]
    groups_header = "X-Groups"
    admin_groups = ["finance"]
    viewer = [{ teams = ["search"], group = "searchers", token_file = "search.token" }, { teams = ["zebra"], group = "zebras" }]
"#;
/// What is tried beside the links that the pages have.
const QUERIES: [&str; 8] = [
    "",
    "by=team,workload,model,node,pool",
    "where=team!%3Dsearch",
    "namespace=common",
    "share_unallocated=true",
    "subject=node/n1",
    "month=2026-11",
    "question=cost+by+workload",
];

fn served() -> (Sandbox, Served) {
    let sandbox = stored(FLEET, SETTINGS);
    sandbox.write("token", ADMIN);
    sandbox.write("search.token", format!("{SEARCH}\r\n"));
    let flags = "--store history --from 2026-11-09 --to 2026-11-16 --behind-proxy --auth-token-file token";
    let served = Served::start(&sandbox, &mut Served::command(&sandbox, flags));
    (sandbox, served)
}

fn send_always(served: &mut Served, name: HeaderName, value: &str) {
    let headers = HeaderMap::from_iter([(name, value.parse().unwrap())]);
    served.client = client_builder().tls_certs_only([]).default_headers(headers).build().unwrap();
}

/// The status and the body of every route and page, and of one link of each form on those pages.
fn walk(served: &Served) -> BTreeMap<String, (u16, String)> {
    let openapi = served.json("openapi.json");
    let routes = openapi["paths"].as_object().unwrap().keys().map(|path| &path[1..]);
    let paths = routes.chain(PAGES).chain(["report.html", "timeline", "ask", "mcp", "team"]);
    let mut waiting: Vec<String> = paths.flat_map(|path| QUERIES.map(|query| format!("{path}?{query}"))).collect();
    waiting.extend(["ask?question=notebook", "ask?question=e", "ask?question=zebrra+cost"].map(String::from));
    let (mut replies, mut forms) = (BTreeMap::new(), Vec::new());
    while let Some(target) = waiting.pop() {
        let (status, body) = served.settled(&target);
        for link in body.split("href=\"").skip(1).filter_map(|rest| Some(rest.split_once('"')?.0.replace("&amp;", "&")))
        {
            // Other windows would each be read anew.
            let form: Vec<String> =
                link.split(['?', '&']).map(|part| part.split('=').next().unwrap().to_owned()).collect();
            if form.len() <= 3
                && !link.contains([':', '#'])
                && !link.contains("window=")
                && !link.contains("-month")
                && !forms.contains(&form)
            {
                forms.push(form);
                waiting.push(link);
            }
        }
        replies.insert(target, (status, body));
    }
    replies
}

#[test]
fn no_route_shows_a_name_or_a_figure_of_another_team() {
    let (_sandbox, mut served) = served();
    send_always(&mut served, AUTHORIZATION, &format!("Bearer {ADMIN}"));
    let (all, teams) = (served.json("audit"), served.json("cost?by=team"));
    let rows = teams["rows"].as_array().unwrap();
    let cost_of = |team: &str| rows.iter().find(|row| row["key"]["team"] == team).unwrap()["cost"].clone();
    // A figure is shown to the cent or to the dollar, and JSON drops a last zero.
    let dollars = |cost: &Value| [cost.to_string(), format!("${:.0}", cost.as_f64().unwrap())];
    let figures = [&cost_of("zebra"), &all["total"]["cost"], &all["waste"]["cost"]].map(dollars);
    let secrets: Vec<&str> = figures.iter().flatten().map(String::as_str).chain(["zebra", "4321"]).collect();
    let shown = |body: &str| -> Vec<&str> {
        let body = body.replace(',', "");
        secrets.iter().copied().filter(|secret| body.contains(secret)).collect()
    };
    // These also fill the cache with the whole fleet's answers.
    let for_admin = ["api/v1/audit?", "api/v1/cost?", "teams?", "report.html?"].map(|target| served.text(target));
    assert_eq!(shown(&for_admin.concat()), secrets);

    send_always(&mut served, AUTHORIZATION, &format!("Bearer {SEARCH}"));
    let replies = walk(&served);
    for (target, (status, body)) in &replies {
        assert!(shown(body).is_empty() && *status < 500, "/{target} has status {status} and {:?}: {body}", shown(body));
    }
    let status = |path: &str| replies[&format!("{path}?")].0;
    assert_eq!(
        ["", "explore", "findings", "compare", "forecast", "report.html", "api/v1/cost.csv"].map(status),
        [200; 7]
    );
    assert_eq!(["plan", "cards", "metrics", "mcp", "api/v1/manifests", "api/v1/doctor"].map(status), [403; 6]);
    assert_eq!(served.json("audit")["total"]["cost"], cost_of("search"));
    assert_has(&served.text("findings?rule=idle-gpu"), &["common/notebook", "audit.csv?rule=idle-gpu"]);
    assert_eq!(served.settled("team?name=quagga").0, 403);
    assert_has(&served.settled("api/v1/statement?month=2026-01").1, &["the whole fleet has the cause"]);
    let with_header = served.request("api/v1/cost.csv?by=team").header("X-Groups", "finance").send().unwrap();
    assert_eq!(shown(&with_header.text().unwrap()), [""; 0]);
    // Another team's workload is answered as one that does not exist.
    let about = |name: &str| served.settled(&format!("api/v1/inspect?subject={name}")).1.replace(name, "");
    assert_eq!(about("zebra-api"), about("quagga-ui"));
}

#[test]
fn a_timeline_that_another_team_has_a_part_in_is_refused() {
    let fleet = "hours = 4
        node = [{ gpus = 2 }]
        pod = [
          { name = 'a/moved', uid = 'one', gpus = [0], hours = [0, 2], labels = { team = 'zebra' } },
          { name = 'a/moved', uid = 'one', gpus = [0], hours = [2, 4], labels = { team = 'search' } },
        ]";
    let sandbox =
        stored(fleet, "[access]\ngroups_header = 'X-Groups'\nviewer = [{ teams = ['search'], group = 'searchers' }]");
    let mut served = Served::start(&sandbox, &mut Served::command(&sandbox, "--store history --behind-proxy"));
    send_always(&mut served, HeaderName::from_static("x-groups"), "searchers");
    assert_eq!(served.json("cost")["total"]["gpu_hours"], 2.0);
    assert_eq!(served.settled("api/v1/inspect?subject=pod/moved").0, 403);
}

#[test]
fn a_proxys_groups_choose_the_teams() {
    let (_sandbox, mut served) = served();
    assert_eq!(served.get("api/v1/cost").0, 401);
    let mut teams_of = |groups: &str| {
        send_always(&mut served, HeaderName::from_static("x-groups"), groups);
        let (status, body) = served.settled("api/v1/cost.csv?by=team");
        (status, ["\nsearch,", "\nzebra,", "\n(unallocated),"].map(|team| body.contains(team)))
    };
    assert_eq!(teams_of("staff, searchers"), (200, [true, false, false]));
    assert_eq!(teams_of("zebras,searchers"), (200, [true, true, false]));
    assert_eq!(teams_of("searchers,finance"), (200, [true; 3]));
    assert_eq!(teams_of("staff"), (403, [false; 3]));
    assert_eq!(teams_of(""), (403, [false; 3]));
}

#[test]
fn settings_that_would_show_everything_to_anyone_are_refused() {
    for (settings, problem) in [
        ("viewer = [{ teams = ['a'], token_file = 'token' }]", "Give the server a token of its own"),
        ("groups_header = 'X-Groups'", "needs --behind-proxy"),
        ("admin_groups = ['finance']", "groups need `groups_header`"),
    ] {
        let sandbox = Sandbox::with_settings(&format!("[access]\n{settings}"));
        sandbox.write("token", SEARCH);
        sandbox.run("serve --demo --listen 127.0.0.1:0").assert_error(2, &[problem]);
    }
}
