import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { indexById, totalBytes, type Item, type Plan, type Session } from '../../core/items';
import { uncancellable, type Job } from '../../core/job';
import { planByCutoff } from '../../core/plan';
import type { Policy, PolicyInput } from '../../core/policy';
import { firstBytes } from '../../core/text';
import { DAY, MINUTE } from '../../core/times';
import { firstTitle } from '../../core/titles';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import type { Handover, Moment, OwnAutoPrune, OwnSettings, Transcripts } from '../abilities';
import { DatabaseStore } from '../database/store';
import { onlyLimits } from '../limits';
import { readerOfRecords, type Records } from '../reader';
import type { Contents, Memo, Scan, Store, StoreRef } from '../store';
import { AgentFolder } from './agent-folder';
import { addressOf, finishNow, finishWith, liveCopyOf, summarySchema, takeCensus, type Transcript } from './census';
import { handoverFor } from './commands';
import { CONFIG, DATABASE, stateFolderOf } from './locator';
import { parseRecord } from './records';
import { distrustOf, isShared, type Source } from './sources';
import { usageOf } from './usage';

/** Earlier versions do not say which session is running, so a recent write counts as use. */
const LIVE_MS = 10 * MINUTE;
/** A crash leaves a session marked as running. */
const RUNNING_MS = DAY;

const memoSchema = z.object({ summaries: z.array(z.tuple([z.string(), summarySchema])) });

interface Census {
  transcripts: Map<string, Transcript>;
  databaseProblem: string | undefined;
}

/** One agent of OpenClaw. We only read it, and hand every change to the `openclaw` command. */
export default class OpenClawStore extends DatabaseStore<Census> implements Store {
  readonly owner = 'OpenClaw';
  readonly prunesByOwnRules = true;
  readonly handover: Handover;
  readonly ownSettings: OwnSettings;
  readonly ownAutoPrune: OwnAutoPrune;
  readonly transcripts: Transcripts = {
    open: (id, job) => readerOfRecords(job, recordsOf(this.transcriptOf(id))),
    distrustOf: (id) => distrustOf(liveCopyOf(this.transcriptOf(id)).info),
  };

  private readonly folder = new AgentFolder(this.ref.root, this.database);

  constructor(
    ref: StoreRef,
    private readonly memo: Memo,
  ) {
    super(ref, DATABASE);
    this.handover = handoverFor(ref.root);
    // That file holds credentials too, so it is named and never read.
    const file = path.join(stateFolderOf(ref.root) ?? ref.root, CONFIG);
    const problem = t`OpenClaw cleans up by itself, under session.maintenance in ${file}. Change it there.`;
    const refuse = (): never => {
      throw new KeeperError('handed-over', problem);
    };
    this.ownSettings = { file, read: () => ({ limits: {}, problem: null }) };
    this.ownAutoPrune = {
      read: () => ({ on: false, origin: 'default', undecided: false, snoozedUntil: null, problem }),
      save: refuse,
      snooze: refuse,
      describe: () => problem,
    };
  }

  parsePolicy(input: PolicyInput): Policy {
    onlyLimits(input, [], this.owner);
    return {};
  }

  describePolicy = (): string => t`OpenClaw's own`;

  async scan({ now, job }: Moment): Promise<Scan> {
    const { transcripts, databaseProblem } = await finishWith(job, this.count(job));
    const all = [...transcripts.values()];
    const current = all.filter((each) => liveCopyOf(each).info.isCurrent);
    const idsByKey = new Map(current.map((each) => [liveCopyOf(each).info.key, each.id]));
    const copies = all.flatMap((each) => each.copies);
    const usage = await usageOf(this.folder, this.folder.hasDatabase && !databaseProblem, copies, job);
    return {
      ...usage,
      sessions: all.map((each) => sessionOf(each, idsByKey, now)),
      notes: databaseProblem ? [{ text: t`Its database cannot be read`, detail: databaseProblem }] : usage.notes,
    };
  }

  plan = ({ sessions }: Contents): Plan => planByCutoff(sessions, -Infinity, 'age');

  has = ({ id }: Pick<Item, 'id'>): boolean => this.find(id) !== undefined;

  titleOf(id: string): string {
    const transcript = this.find(id);
    return transcript ? titleOf(transcript) : id;
  }

  override readonly pathOf = ({ id }: Pick<Item, 'id'>): string => this.find(id)?.source.file ?? this.ref.root;

