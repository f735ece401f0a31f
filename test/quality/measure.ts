import * as fs from 'node:fs';
import * as path from 'node:path';
import { claimOf } from '../../src/core/backfill/scoring';

/** Both sets are model-labelled. Tune on `tuning` only, and do not read `held-out` while you do. */
export function judge(set: 'tuning' | 'held-out') {
  const rows = fs
    .readFileSync(path.join(__dirname, `${set}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  const lines = rows.map((row) => JSON.parse(row)).map((line) => ({ ...line, called: claimOf(line).isLasting }));
  const [called, lasting] = [lines.filter((line) => line.called).length, lines.filter((line) => line.lasting).length];
  const right = lines.filter((line) => line.called && line.lasting).length;
  const mistakes = lines.filter((line) => line.called !== line.lasting);
  return { lines: lines.length, lasting, called, right, precision: right / called, recall: right / lasting, mistakes };
}
