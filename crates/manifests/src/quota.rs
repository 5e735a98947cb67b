//! A ClusterQueue that lends and borrows.

use platform::kueue::{cohort_field, counts_gpus};
use rules::Subject;
use serde_json::Value;

use crate::cluster::key_of;
use crate::folder::Folder;
use crate::text::code;

pub(crate) fn share(folder: &mut Folder, queue: &Subject, cohort: &str) {
    let key = key_of(queue);
    let is_edited = folder.edit(&key, |object| {
        let field = cohort_field(object);
        object["spec"][field] = cohort.into();
        // Without this, lent quota comes back only as the borrowers' jobs end.
        object["spec"]["preemption"]["reclaimWithinCohort"] = "Any".into();
        let flavors = items(&mut object["spec"], "resourceGroups").flat_map(|group| items(group, "flavors"));
        let of_gpus = flavors
            .flat_map(|flavor| items(flavor, "resources"))
            .filter(|resource| resource["name"].as_str().is_some_and(counts_gpus));
        of_gpus
            .filter_map(Value::as_object_mut)
            .for_each(|quota| quota.retain(|key, _| !matches!(&**key, "borrowingLimit" | "lendingLimit")));
        Some(())
    });
    if !is_edited {
        let what = format!(
            "set `spec.cohortName` (in v1beta1, `spec.cohort`) to {}, set `spec.preemption.reclaimWithinCohort` to `Any`, and \
             remove the `borrowingLimit` and the `lendingLimit` of the GPUs. Note the old values for the undo.",
            code(cohort)
        );
        folder.by_hand(&key, &what, folder.why_unknown());
    }
    folder.say("After an undo, the jobs that run on borrowed quota go on until they end. Their lender's jobs may wait until then.");
}

fn items<'v>(holder: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    holder.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}
