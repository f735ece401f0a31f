import { MINUTE } from '../../core/times';

// The editor replaces a row's buttons when it redraws the row or any row above it, so a press that spans a redraw is no
// click. An extension cannot see the pointer. So while the user is at work in the tree, only their own commands redraw it.

const LEFT_ALONE_MS = MINUTE;

/** Says what may be redrawn without the user having asked for it. */
export class Stillness {
  private listsUntil = 0;
  private rowsUntil = 0;

  /** After the user has selected or opened a row, or the lists have just changed, no row moves for a while. */
  holdLists(now = Date.now()): void {
    this.listsUntil = now + LEFT_ALONE_MS;
  }

  /** Someone who has run a command on one row is likely to press the next, so for a while no other row is redrawn. */
  holdRows(now = Date.now()): void {
    this.holdLists(now);
    this.rowsUntil = this.listsUntil;
  }

  mayMoveRows(now = Date.now()): boolean {
    return now >= this.listsUntil;
  }

  mayRedrawRows(now = Date.now()): boolean {
    return now >= this.rowsUntil;
  }

  /** Differs after every hold. */
  get endsAt(): number {
    return this.listsUntil;
  }
}
