//! The words that are known. `|` separates phrases, `a/b` is either word, and `a?` may be left out. The longest wins.

use crate::period::Period;
use crate::term::Term;
use crate::term::Term::*;
use crate::{Part as P, Unit as U};

/// Only words that can't change an answer.
const FILLERS: &str = "a/an/the/our/ours/my/their/its/us/we/i/me/you/they/them/it/there/that/those/these/this/your|\
    is/are/was/were/be/been/being/am/do/does/did/doing/done/has/have/had/having/can/could/would/might|may i/we/be/have|\
    of/in/on/at/for/to/from/with/within/during/over/about/across/as/into/inside/among/throughout/toward/towards|\
    what/whats/how/whether/both/together|based on|these days|for me/us|for the/our/a finance/finops/board/exec? review/meeting/report/slides/deck|split/divided between|take/takes/took|how much|what about|in terms of|according to|\
    please/pls/thanks/thx/cheers/hi/hey/hello/ok/okay/kindly/sorry/btw/so/also/still/again/too/well/here/maybe/ever/then|\
    thank you|good morning/afternoon|heads up|as well|at all|so far|all in all|in total|sanity check|\
    actually/really/exactly/roughly/approximately/basically/simply/quick/quickly/simple/short/brief/rough/ballpark|\
    curious/wondering/wonder/question/idea/asking/asked/asks/wants/help/trying/understand/preparing/prepping|\
    slide/slides/deck/meeting/standup/presentation|budget/monthly/quarterly/weekly? review/meeting|\
    putting/put/pulling a/the? slide/slides/deck/report? together|\
    show/give/tell/get/see/display/find/found/know/want/like/check/look/view/print/pull/let/fetch/provide|\
    generate/produce/prepare/calculate/compute/estimate/estimated/plot/chart/graph|pull/bring/draw up|figure/work/find out|\
    remind me|i/we need|need/needs a/an/the/to|walk me through|our two/three|add/adds/added up to?|make/makes/made up of?|take/takes/took/taking up|\
    total/totals/overall/altogether/combined/entire/whole/full/complete/grand/all/everything/any/anything/some/something|\
    sum/amount/number/numbers/figure/figures/single/individual/various/respective/actual/exact/specific/specifically|\
    the/our/this/whole/entire cluster|fleet/company/org/organization/infrastructure/infra/kubernetes/k8s|fleet/cluster/company/org wide|\
    gpu/compute/capacity/resources/resource/hardware|\
    running/run/runs/ran/hosted/sitting/sit/sits/sat/lying/going/go/goes/went/live/lives/scheduled/land/landed/landing|while they/it? hold/holds/holding a/their? gpu/gpus|but/and kept/keep/keeps going/running|sitting/lying around|left running/on/sitting|\
    hold/holds/held/holding/hosts/hosting|own/owns/owned/belong/belongs/belonging|i/we lead/manage|responsible for|\
    account/accounts/accounted/accounting for|racked/rack/racking/ran/end/ended up|attributed/attributable/due to|\
    come/comes/came/getting/got/looking/looks/looked/everywhere/stand/stands/stay/stays/stayed/serve/serves/served/serving/exist|\
    broken/break/breaks/split down/out/up?|break it/that/this/them down|breakdown/distribution/distributed/grouped/group/table/divided/itemized|\
    prioritized/prioritised/sorted/sort/ordered/order/pattern/profile";

