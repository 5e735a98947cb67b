//! How large a model is: from the settings, else from its name.

use model::GIB;
use settings::Settings;

use super::families::FAMILIES;

/// Words that change neither the shape of a model nor the length of its context.
const HARMLESS: [&str; 13] =
    ["meta", "instruct", "chat", "it", "hf", "base", "v0.1", "v0.2", "v0.3", "bf16", "fp16", "quantized", "dynamic"];
const FOUR_BITS: [&str; 9] = ["awq", "gptq", "int4", "4bit", "w4a16", "fp4", "nvfp4", "mxfp4", "q4"];
const EIGHT_BITS: [&str; 6] = ["fp8", "int8", "8bit", "w8a8", "w8a16", "q8"];
/// Quantization leaves the embeddings and adds scales: this share of the 16-bit weights, up to this many GiB.
const UNQUANTIZED: (f64, f64) = (0.15, 4.0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size {
    /// In billions.
    pub parameters: f64,
    /// Those of them that one token uses.
    pub active: f64,
    pub bits: f64,
    pub kv_kib_per_token: Option<f64>,
    pub context_tokens: Option<f64>,
}

impl Size {
    pub fn of(name: &str, settings: &Settings) -> Option<Self> {
        let stated = settings.models.iter().find(|model| model.name.matches(name));
        let lower = name.trim_end_matches('/').rsplit('/').next()?.to_ascii_lowercase();
        let words: Vec<&str> = lower.split(['-', '_', ':', ' ']).collect();
        let has = |some: &[&str]| words.iter().any(|word| some.contains(word));
        // GPTQ has 4 bits unless its name says 8.
        let bits =
            [(has(&EIGHT_BITS), 8.0), (has(&FOUR_BITS), 4.0)].into_iter().find(|(has, _)| *has).map(|(_, bits)| bits);
        // Models that are tuned from gpt-oss keep its 4 bits.
        let usual_bits = if has(&["oss"]) { 4.0 } else { 16.0 };
        let is_telling = |word: &&str| ![&HARMLESS[..], &FOUR_BITS, &EIGHT_BITS].iter().any(|some| some.contains(word));
        let telling = words.iter().copied().filter(is_telling).collect::<Vec<_>>().join(" ");
        let family = FAMILIES.iter().find(|family| family.words == telling);
        let setting =
            |key: fn(&settings::Model) -> Option<settings::Positive>| stated.and_then(key).map(|number| number.0);
        let parameters = setting(|model| model.parameters_billion)
            .or(family.map(|family| family.parameters))
            .or_else(|| billions(&words))?;
        let active = setting(|model| model.active_parameters_billion).or(family.map(|family| family.active));
        Some(Self {
            parameters,
            active: active.map_or(parameters, |active| active.min(parameters)),
            bits: setting(|model| model.bits).or(bits).or(family.map(|family| family.bits)).unwrap_or(usual_bits),
            kv_kib_per_token: setting(|model| model.kv_kib_per_token).or(family.map(|family| family.kv_kib_per_token)),
            context_tokens: setting(|model| model.context_tokens).or(family.map(|family| family.context_tokens)),
        })
    }

    pub fn weights_gib(self, bits: f64) -> f64 {
        let at = |bits: f64| self.parameters * 1e9 * bits / 8.0 / GIB;
        at(bits) + if bits < 16.0 { (at(16.0) * UNQUANTIZED.0).min(UNQUANTIZED.1) } else { 0.0 }
    }
}

/// The one size among `words`. A name that counts experts, as `17B-16E` does, gives only the active part.
fn billions(words: &[&str]) -> Option<f64> {
    let number = |word: &str, suffix| {
        word.strip_suffix(suffix)?.parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0)
    };
    let sizes: Vec<f64> = words.iter().filter_map(|word| number(word, 'b')).collect();
    let counts_experts = words.iter().any(|word| number(word, 'e').is_some());
    if let [only] = sizes[..] { Some(only).filter(|_| !counts_experts) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_only_what_it_is_sure_of() {
        let cases = [
            ("meta-llama/Meta-Llama-3.1-8B-Instruct", Some((8.0, 16.0, Some(128.0)))),
            ("Qwen/Qwen2.5-0.5B-Instruct", Some((0.5, 16.0, Some(12.0)))),
            ("Qwen/Qwen2.5-72B-Instruct-GPTQ-Int8", Some((72.7, 8.0, Some(320.0)))),
            ("Qwen/Qwen2.5-7B-Instruct-1M", Some((7.0, 16.0, None))),
            ("mistralai/Mixtral-8x7B-Instruct-v0.1", Some((46.7, 16.0, Some(128.0)))),
            ("Qwen/Qwen3-235B-A22B-FP8", Some((235.0, 8.0, Some(188.0)))),
            ("/models/acme-13b-awq/", Some((13.0, 4.0, None))),
            ("meta-llama/Llama-4-Scout-17B-16E", Some((109.0, 16.0, Some(192.0)))),
            ("acme/model-17B-16E", None),
            ("acme/4x9b", None),
            ("acme/infb", None),
            ("chat", None),
        ];
        for (name, expected) in cases {
            let size = Size::of(name, &Settings::default());
            assert_eq!(size.map(|size| (size.parameters, size.bits, size.kv_kib_per_token)), expected, "{name}");
        }
    }
}
