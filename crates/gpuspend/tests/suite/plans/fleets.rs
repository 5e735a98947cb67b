//! Random fleets with every kind of waste, and the fleet that a plan would have made of one.

use std::collections::BTreeMap;

use model::{CapacityType, Span};
use plan::placement::Gpus;
use plan::{Action, Division, Host, Plan};
use proptest::prelude::*;
use synth::{Fleet, Load, Node, Pod, START, Serving, Shape, Training};

use super::checker::source;

const HOURS: f64 = 25.0;
const A100: (&str, f64) = ("NVIDIA A100-SXM4-80GB", 81_920.0);
const A10G: (&str, f64) = ("NVIDIA A10G", 23_028.0);
const MACHINES: [(&str, (&str, f64), usize); 5] =
    [("a100-1", A100, 1), ("a100-4", A100, 4), ("a100-8", A100, 8), ("a10g-4", A10G, 4), ("owned", A100, 2)];
pub const SETTINGS: &str = r#"
    price = [
        { match = { instance_type = "a100-1" }, node_hour = 4, spot_node_hour = 1.5 },
        { match = { instance_type = "a100-4" }, node_hour = 15, spot_node_hour = 6 },
        { match = { instance_type = "a100-8" }, node_hour = 29 },
        { match = { instance_type = "a10g-4" }, node_hour = 5, spot_node_hour = 2 },
        { match = { instance_type = "a10g-1" }, node_hour = 1.3, spot_node_hour = 0.5 },
        { match = { instance_type = "owned" }, node_hour = 5, committed = true },
    ]
    offering = [{ instance_type = "a10g-1", gpu_model = "A10G", gpus = 1, vcpus = 12, memory_gib = 96, node_hour = 1.3, spot_node_hour = 0.5 }]
    training = { checkpoint_minutes = 10 }
"#;

/// A kind of pod with its GPUs, the GiB on each, its CPUs, and its load by day and by night.
type Sort = (&'static str, &'static str, usize, f64, f64, (f64, f64));
const PODS: [Sort; 13] = [
    ("tiny", "Deployment", 1, 3.0, 1.0, (7.0, 7.0)),
    ("light", "Deployment", 1, 8.0, 2.0, (16.0, 9.0)),
    ("bulky", "Deployment", 1, 19.0, 2.0, (21.0, 21.0)),
    ("heavy", "Deployment", 1, 19.0, 11.0, (78.0, 78.0)),
    ("daily", "Deployment", 1, 19.0, 4.0, (68.0, 6.0)),
    ("idle", "Deployment", 1, 1.0, 1.0, (0.0, 0.0)),
    ("notebook", "StatefulSet", 1, 19.0, 4.0, (60.0, 0.0)),
    ("oversized", "Deployment", 2, 19.0, 6.0, (90.0, 90.0)),
    ("train", "Job", 2, 19.0, 16.0, (90.0, 90.0)),
    ("tune", "Job", 1, 12.0, 4.0, (15.0, 15.0)),
    ("copy", "Deployment", 1, 19.0, 2.0, (20.0, 20.0)),
    ("doomed", "Job", 1, 19.0, 4.0, (90.0, 90.0)),
    ("runner", "Deployment", 0, 0.0, 0.5, (0.0, 0.0)),
];

/// A pod's kind, and for a job its first hour and its hours.
type Wish = (usize, u8, u8);

pub fn any() -> impl Strategy<Value = Fleet> {
    let node = (prop::collection::vec((0..PODS.len(), 0..20_u8, 1..12_u8), 0..7), prop::bool::ANY);
    // A pool has a favourite kind of pod, so that there are replicas to share and to scale.
    let pool = (0..MACHINES.len(), 0..PODS.len(), prop::bool::ANY, prop::collection::vec(node, 1..7));
    prop::collection::vec(pool, 1..3).prop_map(|pools| {
        let mut fleet = Fleet { hours: HOURS, scrape_seconds: 150, ..Fleet::default() };
        for (pool, (machine, favourite, tainted, nodes)) in pools.into_iter().enumerate() {
            for (wishes, is_short_outage) in nodes {
                let (instance_type, (model, gpu_mib), gpus) = MACHINES[machine];
                let (name, pool) = (format!("n{}", fleet.nodes.len()), format!("p{pool}"));
                let (instance_type, model) = (instance_type.to_owned(), model.to_owned());
                let node = Node { name, pool, instance_type, model, gpu_mib, gpus, tainted, ..Node::default() };
                let favoured =
                    |(kind, start, length): Wish| (if start % 2 == 0 { favourite } else { kind }, start, length);
                fill(&mut fleet, node, wishes.into_iter().map(favoured), is_short_outage);
            }
        }
        fleet
    })
}

/// With `is_short_outage`, a node that has only jobs comes and goes with them.
fn fill(fleet: &mut Fleet, mut node: Node, wishes: impl Iterator<Item = Wish>, is_short_outage: bool) {
    let (mut pods, mut taken) = (Vec::new(), 0);
    for (kind, start, length) in wishes {
        let (name, kind, gpu_count, gpu_gib, cpus, (by_day, by_night)) = PODS[kind];
        if taken + gpu_count > node.gpus || (gpu_count == 0 && pods.iter().any(|pod: &Pod| pod.gpus.is_empty())) {
            continue;
        }
        let number = fleet.pods.len() + pods.len();
        pods.push(Pod {
            name: format!("ml/{name}-{number}"),
            workload: (kind == "Deployment")
                .then(|| format!("{name}-{}", &node.pool[..if gpu_count == 0 || name == "heavy" { 1 } else { 2 }])),
            node: node.name.clone(),
            kind: kind.to_owned(),
            hours: (kind == "Job").then(|| (f64::from(start) - 1.0, f64::from(start + length))),
            gpus: (taken..taken + gpu_count).collect(),
            unused: if name == "oversized" { vec![taken + 1] } else { Vec::new() },
            util: Load::Shaped(Shape {
                from: vec![(9.0, by_day), (17.0, by_night)],
                every: Some(24.0),
                ..Shape::default()
            }),
            gpu_gib,
            cpus,
            serves: (name == "copy").then(|| Serving { running: Load::Flat(2.0), ..Serving::default() }),
            trains: (name == "doomed").then(|| Training { diverges_after: 1.5, ..Training::default() }),
            ..Pod::default()
        });
        taken += gpu_count;
    }
    let jobs: Option<Vec<(f64, f64)>> = pods.iter().map(|pod| pod.hours).collect();
    let hull = jobs.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    node.hours = hull
        .filter(|_| is_short_outage && !fleet.nodes.is_empty())
        .map(|(start, end)| (start - 1.0 / 6.0, end + 1.0 / 6.0));
    fleet.pods.extend(pods);
    fleet.nodes.push(node);
}

