//! Bills, statements, comparisons and gates.

use std::fmt::Write;
use std::fs;

use app::Round;
use loader::HistoryStore;
use model::{Millis, Span, Time};
use serde_json::{Value, json};
use settings::Settings;
use synth::START;

use crate::support::{Sandbox, assert_has, costs, duckdb, fleet, gap_codes, gap_text, published};

const FLEET: &str = r#"
    hours = 48
    scrape_seconds = 150
    node = [
        { name = "a", gpus = 4, provider_id = "aws:///us-east-1a/i-aaa" },
        { name = "b", gpus = 2, provider_id = "aws:///us-east-1a/i-bbb" },
        { name = "c", provider_id = "aws:///us-east-1a/i-ccc" },
    ]
    pod = [
        { name = "web/rank", node = "a", gpus = [0, 1], labels.team = "search" },
        { name = "web/index", node = "c", labels.team = "search" },
        { name = "ml/train", node = "a", gpus = [2], hours = [24, 49], labels.team = "vision" },
        { name = "ml/bid", node = "b", labels.team = "=ads" },
    ]
"#;
const SETTINGS: &str = "price = [{ gpu_hour = 1 }]\nbudget = [{ team = 'search', monthly = 400 }]";
const WINDOW: &str = "--store history --from 2026-11-02 --to 2026-11-04";
const FOCUS: &str = "ChargePeriodStart,ChargePeriodEnd,BillingCurrency,ChargeCategory,ResourceId,ChargeDescription,ConsumedQuantity,\
                     ConsumedUnit,BilledCost,EffectiveCost,CommitmentDiscountId,CommitmentDiscountStatus";
const CUR: &str = "lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/CurrencyCode,lineItem/LineItemType,lineItem/ResourceId,\
                   lineItem/UsageType,lineItem/UsageAmount,pricing/unit,lineItem/UnblendedCost,savingsPlan/SavingsPlanEffectiveCost,\
                   savingsPlan/SavingsPlanARN,savingsPlan/TotalCommitmentToDate,savingsPlan/UsedCommitment,splitLineItem/ParentResourceId";

/// A sandbox whose store `history` has the fleet.
pub fn stored(text: &str, settings: &str) -> Sandbox {
    stored_for(fleet(text).window(), text, settings)
}

pub fn stored_for(window: Span, text: &str, settings: &str) -> Sandbox {
    let (fleet, sandbox, series_names) =
        (fleet(text), Sandbox::with_settings(settings), loader::series_names(&Settings::default()));
    let archive = HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap();
    let read = |piece| loader::synthetic_piece(&fleet, piece, &series_names, false);
    Round::new(&archive, &series_names).fill(0, window, false, read).unwrap();
    sandbox
}

/// The rows that `of_hour` gives for each of 48 hours.
fn bill(header: &str, of_hour: impl Fn(i64) -> Vec<String>) -> String {
    let mut text = format!("{header}\n");
    for hour in 0..48 {
        let Span { start, end } = Span::starting(START + Millis::HOUR * hour, Millis::HOUR);
        of_hour(hour).iter().for_each(|row| writeln!(text, "{start},{end},USD,{row}").unwrap());
    }
    text
}

/// Node a costs 10 and then 12 an hour, and b has a savings plan. One machine with a GPU is no node.
fn focus() -> String {
    bill(FOCUS, |hour| {
        let rate = if hour < 24 { 10 } else { 12 };
        vec![
            format!("Usage,i-aaa,g5.12xlarge Instance Hour,1,Hours,{rate},{rate},NULL,NULL"),
            "Usage,i-aaa,data transfer,7,GB,0.63,0.63,,".into(),
            "Usage,i-bbb,g5.12xlarge Instance Hour,1,Hours,0,3,plan-1,Used".into(),
            "Usage,plan-1,Unused,0.25,Hours,0,0.25,plan-1,Unused".into(),
            "Purchase,plan-1,Savings plan,1,Hours,3.25,0,plan-1,".into(),
            "Usage,i-zzz,g5.xlarge Instance Hour,1,Hours,0.5,0.5,,".into(),
            "Usage,i-web,m5.large Instance Hour,1,Hours,0.1,0.1,,".into(),
            "Tax,,Tax,,,2,2,,".into(),
        ]
    })
}

