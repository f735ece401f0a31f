import * as fs from 'node:fs';
import { briefOf, type Brief } from '../../core/transcript/brief';
import { transcriptJson } from '../../core/transcript/json';
import { headerMarkdown, passageMarkdown } from '../../core/transcript/markdown';
import { holdsSecret, maskedEntry, maskedHeader } from '../../core/transcript/masking';
import type { Passage } from '../../core/transcript/model';
import { headerPlain, passagePlain } from '../../core/transcript/plain';
import { PRIVATE_FILE } from '../../system/files';
import { replaceFile, temporaryNameFor } from '../../system/writing';
import type { Context } from '../records/context';
import { openTranscript, outlineOf, type Transcript, type TranscriptRef } from './transcripts';

const FORMATS = {
  markdown: { header: headerMarkdown, passage: passageMarkdown },
  plain: { header: headerPlain, passage: passagePlain },
};

async function* passagesOf({ job }: Context, transcript: Transcript, mask = false): AsyncGenerator<Passage> {
  for await (const passage of transcript.read()) {
    job.progress(passage.cursor.offset, transcript.end);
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

async function* passagesOfTurn(passages: AsyncIterable<Passage>, turn: number): AsyncGenerator<Passage> {
  for await (const passage of passages) {
    if (passage.turn > turn) return;
    if (passage.turn === turn) yield passage;
  }
}

/** The transcript as a stream of text, in bounded memory. */
export async function* transcriptText(
  context: Context,
  { format, mask, turn, full, ...ref }: TextRequest,
): AsyncGenerator<string, void> {
  const transcript = await openTranscript(context, ref);
  const outline = await outlineOf(context, transcript);
  const header = mask ? maskedHeader(outline.header) : outline.header;
  const all = passagesOf(context, transcript, mask);
  const passages = turn === undefined ? all : passagesOfTurn(all, turn);
  if (format === 'json') yield* transcriptJson(header, passages);
  else {
    yield FORMATS[format].header(header);
    for await (const passage of passages) yield FORMATS[format].passage(passage, full);
  }
}

/** Where an export would first show what looks like a secret. Turn 0 is the title, and what precedes the first turn. */
export async function firstSecret(context: Context, ref: TranscriptRef): Promise<{ turn: number } | null> {
  const transcript = await openTranscript(context, ref);
  for await (const { turn, entries } of passagesOf(context, transcript))
    if (entries.some(({ label, text, output }) => [label, text, output].some(holdsSecret))) return { turn };
  return holdsSecret(transcript.header.title) ? { turn: 0 } : null;
}

export async function brief(context: Context, ref: TranscriptRef): Promise<Brief> {
  const transcript = await openTranscript(context, ref);
  return briefOf(transcript.header, passagesOf(context, transcript));
}

export async function exportMarkdown(
  context: Context,
  { file, ...ref }: TranscriptRef & { file: string; mask?: boolean },
): Promise<void> {
  const temporary = temporaryNameFor(file);
  try {
    await fs.promises.writeFile(temporary, transcriptText(context, { ...ref, format: 'markdown' }), {
      flag: 'wx',
      mode: PRIVATE_FILE,
    });
    replaceFile(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
