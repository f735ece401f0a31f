import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { Distrust } from '../../core/backfill/outcomes';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import type { Passage } from '../../core/transcript/model';
import { childPath, statOf, subfoldersOf } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { AgentFolder } from './agent-folder';
import { longIdOf, takeCensus } from './census';
import { sessionListIn, SIDE_FILE, sourceOfFile, sourcesInFolder, type SessionList } from './file-sources';
import { DATABASE } from './locator';
import { parseRecord } from './records';
import { distrustOf, isShared, type Source } from './sources';

// Transcripts that the user names for backfill. They need not lie in a store.

export interface NamedTranscript {
  file: string;
  id: string;
  /** A store that holds it lists it under the first of these ids that it has. */
  idsInStore: string[];
  isInDatabase: boolean;
  stamp: string;
  changedAt: number | null;
  distrust(): Distrust | null;
  /** A passage for each line, whose `turn` is the line's number. It throws if this is no transcript. */
  read(): AsyncIterable<Passage>;
}

/** Notes a place that cannot be read, so that it spoils no other. */
type Attempt = (place: string, list: () => Source[]) => Source[];

function sourcesAt(place: string, sessionListOf: (folder: string) => SessionList, attempt: Attempt): Source[] {
  if (!fs.statSync(place).isDirectory()) {
    const folder = path.dirname(place);
    if (/\.(sqlite3?|db)$/i.test(place))
      return new AgentFolder(path.dirname(folder), new DatabaseFile(place)).inDatabase();
    const source = sourceOfFile(place, sessionListOf(folder));
    // A pattern such as *.jsonl names these too.
    return [SIDE_FILE.test(source.name) ? { ...source, records: () => [] } : source];
  }
  const agents = subfoldersOf(childPath(place, 'agents')).map((name) => path.join(place, 'agents', name));
  const folders = [
    new AgentFolder(path.dirname(place), new DatabaseFile(childPath(place, path.basename(DATABASE)))),
    ...[place, ...agents].map((root) => new AgentFolder(root)),
  ];
  const databases = folders.filter(({ hasDatabase }) => hasDatabase);
  const sources = [
    ...sourcesInFolder(place),
    ...databases.flatMap((agent) => attempt(agent.database.path, () => agent.inDatabase())),
    ...folders.slice(1).flatMap((agent) => attempt(agent.sessions, () => agent.inFiles())),
  ];
  if (sources.length + databases.length === 0)
    throw new KeeperError('foreign', t`This folder has no OpenClaw transcript.`);
  return sources;
}

/** Takes transcripts, archives, databases and folders of them. The copies of one transcript count once. */
export async function transcriptsAt(
  places: readonly string[],
  job: Job,
): Promise<{ transcripts: NamedTranscript[]; failures: Map<string, unknown> }> {
  const lists = new Map<string, SessionList>();
  const sessionListOf = (folder: string) => {
    const infoOf = lists.get(folder) ?? sessionListIn(folder);
    lists.set(folder, infoOf);
    return infoOf;
  };
  const failures = new Map<string, unknown>();
  const attempt: Attempt = (place, list) => {
    try {
      return list();
    } catch (error) {
      failures.set(place, error);
      return [];
    }
  };
  const sources = places.flatMap((place) => attempt(place, () => sourcesAt(place, sessionListOf, attempt)));
  const transcripts = (await takeCensus(sources, job)).map((transcript): NamedTranscript => {
    const { id, source, summary } = transcript;
    const { info } = transcript.live;
    return {
      id,
      file: source.file,
      isInDatabase: source.isInDatabase,
      stamp: source.stamp,
      idsInStore: [longIdOf(transcript), transcript.live.id],
      changedAt: source.changedAt ?? statOf(source.file)?.mtimeMs ?? null,
      distrust: () => distrustOf(info),
      async *read() {
        if (summary.problem !== undefined && summary.beginning === undefined)
          throw new KeeperError('damaged', summary.problem);
        let [turn, wasAsked] = [0, false];
        for (const { position, text = '?' } of source.records(0)) {
          await job.pause();
          turn++;
          if (text.trim() === '') continue;
          const record = parseRecord(text, isShared(info));
          const { at: startedAt = null, entries = [] } = record ?? {};
          const opensTurn = entries[0]?.kind === 'prompt';
          wasAsked ||= opensTurn;
          yield {
            cursor: { offset: position, state: [] },
            turn,
            opensTurn,
            startedAt,
            // What comes before the first prompt answers nobody that we know.
            entries: wasAsked ? entries : entries.map((entry) => ({ ...entry, untrusted: true })),
            badLines: Number(!record),
          };
        }
      },
    };
  });
  return { transcripts, failures };
}