/// What monitoring would have recorded, had the plan been in force.
pub fn planned(fleet: &Fleet, plan: &Plan) -> Fleet {
    let mut planned = Fleet { hours: fleet.hours, scrape_seconds: fleet.scrape_seconds, ..Fleet::default() };
    let autoscaled = plan.steps.iter().filter(|step| step.action == Action::AUTOSCALE).flat_map(|step| &step.changes);
    let autoscaled: Vec<_> = autoscaled.map(|change| &change.subject.name).collect();
    for (host, life) in plan.hosts.iter().flat_map(|host| host.paid.iter().map(move |life| (host, life))) {
        let mut node = Node { hours: Some(hours(life)), ..node_of(host, format!("n{}", planned.nodes.len())) };
        let mut pods: Vec<_> = host.pods.iter().filter(|pod| life.overlaps(pod.span)).collect();
        pods.sort_by_key(|pod| pod.span.start);
        // When each device is free again.
        let mut free = vec![life.start; node.gpus * node.mig.len().max(1)];
        for placed in pods {
            let old = source(fleet, placed.pod);
            let mut take = |count: u32, suits: &dyn Fn(usize) -> bool| {
                let devices: Vec<usize> = (0..free.len())
                    .filter(|index| free[*index] <= placed.span.start && suits(*index))
                    .take(count as usize)
                    .collect();
                devices.iter().for_each(|device| free[*device] = placed.span.end);
                devices
            };
            let (gpus, resource) = match placed.gpus {
                Gpus::None => (Vec::new(), None),
                Gpus::Whole(gpu_count) => (take(gpu_count, &|_| true), None),
                Gpus::Part(_) => (vec![placed.gpu.unwrap() as usize], None),
                Gpus::Instance(profile) => (
                    take(1, &|device| node.mig[device % node.mig.len()] == profile.to_string()),
                    Some(format!("nvidia.com/mig-{profile}")),
                ),
            };
            // An A10G has 0.29 of an A100's bandwidth.
            let slower = if host.kind.machine_name() == "a10g-1" { 3.4 } else { 1.0 };
            let util = match &old.util {
                _ if autoscaled.contains(&&placed.pod.workload.name) => Load::Flat(65.0),
                Load::Shaped(shape) => Load::Shaped(Shape {
                    from: shape.from.iter().map(|(hour, load)| (*hour, (load * slower).round())).collect(),
                    ..shape.clone()
                }),
                flat => flat.clone(),
            };
            planned.pods.push(Pod {
                name: format!("{}-{}", old.name, planned.pods.len()),
                workload: Some(placed.pod.workload.name.to_string()),
                node: node.name.clone(),
                hours: Some(hours(placed.span)),
                unused: gpus[1.min(gpus.len())..].iter().copied().filter(|_| !old.unused.is_empty()).collect(),
                requests: resource.map(|name| [(name, 1.0)].into()),
                gpus,
                util,
                ..old.clone()
            });
        }
        node.tainted |= plan.steps.iter().any(|step| step.action == Action::TAINT);
        planned.nodes.push(node);
    }
    planned
}

/// A node as its device plugin would offer it.
pub fn node_of(host: &Host, name: String) -> Node {
    let machine = &host.kind.machine;
    let mut node = Node {
        name,
        pool: host.kind.pool_shown().to_string(),
        instance_type: host.kind.machine_name(),
        model: format!("NVIDIA {}", machine.gpu.name),
        gpu_mib: machine.gpu.memory.unwrap().0.into(),
        gpus: machine.gpu_count as usize,
        cpus: Some(machine.capacity.cpus),
        memory_gib: Some(machine.capacity.memory_gib),
        ..Node::default()
    };
    let mut label = |key: &str, value: String| node.labels.insert(key.to_owned(), value);
    if machine.capacity_type() == CapacityType::Spot {
        label("karpenter.sh/capacity-type", "spot".to_owned());
    }
    match &host.kind.division {
        Division::Whole => {}
        Division::Sliced(replicas) => {
            label("nvidia.com/gpu.replicas", replicas.to_string());
            node.advertises = Some([("nvidia.com/gpu".to_owned(), f64::from(replicas * machine.gpu_count))].into());
        }
        Division::Mig(layout) => {
            label("nvidia.com/mig.strategy", "mixed".to_owned());
            let mut offered = BTreeMap::new();
            layout.iter().for_each(|profile| {
                *offered.entry(format!("nvidia.com/mig-{profile}")).or_default() += f64::from(machine.gpu_count)
            });
            (node.advertises, node.mig) = (Some(offered), layout.iter().map(ToString::to_string).collect());
        }
    }
    node
}

fn hours(span: Span) -> (f64, f64) {
    ((span.start - START).hours(), (span.end - START).hours())
}
