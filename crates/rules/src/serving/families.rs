//! Well-known open models, with the figures of their published configurations.

/// One size of one family.
pub(super) struct Family {
    /// How its names begin, as lower-case words.
    pub words: &'static str,
    /// Its parameters, in billions.
    pub parameters: f64,
    /// The KV cache of one token at 16 bits.
    pub kv_kib_per_token: f64,
    pub context_tokens: f64,
}

const fn family(words: &'static str, parameters: f64, [layers, kv_heads, head_size]: [u32; 3], context: u32) -> Family {
    // A key and a value, of two bytes a number.
    let kv_kib_per_token = (2 * 2 * layers * kv_heads * head_size) as f64 / 1024.0;
    Family { words, parameters, kv_kib_per_token, context_tokens: context as f64 }
}

#[rustfmt::skip]
pub(super) static FAMILIES: &[Family] = &[
    //     name              billions  layers, KV heads, head size  context
    family("llama 2 7b",     6.7,      [32,  32, 128],              4_096),
    family("llama 2 13b",    13.0,     [40,  40, 128],              4_096),
    family("llama 2 70b",    69.0,     [80,  8,  128],              4_096),
    family("llama 3 8b",     8.0,      [32,  8,  128],              8_192),
    family("llama 3 70b",    70.6,     [80,  8,  128],              8_192),
    family("llama 3.1 8b",   8.0,      [32,  8,  128],              131_072),
    family("llama 3.1 70b",  70.6,     [80,  8,  128],              131_072),
    family("llama 3.1 405b", 406.0,    [126, 8,  128],              131_072),
    family("llama 3.2 1b",   1.2,      [16,  8,  64],               131_072),
    family("llama 3.2 3b",   3.2,      [28,  8,  128],              131_072),
    family("llama 3.3 70b",  70.6,     [80,  8,  128],              131_072),
    family("mistral 7b",     7.2,      [32,  8,  128],              32_768),
    family("mixtral 8x7b",   46.7,     [32,  8,  128],              32_768),
    family("mixtral 8x22b",  141.0,    [56,  8,  128],              65_536),
    family("qwen2.5 0.5b",   0.5,      [24,  2,  64],               32_768),
    family("qwen2.5 1.5b",   1.5,      [28,  2,  128],              32_768),
    family("qwen2.5 3b",     3.1,      [36,  2,  128],              32_768),
    family("qwen2.5 7b",     7.6,      [28,  4,  128],              32_768),
    family("qwen2.5 14b",    14.8,     [48,  8,  128],              32_768),
    family("qwen2.5 32b",    32.8,     [64,  8,  128],              32_768),
    family("qwen2.5 72b",    72.7,     [80,  8,  128],              32_768),
    family("qwen3 4b",       4.0,      [36,  8,  128],              40_960),
    family("qwen3 8b",       8.2,      [36,  8,  128],              40_960),
    family("qwen3 14b",      14.8,     [40,  8,  128],              40_960),
    family("qwen3 32b",      32.8,     [64,  8,  128],              40_960),
];
