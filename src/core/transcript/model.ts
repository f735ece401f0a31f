import { t } from '@vscode/l10n';
import { formatLocalTime } from '../times';
import { formatCount, lineCount, turnCount } from '../wording/words';

export type EntryKind = 'prompt' | 'reply' | 'reasoning' | 'tool' | 'change' | 'note' | 'error';

/** One thing said or done, in its last state. All strings are stored text. */
export interface Entry {
  kind: EntryKind;
  /** A tool's name, or what kind of prompt, reply or note this is. */
  label?: string;
  /** For a tool, its command or arguments; for a change, see `changes.ts`. */
  text: string;
  output?: string;
  failed?: boolean;
  /** May come from someone other than the user or the agent, such as a server or another agent. */
  untrusted?: boolean;
  /** It is untrusted only because nothing says who wrote it, so the user may claim it. */
  isUnmarked?: boolean;
  /** What a correction gave as its turn's goal. It may only repeat an earlier prompt. */
  goal?: string;
  /** The agent, not the user, asked for what follows. */
  isAutomatic?: boolean;
  /** A prompt that opens no turn, such as an answer, or words typed while the agent worked. */
  isAside?: boolean;
  /** A prompt for the program or the shell, such as `/model` or `!ls`. */
  isCommand?: boolean;
  /** The user later rewound the conversation to before it. */
  isTakenBack?: boolean;
  /** Taken from a file beside the log, and placed by a guess. */
  isRecalled?: boolean;
  /** Where its line lies, if that was too long to be read whole. */
  rawAt?: number;
}

/** Where reading can resume. `state` means something only to the store that made it. */
export interface Cursor {
  offset: number;
  state: number[];
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
}

/** A turn, or a bounded part of a long one. */
export interface Passage {
  cursor: Cursor;
  /** 0 before the first turn. What happens between turns goes with the turn before. */
  turn: number;
  opensTurn: boolean;
  startedAt: number | null;
  entries: Entry[];
  badLines: number;
  /** The type of each record that we do not know. */
  unknownTypes?: string[];
  /** The usage of the turns that ended in this passage. */
  usage?: Usage;
  /** The agent's own total for the runs that ended in this passage, which must not be added to `usage`. */
  total?: Partial<Usage> & { costUsd?: number };
}

export interface Facts {
  startedAt: number | null;
  updatedAt: number | null;
  model: string | null;
}

export interface Totals {
  turns: number;
  inputTokens: number | null;
  outputTokens: number | null;
  costUsd: number | null;
  badLines: number;
  unknownLines?: number;
}

export interface Header extends Facts {
  id: string;
  title: string;
  /** The agent's name. */
  agent: string;
  project: string;
  archived: boolean;
  /** It is a copy that cannot be put back into the store. */
  readOnlyCopy?: boolean;
  /** `null` until the whole log has been read. */
  totals: Totals | null;
}

export class TotalsCounter {
  /** `counts` is plain data, so that counting can go on later from a copy of it. */
  constructor(
    readonly counts = {
      turns: 0,
      badLines: 0,
      unknownLines: 0,
      summed: { inputTokens: 0, outputTokens: 0 },
      reported: { inputTokens: 0, outputTokens: 0, costUsd: 0 },
    },
  ) {}

  add({ opensTurn, badLines, unknownTypes = [], usage, total }: Passage): void {
    this.counts.turns += Number(opensTurn);
    this.counts.badLines += badLines;
    this.counts.unknownLines += unknownTypes.length;
    for (const name of ['inputTokens', 'outputTokens'] as const) this.counts.summed[name] += usage?.[name] ?? 0;
    // Each run of a resumed session counts from zero.
    for (const name of ['inputTokens', 'outputTokens', 'costUsd'] as const)
      this.counts.reported[name] += total?.[name] ?? 0;
  }

  get totals(): Totals {
    const tokens = (name: keyof Usage): number | null =>
      Math.max(this.counts.summed[name], this.counts.reported[name]) || null;
    const { turns, badLines, unknownLines } = this.counts;
    return {
      turns,
      badLines,
      ...(unknownLines > 0 && { unknownLines }),
      inputTokens: tokens('inputTokens'),
      outputTokens: tokens('outputTokens'),
      costUsd: this.counts.reported.costUsd || null,
    };
  }
}

/** The header's facts in words, leaving out what is not known. */
export function headerFacts(header: Header): string[] {
  const { agent, project, archived, readOnlyCopy, startedAt, updatedAt, model, totals } = header;
  const [start, end] = [startedAt, updatedAt].map((time) => (time === null ? undefined : formatLocalTime(time)));
  const sameDay = start?.slice(0, 10) === end?.slice(0, 10);
  return [
    agent,
    readOnlyCopy ? t`${project} (archived, for reading only)` : archived ? t`${project} (archived)` : project,
    start && end && start !== end ? t`${start} to ${sameDay ? end.slice(11) : end}` : (start ?? end),
    totals && turnCount(totals.turns),
    // Logs leave out subagents, compaction and killed turns, and some count only the start of each reply.
    totals?.inputTokens &&
      t`at least ${formatCount(totals.inputTokens)} tokens in, ${formatCount(totals.outputTokens ?? 0)} out`,
    totals?.costUsd && t`about $${totals.costUsd.toFixed(totals.costUsd < 0.01 ? 4 : 2)}`,
    model,
    totals?.badLines && t`${lineCount(totals.badLines)} could not be read`,
    totals?.unknownLines && t`${lineCount(totals.unknownLines)} of an unknown kind skipped`,
  ].filter((fact) => typeof fact === 'string');
}

export function turnHeading({ turn, startedAt, entries }: Passage): string {
  const isTakenBack = entries.some((entry) => entry.isTakenBack);
  return [t`Turn ${turn}`, startedAt !== null && formatLocalTime(startedAt), isTakenBack && t`taken back`]
    .filter(Boolean)
    .join(' · ');
}

export function entryHeading({ kind, label, failed, isTakenBack }: Entry): string {
  const names: Record<EntryKind, string> = {
    prompt: t`You`,
    reply: t`Agent`,
    reasoning: t`Reasoning`,
    tool: label ?? t`Tool`,
    change: label ? t`Changed (${label})` : t`Changed`,
    note: label ?? t`Note`,
    error: label ?? t`Error`,
  };
  const remarks = kind === 'prompt' || kind === 'reply' ? [label, isTakenBack && t`taken back`].filter(Boolean) : [];
  const name = remarks.length > 0 ? `${names[kind]} (${remarks.join(', ')})` : names[kind];
  return failed ? t`${name} (failed)` : name;
}
