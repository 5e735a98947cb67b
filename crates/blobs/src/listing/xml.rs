//! S3's answers as trees, so that no element is lost for being unknown.

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use serde_json::{Map, Value};

const DEEPEST: usize = 16;
/// The elements that repeat, and what the AWS CLI's JSON calls their lists.
const LISTS: [(&str, &str, &str); 3] = [
    ("Rule", "Transition", "Transitions"),
    ("Rule", "NoncurrentVersionTransition", "NoncurrentVersionTransitions"),
    ("And", "Tag", "Tags"),
];
const NUMBERS: [&str; 6] = [
    "Days",
    "NoncurrentDays",
    "NewerNoncurrentVersions",
    "DaysAfterInitiation",
    "ObjectSizeGreaterThan",
    "ObjectSizeLessThan",
];

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// None unless it is one whole document.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut reader, mut open) = (Reader::from_reader(bytes), Vec::<Element>::new());
        reader.config_mut().expand_empty_elements = true;
        loop {
            let text = match reader.read_event().ok()? {
                Event::Start(tag) if open.len() < DEEPEST => {
                    let name = String::from_utf8_lossy(tag.local_name().as_ref()).into_owned();
                    open.push(Self { name, ..Self::default() });
                    continue;
                }
                Event::End(_) => {
                    let done = open.pop()?;
                    let Some(parent) = open.last_mut() else { return Some(done) };
                    parent.children.push(done);
                    continue;
                }
                Event::Text(text) => text.decode().ok()?.into_owned(),
                Event::CData(text) => text.decode().ok()?.into_owned(),
                Event::GeneralRef(entity) => match entity.resolve_char_ref().ok()? {
                    Some(letter) => letter.to_string(),
                    None => resolve_predefined_entity(&entity.decode().ok()?)?.to_owned(),
                },
                Event::Start(_) | Event::Eof => return None,
                _ => continue,
            };
            open.last_mut().into_iter().for_each(|element| element.text += &text);
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn text_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next().map(|child| child.text.as_str())
    }

    /// A part of a lifecycle configuration, as the AWS CLI spells it.
    pub fn as_json(&self) -> Value {
        let (name, text) = (self.name.as_str(), self.text.trim());
        if self.children.is_empty() && !matches!(name, "Filter" | "And") {
            let number = text.parse::<u64>().ok().filter(|_| NUMBERS.contains(&name)).map(Value::from);
            let flag = text.parse::<bool>().ok().filter(|_| name.starts_with("Expired")).map(Value::from);
            return number.or(flag).unwrap_or_else(|| self.text.as_str().into());
        }
        let mut fields = Map::new();
        for child in &self.children {
            match LISTS.iter().find(|(parent, item_name, _)| (*parent, *item_name) == (name, &child.name)) {
                Some((.., list)) => fields
                    .entry(*list)
                    .or_insert(Value::Array(vec![]))
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.push(child.as_json())),
                None => drop(fields.insert(child.name.clone(), child.as_json())),
            }
        }
        fields.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_keeps_all_that_it_says() {
        let xml = "<?xml version='1.0'?><Rule><ID>7</ID><Filter><And><Prefix>a &amp; b&#47;</Prefix>\
                   <Tag><Key>k</Key><Value>1</Value></Tag></And></Filter><Transition><Days>30</Days></Transition>\
                   <Transition><Days>90</Days></Transition><Future>x</Future>\
                   <Expiration><ExpiredObjectDeleteMarker>true</ExpiredObjectDeleteMarker></Expiration></Rule>";
        let expected = json!({
            "ID": "7", "Filter": { "And": { "Prefix": "a & b/", "Tags": [{ "Key": "k", "Value": "1" }] } },
            "Transitions": [{ "Days": 30 }, { "Days": 90 }], "Future": "x", "Expiration": { "ExpiredObjectDeleteMarker": true },
        });
        assert_eq!(Element::parse(xml.as_bytes()).unwrap().as_json(), expected);
        assert!(Element::parse(&xml.as_bytes()[..xml.len() - 7]).is_none());
    }
}