fn cur() -> String {
    bill(CUR, |hour| {
        vec![
            format!("Usage,i-aaa,BoxUsage:g5.12xlarge,1,Hrs,{},,,,,", if hour < 24 { 10 } else { 12 }),
            "Usage,i-aaa,DataTransfer-Out-Bytes,7,GB,0.63,,,,,".into(),
            "Usage,i-aaa,EBSOptimized:g5.12xlarge,1,Hrs,0,,,,,".into(),
            "Usage,pod/web/rank,EKS-EC2-GPU-Hours gpu,2,Hrs,5,,,,,i-aaa".into(),
            "SavingsPlanCoveredUsage,i-bbb,BoxUsage:g5.12xlarge,1,Hrs,5,3,plan-1,,,".into(),
            "SavingsPlanNegation,,BoxUsage:g5.12xlarge,1,Hrs,-5,,plan-1,,,".into(),
            "SavingsPlanRecurringFee,,ComputeSP:1yr,1,,3.25,,plan-1,3.25,3,".into(),
            "Usage,i-zzz,BoxUsage:g5.xlarge,1,Hrs,0.5,,,,,".into(),
        ]
    })
}

fn billed() -> Sandbox {
    let sandbox = stored(FLEET, SETTINGS);
    sandbox.write("focus.csv", focus());
    sandbox
}

pub fn by_team(statement: &Value, field: &str) -> Value {
    statement["teams"]
        .as_array()
        .unwrap()
        .iter()
        .map(|team| (team["team"].as_str().unwrap(), team[field].clone()))
        .collect()
}

#[test]
fn a_bill_in_any_format_gives_its_rates_and_reconciles() {
    let sandbox = billed();
    sandbox.write("cur/2026/part-1.csv", cur());
    sandbox.write(
        "excel.csv",
        format!("\u{feff}Exported\r\n\r\n{}", focus().replace(',', ";").replace("0.", "0,").replace("3.25", "3,25")),
    );
    let typed = "SELECT * REPLACE (EffectiveCost::DECIMAL(28, 10) AS EffectiveCost) FROM 'focus.csv'";
    let copies =
        format!("COPY ({typed}) TO 'focus.parquet'; COPY 'cur/2026/part-1.csv' TO 'cur.parquet' (COMPRESSION gzip);");
    duckdb::query(&sandbox, &copies.replace("COPY 'cur/2026/part-1.csv'", "COPY (FROM 'cur/2026/part-1.csv')"));
    for path in ["focus.csv", "excel.csv", "focus.parquet", "cur", "cur.parquet"] {
        let cost = sandbox.json(&format!("cost --by team {WINDOW} --bill {path}"));
        assert_eq!(
            costs(&cost, "team"),
            json!({ "search": 312.0, "vision": 72.0, "=ads": 72.0, "(unallocated)": 264.0 }),
            "{path}"
        );
        let bill = &cost["bill"];
        let parts = ["billed", "matched", "outside_history", "unmatched", "unused_commitment", "unbilled_time"]
            .map(|name| &bill[name]);
        assert_eq!(parts, [708.0, 672.0, 0.0, 24.0, 12.0, 0.0], "{path}");
        assert_eq!([&bill["unmatched_resources"][0]["resource"], &bill["unbilled_nodes"][0]["node"]], ["i-zzz", "c"]);
        assert_eq!(
            (&bill["unbilled"]["cost"], &cost["unused_commitments"]),
            (&json!(48.0), &json!([{ "name": "plan-1", "cost": 12.0 }]))
        );
        assert_eq!(gap_codes(&cost), ["unbilled", "unmatched-bill"]);
    }
    let nodes = &sandbox.json(&format!("prices {WINDOW} --bill focus.csv"))["nodes"];
    assert_eq!(
        json!([nodes[0]["node_hour"], nodes[0]["source"], nodes[1]["committed"], nodes[2]["source"]]),
        json!([11.0, "bill", true, "settings"])
    );
    let text = sandbox.run(&format!("audit {WINDOW} --bill focus.csv")).success();
    assert_has(
        &text,
        &["$708.00", "GPU rows that match no node (1 machine)", "Unused commitments", "Budgets for 2026-11"],
    );
    assert_eq!(text.lines().find(|line| line.chars().count() > 80), None);
}

