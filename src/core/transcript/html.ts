import { t } from '@vscode/l10n';
import MarkdownIt from 'markdown-it';
import { escapeHtml } from '../html';
import { oneLine, printable } from '../text';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

let markdown: InstanceType<typeof MarkdownIt> | undefined;

/** Renders a reply's Markdown. Links, images and HTML stay plain text. */
function replyHtml(text: string): string {
  markdown ??= new MarkdownIt({ html: false, linkify: false, breaks: true }).disable([
    'link',
    'image',
    'autolink',
    'reference',
  ]);
  return markdown.render(text);
}

const escape = (text: string): string => escapeHtml(printable(text));

export function headerHtml(header: Header): string {
  const facts = headerFacts(header).map((fact) => `<span>${escape(oneLine(fact))}</span>`);
  return `<h1>${escape(header.title)}</h1><p class="facts">${facts.join('')}</p><p class="id">${escape(header.id)}</p>`;
}

export function passageHtml(passage: Passage): string {
  const heading = passage.opensTurn ? `<h2>${escape(turnHeading(passage))}</h2>` : '';
  return `<section id="at-${passage.cursor.offset}">${heading}${passage.entries.map(entryHtml).join('')}</section>`;
}

function entryHtml(entry: Entry): string {
  const { kind, text, output, rawAt, failed } = entry;
  const heading = `<b>${escape(oneLine(entryHeading(entry), 80))}</b>`;
  const raw =
    rawAt === undefined
      ? ''
      : `<p class="cut">${t`Cut short.`} <button class="link" data-raw="${rawAt}">${t`Show the raw line`}</button></p>`;
  const block = (content: string | undefined): string => (content ? `<pre>${escape(content)}</pre>` : '');
  const folded = (summary: string, content: string): string =>
    `<details class="${kind}${failed ? ' failed' : ''}"><summary>${heading} ${summary}</summary>${content}${raw}</details>`;
  const gist = escape(oneLine(text.slice(0, 600).replaceAll('\n', kind === 'reasoning' ? ' ' : ' · '), 200));

  switch (kind) {
    case 'prompt':
      return `<div class="prompt">${heading}<p>${escape(text)}</p>${raw}</div>`;
    case 'reply':
      return `<div class="reply">${heading}${replyHtml(printable(text))}${raw}</div>`;
    case 'reasoning':
      return folded(`<i>${gist}</i>`, `<p>${escape(text)}</p>`);
    case 'tool':
    case 'change':
      return folded(`<code>${gist}</code>`, block(text) + block(output));
    case 'note':
    case 'error':
      return `<div class="${kind}">${heading} ${escape(text)}${raw}</div>`;
  }
}
