//! The placement routine on Alibaba's trace of 2023 (Weng et al., "Beware of Fragmentation", USENIX ATC 2023).

use std::fs;

use model::{Resources, Span, Time};
use plan::placement::{BestFit, Bin, Gpus, ResourceRequest, WHOLE_GPU};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::published;

const ALWAYS: Span = Span { start: Time(0), end: Time(1) };

/// The second to the fifth column, as far as they are numbers.
fn rows(name: &str) -> Vec<Vec<f64>> {
    let text = fs::read_to_string(published("openb").unwrap().join(name)).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.split(',').skip(1).take(4).map_while(|cell| cell.parse().ok()).collect())
        .collect()
}

fn resources(row: &[f64]) -> Resources {
    Resources { cpus: row[0] / 1000.0, memory_gib: row[1] / 1024.0 }
}

/// Each pod with its demand in GPUs.
fn pods() -> Vec<(ResourceRequest, f64)> {
    let pod = |row: Vec<f64>| {
        let gpus = match (row[2] as u32, row[3] as u32) {
            (0, _) => Gpus::None,
            (gpu_count, 1000) => Gpus::Whole(gpu_count),
            (_, thousandths) => Gpus::Part(WHOLE_GPU / 1000 * thousandths),
        };
        (ResourceRequest { span: ALWAYS, gpus, requests: resources(&row), apart: None }, row[2] * row[3] / 1000.0)
    };
    rows("openb_pod_list_default.csv").into_iter().map(pod).collect()
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_best_fit_allocates_as_much_as_was_published() {
    let (nodes, listed) = (rows("openb_node_list_gpu_node.csv"), pods());
    let gpu_count: f64 = nodes.iter().map(|node| node[2]).sum();
    let allocation = |seed: u8| {
        let (mut random, mut pods, mut cluster) =
            (TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), listed.clone(), BestFit::default());
        (1..pods.len()).rev().for_each(|last| pods.swap(last, random.random_range(0..=last)));
        let mut demand: f64 = pods.iter().map(|(_, demand)| demand).sum();
        let copies = std::iter::repeat_with(|| listed[random.random_range(0..listed.len())]);
        pods.extend(copies.take_while(|(_, ask_cpus)| {
            demand += ask_cpus;
            demand <= 1.3 * gpu_count
        }));
        nodes.iter().for_each(|node| {
            _ = cluster.add(Bin { open: ALWAYS, gpu_count: node[2] as u32, room: resources(node), ..Bin::default() })
        });
        pods.iter().filter(|(ask, _)| cluster.place(ask, |_| true).is_some()).map(|(_, demand)| demand).sum::<f64>()
            / gpu_count
            * 100.0
    };
    let mean = (42..52).map(allocation).sum::<f64>() / 10.0;
    println!("allocation {mean:.2}%");
    assert!((mean - 93.08).abs() <= 0.3, "{mean}");
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_by_share_alone_the_pods_pack_within_two_percent_of_the_bound() {
    let (mut pods, mut nodes, mut gpu_count) = (pods(), BestFit::default(), 0);
    pods.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (ask, demand) in pods.into_iter().filter(|(_, demand)| *demand > 0.0) {
        let ask = ResourceRequest { requests: Resources::default(), ..ask };
        if nodes.place(&ask, |_| true).is_none() {
            nodes.add(Bin { open: ALWAYS, gpu_count: demand.ceil() as u32, ..Bin::default() });
            gpu_count += demand.ceil() as u32;
            nodes.place(&ask, |_| true).unwrap();
        }
    }
    println!("{gpu_count} GPUs");
    assert!((6277..=6402).contains(&gpu_count), "{gpu_count}");
}
