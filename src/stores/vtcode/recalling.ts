import { t } from '@vscode/l10n';
import { oneLine } from '../../core/text';
import type { Entry } from '../../core/transcript/model';
import { asInherited, isCommand } from '../reader';
import { automaticNote } from './entries';
import type { Conversation, Exchange } from './resume-archive';
import { skillAskedBy } from './typed-text';

/** What is known of a session besides its log. */
export interface Beside extends Pick<Conversation, 'exchanges' | 'fork'> {
  /** The answers to skills that a compaction has taken out of the resume file, in order. */
  compacted: Exchange[];
  /** The prompt in the checkpoint of this number. */
  promptOf(checkpoint: number): string | undefined;
}

export const gist = (text: string): string => oneLine(text.slice(0, 400), 80);

const recalled = (entry: Entry): Entry => ({ label: t`from the resume file`, ...entry, isRecalled: true });

/** Untrusted, since we do not read what came before these replies, such as a web page. */
const repliesOf = ({ replies, skill }: Exchange): Entry[] =>
  replies.map((text) => recalled({ kind: 'reply', text, untrusted: true, ...(skill && { label: skill }) }));

const openingOf = ({ prompt, isAutomatic, skill }: Exchange): Entry[] =>
  skill ? [] : [recalled(isAutomatic ? automaticNote(prompt) : { kind: 'prompt', text: prompt })];

const wholeOf = (exchange: Exchange): Entry[] => [...openingOf(exchange), ...repliesOf(exchange)];

/** Puts what only the files beside a log hold among the log's own entries, passage by passage. */
export class Recalling {
  /** How many of the resume file's exchanges have been placed, and how many of the compacted ones. */
  private placed: number;
  private answered: number;
  /** The last checkpoint that the log has named. */
  private checkpoint: number;

  constructor(
    private readonly beside: Beside,
    [placed = 0, answered = 0, checkpoint = 0]: readonly number[],
  ) {
    [this.placed, this.answered, this.checkpoint] = [placed, answered, checkpoint];
  }

  get state(): number[] {
    return [this.placed, this.answered, this.checkpoint];
  }

  /** A fork's log has only its own turns. */
  beginning(): Entry[] {
    const { fork, exchanges } = this.beside;
    if (!fork) return [];
    this.placed = fork.inherited ?? 0;
    const note = { kind: 'note', text: t`This is a fork. It continues session ${fork.of}.`, isRecalled: true } as const;
    return [note, ...exchanges.slice(0, this.placed).flatMap(wholeOf).map(asInherited)];
  }

  /**
   * A short turn that is killed never reaches the log. Its prompt is in a checkpoint that the log does not name, before
   * this one. Some logs name none, and a cut one lacks the first, so that counts only where `isNew`, before any turn.
   */
  killedBefore(next: number, isNew: boolean): Entry[] {
    const entries: Entry[] = [];
    for (let number = this.checkpoint + 1; number < next && (isNew || this.checkpoint > 0); number++) {
      const text = this.beside.promptOf(number);
      if (text === undefined) break;
      entries.push({ kind: 'prompt', label: t`unfinished turn`, text, isAside: true, isRecalled: true });
    }
    if (next !== Infinity) this.checkpoint = next;
    return entries;
  }

  /** What no passage has taken. */
  rest(isNew: boolean): Entry[] {
    const unplaced = this.beside.exchanges.slice(this.placed);
    const killed = this.killedBefore(Infinity, isNew);
    return [
      ...this.attributed(unplaced.flatMap(wholeOf)),
      ...killed.filter(({ text }) => !unplaced.some(({ prompt }) => gist(prompt) === gist(text))),
    ];
  }

  /** Older logs have no prompts. Those in the resume file are placed by matching a prompt, or else a reply. */
  complete(entries: readonly Entry[]): Entry[] {
    const [first] = entries;
    const skill = first?.kind === 'note' ? skillAskedBy(first.text) : undefined;
    if (skill !== undefined && !entries.some(({ kind }) => kind === 'reply'))
      return [...entries, ...this.answerTo(skill)];
    if (this.placed >= this.beside.exchanges.length) return [...entries];

    const gistsOf = (test: (entry: Entry) => boolean): Set<string> =>
      new Set(entries.filter(test).map(({ text }) => gist(text)));
    const prompts = gistsOf(
      ({ kind, text, isAside }) => (kind === 'prompt' && !isAside) || (kind === 'note' && isCommand(text)),
    );
    const replies = gistsOf(({ kind }) => kind === 'reply');
    const isAnswered = (exchange: Exchange): boolean => exchange.replies.some((reply) => replies.has(gist(reply)));
    const unplaced = this.beside.exchanges.slice(this.placed);
    const lastOwn = unplaced.findLastIndex(({ prompt }, place) => place < prompts.size && prompts.has(gist(prompt)));
    const match =
      lastOwn >= 0 ? lastOwn : unplaced.findIndex((each) => prompts.has(gist(each.prompt)) || isAnswered(each));
    if (match < 0) return [...entries];

    // Where the log tells how this turn began, other words for it are VT Code's: it can have a model rewrite a prompt.
    const isOpened = entries.some(({ kind, label, isAutomatic }) => (kind === 'prompt' && !label) || isAutomatic);
    const passed = unplaced.slice(0, match).filter(({ prompt }) => !prompts.has(gist(prompt)));
    const own = unplaced.slice(match, match + Number(!isOpened)).filter(({ prompt }) => !prompts.has(gist(prompt)));
    const isWhole = (each: Exchange): boolean => each.skill !== undefined || this.mayBeInherited;
    const before = this.attributed(passed.flatMap((each) => (isWhole(each) ? wholeOf(each) : openingOf(each))));

    // The turn goes on through what VT Code or the user put into it, as far as its replies are here.
    const later = unplaced.slice(match + 1);
    const nextTurn = later.findIndex(
      ({ isAutomatic, isSteered, prompt }) => !(isSteered || (isAutomatic && !isCommand(prompt))),
    );
    const within = later.slice(0, nextTurn < 0 ? undefined : nextTurn);
    within.length = within.findLastIndex(isAnswered) + 1;
    this.placed += match + 1 + within.length;
    return [...before, ...own.flatMap(openingOf), ...withSteering(entries, within)];
  }

  /** In a fork whose messages have no times, what comes before its first turn is its parent's. */
  private get mayBeInherited(): boolean {
    return this.placed === 0 && this.beside.fork !== undefined && this.beside.fork.inherited === undefined;
  }

  private attributed = (entries: Entry[]): Entry[] => (this.mayBeInherited ? entries.map(asInherited) : entries);

  private answerTo(skill: string): Entry[] {
    const { compacted, exchanges } = this.beside;
    const [earlier, next] = [compacted[this.answered], exchanges[this.placed]];
    if (earlier?.skill === skill) this.answered += 1;
    else if (next?.skill === skill) this.placed += 1;
    else return [];
    return [earlier?.skill === skill ? earlier : (next ?? [])].flat().flatMap(repliesOf);
  }
}

/** What the user typed into a running turn goes before the first reply that followed it. */
function withSteering(entries: readonly Entry[], within: readonly Exchange[]): Entry[] {
  const all = [...entries];
  for (const [place, { prompt, isSteered }] of within.entries()) {
    if (!isSteered) continue;
    const later = new Set(within.slice(place).flatMap(({ replies }) => replies.map(gist)));
    const reply = all.findIndex(({ kind, text }) => kind === 'reply' && later.has(gist(text)));
    all.splice(reply, 0, recalled({ kind: 'prompt', label: t`while it worked`, text: prompt, isAside: true }));
  }
  return all;
}
