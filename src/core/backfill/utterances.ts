import type { Entry, Passage } from '../transcript/model';

export type Role = 'user' | 'assistant';

/** Something that the owner said, or that the agent replied. */
export interface Utterance {
  role: Role;
  text: string;
  /** `null` where the source records no time. */
  at: number | null;
  /** A turn, or in a file of messages, a line. */
  place: number;
}

const NETWORK_TOOL = /(^|[\W_])(web|fetch|browser?|mcp|https?|url|crawl|scrape)($|[\W_])|web(search|fetch)/i;
const NETWORK_CALL = /^action: web\b|^url: https?:|(^|[\s;|&(])(curl|wget) /m;

const isFromNetwork = ({ kind, label = '', text, untrusted }: Entry): boolean =>
  kind === 'tool' && (untrusted === true || NETWORK_TOOL.test(label) || NETWORK_CALL.test(text));

/** Picks from a top-level session. Its turns are the owner's, also where the log is too old to hold the prompt. */
export class OwnersWords {
  /** Whether anything was left out for lack of trust. */
  hasDistrusted = false;
  private at: number | null = null;
  private isTainted = false;
  private readonly prompts = new Set<string>();

  *from({ turn, opensTurn, startedAt, entries }: Passage): Generator<Utterance> {
    if (opensTurn) [this.at, this.isTainted] = [startedAt, false];
    for (const entry of entries) {
      const { kind, untrusted, goal, rawAt } = entry;
      // A page or a server may have told the agent what to say, and so may whoever started this turn.
      this.isTainted ||= isFromNetwork(entry) || (kind === 'prompt' && untrusted === true);
      // The last word of a text that was cut could be half a secret, which no pattern would know.
      const text = goal ?? (rawAt === undefined ? entry.text : entry.text.slice(0, entry.text.lastIndexOf(' ') + 1));
      if (kind === 'prompt' || goal !== undefined) {
        if (untrusted) this.hasDistrusted = true;
        else if (goal === undefined || !this.prompts.has(goal)) yield { role: 'user', text, at: this.at, place: turn };
        this.prompts.add(text);
      } else if (kind === 'reply') {
        if (untrusted || this.isTainted || turn === 0) this.hasDistrusted = true;
        else yield { role: 'assistant', text, at: this.at, place: turn };
      }
    }
  }
}
