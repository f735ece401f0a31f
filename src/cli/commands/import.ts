import { Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { sentences } from '../../core/text';
import { describeClue, describeImport } from '../../core/wording/importing';
import { withHome } from '../../system/probes';
import { callHome } from '../calling';
import { startOf } from '../find-store';
import { passedOverLines, reported } from '../output';
import { anywhere } from '../running';

function mapArgument(text: string, before: Record<string, string> = {}): Record<string, string> {
  // A folder's name can hold an equals sign too, so one that is followed by an absolute path comes first.
  const [, from, to] = /^(.+?)=((?:[/~]|[A-Za-z]:[\\/]).*)$/.exec(text) ?? /^(.+?)=(.+)$/.exec(text) ?? [];
  if (from === undefined || to === undefined) throw new InvalidArgumentError('Give OLD=NEW, with two folders.');
  return { ...before, [from]: withHome(to) };
}

export const importFolder = new Command('import')
  .arguments('<folder>')
  .description("bring in the copies and pins of a second place, or of another machine's data folder")
  .option('--map <old=new...>', 'where an old folder, with all below it, lies now', mapArgument)
  .option('--apply', 'import them')
  .action(
    anywhere(async (run, given, { map, apply = false }) => {
      const request = { folder: withHome(given), map, apply, folders: [startOf(run.flags)] };
      const result = await callHome(run, 'importFolder', request);
      const { folder, imported, pins, forgotten, projects, homes, problems } = result;
      const lines = [
        homes.map(({ from, to }) => `${from} -> ${to}`),
        projects.map((each) => `${each.from}${each.to === null ? '' : ` -> ${each.to}`} (${describeClue(each)})`),
        passedOverLines(problems.map((message) => ({ message }))),
      ];
      const summary = sentences(
        describeImport(result, apply),
        projects.some(({ to }) => to === null) && 'Clone such a project, or give --map OLD=NEW, and import again.',
        apply
          ? 'To put sessions back where the agents look, run "session-keeper restore --all".'
          : 'Add --apply to do it.',
      );
      const json = { applied: apply, folder, imported, pins, forgotten, projects, homes, problems };
      return reported(result, summary, json, { lines, troubled: problems.length > 0 });
    }),
  );
