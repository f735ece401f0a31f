import { t } from '@vscode/l10n';
import { Composer, Lexer, LineCounter, Parser, visit, type CST, type Document } from 'yaml';
import { errorSentence, KeeperError } from '../core/errors';
import { oneLine } from '../core/text';
import { nestedTooDeeply } from './nesting';

const MAX_YAML_DEPTH = 100;

export const unreadableYaml = (file: string, cause: string): KeeperError =>
  new KeeperError(
    'invalid-config',
    t`${file} cannot be read: ${oneLine(cause.split('\n')[0] ?? '', 200).replace(/[:.]$/, '')}.`,
  );

/**
 * Reads YAML as Python does: version 1.1, the last value of a repeated key, `y` and `n` as text, a comment right after
 * a quote, and lines inside quotes or brackets at any indentation.
 */
export function parsePythonYaml(text: string, file: string): { data: unknown; document: Document } {
  const lines = new LineCounter();
  const tokens = tokensOf(text.replace(/\r(?!\n)/g, '\n'), file, lines);
  const [document, second] = new Composer({ version: '1.1', uniqueKeys: false }).compose(tokens, true, text.length);
  if (!document || second) throw unreadableYaml(file, t`it has more than one document`);
  const error = document.errors.find(({ message }) => !message.startsWith('Comments must be separated'));
  if (error) {
    const { line, col } = lines.linePos(error.pos[0]);
    throw unreadableYaml(file, t`${error.message} at line ${line}, column ${col}`);
  }
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'boolean' && node.source?.length === 1) node.value = node.source;
    },
  });
  try {
    return { data: document.toJS(), document };
  } catch (cause) {
    throw unreadableYaml(file, errorSentence(cause));
  }
}

function* tokensOf(text: string, file: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const token of lenientLexer().lex(text)) {
    yield* parser.next(token);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_YAML_DEPTH + 2) throw nestedTooDeeply(file, MAX_YAML_DEPTH);
  }
  yield* parser.end();
}

/** Demands no indentation inside quotes and brackets. `yaml` has no option for that, so this uses private members. */
function lenientLexer(): Lexer {
  const lexer = new Lexer();
  for (const step of ['parseQuotedScalar', 'parseFlowCollection'] as const) {
    const strictStep = lexer[step] as () => Generator<string, unknown>;
    lexer[step] = function* () {
      const demanded: unknown = lexer['indentNext'];
      lexer['indentNext'] = 0;
      const nextStep = yield* strictStep.call(lexer);
      lexer['indentNext'] = demanded;
      return nextStep;
    };
  }
  return lexer;
}
