// Claude Code sends its own words to the model in the user's role, alone or around what the user typed.

const WRAPPED = /<(system-reminder|local-command-caveat|ide_\w{1,40})>[^]*?(?:<\/\1>|$)/g;
const OWN_OPENING =
  /^(?:<(?:command-|local-command-|task-notification|bash-(?:input|stdout|stderr)>|teammate-message|user-prompt-submit-hook>)|\[Request interrupted)/;

export const withoutWrappers = (text: string): string => text.replace(WRAPPED, '').trim();

export const isOwnText = (text: string): boolean => OWN_OPENING.test(text);

/** A slash command as it was typed, if this is the record of one. */
export function commandIn(text: string): string | undefined {
  const part = (name: string): string | undefined => new RegExp(`<command-${name}>([^<]*)`).exec(text)?.[1];
  const name = text.startsWith('<command-') ? part('name') : undefined;
  return name && `${name} ${part('args') ?? ''}`.trim();
}
