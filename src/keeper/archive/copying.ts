import { buffer } from 'node:stream/consumers';
import { t } from '@vscode/l10n';
import { maskSecrets } from '../../core/backfill/secrets';
import { KeeperError, Refusal } from '../../core/errors';
import type { Session } from '../../core/items';
import { isoTime } from '../../core/times';
import { MAX_RESUME_BYTES, type Archiving, type Member, type Trashed } from '../../stores/abilities';
import { membersAt } from '../../stores/files/members';
import { hashChunks } from '../../system/chunks';
import { readBytes, statOf } from '../../system/files';
import type { Context } from '../records/context';
import { heldNoMore, holdsAllOf, type Side } from './comparing';
import { archivingOf, manifestOf, openCopy } from './contents';
import { everyCopy, isCurrent, isDamaged, nextGeneration } from './copies';
import type { Copy } from './copy';
import { contentsOf } from './copy-file';
import { bodyOf, Gathering, STILL_MS } from './gathering';
import { Inventory } from './inventory';
import { folderEntry, logEntry, resumeFileEntry, unlessDamaged, type Label } from './label';
import { withoutForgotten } from './prompts';
import { convert } from './rewriting';
import { olderStatesOf } from './version-1';
import { ArchiveWriter } from './writer';

// Every function here expects the store's lock to be held. `copies` are those of the session, the latest first.

export function resumeFileStampOf(archiving: Archiving, id: string): string | null {
  const file = archiving.findResumeFile?.(id);
  const stats = file === undefined ? undefined : statOf(file);
  return stats && stats.size <= MAX_RESUME_BYTES ? `${stats.size}:${stats.mtimeMs}` : null;
}

/** A copy stays up to date when the agent's resume file expires. */
export function isUpToDate(archiving: Archiving, session: Session, copy: Copy | undefined): boolean {
  if (!copy?.label || !isCurrent(copy, session)) return false;
  if (copy.label.isProvisional && Math.abs(Date.now() - Date.parse(copy.label.archivedAt)) >= STILL_MS) return false;
  const stamp = resumeFileStampOf(archiving, session.id);
  return stamp === null || stamp === copy.label.companionStamp;
}

const nameInCopy = (id: string, { name }: Member): string =>
  name === '' ? folderEntry(id) : `${folderEntry(id)}/${name}`;

/** A session in the trash has only what its own files tell. */
type Copyable = Partial<Omit<Session, 'startedAt'>> &
  Pick<Session, 'id' | 'state' | 'turns' | 'updatedAt' | 'contentStamp'>;
/** `archivedAt` is given for an older state, which must not become the latest copy. */
type InTrash = Trashed & { batch: string; folder: string; archivedAt?: number };

/**
 * Adds a copy of the session, which replaces the latest one if it holds all of that.
 * With `inTrash`, its files are taken from there. With `whole`, every file is read anew. With `afresh`, no file that has gone is carried over either.
 */
export async function copySession(
  context: Context,
  writer: ArchiveWriter,
  session: Copyable,
  copies: readonly Copy[],
  { whole = false, afresh = false, inTrash }: { whole?: boolean; afresh?: boolean; inTrash?: InTrash } = {},
): Promise<Copy> {
  const { store, job } = context;
  const archiving = archivingOf(context);
  const { id, state, turns, updatedAt, contentStamp, isResumeOnly, placedAt, parentId, needs } = session;
  const project = session.loggedProject ?? session.project;
  if (!archiving.accepts(id)) throw new Refusal('unreadable', t`A folder with such a name cannot be archived.`);
  let latest = inTrash?.archivedAt === undefined ? copies[0] : undefined;
  if (latest?.tar && latest.problem === null) {
    const mayAddCopies = olderStatesOf(latest).length > 0;
    latest = (await unlessDamaged(convert(context, writer, latest))) ?? latest;
    // Converting can add earlier copies, whose numbers are then taken.
    if (mayAddCopies) copies = everyCopy(context.records, new Set([id]));
  }
  const last = latest && (await openLast(context, latest));
  const { firstTurn, startedAt } = inTrash ?? archiving.sourceOf(id, job);

  return writer.add(async (keep, stored) => {
    const resumeStamp = resumeFileStampOf(archiving, id);
    const reusable = whole || latest?.problem !== null ? undefined : last;
    const files = new Gathering(keep, job, reusable, latest?.label?.isProvisional);
    const carried = afresh ? undefined : last;
    const hasResumeFile = await addResumeFile(archiving, files, id, carried);
    const companionStamp = hasResumeFile ? (resumeStamp ?? (carried && latest?.label?.companionStamp) ?? null) : null;
    if (isResumeOnly && companionStamp === null) throw new Refusal('changed', t`It changed while it was being copied.`);
    for (const member of inTrash ? membersAt(inTrash.folder, '') : isResumeOnly ? [] : archiving.membersOf(id)) {
      const isLog = member.name === archiving.logName;
      await files.addMember(await withoutForgotten(context, id, member), nameInCopy(id, member), isLog);
    }
    const prefix = `${folderEntry(id)}/`;
    if (carried && latest?.label?.startedAt === startedAt)
      for (const entry of carried.entries.values()) {
        const isLost = entry.type === 'file' && entry.name.startsWith(prefix) && !files.entries.has(entry.name);
        if (isLost && archiving.isShortLived?.(entry.name.slice(prefix.length)))
          await unlessDamaged(files.carry(entry, carried.contents));
      }
    await stored();

    const { entries, rest } = files;
    const log = entries.get(logEntry(archiving, id));
    const own = [...entries.values()].filter(({ name }) => isResumeOnly ?? name.startsWith(prefix));
    const label: Label = {
      id,
      // Copies are put in order by this time, so it never repeats or goes back.
      archivedAt: isoTime(
        inTrash?.archivedAt ?? Math.max(Date.now(), Date.parse(latest?.label?.archivedAt ?? isoTime(0)) + 1),
      ),
      title: maskSecrets(store.titleOf(id, inTrash?.batch)),
      state,
      turns,
      firstTurn,
      startedAt,
      updatedAt,
      bytes: own.reduce((sum, { size }) => sum + size, 0),
      logBytes: log?.size ?? 0,
      // A bundle has no log of this name once the agent has compressed it.
      hasLostLog: (!isResumeOnly && (log ? log.size === 0 : !store.spansProjects)) || undefined,
      contentStamp,
      companionStamp,
      isResumeOnly,
      // The file that shows a fork may have expired since the last copy.
      isFork: latest?.label?.isFork ?? ((inTrash?.isFork ?? store.isFork?.(id)) || undefined),
      ...(store.spansProjects && { project: project ?? undefined, placedAt: placedAt ?? undefined, needs }),
      ...((store.spansProjects ?? !archiving.parentsOf) && { parentId: parentId ?? undefined }),
      lacks: files.lacks,
      isProvisional: files.isProvisional || undefined,
    };
    const next = { entries, contents: contentsOf(writer.folder, { entries, rest }, job) };
    const holdsAll = last && (await unlessDamaged(holdsAllOf(archiving, id, next, last)));
    const isLostAnyway =
      latest !== undefined && isDamaged(latest) && holdsAll === undefined && heldNoMore(latest, label);
    const replaced = holdsAll === true || isLostAnyway ? latest : undefined;
    const generation = replaced?.generation ?? nextGeneration(copies);
    // If a lost copy comes back from a backup, it counts again unless this one is sure to hold all of it.
    if (holdsAll === true || replaced?.label?.contentStamp === contentStamp)
      label.replaces = replaced?.label?.archivedAt;
    return { manifest: { generation, label, entries, rest }, replaced };
  });
}

