//! The words that are known. `|` separates phrases, `a/b` is either word, and `a?` may be left out. The longest wins.

use crate::period::Period;
use crate::term::Term;
use crate::term::Term::*;
use crate::{Measure as M, Part as P, Unit as U};

/// Only words that can't change an answer.
pub(crate) const FILLERS: &str = "a/an/the/our/ours/my/their/its/us/we/i/me/you/they/them/it/there/that/those/these/this/your|\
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
    remind me|i/we need|need/needs a/an/the/to|total/sum/tally up|month of|walk me through|our two/three|add/adds/added up to?|make/makes/made up of?|take/takes/took/taking up|\
    total/totals/overall/altogether/combined/entire/whole/full/complete/grand/all/everything/any/anything/some/something|\
    sum/amount/number/numbers/figure/figures/single/individual/various/respective/actual/exact/specific/specifically|\
    the/our/this/whole/entire cluster|fleet/company/org/organization/infrastructure/infra/kubernetes/k8s|fleet/cluster/company/org wide|\
    gpu/compute/capacity/resources/resource/hardware|\
    running/run/runs/ran/hosted/sitting/sit/sits/sat/lying/going/go/goes/went/live/lives/scheduled/land/landed/landing|requested/request/requesting/allocated/reserved gpu resources/capacity|have/has/that/which requested/request a? gpu/gpus resources?|while they/it? hold/holds/holding a/their? gpu/gpus|but/and kept/keep/keeps going/running|sitting/lying around|left running/on/sitting|\
    hold/holds/held/holding/hosts/hosting|own/owns/owned/belong/belongs/belonging|i/we lead/manage|responsible for|\
    account/accounts/accounted/accounting for|racked/rack/racking/ran/end/ended up|attributed/attributable/due to|\
    come/comes/came/getting/got/looking/looks/looked/everywhere/stand/stands/stay/stays/stayed/serve/serves/served/serving/exist|\
    broken/break/breaks/split down/out/up?|break it/that/this/them down|breakdown/distribution/distributed/grouped/group/table/divided/itemized|\
    prioritized/prioritised/sorted/sort/ordered/order/pattern/profile|\
    would you mind|love/appreciate|share with me|do you know/think|if possible|if you can/could|by any chance|out of curiosity|just to check|quick one|\
    honestly/literally/truly/generally/typically/usually/normally/recently/lately/anyway/already/precisely/ideally/hopefully/briefly|\
    aggregate/aggregated/cumulative/net/real/approximate/precise/latest/recent/active/open/existing/separately|\
    stats/statistics/info/information/rollup/readout/output/result/results/level/levels/value|\
    take a look|dig/roll/line/set/lay up/out|rack/racks/chalk/chalked/clock/clocked up|grab/pulling/showing/giving/getting/seeing/checking|\
    end/ends/ending/wind up|do/does we/you have|you have/know/found/got/see|over there|around/anywhere|\
    make/makes sense|if so|if any|and if so|with me|to me/us|for now|from our/the cluster|as a whole|\
    thanks in advance|make/makes/making/made|behind|been given/allocated/assigned/granted|is/are/was/were given|\
    does? anyone/anybody/someone know/tell|know/see/check/me/wondering/curious/out if|is/be it/that possible|it is possible|a way to|can/could you do that|\
    one by one|one number|one lump sum|in one go|how about|kindly/please/you share|much/far/way/lot/even/gotten/rather|if you have it/them/that|in a nutshell|for instance/example|for the cfo/cto/ceo/board/postmortem/auditors|going by|what should i tell them|jupyter|so finance/accounting/we/i can close the books|we followed/applied/took every/all|dollar figure on|\
    based on usage/history/spend so? far?|from our/the history|at current usage|on call|given our/the? current? usage/history/demand|before standup|month end close|should be attributed/allocated/assigned to|in general|on the whole|in practice|in fact|by the way";

