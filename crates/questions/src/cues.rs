//! How people describe things. `|` separates cues. A cue needs each of its groups, which `+` separates, and a group any of
//! the starts of words that `,` separates. `.` is the edge of a word. `NOT` needs a denial, and `NOT?` allows one.

const DENIALS: &str = "not no never without nothing nobody none zero don't doesn't didn't isn't aren't weren't \
    wasn't can't won't haven't hasn't cannot lack lacks lacking missing";

pub(crate) const SUPPOSING: &str =
    "save,saving,gain,payoff,worth.,what.if|if.,suppose,say. + would,get.back,get. + NOT?|would + bring.in,get.back";
pub(crate) const EXPLAINING: &str = "how.do.you,how.does,how.is.the,counts.as,count.as,mean.,means.,matter,fire.,fires.,threshold,supposed.to,\
    do.about,plain.terms,plain.english,what.is.a.,what.is.an.,explain,definition,defined,trigger";
pub(crate) const OF_INPUTS: &str = "rbac,permission,helm,prometheus,dcgm,exporter,data.source,kube.state|gpuspend + set.up,configured,working,see.,read.|\
    inputs,telemetry,metrics + NOT|why + unmeasured";

/// Each rule, its cues, and further words that only describe it. The more particular first.
pub(crate) const TOPICS: [(&str, &str, &str); 23] = [
    (
        "checkpoint-bloat",
        "checkpoint + pil,fill,grow,bloat,old.,clean,hoard,too.many,accumulat,storage,disk + NOT?|volume,pvc + grow,filling",
        "training up space cleaning",
    ),
    (
        "repeated-download",
        "download,pull,fetch + same.,again,over.and,every.time,each.time,each.run,every.run,repeat|re.download,redownload|caching,cache + data",
        "training data dataset datasets start scratch weights",
    ),
    (
        "data-starved",
        "wait,starv,bottleneck,slow,bound,blocked,held.back,holding.back + data,i/o,io.,input,loader,pipeline,disk",
        "training stuck idle loading dataloader dataloaders storage",
    ),
    (
        "cpu-pods-on-gpu-nodes",
        "cpu.only,cpu.pods,cpu.workloads,non.gpu + pod,workload + NOT?|node,machine + need + gpu + NOT + squat,pod,running",
        "alive kick kicked evicted",
    ),
    (
        "untainted-gpu-pool",
        "taint,noschedule + NOT|untainted|pool,node + ordinary,regular,any.pod + schedul,land + NOT?",
        "stops prevent cpu",
    ),
    (
        "manual-operations",
        "by.hand,manual,kubectl.edit,kubectl.scale,hand.edit + NOT?|outside + gitops",
        "edit edits edited editing changed change changes",
    ),
    ("unowned-workload", "owner,owns,responsible,runbook + NOT|orphan,unowned,ownerless + NOT?", "label"),
    (
        "unrequested-use",
        "using,use.,uses.,busy + requesting,requested,allocated,asking.for + NOT|rogue,bypass",
        "process processes scheduler",
    ),
    (
        "quantization-candidate",
        "quantiz,quantis,fp8,int8,int4,4.bit,8.bit,lower.precision",
        "weights memory fit fewer smaller inference server servers",
    ),
    (
        "poor-batching",
        "batching,batch.size + NOT?|one.request.at",
        "inference server servers queue queues handle handling others bad badly poorly poor requests",
    ),
    (
        "duplicate-model",
        "same.model,same.llm,identical.model,duplicat|redundant,copies + model,llm",
        "server servers endpoint different shared consolidating twice deployed several",
    ),
    (
        "stalled-training",
        "plateau,diverg,flatlin,nan.,stall|learning,improving,converg + stop,quit|learning,improving,converg + NOT",
        "training loss early after once soon",
    ),
    (
        "stuck-pod",
        "imagepull,crashloop,crash.loop,stuck.|start + pod,container + NOT",
        "grabbed managed image images pull pulling crashing restarting",
    ),
    (
        "broken-gpu-node",
        "off.the.bus,xid,ecc.,faulty,broken,unhealthy,overheat|gpus.don't.work,gpu.doesn't.work + NOT",
        "fallen fell falling errors error hardware",
    ),
    ("failed-runs", "job,run + crash,die.,died,fail", "training partway"),
    (
        "spot-candidate",
        "spot,preemptible,interruptible + eligible,suit,candidate,could,should,belong,safe,fit.,can.",
        "training batch prices",
    ),
    (
        "wrong-gpu-type",
        "beefier,overkill,too.big,too.powerful,downgrad,less.powerful,less.expensive.gpu,could.handle,such.a.big + NOT?|bigger,larger,more.powerful + than + need|cheaper,smaller + hardware,card,gpu",
        "fine fit downgrading handle",
    ),
    (
        "shareable-gpu",
        "fraction.of,slice.of,part.of.a + gpu,card|help,candidate,could,suit,eligible,fit. + mig.,slic|share.,shared.,sharing + gpu,card",
        "small tiny light hogging time slicing",
    ),
    (
        "oversized-request",
        "request,ask,reserv + more.gpus,more.cards,too.many,several,inflated,oversized + NOT?|request + only,down.to,trim + use.,need,touch",
        "cut fewer",
    ),
    (
        "no-autoscaling",
        "autoscal,hpa.,scale.down,scales.down + NOT|same.size,fixed.size,for.peak|replicas + follow",
        "traffic load low drops provisioned clock night server servers inference",
    ),
    (
        "fragmentation",
        "fragment,defragment|more.nodes.than,too.many.nodes|poor,bad + pack",
        "spread necessary bin packing",
    ),
    (
        "empty-node",
        "node,machine,box,instance + vacant,empty|nodes.were.idle,nodes.are.idle|node,machine,box,instance + on.them,on.it,no.pods,no.work,scheduled + NOT",
        "standing idle work",
    ),
    (
        "idle-gpu",
        "idle,forgot,abandon|doing,activity,any.work + NOT|notebook + left,leave",
        "unused gave back overnight work",
    ),
];

/// Words that can't narrow an answer, beside those of its topic.
pub(crate) const GENERAL: &str = "actively again allocated already always amount an anybody people someone folks anymore anywhere around at away based because behind \
    being better both bring call called candidate candidates card catch cause caused complete constantly could count \
    counts currently decide default defined despite detect determine down each else english even ever every fire \
    fires good gpuspend hours if indeed its itself just keep keeping keeps kept less like longer lot lots make \
    making many matter more much must need needed needing needlessly needs off once one ones only other out plain \
    probably rather reach read request requested requests rolled rolling rule say says seem seems single somebody \
    sources stake such supposed sure term terms that think thinking though threshold thresholds through time told trigger \
    triggers try unnecessarily up values where whose while why work worked works";

pub(crate) fn is_denial(word: &str) -> bool {
    crate::words::is_in(DENIALS, &word.to_lowercase().replace('’', "'"))
}
