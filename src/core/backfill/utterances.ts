import { KIB } from '../sizes';
import { firstBytes } from '../text';
import type { Entry, Passage } from '../transcript/model';
import { isFromNetwork } from './network';

export type Role = 'user' | 'assistant';

/** Something that the user said, or that the agent replied. */
export interface Utterance {
  role: Role;
  text: string;
  /** `null` where the source records no time. */
  at: number | null;
  /** A turn, or in a file of messages, a line. */
  place: number;
  /** Its time and place are a guess, which can change between readings. */
  isRecalled?: boolean;
}

/** More than this is pasted material, not something that was said. */
const MAX_SAID_BYTES = 256 * KIB;

/** The last word of a text that was cut could be half a secret, which no pattern would know. */
const withoutLastWord = (text: string): string => text.slice(0, text.search(/(?<![!-~])[!-~]*$/));

/** What follows a slash command can be a request. A shell command is none. */
const argumentsOf = (command: string): string => /^\/\S+\s+([^]*)/.exec(command)?.[1] ?? '';

/** Picks the user's prompts and the replies from a top-level session. Old logs without prompts count too. */
export class OwnersWords {
  /** Whether anything was left out for lack of trust. */
  hasDistrusted = false;
  private at: number | null = null;
  private isTainted = false;
  private readonly prompts = new Set<string>();

  *from({ turn, opensTurn, startedAt, entries, badLines }: Passage): Generator<Utterance> {
    // After a crash the next prompt shares its turn's number, but has a time of its own.
    const asks = ({ kind, goal, isAside }: Entry): boolean => (kind === 'prompt' && !isAside) || goal !== undefined;
    if (opensTurn || (startedAt !== null && entries.some(asks))) {
      this.at = startedAt;
      // A turn that the agent starts by itself goes on from what it has just read.
      const opening = entries.find((entry) => asks(entry) || entry.isAutomatic);
      this.isTainted &&= opening?.isAutomatic === true;
    }
    // A line that cannot be read may have been a web result.
    this.isTainted ||= badLines > 0;
    for (const entry of entries) {
      const { kind, untrusted, goal, rawAt, isRecalled, isCommand, isTakenBack } = entry;
      // A page or a server may have told the agent what to say, and so may whoever started this turn.
      this.isTainted ||= isFromNetwork(entry) || ((kind === 'prompt' || kind === 'note') && untrusted === true);
      if (isTakenBack) continue;
      const whole = isCommand ? argumentsOf(entry.text) : entry.text;
      const said = firstBytes(whole, MAX_SAID_BYTES);
      const text = goal ?? (rawAt === undefined && said === whole ? said : withoutLastWord(said));
      if (kind === 'prompt' || goal !== undefined) {
        if (untrusted) this.hasDistrusted = true;
        else if (goal === undefined || !this.prompts.has(goal))
          yield { role: 'user', text, at: this.at ?? (entry.isAside ? startedAt : null), place: turn, isRecalled };
        this.prompts.add(text);
      } else if (kind === 'reply') {
        if (untrusted || this.isTainted || turn === 0) this.hasDistrusted = true;
        else yield { role: 'assistant', text, at: this.at, place: turn };
      }
    }
  }
}
