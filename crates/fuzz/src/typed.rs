//! What people type.

use std::sync::LazyLock;

use jiff::civil::date;
use jiff::tz::TimeZone;
use model::{Time, WindowRequest};
use objects::{ApiKind, Object, Quantity, Snapshot};
use questions::{Context, Fleet};
use serde_json::Value;
use settings::Settings;

/// 2026-12-10, at noon.
const NOW: Time = Time(1_796_904_000_000);

/// An amount is a plain number, and reads the same when it is written as one.
pub fn quantity(input: &[u8]) {
    let read = |text: &str| Quantity::try_from(Value::from(text));
    if let Ok(Quantity(amount)) = read(&String::from_utf8_lossy(input)) {
        assert!(amount.is_finite() && amount >= 0.0);
        assert_eq!(read(&amount.to_string()), Ok(Quantity(amount)));
    }
}

/// The input is a window, or `FROM|TO`. What it resolves to is in the past, and names itself when it is printed.
pub fn window(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let request = match text.split_once('|') {
        Some((from, to)) => WindowRequest { window: None, from: given(from), to: given(to) },
        None => WindowRequest::named(&text),
    };
    static ZONES: LazyLock<[TimeZone; 3]> = LazyLock::new(|| {
        ["UTC", "America/Santiago", "Pacific/Kiritimati"]
            .map(|name| TimeZone::get(name).expect("the zones are built in"))
    });
    for zone in &*ZONES {
        match request.resolve(NOW, zone) {
            Ok(window) => {
                assert!(window.start < window.end && window.end <= NOW);
                assert_eq!(WindowRequest::from(window).resolve(NOW, zone), Ok(window));
                assert_eq!(WindowRequest::before(window, zone).end, window.start);
            }
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
}

/// A reading of the words as they were typed has the window that was told beforehand, whose history gave the names.
pub fn question(input: &[u8]) {
    static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
        let names = "team search,team spot,namespace search,namespace ml-dev,workload chat,pod chat-0,cluster prod,\
                     node gpu-1,pool gpu,kind Job,model meta/llama-3-8b,gpu-model A100-80GB,gpu-model T4";
        let mut fleet = Fleet::default();
        let named = names.split(',').filter_map(|pair| pair.split_once(' '));
        named.zip(0..).for_each(|((key, value), extent)| fleet.add(key, value, extent));
        fleet
    });
    let (text, context) =
        (String::from_utf8_lossy(input), Context { fleet: &FLEET, today: date(2026, 12, 10), currency: "USD" });
    match questions::read(&text, context) {
        Ok(reading) => {
            assert!(!reading.request.command().is_empty(), "{reading:?}");
            let window = reading.request.selection().map(|selection| selection.window.clone()).unwrap_or_default();
            assert!(
                window.is_default() || !reading.notes.is_empty() || window == questions::window(&text, context),
                "{reading:?}"
            );
        }
        Err(refusal) => assert!(!refusal.to_string().is_empty()),
    }
}

/// The input is a model's `config.json`. What is taken from it is a size.
pub fn model_config(input: &[u8]) {
    let mut model = Settings::parse("[[model]]\nname = 'm'").expect("these are settings").models.remove(0);
    if model.complete_from(&String::from_utf8_lossy(input)).is_ok() {
        let sizes =
            [model.parameters_billion, model.active_parameters_billion, model.kv_kib_per_token, model.context_tokens];
        assert!(sizes.into_iter().all(|size| size.is_some_and(|size| size.0.is_finite() && size.0 > 0.0)));
    }
}

/// The input is manifests, such as Kueue's. Each is read as its kind, or refused with a cause.
pub fn manifests(input: &[u8]) {
    for (line, json) in files::parse_manifests(&String::from_utf8_lossy(input)).unwrap_or_default() {
        let [version, kind] = ["apiVersion", "kind"].map(|key| json[key].as_str().expect("every object has both"));
        let read = Object::of(&ApiKind::of(version, kind), json.clone());
        assert!(line > 0);
        read.into_iter().for_each(|object| Snapshot::default().add(object));
    }
}
