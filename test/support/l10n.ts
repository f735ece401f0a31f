import * as fs from 'node:fs';
import * as path from 'node:path';
import ts from 'typescript';
import { PROJECT, writeFile } from './scratch';

// `npm run l10n` writes the bundle that a translation starts from. VS Code's own exporter finds no `t` that is imported by name.

/** The key of each translatable text: the text itself, with {0}, {1}… for its values. */
export function translatableTexts(): string[] {
  const texts = new Set<string>();
  const visit = (node: ts.Node): void => {
    if (ts.isTaggedTemplateExpression(node) && ts.isIdentifier(node.tag) && node.tag.text === 't') {
      const { template } = node;
      const spans = ts.isTemplateExpression(template)
        ? template.templateSpans.map(({ literal }, n) => `{${n}}${literal.text}`)
        : [];
      texts.add((ts.isTemplateExpression(template) ? template.head.text : template.text) + spans.join(''));
    }
    node.forEachChild(visit);
  };
  for (const file of ts.sys.readDirectory(path.join(PROJECT, 'src'), ['.ts']))
    visit(ts.createSourceFile(file, fs.readFileSync(file, 'utf8'), ts.ScriptTarget.Latest));
  return [...texts].sort();
}

if (require.main === module) {
  const bundle = Object.fromEntries(translatableTexts().map((text) => [text, text]));
  writeFile(path.join(PROJECT, 'l10n/bundle.l10n.json'), `${JSON.stringify(bundle, null, 2)}\n`);
}
