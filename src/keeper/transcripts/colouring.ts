import { createContext, runInContext, type Context } from 'node:vm';
import highlighter from 'highlight.js/lib/common';
import { KIB } from '../../core/sizes';
import type { Extras } from '../../core/transcript/html';

const MAX_BLOCK_CHARACTERS = 32 * KIB;
const PAGE_BUDGET_MS = 1000;

let sandbox: Context | undefined;

/** Colours the code of one page, until its time is spent. A block that is too large, or comes after that, stays plain. */
export function pageColourer(): Extras['colour'] {
  let leftMs = PAGE_BUDGET_MS;
  return (code, language) => {
    if (!language || code.length > MAX_BLOCK_CHARACTERS || leftMs < 1 || !highlighter.getLanguage(language))
      return undefined;
    const started = performance.now();
    let html: string | undefined;
    sandbox ??= createContext();
    sandbox.work = () => (html = highlighter.highlight(code, { language, ignoreIllegals: true }).value);
    try {
      // A grammar can take minutes over a few odd lines, and only a script's timeout can stop a regular expression.
      runInContext('work()', sandbox, { timeout: Math.ceil(leftMs) });
    } catch {
      leftMs = 0;
    }
    leftMs -= performance.now() - started;
    return html;
  };
}
