import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import type { Calendar } from '../../core/backfill/calendar';
import { piecesOf, type Candidate, type Pending } from '../../core/backfill/candidates';
import { describeDistrust, type Distrust, type Outcome } from '../../core/backfill/outcomes';
import { OwnersWords, type Utterance } from '../../core/backfill/utterances';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import type { Passage } from '../../core/transcript/model';
import { withRewinds } from '../../stores/rewinds';
import { isSessionId } from '../archive/wanted';
import { documentsOf, keyOf, type Document } from '../library/documents';
import type { Context } from '../records/context';

/** It changes whenever the readers find other words in the same logs, so that those are read again. */
const READING = '3 ';

export interface Source {
  /** A session's id, which its archived copies share, or a file's URL. */
  id: string;
  key: string;
  /** Changes whenever the content does. `null` if the source must be read every time. */
  stamp(): string | null;
  distrust(): Distrust | null | Promise<Distrust | null>;
  read(take: (utterance: Utterance) => void): Promise<{
    /** Why some of it was left out, if any was. */
    doubt: Distrust | null;
    badLines: number;
    fallbackTime: number | null;
  }>;
}

/** Reads passages for the user's words. With `allMine`, the user has said that the unmarked messages are theirs. */
export class Sifting {
  badLines = 0;
  private readonly words = new OwnersWords();
  private hasUnmarked = false;

  constructor(private readonly allMine: boolean) {}

  from(passage: Passage): Iterable<Utterance> {
    this.badLines += passage.badLines;
    if (!passage.entries.some(({ isUnmarked }) => isUnmarked)) return this.words.from(passage);
    this.hasUnmarked = !this.allMine;
    const entries = passage.entries.map((entry) => (entry.isUnmarked ? { ...entry, untrusted: !this.allMine } : entry));
    return this.words.from({ ...passage, entries });
  }

  get doubt(): Distrust | null {
    return this.hasUnmarked ? 'unmarked' : this.words.hasDistrusted ? 'no-owner' : null;
  }
}

export interface Reading {
  outcome: Exclude<Outcome, 'pending'>;
  why: string | null;
  lines: Pending[];
}

export async function sessionSources(
  context: Context,
  isAllMine: (id: string) => boolean = () => false,
): Promise<Source[]> {
  // What is left of a session without a log does not show which prompts were taken back, and may be backfilled already.
  const documents = (await documentsOf(context)).filter(({ id }) => isSessionId(context, id));
  return documents.map((document) => ({
    id: document.id,
    key: keyOf(document),
    stamp: () =>
      document.isLive || document.problem !== null
        ? null
        : READING + document.stamp + (isAllMine(document.id) ? ',mine' : ''),
    distrust: () => document.distrust(),
    read: (take) => readSession(document, new Sifting(isAllMine(document.id)), take),
  }));
}

async function readSession(
  document: Document,
  sifting: Sifting,
  take: (utterance: Utterance) => void,
): ReturnType<Source['read']> {
  if (document.problem !== null) throw new Error(document.problem);
  const reader = withRewinds(document.open());
  let held: Utterance[] = [];
  for await (const passage of reader.read()) {
    for (const utterance of sifting.from(passage)) {
      held.forEach(take);
      held = [utterance];
    }
  }
  // The last reply of a live session may be half streamed, and would come again whole.
  held.filter(({ role }) => role === 'user' || !document.isLive).forEach(take);
  const { startedAt, updatedAt } = await reader.facts();
  return {
    doubt: sifting.doubt,
    badLines: document.isLive ? 0 : sifting.badLines,
    fallbackTime: startedAt ?? updatedAt,
  };
}

const hashOf = ({ source, place, role, text }: Omit<Candidate, 'day' | 'hash'>, at: number | null): string =>
  createHash('sha256')
    .update([source, at ?? `#${place}`, role, text].join('\n'))
    .digest('hex')
    .slice(0, 20);

/**
 * Leaves out the messages of a file that are stored in other words, and so under other hashes. Release 0.1.0 masked
 * less, and left more of OpenClaw's text around a prompt.
 */
export function withoutReworded(lines: readonly Pending[], stored: readonly Candidate[]): readonly Pending[] {
  const hashes = new Set(lines.map(({ hash }) => hash));
  const times = new Map(lines.map(({ place, at }) => [place, at]));
  // The time tells the same message from another one that has since come to its line.
  const isReworded = (line: Candidate): boolean =>
    !hashes.has(line.hash) && line.hash === hashOf(line, times.get(line.place) ?? null);
  const places = new Set(stored.filter(isReworded).map(({ place }) => place));
  return lines.filter(({ place }) => !places.has(place));
}

/** Keeps the readable lines of a damaged source, but reports the source as unreadable. */
export async function readSource(source: Source, calendar: Calendar): Promise<Reading> {
  const distrust = await source.distrust();
  if (distrust) return { outcome: 'untrusted', why: describeDistrust(distrust), lines: [] };
  const pieces: Utterance[] = [];
  const { doubt, badLines, fallbackTime } = await source.read((utterance) => {
    // Copied, since a slice would keep its whole message in memory.
    for (const text of piecesOf(utterance)) pieces.push({ ...utterance, text: Buffer.from(text).toString() });
  });
  const days = new Map<number, string>();
  const lines = pieces.map(({ role, text, place, at: stated, isRecalled }, position): Pending => {
    const at = stated ?? fallbackTime ?? 0;
    const day = days.get(at) ?? calendar.dayOf(at);
    days.set(at, day);
    const hash = hashOf({ source: source.id, role, text, place }, stated);
    return { source: source.id, role, text, place, day, hash, at, position, isRecalled };
  });
  if (badLines > 0) return { outcome: 'unreadable', why: t`Lines that cannot be read: ${badLines}.`, lines };
  if (lines.length > 0) return { outcome: 'captured', why: null, lines };
  return doubt
    ? { outcome: 'untrusted', why: describeDistrust(doubt), lines }
    : { outcome: 'nothing', why: null, lines };
}

export function failedReading(error: unknown): Reading {
  throwIfCancelled(error);
  return { outcome: 'unreadable', why: errorSentence(error), lines: [] };
}
