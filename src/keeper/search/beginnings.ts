// A prefix of one or two letters matches too many words for SQLite to look up at each keystroke. So each row has one
// bit for every such prefix that occurs in it.

const SYMBOLS = 37; // nothing, 26 letters, 10 digits
const ROW_BYTES = Math.ceil((SYMBOLS * SYMBOLS) / 8);

function symbolAt(text: string, position: number): number {
  const code = text.charCodeAt(position);
  if (code >= 0x30 && code <= 0x39) return code - 0x30 + 27;
  const lower = code | 0x20;
  return code < 0x80 && lower >= 0x61 && lower <= 0x7a ? lower - 0x60 : 0;
}

export const isShortPrefix = (phrase: readonly string[]): boolean => /^[a-z0-9]{1,2}$/.test(phrase.join(' '));

export class Beginnings {
  constructor(readonly bits: Uint8Array) {}

  static forRows(count: number): Beginnings {
    return new Beginnings(new Uint8Array(count * ROW_BYTES));
  }

  get rows(): number {
    return this.bits.length / ROW_BYTES;
  }

  /** `indexed` is text as `indexable` gives it. */
  add(row: number, indexed: string): void {
    const set = (bit: number): void => {
      const at = row * ROW_BYTES + (bit >> 3);
      this.bits[at] = (this.bits[at] ?? 0) | (1 << (bit & 7));
    };
    for (let position = 0, inWord = false; position < indexed.length; position++) {
      const first = symbolAt(indexed, position);
      if (first !== 0 && !inWord) {
        set(first * SYMBOLS);
        set(first * SYMBOLS + symbolAt(indexed, position + 1));
      }
      inWord = first !== 0 || indexed.charCodeAt(position) >= 0x80;
    }
  }

  rowsWith(prefix: string): number[] {
    const bit = symbolAt(prefix, 0) * SYMBOLS + symbolAt(prefix, 1);
    const rows: number[] = [];
    for (let row = 0; row < this.rows; row++)
      if ((this.bits[row * ROW_BYTES + (bit >> 3)] ?? 0) & (1 << (bit & 7))) rows.push(row);
    return rows;
  }
}