#[test]
fn the_rows_of_each_cloud_find_their_nodes_and_time_apart_is_shown() {
    let set = "/subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachineScaleSets";
    let sandbox = stored(
        &format!(
            r#"hours = 48
            scrape_seconds = 150
            node = [
                {{ name = "google", provider_id = "gce://project/us-central1-a/gke-1" }},
                {{ name = "named", provider_id = "azure://{set}/one/virtualMachines/3" }},
                {{ name = "spread-0", provider_id = "azure://{set}/two/virtualMachines/0" }},
                {{ name = "spread-1", provider_id = "azure://{set}/two/virtualMachines/1" }},
                {{ name = "late", provider_id = "aws:///us-east-1a/i-late", hours = [0.5, 49] }},
            ]"#
        ),
        "",
    );
    let header = "ChargePeriodStart,ChargePeriodEnd,BillingCurrency,ResourceId,ResourceName,ConsumedQuantity,ConsumedUnit,EffectiveCost,x_SkuDetails";
    let google = "//compute.googleapis.com/projects/1/zones/z";
    let rows = |hour| {
        let mut rows = vec![
            format!("{google}/instances/42,projects/1/instances/gke-1,12,hour,0.5,"),
            format!("{google}/instances/42,projects/1/instances/gke-1,85,gibibyte hour,1.5,"),
            format!("{google}/disks/43,gke-1,100,byte-seconds,9,"),
            format!(r#"{}/one,one,1,Hours,3,"{{""VMName"":""one_3""}}""#, set.to_lowercase()),
            format!("{set}/two,two,2,Hours,8,"),
        ];
        rows.extend((hour < 24).then(|| "i-late,,1,Hours,6,".to_owned()));
        rows
    };
    sandbox.write("bill.csv", bill(header, rows));
    let cost = sandbox.json(&format!("cost --by node {WINDOW} --bill bill.csv"));
    assert_eq!(
        costs(&cost, "node"),
        json!({ "google": 96.0, "named": 144.0, "spread-0": 192.0, "spread-1": 192.0, "late": 285.0 })
    );
    assert_eq!([&cost["bill"]["outside_history"], &cost["bill"]["unbilled_time"]], [3.0, 144.0]);
}

#[test]
fn a_bill_that_would_give_a_wrong_figure_is_refused() {
    let (sandbox, whole) = (billed(), focus());
    sandbox.write("twice/first.csv", &whole);
    let cases = [
        ("euros.csv", whole.replace("USD", "EUR"), "it is in EUR"),
        ("october.csv", whole.replace("2026-11", "2026-10"), "the bill is for 2026-10-02"),
        ("cut.csv", whole[..whole.len() - 12].to_owned(), "cut off"),
        ("american.csv", whole.replace("2026-11-02T00:00:00Z", "11/02/2026"), "line 2: `11/02/2026`"),
        ("no-ids.csv", whole.replace("ResourceId", "Other"), "with resource IDs"),
        ("other.csv", "a,b\n1,2\n".to_owned(), "neither FOCUS nor"),
        ("torn.parquet", "PAR1 and no more".to_owned(), "cut off or damaged"),
        ("twice/second.csv", whole.clone(), "count twice"),
    ];
    for (path, content, cause) in cases {
        sandbox.write(path, content);
        sandbox.run(&format!("cost {WINDOW} --bill {}", path.split('/').next().unwrap())).assert_error(2, &[cause]);
    }
}

#[test]
fn a_commitment_in_the_settings_has_its_unused_part_as_a_row() {
    let commitments = "commitment = [{ hourly = 10, from = 2026-11-03 }, { hourly = 99, match.cluster = 'elsewhere' }]";
    let sandbox = stored(FLEET, &format!("{SETTINGS}\n{commitments}"));
    assert_eq!(
        sandbox.json(&format!("cost {WINDOW}"))["unused_commitments"],
        json!([{ "name": "[[commitment]] number 1", "cost": 72.0 }])
    );
    let statement = sandbox.json("statement 2026-11 --store history");
    assert_eq!([&by_team(&statement, "cost")["(unused commitment)"], &statement["total"]["cost"]], [72.0, 408.0]);
}

#[test]
fn a_statement_ties_to_the_cent_in_every_format() {
    let (sandbox, line) = (billed(), "statement 2026-11 --store history --bill focus.csv");
    let statement = sandbox.json(line);
    let expected = json!({ "search": 492.63, "=ads": 113.68, "vision": 113.69, "(unused commitment)": 12.0 });
    assert_eq!((by_team(&statement, "cost"), &statement["total"]["cost"]), (expected, &json!(732.0)));
    assert_eq!([&statement["total"]["shared_cost"], &by_team(&statement, "budget")["search"]], [264.0, 400.0]);
    let shared = costs(&sandbox.json(&format!("cost --by team --share-unallocated {WINDOW} --bill focus.csv")), "team");
    assert!(shared.as_object().unwrap().iter().all(|(team, cost)| {
        (cost.as_f64().unwrap() - by_team(&statement, "cost")[team].as_f64().unwrap()).abs() < 0.01
    }));
    assert_has(&sandbox.run(&format!("{line} -o markdown")).success(), &["492.63", "732.00"]);
    assert_eq!(sandbox.json(&format!("{line} --where team=vision"))["total"]["cost"], 113.69);

    for flags in ["--save statement.parquet", "--save focus.out -o focus", "--save teams.csv"] {
        sandbox.run(&format!("{line} {flags}")).success();
    }
    let rows = duckdb::query(&sandbox, &duckdb::documented("statements.md"));
    let cents =
        |cost: &Value| (cost.as_f64().unwrap_or_else(|| cost.as_str().unwrap().parse().unwrap()) * 100.0).round();
    assert_eq!(
        rows.as_array().unwrap().iter().map(|row| cents(&row["cost"])).collect::<Vec<_>>(),
        [1200.0, 11368.0, 49263.0, 11369.0]
    );
    let sums = "SELECT (SELECT sum(cost) FROM 'teams.csv') AS teams, (SELECT sum(EffectiveCost) FROM read_csv('focus.out')) AS focus";
    assert_eq!(
        duckdb::query(&sandbox, sums)[0].as_object().unwrap().values().map(cents).collect::<Vec<_>>(),
        [73200.0; 2]
    );
    assert!(!fs::read_to_string(sandbox.path("teams.csv")).unwrap().contains(",=ads"));
    meets_focus(&sandbox, "focus.out");
}

/// Each condition describes a row that FOCUS forbids.
fn meets_focus(sandbox: &Sandbox, path: &str) {
    let never_null = "BilledCost EffectiveCost ListCost ContractedCost BillingAccountId BillingCurrency InvoiceIssuerName ServiceProviderName \
                      HostProviderName ServiceName ServiceCategory ChargeCategory PricingQuantity PricingUnit";
    let mut faults: Vec<String> = never_null.split_whitespace().map(|name| format!("{name} IS NULL")).collect();
    let times = ["BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd"];
    faults.extend(
        times.map(|name| format!(r"NOT regexp_full_match(coalesce({name}, ''), '\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\dZ')")),
    );
    faults.extend(
        [
            "BilledCost::DOUBLE != 0 OR NOT regexp_full_match(EffectiveCost, '-?[0-9.]+')",
            "ChargeCategory != 'Usage' OR ServiceCategory != 'Compute' OR ChargeClass != 'Correction'",
            "ChargePeriodStart >= ChargePeriodEnd OR BillingAccountName = '' OR ChargeDescription = ''",
            "(AllocatedResourceId IS NULL) != (AllocatedResourceName IS NULL)",
            "(AllocatedResourceId IS NULL) = (x_Charge = 'direct')",
            "(AllocatedMethodId IS NULL) != (ResourceId IS NULL) OR NOT json_valid(coalesce(AllocatedTags, '{}'))",
            "abs(ratios - 1) > 1e-9",
        ]
        .map(str::to_owned),
    );
    let ratios = "sum((AllocatedMethodDetails->>'$.Elements[0].AllocatedRatio')::DOUBLE) OVER (PARTITION BY ResourceId, ChargePeriodStart)";
    let sql = format!(
        "SELECT least(count(*), 1) AS has_rows, count(*) FILTER ({}) AS faults FROM (SELECT *, {ratios} AS ratios FROM read_csv('{path}', all_varchar = true))",
        faults.join(" OR ")
    );
    assert_eq!(duckdb::query(sandbox, &sql), json!([{ "has_rows": 1, "faults": 0 }]));
}

#[test]
fn a_closed_month_stays_and_its_correction_shows_in_the_next() {
    let sandbox = billed();
    let closed = sandbox.run("statement 2026-11 --store history --bill focus.csv --close --partial").success();
    let formats = || {
        ["table", "json", "markdown", "csv", "focus"]
            .map(|output| sandbox.run(&format!("statement 2026-11 --store history -o {output}")).success())
    };
    let (before, next) = (formats(), |flags: &str| sandbox.json(&format!("statement 2026-12 --store history {flags}")));
    assert_eq!((&before[0], &next("--bill focus.csv")["total"]["cost"]), (&closed, &json!(0.0)));

    sandbox.write("gpuspend.toml", "price = [{ gpu_hour = 2, from = 2026-11-01 }]");
    assert_eq!(formats(), before);
    assert_eq!(sandbox.run("statement 2026-11 --store history --close").success(), closed);
    // Node c costs search 48 more, which also moves the shares of the unallocated time.
    let adjusted = next("--bill focus.csv");
    assert_eq!(by_team(&adjusted, "adjustments"), json!({ "search": 55.94, "=ads": -3.97, "vision": -3.97 }));
    assert_eq!(adjusted["total"]["cost"], 48.0);
    sandbox.run("statement 2026-12 --store history --bill focus.csv -o focus --save next.csv").success();
    meets_focus(&sandbox, "next.csv");

    assert_has(&gap_text(&next(""), "no-adjustment"), &["charged by a bill"]);
    fs::remove_dir_all(sandbox.path("history/days/cluster=default/date=2026-11-02")).unwrap();
    assert_has(&gap_text(&next("--bill focus.csv"), "no-adjustment"), &["history may be gone"]);
    let path = "history/statements/2026-11.json";
    sandbox.write(path, fs::read_to_string(sandbox.path(path)).unwrap().replace("492.63", "492.64"));
    sandbox.run("statement 2026-11 --store history").assert_error(1, &["was changed"]);
    sandbox.run("statement this-month --store history --close").assert_error(2, &["once it is over"]);
}

#[test]
fn a_month_is_that_of_the_configured_time_zone() {
    // The last seven hours of October in Los Angeles are November in UTC.
    let sandbox = stored_for(
        Span::new(START - Millis::DAY, START),
        "hours = 1\nnode = [{ hours = [-24, 1] }]",
        "timezone = 'America/Los_Angeles'\nprice = [{ gpu_hour = 1 }]",
    );
    let statement = sandbox.json("statement 2026-11 --store history");
    assert_eq!(
        [&sandbox.json("statement 2026-10 --store history")["total"]["cost"], &statement["total"]["cost"]],
        [7.0, 17.0]
    );
    assert_eq!(statement["period"], json!(["2026-11-01T07:00:00Z", "2026-12-01T08:00:00Z"]));
}

#[test]
fn compare_splits_a_known_change_and_finds_the_saving_that_arrived() {
    let sandbox = stored(
        r#"hours = 48
        scrape_seconds = 150
        node = [
            { name = "old", gpus = 2, hours = [-1, 24] },
            { name = "new", gpus = 2, hours = [24, 49], instance_type = "dear" },
            { name = "small", gpus = 4, hours = [24, 49], pool = "small", model = "NVIDIA L4", gpu_mib = 23034 },
            { name = "spare", hours = [-1, 24], pool = "spare" },
        ]
        pod = [
            { name = "a/one", workload = "chat", node = "old", gpus = [0, 1], hours = [-1, 24], serves = { slow = 0 } },
            { name = "a/two", workload = "chat", node = "new", gpus = [0, 1], hours = [24, 49], serves = { slow = 0.5 } },
            { name = "b/idle", node = "small", gpus = [0, 1, 2, 3], hours = [24, 49], util = 0, gpu_gib = 1 },
        ]"#,
        "price = [{ match.instance_type = 'dear', gpu_hour = 5 }, { match.gpu_model = 'L4', gpu_hour = 1 }, { gpu_hour = 4 }]",
    );
    sandbox.run("audit --store history --window 2026-11-02 --save before.json").success();
    for against in ["", "--against 2026-11-02", "--against 1d", "--baseline before.json"] {
        let compared = sandbox.json(&format!("compare --store history --window 2026-11-03 {against}"));
        // 72 hours at 4 become 48 at 5 and 96 at 1.
        assert_eq!(
            ["change", "hours", "rate", "mix"].map(|name| &compared["total"][name]),
            [48.0, 288.0, 48.0, -288.0],
            "{against}"
        );
        let saving = &compared["savings"][0];
        let figures = json!([
            saving["action"],
            saving["predicted_monthly_saving"],
            saving["arrived_monthly_saving"],
            saving["still_proposed"]
        ]);
        assert_eq!(figures, json!(["scale-to-zero", 2920.0, 2920.0, false]));
        let has =
            |list: &str, rule: &str| compared[list].as_array().unwrap().iter().any(|finding| finding["rule"] == rule);
        assert!(has("new_findings", "idle-gpu") && has("gone_findings", "empty-node"));
        let model = &compared["models"][0];
        assert_eq!(model["mean_latency_seconds"], json!({ "before": 2.0, "after": 11.0 }));
        assert!(
            (model["cost_per_request"]["after"].as_f64().unwrap() - 0.01).abs() < 1e-4
                && model["cost_per_request"]["before"].as_f64() < Some(0.0081)
        );
    }
    let text = sandbox.run("compare --store history --window 2026-11-03").success();
    assert_has(&text, &["from $288.00 to $336.00: +$48.00 (+17%)", "-$288.00", "$2,920.00 predicted"]);
    assert_eq!(text.lines().find(|line| line.chars().count() > 80), None);

    let mut cut: Value = serde_json::from_slice(&fs::read(sandbox.path("before.json")).unwrap()).unwrap();
    cut.as_object_mut().unwrap().remove("breakdown");
    sandbox.write("cut.json", cut.to_string());
    sandbox.run("compare --store history --baseline cut.json").assert_error(2, &["is not an audit", "`breakdown`"]);
    sandbox.run("compare --store history --baseline before.json -n a").assert_error(2, &["filters"]);
    sandbox.run("compare --store history --baseline gpuspend.toml").assert_error(2, &["is not an audit"]);
}

#[test]
fn each_gate_ends_with_status_3_after_the_answer() {
    let sandbox = stored(FLEET, SETTINGS);
    let cases = [
        ("audit", "waste_ratio>0.3", 3),
        ("audit", "waste_ratio>40%", 0),
        ("cost", "gpu_utilization<0.95", 3),
        ("cost", "gpu_utilization<0.5", 0),
        ("cost", "cost_per_inference>1", 3),
        ("plan", "monthly_saving<1e9", 3),
        ("plan", "monthly_saving>1e9", 0),
        ("audit", "budget", 3),
        ("audit", "incomplete", 0),
    ];
    for (command, gate, status) in cases {
        let outcome = sandbox.run(&format!("{command} {WINDOW} --fail-on {gate}"));
        assert_eq!((outcome.status, outcome.stdout.is_empty()), (status, false), "{gate}: {}", outcome.stderr);
    }
    // Search holds 3 of the 4.5 GPUs that are held, so it pays two thirds of 7 an hour.
    assert_eq!(sandbox.json(&format!("audit {WINDOW}"))["budgets"][0]["forecast"], 3360.0);
    assert_eq!(sandbox.run("statement 2026-11 --store history --fail-on budget").status, 0);
    sandbox.write("gpuspend.toml", SETTINGS.replace("400", "200"));
    assert_eq!(sandbox.run("statement 2026-11 --store history --fail-on budget").status, 3);
    sandbox.run("audit --demo --fail-on waste_ratio>30").assert_error(2, &["0.3 or 30%"]);
    Sandbox::new().run("audit --demo --fail-on budget").assert_error(2, &["[[budget]]"]);
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_the_public_focus_sample_has_ten_gpu_rows() {
    let window = Span::starting(Time(1_725_148_800_000), Millis::DAY * 30);
    let history = model::History { window, nodes: Vec::new(), stray_servers: Vec::new(), gaps: Vec::new() };
    let bill = loader::read_bill(&[published("focus").unwrap()], &history, "USD").unwrap().unwrap();
    assert_eq!((bill.rows, bill.gpu_rows), (1000, 10));
    assert!(
        bill.strays
            .iter()
            .all(|item| item.description.contains("g5.4xlarge") || item.description.contains("g3.4xlarge"))
    );
}

#[test]
fn work_costs_the_billed_rate_of_the_hours_in_which_it_was_counted() {
    let fleet = r#"hours = 48
        scrape_seconds = 150
        node = [{ name = "a", gpus = 4, provider_id = "aws:///us-east-1a/i-aaa" }]
        pod = [{ name = "ml/chat", node = "a", gpus = [0, 1, 2, 3], serves = {} }]
        outage = [{ hours = [-2, 24], of = "vllm" }]"#;
    let sandbox = stored(fleet, "");
    sandbox.write("focus.csv", focus());
    // A thousand requests an hour, on the day when the node costs 12 an hour.
    let figure = sandbox.json(&format!("audit {WINDOW} --bill focus.csv"))["models"][0]["units"].clone();
    assert!((figure["cost_per_request"].as_f64().unwrap() - 0.012).abs() < 1e-4, "{figure}");
}

#[test]
fn what_a_spreadsheet_puts_around_a_bill_is_passed_over_or_named() {
    let (sandbox, line) = (billed(), format!("cost {WINDOW} --bill own.csv"));
    sandbox.write("own.csv", "Title\n".repeat(20) + &focus());
    assert_eq!(sandbox.json(&line)["total"], sandbox.json(&format!("cost {WINDOW} --bill focus.csv"))["total"]);
    for (text, cause) in [
        ("Title\n".repeat(21) + &focus(), "At most 20 lines"),
        (focus() + ",,Total,,,,,,900,900,,\n", "a row of totals"),
    ] {
        sandbox.write("own.csv", text);
        sandbox.run(&line).assert_error(2, &[cause]);
    }
}

#[test]
fn the_demo_is_unchanged_since_its_own_audit() {
    let sandbox = Sandbox::new();
    let audit = sandbox.json("audit --demo");
    sandbox.write("before.json", audit.to_string());
    assert_eq!(sandbox.json("compare --demo --baseline before.json")["window"], audit["window"]);
}

#[test]
fn a_statement_grows_with_its_nodes_and_teams_and_not_with_their_product() {
    let of_each = |row: fn(usize) -> String| (0..40).map(row).collect::<Vec<_>>().join(", ");
    let nodes = of_each(|number| format!("{{ name = 'n{number}', gpus = 2, instance_type = 't{}' }}", number % 2));
    let pods = of_each(|number| format!("{{ name = 'a/p{number}', node = 'n{number}', labels.team = 't{number}' }}"));
    let fleet = format!("hours = 1\nnode = [{nodes}]\npod = [{pods}]");
    let sandbox = stored(&fleet, "price = [{ match.instance_type = 't0', gpu_hour = 3 }, { gpu_hour = 7 }]");
    let statement = sandbox.json("statement 2026-11 --store history");
    assert!(statement["lines"].as_array().unwrap().len() <= 4 * 40);
    let shared = sandbox.json("cost --by team --share-unallocated --store history");
    assert_eq!(by_team(&statement, "cost"), costs(&shared, "team"));
}

#[test]
fn a_teams_statement_has_its_workloads_beside_the_month_before() {
    let fleet = "starts = -48\nhours = 96\nnode = [{ gpus = 2 }]
        pod = [{ name = 'ml/old', hours = [0, 12] }, { name = 'ml/api', gpus = [1] }, { name = 'web/x', hours = [12, 96] }]";
    let settings = "price = [{ gpu_hour = 1 }]\nteams.namespaces = { ml = 'ml', web = 'web' }";
    let sandbox = stored_for(Span::starting(START - Millis::DAY * 2, Millis::DAY * 4), fleet, settings);
    let statement = sandbox.json("statement 2026-11 --store history --where team=ml");
    let items = statement["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| json!([item["item"], item["cost"], item["before"]["cost"]]));
    assert_eq!(items.collect::<Value>(), json!([["ml/Deployment/api", 72.0, 24.0], ["ml/Deployment/old", 0.0, 12.0]]));
    for format in ["markdown", "html"] {
        let text = sandbox.run(&format!("statement 2026-11 --store history --where team=ml -o {format}")).success();
        assert_has(&text, &["ml/Deployment/api", "$48.00", "Part of 2026-10 has no data"]);
        assert!(!text.contains("web/"));
    }
}
