import type { Job } from '../../core/job';
import { parseTime } from '../../core/times';
import type { Cursor, Facts, Passage } from '../../core/transcript/model';
import { readChunks } from '../../system/chunks';
import { childPath, statOf } from '../../system/files';
import { lineRuns } from '../../system/lines';
import type { Transcripts, TranscriptSource } from '../abilities';
import { realFolder } from './guard';
import { LOG, startStampOf } from './layout';
import { lagsBehind, readManifest } from './manifest';
import { PassageBuilder } from './passages';
import { findResumeFile, parseConversation, readResumeFile } from './resume-archive';
import { firstTurnNumber, readTurnIndex } from './turn-index';

export class VtcodeTranscripts implements Transcripts {
  constructor(private readonly root: string) {}

  sourceOf(id: string, job: Job): TranscriptSource {
    const folder = realFolder(this.root, id);
    const log = statOf(childPath(folder, LOG));
    const logBytes = log?.isFile() ? log.size : 0;
    const reading = readManifest(folder);
    const manifest = reading.kind === 'ok' ? reading.manifest : null;
    const isCurrent = reading.kind === 'ok' && !lagsBehind(reading.manifest, logBytes);
    return {
      logBytes,
      firstTurn: firstTurnNumber(manifest, readTurnIndex(folder, logBytes), logBytes),
      startedAt: parseTime(manifest?.created_at ?? startStampOf(id) ?? ''),
      updatedAt: isCurrent ? reading.updatedAt : log ? Math.floor(log.mtimeMs) : null,
      async *log(from) {
        if (logBytes > 0) yield* readChunks(childPath(folder, LOG), job, from);
      },
      companion: () => Promise.resolve(readResumeFile(id)),
    };
  }

  async factsOf(source: TranscriptSource): Promise<Facts> {
    const { startedAt, updatedAt } = source;
    return { startedAt, updatedAt, model: parseConversation(await source.companion()).model };
  }

  async *read(
    source: TranscriptSource,
    from: Cursor = { offset: 0, state: [source.firstTurn - 1] },
  ): AsyncGenerator<Passage> {
    const builder = new PassageBuilder(from, parseConversation(await source.companion()).exchanges);
    let offset = from.offset;
    for await (const lines of lineRuns(source.log(offset), offset)) {
      for (const line of lines) {
        const passage = builder.add(line);
        offset = line.end;
        if (passage) yield passage;
      }
    }
    yield* builder.finish(offset);
  }

  resumeCommand(id: string): string | null {
    // A session's name holds nothing that a shell would interpret, but could pass for an option.
    return findResumeFile(id) && !id.startsWith('-') ? `vtcode --resume ${id}` : null;
  }
}
