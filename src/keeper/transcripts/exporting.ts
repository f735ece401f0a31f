import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { changeEach, quietly, type Report } from '../../core/job';
import { firstBytes, sentences } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { briefOf, type Brief } from '../../core/transcript/brief';
import { transcriptJson } from '../../core/transcript/json';
import { headerMarkdown, passageMarkdown } from '../../core/transcript/markdown';
import { holdsSecret, maskedEntry, maskedHeader } from '../../core/transcript/masking';
import type { Header, Passage } from '../../core/transcript/model';
import { headerPlain, passagePlain } from '../../core/transcript/plain';
import { removeFile, rename } from '../../system/entries';
import { PRIVATE_FILE, PRIVATE_FOLDER, statOf } from '../../system/files';
import { temporaryNameFor } from '../../system/writing';
import type { Context } from '../records/context';
import { isSealIntact, sealed } from './seal';
import { openTranscript, outlineOf, type Transcript, type TranscriptRef } from './transcripts';

const FORMATS = {
  markdown: { header: headerMarkdown, passage: passageMarkdown },
  plain: { header: headerPlain, passage: passagePlain },
};

/** With `turn`, only that turn's. */
async function* passagesOf(
  { job }: Context,
  transcript: Transcript,
  { mask, turn }: Pick<TextRequest, 'mask' | 'turn'> = {},
): AsyncGenerator<Passage> {
  for await (const passage of transcript.read()) {
    job.progress(passage.cursor.offset, transcript.end);
    if (turn !== undefined && passage.turn > turn) return;
    if (turn === undefined || passage.turn === turn)
      yield mask ? { ...passage, entries: passage.entries.map(maskedEntry) } : passage;
  }
}

interface TextRequest extends TranscriptRef {
  format: 'markdown' | 'plain' | 'json';
  mask?: boolean;
  /** Only this turn. */
  turn?: number;
  /** Plain text, which is for a terminal, leaves out the middle of long entries unless this is set. */
  full?: boolean;
}

/** The transcript as a stream of text, in bounded memory. */
export async function* transcriptText(
  context: Context,
  { format, mask, turn, full, ...ref }: TextRequest,
): AsyncGenerator<string, void> {
  const transcript = await openTranscript(context, ref);
  const outline = await outlineOf(context, transcript);
  const header = mask ? maskedHeader(outline.header) : outline.header;
  const { first, last } = outline.turns ?? {};
  if (turn !== undefined && (turn < (first ?? Infinity) || turn > (last ?? 0)))
    throw new KeeperError(
      'missing',
      sentences(
        t`This session has no turn ${turn}.`,
        !!last && t`Its turns are ${Math.max(1, first ?? 1)} to ${last}.`,
      ),
    );
  const passages = passagesOf(context, transcript, { mask, turn });
  if (format === 'json') yield* transcriptJson(header, passages);
  else {
    yield FORMATS[format].header(header);
    for await (const passage of passages) yield FORMATS[format].passage(passage, full);
  }
}

/** Where an export would first show what looks like a secret. Turn 0 is the title, and what precedes the first turn. */
export async function firstSecret(
  context: Context,
  { turn: only, ...ref }: TranscriptRef & { turn?: number },
): Promise<{ turn: number } | null> {
  const transcript = await openTranscript(context, ref);
  for await (const { turn, entries } of passagesOf(context, transcript, { turn: only }))
    if (entries.some(({ label, text, output }) => [label, text, output].some(holdsSecret))) return { turn };
  return holdsSecret(transcript.header.title) ? { turn: 0 } : null;
}

export async function brief(
  context: Context,
  { mask = true, ...ref }: TranscriptRef & { mask?: boolean },
): Promise<Brief> {
  const transcript = await openTranscript(context, ref);
  return briefOf(transcript.header, passagesOf(context, transcript), mask);
}

async function writeText(file: string, text: AsyncIterable<string>): Promise<void> {
  const temporary = temporaryNameFor(file);
  try {
    await fs.promises.writeFile(temporary, text, { flag: 'wx', mode: PRIVATE_FILE });
    rename(temporary, file);
  } finally {
    removeFile(temporary);
  }
}

export const exportMarkdown = (context: Context, { file, ...ref }: TranscriptRef & { file: string; mask?: boolean }) =>
  writeText(file, transcriptText(context, { ...ref, format: 'markdown' }));

/** Sorts by date, and is safe on every system. The title is always masked, since names show in many places. */
function nameOf(header: Header): string {
  const { id, title, startedAt } = maskedHeader(header);
  const words = firstBytes(
    title
      .toLowerCase()
      .match(/[\p{L}\p{N}\p{M}]+/gu)
      ?.join('-') ?? '',
    60,
  ).replace(/-$/, '');
  const day = startedAt !== null && formatLocalTime(startedAt).slice(0, 10);
  return [day, title !== id && words, id.replace(/[^\w-]/g, '_').slice(-100)].filter(Boolean).join('-');
}

interface FolderRequest {
  sessions: TranscriptRef[];
  folder: string;
  mask?: boolean;
  /** The files that this export has written for other stores. */
  taken: string[];
}

/** `replaced` counts those of the `files` that were there before. */
export type Exported = Report & { files: string[]; replaced: number };

/** Writes a Markdown file for each session. It replaces that of an earlier export, unless the user has written in that. */
export async function exportToFolder(
  context: Context,
  { sessions, folder, mask, taken }: FolderRequest,
): Promise<Exported> {
  fs.mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
  const used = new Set(taken.map((file) => file.toLowerCase()));
  const files: string[] = [];
  let replaced = 0;
  const quiet = { ...context, job: quietly(context.job) };
  const isTaken = async (file: string): Promise<boolean> =>
    used.has(file.toLowerCase()) || (statOf(file) !== undefined && !(await isSealIntact(file, context.job)));
  const report = await changeEach(sessions, context.job, async (ref) => {
    const name = path.join(folder, nameOf((await openTranscript(quiet, ref)).header));
    let file = `${name}.md`;
    for (let number = 2; await isTaken(file); number++) file = `${name}-${number}.md`;
    const wasThere = fs.existsSync(file);
    await writeText(file, sealed(transcriptText(quiet, { ...ref, format: 'markdown', mask })));
    replaced += Number(wasThere);
    used.add(file.toLowerCase());
    files.push(file);
  });
  return { ...report, files, replaced };
}
