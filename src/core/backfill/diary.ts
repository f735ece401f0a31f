import { t } from '@vscode/l10n';
import { inert } from '../transcript/markdown';
import { formatCount, lineCount, sessionCount } from '../wording/words';
import { snippetOf, type Candidate } from './candidates';
import { addressOf, isFileSource, sourceAt } from './links';
import { ranked, type Scored } from './scoring';

// The diary is the user's to edit. What we write lies in blocks between markers, and nothing else is ever touched.

const HEADING = '# Diary\n';
const MARK = 'session-keeper:backfill 1';
const BLOCK =
  /(\r?\n)?<!-- session-keeper:backfill 1 (\S+) -->\r?\n(?:(?!<!-- session-keeper:backfill )[^\n]*\n)*?<!-- session-keeper:backfill end -->(\r?\n)?/g;
export const NEWER_MARK = /^<!-- session-keeper:backfill (?:[2-9]|\d\d+) /m;

/** Group 1 is the whole target, and 2 its address. */
const LINK_AT_END = /\]\((([^\s#()]+)#L?\d+)\)\)\s*$/;

export const TOP_LINES = 5;
const MOST = { facts: 3, lasting: 8 };

export interface Block {
  /** A block replaces one of the same id. */
  id: string;
  text: string;
  /** Returns the text to carry over from the block that this one replaces. */
  carry?: (old: string) => string;
}

const targetOf = ({ source, place }: Candidate): string =>
  `${addressOf(source)}#${isFileSource(source) ? 'L' : ''}${place}`;

function bullet(text: string, line: Candidate): string {
  const label = isFileSource(line.source) ? t`line ${line.place}` : t`turn ${line.place}`;
  return `- ${inert(text)} ([${label}](${targetOf(line)}))`;
}

const section = (title: string, rows: string[]): string[] => (rows.length > 0 ? ['', `### ${title}`, '', ...rows] : []);

export function summaryBlock(day: string, lines: readonly Candidate[]): Block {
  const top = ranked(lines)
    .slice(0, TOP_LINES)
    .map(({ line }) => bullet(snippetOf(line), line));
  return {
    id: `${day}/${lines[0]?.hash ?? ''}`,
    text: [`## ${day}`, '', t`Backfill kept ${lineCount(lines.length)}.`, '', ...top].join('\n'),
  };
}

export function digestBlock(day: string, lines: readonly Candidate[]): Block {
  const claims = ranked(lines);
  const lasting = claims.filter(({ claim }) => claim.isLasting);
  const text = [
    `## ${t`${day}: digest`}`,
    ...section(
      t`Likely to last`,
      lasting.slice(0, MOST.lasting).map(({ line, claim }) => bullet(claim.text, line)),
    ),
    ...section(
      t`What happened`,
      factsOf(claims).map((line) => bullet(snippetOf(line), line)),
    ),
    ...section(t`Reflections`, reflectionsOn(lines, lasting)),
  ];
  const carry = (old: string): string =>
    section(t`From earlier digests`, quotesBeyond(lines, old))
      .map((row) => `\n${row}`)
      .join('');
  return { id: `${day}/digest`, text: text.join('\n'), carry };
}

/** A digest may be all that is left of a session, so a quote whose turn was not read again must stay. */
function quotesBeyond(lines: readonly Candidate[], digest: string): string[] {
  const read = new Set(lines.map(targetOf));
  return digest
    .split(/^### /m)
    .filter((part) => !part.startsWith(t`Reflections`))
    .flatMap((part) => part.split(/\r?\n/))
    .filter((row) => {
      const target = LINK_AT_END.exec(row)?.[1];
      return target !== undefined && !read.has(target);
    });
}

const OUTCOME =
  /\b(?:fixed|added|implemented|removed|renamed|migrated|merged|deployed|released|decided|root cause|caused by|because|now (?:pass|work)\w*)\b/i;
const FRICTION =
  /\b(?:still (?:fail|broken|not)\w*|doesn't work|not what i|that's wrong|revert|undo that|i (?:said|told you))\b/i;

/** Outcomes and causes first, then what each session set out to do. */
function factsOf(claims: readonly Scored<Candidate>[]): Candidate[] {
  const worth = ({ role, text, place }: Candidate): number =>
    (OUTCOME.test(text) ? 2 : 0) +
    (role === 'user' && place === 1 ? 1.5 : 0) +
    Math.min(text.length, 120) / 120 -
    (text.endsWith('?') ? 0.5 : 0);
  return claims
    .flatMap(({ line, claim }) => (claim.isLasting ? [] : { line, worth: worth(line) }))
    .sort((a, b) => b.worth - a.worth)
    .slice(0, MOST.facts)
    .map(({ line }) => line);
}

/** Observations that come from counting, each with a quote as evidence. */
function reflectionsOn(lines: readonly Candidate[], lasting: readonly Scored<Candidate>[]): string[] {
  const friction = lines.filter(({ role, text }) => role === 'user' && FRICTION.test(text));
  const repeated = lasting.find(({ mentions }) => mentions > 1);
  const sessions = new Set(lines.map(({ source }) => source)).size;
  const size = t`${lineCount(lines.length)} from ${sessionCount(sessions)}`;
  const overall =
    lasting.length > 0
      ? t`${size}, with ${formatCount(lasting.length)} likely to last.`
      : t`${size}, all about the work at hand.`;
  return [
    lines[0] && bullet(overall, lines[0]),
    repeated &&
      bullet(
        t`One rule was said ${formatCount(repeated.mentions)} times, so the agent may need it in writing.`,
        repeated.line,
      ),
    friction[0] && bullet(t`The agent was sent back to its work in ${lineCount(friction.length)}.`, friction[0]),
  ].filter((row) => row !== undefined);
}

/** Gives the new text, and how many blocks it changed. */
export function withBlocks(diary: string, blocks: readonly Block[]): { text: string; written: number } {
  const newline = diary.includes('\r\n') ? '\r\n' : '\n';
  const render = ({ id, text, carry }: Block, old = ''): string =>
    `\n<!-- ${MARK} ${id} -->\n${text}${carry?.(old) ?? ''}\n<!-- session-keeper:backfill end -->\n`.replaceAll(
      '\n',
      newline,
    );
  const waiting = new Map(blocks.map((block) => [block.id, block]));
  let written = 0;
  const updated = (diary || HEADING).replace(BLOCK, (old: string, _: unknown, id: string) => {
    const replacement = waiting.get(id);
    const block = replacement ? render(replacement, old) : old;
    waiting.delete(id);
    written += Number(block !== old);
    return block;
  });
  return {
    text: updated + [...waiting.values()].map((block) => render(block)).join(''),
    written: written + waiting.size,
  };
}

/** Removes our blocks. The text is `''` if the user wrote nothing else. */
export function withoutBlocks(diary: string): { text: string; removed: number } {
  let removed = 0;
  // Between two lines of the user's, one line break must stay.
  const text = diary.replace(BLOCK, (old: string, before = '', _id, _after, at: number) => {
    removed++;
    const joins =
      at > 0 && diary[at - 1] !== '\n' && /^[^\r\n]/.test(diary.slice(at + old.length, at + old.length + 1));
    return joins ? String(before) : '';
  });
  return { text: text.replace(/^\ufeff/, '').trim() === HEADING.trim() ? '' : text, removed };
}

const addressIn = (row: string): string => LINK_AT_END.exec(row)?.[2] ?? '';

/** The sources that our blocks link to. */
export function quotedSources(diary: string): string[] {
  const addresses = new Set(Array.from(diary.matchAll(BLOCK)).flatMap(([block]) => block.split('\n').map(addressIn)));
  return [...addresses].flatMap((address) => sourceAt(address) ?? []);
}

/** Takes the quotes from these sources out of our blocks. */
export function withoutSources(diary: string, sources: ReadonlySet<string>): string {
  const addresses = new Set([...sources].map(addressOf));
  return diary.replace(BLOCK, (block) =>
    block
      .split('\n')
      .filter((row) => !addresses.has(addressIn(row)))
      .join('\n'),
  );
}
