//! A fleet with work of every kind, for which there is a plan.

use synth::{Fleet, Load, Node, Pod, Shape};

pub const SETTINGS: &str = r#"
    price = [{ match = { instance_type = "metal" }, node_hour = 24, spot_node_hour = 10 }]
    offering = [{ instance_type = "small", gpu_model = "A10G", gpus = 1, vcpus = 8, memory_gib = 32, node_hour = 1.2 }]
    training = { checkpoint_minutes = 15 }
"#;

/// Nodes of eight GPUs: light servers, servers with a daily cycle, small jobs, and jobs that fill a node.
pub fn fleet(gpus: usize, days: usize) -> Fleet {
    let end = days as f64 * 24.0;
    let without = ["DCGM_FI_PROF".to_owned(), "DCGM_FI_DEV_MEM_COPY".to_owned()].into();
    let mut fleet = Fleet { hours: end, scrape_seconds: 300, without, ..Fleet::default() };
    for index in 0..gpus / 8 {
        let node = Node { name: format!("n{index}"), gpus: 8, pool: format!("pool-{}", index % 4), ..Node::default() };
        let level = (index / 4 % 8) as f64;
        let server = |gpu: usize, by_day: f64, by_night: f64, gpu_gib: f64| Pod {
            name: format!("team-{}/api-{index}-{gpu}", index % 20),
            workload: Some(format!("api-{index}")),
            node: node.name.clone(),
            gpus: vec![gpu],
            gpu_gib,
            util: Load::Shaped(Shape {
                from: vec![(8.0, by_day), (20.0, by_night)],
                every: Some(24.0),
                noise: 2.0,
                weekend: None,
            }),
            ..Pod::default()
        };
        let jobs = |first_gpu: usize, gpu_count: usize| {
            let mut start = 0.0;
            let runs = (0..).map_while(move |run: usize| {
                let hours = (start, start + ((index + first_gpu + run * 5) % 19 + 2) as f64);
                start = hours.1 + ((index + run * 3) % 7) as f64;
                (hours.0 < end).then_some((run, hours))
            });
            let name = node.name.clone();
            runs.map(move |(run, hours)| Pod {
                name: format!("team-{}/job-{index}-{first_gpu}-{run}", index % 20),
                node: name.clone(),
                hours: Some(hours),
                gpus: (first_gpu..first_gpu + gpu_count).collect(),
                kind: "Job".to_owned(),
                ..Pod::default()
            })
        };
        match index % 4 {
            0 => fleet.pods.extend((0..7).map(|gpu| server(gpu, level * 4.0, level * 3.0, 4.0 + level * 4.0))),
            1 => fleet.pods.extend((0..6).map(|gpu| server(gpu, 70.0, 5.0 + level, 60.0))),
            2 => fleet
                .pods
                .extend([(0, 1), (1, 2), (3, 4)].into_iter().flat_map(|(first, gpu_count)| jobs(first, gpu_count))),
            _ => fleet.pods.extend(jobs(0, 8)),
        }
        fleet.nodes.push(node);
    }
    fleet
}
