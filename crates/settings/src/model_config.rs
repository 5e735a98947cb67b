//! The size of a model, from the `config.json` that Hugging Face's `transformers` writes.

use serde_json::Value;

use crate::{Model, Positive};

/// The architectures whose feed-forward block has two matrices. All others are taken to have three, which errs high.
const UNGATED: [&str; 6] = ["gpt_neox", "phi", "starcoder2", "falcon", "nemotron", "opt"];
/// A key with one of these shows layers that are not attention, or layers of several shapes.
const OTHER_LAYERS: [&str; 5] = ["mamba", "ssm_", "linear_", "hybrid", "block_configs"];

impl Model {
    /// Takes the figures that the settings do not state from `text`, which is the model's `config.json`.
    pub fn complete_from(&mut self, text: &str) -> Result<(), String> {
        let whole: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let config = Config(whole.get("text_config").or(whole.get("llm_config")).unwrap_or(&whole));
        let needs = |setting: &'static str| move |why: String| format!("{why}. State `{setting}` in its [[model]]");
        if self.parameters_billion.is_none() {
            let (all, active) = config.parameters().map_err(needs("parameters_billion"))?;
            let vision = whole.get("vision_config").map_or(Ok(0.0), |vision| Config(vision).encoder_parameters());
            self.parameters_billion = Some(Positive((all + vision.map_err(needs("parameters_billion"))?) / 1e9));
            self.active_parameters_billion.get_or_insert(Positive(active / 1e9));
        }
        if self.kv_kib_per_token.is_none() {
            // Each number has two bytes.
            let numbers = config.cached_numbers().map_err(needs("kv_kib_per_token"))?;
            self.kv_kib_per_token = Some(Positive(numbers * 2.0 / 1024.0));
        }
        if self.context_tokens.is_none() {
            let tokens = config.number(&["max_position_embeddings"]).map_err(needs("context_tokens"))?;
            self.context_tokens = Some(Positive(tokens));
        }
        if self.bits.is_none() {
            let quantization = whole.get("quantization_config").filter(|value| !value.is_null());
            self.bits = quantization.map(bits).transpose().map_err(needs("bits"))?.map(Positive);
        }
        Ok(())
    }
}

struct Config<'a>(&'a Value);

impl Config<'_> {
    /// The first of `keys` that is a size.
    fn number(&self, keys: &[&str]) -> Result<f64, String> {
        let is_size = |number: &f64| (1.0..1e9).contains(number);
        let found = keys.iter().find_map(|key| self.0.get(key)?.as_f64().filter(is_size));
        found.ok_or_else(|| format!("it has no number `{}`", keys[0]))
    }

    fn or_zero(&self, keys: &[&str]) -> f64 {
        self.number(keys).unwrap_or(0.0)
    }

    /// The heads of the queries, those of the keys, and the size of a head.
    fn heads(&self) -> Result<[f64; 3], String> {
        let heads = self.number(&["num_attention_heads"])?;
        // Gemma's heads are not the hidden size over their number, and its files may leave the size to a default.
        let is_gemma = self.0["model_type"].as_str().is_some_and(|name| name.starts_with("gemma"));
        let size = match self.number(&["head_dim"]) {
            Err(_) if !is_gemma => self.number(&["hidden_size"])? / heads,
            stated => stated?,
        };
        Ok([heads, self.number(&["num_key_value_heads"]).unwrap_or(heads), size])
    }

    /// The numbers that the KV cache keeps of one token.
    fn cached_numbers(&self) -> Result<f64, String> {
        let per_layer = match self.number(&["kv_lora_rank"]) {
            Ok(latent) => latent + self.number(&["qk_rope_head_dim"])?,
            Err(_) => self.heads().map(|[_, kv_heads, size]| 2.0 * kv_heads * size)?,
        };
        Ok(per_layer * self.number(&["num_hidden_layers"])?)
    }

    /// All parameters, and those that one token uses.
    fn parameters(&self) -> Result<(f64, f64), String> {
        let mut keys = self.0.as_object().into_iter().flat_map(|object| object.keys());
        if self.0["is_encoder_decoder"] == true || keys.any(|key| OTHER_LAYERS.iter().any(|word| key.contains(word))) {
            return Err("the model is not a plain decoder, so its parameters can't be counted".to_owned());
        }
        let (hidden, layers) = (self.number(&["hidden_size"])?, self.number(&["num_hidden_layers"])?);
        let matrices = if UNGATED.iter().any(|name| self.0["model_type"] == *name) { 2.0 } else { 3.0 };
        let block = |width: f64| matrices * hidden * width;
        let width = self.number(&["intermediate_size"])?;
        let tables = if self.0["tie_word_embeddings"] == true { 1.0 } else { 2.0 };
        let common = tables * self.number(&["vocab_size"])? * hidden + layers * self.attention_parameters(hidden)?;
        let Ok(experts) = self.number(&["num_local_experts", "num_experts", "n_routed_experts"]) else {
            let is_of_experts = |(key, value): &(&String, &Value)| {
                (key.contains("expert") || key.contains("moe")) && (value.is_array() || value.as_f64() > Some(1.0))
            };
            if let Some((key, _)) = self.0.as_object().into_iter().flatten().find(is_of_experts) {
                return Err(format!("`{key}` shows experts of a kind that can't be counted"));
            }
            let all = common + layers * block(width);
            return Ok((all, all));
        };
        let expert = block(self.number(&["moe_intermediate_size"]).unwrap_or(width));
        let shared =
            self.or_zero(&["n_shared_experts"]) * expert + block(self.or_zero(&["shared_expert_intermediate_size"]));
        let every = self.number(&["interleave_moe_layer_step", "decoder_sparse_step"]).unwrap_or(1.0);
        let sparse = (layers - self.or_zero(&["first_k_dense_replace"])).max(0.0) / every;
        // Llama 4 has one shared expert, and gives the width of its dense layers apart.
        let (dense, shared) = self.number(&["intermediate_size_mlp"]).map_or((width, shared), |dense| (dense, expert));
        let with = |experts: f64| common + (layers - sparse) * block(dense) + sparse * (shared + experts * expert);
        Ok((with(experts), with(self.number(&["num_experts_per_tok"])?.min(experts))))
    }

    fn attention_parameters(&self, hidden: f64) -> Result<f64, String> {
        let [heads, kv_heads, size] = self.heads()?;
        let Ok(latent) = self.number(&["kv_lora_rank"]) else { return Ok(2.0 * hidden * size * (heads + kv_heads)) };
        let [plain, rotary, value] =
            ["qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim"].map(|key| self.number(&[key]));
        let (plain, rotary, value) = (plain?, rotary?, value?);
        let queries = heads * (plain + rotary);
        let to_queries = self.number(&["q_lora_rank"]).map_or(hidden * queries, |rank| rank * (hidden + queries));
        Ok(to_queries + hidden * (latent + rotary) + latent * heads * (plain + value) + heads * value * hidden)
    }

    /// Those of a vision encoder, whose feed-forward block is about four times as wide as it.
    fn encoder_parameters(&self) -> Result<f64, String> {
        Ok(12.0 * self.number(&["embed_dim", "hidden_size"])?.powi(2) * self.number(&["num_hidden_layers", "depth"])?)
    }
}

