import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { formatSize, KIB, MIB } from '../../core/sizes';
import { firstBytes } from '../../core/text';
import { abridgedEntries, shownLength } from '../../core/transcript/abridging';
import { headerHtml, passageHtml } from '../../core/transcript/html';
import { markWords, patternsOf, type Sought } from '../../core/transcript/marks';
import { TotalsCounter, type Cursor, type Entry, type Header, type Passage } from '../../core/transcript/model';
import { readablePassage } from '../../core/transcript/readable';
import { projectName } from '../../core/wording/agents';
import type { LogSource, Reader } from '../../stores/abilities';
import { withRewinds } from '../../stores/rewinds';
import { copiesBefore, resumeFileInCopy, sourceOfCopy } from '../archive/contents';
import { pickCopy, readCopies } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { isInStore } from '../library/opening';
import { namedProjectOf } from '../library/projects';
import { remainsOf } from '../library/remains';
import { resumeOnlyIn } from '../library/resume-only';
import { noteTurns } from '../library/turns';
import type { Context } from '../records/context';
import { readJournal } from '../records/journal';
import { changedFile } from './changed-files';
import { pageColourer } from './colouring';
import { joinReaders } from './joining';

const PAGE_ENTRIES = 300;
const PAGE_CHARACTERS = 400 * KIB;
/** A page also ends after this many log bytes, since a repetitive log can yield very few entries. */
const PAGE_LOG_BYTES = 32 * MIB;
const SHOWN_RAW_BYTES = 2 * MIB;

/** Without a generation, this means the session in the store, or else its fullest archived copy. */
export interface TranscriptRef {
  id: string;
  generation?: number | null;
}

export interface Transcript extends Reader {
  header: Header;
}

/**
 * Where a transcript lies and what it is called, without reading it.
 * Finding a session's copies lists the archive. So a caller that finds many gives `copies` from one listing.
 */
export async function findTranscript(
  context: Context,
  { id, generation }: TranscriptRef,
  copies = (): readonly Copy[] | undefined => readCopies(context.records, id),
) {
  const { store } = context;
  const { archiving, ref } = store;
  const inStore = generation == null && (isInStore(context, id) || (await isResumeOnly(context, id, copies)));
  const copy = inStore ? undefined : pickCopy(copies(), generation ?? undefined);
  if (!inStore && !copy)
    throw new KeeperError('missing', t`${id} is neither in the store nor in the archive of ${ref.name}.`);
  const saved =
    copy && archiving
      ? { source: sourceOfCopy(context, copy), title: copy.label?.title ?? id }
      : withSavedResumeFile(context, id, copies);
  const left = inStore ? remainsOf(context, id) : undefined;
  return {
    savedSource: saved?.source,
    title: saved?.title ?? left?.title ?? store.titleOf(id),
    project: store.spansProjects
      ? projectName(left?.project ?? namedProjectOf(context, { id, generation }, copies))
      : ref.name,
    archived: !inStore,
  };
}

export async function openTranscript(context: Context, ref: TranscriptRef): Promise<Transcript> {
  const [{ store, records, job }, { id }] = [context, ref];
  const { transcripts, archiving, owner } = store;
  if (!transcripts) throw new KeeperError('unsupported', t`${owner} keeps no transcripts in this store.`);
  const { savedSource, title, project, archived } = await findTranscript(context, ref);
  const own = withRewinds(savedSource && archiving ? archiving.readerOf(savedSource) : transcripts.open(id, job));
  // Only an agent that resumes from a file of its own cuts its logs.
  const source = savedSource ?? (store.resumeFiles && archiving?.sourceOf(id, job));
  const earlier =
    source && source.firstTurn > 1
      ? copiesBefore(source, readCopies(records, id) ?? []).map((each) => sourceOfCopy(context, each))
      : [];
  const reader =
    source && archiving && earlier.length > 0
      ? joinReaders([
          ...earlier.map((each) => ({ firstTurn: each.firstTurn, reader: withRewinds(archiving.readerOf(each)) })),
          { firstTurn: source.firstTurn, reader: own },
        ])
      : own;
  const header = {
    ...(await reader.facts()),
    id,
    title,
    agent: owner,
    project,
    archived,
    ...(archived && !archiving?.receive && { readOnlyCopy: true }),
    totals: null,
  };
  async function* read(from?: Cursor): AsyncGenerator<Passage> {
    let turns = 0;
    for await (const passage of reader.read(from)) {
      turns = passage.turn;
      yield readablePassage(passage);
    }
    // Only an agent's home has logs whose turns nothing else counts.
    if (store.spansProjects && header.updatedAt !== null)
      noteTurns(records, id, { updatedAt: header.updatedAt, turns });
  }
  return { ...reader, read, header };
}

