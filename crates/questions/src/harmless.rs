//! Ordinary words that narrow no question. Unlike a filler, each is passed over only if nothing else helps, and never
//! where a name could stand.

use crate::spelling::stems;
use crate::words::is_in;

const VERBS: &str = "accrue accumulate achieve allocate amount analyze analyse answer appear apportion assess assign attribute \
    bear believe bring capture care carry chew clarify clock close collect complain confirm consider contribute divide fall kept lie occupied taken stack \
    cover decide deliver deserve detail determine discover drive dump ensure evaluate examine expand experience extract \
    face fare feel filter finish focus follow gather gobble guess guzzle handle hear highlight hit hope illustrate imagine \
    indicate inform intend involve justify keep learn leave log manage measure meet mention note notice obtain \
    occupy outline perform pinpoint point present print prove quantify rack reach read recall receive reckon record reflect \
    remember represent retrieve return reveal review say search seek seem send slice soak specify spot state submit \
    suck suffer supply support surface suspect swallow tally think total touch track try turn verify visualize visualise want \
    warrant watch wish work worry write";
const ADJECTIVES: &str = "able accurate acceptable adequate appropriate available basic clear comprehensive concise concrete \
    correct custom decent detailed different easy easiest enough eligible entire fair fast feasible final financial fine general good \
    great handy hard helpful honest important interesting likely necessary nice normal \
    obvious okay own particular plain practical proper raw ready realistic reasonable relevant right safe sensible \
    significant simplest smart solid straightforward suitable sure true useful usual viable wise worthwhile";
const NOUNS: &str = "accrual ages amount nutshell postmortem analysis answer approach aspect balance baseline basis case chance chart close colleague \
    context dashboard demand dollar engineer extent fact figure folks footprint form glance graph guy idea insight line look matter \
    option people performance perspective picture point position progress purpose range reading record researcher sense \
    situation size sprint story stuff term track version view visibility volume way";
const OTHERS: &str = "again along alright already also anyhow back either else ever indeed instead itself just nevertheless now off \
    often once out overall perhaps pretty quite somehow somewhat still such though through thus together up very wise yet";

/// Before a noun, any other word could be a name: `the support cost`.
pub(crate) fn is_adjective(word: &str) -> bool {
    is_in(ADJECTIVES, word) || is_in(OTHERS, word)
}

pub(crate) fn is_harmless(word: &str) -> bool {
    let own = stems(word);
    let mut all = [VERBS, ADJECTIVES, NOUNS, OTHERS].into_iter().flat_map(str::split_whitespace);
    all.any(|listed| {
        listed == word || word.strip_suffix('s') == Some(listed) || stems(listed).iter().any(|stem| own.contains(stem))
    })
}
