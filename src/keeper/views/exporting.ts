import * as fs from 'node:fs';
import { transcriptJson } from '../../core/transcript/json';
import { headerMarkdown, passageMarkdown } from '../../core/transcript/markdown';
import { headerPlain, passagePlain } from '../../core/transcript/plain';
import { PRIVATE_FILE } from '../../system/files';
import { temporaryNameFor } from '../../system/writing';
import type { Context } from '../context';
import { openTranscript, outlineOf, type TranscriptRef } from './transcripts';

const FORMATS = {
  markdown: { header: headerMarkdown, passage: passageMarkdown },
  plain: { header: headerPlain, passage: passagePlain },
};

/** The whole transcript as a stream of text, in bounded memory. */
export async function* transcriptText(
  context: Context,
  { format, ...ref }: TranscriptRef & { format: 'markdown' | 'plain' | 'json' },
): AsyncGenerator<string, void> {
  const transcript = await openTranscript(context, ref);
  const { header } = await outlineOf(context, transcript);
  if (format === 'json') yield* transcriptJson(header, transcript.read());
  else {
    yield FORMATS[format].header(header);
    for await (const passage of transcript.read()) yield FORMATS[format].passage(passage);
  }
}

export async function exportMarkdown(
  context: Context,
  { file, ...ref }: TranscriptRef & { file: string },
): Promise<void> {
  const temporary = temporaryNameFor(file);
  try {
    await fs.promises.writeFile(temporary, transcriptText(context, { ...ref, format: 'markdown' }), {
      flag: 'wx',
      mode: PRIVATE_FILE,
    });
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
