import { t } from '@vscode/l10n';
import { compareText } from '../items';
import { inertLine } from '../transcript/inert';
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
  /** The day, a slash and a name. A block replaces one of the same id. */
  id: string;
  text: string;
  /** Returns the text to carry over from the block that this one replaces. */
  carry?: (old: string) => string;
}

const targetOf = ({ source, place }: Candidate): string =>
  `${addressOf(source)}#${isFileSource(source) ? 'L' : ''}${place}`;

function bullet(text: string, line: Candidate): string {
  const label = isFileSource(line.source) ? t`line ${line.place}` : t`turn ${line.place}`;
  return `- ${inertLine(text)} ([${label}](${targetOf(line)}))`;
}

const section = (title: string, rows: string[]): string[] => (rows.length > 0 ? ['', `### ${title}`, '', ...rows] : []);

export function summaryBlock(day: string, lines: readonly Candidate[]): Block {
  const top = ranked(lines)
    .slice(0, TOP_LINES)
    .map(({ line }) => bullet(snippetOf(line), line));
  return {
    id: `${day}/${lines[0]?.hash ?? ''}`,
    text: [t`Backfill kept ${lineCount(lines.length)}.`, '', ...top].join('\n'),
  };
}

export function digestBlock(day: string, lines: readonly Candidate[]): Block {
  const claims = ranked(lines);
  const lasting = claims.filter(({ claim }) => claim.isLasting);
  const text = [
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
  return { id: `${day}/digest`, text: text.join('\n').trimStart(), carry };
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

/** One of our blocks as it stands in the diary, and what the user wrote between it and the next. */
interface Part {
  id: string;
  block: string;
  notes: string;
}

function partsOf(diary: string): { opening: string; parts: Part[] } {
  const found = Array.from(diary.matchAll(BLOCK));
  const parts = found.map(({ 0: block, 2: id = '', index }, position) => ({
    id,
    block,
    notes: diary.slice(index + block.length, found[position + 1]?.index),
  }));
  return { opening: diary.slice(0, found[0]?.index), parts };
}

const dayOf = ({ id }: { id: string }): string => id.split('/')[0] ?? '';
const isDigest = ({ id }: { id: string }): boolean => id.endsWith('/digest');

/** Of the blocks of one day that follow each other, only the first has a heading. */
function headed(part: Part, previous: Part | undefined): string {
  const day = dayOf(part);
  return part.block.replace(/ -->(\r?\n)(?:## .*\r?\n(?:\r?\n)?)?/, (_, newline: string) =>
    previous && dayOf(previous) === day ? ` -->${newline}` : ` -->${newline}## ${day}${newline}${newline}`,
  );
}

/** A new block joins its day. The digest stays last, or what follows it would seem to belong to its last section. */
function placeFor(block: Block, parts: readonly Part[]): number {
  const ofDay = (part: Part): boolean => dayOf(part) === dayOf(block);
  const last = parts.findLastIndex((part) => ofDay(part) && !isDigest(part));
  const place = last >= 0 ? last + 1 : parts.findIndex(ofDay);
  return place >= 0 ? place : parts.length;
}

/** Gives the new text, and how many blocks it changed. The blocks of other days stay as they are. */
export function withBlocks(diary: string, blocks: readonly Block[]): { text: string; written: number } {
  const newline = diary.includes('\r\n') ? '\r\n' : '\n';
  const render = ({ id, text, carry }: Block, old = ''): string =>
    `\n<!-- ${MARK} ${id} -->\n${text}${carry?.(old) ?? ''}\n<!-- session-keeper:backfill end -->\n`.replaceAll(
      '\n',
      newline,
    );
  const { opening, parts } = partsOf(diary || HEADING);
  const before = new Set(parts.map(({ block }) => block));
  for (const block of blocks) {
    const old = parts.find(({ id }) => id === block.id);
    if (old) old.block = render(block, old.block);
    else parts.splice(placeFor(block, parts), 0, { id: block.id, block: render(block), notes: '' });
  }
  const [days, ids] = [new Set(blocks.map(dayOf)), new Set(blocks.map(({ id }) => id))];
  for (const [position, part] of parts.entries())
    if (days.has(dayOf(part))) part.block = headed(part, parts[position - 1]);
  return {
    text: opening + parts.map(({ block, notes }) => block + notes).join(''),
    written: parts.filter(({ id, block }) => ids.has(id) && !before.has(block)).length,
  };
}

export const isDiary = (text: string): boolean =>
  /^<!-- session-keeper:backfill 1 \d{4}-\d\d-\d\d\/\S+ -->$/m.test(text);

/** For reading: the days in order, each under one heading, however the file has them. Notes go with their block. */
export function dayByDay(diary: string): string {
  const { opening, parts } = partsOf(diary);
  parts.sort((a, b) => compareText(dayOf(a), dayOf(b)) || Number(isDigest(a)) - Number(isDigest(b)));
  return (
    opening +
    parts.map((part, position) => headed(part, parts[position - 1]).replace(/^(?!\r?\n)/, '\n') + part.notes).join('')
  );
}

/** Removes our blocks. The text is `''` if the user wrote nothing else. */
export function withoutBlocks(diary: string): { text: string; removed: number } {
  const { opening, parts } = partsOf(diary);
  const newline = diary.includes('\r\n') ? '\r\n' : '\n';
  // Between two lines of the user's, one line break must stay.
  const text = parts.reduce(
    (kept, { notes }) => kept + (/^[^\r\n]/.test(notes) && kept !== '' && !kept.endsWith('\n') ? newline : '') + notes,
    opening,
  );
  return { text: text.replace(/^\ufeff/, '').trim() === HEADING.trim() ? '' : text, removed: parts.length };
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