  private transcriptOf(id: string): Transcript {
    const transcript = this.find(id);
    if (!transcript) throw refusal('missing');
    return transcript;
  }

  /** Counts again only if the transcript is unknown, or has moved, as into an archive. */
  private find(id: string): Transcript | undefined {
    const known = this.census?.transcripts.get(id);
    const isThere = known && (known.source.end ? known.source.end() !== undefined : statOf(known.source.file));
    if (isThere || this.census?.stamp === this.folder.stamp()) return known;
    return statOf(this.ref.root) && finishNow(this.count(uncancellable)).transcripts.get(id);
  }

  private *count(job: Job) {
    if (!statOf(this.ref.root)) throw new KeeperError('unavailable', t`${this.ref.root} is not there.`);
    const stamp = this.folder.stamp();
    const sources: Source[] = this.folder.inFiles();
    let databaseProblem: string | undefined;
    try {
      sources.push(...this.folder.inDatabase());
    } catch (error) {
      // What a busy database holds is unknown, whereas beside a damaged or foreign one the files are all that there is.
      if (sources.length === 0 || !['damaged', 'foreign', 'no-sqlite'].includes(errorCode(error))) throw error;
      databaseProblem = errorSentence(error);
    }
    const summariesOf = (all: Iterable<Transcript>) =>
      [...all].flatMap(({ copies }) => copies.map(({ source, summary }) => [addressOf(source), summary] as const));
    const known = new Map(
      this.census ? summariesOf(this.census.transcripts.values()) : this.memo.read(memoSchema)?.summaries,
    );
    const transcripts = yield* takeCensus(sources, known, (done, total) => job.progress(done, total));
    const summaries = summariesOf(transcripts);
    if (summaries.length !== known.size || summaries.some(([place, summary]) => known.get(place) !== summary))
      this.memo.write(memoSchema, { summaries: summaries.map((pair) => [...pair]) });
    return (this.census = { stamp, databaseProblem, transcripts: indexById(transcripts) });
  }
}

function recordsOf(transcript: Transcript): Records {
  const { source, summary } = transcript;
  const { startedAt, updatedAt, model = null } = summary;
  const shared = isShared(liveCopyOf(transcript).info);
  return {
    end: source.end?.() ?? summary.end,
    bytes: summary.bytes,
    facts: () => ({ startedAt, updatedAt, model }),
    *from(first) {
      for (const { position, text = '?' } of source.records(first))
        if (text.trim() !== '') yield { position, record: parseRecord(text, shared) };
    },
    raw(position) {
      const [record] = source.records(position);
      return record?.text && firstBytes(record.text, MAX_RAW_BYTES);
    },
  };
}

function titleOf(transcript: Transcript): string {
  const { info, form } = liveCopyOf(transcript);
  const title = firstTitle(info.label, transcript.summary.title, info.displayName, info.key) ?? transcript.id;
  return form === 'deleted' ? t`Deleted: ${title}` : title;
}

function sessionOf(transcript: Transcript, idsByKey: ReadonlyMap<string | undefined, string>, now: number): Session {
  const { id, source, summary, copies } = transcript;
  const { info, form, changedAt } = liveCopyOf(transcript);
  const idle = Math.abs(now - (changedAt ?? 0));
  const isLive = form === 'file' ? idle < LIVE_MS : info.isRunning === true && idle < RUNNING_MS;
  const isUnreadable = summary.problem !== undefined;
  const holdsWork = summary.beginning !== undefined || isUnreadable;
  const stamp = [source.name, summary.stamp, titleOf(transcript)].join();
  return {
    id,
    parentId: info.spawnedBy ? (idsByKey.get(info.spawnedBy) ?? null) : null,
    state: isUnreadable ? 'unreadable' : isLive ? 'live' : holdsWork ? 'completed' : 'empty',
    bytes: totalBytes(copies.map((copy) => copy.summary)),
    turns: isUnreadable ? null : summary.turns,
    updatedAt: summary.updatedAt,
    holdsWork,
    pin: info.isPinned ? { by: 'owner', reason: null } : null,
    risk: null,
    exemption: 'owners-rules',
    problem: summary.problem ?? null,
    fingerprint: [stamp, info.isPinned, copies.length].join(),
    contentStamp: isUnreadable && summary.beginning === undefined ? '' : stamp,
  };
}
