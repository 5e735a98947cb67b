//! The flags of model servers that bear on GPU memory. Every other argument may be a secret.

use serde_json::Value;

/// The fraction of its GPU that a server claims: vLLM's, SGLang's and TGI's.
pub const MEMORY_FLAGS: [&str; 3] = ["--gpu-memory-utilization", "--mem-fraction-static", "--cuda-memory-fraction"];
/// The longest request.
pub const CONTEXT_FLAGS: [&str; 3] = ["--max-model-len", "--context-length", "--max-total-tokens"];
/// A quantization that is made as the model loads.
pub const QUANTIZATION_FLAGS: [&str; 2] = ["--quantization", "--quantize"];

/// A container's arguments, with null for each that is not of these flags. None unless they are a plain list of flags,
/// to which another can be added.
pub(crate) fn masked(container: &Value) -> Option<Value> {
    let args = container["args"].as_array()?;
    let words = || container["command"].as_array().into_iter().flatten().chain(args).filter_map(Value::as_str);
    let is_shell = words().any(|word| matches!(word, "-c" | "-lc" | "-ec" | "-ce" | "-xc" | "-euc" | "-exc"));
    let has_flags = args.iter().filter_map(Value::as_str).any(|word| word.starts_with("--"));
    let mut masked = vec![Value::Null; args.len()];
    for flags in [&MEMORY_FLAGS[..], &CONTEXT_FLAGS, &QUANTIZATION_FLAGS] {
        if let Some((place, value)) = flag_among(args, flags) {
            let first = if args[place] == value { place - 1 } else { place };
            masked[first..=place].clone_from_slice(&args[first..=place]);
        }
    }
    (has_flags && !is_shell).then(|| masked.into())
}

/// The value of the last of `flags` in `args`, and the place of the argument that ends in it.
pub fn flag_among<'a>(args: &'a [Value], flags: &[&str]) -> Option<(usize, &'a str)> {
    let is_wanted = |name: &str| flags.contains(&&*name.replace('_', "-"));
    args.iter().enumerate().rev().find_map(|(place, word)| match word.as_str()?.split_once('=') {
        Some((name, value)) => is_wanted(name).then_some((place, value)),
        None => Some((place + 1, args.get(place + 1)?.as_str()?)).filter(|_| word.as_str().is_some_and(is_wanted)),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_known_flags_are_kept() {
        let args = json!(["--api-key", "secret", "--max_model_len=8192", "--gpu-memory-utilization", "0.9"]);
        let kept = json!([null, null, "--max_model_len=8192", "--gpu-memory-utilization", "0.9"]);
        assert_eq!(masked(&json!({ "args": args })), Some(kept));
        assert_eq!(masked(&json!({ "command": ["sh", "-c"], "args": args })), None);
    }
}
