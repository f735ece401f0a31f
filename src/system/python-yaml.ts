import { t } from '@vscode/l10n';
import { Lexer, parseDocument, Parser, visit, type Document, type YAMLError } from 'yaml';
import { errorSentence, KeeperError } from '../core/errors';
import { MIB } from '../core/sizes';
import { oneLine } from '../core/text';
import { nestedTooDeeply } from './nesting';

const MAX_YAML_DEPTH = 100;
/** Deeper than any key. Inside quotes and brackets, indentation means nothing. */
const PADDING = ' '.repeat(211);
/** Each padded line costs another parse. */
const MAX_REPARSED_CHARACTERS = 4 * MIB;

export interface PythonYaml {
  data: unknown;
  /** Its ranges are positions in `padded`. */
  document: Document;
  padded: string;
  /** Takes the padding out again, after an edit. */
  unpad: (edited: string) => string;
}

export const unreadableYaml = (file: string, cause: string): KeeperError =>
  new KeeperError(
    'invalid-config',
    t`${file} cannot be read: ${oneLine(cause.split('\n')[0] ?? '', 200).replace(/[:.]$/, '')}.`,
  );

/**
 * As Python's loader reads it: YAML 1.1, a repeated key's last value, `y` and `n` as text, a comment right after a quote,
 * and lines inside quotes or brackets at any indentation.
 */
export function parsePythonYaml(text: string, file: string): PythonYaml {
  let padded = text;
  let { document, error } = parseStrictly(text, file);
  // Later ones would name columns of the padded text, or the end of a quote that never closes.
  const firstError = error;
  for (let budget = text.includes(PADDING) ? 0 : MAX_REPARSED_CHARACTERS; error; budget -= padded.length) {
    const line = budget > 0 ? underIndentedLine(padded, error) : undefined;
    if (line === undefined) throw unreadableYaml(file, (firstError ?? error).message);
    padded = padded.slice(0, line) + PADDING + padded.slice(line);
    ({ document, error } = parseStrictly(padded, file));
  }
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'boolean' && node.source?.length === 1) node.value = node.source;
    },
  });
  try {
    const unpad = (edited: string): string => (padded === text ? edited : edited.replaceAll(PADDING, ''));
    return { data: document.toJS(), document, padded, unpad };
  } catch (cause) {
    throw unreadableYaml(file, errorSentence(cause));
  }
}

function parseStrictly(text: string, file: string): { document: Document; error: YAMLError | undefined } {
  const source = text.replace(/\r(?!\n)/g, '\n');
  assertShallow(source, file);
  const document = parseDocument(source, { version: '1.1', uniqueKeys: false });
  return { document, error: document.errors.find(({ message }) => !message.startsWith('Comments must be separated')) };
}

/** Where the line starts that ended a quote or a bracket early, if that is the error. */
function underIndentedLine(text: string, { message, pos: [at] }: YAMLError): number | undefined {
  const isQuote = message.startsWith('Missing closing');
  if (!isQuote && !message.includes('must be sufficiently indented')) return undefined;
  // A quote's error lies at the end of the line before, and a bracket's within the line.
  const skipped = text.slice(at).search(/\S/);
  if (skipped === -1) return undefined;
  const start = 1 + Math.max(text.lastIndexOf('\n', at + skipped), text.lastIndexOf('\r', at + skipped));
  return text.startsWith(PADDING, start) ? undefined : start;
}

/** Stops at the first place that is too deep, where the whole parse would go on and then overflow the stack. */
function assertShallow(text: string, file: string): void {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_YAML_DEPTH + 2) throw nestedTooDeeply(file, MAX_YAML_DEPTH);
  }
}
