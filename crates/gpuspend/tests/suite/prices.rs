//! `prices update` and `prices import`. The clouds' lists can't be reached from a test, so a stand-in has their shapes.

use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::billing::stored;
use crate::support::{Outcome, Sandbox, assert_has};

const AWS: &str = r#""FormatVersion","v1.0"
"Publication Date","2026-12-01T00:00:00Z"
"TermType","Unit","PricePerUnit","Currency","Instance Type","Tenancy","Operating System","CapacityStatus","GPU","MarketOption","Pre Installed S/W"
"OnDemand","Hrs","2.012","USD","g5.xlarge","Shared","Linux","Used","1","OnDemand","NA"
"OnDemand","Hrs","9","USD","g5.xlarge","Shared","Windows","Used","1","OnDemand","NA"
"Reserved","Hrs","0.5","USD","g5.xlarge","Shared","Linux","Used","1","OnDemand","NA"
"OnDemand","Hrs","0.1","USD","m5.large","Shared","Linux","Used","","OnDemand","NA"
"#;

fn page(url: &str) -> Option<String> {
    let item = |sku: &str, product: &str, price: f64| {
        json!({ "armSkuName": "Standard_NC24ads_A100_v4", "skuName": sku, "productName": product, "type": "Consumption",
                "unitOfMeasure": "1 Hour", "currencyCode": "USD", "effectiveStartDate": "2026-01-01T00:00:00Z", "retailPrice": price })
    };
    let sku = |words: &str, units: &str, nanos: u32| {
        json!({ "description": format!("{words} running in Americas"), "serviceRegions": ["us-central1"],
                "pricingInfo": [{ "pricingExpression": { "tieredRates": [{ "unitPrice": { "units": units, "nanos": nanos } }] } }] })
    };
    let page = match url {
        "/offers/v1.0/aws/AmazonEC2/current/us-east-1/index.csv" => return Some(AWS.to_owned()),
        "/api/retail/prices?$skip=1000" => {
            json!({ "Items": [item("NC24 Spot", "Linux", 1.0), item("NC24 Low Priority", "Linux", 0.7)] })
        }
        _ if url.contains("eastus") => {
            json!({ "Items": [item("NC24", "Linux", 4.0), item("NC24", "Series Windows", 5.0)], "NextPageLink": "http://127.0.0.1:1/api/retail/prices?$skip=1000" })
        }
        _ if url.contains("pageToken=next") => {
            json!({ "skus": [sku("Nvidia L4 GPU", "1", 0), sku("Nvidia L4 GPU attached to Spot Preemptible VMs", "0", 1)] })
        }
        _ if url.contains("/skus") => {
            json!({ "skus": [sku("G2 Instance Core", "0", 100_000_000), sku("G2 Instance Ram", "0", 10_000_000)], "nextPageToken": "next" })
        }
        _ => return None,
    };
    Some(page.to_string())
}

fn listed(sandbox: &Sandbox, region: &str, instance_type: &str) -> Value {
    sandbox.json(&format!("prices --region {region} --instance-type {instance_type}"))["listings"][0].clone()
}

#[test]
fn an_update_takes_the_plain_linux_prices_of_each_cloud() {
    let (server, sandbox) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Sandbox::new());
    let url = format!("http://{}", server.server_addr());
    let serving = server.clone();
    thread::spawn(move || {
        for request in serving.incoming_requests() {
            let response =
                page(request.url()).map_or(Response::from_string("gone").with_status_code(404), Response::from_string);
            let _ = request.respond(response);
        }
    });
    let update = |flags: &str| {
        Outcome::of(sandbox.command(&format!("prices update --mirror {url} {flags}")).env("GOOGLE_API_KEY", "static"))
    };
    let old_spot = listed(&sandbox, "us-east-1", "g5.xlarge")["spot_node_hour"].as_f64().unwrap();
    for flags in ["aws --region us-east-1", "azure --region eastus", "gcp --region us-central1"] {
        update(&format!("--provider {flags}")).success();
    }
    update("--provider aws --region us-east-1,eu-west-1").assert_error(1, &["stay as they are", "404"]);
    server.unblock();

    let aws = listed(&sandbox, "us-east-1", "g5.xlarge");
    assert_eq!(
        json!([aws["node_hour"], aws["spot_node_hour"], aws["spot_is_estimate"]]),
        json!([2.012, old_spot * 2.0, true])
    );
    let azure = listed(&sandbox, "eastus", "Standard_NC24ads_A100_v4");
    assert_eq!([&azure["node_hour"], &azure["spot_node_hour"]], [4.0, 1.0]);
    assert_eq!(listed(&sandbox, "us-central1", "g2-standard-4")["node_hour"], 1.56);
    assert_eq!(listed(&sandbox, "us-east-1", "m5.large"), Value::Null);
}

#[test]
fn an_imported_price_reaches_the_nodes_and_a_bad_list_changes_nothing() {
    let node = "hours = 1\nnode = [{ instance_type = 'g5.xlarge', model = 'NVIDIA A10G', provider_id = 'aws:///eu-south-9a/i-1' }]";
    let sandbox = stored(node, "catalog_file = 'prices/own.csv'");
    sandbox.write("list.csv", "Provider;Region;Instance type;Node hour\nAWS;eu-south-9;G5.xlarge;1,75\n");
    assert_has(&sandbox.run("prices import list.csv").stderr, &["1 price", "prices/own.csv"]);
    for (row, cause) in
        [("aws,eu-south-9,g5.xlarge,-1", "no price"), ("ibm,x,y,1", "none of aws"), ("aws,a,b,1\naws,a,b,2", "line 3")]
    {
        sandbox.write("bad.csv", format!("provider,region,instance_type,node_hour\n{row}\n"));
        sandbox.run("prices import bad.csv").assert_error(2, &[cause]);
    }
    let priced = &sandbox.json("prices --store history")["nodes"][0];
    assert_eq!(json!([priced["node_hour"], priced["estimate"]]), json!([1.75, null]));
    sandbox.run("prices --save all.csv").success();
    sandbox.run("prices import all.csv").success();
    assert_eq!(sandbox.run("prices -o csv").success(), std::fs::read_to_string(sandbox.path("all.csv")).unwrap());
}

#[test]
fn a_price_that_looks_like_a_slip_is_pointed_out() {
    let sandbox = Sandbox::with_settings("catalog_file = 'own.csv'\nprice = [{ discount = 1 }]");
    sandbox
        .write("list.csv", "provider,region,instance_type,node_hour,spot_node_hour\naws,us-east-1,g5.xlarge,1,125\n");
    assert_has(&sandbox.run("prices import list.csv").stderr, &["more than on-demand for g5.xlarge"]);
    assert_has(&sandbox.run("cost --demo --window 1h").stderr, &["discount of 100%"]);
}
