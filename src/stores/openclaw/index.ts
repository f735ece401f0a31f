import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { indexById, totalBytes, type Item, type Plan, type Session } from '../../core/items';
import { planByCutoff } from '../../core/plan';
import type { Policy, PolicyInput } from '../../core/policy';
import { DAY, MINUTE } from '../../core/times';
import { firstTitle } from '../../core/titles';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import type { Handover, Moment, OwnAutoPrune, OwnSettings, Transcripts } from '../abilities';
import { RowArchiving } from '../database/archiving';
import { digestsOf } from '../database/digests';
import { DatabaseStore } from '../database/store';
import { onlyLimits } from '../limits';
import type { Contents, Scan, Store, StoreRef } from '../store';
import { AgentFolder } from './agent-folder';
import { foresee } from './budget';
import { lookUp, takeCensus, type Transcript } from './census';
import { handoverFor, resumeCommand } from './commands';
import { exportOf, readableOfExport } from './exporting';
import { CONFIG, DATABASE, stateFolderOf } from './locator';
import { readerOf } from './reader';
import { distrustOf, type Source } from './sources';
import { usageOf } from './usage';

/** Earlier versions do not say which session is running, so a recent write counts as use. */
const LIVE_MS = 10 * MINUTE;
/** A crash leaves a session marked as running. */
const RUNNING_MS = DAY;

interface Census {
  sources: Source[];
  /** Between scans, it gains those that are looked up. */
  transcripts: Map<string, Transcript>;
}

/** One agent of OpenClaw. We only read it, and hand every change to the `openclaw` command. */
export default class OpenClawStore extends DatabaseStore<Census> implements Store {
  readonly owner = 'OpenClaw';
  readonly prunesByOwnRules = true;
  readonly handover: Handover;
  readonly ownSettings: OwnSettings;
  readonly ownAutoPrune: OwnAutoPrune;
  readonly transcripts: Transcripts = {
    open: (id, job) => readerOf(this.transcriptOf(id), job),
    changedAt: (id) => {
      const { isInDatabase, file } = this.transcriptOf(id).source;
      return isInDatabase ? undefined : statOf(file)?.ctimeMs;
    },
    distrustOf: (id) => distrustOf(this.transcriptOf(id).live.info),
    resumeCommand: (id) => {
      const transcript = this.census?.transcripts.get(id) ?? this.find(id);
      return transcript ? resumeCommand(this.ref.root, transcript.live.info) : null;
    },
  };
  readonly archiving = new RowArchiving({
    stamp: () => this.folder.changeStamp(),
    startOf: (id) => this.transcriptOf(id).summary.startedAt,
    exportOf: (id) => exportOf(this.transcriptOf(id)),
    open: (rows, id, job) => readerOf(readableOfExport(rows, id), job),
    distrustOf: (rows, id) => distrustOf(readableOfExport(rows, id).live.info),
  });

  private readonly folder = new AgentFolder(this.ref.root, this.database);

  constructor(ref: StoreRef) {
    super(ref, DATABASE);
    this.handover = handoverFor(ref.root);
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

  async scan({ now, job, learn }: Moment): Promise<Scan> {
    if (!statOf(this.ref.root)) throw new KeeperError('unavailable', t`${this.ref.root} is not there.`);
    const stamp = this.folder.stamp();
    const { sources, databaseProblem } = this.folder.list();
    const windows = sources.filter(({ form }) => form === 'database');
    if (windows.length > 0) {
      const outlines = new Map(windows.map((source) => [source.id, source.stamp]));
      const digests = await digestsOf(this.database, ['transcript_events'], outlines, { learn, job });
      for (const source of windows) source.stamp += `,${digests.get(source.id) ?? ''}`;
    }
    const all = await takeCensus(sources, job, learn);
    this.census = { stamp, sources, transcripts: indexById(all) };
    const current = all.filter((each) => each.live.info.isCurrent);
    const idsByKey = new Map(current.map((each) => [each.live.info.key, each.id]));
    const copies = all.flatMap((each) => each.copies);
    const usage = await usageOf(this.folder, this.folder.hasDatabase && !databaseProblem, copies, job);
    const { fates, notes } = foresee(all, {
      file: this.ownSettings.file,
      usedBytes: () => this.folder.usedBytes(),
      now,
    });
    const passedOver = this.folder.passedOver();
    if (databaseProblem)
      passedOver.push({
        path: this.database.path,
        message: t`${databaseProblem} The sessions in it are not listed. Run "openclaw doctor", or put a backup in its place.`,
      });
    return {
      ...usage,
      passedOver,
      sessions: all.map((each) => ({ ...sessionOf(each, idsByKey, now), ...fates.get(each.id) })),
      notes: [
        ...(databaseProblem
          ? [{ text: t`Its database cannot be read`, detail: databaseProblem }]
          : (usage.notes ?? [])),
        ...notes,
      ],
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

  /** Reads the store only if the transcript is unknown, or has moved, as into an archive. */
  private find(id: string): Transcript | undefined {
    const { transcripts = new Map<string, Transcript>() } = this.census ?? {};
    const known = transcripts.get(id);
    if (known && (known.source.end ? known.source.end() !== undefined : statOf(known.source.file))) return known;
    if (!statOf(this.ref.root)) return undefined;
    const stamp = this.folder.stamp();
    if (this.census?.stamp !== stamp) this.census = { stamp, sources: this.folder.list().sources, transcripts };
    const found = lookUp(id, this.census.sources);
    if (found) transcripts.set(id, found);
    return found;
  }
}

function titleOf(transcript: Transcript): string {
  const { info, form } = transcript.live;
  const title = firstTitle(info.label, transcript.summary.title, info.displayName, info.key) ?? transcript.id;
  return form === 'deleted' ? t`Deleted: ${title}` : title;
}

function sessionOf(transcript: Transcript, idsByKey: ReadonlyMap<string | undefined, string>, now: number): Session {
  const { id, source, summary, copies } = transcript;
  const { info, form, changedAt } = transcript.live;
  const idle = Math.abs(now - (changedAt ?? 0));
  const isLive = form === 'file' ? idle < LIVE_MS : info.isRunning === true && idle < RUNNING_MS;
  const isUnreadable = summary.problem !== undefined;
  const holdsWork = summary.beginning !== undefined || isUnreadable;
  // A copy also holds all that tells whose words these are.
  const origin = [info.key, info.spawnedBy, info.parentKey, info.isGroup, info.isDriven, info.unreadableList];
  const stamp = [source.name, summary.fingerprint, titleOf(transcript), ...origin].join();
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