#[rustfmt::skip]
pub(crate) static LEXICON: &[(&str, &[Term])] = &[
    (FILLERS, &[]),
    ("boss/manager/director/vp/cfo/cto/ceo/management/procurement/colleague/leadership/finance/finops/exec/execs/board/accounting/morning/afternoon", &[Aside]),

    // The shape of a question.
    ("which/list/name/identify|which ones/one", &[Which]),
    ("who/whose/whom|anyone/anybody/someone/everyone/everybody", &[Which, Who]),
    ("spender/spenders/payer/payers", &[Which, Who, Money]),
    ("consumer/consumers/users/user/hog/hogs", &[Which, Who, Usage]),
    ("by/per/each user/users/person/engineer/owner/researcher/developer", &[Refused("is not known to the ledger. Ask by team, or by a label")]),
    ("cost/spend drivers/driver", &[Money]),
    ("slice/chunk/piece/part of our/the gpu? budget/bill/spend/cost/costs", &[Share, Money]),
    ("gpus/cards that? we/i pay/paid for", &[Gpus]),
    ("capacity/hardware/training/time that? we/i pay/paid for", &[]),
    ("price tag|the damage|set/sets us back|bleed/bleeds/bleeding", &[Money]),
    ("when did/was/does", &[Which, Key("day")]),
    ("waster/wasters/offender/offenders", &[Which, Who, Part(P::Waste)]),
    ("hogging/hogged", &[Most, Usage]),
    ("how many|how big/large|number/count of|count", &[HowMany]),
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
    ("will/forecast/forecasted/forecasts/projected/projection/projections/project/predict/predicted/prediction/expect/expected/outlook/heading/headed/likely/eom|\
      what? should/can/do we/i expect/budget/anticipate for/to?|going to|on track/pace/course|at this/the/our/today current? rate/pace/burn|should/do/can i/we pencil/accrue/plan in/for?|pencil in|looking ahead|going by recent/current/the? trends/trend|based on recent/current/the? trends/trend|by/at? the? end of the? month?|by/at? month end|trending toward/towards|\
      if things/we/spend/spending/usage/this carry/carries/keep/keeps/continue/continues on/going/up/spending? like/at? this? rate/pace?|if nothing changes|if the/this/our current? trend/trends/pace holds/hold/continues/continue|at the? present pace/rate|outturn", &[Future]),
    ("by/at/through/until the? end of", &[Future]),
    ("by/at? the? end of the? quarter|by/at? quarter end", &[Next("this-quarter")]),
    ("next month|the coming month", &[Next("next-month")]),
    ("next quarter|the coming quarter", &[Next("next-quarter")]),
    ("monthly/annual/annualized/annualised/yearly/daily? gpu? run/burn rate|monthly rate/pace|runrate|a month of gpus|annualized/annualised", &[RunRate, Money]),
    ("right? now|currently/current/presently|at the moment|at present", &[Now]),
    ("monthly|in? a/per/each/every month", &[Monthly]),
    ("cpu/cpus/vcpu/ram/storage/disk/network/networking/egress/s3/revenue/profit/salary/licences/licenses/carbon/co2/emissions", &[Refused("is not something that gpuspend prices")]),
    ("weekends/weekday/weekdays/night/nights/nightly/overnight|business/office/working hours|off peak", &[Refused("is no window. Ask for the cost by hour of day, or by day")]),
    ("double/doubled/doubling/triple/tripled/halve/halved/replace/replaced/replacing", &[Refused("is no change that can be replayed")]),
    ("earn/earned/make/made money|earn/earned/sell/sold/bought/borrow/borrowed/lend/lent/refund/refunded/overpay/overpaid/overspend/overspent", &[Refused("is not something that the ledger counts")]),
    ("average/averaging/averaged/avg/mean/typical|on average", &[Average]),
    ("and what/which/how/why/who/where", &[Refused("starts a second question. Ask one at a time")]),
    ("and why does/do it/they/that matter", &[Explain]),
    ("my/our team/namespace/workload/job/pod/node|this/that team/namespace/workload/job/pod/node/model/pool", &[Refused("has no name. Give it")]),
    ("my workloads/pods/jobs/nodes/namespaces/teams|i spend/spent/spending/waste/wasted/wasting/using", &[Refused("does not say whose. Give a name")]),
    ("do/does/would/will/did we/i/they/it really/actually? need", &[Refused("can't be measured. Ask what would be saved")]),
    ("save/saving/savings/benefit/gain from/with spot", &[Save, Capacity("spot")]),
    ("be saved", &[Save]),
    ("did/have we save/saved|saved", &[Refused("is about the past. Ask what changed, or what would be saved")]),
    ("from/off of? spot|stop/stopped/stopping using spot", &[Refused("is no change that can be replayed")]),

    // Keys.
    ("cluster", &[Key("cluster")]), ("clusters", &[Keys("cluster")]),
    ("team", &[Key("team")]), ("teams/tenants", &[Keys("team")]),
    ("namespace/ns", &[Key("namespace")]), ("namespaces", &[Keys("namespace")]),
    ("workload/app/application/service", &[Key("workload")]), ("workloads/apps/applications/services", &[Keys("workload")]),
    ("pod", &[Key("pod")]), ("pods", &[Keys("pod")]),
    ("node/machine/host/instance/box", &[Key("node")]), ("nodes/machines/instances/boxes", &[Keys("node")]),
    ("which queue", &[Which, Key("queue")]),
    ("by/per/each/every queue|in/for each/every queue", &[By, Key("queue")]),
    ("wait/waits/waited/waiting/queued/queueing/queuing/queues/quota/quotas|queue? wait/waiting/queue/queueing/queuing time/times/wait/waits/delay/delays/length/depth|spend/spent waiting/queued/pending|get/gets jobs? started|delay/delays|sitting/waiting/wait/stand in line|held up|before their jobs start|queue by queue|\
      in the/a? gpu? queue|jobs queue|queue status/stats|time to start/schedule|scheduling delay/delays/latency|\
      wait/waits/waited/waiting to get/start/run/be scheduled/admitted?|for its/their jobs to start|before they? start/starting/run/running", &[Waiting]),
    ("been bad/long|how long/bad time?|median/p50|longest/slowest/long|before they get/start", &[OfWaits]),
    ("pending/backlog/backlogged|backed up|still? waiting/queued right? now|stuck in the/a? queue|stuck waiting/pending|yet to get/start/run|unserved|still waiting to get/start/run/be scheduled/admitted?", &[Pending]),
    ("node? pool/nodepool|node group", &[Key("pool")]), ("node? pools/nodepools|node groups", &[Keys("pool")]),
    ("served? model/llm", &[Key("model")]), ("served? models/llms", &[Keys("model")]),
    ("gpu/gpus/card/accelerator/hardware model/type/kind/family/sku|type/kind/model of gpu/gpus/card", &[Key("gpu-model")]),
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
    ("week", &[Key("week")]), ("weeks", &[Keys("week")]),
    ("weekly|week by week", &[Per, Key("week")]),
    ("month", &[Key("month")]), ("months", &[Keys("month")]),
    ("hour/time of the? day", &[Key("hour-of-day")]), ("hours/times of the? day", &[Keys("hour-of-day")]),
    ("by the? hour|by hour of the? day|hour by hour|hourly gpu? spend/cost/usage/utilization? pattern/profile/breakdown|over the course of the/a day", &[By, Key("hour-of-day")]),
    ("daily/trend/trended|trending/move/moved/change/changed/evolve/evolved? day by/to day|trending/changed/evolved? over time|a day", &[Per, Key("day")]),
    ("month by month", &[Per, Key("month")]),
    ("job/jobs|batch job/jobs/workloads", &[Kind("job")]),
    ("deployment/deployments", &[Kind("deployment")]),
    ("statefulset/statefulsets|stateful set/sets", &[Kind("statefulset")]),
    ("cronjob/cronjobs|cron job/jobs", &[Kind("cronjob")]),
    ("pytorchjob/pytorchjobs|pytorch job/jobs", &[Kind("pytorchjob")]),
    ("spot/preemptible/spots pricing/prices?", &[Capacity("spot")]),
    ("left? on demand|ondemand", &[Capacity("on-demand")]),
    ("reserved|reserved capacity/instances", &[Capacity("reserved")]),

    // Figures.
    ("run/ran/running up/us|shell/shelled/fork/forked out|incur/incurs/incurred/charges/outlay/expensed|cost/costs/costing/spend/spends/spent/spending/pay/pays/paid/paying/bill/money/expense/expenses/expenditure/burn/burns/burned/burning/burnt/$/spendings/bills/eat/eats/eating/ate/cash", &[Money]),
    ("most of our/the gpu? budget", &[Most, Money]),
    ("price/prices/pricing", &[Money, Rate]),
    ("list/catalog/public price/prices/rate/rates", &[Refused("is not what was paid. `gpuspend prices` has it")]),
    ("and what/how much? do/did/does/is/are they/it/each/that pay/cost/spend/paying/costing", &[Money]),
    ("expensive/costly/pricey", &[Expensive]),
    ("gpu/compute/card hours/hrs/time|hours/time", &[Hours]),
    ("gpus/cards/accelerators", &[Gpus]),
    ("use/uses/used/using/usage/consume/consumes/consumed/consuming/consumption", &[Usage]),
    ("utilization/utilisation/utilized/utilised/util/utilize/utilizes/utilizing/efficiency/efficient/efficiently|how? busy|how hard/heavily|earn/earns/earning their/its keep|utilization rate|good/full use out? of|\
      use/uses/using all? the/of? gpu/gpus/what/capacity that? it/they/we request/requests/requested/hold/holds/have/has/get/gets/pay/ask/asks for?|how well|well used/utilized", &[Utilization]),
    ("percent/percentage/share/fraction/proportion/portion/ratio/%", &[Share]),
    ("per/a/an/one gpu? hour|hourly rate/rates/price/prices/cost|rate/rates", &[Rate]),
    ("gpu requests/request/allocation/allocations|gpu? allocation|requested/allocated gpus|gpus requested/allocated", &[Held]),
    ("peak/peaks/peaked/maximum/max/concurrent/concurrently/concurrency/simultaneous/simultaneously|at once|in/at the? same time|at one time|at the same time|at a time|at any one/given? time/point|high water mark|high watermark/point|busiest point/moment|did/do? we/they? really/actually? need/needed at its/their/the/our? peak/busiest point?|peak gpu? demand|needed/busy simultaneously/concurrently|needed at the same time|needed at once|busy at once|busy at the peak/busiest point?", &[Peak(M::Peak)]),
    ("p95|95th percentile", &[Peak(M::NearPeak)]),
    ("energy/electricity/power/kwh/mwh|kilowatt hours|energy/power/electricity draw/footprint|draw/draws/drew/drawn", &[Energy]),
    ("goodput|model? training time? is/was actually/really? productive/useful work?", &[Goodput]),
    ("waste/wastes/wasted/wasting/wastage/wasteful/squander/squanders/squandered|go/goes/went/going to waste|go/goes/went/going? down the drain|throwing/throw/threw money? away|lose/loses/losing/lost", &[Part(P::Waste)]),
    ("left? inactive/dormant/idle/idling/idled/idleness|doing nothing|doing no work", &[Part(P::Bucket("idle"))]),
    ("left/leave/leaving? unused|allocated/requested/reserved/held but/and unused|allocated/requested/reserved/held but/and not/never used|not/aren't/isn't/weren't being? used|but/and not/never/didn't use/used", &[Part(P::Unused)]),
    ("not/don't/doesn't/didn't/aren't/isn't use/using", &[NotUsing]),
    ("unallocated/unassigned/unclaimed/unrequested|not allocated|no/nothing pod/pods/one/workload? is/was/were? held/holds/holding/requested/using/used/uses|nobody is/was/has? held/holds/holding/requested/using/used/uses/claimed/allocated", &[Part(P::Unheld)]),
    ("useful/productive/productively work/use?|real work|put to good? use", &[Part(P::Bucket("used"))]),
    ("empty", &[Part(P::Bucket("empty"))]),
    ("failed/failing/crashed training? job/jobs/run/runs?|failures|job/jobs/run/runs that? failed/fail/crashed", &[Part(P::Bucket("failed"))]),
    ("unmeasured/unmonitored|no/without/missing/lack/lacks telemetry", &[Part(P::Bucket("unmeasured"))]),
    ("underutilized/underutilised/underused/underutilizing/underutilization/inefficient|under utilized/utilised/used|poorly/barely/hardly used/utilized", &[Underused]),
    ("allocating/claim/claims/claiming/request/requests/requesting/requested/reserve/reserves/reserving/allocate/hold/holds/holding/ask/asks/asking for? far/much/way/significantly? a? lot? \
      more gpu/gpus? capacity/resources/time? than they/it/we actually/really/end? up? use/uses/using/need/needs/used/consume/consumes|\
      overprovisioned/overprovisioning/overprovision/overallocated/overrequesting|over provisioned/provisioning/provision/allocated/requesting/request|\
      overprovisioned/overprovisioning their/its/the? gpu? requests|over provisioning/provision/provisioned their/its/the? gpu? requests|\
      relative/compared to their/its? actual/real gpu? usage/use/utilization|request/requests/requested? relative/compared/vs/versus to/with? what they/it/we actually/really? use/uses/used|gap/difference between gpu/gpus? requested/requests/allocated and gpu/gpus? actual/actually? used/usage|\
      requested/requests/allocated vs/versus actual/actually/real? used/usage/use/consumed/utilized/utilised|request/requests/reserve/hold gpus? and/but barely/hardly/never touch/use them?", &[Overprovisioned]),

    ("share/shared/sharing/spread/spreading/distribute/distributing/allocate/allocating/including/include/split/splitting out? a/the/their/its? share? of? the? unallocated/overhead cost/costs/capacity/time/spend? out?|\
      unallocated/overhead cost/costs/capacity/time/spend? shared/spread/distributed/included/split out/in? across/among/over/to/between? the? them/tenants?|fully loaded/burdened", &[Shared]),

    // Units of work.
    ("per/a/an/each/one single/successful? inference? request/inference/query/call|unit cost/costs/economics for/of? our/the? inference/serving?|requests/inferences/queries", &[Unit(U::Request)]),
    ("per? a/one? thousand/1k/1000/1,000 output/generated? tokens/token|tokens", &[Unit(U::Tokens(1000))]),
    ("per? a/one? thousand/1k/1000/1,000? training tokens", &[Unit(U::TrainingTokens(1000))]),
    ("per? a/one? million/1m/1,000,000 training tokens", &[Unit(U::TrainingTokens(1_000_000))]),
    ("per? a/one? million/1m/1,000,000 of? output/generated? tokens/token", &[Unit(U::Tokens(1_000_000))]),
    ("unit cost/costs per a/one? million/1m tokens", &[Money, Unit(U::Tokens(1_000_000))]),
    ("per/a/each/one single? token|token", &[Unit(U::Tokens(1))]),
    ("per/a/each/one single/typical? training? run", &[Unit(U::Run)]),
    ("per/a/each/one single? training? step", &[Unit(U::Step)]),

    // Order and bounds.
    ("most/highest/largest/biggest/greatest/high/heaviest/main/descending/desc|the most|high/highest/largest/biggest/most to low/lowest/smallest/least", &[Most]),
    ("least/lowest/smallest/fewest/low/bottom/ascending|low/lowest/smallest/least to high/highest/largest/most", &[Least]),
    ("top/rank/ranked/ranking/leaderboard/leading/leads|limit/limited to?", &[Top]),
    ("worst/poorest/poor/badly/weakest", &[Worst]),
    ("best/strongest", &[Best]),
    ("make/makes/making the? best/better use of", &[Best, Utilization]),
    ("make/makes/making the? worst/poor use of", &[Worst, Utilization]),
    ("costliest/priciest/dearest", &[Most, Money]),
    ("cheapest", &[Least, Money]),
    ("busiest|most/best heavily? used", &[Most, Utilization]),
    ("least used|quietest/emptiest", &[Least, Utilization]),
    ("busiest to quietest/idlest", &[Most, Utilization]),
    ("idlest", &[Most, Part(P::Bucket("idle"))]),
    ("under/below/beneath/<|less/lower/fewer than", &[Bound { is_above: false, is_inclusive: false }]),
    ("above/exceeding/exceed/exceeds/exceeded/>|more/higher/greater/hotter/busier than|in excess of", &[Bound { is_above: true, is_inclusive: false }]),
    ("at most|no more than|up to|<=", &[Bound { is_above: false, is_inclusive: true }]),
    ("at least|no less than|>=", &[Bound { is_above: true, is_inclusive: true }]),
    ("between", &[Between]),

    // What is asked for.
    ("save/saves/saving/savings/optimize/optimise/optimization/optimizations|plan/recs/advice/advise/tips/ideas/recommend/recommendation/recommendations/recommended/suggest/suggestions/fixes/opportunity/opportunities|\
      what/where should we/i do/change/fix/start/tackle|what to do/change/fix|what do we/i need to do/change/fix|quick wins|should we/i|what if|moves/levers|things/what to change/fix/do|what happens if|impact/effect/benefit/gain/recover/recoverable/optimizing/optimizable|worth it?|pay off|payoff/upside|low hanging fruit|\
      economize/economise/cheapen/cut/cutting/reduce/reducing/reduction/reductions/trim/trimming/shave/slash|take/knock off our/the bill|where can/could we cut/trim|bring/get/drive our/the? gpu? cost/costs/spend/bill down|cut/cutting/reduce/reducing/lower/lowering/trim/trimming/slash/shrink our/the/my/its/their? gpu? cost/costs/spend/spending/bill/waste|spend/pay less|get back|how much cheaper/less", &[Save]),
    ("savings/saving plan/plans", &[Either(&["plan to cut our costs", "commitment"])]),
    ("buy/buying/purchase/get/sign/renew/size a/an/our/the? aws/compute? savings plan|aws/compute savings plan/plans|\
      commit/commits/committing/commitment/commitments/reserve/reserving/reservation/reservations/renew/renewing/renewal/prepay/prepaying/cud/cuds/ri/ris/contract|\
      buy/buying/purchase/purchasing|lock/locking in|committed use discount/discounts?|reservation/commitment size/sizing/level/recommendation/recommendations|buy/buying/purchase/purchasing reserved capacity/instances?", &[Commit]),
    ("right/optimal/ideal/correct number/amount/size/level", &[Supposing, HowMany]),
    ("long term|steady baseline/state?|baseline|deal", &[Supposing]),
    ("a/one/1 year term?|annual", &[CommitMonths(12)]),
    ("three/3 year/years term?", &[CommitMonths(36)]),
    ("discount/off", &[Discount]),
    ("suppose/supposing/assuming/should/if/when/possible/possibly/potential/potentially/available/step/steps/action/actions/thing/things/way/ways/instead", &[Supposing]),
    ("instead of on demand|from on demand|rather than on demand|where possible|thinking about/of|considering", &[Supposing]),
    ("downsize/downsizing/downsized/downgrade/downgrading/splitting/partition/partitioning/partitioned/carving/move/moved/moving/switch/switched/switching/migrate/migrated/migrating/put/putting/shift/shifted/shifting/fix/fixed/fixing/apply/applied/applying/scale/scaled/scaling", &[Verb]),
    ("enable/enabled/enabling/adopt/adopted/adopting/add/added/adding|power/powering/turn/turned/turning/scale/scaled/scaling on/up", &[Adding]),
    ("delete/deleted/deleting/remove/removed/removing/kill/killed/killing/stop/stopped/stopping/release/released/releasing/reclaim/reclaimed/reclaiming/cull/culled/culling/eliminate/eliminated/eliminating|\
      shut/shutting/power/powering/tear/tearing/turn/turned/turning/scale/scaled/scaling down/off|clean/cleaned/cleaning/free/freed/freeing up|get/got/getting rid of", &[Removing]),
    ("training/batch", &[Training]),
    ("training job/jobs/workloads/runs", &[Kind("training")]),
    ("mig|mig partitioning/partitions/slices|multi instance gpu/gpus", &[Action("mig")]),
    ("time slice/sliced/slicing/sharing|timeslicing/timeslice", &[Action("time-slice")]),
    ("gpu? sharing gpus? through/via/by/with/using", &[Verb]),
    ("gpu/card sharing|share/sharing/shared gpus/cards", &[Action("time-slice"), Action("mig")]),
    ("autoscale/autoscaled/autoscaling/autoscaler/hpa/keda|auto scale/scaled/scaling", &[Action("autoscale")]),
    ("scale/scaled/scaling down? to zero", &[Action("scale-to-zero")]),
    ("to zero", &[Action("scale-to-zero")]),
    ("better/tighter? bin? pack/packed/packing/binpacking/repacking/consolidate/consolidated/consolidating/consolidation the/our? pods/nodes/workloads? better/tighter?|onto/on fewer nodes", &[Action("pack")]),
    ("shrink/shrank/shrunk/shrinking the/our? oversized? gpu? requests?|requesting/requested fewer gpus", &[Action("shrink")]),
    ("rightsize/rightsized/rightsizing the/our/its/their? gpu? requests|right size/sized/sizing the/our/its/their? gpu? requests", &[Action("shrink")]),
    ("rightsize/rightsized/rightsizing|right size/sized/sizing", &[Action("shrink"), Action("change-gpu")]),
    ("cheaper/smaller/different gpu/gpus/card/cards type/types/model/models?|change/changed/changing the? gpu/gpus type/types/model/models?|switch/switching gpu type/types/model/models", &[Action("change-gpu")]),
    ("merge/merged/merging/deduplicating/consolidating the/our? duplicate/duplicated/identical? models/model servers/deployments?", &[Action("merge-models")]),
    ("stop early|early stopping|stop/stopped/stopping the/our? stalled/diverged? training? runs/jobs? early", &[Action("stop-early")]),
    ("taint/taints/tainted/tainting the/our? gpu? nodes/pools?", &[Action("taint")]),
    ("release/released/releasing/reclaiming/culling the/our/all? idle/forgotten/unused? gpus/notebooks", &[Action("release")]),
    ("side by side|compare/compared/comparing/comparison/vs/versus/against/difference/alongside|next to|relative to|stack up|more or less than|differ/differs/different/vary/varies between?", &[Versus]),
    ("more/higher/bigger/larger/pricier/costlier", &[Comparative(true)]),
    ("less/lower/smaller/cheaper/fewer", &[Comparative(false)]),
    ("better", &[Best]),
    ("worse", &[Worst]),
    ("than", &[Versus]),
    ("change/changed/changes/changing/trending/movement/movers/variance/delta/swing|what moved/shifted|go/gone/went/going? up or down|savings arrive/arrived/materialize/materialized", &[Moved(None)]),
    ("go/goes/gone/went/going/shot/is/are/was/trending up|up|increase/increased/increases/increasing/rise/rose/risen/rising/grow/grew/grown/growing/growth/jump/jumped/spike/spiked/climb/climbed", &[Moved(Some(true))]),
    ("go/goes/gone/went/going/come/came/trending down|decrease/decreased/decreasing/drop/dropped/fall/fell/fallen/falling/decline/declined", &[Moved(Some(false))]),
    ("improve/improved/improving/worsen/worsened", &[Moved(None)]),
    ("get/got/gotten/getting/become/became more expensive", &[Moved(Some(true))]),
    ("get/got/gotten/getting any? better/worse|get/got/gotten/getting? better or worse", &[Moved(None)]),
    ("get/got/gotten/getting/become/became cheaper", &[Moved(Some(false))]),
    ("the week", &[When(Period::last(168))]),
    ("move/moved? week over/on week|wow", &[Moved(None), When(Period::last(168))]),
    ("day over/on day", &[Moved(None), When(Period::last(24))]),
    ("move/moved? month over/on month|mom", &[Moved(None), LastMonth]),
    ("the? previous/prior period/window|the period/window before", &[Versus]),
    ("statement/statements/chargeback/chargebacks/showback/invoice/charge/charging/charged/billed/owe/owes/owed back/report?|should/do/to we/i? charge/bill back?|we/i charge/bill back?", &[Statement]),
    ("budget/budgets|over/under/within/above/on/exceed/exceeding/exceeded/blow/blowing/blown/blew/bust/busted/burned/burnt/stay through? their/its/our/the? within? gpu? budget/budgets|go/going over their/its/our/the? budget/budgets|budget left/remaining/status/tracking|remaining budget|at risk of being? exceeded/blown?|have/has left/remaining|is left|close to their/its/our/the? budget limit?|headroom", &[Budget]),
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
    ("hog/hogs/hogging/hold/holds/holding gpus/cards? without using/touching them/it", &[Part(P::Bucket("idle"))]),
    ("forgotten/abandoned|without using/touching them/it", &[Rule("idle-gpu")]),
];
