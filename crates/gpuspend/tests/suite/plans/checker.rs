//! Verifies a planned fleet by brute force, from the synthetic fleet's own figures. It shares no code with the replay.

use std::collections::BTreeMap;

use model::{History, MigProfile, Millis, Pod, Span, Spans, Time};
use plan::placement::{Gpus, WHOLE_GPU};
use plan::{Action, Cost, Division, Host, Item, Placed, Plan, What};
use synth::{Fleet, START};

pub fn check(fleet: &Fleet, history: &History, plan: &Plan) {
    for host in &plan.hosts {
        for pod in &host.pods {
            let with_margins = if host.recorded.is_none() { pod.span.widened(Millis::MINUTE * 10) } else { pod.span };
            let needed = with_margins.intersect(history.window);
            assert_eq!(host.paid.length_within(needed), needed.length(), "{} runs on an unpaid node", pod.pod.name);
            is_not_overfilled(fleet, host, pod.span.start);
        }
    }
    no_pod_is_lost(fleet, history, plan);
    the_steps_add_up(history, plan);
}

/// The synthetic pod behind a recorded one.
pub fn source<'f>(fleet: &'f Fleet, pod: &Pod) -> &'f synth::Pod {
    let name = format!("{}/{}", pod.workload.namespace, pod.name);
    fleet.pods.iter().find(|pod| pod.name == name).unwrap()
}

/// What it holds; for a server of a known size, its weights and the part of the rest that its requests take.
fn needs_gib(pod: &synth::Pod) -> f64 {
    let Some((serving, weights)) = pod.serves.as_ref().and_then(|serving| Some((serving, serving.weights_gib?))) else {
        return pod.gpu_gib;
    };
    weights
        + (pod.gpu_gib - weights) * (0..24).map(|hour| serving.running.at(hour.into(), 0)).fold(0.0, f64::max) / 100.0
}

fn load_at(pod: &synth::Pod, time: Time) -> f64 {
    pod.util.at((time - START).hours(), 0)
}

fn is_not_overfilled(fleet: &Fleet, host: &Host, time: Time) {
    let machine = &host.kind.machine;
    let pods: Vec<&Placed> = host.pods.iter().filter(|pod| pod.span.contains(time)).collect();
    let (mut whole, mut parts, mut instances) = (0, BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, u32>::new());
    for pod in &pods {
        match pod.gpus {
            Gpus::None => {}
            Gpus::Whole(gpu_count) => whole += gpu_count,
            // A recorded share stays where it was.
            Gpus::Part(_) if pod.gpu.is_none() => assert!(host.recorded.unwrap().pods.contains(pod.pod)),
            Gpus::Part(part) => parts.entry(pod.gpu).or_default().push((part, source(fleet, pod.pod))),
            Gpus::Instance(profile) => *instances.entry(profile).or_default() += 1,
        }
        let is_on_its_division = match (pod.gpus, &host.kind.division) {
            (Gpus::Instance(_), division) => matches!(division, Division::Mig(_)),
            (gpus, Division::Sliced(replicas)) => gpus == Gpus::Part(WHOLE_GPU / replicas),
            (_, division) => *division == Division::Whole,
        };
        assert!(is_on_its_division, "{}", pod.pod.name);
    }
    assert!(whole + parts.len() as u32 <= machine.gpu_count, "too many GPUs on {}", host.kind.pool_shown());
    let gpu_gib = machine.gpu.memory.unwrap().gib();
    for sharers in parts.values() {
        assert!(sharers.iter().map(|(part, _)| part).sum::<u32>() <= WHOLE_GPU);
        assert!(sharers.iter().map(|(_, pod)| needs_gib(pod) * 1.1).sum::<f64>() <= gpu_gib);
        let through_a_day = |pod| (0..24).map(|hour| load_at(pod, START + Millis::HOUR * hour)).sum::<f64>() / 24.0;
        assert!(sharers.iter().map(|(_, pod)| through_a_day(pod)).sum::<f64>() <= 80.0);
    }
    if let Division::Mig(layout) = &host.kind.division {
        assert!(has_slots_for(layout), "{layout:?}");
        for (profile, count) in instances {
            assert!(count <= layout.iter().filter(|other| **other == profile).count() as u32 * machine.gpu_count);
        }
        for (pod, profile) in pods
            .iter()
            .filter_map(|pod| if let Gpus::Instance(profile) = pod.gpus { Some((pod, profile)) } else { None })
        {
            assert!(needs_gib(source(fleet, pod.pod)) * 1.1 <= f64::from(profile.memory_gb));
        }
    } else if host.recorded.is_none() {
        assert!(pods.iter().all(|pod| pod.gpus == Gpus::None || needs_gib(source(fleet, pod.pod)) * 1.1 <= gpu_gib));
    }
    let room = host.recorded.map_or(machine.capacity, |node| node.allocatable);
    assert!(pods.iter().map(|pod| pod.pod.requests.cpus).sum::<f64>() <= room.cpus);
    assert!(pods.iter().map(|pod| pod.pod.requests.memory_gib).sum::<f64>() <= room.memory_gib);
}

