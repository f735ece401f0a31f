import { t } from '@vscode/l10n';
import MarkdownIt from 'markdown-it';
import { escapeHtml } from '../html';
import { oneLine, printable } from '../text';
import { formatCount } from '../wording/words';
import { abridgedEntries, type Abridged } from './abridging';
import { changeIn } from './changes';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

// `data-aside` is on text that Find passes over, since it is ours or repeats what is below it.
// `data-key` names a section or a fold, so that the page can keep it as it was when the log grows.

/** What a page adds to a passage. Neither changes its text. */
export interface Extras {
  /** The code as HTML with syntax colour, if it can be had. */
  colour(code: string, language: string): string | undefined;
  /** Whether a changed file can be opened. */
  opens(file: string): boolean;
}

const PLAIN: Extras = { colour: () => undefined, opens: () => false };
/** Each costs a look at the disk, so the files of one change after these stay text. */
const MAX_FILE_BUTTONS = 100;
const MAX_OPEN_NOTE = 200;

const escape = (text: string): string => escapeHtml(printable(text));

function blockHtml(text: string | undefined, extras = PLAIN, language = ''): string {
  const code = printable(text ?? '').replace(/\n$/, '');
  if (!code) return '';
  const copy = `<button data-aside class="link" data-action="copy">${t`Copy`}</button>`;
  return `<div class="block">${copy}<pre>${extras.colour(code, language) ?? escapeHtml(code)}</pre></div>`;
}

let markdown: InstanceType<typeof MarkdownIt> | undefined;

/** Renders a reply's Markdown. Links, images and HTML stay plain text. */
function replyHtml(text: string, extras: Extras): string {
  markdown ??= new MarkdownIt({ html: false, linkify: false, breaks: true }).disable([
    'link',
    'image',
    'autolink',
    'reference',
  ]);
  const { rules } = markdown.renderer;
  rules.fence = rules.code_block = (tokens, position) => {
    const { content, info = '' } = tokens[position] ?? {};
    return blockHtml(content, extras, /[\w#+-]+/.exec(info)?.[0]);
  };
  return markdown.render(text);
}

export function headerHtml(header: Header): string {
  const facts = headerFacts(header).map((fact) => `<span>${escape(oneLine(fact))}</span>`);
  return `<h1>${escape(header.title)}</h1><p class="facts">${facts.join('')}</p><p class="id">${escape(header.id)}</p>`;
}

/** What is `sought` stays in sight, also in the middle of a long entry. */
export function passageHtml(passage: Passage, extras = PLAIN, entries = abridgedEntries(passage)): string {
  const { cursor, turn, opensTurn } = passage;
  const heading = opensTurn ? `<h2 data-aside>${escape(turnHeading(passage))}</h2>` : '';
  let position = 0;
  const body = runsOf(entries).map((run) => {
    const key = `run-${position}`;
    const html = run.map((entry) => entryHtml(entry, position++, extras)).join('');
    const calls = run.filter(({ kind }) => kind === 'tool');
    return calls.length < 2
      ? html
      : `<details class="run" data-key="${key}"><summary>${runSummary(calls)}</summary>${html}</details>`;
  });
  // A turn keeps its number when the front of the log is cut, but not its offset.
  const key = opensTurn ? `turn-${turn}` : `at-${cursor.offset}`;
  return `<section data-at="${cursor.offset}" data-turn="${turn}" data-key="${key}">${heading}${body.join('')}</section>`;
}

/** Tool calls go together with the reasoning and the permissions between them. Any other entry stands alone. */
function runsOf(entries: readonly Abridged[]): Abridged[][] {
  const joins = (entry?: Entry): boolean =>
    entry?.kind === 'tool' || entry?.kind === 'reasoning' || (entry?.kind === 'note' && entry.label === t`Permission`);
  const runs: Abridged[][] = [];
  for (const [position, entry] of entries.entries()) {
    if (joins(entry) && joins(entries[position - 1])) runs.at(-1)?.push(entry);
    else runs.push([entry]);
  }
  return runs;
}

function runSummary(calls: readonly Entry[]): string {
  const [count, failed] = [formatCount(calls.length), calls.filter((call) => call.failed).length];
  const names = oneLine([...new Set(calls.flatMap(({ label }) => label ?? []))].join(', '), 200);
  const failures =
    failed > 0 ? `<b data-aside>, </b><b data-aside class="failures">${t`${formatCount(failed)} failed`}</b>` : '';
  return `<b data-aside>${t`${count} tool calls`}</b>${failures} <code data-aside>${escape(names)}</code>`;
}

/** A change has a line for each file: its path, then perhaps the kind of change and the lines added and removed. */
function filesHtml(text: string, extras: Extras): string {
  const lines = text.split('\n').map((line, position) => {
    const { file } = changeIn(line);
    const name =
      position < MAX_FILE_BUTTONS && extras.opens(file)
        ? `<button class="link" data-action="file" data-file="${escapeHtml(file)}">${escape(file)}</button>`
        : escape(file);
    return `<li>${name}${escape(line.slice(file.length))}</li>`;
  });
  return `<ul>${lines.join('')}</ul>`;
}

function entryHtml(entry: Abridged, key: number, extras: Extras): string {
  const { kind, text, output, rawAt, failed } = entry;
  const name = escape(oneLine(entryHeading(entry), 80));
  const heading = `<b${entry.label === undefined ? ' data-aside' : ''}>${name}</b>`;
  const rest = [
    entry.isCut && `<button data-aside class="link" data-action="whole" data-entry="${key}">${t`Show All`}</button>`,
    rawAt !== undefined &&
      `<button data-aside class="link" data-action="raw" data-at="${rawAt}">${t`Show the raw line`}</button>`,
  ].filter(Boolean);
  const raw = rest.length === 0 ? '' : `<p class="cut"><span data-aside>${t`Cut short.`}</span> ${rest.join(' ')}</p>`;
  const classes = `entry ${kind}${failed ? ' failed' : ''}`;
  const folded = (summary: string, content: string, className = classes): string =>
    `<details class="${className}" data-key="${key}"><summary>${summary}</summary>${content}${raw}</details>`;
  const gist = escape(oneLine(text.slice(0, 600).replaceAll('\n', kind === 'reasoning' ? ' ' : ' · '), 200));
  const open = (content: string): string => `<div class="${classes}">${heading}${content}</div>`;

  switch (kind) {
    case 'prompt':
      return open(`<p>${escape(text)}</p>${raw}`);
    case 'reply':
      return open(replyHtml(printable(text), extras) + raw);
    case 'reasoning':
      return folded(`${heading} <i data-aside>${gist}</i>`, `<p>${escape(text)}</p>`);
    case 'tool':
      return folded(`${heading} <code data-aside>${gist}</code>`, blockHtml(text) + blockHtml(output));
    case 'change':
      return open(
        filesHtml(text, extras) +
          (output
            ? `<button data-aside class="link" data-action="diff" data-entry="${key}">${t`Open Changes`}</button>` +
              folded(`<span data-aside>${t`Diff`}</span>`, blockHtml(output, extras, 'diff'), 'diff')
            : raw),
      );
    case 'note':
      // What an agent adds to a conversation, such as a skill, can be pages long.
      return entry.untrusted && text.length > MAX_OPEN_NOTE
        ? folded(`${heading} <i data-aside>${gist}</i>`, blockHtml(text))
        : open(` ${escape(text)}${raw}`);
    case 'error':
      return open(` ${escape(text)}${raw}`);
  }
}
