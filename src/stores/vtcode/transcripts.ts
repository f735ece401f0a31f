import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { parseTime } from '../../core/times';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Cursor, Passage } from '../../core/transcript/model';
import { readChunks } from '../../system/chunks';
import { childPath, parseJson, statOf } from '../../system/files';
import { lineRuns } from '../../system/lines';
import type { LogSource, Reader } from '../abilities';
import { othersToRead } from '../files/members';
import { firstLineOf, notTheUsers } from '../reader';
import { compactedAnswers, historyOf, promptInCheckpoint, promptInFolder, promptsInCopy } from './beside';
import { realFolder } from './guard';
import { LOG, possibleParents, sessionPath, startStampOf } from './layout';
import { lagsBehind, readManifest } from './manifest';
import { PassageBuilder } from './passages';
import type { Beside } from './recalling';
import { findResumeFile, parseConversation, readResumeFile, type Conversation, type Exchange } from './resume-archive';
import { rewindFinder } from './rewinds';
import type { Speakers } from './speakers';
import { firstTurnNumber, readTurnIndex } from './turn-index';

const ASKS_SKILL = /"interjected",.*"\/(?:review|skills)/;

export function sourceOf(root: string, id: string, job: Job, inTrash?: string): LogSource {
  const resumeFile = statOf(inTrash ?? sessionPath(root, id)) ? undefined : findResumeFile(id);
  // A conversation that has only a resume file reads like a session whose log is empty.
  const folder = inTrash ?? (resumeFile === undefined ? realFolder(root, id) : sessionPath(root, id));
  const log = statOf(childPath(folder, LOG));
  const logBytes = log?.isFile() ? log.size : 0;
  const reading = readManifest(folder);
  const { manifest } = reading;
  const isCurrent = reading.kind === 'ok' && !lagsBehind(reading.manifest, logBytes);
  const written = resumeFile === undefined ? log : statOf(resumeFile);
  return {
    logBytes,
    firstTurn: firstTurnNumber(manifest, readTurnIndex(folder, logBytes), logBytes),
    startedAt: parseTime(manifest?.created_at ?? startStampOf(id) ?? ''),
    updatedAt: isCurrent ? reading.updatedAt : written ? Math.floor(written.mtimeMs) : null,
    async *log(from) {
      if (logBytes > 0) yield* readChunks(childPath(folder, LOG), job, from);
    },
    resumeFile: () => Promise.resolve(readResumeFile(id)),
    others: othersToRead(id, job, () => historyOf(root, id)),
    promptOf: (checkpoint) => promptInCheckpoint(root, id, checkpoint) ?? promptInFolder(folder, checkpoint),
  };
}

export function readerOf(source: LogSource, speakers: Speakers): Reader {
  let exchanges: Exchange[] = [];
  return {
    end: source.logBytes,
    bytes: source.logBytes,
    async facts() {
      const { startedAt, updatedAt } = source;
      return { startedAt, updatedAt, model: parseConversation(await source.resumeFile()).model };
    },
    async *read(from = { offset: 0, state: [source.firstTurn - 1] }) {
      const conversation = parseConversation(await source.resumeFile());
      ({ exchanges } = conversation);
      const isOthers = possibleParents(source.others?.id ?? '').length > 0;
      for await (const passage of passagesOf(source, conversation, speakers, from))
        yield isOthers ? { ...passage, entries: passage.entries.map(notTheUsers) } : passage;
    },
    raw: (at) => lineAt(source, at),
    // The log is searched for rewinds only once a reading has begun.
    rewinds: { linesFrom: (at) => lineRuns(source.log(at), at), newFinder: () => rewindFinder(() => exchanges) },
  };
}

async function* passagesOf(
  source: LogSource,
  { exchanges, fork }: Conversation,
  speakers: Speakers,
  from: Cursor,
): AsyncGenerator<Passage> {
  const beside: Beside = {
    exchanges,
    fork: possibleParents(source.others?.id ?? '').length === 0 ? fork : undefined,
    compacted: [],
    promptOf: source.promptOf ?? (await promptsInCopy(source)),
  };
  const builder = new PassageBuilder(
    from,
    beside,
    speakers.isFromTemplate,
    speakers.isScheduled(source.others?.id ?? ''),
  );
  let answers: Exchange[] | undefined;
  let offset = from.offset;
  for await (const lines of lineRuns(source.log(offset), offset)) {
    for (const line of lines) {
      // Few sessions run a skill, so the files that may hold its answer are read only then.
      const asksSkill = !answers && ASKS_SKILL.test(line.bytes.toString('latin1', 0, 128));
      const passage = builder.add(line);
      if (asksSkill) beside.compacted = answers = await compactedAnswers(source, exchanges);
      offset = line.end;
      if (passage) yield passage;
    }
  }
  yield* builder.finish(offset);
}

/** Indented where it is JSON of a usual size. */
async function lineAt(source: LogSource, at: number): Promise<string> {
  const line = await firstLineOf(lineRuns(source.log(at), at, MAX_RAW_BYTES));
  if (line === undefined) throw new KeeperError('missing', t`The log has no line at byte ${at}.`);
  const parsed = line.length > MIB ? undefined : parseJson(line);
  return parsed === undefined ? line : JSON.stringify(parsed, null, 2);
}
