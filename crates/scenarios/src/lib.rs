//! A scenario file: a fleet, settings, and the expected answers. `CONTRIBUTING.md` describes its keys.
#![expect(missing_docs, clippy::unwrap_used, reason = "only tests use it, and a panic fails them")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use app::{App, Environment, Session};
use model::History;
use report::documents::Document;
use request::Request;
use serde::Deserialize;
use settings::Settings;
use synth::{Dialect, Fleet, SharedSeries};

pub type Figures = BTreeMap<String, f64>;

pub struct Scenario {
    pub name: String,
    pub fleet: Fleet,
    pub settings: String,
    /// Whether the API is read beside the metrics.
    pub is_live: bool,
    pub also_as: Vec<Variant>,
    pub expect: Expect,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
pub enum Variant {
    Dialect(Dialect),
    Shared(SharedSeries),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub hours: Option<Figures>,
    pub unpriced_hours: Option<f64>,
    pub cost: BTreeMap<String, Figures>,
    pub shared: BTreeMap<String, Figures>,
    /// By key, row and field. NaN stands for null.
    pub units: BTreeMap<String, BTreeMap<String, Figures>>,
    pub kpis: Figures,
    pub findings: BTreeMap<String, BTreeSet<String>>,
    pub says: Vec<String>,
    pub intended: Option<BTreeMap<String, String>>,
    pub at_stake: Figures,
    pub gaps: Option<BTreeSet<String>>,
    /// By the actions that are allowed, with commas between them, or `all`.
    pub saves: Figures,
    pub frees: Figures,
    pub plan_says: Vec<String>,
}

/// An app, and a history in memory that it answers from.
pub struct Audited(App, Session);

impl Scenario {
    /// Every scenario, by name.
    pub fn all() -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
        let paths: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!paths.is_empty());
        paths.iter().map(|path| Self::at(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))).collect()
    }

    fn at(path: &Path) -> Result<Self, toml::de::Error> {
        let mut table: toml::Table = fs::read_to_string(path).unwrap().parse()?;
        let settings = table.remove("settings").map(|settings| settings.as_table().unwrap().to_string());
        Ok(Self {
            name: path.file_stem().unwrap().to_string_lossy().into_owned(),
            settings: settings.unwrap_or_default(),
            is_live: table.remove("live").is_some_and(|live| live.as_bool().unwrap()),
            also_as: table.remove("also_as").map(|variants| variants.try_into()).transpose()?.unwrap_or_default(),
            expect: table.remove("expect").unwrap().try_into()?,
            fleet: table.try_into()?,
        })
    }

    /// `fleet` under this scenario's settings, with its objects or from its metrics alone.
    pub fn read(&self, fleet: &Fleet, with_objects: bool) -> Audited {
        let settings = Settings::parse(&self.settings).unwrap();
        Audited::new(
            loader::synthetic_as(fleet, fleet.window(), &loader::series_names(&settings), with_objects),
            settings,
        )
    }
}

impl Audited {
    pub fn new(history: History, settings: Settings) -> Self {
        let app = App::new(Environment::new(settings, Default::default()));
        let session = Session::with_history(&app, history);
        Self(app, session)
    }

    pub fn document<D: TryFrom<Document, Error = &'static str>>(&mut self, request: Request) -> D {
        self.0.execute(&request, &mut self.1).unwrap().try_into().unwrap()
    }
}