/** Whether the agent has something to read of a session whose log it no longer has. */
export async function isResumeOnly(
  context: Context,
  id: string,
  copies = (): readonly Copy[] | undefined => readCopies(context.records, id),
): Promise<boolean> {
  if (context.store.archiving?.findResumeFile?.(id) === undefined) return remainsOf(context, id) !== undefined;
  return (await resumeOnlyIn(context, [], new Map([[id, copies() ?? []]]))).sessions.some((each) => each.id === id);
}

/** If the agent's resume file has expired, uses the archived one, since it holds the prompts. */
function withSavedResumeFile(
  context: Context,
  id: string,
  copies: () => readonly Copy[] | undefined,
): { source: LogSource; title: string } | undefined {
  const { store, job } = context;
  const { archiving } = store;
  if (!archiving || archiving.findResumeFile?.(id)) return undefined;
  try {
    const copy = copies()?.[0];
    if (!copy?.label?.companionStamp) return undefined;
    const source = archiving.sourceOf(id, job);
    if (copy.label.startedAt !== source.startedAt) return undefined;
    const resumeFile = () => resumeFileInCopy(context, copy).catch(() => undefined);
    return { source: { ...source, resumeFile }, title: copy.label.title };
  } catch {
    // The log is read without it.
    return undefined;
  }
}

/** Returns a function that is given each passage in turn, and says whether it starts a new page. */
function pageBreaker(): (passage: Passage) => boolean {
  let page: { entries: number; characters: number; offset: number } | undefined;
  return ({ entries, cursor }) => {
    const breaks =
      page !== undefined &&
      (page.entries >= PAGE_ENTRIES ||
        page.characters >= PAGE_CHARACTERS ||
        cursor.offset - page.offset >= PAGE_LOG_BYTES);
    if (!page || breaks) page = { entries: 0, characters: 0, offset: cursor.offset };
    page.entries += Math.max(1, entries.length);
    for (const entry of entries) page.characters += shownLength(entry);
    return breaks;
  };
}

/** How far counting has got: where each page after the first begins, and the counts before the last of them. */
interface Counted {
  pages: Cursor[];
  counts?: TotalsCounter['counts'];
}

/** One pass over the log, for the header's totals and its pages. With `earlier`, it reads from that count's last page. */
export async function outlineOf(
  { job }: Context,
  transcript: Transcript,
  earlier?: Counted,
): Promise<{ header: Header; turns?: { first: number; last: number } } & Counted> {
  const counter = new TotalsCounter(structuredClone(earlier?.counts));
  const startsPage = pageBreaker();
  const pages = [...(earlier?.pages ?? [])];
  let counts = earlier?.counts;
  let turns: { first: number; last: number } | undefined;
  for await (const passage of transcript.read(pages.at(-1))) {
    job.progress(passage.cursor.offset, transcript.end);
    // What only the resume file holds lies at the log's end, and moves as the log grows. It starts no page.
    if (startsPage(passage) && passage.cursor.offset < transcript.end) {
      pages.push(passage.cursor);
      counts = structuredClone(counter.counts);
    }
    counter.add(passage);
    turns = { first: turns?.first ?? passage.turn, last: passage.turn };
  }
  return { header: { ...transcript.header, totals: counter.totals }, turns, pages, counts };
}

export interface Outline extends Counted {
  title: string;
  headerHtml: string;
  bytes: number;
  startHash: string;
  /** The log did more than grow since the earlier outline, so positions from before mean nothing now. */
  isRewritten: boolean;
}

/** Stays the same while a log only grows: a hash of its first record, and of the one that begins the last page. */
async function hashOfStart(transcript: Transcript, { pages }: Counted): Promise<string> {
  const hash = createHash('sha1');
  for (const at of new Set([0, pages.at(-1)?.offset ?? 0])) hash.update(await transcript.raw(at).catch(() => ''));
  return hash.digest('hex');
}

