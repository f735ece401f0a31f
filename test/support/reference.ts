import * as fs from 'node:fs';
import * as path from 'node:path';
import { format, resolveConfig } from 'prettier';
import { PROJECT, readJson } from './scratch';

// `npm run reference` writes docs/reference.md from package.json, and a test fails when the two differ.

export const REFERENCE = path.join(PROJECT, 'docs/reference.md');

export async function referencePage(): Promise<string> {
  const { commands, configuration, menus } = readJson(path.join(PROJECT, 'package.json')).contributes;
  const words = readJson(path.join(PROJECT, 'package.nls.json'));
  const say = (key: string): string => words[key.slice(1, -1)];
  const settings = configuration.flatMap(({ properties }) => Object.entries(properties));
  const isHidden = (id: string) => menus.commandPalette.some(({ command, when }) => command === id && when === 'false');
  const page = [
    '# Commands and settings',
    '',
    '`npm run reference` writes this page from `package.json`. A command takes `{root, id}` as its argument, to name a store and a session. Without one it asks. Those that are not in the palette are in a menu or inside another command, and any can be given a key.',
    '',
    '| Command | Id | In the palette |',
    '|---|---|---|',
    ...commands
      .map(({ command, title }) => `| ${say(title)} | \`${command}\` | ${isHidden(command) ? '' : 'Yes'} |`)
      .sort(),
    '',
    'A `resource` setting can differ for each folder. A `machine` one cannot be set by a workspace.',
    '',
    '| Setting | Default | Scope | Meaning |',
    '|---|---|---|---|',
    ...settings.map(
      ([id, setting]) =>
        `| \`${id}\` | \`${JSON.stringify(setting.default)}\` | ${setting.scope} | ${say(setting.markdownDescription)} |`,
    ),
  ];
  return format(page.join('\n'), { ...(await resolveConfig(REFERENCE)), parser: 'markdown' });
}

if (require.main === module) void referencePage().then((page) => fs.writeFileSync(REFERENCE, page));
