import { Command } from '@commander-js/extra-typings';
import { printable } from '../../core/text';
import { perform } from '../../keeper/operations';
import { countArgument } from '../flags';
import { notFound, sessionsNamed } from '../named-sessions';
import { complain, usageError } from '../output';
import { anywhere } from '../running';

export const show = new Command('show')
  .arguments('<id>')
  .description('print a transcript')
  .option('--turn <number>', 'only this turn, as a search hit names it', countArgument)
  .option('--full', 'also the middle of long output and diffs, which --markdown and --json always have')
  .option('--markdown', 'as Markdown')
  .option('--brief', 'only the conversation, with secrets masked, to paste into an agent')
  .option('--mask', 'replace what looks like a secret with ***')
  .option('--no-mask', 'with --brief, leave secrets as they are')
  .option('--raw <byte>', "only the log's line at this offset, however long", countArgument)
  .option('--copy <number>', 'this archived copy, by its number in "list --archived"', countArgument)
  .option('--generation <number>', 'the same as --copy', countArgument)
  .action(
    anywhere(async (run, typed, { turn, full, markdown, brief, mask, raw: at, copy, generation = copy }) => {
      // The patterns for secrets do not see through the escapes of a raw line.
      if (at !== undefined && (brief ?? mask)) throw usageError('--raw cannot be used with --brief or --mask.');
      if (turn !== undefined && (brief ?? at !== undefined))
        throw usageError('--turn cannot be used with --brief or --raw.');
      const { found } = await sessionsNamed(run, [typed], { among: ['store', 'archive'], effect: 'reads' });
      const [id, target] = [found[0]?.id ?? typed, found[0]?.target];
      if (!target) throw notFound(id);
      const ref = { id, generation };
      if (at !== undefined) {
        const raw = await perform('rawLine', target, { ...ref, at, whole: true }, run);
        return { json: { id, raw }, verbatim: printable(raw) };
      }
      if (brief) {
        const { text, ...json } = await perform('brief', target, { ...ref, mask }, run);
        const complaint = json.isCut ? 'The conversation is very long, so its middle is left out.' : undefined;
        return { json, verbatim: text.trimEnd(), complaint };
      }
      const format = run.flags.json ? 'json' : markdown ? 'markdown' : 'plain';
      const secret =
        format === 'markdown' && !mask ? await perform('firstSecret', target, { ...ref, turn }, run) : null;
      const text = await perform('transcriptText', target, { ...ref, format, mask, turn, full }, run);
      return secret ? withSecretNote(text, secret.turn) : text;
    }),
  );

/** The note comes last, so that it does not scroll out of a terminal. */
async function* withSecretNote(text: AsyncIterable<string>, turn: number): AsyncGenerator<string> {
  yield* text;
  const where = turn > 0 ? `, first in turn ${turn}` : '';
  complain(`This holds what looks like a secret${where}. Add --mask to replace it with ***.`);
}
