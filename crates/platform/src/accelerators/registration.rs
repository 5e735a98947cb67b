//! The node annotation in which HAMi, and Volcano's plugin built on it, describe a node's GPUs.

use model::{Labels, Mebibytes, Name};
use serde_json::Value;

/// A node's GPUs, as its sharing plugin registered them.
#[derive(Debug, PartialEq)]
pub struct Registration {
    /// How many there are.
    pub gpu_count: u32,
    /// The model of the first.
    pub model: Name,
    /// Its memory, which the plugin may have scaled up.
    pub memory: Mebibytes,
}

impl Registration {
    /// The annotations, as metrics spell them.
    pub const ANNOTATIONS: [&'static str; 2] = ["hami_io_node_nvidia_register", "volcano_sh_node_vgpu_register"];

    /// The registration among a node's `annotations`. It is a JSON list, or `UUID,slots,MiB,…,model,…:` for each GPU.
    pub fn among(annotations: &Labels) -> Option<Self> {
        let text = annotations.first_of(&Self::ANNOTATIONS)?;
        let (gpu_count, model, mib) = match serde_json::from_str::<Vec<Value>>(text) {
            Ok(gpus) => (gpus.len(), gpus.first()?["type"].as_str()?.into(), gpus[0]["devmem"].as_u64()?),
            Err(_) => {
                let gpus: Vec<&str> = text.split(':').filter(|gpu| gpu.contains(',')).collect();
                let mut fields = gpus.first()?.split(',').skip(2);
                let mib = fields.next()?.parse().ok()?;
                (gpus.len(), fields.find(|field| field.parse::<u32>().is_err())?.into(), mib)
            }
        };
        let memory = Mebibytes(u32::try_from(mib).ok().filter(|mib| *mib > 0)?);
        Some(Self { gpu_count: u16::try_from(gpu_count).ok()?.into(), model, memory })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_generation_of_the_annotation_is_read() {
        let json = r#"{"id":"GPU-1","count":10,"devmem":23034,"devcore":100,"type":"NVIDIA L4"}"#;
        for text in [
            format!("[{json},{json}]"),
            "GPU-1,10,23034,100,NVIDIA L4,0,true:".repeat(2),
            "GPU-1,10,23034,NVIDIA L4,true:".repeat(2),
        ] {
            let annotations = [(Registration::ANNOTATIONS[0].into(), text.as_str().into())].into_iter().collect();
            let expected = Registration { gpu_count: 2, model: "NVIDIA L4".into(), memory: Mebibytes(23_034) };
            assert_eq!(Registration::among(&annotations), Some(expected), "{text}");
        }
    }
}
