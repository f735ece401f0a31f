import { KIB } from '../sizes';
import { firstBytes } from '../text';
import type { Passage } from '../transcript/model';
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

/** Picks the user's prompts and the replies from a top-level session. Old logs without prompts count too. */
export class OwnersWords {
  /** Whether anything was left out for lack of trust. */
  hasDistrusted = false;
  private at: number | null = null;
  private isTainted = false;
  private readonly prompts = new Set<string>();

  *from({ turn, opensTurn, startedAt, entries, badLines }: Passage): Generator<Utterance> {
    // After a crash the next prompt shares its turn's number, but has a time of its own.
    const isAsked = startedAt !== null && entries.some(({ kind, goal }) => kind === 'prompt' || goal !== undefined);
    if (opensTurn || isAsked) {
      this.at = startedAt;
      // A turn that the agent starts by itself goes on from what it has just read.
      const opening = entries.find(({ kind, goal, isAutomatic }) => kind === 'prompt' || goal || isAutomatic);
      this.isTainted &&= opening?.isAutomatic === true;
    }
    // A line that cannot be read may have been a web result.
    this.isTainted ||= badLines > 0;
    for (const entry of entries) {
      const { kind, untrusted, goal, rawAt, isRecalled } = entry;
      // A page or a server may have told the agent what to say, and so may whoever started this turn.
      this.isTainted ||= isFromNetwork(entry) || ((kind === 'prompt' || kind === 'note') && untrusted === true);
      const said = firstBytes(entry.text, MAX_SAID_BYTES);
      const text = goal ?? (rawAt === undefined && said === entry.text ? said : withoutLastWord(said));
      if (kind === 'prompt' || goal !== undefined) {
        if (untrusted) this.hasDistrusted = true;
        else if (goal === undefined || !this.prompts.has(goal))
          yield { role: 'user', text, at: this.at, place: turn, isRecalled };
        this.prompts.add(text);
      } else if (kind === 'reply') {
        if (untrusted || this.isTainted || turn === 0) this.hasDistrusted = true;
        else yield { role: 'assistant', text, at: this.at, place: turn };
      }
    }
  }
}
