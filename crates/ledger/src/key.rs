use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;
use model::Time;
use settings::nearest;

/// The payer of time that no pod held.
pub const UNALLOCATED: &str = "(unallocated)";
/// The value of a label, team or pool where there is none.
pub const NONE: &str = "(none)";

/// Something that cost can be grouped or filtered by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// The cluster.
    Cluster,
    /// The team, as the settings define it.
    Team,
    /// The pod's namespace.
    Namespace,
    /// The kind of the pod's workload.
    Kind,
    /// The top of the pod's owner chain.
    Workload,
    /// The pod.
    Pod,
    /// The model that the pod serves.
    Model,
    /// The queue that admitted the pod.
    Queue,
    /// The node.
    Node,
    /// The node's pool.
    Pool,
    /// The model of the node's GPUs.
    GpuModel,
    /// On demand, spot or reserved.
    CapacityType,
    /// A label of the pod, its owner or its namespace, as the user spelled it.
    Label(String),
    /// The hour on the local clock, with its date.
    Hour,
    /// The local date.
    Day,
    /// The ISO week, which starts on Monday.
    Week,
    /// The local month.
    Month,
    /// The local hour, `00` to `23`.
    HourOfDay,
}

const NAMED: [(&str, Key); 17] = [
    ("cluster", Key::Cluster),
    ("team", Key::Team),
    ("namespace", Key::Namespace),
    ("kind", Key::Kind),
    ("workload", Key::Workload),
    ("pod", Key::Pod),
    ("model", Key::Model),
    ("queue", Key::Queue),
    ("node", Key::Node),
    ("pool", Key::Pool),
    ("gpu-model", Key::GpuModel),
    ("capacity-type", Key::CapacityType),
    ("hour", Key::Hour),
    ("day", Key::Day),
    ("week", Key::Week),
    ("month", Key::Month),
    ("hour-of-day", Key::HourOfDay),
];

/// A word that names no key.
#[derive(Debug, thiserror::Error)]
pub struct KeyError(String);

impl Key {
    /// The name of each, but for labels.
    pub fn names() -> [&'static str; NAMED.len()] {
        NAMED.map(|(name, _)| name)
    }

    /// Whether it is a property of the pod that pays.
    pub fn is_of_holder(&self) -> bool {
        matches!(
            self,
            Self::Team
                | Self::Namespace
                | Self::Kind
                | Self::Workload
                | Self::Pod
                | Self::Model
                | Self::Queue
                | Self::Label(_)
        )
    }

    /// Whether it is a property of the time.
    pub fn is_of_time(&self) -> bool {
        self.period_format().is_some()
    }

    /// Whether it tells apart the hours of a day.
    pub fn is_finer_than_day(&self) -> bool {
        matches!(self, Self::Hour | Self::HourOfDay)
    }

    /// The keys that tell apart two things of one name.
    pub fn qualifiers(&self) -> &[Key] {
        match self {
            Self::Workload | Self::Pod => &[Self::Cluster, Self::Namespace, Self::Kind],
            Self::Node => &[Self::Cluster],
            _ => &[],
        }
    }

    /// Its value at `time`, if it is a property of the time.
    pub fn period(&self, time: Time, zone: &TimeZone) -> Option<String> {
        self.period_format().map(|format| zone.to_datetime(time.timestamp()).strftime(format).to_string())
    }

    pub(crate) fn period_format(&self) -> Option<&'static str> {
        match self {
            Self::Hour => Some("%Y-%m-%dT%H:00"),
            Self::Week => Some("%G-W%V"),
            Self::Day => Some("%Y-%m-%d"),
            Self::Month => Some("%Y-%m"),
            Self::HourOfDay => Some("%H"),
            _ => None,
        }
    }
}

impl FromStr for Key {
    type Err = KeyError;
    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim();
        match text.split_once(':') {
            Some((word, label)) if word.eq_ignore_ascii_case("label") && !label.is_empty() => {
                Ok(Self::Label(label.to_owned()))
            }
            _ => {
                let spelled = text.to_ascii_lowercase().replace('_', "-");
                NAMED
                    .into_iter()
                    .find(|(name, _)| *name == spelled)
                    .map(|(_, key)| key)
                    .ok_or_else(|| KeyError(text.to_owned()))
            }
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(label) => write!(f, "label:{label}"),
            key => f.write_str(NAMED.iter().find(|(_, other)| other == key).map_or("", |(name, _)| name)),
        }
    }
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Key::names();
        write!(f, "`{}` is not a key. ", self.0)?;
        if let Some(name) = nearest(&self.0, names) {
            write!(f, "Did you mean `{name}`? ")?;
        }
        write!(f, "The keys are {} and label:NAME", names.join(", "))
    }
}
