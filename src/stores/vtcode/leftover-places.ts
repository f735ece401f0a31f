import { DERIVED, INDEX, SESSIONS } from './layout';

// The only paths inside `.vtcode` that cleaning removes from, and so the only ones that a restore writes to.

/** What an interrupted atomic write leaves beside its target. The group is the target's name. */
export const TEMPORARY = /^\.(.+)\.\d+\.\d+\.\d{1,2}\.tmp$/;

const STAMP = String.raw`\d{4}[\dTZ_.:-]{4,}`;
const PLACES = {
  compacted: new RegExp(String.raw`^history/[\w.-]+_\d+_${STAMP}\.(jsonl|memory\.json)$`),
  envelope: /^history\/[\w.-]+\.memory\.json$/,
  rotatedLog: /^logs\/trajectory-\d[\w.:-]*\.jsonl$/,
  spool:
    /^(context\/tool_outputs\/([\w.-]+_\d+|write_stdin_[\w.-]+-[\da-f]{8})\.txt|tool-output\/[\w.-]+-\d+\.log|terminals\/[\w.-]+\.txt)$/,
  /** VT Code writes it anew at each start, so it is no longer cleaned. The trash of an earlier release can hold it. */
  terminalIndex: /^terminals\/INDEX\.md$/,
  temporary: new RegExp(
    String.raw`^(history|${SESSIONS}/[\w-][\w.-]*(/${INDEX}|/${DERIVED})?)/\.[\w.-]+\.\d+\.\d+\.\d{1,2}\.tmp$`,
  ),
};

export type Place = keyof typeof PLACES;

export const OUTPUT_FOLDERS = ['context/tool_outputs', 'tool-output'];
export const LEFTOVER_FOLDERS = ['history', 'logs', ...OUTPUT_FOLDERS, 'terminals'];

export const leftoverPlaceOf = (relativePath: string): Place | undefined =>
  (Object.keys(PLACES) as Place[]).find((place) => PLACES[place].test(relativePath));

/** The session in whose folder the path lies, if any. */
export function sessionHolding(relativePath: string): string | undefined {
  const [top, id] = relativePath.split('/');
  return top === SESSIONS ? id : undefined;
}
