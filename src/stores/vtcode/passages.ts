import { parse as parseLeniently } from 'jsonc-parser';
import * as z from 'zod';
import { isFromNetwork } from '../../core/backfill/network';
import { parseTime } from '../../core/times';
import { PASSAGE_CHARACTERS, sizeOf } from '../../core/transcript/bounds';
import type { Cursor, Entry, Passage, Usage } from '../../core/transcript/model';
import type { Line } from '../../system/lines';
import { isTooDeep } from '../../system/nesting';
import { anyFields, maybe } from '../fields';
import { isCommand, notTheUsers, PASSAGE_ENTRIES, tooLongAt } from '../reader';
import { answersTo, checkpointIn, entryOfEvent, entryOfItem, itemSchema, unknownTypeOf, type LogItem } from './entries';
import { readEvent, timeOfEvent } from './events';
import { Recalling, type Beside } from './recalling';
import { templateAskedBy, type Speakers } from './speakers';

const tokens = z.number().catch(0);
const usageSchema = z.object({
  usage: z.object({ input_tokens: tokens, output_tokens: tokens }).nullish().catch(undefined),
  total_cost_usd: maybe(z.number()),
});
const itemIdSchema = z.object({ id: z.string() });
const harnessSchema = z.object({ type: z.literal('harness') });
const isHarnessItem = (item: unknown): boolean => harnessSchema.safeParse(item).success;
const headSchema = z.object({ event: anyFields });

/** What can be read from the beginning of a line that was too long. */
const fieldsInHead = (head: string): Record<string, unknown> =>
  isTooDeep(head) ? {} : (headSchema.safeParse(parseLeniently(head)).data?.event ?? {});

/** One place in the transcript. Later snapshots of its item replace the earlier ones. */
interface Slot {
  entry: Entry;
  completed: boolean;
  item?: { id: string; isCall: boolean; outputOf?: string };
}

const readFrom = (line: Line, entry: Entry): Entry => (line.cut ? { ...entry, rawAt: line.start } : entry);

/** Some models stream a call's arguments under one id, which never completes, and then make the call under another. */
function withoutDrafts(slots: readonly Slot[]): Slot[] {
  const callOf = ({ entry, item }: Slot): string | undefined =>
    item?.isCall ? `${entry.label ?? ''} ${entry.text}` : undefined;
  const made = new Set(slots.filter(({ completed }) => completed).flatMap((slot) => callOf(slot) ?? []));
  return slots.filter((slot) => slot.completed || !made.has(callOf(slot) ?? ''));
}

/** Collects a log's lines into passages. It holds one passage at a time. */
export class PassageBuilder {
  private turn: number;
  private inTurn: boolean;
  private readonly recalling: Recalling;
  private passage: Passage;
  private slots: Slot[] = [];
  private byId = new Map<string, Slot>();
  private characters = 0;
  /** The passage began with a submitted line, and only VT Code's notices have followed. */
  private awaitsTurn = false;
  /** The passage has a submitted line, so someone was at the terminal. */
  private isAttended = false;
  /** The prompt template that the last command may have named, until a turn or another run begins. */
  private template: number;

  /** At the log's beginning, `from.state` is `[firstTurn - 1]`. */
  constructor(
    from: Cursor,
    beside: Beside,
    private readonly isFromTemplate: Speakers['isFromTemplate'] = () => false,
    private readonly isScheduled = false,
  ) {
    const [turn = 0, inTurn = 0, ...recalled] = from.state;
    this.turn = turn;
    this.inTurn = inTurn === 1;
    this.recalling = new Recalling(beside, recalled);
    this.template = recalled[this.recalling.state.length] ?? 0;
    this.passage = this.open(from.offset);
    if (from.offset === 0) this.passage.entries = this.recalling.beginning();
  }

