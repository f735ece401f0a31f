import type { Candidate } from './candidates';

// English keyword scoring, tuned on test/quality/tuning.jsonl only. Its figures are in docs/tested.md.

const LASTING_SCORE = 3;

type Signal = [weight: number, pattern: RegExp];
const words = (source: string): RegExp => new RegExp(source.replace(/\s*\n\s*/g, ''), 'i');

/** Where an instruction can begin. */
const OPENING = String.raw`(?:^|[,:;(] ?|[-–—] |\b(?:please|pls|and|but|so|also|just|btw|fyi) )`;
const ASIDE = String.raw`^(?:(?:fyi|btw|also|please|pls|note|heads up|reminder)[,:]? )?`;
const NOT_A_KIND = String.raw`(?:the|this|that|these|those|it|there|here|i|you|we|they|what|now|ok|no|yes|looks?|check|see|make|something|nothing|everything)\b`;
const HABITS =
  'use|follow|keep|name|deploy|write|support|target|squash|rebase|pin|store|run|ship|release|put|commit|merge|indent|allow|require|log|test|avoid|call|treat|prefix|tag|vendor|do|mock|review|version';

/** Signs that a sentence states a lasting rule. */
const LASTING: Signal[] = [
  [
    4.5,
    words(String.raw`\b(?:from (?:now|here) on|going forward|in (?:the )?future|for (?:all )?future|as a (?:general )?rule|ever again|for good
    |(?:house|hard|standing|general|team|golden|ground) rule|rule of thumb|standing (?:instruction|preference|order)|in general,|for the record)|^(?:new )?(?:rule|convention|policy|preference):`),
  ],
  [
    4,
    words(
      String.raw`(?:${OPENING}|\b(?:we|i|you|should|must|to|i'll|i will) )(?:always|never) (?!mind|seen|been|thought|knew|got|forget |get |wondered)(?:\w*[^sd\W]|pass|add|send|need|read|build|load|embed|prepend|append|discard|hardcod\w+)\b`,
    ),
  ],
  [
    3.5,
    words(
      String.raw`\b(?:should|must) (?:always|never)\b|\b(?:is always|are always|are never) (?:in |to be |\w+(?:ed|en)\b|utc)|, (?:always|never|ever)\W*$|\b(?:don't|do not) ever\b|\bno exceptions\b`,
    ),
  ],
  [
    3.5,
    words(
      String.raw`\b(?:whenever|any ?time|every time|each time) you\b|\b(?:when|if) you (?:ever \w+|(?:add|write|create|change|touch|make|open|name|commit|edit) (?:an?|any\w*|new|code|\w+s)\b)|${OPENING}(?:before|after) (?:you (?:commit|push|merge|say|tell)|every|each|any|committing|pushing|merging)\b|${OPENING}when (?:writing|adding|naming|creating|reviewing)\b`,
    ),
  ],
  [
    3.5,
    words(
      String.raw`\b(?:i|we)(?: \w+ly| much)? (?:prefer|hate|dislike|can't stand|don't (?:like|want|need) (?!this|that|it|to))|${OPENING}(?:prefer|favou?r|default to|stick (?:to|with)) |\b(?:my|our|the) prefer(?:red|ence)\b|\bi like (?:my|to|\w+s )`,
    ),
  ],
  [
    3.5,
    words(
      String.raw`\b(?:our|the team'?s?|team|company|project|repo|house) (?:\w+ )?(?:convention|policy|style|standard|rule)s?\b|\bby convention\b|\bconvention (?:here|is)\b|\boff[- ]limits\b|\b(?:is|are) (?:banned|forbidden|not allowed)\b|\bsource of truth\b`,
    ),
  ],
  [
    3.5,
    words(
      String.raw`\b(?:we|(?:our|the|this) (?:team|project|repo|codebase)) (?:only |still |don't |do not |doesn't |all )?(?:${HABITS})s?\b(?! (?:it|this|that|them)\b)`,
    ),
  ],
  [
    3,
    words(
      String.raw`${OPENING}(?:all|every|any|each|new|public) (?:[\w/.-]+ ){1,4}(?:must|should|needs?|ha(?:s|ve) to|go(?:es)?|gets?|lives?|uses?|requires?)\b`,
    ),
  ],
  [
    3,
    words(
      String.raw`^(?:[\w/.-]+ ){0,3}\w+s (?:go|live|belong|stay|must|follow) \w|\b(?:keep|make) (?:your )?(?:answers|replies|responses|explanations|commits|prs|summaries)\b|\bi(?:'m| am) (?:on (?:mac|linux|windows|wsl|an? m\d|arch|ubuntu|nix|fedora)|colou?r ?blind|based in)|\bi (?:use|work (?:on|in|from)) |\bmy (?:shell|editor|time ?zone|os|machine|laptop) (?:is|runs|has)\b`,
    ),
  ],
  [
    3,
    words(
      String.raw`${OPENING}(?:remember|keep in mind|bear in mind|note to self)(?: that|[:,])|${OPENING}(?:stop|quit) (?!\w*thing)\w+ing\b|\b(?:i keep telling|how many times|told you before)\b`,
    ),
  ],
  [
    2,
    words(
      String.raw`\b(?:in|for|on|across|throughout) (?:this|our|the whole|the entire) (?:repo|repository|project|codebase|team|monorepo)\b|\b(?:anywhere|everywhere|by default|by hand|without asking|unless i)\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`${OPENING}(?:don't|do not|avoid|no) (?!worry|bother|idea|problem|need|rush|luck|longer|change)\w|\bmust\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`, (?:not|never) \w|\b(?:commit messages?|branch names|pr (?:titles|descriptions)|naming|spelling|indentation)\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`${OPENING}(?:don't |do not |only )?use (?!it|this|that|the )|\b(?:goes|go) through\b|\b(?:is|are) (?:kept|stored|written|managed|generated)\b`,
    ),
  ],
  // A rule with no cue word: it speaks of a kind of thing, in the present, and often says what follows from it.
  [
    2,
    words(
      String.raw`${ASIDE}(?!${NOT_A_KIND})(?:[\w/.+#'-]+ ){1,5}(?:is|are|go(?:es)?|gets?|uses?|runs?|lives?|comes?|needs?|ha(?:s|ve)|stays?|takes?|should|must|can't|only) (?!\w+ing\b)`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`\b(?:our|my) \w|\bwe(?:'re| are) (?:an?|on)\b|\bwe (?!need|have to|should|can|could|just|were|had)\w*[^d\W]\b|\bi(?:'m| am) (?:new|an?)\b|\bi (?:review|read|want|like|write|run)\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`\bso (?:don't|do not|no|never|always|keep|use|avoid|give|explain|skip|\w+ can't)\b|\b(?:leave (?:it|them|those) alone|nowhere else|how (?:i|we) (?:work|do)|in mind)\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`${ASIDE}(?:don't|do not|avoid|no|ask|one) (?!forget|worry|bother|idea|problem|need|rush|luck|longer)(?:[\w'-]+ )(?!it\b|th(?:is|at|ese|ose)\b)`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`\b(?:per (?:commit|pr|file|test)|ask (?:me )?(?:before|first)|anything|any \w+|only\b|always|never|default|style)\b`,
    ),
  ],
];

/** Signs, anywhere in the line, that a sentence is only about the task at hand. */
const PASSING: Signal[] = [
  [
    5,
    words(
      String.raw`\b(?:for now|right now|this (?:time|once|one|pr|task|ticket|run|session|branch|commit|change|week|morning|afternoon|demo|spike|case|release)|just (?:this|for)|today|tonight|tomorrow|yesterday|last (?:week|night)|temporar\w+|for the (?:moment|demo)|until|yet|for this\W*$|try again|(?:pass|work|good|fine)\w* now|never ?mind|one[- ]off)\b`,
    ),
  ],
];

/** Signs, in the sentence itself, that it is only about the task at hand. */
const INCIDENTAL: Signal[] = [
  [
    6,
    words(
      String.raw`\?\W*$|^(?:why|how|what|where|which|who|is|are|does|did|should (?:i|we)|do (?:i|we|you)|can (?:i|we))\b(?! many times)`,
    ),
  ],
  [
    2.5,
    words(
      String.raw`\b(?:fail(?:s|ed|ing)|crash\w*|broken|broke|hangs|flak\w+|times out|throw(?:s|ing)|returns (?:null|none|undefined|an? |the |\d)|but it|getting|exception|traceback|not working|stuck|slow|missing|wrong|off by|blank|since|doesn't work|bug|says|warning:|error:)`,
    ),
  ],
  [
    2,
    words(
      String.raw`\b(?:th(?:is|at|ese|ose) (?:function|file|method|test|class|one|loop|line|query|component|variable|script|endpoint|approach|version|option)s?|line \d+|the (?:first|second|last|other) (?:one|option|version|approach)|option [a-d\d])\b`,
    ),
  ],
  [
    1.5,
    words(
      String.raw`^(?:(?:ok|now|please|pls|also),? )*(?:add|fix|implement|create|rename|remove|delete|update|refactor|bump|revert|investigate|find|show|explain|look|make (?:it|the|a)|write (?:a|an|the)|can you|could you|let's)\b|\bwhen you(?:'re| are| get| have| finish)\b`,
    ),
  ],
];

/** An agent's line counts only if it promises to follow a rule. Most just report. */
const UNDERTAKING = words(
  String.raw`\b(?:noted|understood|got it|will do|i'll|i will|i won't|your (?:\w+ )?(?:rule|convention|preference)|as you prefer)\b`,
);
const REPORTING = 5;

const weigh = (signals: readonly Signal[], text: string): number =>
  signals.reduce((sum, [weight, pattern]) => sum + (pattern.test(text) ? weight : 0), 0);

export interface Claim {
  /** The line, or only its lasting sentences if it is long. */
  text: string;
  score: number;
  isLasting: boolean;
}

/** Beyond this a line is more than one thought, and only its lasting sentences are quoted. */
const ONE_THOUGHT = 160;

export function claimOf({ role, text }: Pick<Candidate, 'role' | 'text'>): Claim {
  const plain = (part: string): string =>
    part
      .replace(/[‘’]/g, "'")
      .replace(/\bdont\b/gi, "don't")
      .replace(/[*_`]{1,2}(?=\w)|(?<=\w)[*`]{1,2}|^[-#> ]+/g, '');
  const penalty =
    weigh(PASSING, plain(text)) + (role === 'assistant' && !UNDERTAKING.test(plain(text)) ? REPORTING : 0);
  const sentences = text.split(/(?<=[.!?]) +(?=\S)/).map((sentence) => {
    const score = weigh(LASTING, plain(sentence)) - weigh(INCIDENTAL, plain(sentence)) - penalty;
    return { sentence, score };
  });
  const score = Math.max(...sentences.map((each) => each.score));
  const isLasting = score >= LASTING_SCORE;
  const carrying = sentences.filter((each) => each.score >= LASTING_SCORE).map(({ sentence }) => sentence);
  // Among equals, what the owner said comes before what the agent did.
  return {
    text: isLasting && text.length > ONE_THOUGHT ? carrying.join(' ') : text,
    score: score + (role === 'user' ? 0.25 : 0),
    isLasting,
  };
}

/** The same for two claims that differ only in case, spacing or their last mark. */
export const claimKey = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/[ .!]+$/, '')
    .trim();

export interface Scored<T> {
  line: T;
  claim: Claim;
  /** How often it was said. */
  mentions: number;
}

/** Best first, each claim once, and equals in the order in which they were said. */
export function ranked<T extends Pick<Candidate, 'role' | 'text'>>(lines: readonly T[]): Scored<T>[] {
  const claims = new Map<string, Scored<T>>();
  for (const line of lines) {
    const claim = claimOf(line);
    const known = claims.get(claimKey(claim.text));
    if (known) known.mentions++;
    else claims.set(claimKey(claim.text), { line, claim, mentions: 1 });
  }
  return [...claims.values()].sort((a, b) => b.claim.score - a.claim.score || b.mentions - a.mentions);
}