fn bits(quantization: &Value) -> Result<f64, String> {
    let groups = quantization["config_groups"].as_object().into_iter().flat_map(|groups| groups.values());
    let of_groups = groups.filter_map(|group| group["weights"]["num_bits"].as_f64()).reduce(f64::max);
    let by_method = match quantization["quant_method"].as_str() {
        _ if quantization["load_in_4bit"] == true => Some(4.0),
        _ if quantization["load_in_8bit"] == true => Some(8.0),
        Some("fp8" | "fbgemm_fp8") => Some(8.0),
        Some("mxfp4") => Some(4.0),
        _ => None,
    };
    let found = quantization["bits"].as_f64().or(of_groups).or(by_method).filter(|bits| (1.0..=32.0).contains(bits));
    found.ok_or_else(|| "its `quantization_config` does not give the bits".to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Settings;

    use super::*;

    fn sized(stated: &str, config: &Value) -> Result<[f64; 4], String> {
        let mut model = Settings::parse(&format!("[[model]]\nname = 'm'\n{stated}")).unwrap().models.remove(0);
        model.complete_from(&config.to_string())?;
        let figures = [model.parameters_billion, model.active_parameters_billion, model.kv_kib_per_token, model.bits];
        Ok(figures.map(|figure| figure.map_or(0.0, |figure| (figure.0 * 10.0).round() / 10.0)))
    }

    fn with(mut config: Value, more: Value) -> Value {
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        config
    }

    fn llama() -> Value {
        json!({"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32,
            "num_key_value_heads": 8, "vocab_size": 128_256, "max_position_embeddings": 131_072})
    }

    #[test]
    fn a_configuration_gives_the_published_size() {
        assert_eq!(sized("", &llama()), Ok([8.0, 8.0, 128.0, 0.0]));
        let mixtral = with(llama(), json!({"vocab_size": 32000, "num_local_experts": 8, "num_experts_per_tok": 2}));
        assert_eq!(sized("", &mixtral), Ok([46.7, 12.9, 128.0, 0.0]));
        let deepseek = json!({"hidden_size": 7168, "intermediate_size": 18432, "moe_intermediate_size": 2048,
            "num_hidden_layers": 61, "first_k_dense_replace": 3, "num_attention_heads": 128, "vocab_size": 129_280,
            "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "kv_lora_rank": 512,
            "q_lora_rank": 1536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128,
            "max_position_embeddings": 163_840, "quantization_config": {"quant_method": "fp8"}});
        assert_eq!(sized("", &deepseek).map(|figures| figures.map(f64::round)), Ok([671.0, 37.0, 69.0, 8.0]));
        assert_eq!(sized("bits = 8", &json!({"text_config": llama()})), Ok([8.0, 8.0, 128.0, 8.0]));
    }

    #[test]
    fn what_can_not_be_counted_must_be_stated() {
        let cases = [
            (json!([]), "`hidden_size`"),
            (with(llama(), json!({"mamba_d_state": 16})), "not a plain decoder"),
            (with(llama(), json!({"moe_num_experts": 64})), "`moe_num_experts` shows experts"),
            (with(llama(), json!({"vocab_size": -1})), "`vocab_size`"),
            (with(llama(), json!({"quantization_config": {"quant_method": "new"}})), "State `bits`"),
        ];
        for (config, cause) in cases {
            let error = sized("", &config).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
        assert!(sized("parameters_billion = 9", &with(llama(), json!({"mamba_d_state": 16}))).is_ok());
    }
}
