//! One JSON or YAML document of Kubernetes, held as compact text. As a tree, a list would take ten times the memory.

use std::fmt;
use std::io::{self, Write};

use model::Limit;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub(crate) const OBJECTS: Limit = Limit::count("it", 1_000_000, "objects");
const LIST: Limit = Limit::mebibytes("a list, without its indentation,", 1024);
/// The API server takes no more than 3 MiB. Aliases of YAML count for what they stand for.
const OBJECT: Limit = Limit::mebibytes("an object", 4);

/// An object, or a list with its items apart.
#[derive(Default)]
pub(crate) struct Document {
    pub fields: serde_json::Map<String, Value>,
    pub items: Option<Items>,
}

#[derive(Default)]
pub(crate) struct Items(Vec<Compact>);

#[derive(Default)]
struct Compact(Vec<u8>);

impl Items {
    pub fn parsed(self) -> impl Iterator<Item = serde_json::Result<Value>> {
        self.0.into_iter().map(|item| serde_json::from_slice(&item.0))
    }
}

impl Write for Compact {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        OBJECT.check(self.0.len() + bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Compact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut compact = Self::default();
        serde_transcode::transcode(deserializer, &mut serde_json::Serializer::new(&mut compact)).map_err(|error| {
            // Each level that an error passes adds the same place to it.
            D::Error::custom(error.to_string().split(" at line ").next().unwrap_or_default())
        })?;
        compact.0.shrink_to_fit();
        Ok(compact)
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list of Kubernetes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut bytes = 0;
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                self.items = Some(map.next_value::<Option<Items>>()?.unwrap_or_default());
            } else {
                let Compact(text) = map.next_value()?;
                bytes += key.len() + text.len();
                OBJECT.check(bytes).map_err(A::Error::custom)?;
                self.fields.insert(key, serde_json::from_slice(&text).map_err(A::Error::custom)?);
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Items {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        let mut bytes = 0;
        while let Some(item) = seq.next_element::<Compact>()? {
            bytes += item.0.len();
            self.0.push(item);
            LIST.check(bytes).and(OBJECTS.check(self.0.len())).map_err(A::Error::custom)?;
        }
        Ok(self)
    }
}
