import stringWidth from 'string-width';
import { oneLine } from '../core/text';
import type { Target } from '../keeper/records/context';
import { callHome, type Run } from './calling';

const GAP = '  ';
/** Columns of free text, which are cut to fit. */
const PROSE = ['TITLE', 'WHY', 'TEXT', 'MEANING', 'WHAT', 'LOSES', 'PROJECT', 'FOLDER'];
/** The columns that a narrow terminal drops, in that order. */
const OPTIONAL = ['TURNS>', 'REMOVED', 'DAY', 'STATE', 'SIZE>', 'FLAGS', 'COPY>', 'AGE>', 'EXPIRES', 'RISK', 'WHY'];

interface Column {
  heading: string;
  /** With the heading first. */
  cells: string[];
  width: number;
}

/** A terminal that does not know its size reports 0 columns. */
const terminalWidth = (): number | undefined => (process.stdout.isTTY ? process.stdout.columns || 80 : undefined);

/** Cells by heading. Those whose heading ends in `>` are right-aligned. */
type Cells = Record<string, string>;

/** No cell can carry a control character to the terminal. */
export function table(rows: Cells[], headings = Object.keys(rows[0] ?? {})): string[] {
  if (rows.length === 0) return [];
  const room = terminalWidth();
  // Loading string-width is slow, so piped output uses the plain length.
  const measure = room === undefined ? (cell: string) => cell.length : (cell: string) => stringWidth(cell);
  const all = headings.map((heading): Column => {
    const cells = [heading.replace(/>$/, ''), ...rows.map((row) => oneLine(row[heading] ?? ''))];
    return { heading, cells, width: cells.reduce((width, cell) => Math.max(width, measure(cell)), 0) };
  });
  const padded = (room === undefined ? all : fit(all, room)).map(({ heading, cells, width }) =>
    cells.map((whole) => {
      const cell = measure(whole) > width ? cut(whole, width) : whole;
      const padding = ' '.repeat(width - measure(cell));
      return heading.endsWith('>') ? padding + cell : cell + padding;
    }),
  );
  return [headings, ...rows].map((_, line) =>
    padded
      .map((cells) => cells[line])
      .join(GAP)
      .trimEnd(),
  );
}

/** Leaves out empty and optional columns until prose can have a third of the room, then cuts the prose to fit. */
function fit(all: Column[], room: number): Column[] {
  let columns = all.filter(({ cells }) => cells.slice(1).some(Boolean));
  const isProse = ({ heading }: Column): boolean => PROSE.includes(heading);
  const needed = (proseWidth: number): number =>
    columns.reduce(
      (sum, column) => sum + GAP.length + (isProse(column) ? Math.min(column.width, proseWidth) : column.width),
      -GAP.length,
    );
  for (const optional of OPTIONAL)
    if (needed(Math.floor(room / 3)) > room) columns = columns.filter(({ heading }) => heading !== optional);
  let proseWidth = room;
  while (proseWidth > 1 && needed(proseWidth) > room) proseWidth--;
  return columns.map((column) => (isProse(column) ? { ...column, width: Math.min(column.width, proseWidth) } : column));
}

let characters: Intl.Segmenter | undefined;

function cut(text: string, width: number): string {
  let [kept, used] = ['', 0];
  for (const { segment } of (characters ??= new Intl.Segmenter()).segment(text)) {
    used += stringWidth(segment);
    if (used >= width) break;
    kept += segment;
  }
  return `${kept.trimEnd()}…`;
}

/**
 * For rows that begin with an id and end with a title. Piped output keeps that order, while a terminal gets the title
 * first and then a short id. A row without a title, such as a leftover file, shows its whole id.
 */
export async function tableOfIds(
  run: Run & ({ target: Target } | { stores: Target[] }),
  rows: Cells[],
  headings = Object.keys(rows[0] ?? {}),
): Promise<string[]> {
  if (terminalWidth() === undefined) return table(rows, headings);
  const stores = 'stores' in run ? run.stores : [run.target];
  const shortIds = await callHome(run, 'shortIds', { ids: rows.map(({ ID = '' }) => ID), stores });
  const short = rows.map((row, position) => ({
    ...row,
    ID: shortIds[position] ?? '',
    TITLE: row.TITLE || (row.ID ?? ''),
  }));
  return table(short, ['TITLE', ...headings.slice(0, -1)]);
}
