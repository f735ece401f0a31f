import { escapeHtml } from '../html';
import { formatSize } from '../sizes';
import { oneLine } from '../text';

// The pieces of the Storage Overview. Each chart is a table whose bars only repeat its numbers, so a screen reader loses nothing.

export const text = (stored: string): string => escapeHtml(oneLine(stored));

/** Widths are attributes, since the page allows no inline style. Later parts lie on top of earlier ones. */
export function bar(whole: number, ...parts: [name: string, value: number][]): string {
  const rects = parts.map(([name, value]) => {
    const percent = value <= 0 ? 0 : Math.min(100, Math.max(0.5, (100 * value) / whole));
    return `<rect class="${name}" width="${percent.toFixed(1)}%" height="100%"/>`;
  });
  return `<svg class="bar" aria-hidden="true">${rects.join('')}</svg>`;
}

export function table(headings: string[], rows: string[][]): string {
  const head = headings.map((heading) => `<th scope="col">${heading}</th>`).join('');
  const body = rows.map(
    ([first = '', ...cells]) =>
      `<tr><th scope="row">${first}</th>${cells.map((cell) => `<td>${cell}</td>`).join('')}</tr>`,
  );
  return `<table><thead><tr>${head}</tr></thead><tbody>${body.join('')}</tbody></table>`;
}

export const sized = (bytes: number | null, chart: string): string =>
  `<span class="sized"><span>${formatSize(bytes)}</span>${chart}</span>`;

/** `id` must stay the same across redraws, so that the keyboard's focus does. A click sends `data` to the extension. */
export function link(id: string, data: Record<string, string>, label: string, attributes = ''): string {
  const sent = Object.entries(data).map(([name, value]) => `data-${name}="${escapeHtml(value)}"`);
  return `<button class="link" id="${escapeHtml(id)}" ${sent.join(' ')} ${attributes}>${text(label)}</button>`;
}
