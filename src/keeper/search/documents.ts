import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { pathsChangedBy } from '../../core/search-filters';
import { withoutEscapes } from '../../core/text';
import type { Cursor, Passage } from '../../core/transcript/model';
import type { LogSource } from '../../stores/abilities';
import type { PassedOver } from '../../stores/store';
import { comparablePath } from '../../system/probes';
import { copiesBefore, firstTurnOf } from '../archive/contents';
import { resumeFileStampOf } from '../archive/copying';
import { documentsOf } from '../library/documents';
import type { Context } from '../records/context';

/** A conversation to search. A session and the copy that it continues are one. */
export interface Searchable {
  /** It stays the same when the session moves between the store and the archive. */
  key: string;
  id: string;
  /** `null` for the session in the store. */
  generation: number | null;
  updatedAt: number | null;
  stamp: string;
  /** The stamp of the agent's resume file, or of the one in the archive. */
  resumeFile: string | null;
}

function startOfLog({ store, job }: Context, id: string): LogSource | undefined {
  try {
    return store.archiving?.sourceOf(id, job);
  } catch {
    return undefined;
  }
}

export async function searchablesOf(context: Context, passedOver: PassedOver[]): Promise<Searchable[]> {
  const { archiving } = context.store;
  return (await documentsOf(context, passedOver)).flatMap(
    ({ id, generation, stamp, updatedAt, copies, isInStore }): Searchable | [] => {
      const [copy, [latest]] = [copies.find((each) => each.generation === generation), copies];
      const saved = (copy ?? latest)?.label?.companionStamp ?? null;
      // The turns that the agent has cut are read with the rest, so the copies that hold them are not searched apart.
      const isPlain =
        !copy && !copies.some((each) => each !== latest || !each.label || each.label.cutFront !== undefined);
      const source = isInStore && !isPlain ? startOfLog(context, id) : undefined;
      const log = source ?? (latest?.label && { ...latest.label, firstTurn: firstTurnOf(latest) });
      const before = log ? copiesBefore(log, copies) : [];
      const own = {
        key: id,
        id,
        generation,
        updatedAt,
        stamp: [stamp, ...before.map(({ file }) => file)].join(),
        resumeFile: saved,
      };
      if (!copy) return { ...own, resumeFile: (archiving && resumeFileStampOf(archiving, id)) ?? saved };
      if (copy === latest && !isInStore) return own;
      const { label } = copy;
      const isSameLog = source && label && (label.startedAt === source.startedAt || label.isResumeOnly);
      if (before.includes(copy) || (copy === latest && isSameLog && label.logBytes <= source.logBytes)) return [];
      return { ...own, key: `${id}/${copy.generation}` };
    },
  );
}

export async function* passagesOf(
  reader: { read(from?: Cursor): AsyncIterable<Passage> },
  from?: Cursor,
): AsyncGenerator<Passage> {
  let startedAt: number | null = null;
  for await (const passage of reader.read(from)) {
    // The later parts of a long turn have no time of their own.
    startedAt = passage.startedAt ?? (passage.opensTurn ? null : startedAt);
    yield { ...passage, startedAt };
  }
}

/** The user's words, the agent's replies, and the rest. */
export function textsOf({ entries }: Passage): [prompts: string, replies: string, others: string] {
  const columns: [string[], string[], string[]] = [[], [], []];
  for (const { kind, label, text, output, untrusted } of entries) {
    if (kind === 'prompt' && !untrusted) columns[0].push(text);
    else if (kind === 'reply') columns[1].push(text);
    else columns[2].push([kind === 'tool' && label, text, output].filter(Boolean).join(' '));
  }
  // Escaped text can stand anywhere in a command or an output, and `C:\new` looks the same. So both readings count.
  columns[2].push(...columns[2].map(withoutEscapes).filter((text, position) => text !== columns[2][position]));
  return [columns[0].join('\n'), columns[1].join('\n'), columns[2].join('\n')];
}

export const changedIn = ({ entries }: Passage): string[] => entries.flatMap(pathsChangedBy);

/** The word under which the index lists the turns that changed a file of this name. */
export function changedWord(file: string): string {
  const name = comparablePath(path.posix.basename(file));
  return `changed${createHash('sha1').update(name).digest('hex').slice(0, 10)}`;
}
