import { oneLine, printable } from '../text';
import { maskSecrets } from './secrets';

/** Invisible characters could split a secret, or hide an instruction in a line that the user approves. */
const INVISIBLE = /[\u00ad\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;
/** Some models write their calls into the reply. */
const CALL_MARKUP = /<((?:\w{1,20}:)?(?:tool_call|function_calls))>[^]*?(?:<\/\1>|$)/g;
/** At any indentation, since a block may belong to a list item or a quote. */
const FENCE = /^[\s>]*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)$/;

/** As in CommonMark, only a bare fence, at least as long as the first, closes a block. */
function withoutCode(text: string): string {
  let open: string | undefined;
  return text
    .split('\n')
    .filter((row) => {
      const [, fence, rest = ''] = FENCE.exec(row.slice(0, 400)) ?? [];
      if (open === undefined) return (open = fence) === undefined;
      if (fence?.startsWith(open) && rest.trim() === '') open = undefined;
      return false;
    })
    .join('\n');
}

/** A message as one masked line, without its code. */
export function proseOf(text: string, isReply: boolean): string {
  // Code goes first, or a fence after "token:" would be masked and no longer open its block.
  const prose = withoutCode(printable(text).replace(INVISIBLE, ''));
  return oneLine(maskSecrets(isReply ? prose.replace(CALL_MARKUP, ' ') : prose));
}
