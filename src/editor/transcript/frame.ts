import { t } from '@vscode/l10n';
import type { Cursor } from '../../core/transcript/model';
import type { TranscriptState } from '../../keeper/transcripts/state';
import type { FromPage } from './page-messages';

// All that surrounds the conversation. None of it holds stored text.

const button = (action: FromPage['action'] | 'expand' | 'collapse', label: string, attributes = ''): string =>
  `<button class="link" data-action="${action}"${attributes}>${label}</button>`;

const arrow = (action: FromPage['action'], sign: string, label: string): string =>
  button(action, sign, ` title="${label}" aria-label="${label}"`);

export const frameHtml = (): string => `<header class="header"></header><nav class="actions"></nav>
  <div class="bar"><nav>
    ${button('expand', t`Expand All`)}${button('collapse', t`Collapse All`, ' hidden')}<span class="pager"></span>
    <span class="find" role="search"><span class="count" role="status"></span>
      <input type="search" maxlength="500" placeholder="${t`Find in session`}" aria-label="${t`Find in session`}">
      ${arrow('previousMatch', '↑', t`Match above (Shift+Enter)`)}${arrow('nextMatch', '↓', t`Match below (Enter)`)}
    </span></nav><p class="notice" role="status"></p></div>
  <main data-copied="${t`Copied`}"></main><nav class="pager"></nav>`;

export const nothingHtml = (): string => `<p class="nothing">${t`This session holds no conversation.`}</p>`;

export function actionsHtml({ stamp, pinning, restores, resumes }: TranscriptState, isTrusted: boolean): string {
  return [
    pinning && button(pinning, pinning === 'pin' ? t`Pin` : t`Unpin`),
    restores && button('restore', t`Restore`),
    resumes && isTrusted && button('resume', t`Resume in Terminal`),
    stamp !== null && button('exportMarkdown', t`Export as Markdown`) + button('copyAsContext', t`Copy as Context`),
  ]
    .filter(Boolean)
    .join('');
}

export function noticeOf({ place, stamp }: TranscriptState, wasTrimmed: boolean): string {
  if (place === 'trash') return t`This session is in the trash.`;
  if (stamp === null) return t`This session has been removed. What you see here is gone once you close it.`;
  return wasTrimmed ? t`This session was trimmed while it was open. This is what remains.` : '';
}

/** `pages` is `undefined` until they have been counted. */
export function pagerHtml(offset: number, hasNext: boolean, pages: readonly Cursor[] | undefined): string {
  if (offset === 0 && !hasNext) return '';
  // A button that does not apply stays in its place, so that Next does not move from under the pointer.
  const move = (action: FromPage['action'], label: string, applies: boolean): string =>
    button(action, label, applies ? '' : ' disabled');
  const number = 1 + (pages ?? []).filter((start) => start.offset <= offset).length;
  return [
    move('first', t`First`, offset > 0),
    move('previous', t`Previous`, offset > 0 && pages !== undefined),
    `<span>${pages ? t`Page ${number} of ${pages.length + 1}` : t`Counting pages…`}</span>`,
    move('next', t`Next`, hasNext),
    move('last', t`Last`, hasNext && pages !== undefined),
  ].join('');
}