  /** Returns the passage that ended before this line, if one did. */
  add(line: Line): Passage | undefined {
    const event = readEvent(line);
    if (!event) {
      if (line.cut) this.push({ entry: tooLongAt(line.start), completed: true });
      if (line.cut || line.bytes.toString().trim() !== '') this.passage.badLines += 1;
      return undefined;
    }
    const { type } = event;
    const fields = event.fields ?? fieldsInHead(line.bytes.toString());
    // The terminal UI logs each submitted line before the turn that it starts, so the two share a passage.
    const begins = type === 'interjected' || (type === 'turn.started' && !this.awaitsTurn);
    const ends = line.start > this.passage.cursor.offset && (begins || this.isFull(fields.item));
    const ended = ends ? this.close(line.start) : undefined;

    if (type === 'turn.started') {
      // A turn that never closed shares its number with the next, as in VT Code's index.
      if (!this.inTurn) this.turn += 1;
      Object.assign(this.passage, {
        turn: this.turn,
        opensTurn: !this.inTurn,
        startedAt: parseTime(timeOfEvent(event) ?? ''),
      });
      this.inTurn = true;
    } else if (type === 'turn.completed' || type === 'turn.failed' || type === 'thread.completed') {
      this.countUsage(type, fields);
    }
    const item = type.startsWith('item.') ? itemSchema.safeParse(fields.item).data : undefined;
    const [unknownType, checkpoint] = [unknownTypeOf(type, item), checkpointIn(item, 'snapshot_created')];
    if (unknownType !== undefined) (this.passage.unknownTypes ??= []).push(unknownType);
    if (checkpoint !== undefined)
      this.passage.entries.push(...this.recalling.killedBefore(checkpoint, this.turn === 0));
    if (type.startsWith('item.')) {
      if (item) this.addItem(item, type === 'item.completed', line);
      else this.passage.badLines += 1;
    } else {
      const entry = entryOfEvent(type, fields);
      if (entry) this.addEvent(type, readFrom(line, entry));
    }
    if (type === 'turn.started' || type === 'thread.started') this.template = 0;
    this.isAttended ||= type === 'interjected';
    this.awaitsTurn = type === 'interjected' || (this.awaitsTurn && isHarnessItem(fields.item));
    return ended;
  }

  /** The last passage, then what only the files beside the log hold. */
  *finish(offset: number): Generator<Passage> {
    const last = this.close(offset);
    const rest = this.recalling.rest(this.turn === 0).map(this.unlessScheduled);
    if (last) yield last.cursor.offset === offset ? { ...last, entries: [...last.entries, ...rest] } : last;
    if (rest.length > 0 && last?.cursor.offset !== offset) yield { ...this.passage, entries: rest };
  }

  private open(offset: number): Passage {
    const cursor = {
      offset,
      state: [this.turn, Number(this.inTurn), ...this.recalling.state, this.template],
    };
    return { cursor, turn: this.turn, opensTurn: false, startedAt: null, entries: [], badLines: 0 };
  }

  /** A long turn is split where no item is unfinished, or failing that at four times the usual size. */
  private isFull(nextItem: unknown): boolean {
    const fill = Math.max(this.slots.length / PASSAGE_ENTRIES, this.characters / PASSAGE_CHARACTERS);
    if (fill < 1) return false;
    if (this.byId.has(itemIdSchema.safeParse(nextItem).data?.id ?? '')) return false;
    return fill >= 4 || (this.slots.every(({ completed }) => completed) && !this.slots.at(-1)?.item?.isCall);
  }

  private countUsage(type: string, fields: unknown): void {
    const { usage, total_cost_usd: costUsd = 0 } = usageSchema.safeParse(fields).data ?? {};
    const { input_tokens: inputTokens = 0, output_tokens: outputTokens = 0 } = usage ?? {};
    const plus = (before: Partial<Usage> = {}): Usage => ({
      inputTokens: inputTokens + (before.inputTokens ?? 0),
      outputTokens: outputTokens + (before.outputTokens ?? 0),
    });
    const { passage } = this;
    // A resumed run that has no turn ends in the same passage as the run before it.
    if (type === 'thread.completed')
      passage.total = { ...plus(passage.total), costUsd: costUsd + (passage.total?.costUsd ?? 0) };
    else [passage.usage, this.inTurn] = [plus(passage.usage), false];
  }