export async function transcriptOutline(
  context: Context,
  { earlier, ...ref }: TranscriptRef & { earlier?: Outline },
): Promise<Outline> {
  const transcript = await openTranscript(context, ref);
  const { bytes } = transcript;
  const isRewritten =
    earlier !== undefined && (bytes < earlier.bytes || earlier.startHash !== (await hashOfStart(transcript, earlier)));
  const { header, pages, counts } = await outlineOf(context, transcript, isRewritten ? undefined : earlier);
  const startHash = await hashOfStart(transcript, { pages });
  return { pages, counts, title: header.title, headerHtml: headerHtml(header), bytes, startHash, isRewritten };
}

export interface TranscriptPage {
  title: string;
  headerHtml: string;
  html: string;
  /** Where each of its passages begins. */
  cursors: Cursor[];
  next: Cursor | null;
  bytes: number;
}

interface PageRequest extends TranscriptRef {
  from?: Cursor;
  /** What to mark, in the passage at `at` or else in all. */
  sought?: Sought & { at?: number };
  /** The workspace's folders. Changed files inside them become buttons. */
  folders?: string[];
}

/** Rendered here, so that the extension host only passes it on. */
export async function transcriptPage(
  context: Context,
  { from, sought, folders = [], ...ref }: PageRequest,
): Promise<TranscriptPage> {
  const transcript = await openTranscript(context, ref);
  const { header, bytes } = transcript;
  const startsPage = pageBreaker();
  const patterns = sought ? patternsOf(sought) : [];
  const extras = {
    colour: pageColourer(),
    opens: (file: string) => changedFile(context, { ...ref, file, folders }) !== null,
  };
  let html = '';
  const cursors: Cursor[] = [];
  let next: Cursor | null = null;
  for await (const passage of transcript.read(from)) {
    const { cursor, opensTurn, entries } = passage;
    if (startsPage(passage) && cursor.offset < transcript.end) {
      next = cursor;
      break;
    }
    if (!opensTurn && entries.length === 0) continue;
    cursors.push(cursor);
    const marked = (sought?.at ?? cursor.offset) === cursor.offset ? patterns : [];
    html += markWords(passageHtml(passage, extras, abridgedEntries(passage, marked)), marked).html;
    await context.job.pause();
  }
  return { title: header.title, headerHtml: headerHtml(header), html, cursors, next, bytes };
}

/** `null` if the session has no such turn any more. */
export async function cursorOfTurn(
  context: Context,
  { turn, ...ref }: TranscriptRef & { turn: number },
): Promise<Cursor | null> {
  for await (const passage of (await openTranscript(context, ref)).read())
    if (passage.turn === turn) return passage.cursor;
  return null;
}

/** An entry of the passage at `cursor`, by its number there. */
export interface EntryRef extends TranscriptRef {
  cursor: Cursor;
  entry: number;
}

export async function wholeEntry(context: Context, { cursor, entry, ...ref }: EntryRef): Promise<Entry> {
  for await (const passage of (await openTranscript(context, ref)).read(cursor)) {
    const found = passage.cursor.offset === cursor.offset && passage.entries[entry];
    if (found) return found;
    break;
  }
  throw new KeeperError('missing', t`The session has changed since this page was shown.`);
}

/** Unless it is asked for `whole`, a long line is cut, and says how to get the rest. */
export async function rawLine(
  context: Context,
  { at, whole, ...ref }: TranscriptRef & { at: number; whole?: boolean },
): Promise<string> {
  const line = await (await openTranscript(context, ref)).raw(at);
  const shown = whole ? line : firstBytes(line, SHOWN_RAW_BYTES);
  if (shown.length === line.length) return line;
  const copy = ref.generation == null ? '' : ` --copy ${ref.generation}`;
  const [size, command] = [formatSize(Buffer.byteLength(line)), `session-keeper show ${ref.id}${copy} --raw ${at}`];
  return `${t`This line takes ${size}, and only its beginning is shown. "${command}" prints all of it.`}\n\n${shown}`;
}

/** Whether the user has deleted the session for good, by any route, so that it must not stay on the screen. */
export function isDeleted({ store, records }: Context, { id }: TranscriptRef): boolean {
  if (store.has({ id, kind: 'session' }) || readCopies(records, id)) return false;
  return readJournal(records).entries.find(({ items }) => items.some((item) => item.id === id))?.to === 'nowhere';
}
