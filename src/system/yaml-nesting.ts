import { Lexer, Parser } from 'yaml';
import { nestedTooDeeply } from './nesting';

const MAX_YAML_DEPTH = 100;

/** Stops at the first place that is too deep, where the whole parse would go on and then overflow the stack. */
export function assertShallowYaml(text: string, file: string): void {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_YAML_DEPTH + 2) throw nestedTooDeeply(file, MAX_YAML_DEPTH);
  }
}
