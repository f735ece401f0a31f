import { t } from '@vscode/l10n';
import type { Entry } from '../../core/transcript/model';
import { acceptedPlan, isCommand } from '../reader';

// Claude Code sends its own words to the model in the user's role, alone or around what the user typed.

const WRAPPED = /<(system-reminder|local-command-caveat|ide_\w{1,40})>[^]*?(?:<\/\1>|$)/g;
const OWN_OPENING =
  /^(?:<(?:command-|local-command-|task-notification|bash-(?:input|stdout|stderr)>|teammate-message|user-prompt-submit-hook>)|\[Request interrupted|Unknown skill:)/;
const PLAN_OPENING = /^Implement the following plan:(?=\r?\n)/;
const REFUSAL = /^The user doesn't want to proceed[^]{0,400}?(?:the user said|reason for the rejection):([^]*)/;

const withoutWrappers = (text: string): string => text.replace(WRAPPED, '').trim();

export const injected = (label: string, text: string): Entry => ({ kind: 'note', label, text, untrusted: true });

/** A slash command or a shell command as it was typed, if this is the record of one. */
function commandIn(text: string): string | undefined {
  const part = (tag: string): string | undefined => {
    const [start, end] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
    return start >= 0 && end > start ? text.slice(start + tag.length + 2, end) : undefined;
  };
  if (text.startsWith('<bash-input>')) return part('bash-input')?.replace(/^/, '!');
  const name = text.startsWith('<command-') ? part('command-name') : undefined;
  return name && `${name.replace(/^\/?/, '/')} ${part('command-args') ?? ''}`.trim();
}

const asCommand = (text: string): Entry => ({
  kind: 'prompt',
  label: t`command`,
  text,
  isAside: true,
  isCommand: true,
});

/** A message in the user's role. `isOwn` if its line is marked as Claude Code's. */
export function entriesOfMessage(parts: readonly { type?: string; text?: string }[], isOwn = false): Entry[] {
  const [typed, others] = [new Array<string>(), new Array<Entry>()];
  for (const text of parts.map((part) => withoutWrappers(part.text ?? '')).filter(Boolean)) {
    const [command, plan] = isOwn ? [] : [commandIn(text), PLAN_OPENING.exec(text)?.[0]];
    if (command) others.push(asCommand(command));
    else if (plan) others.push(...acceptedPlan(plan, text.slice(plan.length)));
    else if (isOwn || OWN_OPENING.test(text)) others.push(injected(t`From Claude Code`, text));
    else typed.push(text);
  }
  // A picture or a document alone opens a turn too.
  const isShown = !isOwn && others.length === 0 && parts.some(({ type }) => type === 'image' || type === 'document');
  return typed.length > 0 || isShown ? [{ kind: 'prompt', text: typed.join('\n') }, ...others] : others;
}

/** The queue and the prompt history hold a command as it was typed, and not in tags. */
export const withTypedCommand = (entry: Entry): Entry =>
  entry.kind === 'prompt' && isCommand(entry.text) ? asCommand(entry.text) : entry;

/** What the user gave as the reason, if this is the result of a call that they refused. */
export function wordsOnRefusing(result: string): Entry[] {
  const text = withoutWrappers(REFUSAL.exec(result)?.[1] ?? '');
  return text === '' || text.startsWith('The user wants to clarify')
    ? []
    : [{ kind: 'prompt', label: t`on refusing`, text, isAside: true }];
}
