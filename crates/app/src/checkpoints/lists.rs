//! The files of `checkpoints --write`.

use blobs::Bucket;
use checkpoints::{Lifecycle, MOST_RULES, Survey, Verdict};
use manifests::shell_word;
use model::counted;
use report::documents::File;
use tracing::warn;

const ON_DISK: &str = "\
Move what `archive.txt` lists to cheaper storage. Then, once you have read it, delete what `delete.txt` lists:

```sh
tr '\\n' '\\0' < delete.txt | xargs -0 rm -r --
```
";
const IN_BUCKET: &str = "\
The rules archive what `archive.txt` lists, at the bucket's next pass. Archived objects go to Glacier Instant Retrieval,
which bills 90 days at least; on another server, put in a class that it has. The next `--write` replaces the rules
whose `ID` starts with `gpuspend-`.

No rule deletes. Once you have read `delete.txt`, delete what it lists. In a versioned bucket the old versions stay, and
are billed, until a rule of yours expires them.
";

/// The two lists, the README and, for a bucket, its lifecycle rules.
pub(crate) fn files(survey: &Survey, bucket: Option<&mut Bucket>, report: &str) -> Vec<File> {
    let list = |verdict: Verdict| {
        let listed = || {
            survey.checkpoints().filter(|(_, checkpoint)| checkpoint.fate.verdict() == verdict).map(|(path, _)| path)
        };
        let mut text = String::with_capacity(listed().map(|path| survey.root.len() + path.len() + 1).sum());
        listed().for_each(|path| text.extend([&survey.root, &path, "\n"]));
        File { path: format!("{}.txt", verdict.as_str()), text }
    };
    let mut files = vec![list(Verdict::Archive), list(Verdict::Delete)];
    let how = bucket.map_or(ON_DISK.to_owned(), |bucket| {
        let (file, how) = lifecycle(survey, bucket);
        files.push(file);
        let remove = format!("aws s3 rm{}", endpoint_flag(bucket));
        format!(
            "{how}\n{IN_BUCKET}\n```sh\nwhile IFS= read -r url; do\n  case $url in */) {remove} --recursive \"$url\" ;; \
             *) {remove} \"$url\" ;; esac\ndone < delete.txt\n```\n"
        )
    });
    let text = format!(
        "{report}\n## Acting on the lists\n\nEach line of `archive.txt` and `delete.txt` is one checkpoint. They are as of {}, and \
         runs go on, so make them anew before you act.\n\n{how}",
        survey.now
    );
    files.push(File { path: "README.md".to_owned(), text });
    files
}

/// The rules, and how to apply them. Without the bucket's own they get a name that says so.
fn lifecycle(survey: &Survey, bucket: &mut Bucket) -> (File, String) {
    let existing = bucket.lifecycle();
    let Lifecycle { json, left_out } = Lifecycle::merged(existing.clone().unwrap_or_default(), survey, &bucket.prefix);
    if left_out > 0 {
        let smallest = counted(left_out, "smaller checkpoint");
        warn!(
            "a bucket takes {MOST_RULES} rules, so {smallest} to archive have none. Run this again once the rules have acted."
        );
    }
    let (path, how) = match existing {
        Ok(_) => {
            let endpoint = endpoint_flag(bucket);
            let command = format!(
                "aws s3api put-bucket-lifecycle-configuration{endpoint} --bucket {} --lifecycle-configuration file://lifecycle.json",
                bucket.name
            );
            (
                "lifecycle.json",
                format!(
                    "`lifecycle.json` has the bucket's own rules too, since a write replaces them all.\n\n```sh\n{command}\n```\n"
                ),
            )
        }
        Err(cause) => {
            warn!(
                "the bucket's own lifecycle rules could not be read ({cause}), so the new ones are not merged with them."
            );
            let how = "The bucket's own rules could not be read, which takes `s3:GetLifecycleConfiguration`. Add those in \
                       `rules-to-add.json` to them yourself. Never apply it alone: a write replaces all of a bucket's rules.\n";
            ("rules-to-add.json", how.to_owned())
        }
    };
    (File { path: path.to_owned(), text: format!("{json:#}\n") }, how)
}

fn endpoint_flag(bucket: &Bucket) -> String {
    bucket.endpoint.as_ref().map(|url| format!(" --endpoint-url {}", shell_word(&url.to_string()))).unwrap_or_default()
}
