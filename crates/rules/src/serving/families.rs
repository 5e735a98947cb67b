//! Well-known open models, with the figures of their published configurations.

/// One size of one family.
pub(super) struct Family {
    /// How its names begin, as lower-case words.
    pub words: &'static str,
    /// Its parameters, in billions.
    pub parameters: f64,
    /// Those of them that one token uses.
    pub active: f64,
    /// The bits of each weight, as it is published.
    pub bits: f64,
    /// The KV cache of one token at 16 bits.
    pub kv_kib_per_token: f64,
    pub context_tokens: f64,
}

const fn family(words: &'static str, parameters: f64, [layers, kv_heads, head_size]: [u32; 3], context: u32) -> Family {
    // A key and a value, of two bytes a number.
    let kv_kib_per_token = (2 * 2 * layers * kv_heads * head_size) as f64 / 1024.0;
    Family { words, parameters, active: parameters, bits: 16.0, kv_kib_per_token, context_tokens: context as f64 }
}

impl Family {
    const fn active(self, active: f64) -> Self {
        Self { active, ..self }
    }

    const fn bits(self, bits: f64) -> Self {
        Self { bits, ..self }
    }
}

#[rustfmt::skip]
pub(super) static FAMILIES: &[Family] = &[
    //     name                             billions  layers, KV heads, head size  context
    family("llama 2 7b",                    6.7,      [32,  32, 128],              4_096),
    family("llama 2 13b",                   13.0,     [40,  40, 128],              4_096),
    family("llama 2 70b",                   69.0,     [80,  8,  128],              4_096),
    family("llama 3 8b",                    8.0,      [32,  8,  128],              8_192),
    family("llama 3 70b",                   70.6,     [80,  8,  128],              8_192),
    family("llama 3.1 8b",                  8.0,      [32,  8,  128],              131_072),
    family("llama 3.1 70b",                 70.6,     [80,  8,  128],              131_072),
    family("llama 3.1 405b",                406.0,    [126, 8,  128],              131_072),
    family("llama 3.2 1b",                  1.2,      [16,  8,  64],               131_072),
    family("llama 3.2 3b",                  3.2,      [28,  8,  128],              131_072),
    family("llama 3.3 70b",                 70.6,     [80,  8,  128],              131_072),
    family("llama 4 scout 17b 16e",         109.0,    [48,  8,  128],              10_485_760).active(17.0),
    family("llama 4 maverick 17b 128e",     402.0,    [48,  8,  128],              1_048_576).active(17.0),
    family("mistral 7b",                    7.2,      [32,  8,  128],              32_768),
    family("mixtral 8x7b",                  46.7,     [32,  8,  128],              32_768).active(12.9),
    family("mixtral 8x22b",                 141.0,    [56,  8,  128],              65_536).active(39.0),
    family("mistral small 24b 2501",        23.6,     [40,  8,  128],              32_768),
    family("qwen2.5 0.5b",                  0.5,      [24,  2,  64],               32_768),
    family("qwen2.5 1.5b",                  1.5,      [28,  2,  128],              32_768),
    family("qwen2.5 3b",                    3.1,      [36,  2,  128],              32_768),
    family("qwen2.5 7b",                    7.6,      [28,  4,  128],              32_768),
    family("qwen2.5 14b",                   14.8,     [48,  8,  128],              32_768),
    family("qwen2.5 32b",                   32.8,     [64,  8,  128],              32_768),
    family("qwen2.5 72b",                   72.7,     [80,  8,  128],              32_768),
    family("qwen3 4b",                      4.0,      [36,  8,  128],              40_960),
    family("qwen3 8b",                      8.2,      [36,  8,  128],              40_960),
    family("qwen3 14b",                     14.8,     [40,  8,  128],              40_960),
    family("qwen3 32b",                     32.8,     [64,  8,  128],              40_960),
    family("qwen2.5 coder 7b",              7.6,      [28,  4,  128],              32_768),
    family("qwen2.5 coder 14b",             14.8,     [48,  8,  128],              32_768),
    family("qwen2.5 coder 32b",             32.8,     [64,  8,  128],              32_768),
    family("qwen3 0.6b",                    0.6,      [28,  8,  128],              40_960),
    family("qwen3 1.7b",                    1.7,      [28,  8,  128],              40_960),
    family("qwen3 30b a3b",                 30.5,     [48,  4,  128],              40_960).active(3.3),
    family("qwen3 235b a22b",               235.0,    [94,  4,  128],              40_960).active(22.0),
    family("gemma 2 2b",                    2.6,      [26,  4,  256],              8_192),
    family("gemma 2 9b",                    9.2,      [42,  8,  256],              8_192),
    family("gemma 2 27b",                   27.2,     [46,  16, 128],              8_192),
    family("gemma 3 1b",                    1.0,      [26,  1,  256],              32_768),
    family("gemma 3 4b",                    4.3,      [34,  4,  256],              131_072),
    family("gemma 3 12b",                   12.2,     [48,  8,  256],              131_072),
    family("gemma 3 27b",                   27.4,     [62,  16, 128],              131_072),
    family("phi 3.5 mini",                  3.8,      [32,  32, 96],               131_072),
    family("phi 4",                         14.7,     [40,  10, 128],              16_384),
    family("phi 4 mini",                    3.8,      [32,  8,  128],              131_072),
    family("gpt oss 20b",                   20.9,     [24,  8,  64],               131_072).active(3.6).bits(4.25),
    family("gpt oss 120b",                  116.8,    [36,  8,  64],               131_072).active(5.1).bits(4.25),
    family("deepseek r1 distill qwen 7b",   7.6,      [28,  4,  128],              131_072),
    family("deepseek r1 distill qwen 14b",  14.8,     [48,  8,  128],              131_072),
    family("deepseek r1 distill qwen 32b",  32.8,     [64,  8,  128],              131_072),
    family("deepseek r1 distill llama 8b",  8.0,      [32,  8,  128],              131_072),
    family("deepseek r1 distill llama 70b", 70.6,     [80,  8,  128],              131_072),
    // These keep one latent vector of 576 numbers for each layer, in place of a key and a value.
    family("deepseek v3",                   671.0,    [61,  1,  288],              163_840).active(37.0).bits(8.0),
    family("deepseek r1",                   671.0,    [61,  1,  288],              163_840).active(37.0).bits(8.0),
];