export function assertWhole({ label }: Copy): void {
  if (label?.lacks !== undefined)
    throw new KeeperError('not-whole', t`Its copy lacks a file, so it is not kept. ${label.lacks}`);
}

/** Nothing if its own file cannot be read, or is not of this version. */
async function openLast(context: Context, copy: Copy): Promise<Side | undefined> {
  if (copy.tar ?? copy.isNewer) return undefined;
  const manifest = await unlessDamaged(Promise.resolve().then(() => manifestOf(context, copy)));
  return manifest && { entries: manifest.entries, contents: openCopy(context, copy, { manifest }) };
}

/** Adds the agent's resume file, or the last copy's if the agent's is missing, unusable or only moved. Says whether it found one. */
async function addResumeFile(archiving: Archiving, files: Gathering, id: string, last?: Side): Promise<boolean> {
  const name = resumeFileEntry(id);
  const saved = last?.entries.has(name) ? await unlessDamaged(buffer(last.contents.read(name))) : undefined;
  const [file, stamp] = [archiving.findResumeFile?.(id), resumeFileStampOf(archiving, id)];
  const own = file === undefined || stamp === null ? undefined : readBytes(file, MAX_RESUME_BYTES);
  const change = own && saved && archiving.compareResumeFiles?.(saved, own);
  const bytes = own && change !== 'unusable' && change !== 'moved' ? own : saved;
  if (bytes) await files.addBytes(name, bytes);
  return bytes !== undefined;
}

/** Makes sure that a copy on the disk matches the session byte for byte, before the session is removed. */
export async function secureSession(
  context: Context,
  writer: ArchiveWriter,
  session: Session,
  copies: readonly Copy[],
): Promise<Copy> {
  const [latest] = copies;
  const seemsCurrent = latest && !latest.tar && isUpToDate(archivingOf(context), session, latest);
  if (seemsCurrent && (await unlessDamaged(firstDifference(context, latest))) === null) return latest;
  // The comparison may just have found damage.
  const { damaged } = Inventory.of(context.records);
  const problemOf = ({ problem, sizes }: Copy) =>
    problem ?? Object.keys(sizes).find((file) => damaged.has(file)) ?? null;
  const known = copies.map((each) => (each === latest ? { ...each, problem: problemOf(each) } : each));
  const copy = await copySession(context, writer, session, known, { whole: true });
  writer.flush();
  const difference = copy.label?.lacks ?? (await firstDifference(context, copy));
  if (difference === null) return copy;
  throw new Refusal('not-verified', t`The session was not removed, because its copy is not whole. ${difference}`);
}

/** Reads the copy from the disk, and names the first of the session's files that it does not match. */
async function firstDifference(context: Context, copy: Copy): Promise<string | null> {
  const manifest = manifestOf(context, copy);
  const contents = openCopy(context, copy, { manifest });
  for (const member of archivingOf(context).membersOf(copy.id)) {
    const name = nameInCopy(copy.id, member);
    const entry = manifest.entries.get(name);
    const isSame =
      entry?.type === member.type &&
      (entry.type !== 'file' ||
        (await hashChunks(bodyOf(member, context.job))) === (await hashChunks(contents.read(name))));
    if (!isSame) return t`This has changed: ${'path' in member ? member.path : member.name}`;
  }
  return null;
}
