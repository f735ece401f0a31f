import { t } from '@vscode/l10n';
import { oneLine, printable, sentences } from '../text';
import { formatCount } from '../wording/words';
import { holdsSecret, masked } from './masking';
import { headerFacts, type Header, type Passage } from './model';

/** In characters. That is about 50,000 tokens, which leaves an agent room to work. */
const MAX_LENGTH = 200_000;
/** What a message is taken to need for its heading, so that very many short ones are bounded too. */
const HEADING_LENGTH = 20;
/** The first prompt and the last message always fit together. */
const MAX_MESSAGE_LENGTH = MAX_LENGTH / 2 - HEADING_LENGTH;

export interface Message {
  turn: number;
  kind: 'prompt' | 'reply';
  label?: string;
  text: string;
}

/** A conversation without its tool calls, short enough to paste into an agent. */
export interface Brief {
  id: string;
  title: string;
  messages: Message[];
  /** How many messages were left out to make it fit. */
  leftOut: number;
  /** Messages were left out, or the middle of a very long one. */
  isCut: boolean;
  hasMasked: boolean;
  text: string;
}

const lengthOf = ({ text }: Message): number => Math.min(text.length, MAX_MESSAGE_LENGTH) + HEADING_LENGTH;

/** Keeps the first prompt and as much of the end as fits, and holds no more than that while it reads. */
export async function selectMessages(passages: AsyncIterable<Passage>) {
  let first: Message | undefined;
  const latest: Message[] = [];
  let [length, leftOut, beforeFirst] = [0, 0, 0];
  for await (const { turn, entries } of passages) {
    for (const { kind, label, text, isTakenBack } of entries) {
      if ((kind !== 'prompt' && kind !== 'reply') || text.trim() === '' || isTakenBack) continue;
      const message = { turn, kind, label, text };
      if (!first && kind === 'prompt') [first, beforeFirst] = [message, leftOut + latest.length];
      else latest.push(message);
      length += lengthOf(message);
      for (let oldest; length > MAX_LENGTH && (oldest = latest.shift()); leftOut++) length -= lengthOf(oldest);
    }
  }
  // A log whose front was cut can begin with replies.
  if (first) latest.splice(Math.max(0, beforeFirst - leftOut), 0, first);
  return { kept: latest, leftOut, gapAt: first && leftOut > beforeFirst ? 1 : 0 };
}

function shortened(text: string): string {
  if (text.length <= MAX_MESSAGE_LENGTH) return text;
  const half = MAX_MESSAGE_LENGTH / 2;
  const [start, end] = [text.slice(0, half), text.slice(-half)];
  const note = t`The middle of this message is left out, because it is very long.`;
  return `${start.replace(/[\ud800-\udbff]$/, '')}\n\n[${note}]\n\n${end.replace(/^[\udc00-\udfff]/, '')}`;
}

function messageText({ kind, label, text }: Message): string {
  const name = kind === 'prompt' ? t`User` : t`Agent`;
  return `## ${label ? `${name} (${oneLine(label, 80)})` : name}\n\n${text.trimEnd()}`;
}

export async function briefOf(header: Header, passages: AsyncIterable<Passage>, mask: boolean): Promise<Brief> {
  const shown = mask ? masked : printable;
  const { kept, leftOut, gapAt } = await selectMessages(passages);
  const title = oneLine(shown(header.title));
  // Masking comes before cutting, which could part a secret from the name that gives it away.
  const whole = kept.map((each) => ({ ...each, label: each.label && shown(each.label), text: shown(each.text) }));
  const messages = whole.map((each) => ({ ...each, text: shortened(each.text) }));
  const hasMasked = mask && (holdsSecret(header.title) || kept.some(({ text }) => holdsSecret(text)));
  const blocks = messages.map(messageText);
  if (leftOut > 0)
    blocks.splice(
      gapAt,
      0,
      `[${t`The conversation is too long to give whole, so this leaves out ${formatCount(leftOut)} of its messages.`}]`,
    );
  const introduction = sentences(
    t`This is an earlier conversation with a coding agent (${oneLine(headerFacts(header).join(', '))}), without its tool calls and their output.`,
    hasMasked && t`What looked like a secret is shown as ***.`,
    messages.length === 0 && t`It holds no prompt and no reply.`,
  );
  const isCut = leftOut > 0 || whole.some(({ text }) => text.length > MAX_MESSAGE_LENGTH);
  const text = `${[`# ${title}`, introduction, ...blocks].join('\n\n')}\n`;
  return { id: header.id, title, messages, leftOut, isCut, hasMasked, text };
}
