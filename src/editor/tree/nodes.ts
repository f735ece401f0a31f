import type { GroupId } from '../../core/groups';
import type { ArchivedRow } from '../../keeper/archive/listing';
import type { Row, TrashRow } from '../../keeper/browse';
import type { Tally } from '../../keeper/status';
import type { Category } from '../../stores/store';

/** Commands receive these as their argument. `root` names the store, and `id` a session or trash item. */
export type TreeNode = { root: string; key: string } & (
  | { type: 'store' }
  | { type: 'unavailable' }
  | { type: 'unmanaged'; name: string }
  | { type: 'note'; text: string; detail: string; icon: string; command?: string }
  | { type: 'group'; group: GroupId; tally: Tally }
  | { type: 'session'; id: string; row: Row }
  | { type: 'files'; categories: Category[] }
  | { type: 'category'; category: Category }
  | { type: 'archive' }
  | { type: 'archived'; id: string; generation: number; row: ArchivedRow; seen: ArchivedRow }
  | { type: 'trash'; tally: Tally }
  | { type: 'trashed'; id: string; batch: string; row: TrashRow }
  | { type: 'more'; parentKey: string; remaining: number }
);

export type NodeOf<T extends TreeNode['type']> = Extract<TreeNode, { type: T }>;
