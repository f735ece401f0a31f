import type { Entry } from './model';

// A change's text is a line such as `src/cart.ts (add) +12 −0`, and its output is that file's diff.

export interface FileChange {
  file: string;
  /** `add` and `delete` are named. Anything else is an update. */
  kind?: string;
  /** The hunks of a unified diff. */
  diff?: string;
  /** All of a file that was added or deleted, in place of a diff. */
  content?: string;
  movedTo?: string;
}

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/));

/** A file that was moved gives two entries, so that it is found by either name. */
export function entriesOfChange({ file, kind, diff = '', content, movedTo }: FileChange): Entry[] {
  if (movedTo)
    return [...entriesOfChange({ file, kind: 'delete' }), ...entriesOfChange({ file: movedTo, kind: 'add', diff })];
  const lines = content ? linesOf(content).map((line) => (kind === 'delete' ? '-' : '+') + line) : linesOf(diff);
  const marked = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length;
  const name = kind === 'add' || kind === 'delete' ? `${file} (${kind})` : file;
  if (lines.length === 0) return [{ kind: 'change', text: name }];
  return [{ kind: 'change', text: `${name} +${marked('+')} −${marked('-')}`, output: lines.join('\n') }];
}

export function changeIn(line: string): Pick<FileChange, 'file' | 'kind'> {
  const name = line.replace(/ \+\d+ −\d+$/, '');
  const kind = / \((add|delete)\)$/.exec(name)?.[1];
  return { file: kind ? name.slice(0, -kind.length - 3) : name, kind };
}

/** The format of `apply_patch`, which several agents share. */
function changesInPatch({ kind, label = '', text, output, failed }: Entry): FileChange[] {
  const isPatch = kind === 'tool' && (/patch/i.test(label) || /^[^\n]{0,400}\bapply_patch\b/.test(text));
  if (!isPatch || failed || output === undefined) return [];
  const [, ...parts] = text.split(/^\*\*\* (Add|Update|Delete) File: (.+)\r?\n?/m);
  const changes: FileChange[] = [];
  for (let at = 0; at < parts.length; at += 3) {
    const [verb = '', file = '', rest = ''] = parts.slice(at, at + 3);
    const [body = ''] = rest.split(/^\*\*\* End Patch/m);
    const movedTo = /^\*\*\* Move to: (.+)/.exec(body)?.[1];
    changes.push({
      file: file.trim(),
      kind: verb.toLowerCase(),
      movedTo,
      diff: body.replace(/^\*\*\* .*\r?\n?/gm, ''),
    });
  }
  return changes;
}

/** Parts an entry that lists several files and has one diff for them all. If the diff has other files, it stays whole. */
function byFile(entry: Entry): Entry[] {
  const [before, ...parts] = (entry.output ?? '').split(
    /^(?:diff --git .*\n(?:index .*\n)?)?--- a\/(.+)\n\+\+\+ b\/\1\n/m,
  );
  if (parts.length === 0 || before?.trim()) return [entry];
  const diffs = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) {
    const [file = '', diff = ''] = parts.slice(at, at + 2);
    diffs.set(file, (diffs.get(file) ?? '') + diff.replace(/\n\n$/, '\n'));
  }
  const changes = [...new Set(entry.text.split('\n'))].map(changeIn);
  if (changes.filter(({ file }) => diffs.has(file)).length !== diffs.size) return [entry];
  const entries = changes.flatMap((change) => entriesOfChange({ ...change, diff: diffs.get(change.file) }));
  // The agent's own count for a single file also covers the lines that it left out of a long diff.
  return entries.map((own) => ({ ...entry, output: own.output, text: entries.length > 1 ? own.text : entry.text }));
}

const baseName = (file: string): string => file.slice(Math.max(file.lastIndexOf('/'), file.lastIndexOf('\\')) + 1);

/** Gives each changed file an entry of its own, also where the log has only the call that patched it. */
export function withChangesByFile(entries: readonly Entry[]): Entry[] {
  const lines = entries.flatMap(({ kind, text }) => (kind === 'change' ? text.split('\n') : []));
  const recorded = new Set(lines.map((line) => baseName(changeIn(line).file)));
  return entries.flatMap((entry) => {
    if (entry.kind === 'change') return byFile(entry);
    const unrecorded = changesInPatch(entry).filter(({ file }) => !recorded.has(baseName(file)));
    return [entry, ...unrecorded.flatMap(entriesOfChange)];
  });
}

/** The changed parts of a file before and after. What is neither added nor removed, such as `@@`, is on both sides. */
export function sidesOf(diff: string): { before: string; after: string } {
  const lines = linesOf(diff).filter((line) => !line.startsWith('\\ No newline'));
  const side = (other: string): string =>
    lines.flatMap((line) => (line.startsWith(other) ? [] : `${line.replace(/^[-+ ]/, '')}\n`)).join('');
  return { before: side('+'), after: side('-') };
}
