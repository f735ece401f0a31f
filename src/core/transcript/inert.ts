import MarkdownIt from 'markdown-it';
import { printable } from '../text';

// Stored Markdown is parsed and written again from its tokens. Every block is then closed, code is copied as it is,
// and all other text is escaped, so that no renderer finds a link, an image or HTML in it.

type Parser = InstanceType<typeof MarkdownIt>;
type Token = ReturnType<Parser['parse']>[number];

/** The parser drops whatever lies deeper than this. */
const MAX_NESTING = 100;

/** What a renderer would turn into a link unasked. */
const ADDRESS = String.raw`\b(?:[a-z][\w+.-]{0,20}:\/\/|www\.|mailto:)[^\s\x60|]*|[\w.+-]{1,64}@[\w-]+\.[\w.-]+|\/\/[\w-]+\.[^\s\x60|]*`;
/** Leaves out the punctuation of the sentence around it. */
const ADDRESSES = new RegExp(`(${ADDRESS})(?<![).,;!?])`, 'i');
/** An address, or a code span that no table can split. */
const KEPT_AS_CODE = new RegExp(String.raw`(\x60[^\x60|]+\x60|${ADDRESS})`, 'i');

/** Only what could be read as markup, so that `snake_case` and `C:\Users` stay readable in the file. */
const MARKUP = /[`[\]<~|$]|\\(?![\p{L}\d ])|&(?=#?\w+;)|\*(?!\*{0,2}(?:\s|$))|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu;
/** The place in a line where a backslash keeps it from starting a block. */
const BLOCK_START = /^[ \t]*(?:\d+(?=[.)](?:\s|$))|(?=[-+=>#]|:-|~~~|\*[ \t]|\*[* \t]*$))/gm;

/** For one line of ours that quotes stored text. Keeps emphasis and code, and disarms links, images and HTML. */
export function inertLine(line: string): string {
  const parts = line.split(KEPT_AS_CODE).map((part, position) => {
    if (position % 2 === 1) return part.startsWith('`') ? part : `\`${part}\``;
    // Two code spans side by side would read as one with a longer delimiter; so would an escaped backtick.
    return part === '' && position > 0 ? ' ' : part.replace(/[\\[\]<~]/g, '\\$&').replaceAll('`', '&#96;');
  });
  return parts.join('').trimEnd();
}

const backticksFor = (code: string, least: number): string =>
  '`'.repeat((code.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least));

export function fenced(code: string, info = 'text'): string {
  const lines = printable(code);
  const fence = backticksFor(lines, 3);
  return `${fence}${info}\n${lines}${lines === '' || lines.endsWith('\n') ? '' : '\n'}${fence}`;
}

function codeSpan(code: string): string {
  const ticks = backticksFor(code, 1);
  const padding = /^`|`$|^ .* $/.test(code) && code.trim() !== '' ? ' ' : '';
  return ticks + padding + code + padding + ticks;
}

function inline(tokens: readonly Token[], inTable: boolean): string {
  const parts: string[] = [];
  let codeEndsAt = -1;
  const addCode = (code: string): void => {
    // Two code spans side by side would read as one with a longer delimiter.
    const gap = codeEndsAt === parts.length ? ' ' : '';
    codeEndsAt = parts.push(gap + codeSpan(inTable ? code.replaceAll('|', '\\|') : code));
  };
  for (const { type, content, markup } of tokens) {
    if (type === 'code_inline') addCode(content);
    else if (type === 'hardbreak') parts.push('\\\n');
    else if (type !== 'text') parts.push(markup);
    else
      for (const [position, part] of content.split(ADDRESSES).entries()) {
        if (position % 2 === 1) addCode(part);
        else if (part !== '') parts.push(part.replace(MARKUP, '\\$&'));
      }
  }
  return parts.join('');
}

/** A diagram can hold links and images, and an escape could hide its name. */
const safeInfo = (info: string): string => (/[`&\\]|mermaid/i.test(info) ? 'text' : info.trim());

function leaf({ type, content, info, children }: Token, parent: Token | undefined): string {
  if (type === 'inline') return inline(children ?? [], parent?.tag === 'th' || parent?.tag === 'td');
  return type === 'hr' ? '___' : fenced(content, safeInfo(info));
}

const prefixed = (text: string, first: string, rest: string): string =>
  text
    .split('\n')
    .map((line, position) => {
      const prefix = position === 0 ? first : rest;
      return line === '' ? prefix.trimEnd() : prefix + line;
    })
    .join('\n');

function table({ map }: Token, [head = '', body]: string[], source: readonly string[]): string {
  const cellsIn = (row: string): number => row.replace(/^[\s>]*\||\|\s*$/g, '').split(/(?<!\\)\|/).length;
  const rows = source.slice(...(map ?? []));
  const columns = cellsIn(rows[1] ?? '');
  // The parser drops the cells beyond the last column, as when code in a cell holds a `|`.
  if (rows.slice(2).some((row) => cellsIn(row) > columns)) return fenced(rows.join('\n'));
  const rule = (rows[1]?.match(/:?-+:?/g) ?? []).join(' | ');
  return [head, `| ${rule} |`, body ?? []].flat().join('\n');
}

function container(token: Token, parts: string[], source: readonly string[]): string {
  const { type, tag, info, markup } = token;
  switch (type) {
    case 'paragraph_open':
      return parts.join('').replace(BLOCK_START, '$&\\');
    case 'heading_open':
      // The first two levels are the session's and the turn's.
      return `${'#'.repeat(Math.min(6, Number(tag.slice(1)) + 2))} ${parts.join('').replaceAll('\n', ' ')}`;
    case 'blockquote_open':
      return prefixed(parts.join('\n\n'), '> ', '> ');
    case 'list_item_open': {
      const marker = `${info}${markup} `;
      // No blank line goes before a list that may follow a paragraph directly, since it would spread the items apart.
      const text = parts.map((part, at) => (at === 0 ? '' : /^(?:[-+*]|1[.)]) /.test(part) ? '\n' : '\n\n') + part);
      return prefixed(text.join(''), marker, ' '.repeat(marker.length));
    }
    case 'table_open':
      return table(token, parts, source);
    case 'tr_open':
      return `| ${parts.join(' | ')} |`;
    default:
      return parts.join('\n');
  }
}

let parser: Parser | undefined;

/** Keeps a text's formatting and its code, and disarms links, images and HTML. Nothing in it stays open. */
export function inertMarkdown(stored: string): string {
  // Without the rule for line breaks, a paragraph keeps the indentation of code that was pasted into it.
  parser ??= new MarkdownIt({ html: false }).disable(['link', 'image', 'autolink', 'reference', 'entity', 'newline']);
  const text = printable(stored);
  const tokens = parser.parse(text, {});
  if (tokens.some(({ level }) => level >= MAX_NESTING - 1)) return fenced(text);
  const source = text.split('\n');
  const blocks: string[] = [];
  const open: { token: Token; parts: string[] }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) open.push({ token, parts: [] });
    else {
      const closed = token.nesting === -1 ? open.pop() : undefined;
      const parent = open.at(-1);
      (parent?.parts ?? blocks).push(
        closed ? container(closed.token, closed.parts, source) : leaf(token, parent?.token),
      );
    }
  }
  return blocks.join('\n\n');
}