  /** A turn repeats the line that started it, or the part of it that follows a command such as `/plan`. */
  private addEvent(type: string, entry: Entry): void {
    const submitted = type === 'turn.started' && this.awaitsTurn ? this.slots[0]?.entry : undefined;
    const goal = entry.kind === 'prompt' ? entry.text.trim() : undefined;
    if (submitted && goal && submitted.text.trim().endsWith(goal))
      submitted.text = submitted.text.trim().slice(0, -goal.length).trimEnd();
    const isTemplate = goal !== undefined && this.template !== 0 && this.isFromTemplate(this.template, goal);
    this.push({ entry: isTemplate ? notTheUsers(entry) : entry, completed: true });
    if (type === 'interjected' && isCommand(entry.text)) this.template = templateAskedBy(entry.text);
  }

  /**
   * A schedule gives a session only its first turn, and the user may resume it. If the run was killed, the user's turn
   * has the same number. An aside that follows a turn was typed later.
   */
  private readonly unlessScheduled = (entry: Entry): Entry => {
    const isTyped = this.passage.turn > (entry.isAside ? 0 : 1) || (this.isAttended && !entry.isRecalled);
    const isSaid = entry.kind === 'prompt' || entry.kind === 'reply';
    return this.isScheduled && isSaid && !isTyped ? { ...entry, untrusted: true } : entry;
  };

  private addItem(item: LogItem, completed: boolean, line: Line): void {
    const read = entryOfItem(item);
    if (!read) return;
    const entry = readFrom(line, read);
    const slot = this.byId.get(item.id);
    if (slot && !slot.completed) {
      this.characters += sizeOf(entry) - sizeOf(slot.entry);
      // A reply keeps the place where it began, so its place does not show that it went on after a fetch.
      const followsFetch = () => this.slots.slice(this.slots.indexOf(slot)).some((later) => isFromNetwork(later.entry));
      const untrusted =
        entry.kind === 'reply' && (slot.entry.untrusted || (entry.text !== slot.entry.text && followsFetch()));
      Object.assign(slot, { entry: untrusted ? { ...entry, untrusted } : entry, completed });
      return;
    }
    // Ids are reused: a completed one that comes again is a new item, unless it says the same.
    if (slot && completed && slot.entry.text === entry.text && slot.entry.output === entry.output) return;
    const outputOf = item.type === 'tool_output' ? item.call_id : undefined;
    const added = { entry, completed, item: { id: item.id, isCall: item.type === 'tool_invocation', outputOf } };
    this.byId.set(item.id, added);
    this.push(added);
  }

  private push(slot: Slot): void {
    this.slots.push(slot);
    this.characters += sizeOf(slot.entry);
  }

  private close(offset: number): Passage | undefined {
    const entries: Entry[] = [];
    const calls = new Map<string, Entry>();
    for (const { entry, item } of withoutDrafts(this.slots)) {
      const call = item?.outputOf === undefined ? undefined : calls.get(item.outputOf);
      const { kind, output, failed, rawAt, untrusted } = entry;
      if (call && call.output === undefined)
        Object.assign(call, { output, failed: call.failed ?? failed, rawAt: rawAt ?? call.rawAt });
      else if (sizeOf(entry) > 0 || item?.isCall || kind === 'error' || (kind === 'tool' && untrusted)) {
        entries.push(entry);
        if (item?.isCall) calls.set(item.id, entry);
      }
    }
    const said = this.recalling.complete(entries.flatMap((entry) => [entry, ...answersTo(entry)]));
    const passage = { ...this.passage, entries: [...this.passage.entries, ...said].map(this.unlessScheduled) };
    this.slots = [];
    this.byId = new Map();
    this.characters = 0;
    this.awaitsTurn = false;
    this.isAttended = false;
    this.passage = this.open(offset);
    const { opensTurn, badLines, unknownTypes, usage, total } = passage;
    return [passage.entries.length, opensTurn, badLines, unknownTypes, usage, total].some(Boolean)
      ? passage
      : undefined;
  }
}
