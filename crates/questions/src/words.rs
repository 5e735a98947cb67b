//! Text as words.

const QUOTES: [(char, char); 5] = [('`', '`'), ('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’')];
const CLITICS: [&str; 5] = ["s", "re", "ve", "m", "d"];
const SHORT: [(&str, &str); 9] = [
    ("w/", "with"),
    ("w/o", "without"),
    ("wk", "week"),
    ("wks", "weeks"),
    ("mo", "month"),
    ("qtr", "quarter"),
    ("yr", "year"),
    ("prev", "previous"),
    ("u", "you"),
];
/// These stand alone even with a hyphen.
const PREFIXES: [&str; 3] = ["non-", "top-", "per-"];

#[derive(Clone, Debug)]
pub(crate) struct Word<'a> {
    /// In lower case. `,` and `?` stand for the ends of a clause and of a sentence.
    pub plain: String,
    /// As it was typed, with any other words that hyphens join to it.
    pub whole: &'a str,
    /// Whether a hyphen joins it to the word before.
    pub is_joined: bool,
    pub is_quoted: bool,
}

impl<'a> Word<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { plain: text.to_lowercase(), whole: text, is_joined: false, is_quoted: false }
    }

    /// The same, as if `known` had been typed.
    pub fn spelled(&self, known: &'a str) -> Self {
        let is_alone = self.whole.eq_ignore_ascii_case(&self.plain);
        Self { plain: known.to_owned(), whole: if is_alone { known } else { self.whole }, ..*self }
    }
}

/// Whether `word` is one of those in `list`, which has spaces between them.
pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub(crate) fn of(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start_matches('\u{feff}').trim());
    let word = |plain: &str, whole| Word { plain: plain.to_lowercase(), ..Word::of(whole) };
    while !rest.is_empty() {
        let quoted = QUOTES.iter().find_map(|(open, close)| rest.strip_prefix(*open)?.split_once(*close));
        if let Some((name, after)) = quoted {
            words.push(Word { is_quoted: true, ..word(name, name) });
            rest = after.strip_prefix("'s").unwrap_or(after).trim_start();
            continue;
        }
        let (token, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let bare = token.trim_end_matches([',', ';', ':', '.', '?', '!', ')', '—', '–']);
        let mut core = without_clitic(bare.trim_start_matches('('));
        if let Some(prefix) =
            PREFIXES.iter().find(|prefix| core.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
        {
            words.push(word(&prefix[..3], &core[..3]));
            core = &core[4..];
        }
        // `$/1M tokens` and `cost/token`.
        if let Some((figure, unit)) =
            core.split_once('/').filter(|(figure, _)| is_in("$ cost spend dollars kwh", &figure.to_lowercase()))
        {
            words.extend([Word::of(figure), Word::of("per")]);
            core = unit;
        }
        let parts = core.split(['-', '_']).filter(|part| !part.is_empty()).enumerate();
        let in_full =
            |part: &'_ str| SHORT.iter().find(|(short, _)| short.eq_ignore_ascii_case(part)).map(|(_, full)| *full);
        words.extend(
            parts.map(|(place, part)| Word { is_joined: place > 0, ..word(in_full(part).unwrap_or(part), core) }),
        );
        let is_abbreviation = ["vs", "incl", "excl"].contains(&&*core.to_lowercase());
        match &token[bare.len()..] {
            "" => {}
            marks if marks.contains(['?', '!', '.']) && !is_abbreviation => words.push(word("?", marks)),
            marks => words.extend((!is_abbreviation).then(|| word(",", marks))),
        }
        rest = after.trim_start();
    }
    words
}

fn without_clitic(word: &str) -> &str {
    match word.rsplit_once(['\'', '’']) {
        Some((stem, end)) if end.is_empty() || CLITICS.contains(&&*end.to_lowercase()) => stem,
        _ => word,
    }
}

/// The verb with which a clause asks for a change.
pub(crate) fn command<'w, 'a>(words: &'w [Word<'a>]) -> Option<&'w Word<'a>> {
    let is_in = |list: &str, word: &Word| !word.is_quoted && is_in(list, &word.plain);
    let verb = |clause: &'w [Word<'a>]| {
        let place = clause.iter().position(|word| !is_in(POLITE, word))?;
        // `change in cost` and `scale-to-zero savings` start with nouns.
        let is_noun = clause.get(place + 1).is_some_and(|next| next.is_joined || is_in("in of since by", next));
        Some(&clause[place]).filter(|word| is_in(VERBS, word) && !is_noun)
    };
    words.split(|word| ["?", ",", "then"].contains(&&*word.plain)).find_map(verb)
}

/// How many of `words` the `phrase` takes. In it, `a/b` is either word, and `a?` may be left out.
pub(crate) fn matched(phrase: &str, words: &[Word]) -> Option<usize> {
    let Some(slot) = phrase.split(' ').next().filter(|slot| !slot.is_empty()) else {
        return words.first().is_none_or(|word| !word.is_joined).then_some(0);
    };
    let (rest, choices) = (phrase[slot.len()..].trim_start(), slot.trim_end_matches('?'));
    let fits =
        words.first().is_some_and(|word| !word.is_quoted && choices.split('/').any(|choice| choice == word.plain));
    let with = fits.then(|| matched(rest, &words[1..])).flatten().map(|length| length + 1);
    with.max((slot != choices).then(|| matched(rest, words)).flatten())
}

/// The longest match of the phrases, which `|` separates.
pub(crate) fn longest(phrases: &str, words: &[Word]) -> Option<usize> {
    phrases.split('|').filter_map(|phrase| matched(phrase.trim(), words)).max().filter(|length| *length > 0)
}

/// How many words the first has, with those that hyphens join to it.
pub(crate) fn extent(words: &[Word]) -> usize {
    1 + words.iter().skip(1).take_while(|word| word.is_joined).count()
}

pub(crate) fn typed(words: &[Word]) -> String {
    words
        .iter()
        .filter(|word| !word.is_joined)
        .map(|word| word.whole)
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" ,", ",")
        .replace(" ?", "?")
}

/// What may stand before the verb of a request for a change.
pub(crate) const POLITE: &str = "please pls now just hey hi ok okay and , can could would will you go ahead let i we \
    want need like to kindly gpuspend";

pub(crate) const VERBS: &str = "delete remove kill stop terminate shut turn scale drain cordon taint evict suspend pause \
    resume restart reboot apply patch set change update edit move migrate switch resize shrink release reclaim free \
    enable disable create add deploy install buy purchase close cancel fix pack consolidate merge reduce increase \
    raise lower cut send email write make autoscale rightsize destroy drop convert roll alert notify";