/// By the start slots that NVIDIA lists for an A100 of 80 GB.
fn has_slots_for(layout: &[MigProfile]) -> bool {
    fn fits(layout: &[MigProfile], taken: u32) -> bool {
        let Some((profile, rest)) = layout.split_first() else { return true };
        let (size, starts): (u32, &[u32]) = match profile.to_string().as_str() {
            "1g.10gb" => (1, &[0, 1, 2, 3, 4, 5, 6]),
            "1g.20gb" => (2, &[0, 2, 4, 6]),
            "2g.20gb" => (2, &[0, 2, 4]),
            "3g.40gb" => (4, &[0, 4]),
            "4g.40gb" => (4, &[0]),
            other => panic!("{other} is no profile of this GPU"),
        };
        starts
            .iter()
            .map(|start| ((1 << size) - 1) << start)
            .any(|slots: u32| slots & taken == 0 && fits(rest, taken | slots))
    }
    fits(layout, 0)
}

fn no_pod_is_lost(fleet: &Fleet, history: &History, plan: &Plan) {
    let placed: Vec<&Placed> = plan.hosts.iter().flat_map(|host| &host.pods).collect();
    let changes = || plan.steps.iter().flat_map(|step| step.changes.iter().map(move |change| (step.action, change)));
    for pod in history.nodes.iter().flat_map(|node| &node.pods).filter(|pod| !pod.workload.is_node_agent()) {
        let is_own = |subject: &rules::Subject| {
            subject.name == pod.workload.name && subject.namespace.as_ref() == Some(&pod.workload.namespace)
        };
        let is_under = |action| changes().any(|(other, change)| other == action && is_own(&change.subject));
        let is_evicted =
            changes().any(|(_, change)| matches!(&change.what, What::Evict(all) if all.iter().any(is_own)));
        let spans = |test: &dyn Fn(&Pod) -> bool| {
            placed.iter().filter(|placed| test(placed.pod)).map(|placed| placed.span).collect::<Vec<Span>>()
        };
        let of_pod = spans(&|other| std::ptr::eq(other, pod));
        let slowdown = changes()
            .filter(|(_, change)| is_own(&change.subject))
            .find_map(|(_, change)| Some(change.prediction.as_ref()?.speed.slowdown.expected));
        if is_under(Action::AUTOSCALE) {
            let served: Spans = spans(&|other| other.workload == pod.workload).into_iter().collect();
            assert!(
                Spans::from(pod.bound).minus(&served).lasting(Millis::STEP).is_empty(),
                "{} has no replica",
                pod.name
            );
        } else if is_under(Action::MERGE_MODELS) {
            let model = |pod: &Pod| source(fleet, pod).serves.as_ref().map(|serving| serving.model.clone());
            let served: Spans =
                spans(&|other| !other.holdings.is_empty() && model(other) == model(pod)).into_iter().collect();
            assert!(Spans::from(pod.bound).minus(&served).is_empty(), "nothing serves for {}", pod.name);
        } else if is_under(Action::STOP_EARLY) {
            let (own_source, stopped) =
                (source(fleet, pod), Spans::from(pod.bound).minus(&of_pod.into_iter().collect()));
            let trains = own_source.trains.as_ref().unwrap();
            let learned_until = own_source.hours.unwrap().0 + trains.learns_for.min(trains.diverges_after);
            assert!(
                stopped.iter().all(|span| (span.start - START).hours() >= learned_until),
                "{} is stopped as it learns",
                pod.name
            );
        } else if is_under(Action::RELEASE) {
            let stopped = Spans::from(pod.bound).minus(&of_pod.into_iter().collect());
            let mut moments = stopped.iter().flat_map(Span::steps).map(|(_, part)| part.start);
            assert!(moments.all(|time| load_at(source(fleet, pod), time) == 0.0), "{} is stopped at work", pod.name);
        } else if let Some(slowdown) = slowdown.filter(|_| of_pod != [pod.bound]) {
            let hours: f64 = of_pod.iter().map(|span| span.length().hours()).sum();
            let is_whole = (hours - pod.bound.length().hours() * slowdown).abs() < 0.001;
            assert!(is_whole && of_pod.iter().any(|span| span.start == pod.bound.start), "{} loses work", pod.name);
        } else {
            assert!(
                of_pod == [pod.bound] || (of_pod.is_empty() && is_evicted && pod.holdings.is_empty()),
                "{} is lost",
                pod.name
            );
        }
    }
}

/// The nodes that are left, at their prices, are the bill less the steps.
fn the_steps_add_up(history: &History, plan: &Plan) {
    let month = 730.0 / history.window.length().hours();
    let price = |host: &Host| if let Cost::Hourly(rate) = host.kind.cost { rate.per_hour() } else { 0.0 };
    let hours_saved =
        |host: &Host| host.recorded.map_or(0.0, |node| node.life.length().hours()) - host.paid.length().hours();
    let on_nodes: f64 = plan.hosts.iter().map(|host| price(host) * hours_saved(host) * month).sum();
    let lines = plan.steps.iter().flat_map(|step| &step.lines);
    let beside_nodes: f64 =
        lines.filter(|line| !matches!(line.item, Item::Nodes { .. })).map(|line| line.saving.amount()).sum();
    assert!(beside_nodes <= 0.01 && (on_nodes + beside_nodes - plan.monthly_saving().amount()).abs() < 0.01);
    assert!(plan.monthly_saving() <= plan.monthly.cost.scaled(1.000_001));
    assert_eq!(plan.hosts.iter().filter(|host| host.recorded.is_some()).count(), history.nodes.len());
}
