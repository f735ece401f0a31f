import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { KIB, MIB } from '../../core/sizes';
import { headerHtml, passageHtml } from '../../core/transcript/html';
import { TotalsCounter, type Cursor, type Header, type Passage } from '../../core/transcript/model';
import type { LogSource, Reader } from '../../stores/abilities';
import { pickCopy, readCatalog, readCopies } from '../archive/catalog';
import { readCompanion, sourceOfCopy } from '../archive/contents';
import type { Context } from '../context';
import { resumeOnlyIn } from '../resume-only';
import { readJournal } from '../records/journal';

const PAGE_ENTRIES = 300;
const PAGE_CHARACTERS = 400 * KIB;
/** A page also ends after this many log bytes, since a repetitive log can yield very few entries. */
const PAGE_LOG_BYTES = 32 * MIB;

/** Without a generation, this means the session in the store, or else its fullest archived copy. */
export interface TranscriptRef {
  id: string;
  generation?: number | null;
}

export interface Transcript extends Reader {
  header: Header;
}

export async function openTranscript(context: Context, { id, generation }: TranscriptRef): Promise<Transcript> {
  const { store, records, job } = context;
  const { transcripts, archiving, owner, ref } = store;
  if (!transcripts) throw new KeeperError('unsupported', t`${owner} keeps no transcripts in this store.`);
  const inStore = generation == null && (store.has({ id, kind: 'session' }) || (await isResumeOnly(context, id)));
  const copy = inStore ? undefined : pickCopy(readCopies(records, id), generation ?? undefined);
  if (!inStore && !copy)
    throw new KeeperError('missing', t`${id} is neither in the store nor in the archive of ${ref.name}.`);
  const saved =
    copy && archiving
      ? { source: sourceOfCopy(archiving, copy, job), title: copy.label?.title ?? id }
      : withSavedCompanion(context, id);
  const reader = saved && archiving ? archiving.readerOf(saved.source) : transcripts.open(id, job);
  const title = saved?.title ?? store.titleOf(id);
  const header = {
    ...(await reader.facts()),
    id,
    title,
    project: ref.name,
    archived: !inStore,
    totals: null,
  };
  return { ...reader, header };
}

export async function isResumeOnly(context: Context, id: string): Promise<boolean> {
  if (context.store.archiving?.findCompanion(id) === undefined) return false;
  return (await resumeOnlyIn(context, [], readCatalog(context.records, new Set([id])))).some((each) => each.id === id);
}

/** If the agent's resume file has expired, uses the archived one, since it holds the prompts. */
function withSavedCompanion(
  { store, records, job }: Context,
  id: string,
): { source: LogSource; title: string } | undefined {
  const { archiving } = store;
  if (!archiving || archiving.findCompanion(id)) return undefined;
  try {
    const [copy, source] = [readCopies(records, id)?.[0], archiving.sourceOf(id, job)];
    if (!copy?.label?.companionStamp || copy.label.startedAt !== source.startedAt) return undefined;
    const companion = () => readCompanion(copy, job).catch(() => undefined);
    return { source: { ...source, companion }, title: copy.label.title };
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
    for (const { text, output = '' } of entries) page.characters += text.length + output.length;
    return breaks;
  };
}

/** One pass over the whole log, for the header's totals and for where each page after the first begins. */
export async function outlineOf(
  { job }: Context,
  transcript: Transcript,
): Promise<{ header: Header; pages: Cursor[] }> {
  const counter = new TotalsCounter();
  const startsPage = pageBreaker();
  const pages: Cursor[] = [];
  for await (const passage of transcript.read()) {
    job.progress(passage.cursor.offset, transcript.end);
    counter.add(passage);
    if (startsPage(passage)) pages.push(passage.cursor);
  }
  return { header: { ...transcript.header, totals: counter.totals }, pages };
}

export async function transcriptOutline(
  context: Context,
  ref: TranscriptRef,
): Promise<{ headerHtml: string; pages: Cursor[] }> {
  const { header, pages } = await outlineOf(context, await openTranscript(context, ref));
  return { headerHtml: headerHtml(header), pages };
}

export interface TranscriptPage {
  title: string;
  headerHtml: string;
  html: string;
  next: Cursor | null;
  bytes: number;
  resumeCommand: string | null;
}

/** Rendered here, so that the extension host only passes it on. */
export async function transcriptPage(
  context: Context,
  { from, ...ref }: TranscriptRef & { from?: Cursor },
): Promise<TranscriptPage> {
  const transcript = await openTranscript(context, ref);
  const { header, bytes } = transcript;
  const startsPage = pageBreaker();
  let html = '';
  let next: Cursor | null = null;
  for await (const passage of transcript.read(from)) {
    if (startsPage(passage)) {
      next = passage.cursor;
      break;
    }
    if (passage.opensTurn || passage.entries.length > 0) html += passageHtml(passage);
  }
  return {
    title: header.title,
    headerHtml: headerHtml(header),
    html,
    next,
    bytes,
    resumeCommand: resumeCommand(context, ref),
  };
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

export const resumeCommand = ({ store }: Context, { id }: TranscriptRef): string | null =>
  store.transcripts?.resumeCommand?.(id) ?? null;

export const rawLine = async (context: Context, { at, ...ref }: TranscriptRef & { at: number }): Promise<string> =>
  (await openTranscript(context, ref)).raw(at);

/** Whether the user has deleted the session for good, by any route, so that it must not stay on the screen. */
export function isDeleted({ store, records }: Context, { id }: TranscriptRef): boolean {
  if (store.has({ id, kind: 'session' }) || readCopies(records, id)) return false;
  return readJournal(records).entries.find(({ items }) => items.some((item) => item.id === id))?.to === 'nowhere';
}