#[rustfmt::skip]
pub(crate) static LEXICON: &[(&str, &[Term])] = &[
    (FILLERS, &[]),
    ("boss/manager/director/vp/cfo/cto/leadership/finance/finops/exec/execs/board/accounting/morning/afternoon", &[Aside]),

    // The shape of a question.
    ("which/list/name/identify|which ones/one", &[Which]),
    ("who/whose/whom|anyone/anybody/someone/everyone/everybody", &[Which, Who]),
    ("spender/spenders/payer/payers", &[Which, Who, Money]),
    ("consumer/consumers/users/user/hog/hogs", &[Which, Who, Usage]),
    ("waster/wasters/offender/offenders", &[Which, Who, Part(P::Waste)]),
    ("hogging/hogged", &[Most, Usage]),
    ("how many|number/count of|count", &[HowMany]),
    ("where", &[Where]),
    ("why|how come|what caused/drove/explains|what is? driving/causing/behind/drives|reason/reasons/cause/causes/drivers/driver", &[Why]),
    ("down? by", &[By]),
    ("per/each/every|for/by/in each/every", &[Per]),
    ("and/&/plus/while|as well as", &[And]),
    ("or/nor", &[Or]),
    (",", &[Comma]),
    ("but/yet", &[But]),
    ("only/just/alone/solely/exclusively", &[Only]),
    ("leave/leaving/take/taking out|if you/we don't count/include|if you/we exclude/ignore|without touching|don't/not count/include|do not count/include|filter out|excluding/exclude/excl/except/ignoring/ignore/besides/minus/omitting/skip/skipping|except for|other than|apart/aside from|\
      leave/leaving out|but? not counting/including|but not|outside of?|everything/everyone/all but|without counting", &[Except]),
    ("not/non/without/aren't/isn't", &[Not]),
    ("will/forecast/forecasted/projected/projection|going to|on track/pace|at this rate/pace|by? the? end of the? month", &[Future]),
    ("right? now|currently/current/presently|at the moment|at present", &[Now]),
    ("monthly|a/per/each/every month", &[Monthly]),
    ("average/averaging/averaged/avg/mean/typical|on average", &[Average]),
    ("and what/which/how/why/who/where", &[Refused("starts a second question. Ask one at a time")]),
    ("and why does/do it/they/that matter", &[Explain]),
    ("my/our team/namespace/workload/job/pod/node|this/that team/namespace/workload/job/pod/node/model/pool", &[Refused("has no name. Give it")]),
    ("my workloads/pods/jobs/nodes/namespaces/teams|i spend/spent/spending/waste/wasted/wasting/using", &[Refused("does not say whose. Give a name")]),
    ("do/does/would/will/did we/i/they/it really/actually? need", &[Refused("can't be measured. Ask what would be saved")]),
    ("save/saving/savings/benefit/gain from spot", &[Save, Capacity("spot")]),
    ("did/have we save/saved|saved", &[Refused("is about the past. Ask what changed, or what would be saved")]),
    ("from/off of? spot|stop/stopped/stopping using spot", &[Refused("is no change that can be replayed")]),

    // Keys.
    ("cluster", &[Key("cluster")]), ("clusters", &[Keys("cluster")]),
    ("team", &[Key("team")]), ("teams/tenants", &[Keys("team")]),
    ("namespace/ns", &[Key("namespace")]), ("namespaces", &[Keys("namespace")]),
    ("workload/app/application/service", &[Key("workload")]), ("workloads/apps/applications/services", &[Keys("workload")]),
    ("pod", &[Key("pod")]), ("pods", &[Keys("pod")]),
    ("node/machine/host/instance/box", &[Key("node")]), ("nodes/machines/instances/boxes", &[Keys("node")]),
    ("by/per queue", &[By, Key("queue")]), ("which queue", &[Which, Key("queue")]),
    ("waits/wait/waited/waiting the? longest/most for? gpus?|longest waits/wait|waits/wait/waited/waiting for gpus/quota/capacity|wait/waiting/queue/queueing time/times|how long do/did/are jobs wait/waiting|jobs wait/waiting/waited/queued|queues|quota/quotas", &[Waiting]),
    ("node? pool/nodepool|node group", &[Key("pool")]), ("node? pools/nodepools|node groups", &[Keys("pool")]),
    ("served? model/llm", &[Key("model")]), ("served? models/llms", &[Keys("model")]),
    ("gpu/card/accelerator/hardware model/type/kind/family/sku|type/kind/model of gpu/gpus/card", &[Key("gpu-model")]),
    ("gpu/card/accelerator models/types/kinds/families/skus|types/kinds/models of gpu/gpus/cards", &[Keys("gpu-model")]),
    ("by gpu/hardware/card model/models/type/types/kind/family/sku?", &[By, Key("gpu-model")]),
    ("by gpu spend/spending/cost/costs/bill", &[By, Money]),
    ("by gpu hours/time", &[By, Hours]),
    ("by gpu usage/use", &[By, Usage]),
    ("by gpu utilization/utilisation/efficiency", &[By, Utilization]),
    ("by gpu waste", &[By, Part(P::Waste)]),
    ("capacity/purchase/pricing/purchasing type/types/option/options", &[Keys("capacity-type")]),
    ("workload? kind/kinds|workload type/types|kind/kinds/type/types of workload/workloads", &[Keys("kind")]),
    ("day/date", &[Key("day")]), ("days", &[Keys("day")]),
    ("month", &[Key("month")]), ("months", &[Keys("month")]),
    ("hour/time of the? day", &[Key("hour-of-day")]), ("hours/times of the? day", &[Keys("hour-of-day")]),
    ("by the? hour|by hour of the? day|hour by hour|hourly gpu? spend/cost/usage/utilization? pattern/profile/breakdown|over the course of the/a day", &[By, Key("hour-of-day")]),
    ("daily/trend/trended|trending/moved/changed/evolved? day by/to day|trending/changed/evolved? over time|a day", &[Per, Key("day")]),
    ("month by month", &[Per, Key("month")]),
    ("job/jobs|batch job/jobs/workloads", &[Kind("job")]),
    ("deployment/deployments", &[Kind("deployment")]),
    ("statefulset/statefulsets|stateful set/sets", &[Kind("statefulset")]),
    ("cronjob/cronjobs|cron job/jobs", &[Kind("cronjob")]),
    ("pytorchjob/pytorchjobs|pytorch job/jobs", &[Kind("pytorchjob")]),
    ("spot/preemptible/spots", &[Capacity("spot")]),
    ("on demand|ondemand", &[Capacity("on-demand")]),
    ("reserved", &[Capacity("reserved")]),

    // Figures.
    ("burn rate|run/ran/running up|cost/costs/costing/spend/spends/spent/spending/pay/pays/paid/paying/bill/money/expense/expenses/expenditure/burn/burns/burned/burning/burnt/$/spendings/bills/eat/eats/eating/ate/cash", &[Money]),
    ("most of our/the gpu? budget", &[Most, Money]),
    ("price/prices/pricing", &[Money, Rate]),
    ("list/catalog/public price/prices/rate/rates", &[Refused("is not what was paid. `gpuspend prices` has it")]),
    ("and what/how much? do/did/does/is/are they/it/each/that pay/cost/spend/paying/costing", &[Money]),
    ("expensive/costly/pricey", &[Expensive]),
    ("gpu/compute/card hours/hrs/time|hours/time", &[Hours]),
    ("gpus/cards/accelerators", &[Gpus]),
    ("use/uses/used/using/usage/consume/consumes/consumed/consuming/consumption", &[Usage]),
    ("utilization/utilisation/utilized/utilised/util/utilize/utilizes/utilizing/efficiency/efficient/efficiently|how busy|utilization rate|how well|well used/utilized", &[Utilization]),
    ("percent/percentage/share/fraction/proportion/portion/ratio/%", &[Share]),
    ("per/a/an/one gpu? hour|hourly rate/rates/price/prices/cost|rate/rates", &[Rate]),
    ("waste/wastes/wasted/wasting/wastage/wasteful|throwing/throw/threw away|lose/loses/losing/lost", &[Part(P::Waste)]),
    ("left? idle/idling/idled/idleness|doing nothing|doing no work", &[Part(P::Bucket("idle"))]),
    ("left? unused|not/aren't/isn't/weren't being? used", &[Part(P::Unused)]),
    ("not/don't/doesn't/didn't/aren't/isn't use/using", &[NotUsing]),
    ("unallocated/unassigned/unclaimed/unrequested|not allocated|no pod/pods/one/workload is/was/were? held/holds/holding/requested/using/used/uses|nobody is/was/has? held/holds/holding/requested/using/used/uses/claimed", &[Part(P::Unheld)]),
    ("useful/productive/productively/real work/use?|put to good? use", &[Part(P::Bucket("used"))]),
    ("empty", &[Part(P::Bucket("empty"))]),
    ("failed/failing/crashed training? job/jobs/run/runs?|failures|job/jobs/run/runs that? failed/fail/crashed", &[Part(P::Bucket("failed"))]),
    ("unmeasured/unmonitored|no/without/missing/lack/lacks telemetry", &[Part(P::Bucket("unmeasured"))]),
    ("underutilized/underutilised/underused/underutilizing/underutilization/inefficient|under utilized/utilised/used|poorly/barely/hardly used/utilized", &[Underused]),
    ("request/requests/requesting/requested/reserve/reserves/reserving/allocate/hold/holds/holding/ask/asks/asking for? far/much/way/significantly? a? lot? \
      more gpu/gpus? capacity/resources/time? than they/it actually/really? use/uses/need/needs/used|\
      overprovisioned/overprovisioning/overprovision/overallocated/overrequesting|over provisioned/provisioning/provision/allocated/requesting/request|\
      gap between requested and used|requested vs/versus used", &[Overprovisioned]),

    ("share/shared/sharing/spread/spreading/distribute/distributing/allocate/allocating/including/include/split/splitting out? a/the/their/its? share? of? the? unallocated/overhead cost/costs/capacity/time/spend? out?|\
      unallocated/overhead cost/costs/capacity/time/spend? shared/spread/distributed/included/split out/in? across/among/over/to/between? the? them/tenants?|fully loaded/burdened", &[Shared]),

    // Units of work.
    ("per/a/an/each/one single/successful? inference? request/inference/query/call|unit cost/costs/economics for/of? our/the? inference/serving?|requests/inferences/queries", &[Unit(U::Request)]),
    ("per? a/one? thousand/1k/1000/1,000 output/generated? tokens/token|tokens", &[Unit(U::Tokens(1000))]),
    ("per? a/one? thousand/1k/1000/1,000? training tokens", &[Unit(U::TrainingTokens(1000))]),
    ("per? a/one? million/1m/1,000,000 training tokens", &[Unit(U::TrainingTokens(1_000_000))]),
    ("per? a/one? million/1m/1,000,000 output/generated? tokens/token", &[Unit(U::Tokens(1_000_000))]),
    ("per/a/each/one single? token|token", &[Unit(U::Tokens(1))]),
    ("per/a/each/one single/typical? training? run", &[Unit(U::Run)]),
    ("per/a/each/one single? training? step", &[Unit(U::Step)]),

    // Order and bounds.
    ("most/highest/largest/biggest/greatest/high/heaviest/main/descending/desc|the most|high/highest/largest/biggest/most to low/lowest/smallest/least", &[Most]),
    ("least/lowest/smallest/fewest/low/bottom/ascending|low/lowest/smallest/least to high/highest/largest/most", &[Least]),
    ("top/rank/ranked/ranking/leaderboard/leading/leads|limit/limited to?", &[Top]),
    ("worst/poorest/poor/badly", &[Worst]),
    ("best", &[Best]),
    ("make/makes/making the? best/better use of", &[Best, Utilization]),
    ("make/makes/making the? worst/poor use of", &[Worst, Utilization]),
    ("costliest/priciest/dearest", &[Most, Money]),
    ("cheapest", &[Least, Money]),
    ("busiest/busy|most/best heavily? used", &[Most, Utilization]),
    ("least used|quietest", &[Least, Utilization]),
    ("idlest", &[Most, Part(P::Bucket("idle"))]),
    ("under/below/beneath/<|less/lower/fewer than", &[Bound { is_above: false, is_inclusive: false }]),
    ("above/exceeding/exceed/exceeds/exceeded/>|more/higher/greater than|in excess of", &[Bound { is_above: true, is_inclusive: false }]),
    ("at most|no more than|up to|<=", &[Bound { is_above: false, is_inclusive: true }]),
    ("at least|no less than|>=", &[Bound { is_above: true, is_inclusive: true }]),
    ("between", &[Between]),

    // What is asked for.
    ("save/saves/saving/savings/optimize/optimise/optimization/optimizations|plan/recommend/recommendation/recommendations/recommended/suggest/suggestions/fixes/opportunity/opportunities|\
      what/where should we/i do/change/fix/start/tackle|what to do/change/fix|what do we/i need to do/change/fix|quick wins|should we/i|what if|things/what to change/fix/do|what happens if|impact/effect/benefit/gain/recover/recoverable/optimizing/optimizable|worth it?|pay off|payoff/upside|low hanging fruit|\
      cut/reduce/lower/trim our/the/my/its/their? gpu? cost/costs/spend/spending/bill/waste|spend/pay less|get back|how much cheaper/less", &[Save]),
    ("suppose/supposing/assuming/should/if/when/possible/possibly/potential/potentially/available/step/steps/action/actions/thing/things/way/ways/instead", &[Supposing]),
    ("instead of on demand|from on demand|rather than on demand|where possible|thinking about/of|considering", &[Supposing]),
    ("move/moved/moving/switch/switched/switching/migrate/migrated/migrating/put/putting/shift/shifted/shifting/fix/fixed/fixing/apply/applied/applying/scale/scaled/scaling", &[Verb]),
    ("enable/enabled/enabling/adopt/adopted/adopting/add/added/adding|power/powering/turn/turned/turning/scale/scaled/scaling on/up", &[Adding]),
    ("delete/deleted/deleting/remove/removed/removing/kill/killed/killing/stop/stopped/stopping/release/released/releasing/reclaim/reclaimed/reclaiming/cull/culled/culling/eliminate/eliminated/eliminating|\
      shut/shutting/power/powering/tear/tearing/turn/turned/turning/scale/scaled/scaling down/off|clean/cleaned/cleaning/free/freed/freeing up|get/got/getting rid of", &[Removing]),
    ("training/batch", &[Training]),
    ("training job/jobs/workloads/runs", &[Kind("training")]),
    ("mig|mig partitioning/partitions/slices|multi instance gpu/gpus", &[Action("mig")]),
    ("time slice/sliced/slicing/sharing|timeslicing/timeslice", &[Action("time-slice")]),
    ("gpu/card sharing|share/sharing/shared gpus/cards", &[Action("time-slice"), Action("mig")]),
    ("autoscale/autoscaled/autoscaling/autoscaler/hpa/keda|auto scale/scaled/scaling", &[Action("autoscale")]),
    ("scale/scaled/scaling down? to zero", &[Action("scale-to-zero")]),
    ("to zero", &[Action("scale-to-zero")]),
    ("better/tighter? bin? pack/packed/packing/binpacking/repacking/consolidate/consolidated/consolidating/consolidation the/our? pods/nodes/workloads? better/tighter?|onto/on fewer nodes", &[Action("pack")]),
    ("shrink/shrank/shrunk/shrinking the/our? oversized? gpu? requests?|requesting/requested fewer gpus", &[Action("shrink")]),
    ("rightsize/rightsized/rightsizing the/our/its/their? gpu? requests|right size/sized/sizing the/our/its/their? gpu? requests", &[Action("shrink")]),
    ("rightsize/rightsized/rightsizing|right size/sized/sizing", &[Action("shrink"), Action("change-gpu")]),
    ("cheaper/smaller/different gpu/gpus/cards type/types/model/models?|change/changed/changing the? gpu/gpus type/types/model/models?|switch/switching gpu type/types/model/models", &[Action("change-gpu")]),
    ("merge/merged/merging/deduplicating/consolidating the/our? duplicate/duplicated/identical? models/model servers/deployments?", &[Action("merge-models")]),
    ("stop early|early stopping|stop/stopped/stopping the/our? stalled/diverged? training? runs/jobs? early", &[Action("stop-early")]),
    ("taint/taints/tainted/tainting the/our? gpu? nodes/pools?", &[Action("taint")]),
    ("release/released/releasing/reclaiming/culling the/our/all? idle/forgotten/unused? gpus/notebooks", &[Action("release")]),
    ("side by side|compare/compared/comparing/comparison/vs/versus/against/difference|relative to|stack up|more or less than|differ/differs/different", &[Versus]),
    ("more/higher/bigger/larger/pricier/costlier", &[Comparative(true)]),
    ("less/lower/smaller/cheaper/fewer", &[Comparative(false)]),
    ("better", &[Best]),
    ("worse", &[Worst]),
    ("than", &[Versus]),
    ("change/changed/changes/changing/trending/movers|what moved/shifted|go/gone/went/going? up or down|savings arrive/arrived/materialize/materialized", &[Moved(None)]),
    ("go/goes/gone/went/going/shot/is/are/was/trending up|up|increase/increased/increases/increasing/rise/rose/risen/rising/grow/grew/grown/growing/growth/jump/jumped/spike/spiked/climb/climbed", &[Moved(Some(true))]),
    ("go/goes/gone/went/going/come/came/trending down|decrease/decreased/decreasing/drop/dropped/fall/fell/fallen/falling/decline/declined", &[Moved(Some(false))]),
    ("improve/improved/improving|get/got/getting better/worse", &[Moved(None)]),
    ("get/got/gotten/getting/become/became more expensive", &[Moved(Some(true))]),
    ("get/got/gotten/getting/become/became cheaper", &[Moved(Some(false))]),
    ("the week|weekly", &[When(Period::last(168))]),
    ("week over/on week", &[Moved(None), When(Period::last(168))]),
    ("day over/on day", &[Moved(None), When(Period::last(24))]),
    ("month over/on month", &[Moved(None), LastMonth]),
    ("the? previous/prior period/window|the period/window before", &[Versus]),
    ("statement/statements/chargeback/chargebacks/showback/invoice/charge/charging/charged/billed/owe/owes/owed back/report?|should/do/to we/i? charge/bill back?|we/i charge/bill back?", &[Statement]),
    ("budget/budgets|over/under/within/above/on/exceed/exceeding/exceeded/blow/blowing/bust/stay their/its/our/the? within? gpu? budget/budgets|go/going over their/its/our/the? budget/budgets", &[Budget]),
    ("doctor/diagnose/diagnostics/prerequisites|missing data/metrics/telemetry/inputs/exporters|data/metrics/telemetry/inputs/exporters is/are? we? missing/complete/needed|\
      missing any data/metrics/telemetry/inputs|what is? missing|blind spots|data/monitoring/telemetry/metrics gaps/coverage/setup/quality|gaps in our/the? data/monitoring/telemetry/metrics|\
      monitoring/telemetry/prometheus/everything/dcgm is? set/configured/working/healthy up? correctly/properly/right/ok?|all? the? data/metrics you/we need", &[Doctor]),
    ("dcgm/exporter/exporters/prometheus/telemetry/metrics/monitoring/gaps/setup exporter? data/metrics?|kube state metrics|trust these/the/your numbers/figures/data", &[Doctor]),
    ("missing/working/configured/correctly/properly/incomplete/reliable/enough/present/installed/scraped/detected/collected/reporting|set/picked up", &[OfInputs]),
    ("inspect/timeline/describe/details/detail/history/investigate|tell me more/everything/all? about|happened/happening/happen|going on|what up with|look at/into|drill/dig down? into|deep dive", &[Inspect]),
    ("hot/restart/restarts/restarted/restarting/temperature/memory/errors/events/nan/oom/throttling/latency/queue/loss/crash/crashing/health/healthy/overheating|queue length/depth|loss curve|memory usage/use over? time?|list all? events", &[Signal]),
    ("audit/overview/summary/summarize/summarise/report/kpi/kpis/indicators|hitting/meeting/hit/meet our/the? kpi? targets/kpis|how are we doing|big picture|state/status/snapshot/rundown/recap/tldr/headline/highlights|health check|run an/a full? audit", &[Audit]),
    ("every? finding/findings/problem/problems/issue/issues/flag/flagged/warnings/inefficiencies|wrong|red flags|source/sources/cause/causes of gpu? waste", &[Findings]),
    ("rather than dollars/cost/money/spend|not just the biggest/largest/top ones?", &[]),
    ("explain/define/definition/meaning|mean/means|how do/can i/we fix", &[Explain]),
    ("rules/checks does/do the? audit/you run/have/check|rule/rules/check/checks fire/fires/work/works/detect/detects/flag/flags?|kinds/types of waste do/does/can? you/your/it/the? rules? check/detect/find/look for?", &[Rules]),

    // Rules, but for those that a bucket names.
    ("broken/faulty/unhealthy/dead/bad gpu? node/nodes/gpus/gpu/cards?", &[Rule("broken-gpu-node")]),
    ("throwing/reporting/showing? xid errors/error/faults?|hardware errors/error/faults", &[Signal, Rule("broken-gpu-node")]),
    ("stuck pod/pods?|crashlooping|crash looping", &[Rule("stuck-pod")]),
    ("stalled/stall/diverged/diverge/diverging training? job/jobs/run/runs?|training job/jobs/run/runs? that? has/have/is/are? stalled/diverged/diverging|nan loss|stopped learning", &[Rule("stalled-training")]),
    ("data starved/starvation training? jobs/runs?|starved for/of data|stuck? waiting/wait/waits for/on their/its? data|bottlenecked on/by data loading?", &[Rule("data-starved")]),
    ("repeated/repeat download/downloads|downloading/download/downloads the same data/dataset", &[Rule("repeated-download")]),
    ("unrequested gpu? use/usage|using gpus without requesting them", &[Rule("unrequested-use")]),
    ("oversized gpu? request/requests?", &[Rule("oversized-request")]),
    ("poor/bad batching|batching poorly/badly?", &[Rule("poor-batching")]),
    ("duplicate/duplicated model/models servers/deployments?|duplicates/duplicated|serving/serve the same model twice?|serving/serve the same model more than once|served/deployed twice|served/deployed more than once", &[Rule("duplicate-model")]),
    ("wrong gpu type/types/model?|bigger/larger gpu/gpus than they/it need/needs|could/can run/fit on a? cheaper/smaller gpu/gpus/card/cards", &[Rule("wrong-gpu-type")]),
    ("shareable gpu/gpus?|could/can share a? gpu/gpus/card/cards", &[Rule("shareable-gpu")]),
    ("quantization candidate/candidates?|good? candidates for quantization|be quantized|worth? quantize/quantizing|benefit from quantization", &[Rule("quantization-candidate")]),
    ("good? spot candidate/candidates|good? candidate/candidates for spot|belong/belongs on spot|could/can run/move/go/be moved? on/to spot", &[Rule("spot-candidate")]),
    ("no/without/lack/lacks/missing/need/needs autoscaling|not autoscaled", &[Rule("no-autoscaling")]),
    ("fragmentation/fragmented", &[Rule("fragmentation")]),
    ("untainted gpu? pool/pools?|no/without/missing a? taint/taints", &[Rule("untainted-gpu-pool")]),
    ("cpu only? pods/workloads running/landing/sitting/scheduled? on our? gpu nodes|non gpu pods running? on our? gpu nodes", &[Rule("cpu-pods-on-gpu-nodes")]),
    ("checkpoint bloat|bloated checkpoints", &[Rule("checkpoint-bloat")]),
    ("manual operations/changes/edits|edited/scaled/changed by hand|manually edited/scaled/changed|edited/scaled manually", &[Rule("manual-operations")]),
    ("unowned/ownerless workload/workloads?|no/without/missing/lack/lacks an? owner/owners/runbook|nobody owns|no one owns", &[Rule("unowned-workload")]),
    ("forgotten/abandoned", &[Rule("idle-gpu")]),
];
