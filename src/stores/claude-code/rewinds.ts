import type { RewindFinder } from '../abilities';
import { parseRecord } from './records';

/** A rewind leaves no marker. Two prompts share a parent, and the later one stands. */
export function rewindFinder(): RewindFinder {
  const children = new Map<string | null, { start: number; at: number | null }>();
  let isChained = false;
  return (line) => {
    isChained ||= /"parentUuid": ?"/.test(line.bytes.toString('latin1', 0, 40));
    if (!line.bytes.includes('"user"') || line.bytes.includes('"tool_use_id"')) return undefined;
    const { parent, at = null, entries = [] } = parseRecord(line) ?? {};
    const isAsked = entries.some(
      ({ kind, isCommand, isAutomatic }) => (kind === 'prompt' && !isCommand) || isAutomatic,
    );
    // A command can follow a notice, which then has the parent. One without a parent begins afresh, as `/clear` does.
    const isCommand = entries.some((entry) => entry.isCommand) || line.bytes.includes('"<local-command-caveat>');
    if (parent === undefined || !(isAsked || (isCommand && parent !== null))) return undefined;
    const earlier = children.get(parent);
    // A new root with the old time is a replay. Where no line names its parent, roots say nothing.
    if (earlier && parent === null && (earlier.at === at || !isChained)) return undefined;
    children.set(parent, { start: line.start, at });
    return earlier?.start;
  };
}
