import { readFileSync } from 'node:fs';
import * as path from 'node:path';

// An extension's page loads pictures only over HTTPS, and drops every link to a file. So without a repository, a picture
// gives way to the drawing in text that lies beside it, and a link names the page's copy inside the package.

function withoutAddresses(file) {
  const inPackage = (link) => path.posix.join(path.posix.dirname(file), link);
  return readFileSync(file, 'utf8')
    .replace(/^!\[.*\]\((.*)\.png\)$/gm, (_, name) => `\`\`\`text\n${readFileSync(inPackage(`${name}.txt`))}\`\`\``)
    .replace(/\[([^\]]*)\]\((?!https:)([^)#]*)[^)]*\)/g, (_, text, link) =>
      link.endsWith('.md') ? `${text} (\`${inPackage(link)}\`)` : text,
    );
}

/** The README and then the tasks, since a newcomer needs those and cannot follow a link to them. */
export function pageWithoutRepository() {
  const readme = withoutAddresses('README.md').replace('(`docs/tasks.md`)', '(below)');
  return `${readme}\nThe pages under \`docs/\` are in this extension's folder.\n\n${withoutAddresses('docs/tasks.md')}`;
}
